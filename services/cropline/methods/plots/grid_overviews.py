"""A trial in few enough pixels to hold, for fitting a grid to its crop."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from cropline.methods.plots.crop_signals import OF_COLOUR, SIGNALS, crop_signal
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.preview_parts import drawn_bands, view_of
from cropline.methods.plots.previews import View
from cropline.methods.plots.rasters import PixelGrid, Window
from cropline.methods.plots.sensor_reader import SensorReader
from cropline.progress import Progress

PIXELS, PIXELS_PER_PLOT = 4_000_000, 500  # whichever gives more
TASK_PIXELS = 80_000_000
DRAWN_PIXELS = 900_000
# A change of tone shows where two plots meet that have no alley between them.
TONE = "(G - R)/(G + R)/0.005"
LEAST_CONTRAST = 3  # of the signal, between crop and soil


class OverviewStrip(NamedTuple):
    """A band of an overview's rows, as it is read from the image."""

    signal: np.ndarray  # plants are high; NaN where the image is empty
    tone: np.ndarray
    bands: np.ndarray  # one or three, as stored


class Overview(NamedTuple):
    """The trial at every `step`-th pixel. A tone is a shade of green, which genotypes differ in."""

    crop: np.ndarray  # from 0 on soil to 1 on any plant, bright or dull
    toned: np.ndarray  # the crop times its tone
    known: np.ndarray  # 1 on the image; where that is empty, all three arrays are 0
    window: Window  # of the image
    step: int

    def points(self, pixels: np.ndarray) -> np.ndarray:
        """The image's (x, y), counted from its corner, as places among these pixels' centres."""
        return (pixels - 0.5 - (self.window.left, self.window.top)) / self.step


def step_for(window: Window, plots: int) -> int:
    return max(math.ceil(math.sqrt(window.size / max(PIXELS, PIXELS_PER_PLOT * plots))), 1)


def parts_of(window: Window, step: int) -> list[Window]:
    """Bands of rows for a task each, which start on rows that are read."""
    rows = step * max(TASK_PIXELS // (window.shape[1] * step), 1)
    tops = range(window.top, window.bottom, rows)
    return [window._replace(top=top, bottom=min(top + rows, window.bottom)) for top in tops]


def read_part(plan: FlightPlan, part: Window, step: int, progress: Progress) -> list[OverviewStrip]:
    number, formula = crop_signal(plan)
    tone = TONE if number in plan.sensors_for(TONE) else formula
    strips = []
    with OpenRasters() as rasters:
        reader = SensorReader(plan, number, rasters)
        for patch in reader.thinned(part, step):
            signal, tones = (reader.image(f, patch).astype(np.float32) for f in (formula, tone))
            strips.append(OverviewStrip(signal, tones, drawn_bands(reader.sensor, patch)))
            progress((patch.window.bottom - part.top) / part.shape[0])
    return strips


def overview_of(
    plan: FlightPlan, strips: Sequence[OverviewStrip], window: Window, step: int, trial: np.ndarray
) -> Overview:
    """Join the strips, and scale their signal. `trial` has each block's corners in image pixels."""
    signal = np.vstack([strip.signal for strip in strips])
    tone = np.vstack([strip.tone for strip in strips])
    known = np.isfinite(signal) & np.isfinite(tone)
    signal[~known] = tone[~known] = 0
    overview = Overview(signal, tone, known.astype(np.float32), window, step)
    inside = np.zeros(signal.shape, np.uint8)
    for corners in trial:
        cv2.fillConvexPoly(inside, np.rint(overview.points(corners)).astype(np.int32), (1,))
    _, formula = crop_signal(plan)
    wide = max(int(np.sqrt(inside.sum()) / 3), 3) | 1  # an odd number of pixels, for filters
    if formula not in SIGNALS and _plots_are_low(signal, known, inside > 0, wide):
        signal *= -1
    if formula not in OF_COLOUR:  # the ground may slope by more than the crop is tall
        raised, kernel = np.where(known, signal, signal.max()), np.ones((wide, wide), np.uint8)
        signal = cv2.morphologyEx(raised, cv2.MORPH_TOPHAT, kernel)
    # A little smoothing keeps the sensor's noise from passing for a crop.
    seen = cv2.blur(signal, (3, 3))[(inside > 0) & known][::7]
    soil, top = np.quantile(seen, [0.05, 0.98]).tolist() if seen.size else (0, 0)
    # The dullest genotype must weigh as much as the brightest, so the upper part is cut off.
    span = max(top - soil, LEAST_CONTRAST)
    crop = np.clip((signal - soil - 0.1 * span) / (0.45 * span), 0, 1) * overview.known
    return overview._replace(crop=crop, toned=crop * tone)


def _plots_are_low(signal: np.ndarray, known: np.ndarray, inside: np.ndarray, wide: int) -> bool:
    """Whether the crop is lower than the alleys in a band that may be a height or a temperature.

    Plots are separate islands, whereas alleys join up.
    """
    seen = cv2.blur(known.astype(np.float32), (wide, wide))
    around = cv2.blur(signal, (wide, wide)) / np.maximum(seen, 1e-3)
    relief, inside = cv2.blur(signal, (3, 3)) - around, inside & known
    if not inside.any():
        return False
    high = relief > np.mean(np.quantile(relief[inside], [0.05, 0.95]))

    def islands(mask: np.ndarray) -> int:
        _, _, stats, _ = cv2.connectedComponentsWithStats((mask & inside).astype(np.uint8))
        areas = stats[1:, cv2.CC_STAT_AREA]  # the first component is the background
        return int(np.count_nonzero(areas > max(inside.sum() / 30_000, 30)))

    raised, sunken = islands(high), islands(~high)
    if max(raised, sunken) > 2 * min(raised, sunken):
        return sunken > raised
    return bool(high[inside].mean() < 0.5)


def view_with(
    plan: FlightPlan,
    strips: Sequence[OverviewStrip],
    window: Window,
    step: int,
    grid: PixelGrid,
    shapes: np.ndarray,
) -> View:
    """The trial as a photograph, with these shapes from the grid's coordinates on it."""
    bands = np.concatenate([strip.bands for strip in strips], axis=1)
    valid = np.isfinite(np.vstack([strip.signal for strip in strips]))
    thinner = math.ceil(math.sqrt(valid.size / DRAWN_PIXELS))
    bands, valid = bands[:, ::thinner, ::thinner], valid[::thinner, ::thinner]
    in_pixels = shapely.transform(shapes, grid.to_pixels)
    return view_of(plan.sensors[0], bands, valid, in_pixels, window, step * thinner)


def straightened(
    overview: Overview, origin: np.ndarray, steps: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The crop, the crop times its tone, and where both are known, on a grid of one's own.

    Its first pixel's centre is at `origin` in the image, and `steps` lead to its next column and
    its next row. Each pixel is the mean of what it covers.
    """
    finer = np.clip(np.rint(np.linalg.norm(steps, axis=1) / overview.step), 1, 8).astype(int)
    start = overview.points(origin - ((finer - 1) / (2 * finer)) @ steps)
    matrix = np.column_stack([*(steps / finer[:, None] / overview.step), start])
    planes = []
    for values in (overview.crop, overview.toned, overview.known):
        fine = cv2.warpAffine(
            values,
            matrix,
            tuple((finer * shape[::-1]).tolist()),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        planes.append(cv2.resize(fine, shape[::-1], interpolation=cv2.INTER_AREA))
    return planes[0], planes[1], planes[2]
