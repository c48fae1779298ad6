"""Count a block's rows and columns of plots, by the rhythm of crop and soil inside it.

A stripe is one beat of that rhythm: a line of plots, or one row of the crop.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from cropline.methods.plots.grid_overviews import Overview, straightened

SAMPLES = 1536  # along the axis that is counted
STRIPS, STRIP_SAMPLES = 12, 48  # across it; a strip is too narrow for rough corners to blur it
CLEAR = 0.2  # the share of the crop's variance along the axis that the rhythm must explain
LEAST_SWING = 0.05  # of the crop, from 0 on soil to 1 on a plant
# If a slower rhythm has this share of the strongest one's power, it is that of the plots, and the
# strongest is that of the crop rows inside them.
OVERTONE = 0.12
# A stripe's depth is how far its middle lies inside the block's edge, counted in stripes. Corners
# touch the outermost crop or lie in the alley, so a stripe belongs to the block above this depth:
EDGE = -0.07
# From these depths, bare ground may be an unsown row, and an unbroken stripe may be plots.
UNSOWN_DEPTH, HEDGE_DEPTH = 0.25, 0.6
WIDEST_CROP_ROWS_M = 1.05  # stripes closer than this may be a drill's rows, and not plots
NARROWEST_PLOT_M = 0.9  # of a strip of crop that is no drill's row
WIDEST_PLOT_M = 5  # across its crop rows
LEAST_FILL = 0.4  # of the block that plots of a given size take up, on one axis
ALLEY_DEPTH = 0.72  # narrow stripes that begin so far inside both edges may be green alleys
MOST_ROWS_IN_PLOT = 8


class PlotCount(NamedTuple):
    choices: list[int]  # the likeliest first; empty if there is no rhythm
    is_clear: bool
    is_uneven: bool = False  # some gaps are wider than others, as at a wheel track or a road


def count_plots(
    overview: Overview, corners: np.ndarray, axis: int, least_share: float, span_m: float | None
) -> PlotCount:
    """Count the plots along the first row (axis 0), or across the rows (axis 1).

    Parameters
    ----------
    corners : The block's corners, in the image's pixels.
    least_share : A plot's size as a share of the block's, or 0 if it is not known.
    span_m : The block's size along the axis, in metres, if the image has a scale.
    """
    corners = corners if axis == 0 else corners[[0, 3, 2, 1]]
    crop, toned = _strips(overview, corners)
    profiles = crop.mean(axis=1)
    swings = profiles - profiles.mean(axis=1, keepdims=True)
    cycles, is_clear = _rhythm(swings), True
    if cycles is None:
        return PlotCount([], False)
    if cycles < 3 and not _has_an_alley(profiles):
        return PlotCount([1], False)
    middles = _middles(swings, cycles)
    stripes = _count_stripes(_along_stripes(overview, corners, middles, cycles), middles, cycles)
    # Several crop rows may make one plot, with no wider gap between plots than inside them.
    rows_per_plot = [1]
    if least_share:
        stripes_per_plot = least_share * cycles
        rows_per_plot = [round(stripes_per_plot) if stripes_per_plot > 1.4 else 1]
    elif (alike := _rows_that_look_alike(profiles, toned.mean(axis=1), middles, cycles)) and (
        not span_m or alike * span_m / cycles < WIDEST_PLOT_M
    ):
        rows_per_plot = [alike, 1]
    elif span_m and span_m / cycles < WIDEST_CROP_ROWS_M:
        rows_per_plot, is_clear = [1, 2], False
    counts = (
        rounded(n / rows)
        for rows in rows_per_plot
        for n in stripes
        for rounded in (math.ceil, math.floor)
    )
    choices = [count for count in dict.fromkeys(counts) if count]
    if not choices:
        return PlotCount([], False)
    patches = _count_patches(profiles, span_m) if span_m else 0
    if patches > 1.4 * choices[0] and patches * least_share < 1.05:
        return PlotCount([patches, *choices], False, is_uneven=True)
    if 0 < least_share * choices[0] < LEAST_FILL:
        return PlotCount(choices, False, is_uneven=True)
    depths = np.minimum(middles, 1 - middles).mean(axis=0) * cycles
    are_narrow = rows_per_plot == [1] and (swings > 0).mean() < 0.5
    if are_narrow and np.sort(depths[depths > EDGE])[:2].mean() > ALLEY_DEPTH:
        return PlotCount([choices[0] + 1, choices[0]], False)
    return PlotCount(choices, is_clear and len(choices) == 1)


def _count_patches(profiles: np.ndarray, span_m: float) -> int:
    """The stretches of crop that are wide enough to be plots, in the usual strip."""
    smooth = ndimage.gaussian_filter1d(profiles, 0.05 / span_m * SAMPLES)
    sown = smooth > np.quantile(smooth, [0.02, 0.9], axis=1).mean(axis=0)[:, None]
    widths = [np.bincount(ndimage.label(strip)[0])[1:] / SAMPLES * span_m for strip in sown]
    return int(np.median([np.count_nonzero(found > NARROWEST_PLOT_M) for found in widths]))


def _strips(overview: Overview, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The crop, and the crop times its tone, as (strips, across, along the first side)."""
    first, along, opposite, across = corners
    strips = []
    for share in (np.arange(STRIPS) + 0.5) / STRIPS:
        start, end = first + share * (across - first), along + share * (opposite - along)
        depth = (across - first + opposite - along) / 2 / STRIPS
        steps = np.array([(end - start) / SAMPLES, depth / STRIP_SAMPLES])
        origin = start + (0.5, (1 - STRIP_SAMPLES) / 2) @ steps
        strips.append(straightened(overview, origin, steps, (STRIP_SAMPLES, SAMPLES))[:2])
    crop, toned = np.moveaxis(np.array(strips), 1, 0)
    return crop, toned


