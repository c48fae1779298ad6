"""Exact quantiles of more pixels than can be held, by passes that each narrow their limits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numba import njit

from cropline.methods.plots import order_statistics
from cropline.methods.plots.statistics import COUNT, QUANTILES, Pixels, Summariser

BINS = 2048
KEPT_VALUES = 4_000_000  # of one pass

Place = tuple[int, int, int]  # in a description: the formula, the selection and the number
Scan = dict[tuple[int, int, float, float], "_Tally"]  # by formula, selection and limits


@dataclass(frozen=True)
class QuantileSearch:
    summariser: Summariser
    parameters: Mapping[str, float]
    description: np.ndarray  # right in every place that is no longer sought
    sought: dict[Place, tuple[int, float, float]]  # the rank, and the limits of its value

    @classmethod
    def begin(
        cls, summariser: Summariser, parameters: Mapping[str, float], merged: np.ndarray
    ) -> Self:
        """From the `merge` of the pieces' descriptions."""
        lows, highs = merged[..., QUANTILES::2], merged[..., QUANTILES + 1 :: 2]
        sought = {}
        for row, selection, n in np.argwhere(~np.isnan(lows)).tolist():
            last = int(merged[row, selection, COUNT]) - 1
            for side in (0, 1):
                rank = min(int(summariser.shares[n] * last) + side, last)
                limits = lows[row, selection, n], highs[row, selection, n]
                sought[row, selection, QUANTILES + 2 * n + side] = rank, *limits
        return cls(summariser, parameters, merged, sought)._without_the_found()

    def scan(self, pieces: Iterable[Pixels], parts: int = 1) -> Scan:
        """One pass over all the pixels, or over one of several parts of them."""
        room = max(KEPT_VALUES // (len(self.sought) * parts), 3 * BINS)
        scan = {
            (row, selection, low, high): _Tally(low, high, room)
            for (row, selection, _), (_, low, high) in self.sought.items()
        }
        by_row: dict[int, list[tuple[int, _Tally]]] = {}
        for (row, selection, _, _), tally in scan.items():
            by_row.setdefault(row, []).append((selection, tally))
        formulas = tuple(self.summariser.formulas[row] for row in by_row)
        for pixels in pieces:
            groups = self.summariser.values(formulas, pixels, self.parameters)
            rows = (values for group in groups for values in group)
            for values, tallies in zip(rows, by_row.values(), strict=True):
                for selection, tally in tallies:
                    tally.add(values[: pixels.ends[selection]])
        return scan

    def narrowed(self, scans: Sequence[Scan]) -> Self:
        """Each rank's value is then known, or else lies in one bin of its former limits."""
        sought = {
            place: (rank, *_limits([scan[*place[:2], low, high] for scan in scans], rank))
            for place, (rank, low, high) in self.sought.items()
        }
        return replace(self, sought=sought)._without_the_found()

    def settled(self, again: Callable[[], Iterable[Pixels]]) -> np.ndarray:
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
class _Tally:
    """The values between two limits: kept while they are few, and binned after that."""

    low: float
    high: float
    room: int
    below: int = 0
    kept: list[np.ndarray] = field(default_factory=list)
    bins: np.ndarray | None = None

    def add(self, values: np.ndarray) -> None:
        between = np.concatenate([values, np.full(order_statistics.SPARE, np.nan)])
        below, count = order_statistics.keep_between(
            between, 0, values.size, self.low, self.high, between, 0
        )
        self.below += below
        self.room -= count
        if self.room < 0:
            _add_to_bins(between[:count], self.low, self.high, self.binned())
        elif count:
            self.kept.append(between[:count].copy())

    def binned(self) -> np.ndarray:
        if self.bins is None:
            self.bins = np.tile([0, np.inf, -np.inf], (BINS, 1))
        while self.kept:
            _add_to_bins(self.kept.pop(), self.low, self.high, self.bins)
        return self.bins


def _limits(tallies: Sequence[_Tally], rank: int) -> tuple[float, float]:
    rank -= sum(tally.below for tally in tallies)
    if all(tally.bins is None for tally in tallies):
        value = np.partition(np.concatenate([v for t in tallies for v in t.kept]), rank)[rank]
        return value, value
    counts, lows, highs = np.array([tally.binned() for tally in tallies]).T
    found = np.searchsorted(np.cumsum(counts.sum(axis=1)), rank, "right")
    return lows[found].min(), highs[found].max()


@njit(cache=True, error_model="numpy")
def _add_to_bins(values: np.ndarray, low: float, high: float, bins: np.ndarray) -> None:
    """Update the count, least and greatest value of equal bins from `low` to `high`."""
    shrink = 1.0 if high - low < np.inf else 0.5
    span = high * shrink - low * shrink
    for value in values:
        n = np.uint64((value * shrink - low * shrink) / span * (len(bins) - 1))
        bins[n, 0] += 1
        bins[n, 1] = min(bins[n, 1], value)
        bins[n, 2] = max(bins[n, 2], value)
