"""What the figures show of a flight: the trial thinned to a sketch, and some plots close up.

The sketch is made in parts, by the tasks that have those pixels decoded for measuring.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from cropline.methods.indices.catalogue import Index
from cropline.methods.plots.cover import COLOURS
from cropline.methods.plots.pixels import Patch, Reader
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.previews import Preview, View, photo, stretch_of
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.regions import sizes
from cropline.methods.plots.sensors import Sensor

SHOWN_BY_DEFAULT = ("NDVI", "GCC", "CWSI", "T_C", "height")
PREVIEW_PIXELS = 600_000  # of all flights together
CLOSE_UP_PIXELS = 60_000
SMALL_SHARE = 0.002  # of a figure, for one plot


class SketchPart(NamedTuple):
    top: int  # in the sketch
    left: int
    bands: np.ndarray  # one or three, as stored
    valid: np.ndarray
    classes: np.ndarray | None
    values: np.ndarray  # of the index that is shown


class Sketched(NamedTuple):
    """What one task adds to the figures."""

    parts: list[SketchPart]
    close_ups: dict[int, View]  # by plot


def shown_index(plan: FlightPlan) -> tuple[int, Index]:
    """The index that figures show, after the number of its sensor."""
    given: dict[str, tuple[int, Index]] = {}
    for number, sensor in enumerate(plan.sensors):
        for index in sensor.indices:
            given.setdefault(index.name, (number, index))
    options, first = plan.job.options, plan.sensors[0]
    asked = [options.index(options.show_index).name] if options.show_index else []
    names = [*asked, *SHOWN_BY_DEFAULT, *(index.name for index in first.indices)]
    band = Index(first.bands[0].role, first.bands[0].role)
    return next((given[name] for name in names if name in given), (0, band))


def frame(plan: FlightPlan, number: int) -> tuple[Window, int] | None:
    """The window that a sensor's sketch covers, and the step between its pixels."""
    if plan.flight.name not in plan.job.sketched or number != shown_index(plan)[0]:
        return None
    trial = plan.sensors[number].trial
    window = trial.grown(max(trial.shape) // 25).within(plan.sensors[number].grid.window)
    return window, _step(window, PREVIEW_PIXELS / len(plan.job.sketched))


def sketch(reader: Reader, cell: Window, plots: np.ndarray) -> Sketched:
    """The part of the sketch that lies in a cell, and the close-ups that are of these plots."""
    found = frame(reader.plan, reader.number)
    assert found
    (window, step), formula = found, shown_index(reader.plan)[1].formula
    cell, parts = cell.within(window), []
    top, left = (
        cell.top + (window.top - cell.top) % step,
        cell.left + (window.left - cell.left) % step,
    )
    for patch in reader.thinned(cell._replace(top=top, left=left), step):
        classes = None
        if "vegetation" in reader.sensor.selections:
            classes = reader.classes(patch).reshape(patch.valid.shape)
        place = (patch.window.top - window.top) // step, (left - window.left) // step
        values = reader.image(formula, patch).astype(np.float32)
        parts.append(
            SketchPart(*place, drawn_bands(reader.sensor, patch), patch.valid, classes, values)
        )
    near = np.intersect1d(_close_up_plots(reader.plan, reader.sensor), plots).tolist()
    return Sketched(parts, {plot: _close_up(reader, plot) for plot in near})


def make_preview(plan: FlightPlan, sketched: Sequence[Sketched]) -> Preview:
    number, index = shown_index(plan)
    found, sensor = frame(plan, number), plan.sensors[number]
    assert found
    parts = [part for of_task in sketched for part in of_task.parts]
    shape = found[0].thinned_shape(found[1])
    bands, valid = np.zeros((len(parts[0].bands), *shape), np.float32), np.zeros(shape, bool)
    classes, values = np.zeros(shape, np.uint8), np.full(shape, np.nan, np.float32)
    for part in parts:
        rows, columns = part.valid.shape
        place = np.s_[part.top : part.top + rows, part.left : part.left + columns]
        bands[:, *place], valid[place], values[place] = part.bands, part.valid, part.values
        if part.classes is not None:
            classes[place] = part.classes
    close_ups = {plot: view for of_task in sketched for plot, view in of_task.close_ups.items()}
    named = plan.job.prefixed and sensor.name and not sensor.is_surface
    return Preview(
        view_of(sensor, bands, valid, sensor.placed.shapes, *found),
        {plan.job.ids[plot]: close_ups[plot] for plot in sorted(close_ups)},
        classes if "vegetation" in sensor.selections else None,
        index.name,
        f"{sensor.name}_{index.name}" if named else index.name,
        values,
    )


def _step(window: Window, pixels: float) -> int:
    return max(round((window.size / pixels) ** 0.5), 1)


def _close_up_plots(plan: FlightPlan, sensor: Sensor) -> np.ndarray:
    """In a large trial, a plot is too small on the page to judge its outline by."""
    size = sizes(sensor.placed.windows)
    visible, small = np.flatnonzero(size), SMALL_SHARE * sensor.trial.size * len(plan.job.sketched)
    if len(visible) > 3 and np.median(size[visible]) < small:
        return visible[[0, len(visible) // 2, -1]]
    return visible[:0]


def _close_up(reader: Reader, plot: int) -> View:
    sensor, own = reader.sensor, reader.window_of(plot)
    top, left, bottom, right = window = own.grown(max(own.shape) // 2).within(sensor.grid.window)
    step, shapes = _step(window, CLOSE_UP_PIXELS), sensor.placed.shapes
    patches = list(reader.thinned(window, step))
    bands = np.concatenate([drawn_bands(sensor, patch) for patch in patches], axis=1)
    near = shapes[shapely.intersects(shapely.box(left, top, right, bottom), shapes)]
    return view_of(sensor, bands, np.vstack([patch.valid for patch in patches]), near, window, step)


def _drawn_rows(sensor: Sensor) -> list[int]:
    roles = [band.role for band in sensor.bands]
    return [roles.index(role) for role in COLOURS] if set(COLOURS) <= set(roles) else [0]


def drawn_bands(sensor: Sensor, patch: Patch) -> np.ndarray:
    return patch.stored[_drawn_rows(sensor)].reshape(-1, *patch.valid.shape)


def photo_of(
    sensor: Sensor, bands: np.ndarray, valid: np.ndarray, stretch: np.ndarray | None
) -> np.ndarray:
    """RGBA from `drawn_bands`. A colour camera's are drawn as they are, with no stretch."""
    if sensor.offer.units != "colour":
        return photo(bands, valid, stretch)
    scales = np.array([sensor.bands[row].scale for row in _drawn_rows(sensor)], np.float32)
    return photo(bands if (scales == 1).all() else bands * scales[:, None, None], valid, None)


def view_of(
    sensor: Sensor,
    bands: np.ndarray,
    valid: np.ndarray,
    shapes: np.ndarray,
    window: Window,
    step: int,
) -> View:
    stretch = None if sensor.offer.units == "colour" else stretch_of(bands, valid)
    return View(
        photo_of(sensor, bands, valid, stretch),
        shapely.transform(shapes, lambda points: (points - (window.left, window.top)) / step),
    )
