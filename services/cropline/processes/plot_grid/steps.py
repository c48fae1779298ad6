import numpy as np
import polars as pl

from cropline.formats.plots.geojson import write_geojson
from cropline.methods.plots.coordinates import PIXELS, crs_name, to_metres
from cropline.methods.plots.layouts import Layout, lay_out
from cropline.methods.plots.placing import Plots
from cropline.phrases import counted
from cropline.processes.plot_grid.declaration import PlotGridInputs
from cropline.processes.steps import Context, Result
from cropline.reports.content import Picture, Report


def start(inputs: PlotGridInputs, context: Context) -> Result:
    layout = Layout(
        np.array(inputs.corners),
        inputs.crs,
        inputs.rows,
        inputs.columns,
        inputs.numbering == "serpentine",
        inputs.first_plot,
        inputs.plot_width,
        inputs.plot_length,
    )
    plots = lay_out(layout)
    table, area = plots.attributes, plots.attributes.select(pl.mean("area_m2")).item()
    size = "" if area is None else f" A plot covers {area:,.2f} m² on average."
    findings = [
        f"{counted(table.height, 'plot')} in {counted(inputs.rows, 'row')} of {inputs.columns}, "
        f"numbered from {table['plot'][0]} to {table['plot'][-1]}.{size}",
        "Give the output 'plots' to plot-traits, whose first figure shows them on the image.",
    ]
    return Result(
        summary={"n_plots": table.height, "crs": crs_name(inputs.crs), "mean_area_m2": area},
        table=table,
        outputs={
            "plots": write_geojson(table.select("plot", "row", "column"), plots.shapes, inputs.crs),
            "layout": _draw(layout, plots) if context.wants("layout", "report") else None,
        },
        report=Report(findings, show=["layout", "table"]),
    )


def _draw(layout: Layout, plots: Plots) -> Picture:
    from cropline.reports.plots.maps import layout_figure

    in_pixels = layout.crs == PIXELS
    metres = None if in_pixels else to_metres(layout.corners[:1], layout.crs)[0]
    return layout_figure(plots.shapes, plots.attributes["plot"].to_list(), layout.corners, metres)
