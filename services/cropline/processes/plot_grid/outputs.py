"""A laid-out grid as the job's table, boundaries, figure and report."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from cropline.formats.plots.geojson import write_geojson
from cropline.methods.plots.coordinates import PIXELS, crs_name
from cropline.methods.plots.flights import DRAWN_ON
from cropline.methods.plots.grid_layouts import lengths_in
from cropline.methods.plots.grid_numbering import numbered
from cropline.methods.plots.grid_results import LaidOutGrid
from cropline.methods.plots.placing import Plots
from cropline.methods.plots.previews import View
from cropline.phrases import counted
from cropline.processes.plot_grid.inputs import PlotGridInputs
from cropline.processes.steps import Context, Result
from cropline.reports.content import Picture, Report

POSITIONS = ("plot", "row", "column", "block")

ViewWith = Callable[[np.ndarray], View]  # gives the image, with these shapes on it


def write_outputs(
    inputs: PlotGridInputs,
    grid: LaidOutGrid,
    field_map: np.ndarray | None,
    context: Context,
    view: ViewWith | None = None,
) -> Result:
    layout = grid.layout
    plots = numbered(
        layout,
        grid.outlines,
        inputs.numbering,
        inputs.start_corner,
        inputs.first_plot,
        field_map,
        grid.fit_columns(),
    )
    table, flags = plots.attributes, Counter[str]()
    if grid.fits:
        table = table.with_columns(pl.col("flags").replace("", None))
        flags = Counter(table["flags"].drop_nulls())
    area, rows, columns = table.select(pl.mean("area_m2"), pl.max("row", "column")).row(0)
    size = "" if area is None else f" A plot covers {area:,.2f} m² on average."
    findings = [
        f"{counted(table.height, 'plot')} in {counted(rows, 'row')} of {columns}, "
        f"from {table['plot'][0]} to {table['plot'][-1]}.{size}"
    ]
    if grid.fits:
        findings.append(_about_fit(table, flags, grid.image, grid.unit))
    findings.append(
        "Next, use these boundaries in 'plot-traits', whose first figure shows them on the image."
    )
    warnings = [*grid.doubts, *_fit_warnings(grid)]
    if flags["no_pattern"]:
        warnings.append(
            f"No pattern of plots was found on '{grid.image}', so "
            f"{counted(flags['no_pattern'], 'plot')} stayed where the corners put them. Check "
            "'rows' and 'columns', or give a flight on which the crop stands out from the alleys."
        )
    summary = {"n_plots": table.height, "crs": crs_name(layout.crs), "mean_area_m2": area}
    summary |= {"rows": rows, "columns": columns, "image": grid.image, "flags": dict(flags)}
    positions = table.select(name for name in POSITIONS if name in table.columns)
    if grid.fits:
        positions = positions.with_columns(pl.lit(grid.image).alias(DRAWN_ON))
    return Result(
        summary=summary,
        table=table,
        outputs={
            "plots": write_geojson(positions, plots.shapes, layout.crs),
            "layout": _draw(grid, plots, view) if context.wants("layout", "report") else None,
        },
        report=Report(findings, show=["layout", "table"]),
        warnings=warnings,
    )


def _fit_warnings(grid: LaidOutGrid) -> Iterator[str]:
    if any(fit.moved_far for fit in grid.fits):
        yield (
            "The fit moved the plots by nearly half a plot, or off the crop at one edge. They are "
            "flagged, since they may lie on their neighbours or on the alleys. Put the corners "
            "nearer, or set snap=false."
        )
    if any(-1 in fit.signs for fit in grid.fits):
        yield f"On '{grid.image}' the alleys stand out more than the crop. Check the layout."
    for axis, way in enumerate(("along the rows", "across the rows")):
        if any(any(fit.signs) and not fit.signs[axis] for fit in grid.fits):
            yield f"No gaps between plots show {way}, so the plots were not moved that way."


def _about_fit(table: pl.DataFrame, flags: Counter[str], image: str | None, unit: str) -> str:
    moves = np.hypot(table[f"shift_x_{unit}"], table[f"shift_y_{unit}"])
    text = f"Fitted to the crop on '{image}', they moved by about {np.median(moves):.2g} {unit}"
    if flags["no_crop_seen"]:
        text += f"; {flags['no_crop_seen']:,} that look like bare soil followed their neighbours"
    if flags["doubtful"]:
        text += f"; look at the {flags['doubtful']:,} flagged 'doubtful'"
    return f"{text}."


def _draw(grid: LaidOutGrid, plots: Plots, view: ViewWith | None) -> Picture:
    from cropline.reports.plots.maps import fitted_layout_figure, layout_figure

    layout, table, ids = grid.layout, plots.attributes, plots.attributes["plot"].to_list()
    if view:
        flagged = (table["flags"] != "").to_numpy() if grid.fits else np.zeros(len(ids), bool)
        return fitted_layout_figure(str(grid.image), view(plots.shapes), ids, flagged)
    corners = np.array([block.corners for block in layout.blocks])
    metres = None if layout.crs == PIXELS else lengths_in(layout.crs, corners[0, 0])
    return layout_figure(plots.shapes, ids, corners, metres)
