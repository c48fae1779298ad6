"""The inputs of `plot-grid`."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cropline.errors import AmbiguousInput, Choice, Question
from cropline.phrases import quoted
from cropline.processes.common.crs_name import CrsName
from cropline.processes.common.mosaic_choice import (
    BandRoles,
    ImageName,
    choose_mosaic,
    mosaics_among,
)
from cropline.processes.declaration import Model
from cropline.processes.sources import ImagesInput, SheetInput

Point = Annotated[list[Annotated[float, Field(ge=-1e9, le=1e9)]], Field(min_length=2, max_length=2)]
Corners = Annotated[list[Point], Field(min_length=4, max_length=4)]
Count = Annotated[int, Field(ge=1, le=100_000)]
Length = Annotated[float, Field(gt=0, le=100_000)]


class PlotGridBlock(Model):
    corners: Corners
    rows: Count | None = None
    columns: Count | None = None


class PlotGridInputs(Model):
    corners: Corners | None = Field(
        default=None,
        title="Corners of the trial",
        description="The x and y (or longitude and latitude) of the four outer corners, in this "
        "order: the first plot's corner, the other end of the first row, the opposite corner, "
        "and the remaining one.",
    )
    crs: CrsName | None = Field(
        default=None,
        title="Coordinate system",
        description="The corners' coordinate system, such as `EPSG:32615` or `EPSG:4326`, or "
        "`pixels`. With `images`, it is by default the image's own.",
    )
    rows: Count | None = Field(
        default=None,
        description="Rows of plots in each block, without any border. By default they are counted "
        "in `field_map`, or else on the image.",
    )
    columns: Count | None = Field(
        default=None,
        description="Plots in each row of a block, without any border. By default they are "
        "counted in `field_map`, or else on the image.",
    )
    plot_width: Length | None = Field(
        default=None,
        description="Metres along a row, or pixels where there is no coordinate system. The "
        "outermost plots touch the corners. By default plots fill their cells.",
    )
    plot_length: Length | None = Field(
        default=None,
        description="Metres across the rows, or pixels where there is no coordinate system. By "
        "default plots fill their cells.",
    )
    images: ImagesInput | None = Field(
        default=None,
        title="Mosaic",
        description="A mosaic of the trial, best from before the canopy closes.",
    )
    image: ImageName = None
    bands: BandRoles = None
    snap: bool = Field(
        default=True,
        title="Fit the plots to the crop",
        description="With `images`, fit the block, its rows and its plots to the crop.",
    )
    blocks: Annotated[list[PlotGridBlock], Field(min_length=1, max_length=200)] | None = Field(
        default=None,
        title="Separate blocks",
        description="In place of `corners`, for a trial in several parts. Each block has its "
        "own four corners, begun at the same side, and may have its own numbers of rows and "
        "columns.",
    )
    numbering: Literal["rows", "serpentine", "columns", "serpentine-columns"] = Field(
        default="rows",
        title="Order of the plot numbers",
        description="Along the rows or along the columns, starting every line on the same side. "
        "`serpentine` goes by rows and turns at each end, and `serpentine-columns` does so by "
        "columns.",
    )
    start_corner: int = Field(
        default=1,
        ge=1,
        le=4,
        title="Corner to number from",
        description="Which of the four corners the numbering starts at.",
    )
    first_plot: int = Field(
        default=1,
        ge=0,
        le=10**12,
        title="Number of the first plot",
        description="The numbers run on from this one, such as 101.",
    )
    field_map: SheetInput | None = Field(
        default=None,
        description="A sheet laid out like the field, with each plot's id in its cell and the "
        "first corner at the top left. An empty cell, or the word `border`, is no plot.",
    )
    border_rows: int = Field(
        default=0,
        ge=0,
        le=100,
        description="Rows of border plots at each end, inside the corners. They are left out.",
    )
    border_columns: int = Field(
        default=0,
        ge=0,
        le=100,
        description="Columns of border plots at each side, inside the corners. They are left out.",
    )
    track_every_columns: Count | None = Field(
        default=None,
        title="Plots between wheel tracks",
        description="A wheel track follows every so many plots of a row.",
    )
    track_every_rows: Count | None = Field(
        default=None,
        title="Rows between wheel tracks",
        description="A wheel track follows every so many rows.",
    )
    track_width: Length | None = Field(
        default=None,
        title="Width of a wheel track",
        description="What a wheel track adds to the alley, in the plot size's unit.",
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.corners) == bool(self.blocks):
            raise ValueError("Give 'corners', or else 'blocks'.")
        if not self.images:
            if not self.crs:
                raise ValueError("Give the corners' 'crs', or the 'images' that they lie on.")
            if given := [name for name in ("image", "bands") if getattr(self, name)]:
                raise ValueError(f"{quoted(given)} needs 'images'.")
        tracks = self.track_every_columns or self.track_every_rows
        if bool(tracks) != bool(self.track_width):
            raise ValueError("'track_width' goes with 'track_every_columns' or 'track_every_rows'.")
        can_count = (self.images and not tracks) or (self.field_map and not self.blocks)
        if not can_count and not all(block.rows and block.columns for block in self.given_blocks):
            why = " Wheel tracks upset their count on the image." if self.images else ""
            raise ValueError(f"Give 'rows' and 'columns'.{why}")
        return self

    @property
    def given_blocks(self) -> list[PlotGridBlock]:
        return [
            PlotGridBlock(
                corners=block.corners,
                rows=block.rows or self.rows,
                columns=block.columns or self.columns,
            )
            for block in self.blocks or [PlotGridBlock(corners=self.corners or [])]
        ]

    @property
    def border(self) -> tuple[int, int]:
        return self.border_columns, self.border_rows

    def checked(self) -> Self:
        from cropline.methods.plots.grid_layouts import (  # loads PROJ
            check_corners,
            check_plot_count,
        )

        counts = [(block.rows or 1, block.columns or 1) for block in self.given_blocks]
        check_plot_count(counts, self.border)
        for block in self.given_blocks:
            check_corners(np.array(block.corners), self.crs or "pixels")
        if self.images:
            choose_mosaic(self.images.files, self.image, self.bands)
            mosaics = [file.name for file in mosaics_among(self.images.files)]
            if self.snap and self.image is None and len(mosaics) > 1:
                choices = [Choice(f"Use '{name}'", {"image": name}) for name in mosaics[:20]]
                raise AmbiguousInput(
                    "Flights lie apart, often by as much as a plot is wide. Give 'image', the one "
                    f"of {quoted(mosaics)} that the corners were taken from.",
                    Question("image", choices),
                )
        return self
