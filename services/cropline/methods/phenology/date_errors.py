"""How many days predicted onsets are off by, and the intervals that follow from that."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from cropline.methods.phenology.ratings import Ratings
from cropline.methods.preparation.labels import group_means
from cropline.methods.preparation.skill import COVERAGE

POOLED_WEIGHT = 2  # a stage's error is pulled towards that of all stages, as if by this many cases
STRAY_VISITS = 0.05  # a day counts as unseen if only this share of the seasons were visited on it
WIDE_GAP = 5  # unseen days, beyond which the whole pause between two visits counts as unseen
LONG_PAUSE = 2.5  # so does a pause of this many times the usual step between visits
NEIGHBOURING_DAYS = 15  # visits say little of one stage, so those about this near share an error


@dataclass(frozen=True)
class DateErrors:
    """Sums over the cases of each stage. A case is an onset record, or a season of visits."""

    cases: np.ndarray
    signed: np.ndarray  # above 0 where the prediction is late
    absolute: np.ndarray
    squared: np.ndarray
    unseen: np.ndarray  # days by which all dates could shift, and no visit would contradict them

    @property
    def mae(self) -> float:
        return float(self.absolute.sum() / self.cases.sum())

    @property
    def rmse(self) -> float:
        return float(np.sqrt(self.squared.sum() / self.cases.sum()))

    def margins(self, n_groups: int, usual_days: np.ndarray | None = None) -> np.ndarray:
        """Each stage's date plus and minus this is its 95% interval.

        Parameters
        ----------
        n_groups : The years or sites that were held out. With few, the error itself is unsure.
        usual_days : For visits, the day on which each stage usually begins.
        """
        weights = np.eye(len(self.cases))
        if usual_days is not None:
            apart = (usual_days[:, None] - usual_days) / NEIGHBOURING_DAYS
            weights = np.exp(-(apart**2) / 2)
        squared = weights @ self.squared + POOLED_WEIGHT * self.rmse**2
        deviations = np.sqrt(squared / (weights @ self.cases + POOLED_WEIGHT))
        margins = np.hypot(deviations * student_factor(n_groups + 1), self.unseen)
        return np.asarray(np.maximum(margins, 1))


def student_factor(degrees_of_freedom: int | np.ndarray) -> np.ndarray:
    return np.asarray(stdtrit(degrees_of_freedom, (1 + COVERAGE) / 2))


def date_errors(onsets: np.ndarray, ratings: Ratings) -> DateErrors:
    """`onsets` is seasons x stages, in days from the season's start; NaN where not predicted."""
    if not ratings.are_onsets:
        return _from_visits(onsets, ratings)
    miss = onsets[ratings.season, ratings.stage] - ratings.day
    stage, miss = ratings.stage[~np.isnan(miss)], miss[~np.isnan(miss)]
    parts = (np.ones(len(miss)), miss, np.abs(miss), miss**2)
    cases, signed, absolute, squared = (np.bincount(stage, p, ratings.n_stages) for p in parts)
    return DateErrors(cases, signed, absolute, squared, np.zeros(ratings.n_stages))


def _from_visits(onsets: np.ndarray, ratings: Ratings) -> DateErrors:
    """Count the days on which prediction and ratings disagree whether a stage has begun.

    Each visit stands for the days around it. On average that is the error in days, however far
    apart the visits are. A season counts for the stages that began between two of its visits.
    """
    ratings = ratings.take(np.lexsort([ratings.day, ratings.season]))
    new_season = np.diff(ratings.season, prepend=-1) > 0
    new_visit = new_season | (np.diff(ratings.day, prepend=-1) != 0)
    visit_of = new_visit.cumsum() - 1
    reached = ratings.stage[:, None] >= np.arange(ratings.n_stages)
    # From here on, rows are visits.
    share = np.column_stack([group_means(cells, visit_of)[new_visit] for cells in reached.T])
    day, predicted = ratings.day[new_visit, None], onsets[ratings.season[new_visit]]
    firsts = np.flatnonzero(new_season[new_visit])
    lasts = np.r_[firsts[1:], len(day)] - 1
    before, after = np.diff(day, axis=0, prepend=0), np.diff(day, axis=0, append=0)
    before[firsts], after[lasts] = after[firsts], before[lasts]
    late = (share - (day >= predicted)) * (before + after) / 2
    signed, absolute, squared = (
        np.add.reduceat(part, firsts)
        for part in (late, np.abs(late), np.abs(2 * late * (day + 0.5 - predicted)))
    )
    # A prediction may lie beyond the days that any visit stands for.
    ends = day[firsts] - before[firsts] / 2, day[lasts] + after[lasts] / 2
    beyond = predicted[firsts] - np.clip(predicted[firsts], *ends)
    seen = (share[firsts] < 0.5) & (share[lasts] >= 0.5) & ~np.isnan(beyond)
    parts = (seen, signed + beyond, absolute + np.abs(beyond), squared + beyond**2)
    cases, signed, absolute, squared = (np.where(seen, p, 0.0).sum(axis=0) for p in parts)
    not_yet = np.maximum.reduceat(np.where(share < 0.5, day - predicted, -np.inf), firsts)
    by_then = np.minimum.reduceat(np.where(share >= 0.5, day - predicted, np.inf), firsts)
    low, high = _unseen_shifts(not_yet, by_then, seen, float(np.median(after)))
    # Any shift between those two is as likely as another.
    absolute += cases * (high * abs(high) - low * abs(low)) / (2 * np.maximum(high - low, 1))
    squared += cases * (high**2 + high * low + low**2) / 3
    squared = np.maximum(squared, absolute**2 / np.maximum(cases, 1))
    return DateErrors(cases, signed, absolute, squared, np.maximum(abs(low), abs(high)))


def _unseen_shifts(
    not_yet: np.ndarray, by_then: np.ndarray, seen: np.ndarray, usual_step: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each stage, the days around its predicted date on which hardly any season was visited.

    The arguments are seasons x stages: the last visit before a stage and the first after it began,
    in days from the predicted date.
    """
    low, high = np.zeros((2, seen.shape[1]))
    for stage in np.flatnonzero(seen.any(axis=0)):
        own = seen[:, stage]
        first = np.quantile(not_yet[own, stage], 1 - STRAY_VISITS) + 1
        last = np.quantile(by_then[own, stage], STRAY_VISITS)
        is_long_pause = np.median((by_then - not_yet)[own, stage]) > LONG_PAUSE * usual_step
        if last - first > WIDE_GAP or is_long_pause:  # then the whole pause is unseen
            first, last = np.median(not_yet[own, stage]) + 1, np.median(by_then[own, stage])
        if last > first:
            low[stage], high[stage] = first, last
    return low, high
