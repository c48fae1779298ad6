"""Exact quantiles of more pixels than can be held, by passes that each narrow their limits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numba import njit

from cropline.methods.plots import order_statistics
from cropline.methods.plots.statistics import COUNT, QUANTILES, PackedPixels, Summariser

BINS = 2048
KEPT_VALUES = 4_000_000  # of one pass

Place = tuple[int, int, int]  # in a description: the formula, the selection and the number
Scan = dict[tuple[int, int, float, float], "_Interval"]  # by formula, selection and limits


@dataclass(frozen=True)
class QuantileSearch:
    """The state of the search. Call `scan` and then `narrowed` until nothing is `sought`."""

    summariser: Summariser
    parameters: Mapping[str, float]
    description: np.ndarray  # right in every place that is no longer sought
    sought: dict[Place, tuple[int, float, float]]  # the rank, and the limits of its value

    @classmethod
    def begin(
        cls, summariser: Summariser, parameters: Mapping[str, float], merged: np.ndarray
    ) -> Self:
        """Start from the pieces' merged description, which has limits for each quantile."""
        lows, highs = merged[..., QUANTILES::2], merged[..., QUANTILES + 1 :: 2]
        sought = {}
        for row, selection, n in np.argwhere(~np.isnan(lows)).tolist():
            last = int(merged[row, selection, COUNT]) - 1
            for side in (0, 1):
                rank = min(int(summariser.probabilities[n] * last) + side, last)
                limits = lows[row, selection, n], highs[row, selection, n]
                sought[row, selection, QUANTILES + 2 * n + side] = rank, *limits
        return cls(summariser, parameters, merged, sought)._without_the_found()

    def scan(self, pieces: Iterable[PackedPixels], parts: int = 1) -> Scan:
        """One pass over all the pixels, or over one of several parts of them."""
        capacity = max(KEPT_VALUES // (len(self.sought) * parts), 3 * BINS)
        scan = {
            (row, selection, low, high): _Interval(low, high, capacity)
            for (row, selection, _), (_, low, high) in self.sought.items()
        }
        by_row: dict[int, list[tuple[int, _Interval]]] = {}
        for (row, selection, _, _), interval in scan.items():
            by_row.setdefault(row, []).append((selection, interval))
        formulas = tuple(self.summariser.formulas[row] for row in by_row)
        for pixels in pieces:
            groups = self.summariser.values(formulas, pixels, self.parameters)
            rows = (values for group in groups for values in group)
            for values, intervals in zip(rows, by_row.values(), strict=True):
                for selection, interval in intervals:
                    interval.add(values[: pixels.ends[selection]])
        return scan

    def narrowed(self, scans: Sequence[Scan]) -> Self:
        """Each rank's value is then known, or else lies in one bin of its former limits."""
        sought = {
            place: (rank, *_limits([scan[*place[:2], low, high] for scan in scans], rank))
            for place, (rank, low, high) in self.sought.items()
        }
        return replace(self, sought=sought)._without_the_found()

    def settled(self, again: Callable[[], Iterable[PackedPixels]]) -> np.ndarray:
        """The description, after as many passes as it takes."""
        search = self
        while search.sought:
            search = search.narrowed([search.scan(again())])
        return search.description

    def _without_the_found(self) -> Self:
        description, sought = self.description.copy(), dict(self.sought)
        for place, (_, low, high) in self.sought.items():
            if low == high:
                description[place] = sought.pop(place)[1]
        return replace(self, description=description, sought=sought)


@dataclass
class _Interval:
    """The values between two limits: kept while they are few, and binned after that."""

    low: float
    high: float
    capacity: int
    below: int = 0
    kept: list[np.ndarray] = field(default_factory=list)
    bins: np.ndarray | None = None

    def add(self, values: np.ndarray) -> None:
        between = np.concatenate([values, np.full(order_statistics.SPARE, np.nan)])
        below, count = order_statistics.keep_between(
            between, 0, values.size, self.low, self.high, between, 0
        )
        self.below += below
        self.capacity -= count
        if self.capacity < 0:
            _add_to_bins(between[:count], self.low, self.high, self.binned())
        elif count:
            self.kept.append(between[:count].copy())

    def binned(self) -> np.ndarray:
        if self.bins is None:
            self.bins = np.tile([0, np.inf, -np.inf], (BINS, 1))
        while self.kept:
            _add_to_bins(self.kept.pop(), self.low, self.high, self.bins)
        return self.bins


def _limits(intervals: Sequence[_Interval], rank: int) -> tuple[float, float]:
    rank -= sum(interval.below for interval in intervals)
    if all(interval.bins is None for interval in intervals):
        value = np.partition(np.concatenate([v for i in intervals for v in i.kept]), rank)[rank]
        return value, value
    counts, lows, highs = np.array([interval.binned() for interval in intervals]).T
    found = np.searchsorted(np.cumsum(counts.sum(axis=1)), rank, "right")
    return lows[found].min(), highs[found].max()


@njit(cache=True, error_model="numpy")
def _add_to_bins(values: np.ndarray, low: float, high: float, bins: np.ndarray) -> None:
    """Update the count, least and greatest value of equal bins from `low` to `high`."""
    shrink = 1.0 if high - low < np.inf else 0.5  # so that the span cannot overflow
    span = high * shrink - low * shrink
    for value in values:
        n = np.uint64((value * shrink - low * shrink) / span * (len(bins) - 1))
        bins[n, 0] += 1
        bins[n, 1] = min(bins[n, 1], value)
        bins[n, 2] = max(bins[n, 2], value)
