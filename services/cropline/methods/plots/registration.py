"""Bring the outlines onto each flight. The images themselves are never moved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from affine import Affine

from cropline.errors import BadInput
from cropline.methods.plots.crop_signals import crop_signal
from cropline.methods.plots.footprints import edges_of, footprint
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.local_coordinates import LocalCoordinates
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.plot_groups import window_sizes
from cropline.methods.plots.rasters import PixelGrid, Window
from cropline.methods.plots.sensor_reader import SensorReader
from cropline.methods.plots.shifts import Pictures, Shift, find_shifts
from cropline.progress import Progress, each

PIXEL_M = 0.05
AREA_SIDE = 360  # in pixels
MARGIN = 50  # around the trial, whose edges are what tells one row from the next
MOST_AREAS = 4  # a larger trial is matched at its corners


@dataclass(frozen=True)
class MatchAreas:
    """The areas of ground on which flights are compared."""

    local: LocalCoordinates
    pixel_m: float
    grids: list[PixelGrid]  # in the frame's metres, with north up


def needs_matching(plan: FlightPlan) -> bool:
    setup = plan.setup
    return bool(
        setup.options.register
        and setup.flight_count > 1
        and setup.plots
        and plan.sensors[0].grid.crs
    )


def choose_areas(plans: Sequence[FlightPlan]) -> MatchAreas:
    sensors = [plan.sensors[crop_signal(plan)[0]] for plan in plans]
    local = LocalCoordinates.of(sensors[0].grid)
    pixel_m = max(PIXEL_M, float(np.median([sensor.placed.pixel_size_m for sensor in sensors])))
    # The plots that most flights show.
    shown = np.sum([window_sizes(sensor.placed.windows) > 0 for sensor in sensors], axis=0)
    shapes = _outlines(local, plans[0])[shown >= shown.max() / 2]
    shapes = shapes[~shapely.is_empty(shapes)]
    if not len(shapes):
        return MatchAreas(local, pixel_m, [])
    south_west, north_east = shapely.total_bounds(shapes).reshape(2, 2)
    low, high = south_west - MARGIN * pixel_m, north_east + MARGIN * pixel_m
    counts = np.ceil((high - low) / (1.25 * AREA_SIDE * pixel_m)).astype(int)
    if counts.prod() <= MOST_AREAS:
        side = (high - low) / counts
        corners = [low + side * place for place in np.ndindex(*counts)]
    else:
        side = np.minimum(high - low, AREA_SIDE * pixel_m)
        centres, corners = shapely.get_coordinates(shapely.centroid(shapes)), []
        for outwards in np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]):
            middle = centres[(centres @ outwards).argmax()] - outwards * side / 4
            corner = np.clip(middle - side / 2, low, high - side)
            if all((np.abs(corner - other) > side / 2).any() for other in corners):
                corners.append(corner)
    columns, rows = np.ceil(side / pixel_m).astype(int).tolist()
    grids = [
        PixelGrid(rows, columns, Affine(pixel_m, 0, west, 0, -pixel_m, south + side[1]), None)
        for west, south in corners
    ]
    return MatchAreas(local, pixel_m, grids)


def take_pictures(
    plan: FlightPlan, areas: MatchAreas, rasters: OpenRasters, progress: Progress
) -> Pictures | None:
    """A flight's view of the areas; None if it is so even that its position cannot matter."""
    import cv2

    from cropline.methods.plots import cross_correlation

    number, formula = crop_signal(plan)
    reader = SensorReader(plan, number, rasters)
    grid, pictures, varied = reader.sensor.grid, list[np.ndarray](), False
    to_pixels = areas.local.to_pixels(grid)
    ratio = areas.pixel_m / reader.sensor.placed.pixel_size_m
    step = max(int(ratio / 2), 1)
    for area, _ in each(areas.grids, progress):
        corners = np.column_stack(to_pixels @ tuple(area.corners().T))
        window = Window.covering(corners).grown(2 * step).within(grid.window)
        if not window.size:
            pictures.append(np.full(area.window.shape, np.nan, np.float32))
            continue
        values = np.vstack([reader.image(formula, part) for part in reader.thinned(window, step)])
        # OpenCV counts from the centre of the first pixel, and grids from its corner.
        to_values = Affine.scale(1 / step) @ Affine.translation(
            -window.left - 0.5, -window.top - 0.5
        )
        matrix = to_values @ to_pixels @ area.transform @ Affine.translation(0.5, 0.5)
        picture = cv2.warpAffine(
            cross_correlation.smoothed(values, max(0.3 * ratio / step, 0.3)),
            np.reshape(matrix[:6], (2, 3)),
            (area.width, area.height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=(np.nan,),
        )
        if (known := np.isfinite(picture)).any():
            varied |= bool(cross_correlation.smoothed(picture, 2)[known].std() > 1)
        pictures.append(picture)
    return pictures if varied else None


def register(
    plans: Sequence[FlightPlan],
    areas: MatchAreas,
    pictures: Sequence[Pictures | None],
    progress: Progress,
) -> list[FlightPlan]:
    """The flights, in order of time, with their outlines moved onto them."""
    names, wanted = [plan.flight.name for plan in plans], plans[0].setup.options.reference_flight
    if wanted is not None and wanted not in names:
        raise BadInput(
            f"The reference flight '{wanted}' could not be read, or is not georeferenced. "
            "Name another in 'reference_flight'."
        )
    shifts = find_shifts(
        pictures,
        [_inside(_outlines(areas.local, plans[0]), grid) for grid in areas.grids],
        areas.pixel_m,
        [plan.flight.shift_m for plan in plans],
        None if wanted is None else names.index(wanted),
        progress,
    )
    return [_shifted(plan, shift, areas.local) for plan, shift in zip(plans, shifts, strict=True)]


def with_given_shift(plan: FlightPlan) -> FlightPlan:
    """Apply the caller's shift, if there is one, to a flight that is matched with no other."""
    if plan.flight.shift_m is None:
        return plan
    if not plan.sensors[0].grid.crs or not plan.setup.plots:
        raise BadInput(
            f"A shift in metres needs plots and a georeferenced image, and the flight "
            f"'{plan.flight.name}' lacks one of them."
        )
    return _shifted(
        plan, Shift("given", plan.flight.shift_m), LocalCoordinates.of(plan.sensors[0].grid)
    )


def _shifted(plan: FlightPlan, shift: Shift, local: LocalCoordinates) -> FlightPlan:
    sensors = list(plan.sensors)
    for number, sensor in enumerate(sensors):
        if shift.metres and any(shift.metres) and sensor.grid.crs:
            sensors[number] = sensor.shifted(local.step_in(sensor.grid, shift.metres))
    return replace(plan, sensors=tuple(sensors), shift=shift)


def _outlines(local: LocalCoordinates, plan: FlightPlan) -> np.ndarray:
    sensor = plan.sensors[0]
    return _transformed(sensor.placed.shapes, ~local.to_pixels(sensor.grid))


def _inside(outlines: np.ndarray, area: PixelGrid) -> np.ndarray:
    near = outlines[shapely.intersects(shapely.polygons(area.corners()), outlines)]
    edges = np.vstack(edges_of(_transformed(near, ~area.transform)))
    return footprint(edges, area.window)


def _transformed(shapes: np.ndarray, transform: Affine) -> np.ndarray:
    return shapely.transform(shapes, lambda points: np.column_stack(transform @ tuple(points.T)))
