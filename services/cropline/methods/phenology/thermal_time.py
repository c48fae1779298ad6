"""Stages that begin at a sum of degree days, and the baseline: stages on their mean date."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cropline.methods.phenology.degree_days import degree_days
from cropline.methods.phenology.ratings import Ratings
from cropline.methods.phenology.season_days import ANY_VARIETY, SeasonDays
from cropline.methods.phenology.thresholds import (
    clock_readings,
    common_thresholds,
    thresholds_by_variety,
    varieties_differ,
)
from cropline.methods.phenology.timeline import Timeline

BASES = tuple(range(-2, 15))  # °C
START_STEP = 7  # days
SHORTEST_SUM = 14  # days from the latest start to the usual date of the first stage
SEARCHED_RATINGS = 1500  # more hardly move the base or the start
OUTLIER_DAYS = 10  # errors count by their square up to about here, so that a typo cannot decide
FEWEST_SEASONS = 8  # of different weather, for a stage to get a base and a start of its own


@dataclass(frozen=True)
class HeatSum:
    base: float  # °C
    start: int | None  # the `doy` before which no day counts; None for the season's start


@dataclass(frozen=True)
class ThermalTime:
    sums: list[HeatSum]  # for each stage
    upper: float | None  # °C
    thresholds: np.ndarray  # varieties x stages, in degree days

    def timeline(self, days: SeasonDays) -> Timeline:
        distinct = list(dict.fromkeys(self.sums))
        clocks = np.array([degree_day_sums(days, each, self.upper) for each in distinct])
        clock_of = np.array([distinct.index(each) for each in self.sums])
        return Timeline(clocks, clock_of, self.thresholds[days.variety])


@dataclass(frozen=True)
class MeanDate:
    thresholds: np.ndarray  # varieties x stages, as `doy`

    def timeline(self, days: SeasonDays) -> Timeline:
        clock_of = np.zeros(self.thresholds.shape[1], np.int64)
        clock = np.where(days.has_weather, days.doy, np.nan)
        return Timeline(clock[None], clock_of, self.thresholds[days.variety])


def degree_day_sums(days: SeasonDays, heat: HeatSum, upper: float | None) -> np.ndarray:
    assert days.temperatures is not None
    daily = degree_days(days.temperatures, heat.base, upper)
    if heat.start is not None:
        daily *= days.doy >= heat.start
    return daily.cumsum(axis=1)


def fit_mean_date(days: SeasonDays, ratings: Ratings, n_varieties: int = 0) -> MeanDate:
    readings = clock_readings(days.doy, ratings)
    return MeanDate(thresholds_by_variety(readings, ratings, days.variety, n_varieties))


def fit_thermal_time(
    days: SeasonDays,
    ratings: Ratings,
    n_varieties: int = 0,
    upper: float | None = None,
    given: HeatSum | None = None,
) -> ThermalTime:
    """Fit a sum of degree days for each stage, with the base and the start that date it best.

    Parameters
    ----------
    days : The seasons, with their temperatures on every day.
    n_varieties : The highest number in `days.variety`.
    upper : The temperature above which the crop develops no faster, in °C.
    given : A base and a start to use, in place of searching.

    A stage with onsets from enough seasons gets its own base and start. The others share theirs.
    """
    if given:
        return _with_sums([given] * ratings.n_stages, days, ratings, n_varieties, upper)
    factors = np.ones((n_varieties + 1, ratings.n_stages))
    model = _with_sums(_search(days, ratings, upper, factors), days, ratings, n_varieties, upper)
    if not varieties_differ(model.thresholds):
        return model
    # What set the varieties apart was noise to the first search, so it is taken out of a second.
    factors = np.maximum(model.thresholds, 1) / np.maximum(model.thresholds[ANY_VARIETY], 1)
    return _with_sums(_search(days, ratings, upper, factors), days, ratings, n_varieties, upper)


def _with_sums(
    sums: list[HeatSum], days: SeasonDays, ratings: Ratings, n_varieties: int, upper: float | None
) -> ThermalTime:
    thresholds = np.empty((n_varieties + 1, ratings.n_stages))
    for heat in dict.fromkeys(sums):
        readings = clock_readings(degree_day_sums(days, heat, upper), ratings)
        stages = [each == heat for each in sums]
        fitted = thresholds_by_variety(readings, ratings, days.variety, n_varieties)
        thresholds[:, stages] = fitted[:, stages]
    return ThermalTime(sums, upper, thresholds)


def _search(
    days: SeasonDays, ratings: Ratings, upper: float | None, factors: np.ndarray
) -> list[HeatSum]:
    """The best base and start for each stage.

    `factors` is varieties x stages: each variety's sum divided by that of the average variety.
    """
    seasons, ratings = ratings.in_own_seasons()
    every = len(ratings) // SEARCHED_RATINGS + 1
    if 1 < every < len(seasons):
        some, ratings = ratings.take(ratings.season % every == 0).in_own_seasons()
        seasons = seasons[some]
    days = days.take(seasons)
    bases = [base for base in BASES if upper is None or base < upper - 1]
    starts = _starts(days, ratings)
    factor = factors[
        days.variety[ratings.season], np.maximum(ratings.stage, ratings.first_dated_stage)
    ]
    losses = np.array([_losses(days, ratings, factor, base, starts, upper) for base in bases])
    losses = _smoothed(losses).reshape(-1, ratings.n_stages)
    best = np.full(ratings.n_stages, losses.sum(axis=1).argmin())
    if ratings.are_onsets:
        # Plants and varieties that share their weather are one piece of evidence on its effect.
        totals = degree_day_sums(days, HeatSum(0, None), None)[:, -1]
        weather = np.unique(totals, return_inverse=True)[1]
        pairs = np.unique(np.c_[ratings.stage, weather[ratings.season]], axis=0)
        n_seasons = np.bincount(pairs[:, 0], minlength=ratings.n_stages)
        best = np.where(n_seasons >= FEWEST_SEASONS, losses.argmin(axis=0), best)
    candidates = [HeatSum(base, start) for base in bases for start in starts]
    return [candidates[number] for number in best]


def _starts(days: SeasonDays, ratings: Ratings) -> list[int | None]:
    rated = days.doy[ratings.season, ratings.day]
    # Visits do not date their first stage, so the sum need only begin before the second.
    first_dated = ratings.stage.min() + ratings.first_dated_stage
    latest = int(np.median(rated[ratings.stage <= first_dated])) - SHORTEST_SUM
    return [None, *range(int(days.doy[:, 0].min()) + START_STEP, latest + 1, START_STEP)]


def _losses(
    days: SeasonDays,
    ratings: Ratings,
    factor: np.ndarray,
    base: float,
    starts: Sequence[int | None],
    upper: float | None,
) -> np.ndarray:
    """The loss for each start and stage. A visit is off by its distance from its stage's days."""
    assert days.temperatures is not None
    # One running sum through all seasons lets one search date every rating.
    running = degree_days(days.temperatures, base, upper).cumsum()
    before, clock = np.r_[0, running], running.reshape(len(days), -1)
    first = ratings.season * days.n_days
    readings, stage = clock_readings(clock, ratings), ratings.stage
    bounds = np.array([stage] if ratings.are_onsets else [stage, stage + 1])
    errors = np.empty((len(starts), ratings.n_stages))
    for row, start in enumerate(starts):
        skipped = 0 if start is None else start - days.doy[ratings.season, 0]
        origin = before[first + np.clip(skipped, 0, days.n_days - 1)]
        adjusted = np.maximum(readings - origin, 0) / factor
        thresholds = np.r_[common_thresholds(adjusted, ratings), np.inf]
        reached = np.searchsorted(running, origin + factor * thresholds[bounds])
        begins, *ends = np.clip(reached - first, 0, days.n_days) - ratings.day
        miss = begins
        if ends:
            miss = np.where(stage > 0, np.maximum(begins, 0), 0) + np.maximum(1 - ends[0], 0)
        errors[row] = np.bincount(stage, np.log1p((miss / OUTLIER_DAYS) ** 2), ratings.n_stages)
    return errors


def _smoothed(losses: np.ndarray) -> np.ndarray:
    """Dates jump as a threshold passes a cold spell, so a lone dip among the losses is luck."""
    for axis in (0, 1):
        places = np.arange(losses.shape[axis])
        neighbours = (losses.take(places + step, axis, mode="clip") for step in (-1, 1))
        losses = (2 * losses + sum(neighbours)) / 4
    return losses
