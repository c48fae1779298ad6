"""What the figures show of a flight: the trial thinned to a sketch, and some plots close up."""

from dataclasses import replace

import numpy as np
import shapely

from cropline.formats.rasters import Rasters
from cropline.methods.indices.catalogue import Index
from cropline.methods.plots.previews import Preview, View, photo
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.regions import HELD_BYTES, sizes
from cropline.processes.plot_traits.pixels import Patch, Reader, stacked
from cropline.processes.plot_traits.planning import Plan
from cropline.processes.plot_traits.sensors import Sensor
from cropline.processes.steps import Context

SHOWN_BY_DEFAULT = ("NDVI", "GCC", "CWSI", "T_C", "height")
PREVIEW_PIXELS = 600_000  # of all flights together
CLOSE_UP_PIXELS = 60_000
SMALL_SHARE = 0.002  # of a figure, for one plot


def frame(plan: Plan, sensor: Sensor) -> tuple[Window, int]:
    """The window that the sketch covers, and the step between its pixels."""
    trial = sensor.trial
    window = trial.grown(max(trial.shape) // 25).within(sensor.grid.window)
    return window, _step(window, PREVIEW_PIXELS / len(plan.job.pictured))


def sketch(reader: Reader, strip: Window, window: Window, step: int) -> list[Patch]:
    """The rows of a thinned window that lie in a strip of it, if any do."""
    top = strip.top + (window.top - strip.top) % step
    return [reader.patch(strip._replace(top=top), step)] if top < strip.bottom else []


def packed(patch: Patch, sensor: Sensor) -> Patch:
    """In the files' own type, to travel between rounds."""
    types = [layer.header.dtype for layer in sensor.layers]
    dtype = np.result_type(*types, *[np.float32] * bool(sensor.terrain))
    return replace(patch, stored=patch.stored.astype(dtype))


def make_preview(plan: Plan, patch: Patch, rasters: Rasters, context: Context) -> Preview:
    number, index = shown_index(plan)
    reader, patch = Reader(plan, number, rasters), replace(patch, stored=patch.stored.astype(float))
    sensor, size = reader.sensor, sizes(reader.sensor.placed.windows)
    visible, close_ups = np.flatnonzero(size), {}
    # In a large trial, a plot is too small on the page to judge its outline by.
    small = SMALL_SHARE * sensor.trial.size * len(plan.job.pictured)
    if len(visible) > 3 and np.median(size[visible]) < small:
        for plot in visible[[0, len(visible) // 2, -1]].tolist():
            close_ups[plan.job.ids[plot]] = _close_up(reader, reader.window_of(plot))
    prefix = f"{sensor.name}_" if plan.job.prefixed and sensor.name and not sensor.terrain else ""
    return Preview(
        _view(reader, patch),
        close_ups,
        reader.image("", patch).astype(np.float16) if len(sensor.selections) > 1 else None,
        index.name,
        prefix + index.name,
        reader.image(index.formula, patch).astype(np.float32),
    )


def _step(window: Window, pixels: float) -> int:
    return max(round((window.size / pixels) ** 0.5), 1)


def _close_up(reader: Reader, plot: Window) -> View:
    window = plot.grown(max(plot.shape) // 2).within(reader.sensor.grid.window)
    step, strips = (
        _step(window, CLOSE_UP_PIXELS),
        window.strips(HELD_BYTES // reader.sensor.pixel_bytes),
    )
    patches = [patch for strip in strips for patch in sketch(reader, strip, window, step)]
    return _view(reader, stacked(patches, window), only_near=True)


def _view(reader: Reader, patch: Patch, *, only_near: bool = False) -> View:
    sensor, (top, left, bottom, right) = reader.sensor, patch.window
    roles, colours = [band.role for band in sensor.bands], ["red", "green", "blue"]
    drawn = [roles.index(role) for role in colours] if set(colours) <= set(roles) else [0]
    bands = np.array([patch.stored[n] * sensor.bands[n].scale for n in drawn])
    stretch, shapes = sensor.offer.units != "colour", sensor.placed.shapes
    if only_near:
        shapes = shapes[shapely.intersects(shapely.box(left, top, right, bottom), shapes)]
    return View(
        photo(bands.reshape(-1, *patch.valid.shape), patch.valid, stretch=stretch),
        shapely.transform(shapes, lambda points: (points - (left, top)) / patch.step),
    )


def shown_index(plan: Plan) -> tuple[int, Index]:
    """The index that figures show, after the number of its sensor."""
    given = {i.name: (n, i) for n, s in [*enumerate(plan.sensors)][::-1] for i in s.indices}
    inputs, first = plan.job.inputs, plan.sensors[0]
    asked = [inputs.index(inputs.show_index).name] if inputs.show_index else []
    names = [*asked, *SHOWN_BY_DEFAULT, *(index.name for index in first.indices)]
    band = Index(first.bands[0].role, first.bands[0].role)
    return next((given[name] for name in names if name in given), (0, band))
