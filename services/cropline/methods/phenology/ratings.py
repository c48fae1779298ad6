"""Ratings placed in their seasons, and whether they record onsets or routine visits."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

# An onset record is the day on which a stage began. A visit records the stage on some day.
RecordKind = Literal["onsets", "visits"]

FEW_REPEATS = 0.1  # the share of rating days that may repeat the last stage, among onsets
CLOSE_REPEATS = 0.5  # plants of one stand reach a stage within this share of the time to the next
# The chance that a season's stage was rated in another season too:
ALL_STAGES, SAME_STAGES, OTHER_STAGES = 0.85, 0.6, 0.35
USUAL_COPIES = 0.9  # visits have the same number of equal ratings on this share of their days
REGULAR = 0.6  # steps between ratings are regular if this share of them have one length


@dataclass(frozen=True)
class Ratings:
    season: np.ndarray  # a row of SeasonDays
    day: np.ndarray  # its column
    stage: np.ndarray  # the position among the known stages, from 0
    n_stages: int
    kind: RecordKind = "visits"

    def __len__(self) -> int:
        return len(self.day)

    @property
    def are_onsets(self) -> bool:
        return self.kind == "onsets"

    @property
    def first_dated_stage(self) -> int:
        """Visits do not show when their earliest stage began."""
        return 0 if self.are_onsets else 1

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, season=self.season[rows], day=self.day[rows], stage=self.stage[rows])

    def in_own_seasons(self) -> tuple[np.ndarray, Self]:
        """The seasons that have ratings, and the ratings with those numbered from 0."""
        seasons, numbers = np.unique(self.season, return_inverse=True)
        return seasons, replace(self, season=numbers)


def record_kind(ratings: Ratings) -> RecordKind | None:
    """None where the ratings could be either.

    Onset records have the same few stages in every season, each once, at uneven intervals. Visits
    catch whichever stages are there on the day, and some of them twice.
    """
    if ratings.n_stages == 1:
        return "onsets"
    rows = np.c_[ratings.season, ratings.day, ratings.stage]
    distinct, copies = np.unique(rows, axis=0, return_counts=True)
    season, day, stage = distinct.T
    follows = np.diff(season) == 0
    steps, repeated = np.diff(day)[follows], np.diff(stage)[follows] == 0
    n_seasons = len(np.unique(season))
    if repeated.all() or n_seasons < 2:
        return "visits"
    seasons_with = np.bincount(np.unique(np.c_[season, stage], axis=0)[:, 1])
    shared = np.average((seasons_with - 1) / (n_seasons - 1), weights=seasons_with)
    if repeated.mean() > FEW_REPEATS:
        are_close = steps[repeated].mean() < CLOSE_REPEATS * steps[~repeated].mean()
        if shared < ALL_STAGES or not are_close or _are_regular(steps[repeated]):
            return "visits"
        # Now and then several plants begin a stage on one day, whereas each visit rates them all.
        return "onsets" if np.bincount(copies).max() < USUAL_COPIES * len(copies) else None
    if shared < OTHER_STAGES or _are_regular(steps):
        return "visits"
    return "onsets" if shared >= SAME_STAGES else None


def _are_regular(steps: np.ndarray) -> bool:
    """Whether most are of one length, and longer than those between plants of one stand."""
    counts = np.bincount(steps)
    return bool(counts.argmax() > 2 and counts.max() >= max(REGULAR * len(steps), 6))
