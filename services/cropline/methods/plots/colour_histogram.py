"""Statistics of a large plot in one pass, from how often each colour occurs in it.

However many pixels an 8-bit mosaic has, its colours number only some hundred thousands.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from cropline.methods.indices.bands import Band
from cropline.methods.plots.statistics import PackedPixels, Summariser

MOST_COLOURS = 2**24


class ColourHistogram(NamedTuple):
    codes: np.ndarray  # rising: first the colours that occur in vegetation, then those of the rest
    counts: np.ndarray  # the number of pixels with each code


def countable(bands: Sequence[Band]) -> bool:
    """Whether the bands are integers with few enough combinations to count them all."""
    return 0 < math.prod(band.levels for band in bands) <= MOST_COLOURS


class ColourCounter:
    """Counts the pixels of each colour, for the vegetation and for the rest."""

    def __init__(self, bands: Sequence[Band]) -> None:
        self._levels = np.array([band.levels for band in bands])
        self._counts = np.zeros(2 * self._levels.prod(), np.uint32)

    def add(self, pixels: PackedPixels) -> None:
        _count(pixels.stored, pixels.ends[-1], self._levels, self._counts)

    def histogram(self) -> ColourHistogram:
        codes = np.flatnonzero(self._counts > 0)
        return ColourHistogram(codes.astype(np.uint32), self._counts[codes])


def merge(first: ColourHistogram, second: ColourHistogram) -> ColourHistogram:
    codes, places = np.unique(np.concatenate([first.codes, second.codes]), return_inverse=True)
    return ColourHistogram(
        codes, np.bincount(places, np.concatenate([first.counts, second.counts]))
    )


def describe(
    histogram: ColourHistogram,
    summariser: Summariser,
    selections: int,
    parameters: Mapping[str, float],
) -> np.ndarray:
    """The description that `summariser` would give of all the pixels at once."""
    levels = [band.levels for band in summariser.bands]
    rest, *stored = np.unravel_index(histogram.codes, [2, *levels])
    ends = np.array([rest.size, np.count_nonzero(rest == 0)][:selections])
    colours = PackedPixels(np.array(stored, float), ends)
    groups = summariser.values(summariser.formulas, colours, parameters)
    rows = (values for group in groups for values in group)
    out, counts = summariser.blank(selections), histogram.counts.astype(np.int64)
    for values, wants_quantiles, of_row in zip(rows, summariser.wants_quantiles, out, strict=True):
        probabilities = np.array(summariser.probabilities if wants_quantiles else (), float)
        for end, numbers in zip(ends, of_row, strict=True):
            _describe(values[:end], counts, probabilities, numbers)
    return out


@njit(cache=True)
def _count(stored: np.ndarray, plants: int, levels: np.ndarray, counts: np.ndarray) -> None:
    for n in range(stored.shape[1]):
        code = np.int64(n >= plants)
        for band in range(levels.size):
            code = code * levels[band] + np.int64(stored[band, n])
        counts[code] += 1


@njit(cache=True)
def _describe(
    values: np.ndarray, counts: np.ndarray, probabilities: np.ndarray, out: np.ndarray
) -> None:
    count, total, squares = 0, 0.0, 0.0
    for i in range(values.size):
        if values[i] == values[i]:
            count += counts[i]
            total += counts[i] * values[i]
    mean = total / max(count, 1)
    for i in range(values.size):
        if values[i] == values[i]:
            squares += counts[i] * (values[i] - mean) ** 2
    out[0], out[1], out[2] = count, mean, squares
    for n in range(probabilities.size if count else 0):
        rank = int(probabilities[n] * (count - 1))
        first, second = _select(values.copy(), counts.copy(), rank)
        out[3 + 2 * n], out[4 + 2 * n] = first, second if rank + 1 < count else first


@njit(cache=True)
def _select(values: np.ndarray, counts: np.ndarray, rank: int) -> tuple[float, float]:
    """The values at `rank` and after it, if each stood `counts` times. Both are overwritten."""
    size = state = values.size
    above = np.inf
    while True:
        # A quickselect, with pivots from a linear congruential generator.
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF
        pivot, below, reached = values[(state >> 4) % size], 0, 0
        if pivot != pivot:
            pivot = -np.inf  # which sheds every NaN, and nothing else
        for i in range(size):
            below += counts[i] * (values[i] < pivot)
            reached += counts[i] * (values[i] <= pivot)
        if below <= rank < reached:
            for i in range(size):
                above = min(above, values[i] if values[i] > pivot else np.inf)
            return pivot, pivot if rank + 1 < reached else above
        sign, kept = 1.0 if rank < below else -1.0, np.uint64(0)
        above, rank = (pivot, rank) if rank < below else (above, rank - reached)
        for i in range(size):
            value = values[i]
            values[kept], counts[kept] = value, counts[i]
            kept += np.uint64(sign * value < sign * pivot)
        size = np.int64(kept)  # type: ignore[assignment]
