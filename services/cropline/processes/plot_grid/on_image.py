"""The rounds for a grid on a mosaic: read the trial in parts, then count and fit its plots."""

from functools import partial

import numpy as np

from cropline.methods.plots.grid_layouts import GridLayout
from cropline.methods.plots.grid_on_image import TrialOnImage
from cropline.methods.plots.grid_overviews import OverviewStrip, read_part
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.viewing import open_for_viewing
from cropline.processes.common.mosaic_choice import choose_mosaic
from cropline.processes.plot_grid.inputs import PlotGridInputs
from cropline.processes.plot_grid.outputs import write_outputs
from cropline.processes.steps import Context, Round, Step
from cropline.progress import within


def lay_out_on_image(
    inputs: PlotGridInputs, layout: GridLayout, field_map: np.ndarray | None
) -> Step:
    assert inputs.images
    mosaic = choose_mosaic(inputs.images.files, inputs.image, inputs.bands)
    is_only_shown = not inputs.snap and all(b.rows and b.columns for b in layout.blocks)
    plan = open_for_viewing(mosaic, any_band=is_only_shown)
    trial = TrialOnImage.of(plan, layout, names_blocks=bool(inputs.blocks))
    tasks = [partial(_read, trial, part) for part in trial.parts()]
    return Round(tasks, partial(_fit, inputs, trial, field_map), "Reading the mosaic", 0.75)


def _read(trial: TrialOnImage, part: Window, context: Context) -> list[OverviewStrip]:
    return read_part(trial.plan, part, trial.step, context.progress)


def _fit(
    inputs: PlotGridInputs,
    trial: TrialOnImage,
    field_map: np.ndarray | None,
    parts: list[list[OverviewStrip]],
    context: Context,
) -> Step:
    strips = [strip for part in parts for strip in part]
    grid = trial.lay_out(strips, within(context.progress, 0.75, 0.95), fit=inputs.snap)
    return write_outputs(inputs, grid, field_map, context, partial(trial.view, strips))
