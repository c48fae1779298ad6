"""Lay out the grid, and with an image first read that in parts and fit the grid to it."""

import numpy as np

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.methods.plots.coordinates import AS_IMAGE
from cropline.methods.plots.field_maps import readings_of
from cropline.methods.plots.layouts import Block, cells_of
from cropline.phrases import counted
from cropline.processes.plot_grid.inputs import PlotGridInputs
from cropline.processes.plot_grid.outputs import Drawn, write_outputs
from cropline.processes.steps import Context, Step


def start(inputs: PlotGridInputs, context: Context) -> Step:
    field_map = inputs.field_map.cells() if inputs.field_map else None
    counts = [(block.rows, block.columns) for block in inputs.given_blocks]
    if field_map is not None and not inputs.blocks:
        counts = [_counted_on_map(inputs, field_map)]
    if inputs.images:
        from cropline.processes.plot_grid.on_image import lay_out_on_image  # loads GDAL and numba

        return lay_out_on_image(inputs, counts, field_map, context)
    if not inputs.crs or inputs.crs == AS_IMAGE:
        raise BadInput("'crs' is the image's own, but 'images' was not given.")
    blocks = [
        Block(np.array(block.corners), rows or 0, columns or 0)
        for block, (rows, columns) in zip(inputs.given_blocks, counts, strict=True)
    ]
    layout = inputs.layout(blocks, inputs.crs)
    drawn = Drawn(layout, [cells_of(block, layout) for block in blocks])
    return write_outputs(inputs, drawn, field_map, context)


def _counted_on_map(inputs: PlotGridInputs, field_map: np.ndarray) -> tuple[int, int]:
    readings = readings_of(field_map)
    if not all(map(all, readings)):
        raise BadInput("'field_map' holds no plot's id.")
    if inputs.border_rows or inputs.border_columns:  # so the map's own lines of border are those
        readings = {
            shape: ids
            for shape, ids in readings.items()
            if (ids != "").any(axis=0).all() and (ids != "").any(axis=1).all()
        }
    fitting = {
        (rows, columns): ids
        for (rows, columns), ids in readings.items()
        if inputs.rows in (None, rows) and inputs.columns in (None, columns)
    }
    if len(fitting) < 2:
        rows, columns = next(iter(fitting or readings))
        return inputs.rows or rows, inputs.columns or columns
    choices = [
        Choice(
            f"{rows} rows of {columns}, with {counted(int((ids != '').sum()), 'plot')}",
            {"rows": rows, "columns": columns},
        )
        for (rows, columns), ids in fitting.items()
    ]
    raise AmbiguousInput(
        "'field_map' has whole lines that may or may not lie inside the corners, such as a border "
        f"or labels. Give 'rows' and 'columns': {' or '.join(c.label for c in choices)}.",
        Question("rows", choices),
    )
