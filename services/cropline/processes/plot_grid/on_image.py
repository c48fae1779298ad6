"""A grid on a mosaic: read the trial in parts, count its plots if need be, and fit them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.methods.plots import overviews
from cropline.methods.plots.coordinates import PIXELS
from cropline.methods.plots.grid_counting import Count, count_plots
from cropline.methods.plots.grid_fitting import fit_block
from cropline.methods.plots.layouts import Block, cells_of, lengths_in
from cropline.methods.plots.overviews import Overview, Strip
from cropline.methods.plots.pictures import open_picture
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.rasters import Grid, Window
from cropline.processes.common.mosaic_choice import choose_mosaic
from cropline.processes.plot_grid.inputs import PlotGridInputs
from cropline.processes.plot_grid.outputs import Drawn, write_outputs
from cropline.processes.plot_grid.placing import corners_on, window_around
from cropline.processes.steps import Context, Round, Step
from cropline.progress import each, within

Counts = Sequence[tuple[int | None, int | None]]  # of each block's rows and columns
NAMES = ("columns", "rows")  # by axis
MOST_CHOICES = 6
SLENDER = 5  # times as long as it is wide, a stripe may be one row of the crop


@dataclass(frozen=True)
class FitRequest:
    inputs: PlotGridInputs
    plan: FlightPlan
    grid: Grid
    corners: list[np.ndarray]  # of each block, on the grid
    counts: Counts
    field_map: np.ndarray | None
    window: Window
    step: int


def lay_out_on_image(
    inputs: PlotGridInputs, counts: Counts, field_map: np.ndarray | None, context: Context
) -> Step:
    assert inputs.images
    mosaic = choose_mosaic(inputs.images.files, inputs.image, inputs.bands)
    is_only_shown = not inputs.snap and all(rows and columns for rows, columns in counts)
    plan = open_picture(mosaic, any_band=is_only_shown)
    grid, name = plan.sensors[0].grid.in_pixels_unless_located(), mosaic.image.name
    corners = [corners_on(grid, np.array(b.corners), inputs.crs, name) for b in inputs.given_blocks]
    # Far enough around the trial to see what lies beyond its outermost plots.
    fewest = min(count or 8 for pair in counts for count in pair)
    window = window_around(grid, np.vstack(corners), min(1.2 / fewest, 0.3))
    step = overviews.step_for(window, sum((rows or 1) * (columns or 1) for rows, columns in counts))
    request = FitRequest(inputs, plan, grid, corners, counts, field_map, window, step)
    tasks = [partial(_read, plan, part, step) for part in overviews.parts_of(window, step)]
    return Round(tasks, partial(_fit, request), "Reading the mosaic", 0.75)


def _read(plan: FlightPlan, part: Window, step: int, context: Context) -> list[Strip]:
    return overviews.read_part(plan, part, step, context.progress)


def _fit(request: FitRequest, parts: list[list[Strip]], context: Context) -> Step:
    inputs, grid, strips = request.inputs, request.grid, [s for part in parts for s in part]
    trial = np.array([grid.to_pixels(corners) for corners in request.corners])
    overview = overviews.overview_of(request.plan, strips, request.window, request.step, trial)
    blocks = [_counted(request, overview, number) for number in range(len(trial))]
    layout = inputs.layout(blocks, grid.crs or PIXELS)
    if inputs.snap:
        fitting = each(blocks, within(context.progress, 0.75, 0.95))
        fits = [fit_block(overview, grid, block, layout) for block, _ in fitting]
        doubts = [_other_count(request, overview, n) for n in range(len(blocks))]
        fits = [
            fit._replace(flags=np.full(fit.flags.shape, "doubtful")) if doubt else fit
            for fit, doubt in zip(fits, doubts, strict=True)
        ]
        drawn = Drawn(layout, [fit.outlines for fit in fits], fits, list(filter(None, doubts)))
    else:
        drawn = Drawn(layout, [cells_of(block, layout) for block in blocks])
    view = None
    if context.wants("layout", "report"):
        view = partial(
            overviews.view_with, request.plan, strips, request.window, request.step, grid
        )
    drawn = replace(drawn, image=request.plan.flight.name, view=view)
    return write_outputs(inputs, drawn, request.field_map, context)


def _count_on(request: FitRequest, overview: Overview, number: int, axis: int) -> Count:
    """A block's columns or rows, without any border."""
    inputs, corners, crs = request.inputs, request.corners[number], request.grid.crs or PIXELS
    span = float(np.linalg.norm(lengths_in(crs, corners[0]) @ (corners[1 + 2 * axis] - corners[0])))
    size = (inputs.plot_width, inputs.plot_length)[axis] or 0
    border = 2 * (inputs.border_columns, inputs.border_rows)[axis]
    pixels, span_m = request.grid.to_pixels(corners), None if crs == PIXELS else span
    count = count_plots(overview, pixels, axis, size / span, span_m)
    choices = [n - border for n in count.choices if n > border]
    return count._replace(choices=choices, is_clear=count.is_clear and bool(choices))


