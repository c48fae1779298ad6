"""From clocks and thresholds to the day on which each stage begins, and the progress in between."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Timeline:
    """What a stage model makes of some seasons."""

    clocks: np.ndarray  # clocks x seasons x days, rising; NaN once the weather has ended
    clock_of: np.ndarray  # for each stage, its clock
    thresholds: np.ndarray  # seasons x stages

    def onsets(self, ends: np.ndarray | None = None) -> np.ndarray:
        """Seasons x stages: the first day at the threshold, and never before an earlier stage's.

        It is infinite if the season ends first, and NaN if the weather does. `ends` are the
        seasons' lengths, if they are shorter than the clocks.
        """
        n_days = self.clocks.shape[2] if ends is None else ends[:, None]
        found = np.empty(self.thresholds.shape)
        for number, clock in enumerate(self.clocks):
            stages, known = self.clock_of == number, (~np.isnan(clock)).sum(axis=1)[:, None]
            days = _days_below(clock, self.thresholds[:, stages])
            found[:, stages] = np.where(
                days < np.minimum(known, n_days), days, np.where(known < n_days, np.nan, np.inf)
            )
        return np.maximum.accumulate(found, axis=1)

    def positions(self, season: np.ndarray, day: np.ndarray) -> np.ndarray:
        """How far the crop is on these days: 2.5 is half way from stage 2 to stage 3.

        It is below 0 before the first stage. No later day has any part in it.
        """
        onsets, last = self.onsets(), len(self.clock_of) - 1
        ordered = np.nan_to_num(onsets, nan=np.inf, posinf=np.inf)
        stage = _count_up_to(ordered, season, day, self.clocks.shape[2]) - 1
        following = np.minimum(stage + 1, last)
        clock, began = self.clock_of[following], ordered[season, np.maximum(stage, 0)]
        start = self.clocks[clock, season, np.minimum(began, day).astype(np.int64)]
        shares_clock = clock == self.clock_of[stage]
        start = np.where(shares_clock, self.thresholds[season, stage], start)
        span = np.maximum(self.thresholds[season, following] - start, 1e-9)
        share = np.clip((self.clocks[clock, season, day] - start) / span, 0, 0.999)
        return stage + np.where((stage < 0) | (stage == last), 0.5, share)


def _days_below(clock: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """A binary search of every season's row at once. NaN counts as above any threshold."""
    low, high = np.zeros(thresholds.shape, np.int64), np.full(thresholds.shape, clock.shape[1])
    for _ in range(clock.shape[1].bit_length()):
        middle = np.minimum((low + high) // 2, clock.shape[1] - 1)
        below = np.take_along_axis(clock, middle, axis=1) < thresholds
        low, high = np.where(below, middle + 1, low), np.where(below, high, middle)
    return low


def _count_up_to(
    onsets: np.ndarray, season: np.ndarray, day: np.ndarray, n_days: int
) -> np.ndarray:
    """How many stages have begun by each of these days."""
    step = n_days + 1
    keys = np.minimum(onsets, n_days) + step * np.arange(len(onsets))[:, None]
    return np.searchsorted(keys.ravel(), season * step + day, "right") - season * onsets.shape[1]
