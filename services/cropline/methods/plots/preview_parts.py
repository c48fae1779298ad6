"""Make a flight's `Preview`: the trial thinned to a small picture, and some plots close up.

It is made in parts, by the tasks that have those pixels decoded for measuring.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from cropline.methods.indices.catalogue import Index
from cropline.methods.plots.cover import COLOURS
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.plot_groups import window_sizes
from cropline.methods.plots.previews import Preview, View, photo, stretch_of
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.sensor_reader import Patch, SensorReader
from cropline.methods.plots.sensors import Sensor

SHOWN_BY_DEFAULT = ("NDVI", "GCC", "CWSI", "T_C", "height")
PREVIEW_PIXELS = 600_000  # of all flights together
CLOSE_UP_PIXELS = 60_000
SMALL_SHARE = 0.002  # of a figure, for one plot


class PreviewExtent(NamedTuple):
    window: Window  # of the image
    step: int  # between the rows and columns that are shown


class PreviewPart(NamedTuple):
    top: int  # in the preview
    left: int
    bands: np.ndarray  # one or three, as stored
    valid: np.ndarray
    classes: np.ndarray | None
    values: np.ndarray  # of the index that is shown


class PreviewContribution(NamedTuple):
    """What one task adds to the figures."""

    parts: list[PreviewPart]
    close_ups: dict[int, View]  # by plot


def shown_index(plan: FlightPlan) -> tuple[int, Index]:
    """The number of the sensor that figures show, and its index that they show."""
    given: dict[str, tuple[int, Index]] = {}
    for number, sensor in enumerate(plan.sensors):
        for index in sensor.indices:
            given.setdefault(index.name, (number, index))
    options, first = plan.setup.options, plan.sensors[0]
    asked = [options.index(options.show_index).name] if options.show_index else []
    names = [*asked, *SHOWN_BY_DEFAULT, *(index.name for index in first.indices)]
    band = Index(first.bands[0].role, first.bands[0].role)
    return next((given[name] for name in names if name in given), (0, band))


def preview_extent(plan: FlightPlan, number: int) -> PreviewExtent | None:
    """What the preview covers of a sensor; None if the figures do not show that sensor."""
    shown_sensor, _ = shown_index(plan)
    if plan.flight.name not in plan.setup.previewed_flights or number != shown_sensor:
        return None
    trial = plan.sensors[number].trial_window
    window = trial.grown(max(trial.shape) // 25).within(plan.sensors[number].grid.window)
    return PreviewExtent(window, _step(window, PREVIEW_PIXELS / len(plan.setup.previewed_flights)))


def read_contribution(reader: SensorReader, cell: Window, plots: np.ndarray) -> PreviewContribution:
    """The part of the preview that lies in a cell, and the close-ups that are of these plots."""
    extent = preview_extent(reader.plan, reader.number)
    assert extent
    window, step = extent
    _, index = shown_index(reader.plan)
    cell, parts = cell.within(window), []
    top = cell.top + (window.top - cell.top) % step
    left = cell.left + (window.left - cell.left) % step
    for patch in reader.thinned(cell._replace(top=top, left=left), step):
        classes = None
        if "vegetation" in reader.sensor.selections:
            classes = reader.classes(patch).reshape(patch.valid.shape)
        place = (patch.window.top - window.top) // step, (left - window.left) // step
        values = reader.image(index.formula, patch).astype(np.float32)
        parts.append(
            PreviewPart(*place, drawn_bands(reader.sensor, patch), patch.valid, classes, values)
        )
    near = np.intersect1d(_close_up_plots(reader.plan, reader.sensor), plots).tolist()
    return PreviewContribution(parts, {plot: _close_up(reader, plot) for plot in near})


def make_preview(plan: FlightPlan, contributions: Sequence[PreviewContribution]) -> Preview:
    number, index = shown_index(plan)
    extent, sensor = preview_extent(plan, number), plan.sensors[number]
    assert extent
    parts = [part for of_task in contributions for part in of_task.parts]
    shape = extent.window.thinned_shape(extent.step)
    bands, valid = np.zeros((len(parts[0].bands), *shape), np.float32), np.zeros(shape, bool)
    classes, values = np.zeros(shape, np.uint8), np.full(shape, np.nan, np.float32)
    for part in parts:
        rows, columns = part.valid.shape
        place = np.s_[part.top : part.top + rows, part.left : part.left + columns]
        bands[:, *place], valid[place], values[place] = part.bands, part.valid, part.values
        if part.classes is not None:
            classes[place] = part.classes
    close_ups = {
        plot: view for of_task in contributions for plot, view in of_task.close_ups.items()
    }
    named = plan.setup.prefix_sensor_names and sensor.name and not sensor.is_surface
    return Preview(
        view_of(sensor, bands, valid, sensor.placed.shapes, extent.window, extent.step),
        {plan.setup.ids[plot]: close_ups[plot] for plot in sorted(close_ups)},
        classes if "vegetation" in sensor.selections else None,
        index.name,
        f"{sensor.name}_{index.name}" if named else index.name,
        values,
    )


def _step(window: Window, pixels: float) -> int:
    return max(round((window.size / pixels) ** 0.5), 1)


def _close_up_plots(plan: FlightPlan, sensor: Sensor) -> np.ndarray:
    """The first, middle and last plot, if they are too small on the page to judge by."""
    size = window_sizes(sensor.placed.windows)
    visible = np.flatnonzero(size)
    small = SMALL_SHARE * sensor.trial_window.size * len(plan.setup.previewed_flights)
    if len(visible) > 3 and np.median(size[visible]) < small:
        return visible[[0, len(visible) // 2, -1]]
    return visible[:0]


def _close_up(reader: SensorReader, plot: int) -> View:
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
    if sensor.available.units != "colour":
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
    stretch = None if sensor.available.units == "colour" else stretch_of(bands, valid)
    return View(
        photo_of(sensor, bands, valid, stretch),
        shapely.transform(shapes, lambda points: (points - (window.left, window.top)) / step),
    )
