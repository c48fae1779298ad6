"""Find the soil in a colour picture, and fit the rule that tells plants from it."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from cropline.methods.soil.rule import CLIPPED, MOSAIC_DAMPING, SoilRule


class PictureKind(NamedTuple):
    """How the rule is fitted to one kind of picture."""

    damping: float  # this share of the soil's colour is added to each pixel, against dark noise
    deviations: float  # a plant is at least so many standard deviations greener than the soil
    plant_share: float  # a mixed pixel counts as plant when this share of it is plant
    most_margin: float  # the margin's upper limit; a blue-green leaf has a greenness of about 0.3
    rounds: int  # of refitting the plants' colour, each without more of the faintly green pixels


# The dullest genotype must count beside the brightest.
MOSAIC = PictureKind(MOSAIC_DAMPING, deviations=2.1, plant_share=0.55, most_margin=0.2, rounds=1)
# Deep shade takes on the colour of the leaves around it, and pots and trays may be greenish.
CLOSE_UP = PictureKind(damping=3, deviations=1.75, plant_share=0.49, most_margin=math.inf, rounds=4)

LEAST_MARGIN = 0.09  # of greenness
ROUNDING = 2.7  # the greenness of one stored step in every channel, times the soil's green
BARE_DEVIATIONS = 4  # the margin where nothing shows that there are plants
VIVID_DEVIATIONS = 3.5
SOIL_TO_YELLOW = 0.12  # in log(G/R), from a usual soil to a leaf half way from green to yellow
YELLOW_TO_GREEN = 0.33  # from there to a canopy's greenest leaves, at most
SURE_LEAF = 0.3  # in log(G/R) above the soil's

NEARLY_WHITE = 228
DULLEST_LEAF = 0.05, 0.25  # log(G/R) and log(G/B); a leaf has more of one or the other
USUAL_SOIL = (1.1, 1.0, 0.87)  # times the median green; stands in where a canopy hides all soil
SAMPLE = 60_000  # pixels
BIN, SMOOTHING = 0.02, 0.04  # of the histogram of log ratios
OVER_RED, OVER_BLUE = np.arange(-1.3, 0.36, BIN), np.arange(-0.6, 1.2, BIN)  # log(G/R), log(G/B)
LEAST_SOIL = 0.004  # the share of the pixels that a peak in it must have
LEAST_PLANTS = 0.001  # a smaller share of the pixels is too little to fit anything to


class SoilFit(NamedTuple):
    """The rule that was fitted to a picture, and how far it can be trusted.

    Attributes
    ----------
    rule : The `SoilRule` that classifies this picture's pixels.
    soil_seen : False if the canopy hides all soil. The rule is then for a usual brown soil.
    deviation : The robust standard deviation of the soil's greenness.
    contrast : The plants' median greenness above the soil's, or 0 if there are no plants.
    like_straw : True if what was taken as the soil may be a ripe crop.
    doubt : Why plants cannot be told from soil at all, or None if they can.
    """

    rule: SoilRule
    soil_seen: bool
    deviation: float
    contrast: float
    like_straw: bool
    doubt: str | None


def fit_soil(colours: np.ndarray, kind: PictureKind = MOSAIC) -> SoilFit:
    """Find the soil among some pixels, and the rule that tells plants from it.

    Parameters
    ----------
    colours : Red, green and blue from 0 to 255, as (3, pixels), from all over one picture.
    kind : `MOSAIC` for a drone's picture of many plots, or `CLOSE_UP` for one of single leaves.

    Returns
    -------
    A `SoilFit`, with the rule and any reason to doubt it.
    """
    colours = np.maximum(colours[:, :: colours.shape[1] // SAMPLE + 1], 0, dtype=np.float32)
    level = max(_quantile(colours[1], 0.5), 1)
    # Black has no colour, and a clipped channel has the wrong one.
    exposed = (colours[1:].max(axis=0) < CLIPPED) & (colours[1] > 0.15 * level)
    # A soil's red clips first. Pixels that have lost only a little red are kept, since leaving
    # out all the bright soil, which is paler than the rest, would mislead more.
    exposed &= (colours[0] < CLIPPED) | (colours[1] < NEARLY_WHITE)
    if np.count_nonzero(exposed) > 0.05 * exposed.size:
        colours = colours.compress(exposed, axis=1)
    logs = np.log(colours + 0.5)
    over_red = logs[1] - logs[0]
    on_soil, other_grounds = _soil_pixels(over_red, logs[1] - logs[2])
    soil = np.multiply(USUAL_SOIL, level) if on_soil is None else _mean(colours, on_soil)
    soil = np.maximum(soil, 0.5).astype(np.float32)
    soil_over_red, soil_over_blue = np.log(soil[1] / soil[[0, 2]]).tolist()

    relative = colours / soil[:, None]
    greenness = _greenness(relative, kind.damping)
    deviation = 0.0 if on_soil is None else _deviation(greenness, on_soil)
    least, is_plant = _least_margin(greenness, deviation, float(soil[1]), kind)
    contrast = _quantile(greenness[is_plant], 0.5)
    margin = max(least, _halfway(relative, greenness, is_plant, kind))
    # A blue-green leaf on a yellowish soil has little greenness, though it is far from red.
    if kind is MOSAIC and (sure := over_red > soil_over_red + SURE_LEAF).any():
        margin = max(least, min(margin, 0.85 * _quantile(greenness[sure], 0.01)))
    # Beside a red soil, grey stones are greener than the soil too.
    soil_greenness = soil_over_red + soil_over_blue / 3
    above_stones = float(np.interp(soil_greenness, [-0.4, -0.25], [0.1, -0.15]))
    margin = max(margin, above_stones - soil_greenness)
    yellow = _yellow(over_red[greenness > margin], soil_over_red)
    if kind is MOSAIC and other_grounds.size:
        # No leaf is as red as a road or a second soil, though those may be greener than the first.
        clear = float(other_grounds.max()) + SOIL_TO_YELLOW
        yellow = max(yellow, clear - soil_over_red)

    doubt = None
    if (np.abs(colours - colours[1]) < 0.5).all():
        doubt = "it has no colour"
    elif on_soil is not None and not contrast and soil_over_red > 0.1:
        doubt = "it has one dull green all over, which may be a canopy or soil under a colour cast"
    # Rounded, so that the rule as it is written down gives the same mask again.
    red, green, blue, margin, yellow = (float(f"{n:.5g}") for n in (*soil, margin, yellow))
    vivid = max(VIVID_DEVIATIONS * deviation, 1.3 * margin)
    like_straw = (
        on_soil is not None and soil_over_red > -0.13 and soil_over_blue > 0.33 and green > 150
    )
    rule = SoilRule(red, green, blue, margin, yellow, kind.damping, vivid)
    return SoilFit(rule, on_soil is not None, deviation, contrast, like_straw, doubt)


def _soil_pixels(
    over_red: np.ndarray, over_blue: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray]:
    """Which pixels are soil, and the log(G/R) of any other kinds of ground, such as a road.

    The soil is the commonest colour that soil can have, and is None if no such colour stands out.
    Other ground is any further common colour that is too dull and too red for a leaf.
    """
    down, across, likely = _colour_bins()
    # Colours beyond the bins go to the outermost, which no soil has.
    rows = np.rint((over_red - OVER_RED[0]) / BIN).clip(0, len(OVER_RED) - 1)
    columns = np.rint((over_blue - OVER_BLUE[0]) / BIN).clip(0, len(OVER_BLUE) - 1)
    counts = np.bincount((rows * len(OVER_BLUE) + columns).astype(np.intp), minlength=likely.size)
    density = down @ counts.reshape(likely.shape).astype(np.float32) @ across / over_red.size
    # A peak is a bin that is the highest of the 3 x 3 around it.
    beside = np.maximum(np.maximum(density[:, :-2], density[:, 1:-1]), density[:, 2:])
    around, inner = np.maximum(np.maximum(beside[:-2], beside[1:-1]), beside[2:]), np.s_[1:-1, 1:-1]
    score = (density * likely)[inner] * ((density[inner] == around) & (around > LEAST_SOIL))
    if not score.any():
        return None, np.empty(0)
    row, column = np.unravel_index(score.argmax(), score.shape)
    reds, blues = np.meshgrid(OVER_RED[1:-1], OVER_BLUE[1:-1], indexing="ij")
    score[row, column] = 0
    other_grounds = reds[(score > 0) & (reds < DULLEST_LEAF[0]) & (blues < DULLEST_LEAF[1])]
    points = np.array([over_red, over_blue])
    centre = np.array([OVER_RED[row + 1], OVER_BLUE[column + 1]], np.float32)
    for _ in range(4):  # onto the peak itself, so that the bins have no say
        near = (over_red - centre[0]) ** 2 + (over_blue - centre[1]) ** 2 < (3 * SMOOTHING) ** 2
        if not near.any():
            return None, other_grounds
        centre = _mean(points, near)
    return near, other_grounds


@cache
def _colour_bins() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrices that smooth the histogram each way, and how likely soil is to have each colour.

    Soil is no greener than it is red, but for a cast, and seldom as yellow as a ripening crop.
    """
    likely = np.interp(OVER_RED, [0.03, 0.2], [1, 0])[:, None] ** 2
    likely = likely * np.interp(OVER_RED[:, None] + OVER_BLUE / 2, [0.05, 0.3, 0.5], [1, 0.3, 0])
    not_too_yellow = np.interp(OVER_BLUE, [0.45, 0.67], [1, 0])
    likely = likely * np.where(OVER_RED[:, None] > -0.25, not_too_yellow, 1)
    return _smoothing_matrix(OVER_RED), _smoothing_matrix(OVER_BLUE), likely


