"""Set the zero of a flight's heights on the bare ground around its plots.

Without ground control, a surface model lies metres too high or too low, and is tilted.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from affine import Affine
from rasterio.features import rasterize

from cropline.errors import BadInput
from cropline.methods.plots.cells import smooth_over_gaps
from cropline.methods.plots.ground import ROUGHNESS, Ground, GroundStatus, Levelling, fit_ground
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.options import HEIGHT
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.sensor_reader import SensorReader
from cropline.progress import Progress

AROUND_M = 3  # how far beyond the outermost plots the ground is sought
POINT_M, MOST_POINTS = 0.08, 500_000
USUAL_PLOT_M = 1.5  # the width of a plot, for a model with no coordinate system
NOISE_M = 0.02  # a smaller correction is not made
TALLEST_CROP_M = 6
GREEN_SAMPLES = 40  # points at which the flight's other images are asked if the ground is green
ROUGH_SHARE = 0.6  # a plot is flagged if more of the cells near it lie off the ground's surface
FAR_CELLS = 8  # from a plot's centre to bare ground, beyond which its ground is a guess


def with_ground(
    plan: FlightPlan, number: int, rasters: OpenRasters, progress: Progress
) -> FlightPlan:
    """The flight with the ground of its surface model, which is the sensor `number`."""
    sensor = plan.sensors[number]
    if sensor.terrain and not (plan.setup.options.level_heights and plan.setup.plots):
        return plan
    reader, pixel_m = SensorReader(plan, number, rasters), sensor.placed.pixel_size_m
    if np.isnan(pixel_m):
        windows = sensor.placed.windows
        widths = (windows[:, 2:] - windows[:, :2]).min(axis=1)
        pixel_m = USUAL_PLOT_M / max(np.median(widths), 1)
    window = sensor.trial_window.grown(max(round(AROUND_M / pixel_m), 2)).within(sensor.grid.window)
    step = max(int(POINT_M / pixel_m), int(np.sqrt(window.size / MOST_POINTS)), 1)
    strips = []
    for patch in reader.thinned(window, step):
        strips.append(reader.image(HEIGHT.formula, patch))
        progress((patch.window.bottom - window.top) / window.shape[0])
    heights = np.vstack(strips)
    in_plots = _in_plots(sensor.placed.shapes, window, step)
    per_cell = max(round(1 / (step * pixel_m)), 1)
    around = np.where(in_plots, np.nan, heights)
    ground = fit_ground(around, window, step, per_cell, plane=sensor.terrain is not None)
    crop = np.empty(0)
    if ground:
        crop = (heights - ground.heights.at(window, step))[in_plots & np.isfinite(heights)]
        # The ground cannot stand above the plots, as the top of a border crop may.
        if crop.size and np.quantile(crop, 0.15) < -2 * ROUGHNESS:
            ground = None
    if ground is None:
        if sensor.terrain is None:
            raise BadInput(
                f"No bare ground can be seen around the plots in '{sensor.layers[0].image.name}', "
                "so its heights need a terrain model or a bare-soil flight: give one the role "
                "'terrain' in 'image_table'."
            )
        known = heights[in_plots & np.isfinite(heights)]
        lowest = np.quantile(known, 0.15) if known.size else 0
        is_plausible = -2 * ROUGHNESS < lowest < TALLEST_CROP_M
        levelling = Levelling("not_found", doubtful=not is_plausible)
        return plan.with_sensor(number, replace(sensor, levelling=levelling))
    status: GroundStatus = "bare"
    on_ground = np.argwhere(np.abs(around - ground.heights.at(window, step)) < ROUGHNESS)
    green = _green_share(reader, on_ground * step + (window.top, window.left))
    if green is not None and green > 0.5:
        status = "green"
    elif green is None and not (crop.size and np.quantile(crop, 0.95) > ROUGHNESS):
        status = "level"
    levelling = _levelling(reader, ground, pixel_m, status)
    return plan.with_sensor(number, replace(sensor, levelling=levelling))


def share_ground(plans: Sequence[FlightPlan]) -> list[FlightPlan]:
    """Settle the flights whose plots and surroundings are one level surface.

    If another flight shows bare alleys, such a flight is taken as bare soil, not a closed canopy.
    """
    found = [sensor.levelling for plan in plans for sensor in plan.sensors if sensor.levelling]
    if not any(levelling.status == "bare" for levelling in found):
        return list(plans)
    shared = []
    for plan in plans:
        for number, sensor in enumerate(plan.sensors):
            if sensor.levelling and sensor.levelling.status == "level":
                levelling = replace(sensor.levelling, status="bare", used=True)
                plan = plan.with_sensor(number, replace(sensor, levelling=levelling))
        shared.append(plan)
    return shared


def _in_plots(shapes: np.ndarray, window: Window, step: int) -> np.ndarray:
    shape, shapes = window.thinned_shape(step), shapes[~shapely.is_empty(shapes)]
    if not len(shapes):
        return np.zeros(shape, bool)
    corner = Affine.translation(window.left + (1 - step) / 2, window.top + (1 - step) / 2)
    return rasterize(shapes, shape, transform=corner @ Affine.scale(step), dtype="uint8") > 0


def _green_share(reader: SensorReader, points: np.ndarray) -> float | None:
    """The share of these (row, column) that the flight's other images show as green, if any do."""
    if reader.sensor.classifier or "vegetation" not in reader.sensor.selections or not len(points):
        return None
    chosen = points[(np.arange(GREEN_SAMPLES) * 0.618034 % 1 * len(points)).astype(int)]
    windows = [Window(row, column, row + 1, column + 1) for row, column in sorted(chosen.tolist())]
    seen = np.array([reader.vegetation(reader.patch(window)).item() for window in windows])
    return float(np.nanmean(seen)) if np.isfinite(seen).any() else None


def _levelling(
    reader: SensorReader, found: Ground, pixel_m: float, status: GroundStatus
) -> Levelling:
    from scipy import ndimage

    sensor, windows = reader.sensor, reader.sensor.placed.windows
    ground = found.heights
    if sensor.terrain is None:
        centres = ((windows[:, :2] + windows[:, 2:]) / 2 - (ground.top, ground.left)) / ground.side
        cells = np.clip(np.rint(centres), 0, np.array(found.seen.shape) - 1).astype(int)
        far = ndimage.distance_transform_edt(~found.seen)[*cells.T] > FAR_CELLS
        # Alleys that are filled in, or ground that rolls more than the surface could follow.
        rough = smooth_over_gaps(found.rough, found.seen | found.rough, 2)[*cells.T] > ROUGH_SHARE
        return Levelling(status, ground=ground, doubtful=far | rough)
    top, left, bottom, right = sensor.trial_window
    points = [Window(y, x, y + 1, x + 1) for y in (top, bottom) for x in (left, right)]
    corners = np.array([ground.at(point).item() for point in points])
    if np.abs(corners).max() < NOISE_M:
        return Levelling(status, offset=0.0, tilt=0.0)
    down, across = (corners[[2, 1]] - corners[0]) / sensor.trial_window.shape / pixel_m
    offset = float(corners.mean())
    could_be_crop = 0 < offset < TALLEST_CROP_M
    if status == "level" and not could_be_crop:
        status = "bare"
    used = status == "bare" or not could_be_crop
    return Levelling(status, used, ground, offset, tilt=float(np.hypot(down, across)))
