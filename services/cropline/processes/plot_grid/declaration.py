from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from cropline.limits import check_limit
from cropline.processes.common.crs_name import CrsName
from cropline.processes.declaration import FigureOutput, Model, PlotsOutput, Process, TableOutput

Point = Annotated[list[Annotated[float, Field(ge=-1e9, le=1e9)]], Field(min_length=2, max_length=2)]


class PlotGridInputs(Model):
    corners: list[Point] = Field(
        min_length=4,
        max_length=4,
        description="The trial's four outer corners as [x, y] (longitude first): the first plot's "
        "corner, the other end of the first row, the opposite corner, and the remaining one.",
    )
    crs: CrsName = Field(
        description="The corners' coordinate system, such as `EPSG:32615` or `EPSG:4326`; "
        "`pixels` for a frame with no georeferencing."
    )
    rows: int = Field(ge=1, le=100_000, description="Rows of plots.")
    columns: int = Field(ge=1, le=100_000, description="Plots in each row.")
    numbering: Literal["rows", "serpentine"] = Field(
        default="rows",
        description="`rows` starts every row on the same side; `serpentine` turns at its end.",
    )
    first_plot: int = Field(default=1, ge=0, le=10**12, description="The first plot's number.")
    plot_width: float | None = Field(
        default=None,
        gt=0,
        le=100_000,
        description="Metres along a row, centred in each cell. By default plots fill their cells.",
    )
    plot_length: float | None = Field(
        default=None, gt=0, le=100_000, description="Metres across the rows, likewise."
    )

    def checked(self) -> Self:
        from cropline.methods.plots.layouts import check_corners  # loads the geo libraries

        check_limit("max_plots", self.rows * self.columns, "Plots in the grid")
        check_corners(np.array(self.corners), self.crs)
        return self


PLOT_GRID = Process(
    id="plot-grid",
    title="Plot boundaries from four corners",
    description="Lays out and numbers a trial's plots, ready for `plot-traits`. Needs no image.",
    inputs=PlotGridInputs,
    outputs={
        "table": TableOutput("Plots", "Each plot's row, column, centre and area."),
        "plots": PlotsOutput("Boundaries", "GeoJSON in the corners' CRS, with the id in `plot`."),
        "layout": FigureOutput(
            "Layout", "Check the first plot and the numbering against the field book."
        ),
    },
    steps="cropline.processes.plot_grid.steps",
    libraries=("shapely", "pyproj"),
    example={
        "corners": [[315763, 4900913], [315803, 4900913], [315803, 4900903], [315763, 4900903]],
        "crs": "EPSG:32615",
        "rows": 5,
        "columns": 8,
    },
)