def _counted(request: FitRequest, overview: Overview, number: int) -> Block:
    given, corners = request.counts[number][::-1], request.corners[number]
    found = [
        Count([count], True) if count else _count_on(request, overview, number, axis)
        for axis, count in enumerate(given)
    ]
    if not request.grid.crs and all(count.is_clear for count in found):
        spans = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
        steps = spans / [count.choices[0] for count in found]
        axis, sizes = int(steps.argmin()), (request.inputs.plot_width, request.inputs.plot_length)
        stripes = found[axis].choices[0]
        if steps.max() > SLENDER * steps.min() and not (given[axis] or sizes[axis]) and stripes > 1:
            found[axis] = Count([stripes, stripes // 2], False)
    if not all(count.is_clear for count in found):
        raise _question(request, number, found)
    return Block(corners, found[1].choices[0], found[0].choices[0])


def _other_count(request: FitRequest, overview: Overview, number: int) -> str | None:
    """A warning if the image clearly shows other counts than were given."""
    tracks = (request.inputs.track_every_columns, request.inputs.track_every_rows)
    for axis, given in enumerate(request.counts[number][::-1]):
        if given and not tracks[axis]:
            count = _count_on(request, overview, number, axis)
            # Several stripes may well make one plot.
            if count.is_clear and count.choices[0] % given:
                where = f" in block {number + 1}" if request.inputs.blocks else ""
                return (
                    f"'{request.plan.flight.name}' shows {count.choices[0]} {NAMES[axis]}{where}, "
                    f"and not {given}, so the plots are flagged. Check the count and the corners."
                )
    return None


def _question(request: FitRequest, number: int, found: Sequence[Count]) -> BadInput:
    inputs, (columns, rows) = request.inputs, found
    unclear = [name for name, count in zip(NAMES, found, strict=True) if not count.is_clear]
    where = f" of block {number + 1}" if inputs.blocks else ""
    message = (
        f"The {' and '.join(unclear)}{where} cannot be counted on '{request.plan.flight.name}'"
    )
    if any(len(count.choices) > 1 for count in found):
        message += " for certain: a plot may be several rows of the crop, or a row lie on the edge"
    message += f". Give {' and '.join(repr(name) for name in unclear)}{where}."
    if is_uneven := any(count.is_uneven for count in found):
        message = (
            f"The plots{where} on '{request.plan.flight.name}' seem unevenly spaced, so they "
            "cannot be counted. Give 'rows' and 'columns', and any wheel tracks. If a road runs "
            "between them, make a block on each side of it."
        )
    if inputs.blocks or is_uneven or not (rows.choices and columns.choices):
        return BadInput(message)
    choices = [
        Choice(f"{r} rows of {c} plots", {"rows": r, "columns": c})
        for r in rows.choices
        for c in columns.choices
    ]
    return AmbiguousInput(message, Question(unclear[0], choices[:MOST_CHOICES]))
