"""Take the tint of a cloud's shadow out of a flight's colours, before they are classified.

Shade is lit by the sky, and so is blue. That does not turn soil into plant, but it does turn a
yellow leaf green. Only the vegetation rule sees this correction; no index does.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cropline.methods.plots.cells import CellMap, by_cell, smooth_over_gaps
from cropline.methods.plots.cover import Shade, fitted_to_colours
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.sampling import SAMPLE_SHAPE, spread_windows
from cropline.methods.plots.sensor_reader import Patch, SensorReader
from cropline.methods.soil.rule import BROWN, SENESCENT
from cropline.progress import Progress

CELL_M, CELLS_ACROSS = 0.6, 64  # the second for an image with no coordinate system
POINTS = 8  # along a cell's side
MOST_POINTS = 2_000_000
LEAST_SHARE = 0.3  # of a cell that must be soil, or plant, for that colour to be used
LEAST_CELLS = 3
FEW_PLANTS = 0.1  # of the cells; so few cannot be what casts the shade
# In log units:
DARKER = 0.25  # a shaded cell's soil is at least so much darker than the sunlit soil
BLUER = 0.015  # and has so much more G/R


def with_shade(
    plan: FlightPlan, number: int, rasters: OpenRasters, progress: Progress
) -> FlightPlan:
    """The plan with a cloud's shadow allowed for, if the sensor shows one.

    The whole mosaic is read for this only if a sample of it shows shade.
    """
    reader, sensor = SensorReader(plan, number, rasters), plan.sensors[number]
    assert sensor.classifier
    image, pixel_m = sensor.grid.window, sensor.placed.pixel_size_m
    side = CELL_M / pixel_m if sensor.grid.crs else max(image.shape) / CELLS_ACROSS
    step = max(round(side / POINTS), 1)
    windows = spread_windows(image)
    sample_step = step if windows == [image] else min(step, SAMPLE_SHAPE[0] // POINTS)
    sample = [_cells(reader, [reader.patch(window, sample_step)])[1] for window in windows]
    if _shade_and_sun(np.hstack([cells.reshape(4, -1) for cells in sample])) is None:
        return plan
    step, patches = max(step, int(np.sqrt(image.size / MOST_POINTS))), []
    for patch in reader.thinned(image, step):
        patches.append(patch)
        progress(patch.window.bottom / image.bottom)
    colours, cells = _cells(reader, patches)
    if (found := _shade_and_sun(cells.reshape(4, -1))) is None:
        return plan
    shaded, sunlit = found
    _, soil_green, _, plant_green = cells
    depth = np.nan_to_num((sunlit[1] - soil_green) / (sunlit[1] - shaded[1]))
    # Soil among plants lies in their shade too, so open ground tells best of the cloud's.
    weights = np.isfinite(soil_green) * np.where(np.isnan(plant_green), 1, 0.01)
    depth = smooth_over_gaps(depth, weights, 1.5)
    # Soil varies in brightness by itself, so what is nearly sunlit or shaded is taken as wholly so.
    depth = np.interp(depth, [0.1, 0.9], [0, 1])
    tint = shaded - sunlit
    shade = Shade(CellMap.over(depth, image, step, POINTS), tint - tint[1])
    classifier = sensor.classifier
    if classifier.method != "fixed":
        lit = shade.removed(colours.reshape(3, -1), image, step)
        classifier = fitted_to_colours(lit[:, np.isfinite(lit[0])])
    return plan.with_sensor(number, replace(sensor, classifier=replace(classifier, shade=shade)))


def _cells(reader: SensorReader, patches: Sequence[Patch]) -> tuple[np.ndarray, np.ndarray]:
    """The patches' colours, and four log means for each cell.

    These are of the red, green and blue of its soil, and of the green of its plants.
    """
    colours = np.array([np.vstack([reader.image(band, p) for p in patches]) for band in "RGB"])
    classes = np.concatenate([reader.classes(p) for p in patches]).reshape(colours[0].shape)
    soil = np.where(classes <= BROWN, colours, np.nan)
    plants = np.where(classes >= SENESCENT, colours[1], np.nan)
    cells = np.array([by_cell(plane, POINTS) for plane in (*soil, plants)])
    counts = np.isfinite(cells).sum(axis=3)
    means = np.nansum(cells, axis=3) / np.where(counts >= LEAST_SHARE * POINTS**2, counts, np.nan)
    return colours, np.log(np.maximum(means, 0.5))


def _shade_and_sun(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The logarithm of the soil's colour in shade and in the sun; None if the light is even."""
    soil, plants = cells[:3], cells[3]
    if np.count_nonzero(np.isfinite(soil[1])) < 2 * LEAST_CELLS:
        return None
    brightest = np.nanquantile(soil[1], 0.9)
    parts = soil[1] < brightest - DARKER, soil[1] >= brightest - DARKER
    if np.count_nonzero(parts[0]) < LEAST_CELLS:
        return None
    shaded, sunlit = (np.median(soil[:, part], axis=1) for part in parts)
    red, green, blue = shaded - sunlit
    if not (green < -DARKER and green - red > BLUER and blue > green):  # wet soil is no bluer
        return None
    # Neither a patch of dark soil nor a tall crop's own shade makes the leaves darker too.
    leaves = [plants[part & np.isfinite(plants)] for part in parts]
    if min(map(len, leaves)) >= LEAST_CELLS:
        is_cloud = np.median(leaves[0]) - np.median(leaves[1]) < green / 2
    else:
        is_cloud = np.isfinite(plants).mean() < FEW_PLANTS
    return (shaded, sunlit) if is_cloud else None
