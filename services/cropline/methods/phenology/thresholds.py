"""The value of a clock at which each stage begins.

A clock is anything that rises through a season: the date, a sum of degree days, or the highest
estimate of a forest so far.
"""

import numpy as np

from cropline.methods.phenology.ratings import Ratings
from cropline.methods.phenology.season_days import ANY_VARIETY


def clock_readings(clock: np.ndarray, ratings: Ratings) -> np.ndarray:
    """The clock at each rating. A stage that was first seen on a day began in the course of it."""
    readings = clock[ratings.season, ratings.day]
    if not ratings.are_onsets:
        return readings
    return (readings + clock[ratings.season, np.maximum(ratings.day - 1, 0)]) / 2


def common_thresholds(readings: np.ndarray, ratings: Ratings) -> np.ndarray:
    """One for each stage, whatever the variety.

    From onsets it is their mean reading. From visits it is the reading that as many ratings lie
    below as show an earlier stage, so the first stage gets the least reading.
    """
    counts = np.bincount(ratings.stage, minlength=ratings.n_stages)
    if ratings.are_onsets:
        seen = np.flatnonzero(counts)
        means = np.bincount(ratings.stage, readings)[seen] / counts[seen]
        return np.interp(np.arange(ratings.n_stages), seen, means)
    values, ties = np.unique(readings, return_counts=True)
    return np.interp(counts.cumsum() - counts, ties.cumsum() - ties / 2, values)


def thresholds_by_variety(
    readings: np.ndarray, ratings: Ratings, variety: np.ndarray, n_varieties: int
) -> np.ndarray:
    """Varieties x stages, with row ANY_VARIETY for one that is not known.

    `variety` is that of each season. A variety departs from the others only as far as its seasons
    agree on it: in each stage by itself from onsets, and by one factor from visits.
    """
    common = common_thresholds(readings, ratings)
    found = np.tile(common, (n_varieties + 1, 1))
    if not n_varieties:
        return found
    if ratings.are_onsets:
        for stage in np.unique(ratings.stage):
            own = ratings.stage == stage
            seasons, means = _means_by(ratings.season[own], readings[own] - common[stage])
            found[:, stage] += _shrunk_effects(variety[seasons], means, n_varieties)
        return found
    # The first and last stages last as long as the visits go on, whatever the variety.
    inner = (ratings.stage > 0) & (ratings.stage < ratings.n_stages - 1)
    usual = ((common[:-1] + common[1:]) / 2)[ratings.stage[inner]]
    seasons, products = _means_by(ratings.season[inner], (readings[inner] - usual) * usual)
    squares = np.maximum(_means_by(ratings.season[inner], usual**2)[1], 1e-9)
    factors = 1 + _shrunk_effects(variety[seasons], products / squares, n_varieties).clip(-0.5, 1)
    adjusted = readings / factors[variety[ratings.season]]
    return factors[:, None] * common_thresholds(adjusted, ratings)


def varieties_differ(thresholds: np.ndarray) -> bool:
    return bool(np.ptp(thresholds, axis=0).any())


def _means_by(groups: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    names, numbers = np.unique(groups, return_inverse=True)
    return names, np.bincount(numbers, values) / np.bincount(numbers)


def _shrunk_effects(variety: np.ndarray, values: np.ndarray, n_varieties: int) -> np.ndarray:
    """Each variety's effect as a BLUP, from a one-way analysis of variance."""
    effects = np.zeros(n_varieties + 1)
    variety, values = variety[variety != ANY_VARIETY], values[variety != ANY_VARIETY]
    counts = np.bincount(variety, minlength=len(effects))
    n, groups = len(values), np.count_nonzero(counts)
    if groups < 2 or n - groups < 2:
        return effects
    means = np.bincount(variety, values, len(effects)) / np.maximum(counts, 1)
    within = ((values - means[variety]) ** 2).sum() / (n - groups)
    between = (counts * (means - values.mean()) ** 2).sum() / (groups - 1)
    variance = (between - within) * (groups - 1) / (n - (counts**2).sum() / n)
    if variance <= 0:
        return effects
    return np.asarray(means * counts * variance / (counts * variance + within + 1e-300))