def _smoothing_matrix(bins: np.ndarray) -> np.ndarray:
    distances = np.minimum(np.abs(bins[:, None] - bins) / SMOOTHING, 8)
    return np.exp(-0.5 * distances**2).astype(np.float32)


def _mean(rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return rows @ chosen.astype(np.float32) / np.float32(np.count_nonzero(chosen))


def _quantile(values: np.ndarray, share: float) -> float:
    """The value of the nearest rank, which is far quicker for a small picture; 0 if it has none."""
    rank = int(share * (values.size - 1) + 0.5)
    return float(np.partition(values, rank)[rank]) if values.size else 0.0


def _deviation(greenness: np.ndarray, on_soil: np.ndarray) -> float:
    """The robust standard deviation of the soil's greenness.

    Plants lie on the greener side of the soil, so the spread is taken from the other. It is
    followed outwards from the soil's own colour, so as not to reach a second, redder soil.
    """
    duller = -greenness[greenness <= 0]
    deviation = 1.4826 * _quantile(-greenness[on_soil & (greenness <= 0)], 0.5)
    for _ in range(3):
        deviation = 1.4826 * _quantile(duller[duller <= 4 * deviation], 0.5)
    return deviation


def _halfway(
    relative: np.ndarray, greenness: np.ndarray, is_plant: np.ndarray, kind: PictureKind
) -> float:
    """The greenness of a pixel that is part soil and just enough plant; 0 with no plants."""
    margin = 0.0
    for _ in range(kind.rounds):
        if not is_plant.any():
            break
        # A dark leaf colours a mixed pixel less than a bright one does, so colours are mixed.
        mixed = 1 + kind.plant_share * (_mean(relative, is_plant) - 1)
        margin = max(margin, min(float(_greenness(mixed, kind.damping)), kind.most_margin))
        is_plant = is_plant & (greenness > margin)
    return margin


def _greenness(relative: np.ndarray, damping: float) -> np.ndarray:
    """The greenness above the soil's, of colours that were divided by the soil's colour."""
    red, green, blue = np.log(relative + np.float32(damping))
    return (green - red + (green - blue) / 3) * (1 + damping)


def _least_margin(
    greenness: np.ndarray, deviation: float, soil_green: float, kind: PictureKind
) -> tuple[float, np.ndarray]:
    """The greenness that is clear of the soil's noise, and which pixels show plants."""
    least = max(LEAST_MARGIN, kind.deviations * deviation, ROUNDING / soil_green)
    # A noisy soil's peak is broad and is found a little off. If it is bare, its middle is known.
    middle = _quantile(greenness, 0.5)
    around = greenness - middle if 0 < middle < deviation else greenness
    beyond = int(np.count_nonzero(around > least))
    # Noise lies as often on one side of the soil as on the other, and plants only on this side.
    noise = np.count_nonzero((around < -least) & (around > -least - 3 * deviation))
    real = 1 - noise / max(beyond, 1)
    least = max(least, deviation * float(np.interp(real, [0.2, 0.6], [BARE_DEVIATIONS, 0])))
    is_plant = greenness > least
    return least, is_plant & (np.count_nonzero(is_plant) > LEAST_PLANTS * is_plant.size)


def _yellow(plants_over_red: np.ndarray, soil_over_red: float) -> float:
    """Where green turns to yellow, in log(G/R) above the soil's.

    In white light that is at G = R. A soil that seems redder or greener than usual is put down to
    the light, as far as the greenest leaves bear that out.
    """
    if not plants_over_red.size:
        return max(SOIL_TO_YELLOW, -soil_over_red)
    greenest, tip = (_quantile(plants_over_red, share) for share in (0.98, 0.998))
    by_soil = min(soil_over_red + SOIL_TO_YELLOW, max(greenest - SOIL_TO_YELLOW, 0))
    by_leaves = min(greenest - YELLOW_TO_GREEN, 0) * float(np.interp(tip, [0.03, 0.06], [0, 1]))
    return max(by_soil, by_leaves, soil_over_red) - soil_over_red
