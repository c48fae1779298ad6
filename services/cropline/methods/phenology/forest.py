"""Dates from the paper's forest, which estimates the stage of each day from its features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cropline.methods.phenology.ratings import Ratings
from cropline.methods.phenology.season_days import SeasonDays
from cropline.methods.phenology.thresholds import common_thresholds
from cropline.methods.phenology.timeline import Timeline

DAYS_AROUND = 30  # before the first onset and after the last, on which the forest is trained too
BELOW_ANY = -1e100  # lower than any estimate
TOLERANCE = 1e-6  # the mean of equal leaves may round to just below their value


@dataclass(frozen=True)
class DailyForest:
    predict: Callable[[np.ndarray], np.ndarray]  # from rows of features
    features: list[str]
    earliest: dict[str, float]  # the least training value of each feature that rises in a season
    thresholds: np.ndarray  # for each stage, on the scale of the estimates

    def estimates(self, days: SeasonDays, known: np.ndarray | None = None) -> np.ndarray:
        """Seasons x days. Only the days that are NaN in `known` are predicted."""
        found = np.full(days.doy.shape, np.nan) if known is None else known.copy()
        wanted = np.isnan(found) & days.has_weather
        for name in self.features:
            wanted &= ~np.isnan(days.features[name])
        if wanted.any():
            found[wanted] = self.predict(days.rows(self.features, *np.nonzero(wanted)))
        return found

    def timeline(self, days: SeasonDays, known: np.ndarray | None = None) -> Timeline:
        """The clock is the highest estimate so far.

        It stands still until the season is as far on as in some training row, so that one warm
        day in autumn cannot set the stage for the whole winter.
        """
        estimates = self.estimates(days, known)
        if self.earliest:
            below = [days.features[name] < least for name, least in self.earliest.items()]
            estimates[np.all(below, axis=0) & ~np.isnan(estimates)] = BELOW_ANY
        clock = np.maximum.accumulate(estimates, axis=1)
        thresholds = np.broadcast_to(self.thresholds, (len(days), len(self.thresholds)))
        return Timeline(clock[None], np.zeros(len(self.thresholds), np.int64), thresholds)


def halfway_thresholds(codes: np.ndarray) -> np.ndarray:
    """From visits, a stage begins where the estimate comes nearer to it than to the one before."""
    return np.r_[BELOW_ANY, np.nextafter((codes[:-1] + codes[1:]) / 2, np.inf)]


@dataclass(frozen=True)
class OnsetRows:
    """What a forest learns from onsets: the day on which a usual season is as far on.

    A forest that was trained on the codes would turn half way between two onsets, weeks early.
    """

    features: np.ndarray
    target: np.ndarray
    thresholds: np.ndarray  # each stage's usual day

    @classmethod
    def of(cls, days: SeasonDays, ratings: Ratings, names: list[str]) -> "OnsetRows":
        usual = common_thresholds(days.doy[ratings.season, ratings.day], ratings)
        usual = np.maximum.accumulate(usual) + 100 * TOLERANCE * np.arange(len(usual))
        pairs, pair_of = np.unique(ratings.season * len(usual) + ratings.stage, return_inverse=True)
        season, stage = np.divmod(pairs, len(usual))
        day = np.rint(np.bincount(pair_of, ratings.day) / np.bincount(pair_of)).astype(np.int64)
        first = np.flatnonzero(np.diff(season, prepend=-1))
        last = np.r_[first[1:], len(season)] - 1
        rows = np.r_[np.arange(len(season)), first, last]
        shifts = np.repeat([0, -DAYS_AROUND, DAYS_AROUND], [len(season), len(first), len(last)])
        moved = np.clip(day[rows] + shifts, 0, days.n_days - 1)
        target = usual[stage[rows]] + moved - day[rows]
        return cls(days.rows(names, season[rows], moved), target, usual - TOLERANCE)


def onset_positions(estimates: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Such a forest's estimates, as `Timeline.positions` gives them."""
    positions = np.interp(estimates, thresholds, np.arange(len(thresholds)))
    return np.where(estimates < thresholds[0], -0.5, positions)