def _rhythm(swings: np.ndarray) -> float | None:
    """About how often the crop's pattern repeats along the strips, if it clearly does."""
    padded = 8 * SAMPLES
    power = (np.abs(np.fft.rfft(swings * np.hanning(SAMPLES) ** 0.5, padded)) ** 2).mean(axis=0)
    cycles = np.arange(power.size) / 8
    peaks = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])) + 1
    peaks = peaks[(cycles[peaks] >= 1.4) & (cycles[peaks] <= SAMPLES / 5)]
    if not peaks.size or swings.std() < LEAST_SWING:
        return None
    strongest = peaks[power[peaks].argmax()]
    overtones = np.abs(cycles - cycles[strongest] * np.arange(1, 4)[:, None]) < 1.2
    if power[overtones.any(axis=0)].sum() < CLEAR * power[cycles >= 1].sum():
        return None
    slower = peaks[(peaks < 0.7 * strongest) & (power[peaks] > OVERTONE * power[strongest])]
    rhythm = next((peak for peak in slower if _stands_out(power, peak)), strongest)
    return float(cycles[rhythm])


def _stands_out(power: np.ndarray, peak: int) -> bool:
    """Plots of uneven vigour give power at all slow rhythms, and alleys only at one."""
    return bool(power[peak] > 5 * np.median(power[max(peak // 2, 8) : peak * 3 // 2 + 8]))


def _has_an_alley(profiles: np.ndarray) -> bool:
    """A single plot between two bare ends would pass for a slow rhythm."""
    smooth = ndimage.gaussian_filter1d(profiles, SAMPLES / 100)
    lowest = smooth[:, SAMPLES * 3 // 10 : SAMPLES * 7 // 10].min(axis=1)
    return bool(np.median(lowest) < 0.4 * np.median(smooth.max(axis=1)))


def _middles(swings: np.ndarray, about: float) -> np.ndarray:
    """(strips, stripes): where each stripe crosses each strip, as a share of the block.

    A few stripes beyond each end are included.
    """
    tried = about + np.linspace(-0.8, 0.8, 33)
    from_centre = (np.arange(SAMPLES) + 0.5) / SAMPLES - 0.5
    waves = swings @ np.exp(2j * np.pi * from_centre[:, None] * tried)
    # A strip that runs down an alley has no rhythm of its own, and takes its neighbours'.
    best = ndimage.gaussian_filter1d(np.abs(waves) ** 2, 1, axis=0).argmax(axis=1)
    phases = ndimage.gaussian_filter1d(waves[np.arange(STRIPS), best], 0.6)
    offsets = np.unwrap(np.angle(phases)) / (2 * np.pi)
    reach = math.ceil(about / 2 + np.abs(offsets).max()) + 2
    return 0.5 + (np.arange(-reach, reach + 1) + offsets[:, None]) / tried[best, None]


def _along_stripes(
    overview: Overview, corners: np.ndarray, middles: np.ndarray, cycles: float
) -> np.ndarray:
    """(stripes, samples): the crop down the middle of each stripe, those at the edges included."""
    beyond = (corners - corners[[1, 0, 3, 2]]) / cycles
    crop = _strips(overview, corners + beyond)[0]
    places = (middles[..., None] * cycles + 1 + np.linspace(-0.2, 0.2, 7)) / (cycles + 2)
    at = np.clip(places * SAMPLES, 0, SAMPLES - 1).astype(int)
    return np.vstack([strip[:, here].mean(axis=2) for strip, here in zip(crop, at, strict=True)]).T


def _count_stripes(lines: np.ndarray, middles: np.ndarray, cycles: float) -> list[int]:
    """The stripes between the corners: one number, or several where an outer one is in doubt."""
    # The corners are right where they lie; between them the field may bend out of their frame.
    depths = (np.minimum(middles, 1 - middles) * cycles)[[0, -1]]
    inner = np.flatnonzero(depths.min(axis=0) > HEDGE_DEPTH)
    sure, likely, unlikely = len(inner), 0, 0
    for stripe in np.setdiff1d(np.flatnonzero(depths.max(axis=0) > EDGE), inner):
        nearest = inner[np.argsort(np.abs(inner - stripe))[:3]]
        usual = lines[nearest if len(nearest) else depths.min(axis=0).argmax(keepdims=True)]
        is_sown = lines[stripe].mean() > 0.3 * usual.mean()
        depth = depths[:, stripe].mean()
        if is_sown and not _is_unbroken(lines[stripe], usual):
            sure += bool(depths[:, stripe].min() > EDGE)
            likely += bool(depths[:, stripe].min() <= EDGE < depth)
            unlikely += bool(depth <= EDGE)
        elif depth > (HEDGE_DEPTH if is_sown else UNSOWN_DEPTH):
            unlikely += 1
    return sorted(range(sure, sure + likely + unlikely + 1), key=lambda n: abs(n - sure - likely))


def _is_unbroken(line: np.ndarray, neighbours: np.ndarray) -> bool:
    """A hedge or a guard strip runs on where the plots beside it have their alleys."""
    usual = np.median(np.mean(neighbours < 0.5 * np.quantile(neighbours, 0.75), axis=1))
    return bool(usual > 0.12 and np.mean(line < 0.5 * np.quantile(line, 0.75)) < 0.3 * usual)


def _rows_that_look_alike(
    crop: np.ndarray, toned: np.ndarray, middles: np.ndarray, cycles: float
) -> int | None:
    """How many neighbouring stripes share a tone, as one genotype's rows do; else None."""
    if cycles < 4:
        return None
    width = (max(int(SAMPLES / cycles * 0.8), 1), 1)
    tones = cv2.blur(toned, width) / np.maximum(cv2.blur(crop, width), 0.05)
    inside = middles[:, np.abs(middles.mean(axis=0) - 0.5) < 0.5]
    at = np.clip(inside * SAMPLES, 0, SAMPLES - 1).astype(int)
    jumps = (np.diff(np.take_along_axis(tones, at, axis=1)) ** 2).mean(axis=0)
    for rows_per_plot in range(2, min(MOST_ROWS_IN_PLOT, (len(jumps) + 1) // 2) + 1):
        for first in range(rows_per_plot):
            between = np.arange(len(jumps)) % rows_per_plot == first
            if between.sum() > 2 and jumps[between].min() > 2 * np.median(jumps[~between]) + 4:
                return rows_per_plot
    return None
