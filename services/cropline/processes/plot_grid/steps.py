"""Lay out the grid, and with an image first read that in parts and fit the grid to it."""

import numpy as np

from cropline.errors import BadInput
from cropline.methods.plots.coordinates import AS_IMAGE
from cropline.methods.plots.field_maps import count_on_map
from cropline.methods.plots.grid_layouts import Block, GridLayout, check_plot_count
from cropline.methods.plots.grid_results import LaidOutGrid
from cropline.processes.plot_grid.inputs import PlotGridInputs
from cropline.processes.plot_grid.outputs import write_outputs
from cropline.processes.steps import Context, Step


def start(inputs: PlotGridInputs, context: Context) -> Step:
    field_map = inputs.field_map.cells() if inputs.field_map else None
    layout = _layout(inputs, field_map)
    if inputs.images:
        from cropline.processes.plot_grid.on_image import lay_out_on_image  # loads GDAL and numba

        return lay_out_on_image(inputs, layout, field_map)
    if layout.crs == AS_IMAGE:
        raise BadInput("'crs' is the image's own, but 'images' was not given.")
    check_plot_count([(block.rows, block.columns) for block in layout.blocks], layout.border)
    return write_outputs(inputs, LaidOutGrid.unfitted(layout), field_map, context)


def _layout(inputs: PlotGridInputs, field_map: np.ndarray | None) -> GridLayout:
    blocks = [
        Block(np.array(block.corners), block.rows or 0, block.columns or 0)
        for block in inputs.given_blocks
    ]
    if field_map is not None and not inputs.blocks:
        has_border = any(inputs.border)
        rows, columns = count_on_map(field_map, inputs.rows, inputs.columns, has_border=has_border)
        blocks = [blocks[0]._replace(rows=rows, columns=columns)]
    return GridLayout(
        blocks,
        inputs.crs or AS_IMAGE,
        size=(inputs.plot_width, inputs.plot_length),
        border=inputs.border,
        track_every=(inputs.track_every_columns, inputs.track_every_rows),
        track_width=inputs.track_width or 0,
    )
