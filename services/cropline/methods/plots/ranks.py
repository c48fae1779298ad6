"""Moments and exact order statistics of rows of pixel values, NaN left out."""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

# Sums may be taken in any order, which lets them be vectorised; NaN keeps its meaning.
ANY_ORDER = {"reassoc", "nsz"}
CACHED = 2048  # values that stay in the processor's first cache between two passes
SAMPLED_FROM = 300  # shorter rows gain nothing from a bracket


@njit(cache=True, fastmath=ANY_ORDER)
def _moments(values: np.ndarray) -> tuple[int, float, float]:
    count, total = 0, 0.0
    for i in range(values.size):
        count += values[i] == values[i]
        total += values[i] if values[i] == values[i] else 0.0
    mean = total / max(count, 1)
    squares = 0.0
    for i in range(values.size):
        gap = values[i] - mean if values[i] == values[i] else 0.0
        squares += gap * gap
    return count, mean, squares


@njit(cache=True)
def keep_between(values: np.ndarray, low: float, high: float, kept: np.ndarray) -> tuple[int, int]:
    """Count the values below `low`, and those from there to `high`, which go to `kept`."""
    below, count, one, word = np.uint64(0), np.uint64(0), np.uint64(1), np.uint64(64)
    whole = np.uint64(values.size) // word * word
    for start in range(np.uint64(0), whole, word):
        # Tests are gathered as bits, since the processor could not foresee a branch on each.
        bits, found, at = np.uint64(0), np.uint64(0), count
        for j in range(word):
            inside = np.uint64((values[start + j] >= low) & (values[start + j] <= high))
            below += np.uint64(values[start + j] < low)
            bits |= inside << j
            found += inside
        while True:
            # Eight at a time, wanted or not, since the processor could not foresee how many are.
            for _ in range(8):
                kept[at] = values[start + trailing_zeros(bits) % word]  # type: ignore[call-arg]
                at += one
                bits &= bits - one
            if not bits:
                break
        count += found
    for value in values[whole:]:
        below += np.uint64(value < low)
        kept[count] = value
        count += np.uint64((value >= low) & (value <= high))
    return np.int64(below), np.int64(count)  # type: ignore[return-value]


@njit(cache=True)
def _count_below(values: np.ndarray, limit: float) -> tuple[int, int]:
    """How many values are below the limit, and how many are not above it."""
    below = reached = 0
    for i in range(values.size):
        below += values[i] < limit
        reached += values[i] <= limit
    return below, reached


@njit(cache=True)
def _keep_side(values: np.ndarray, size: int, pivot: float, sign: float) -> int:
    """Move the values below the pivot (above it, for a sign of -1) to the front."""
    count = np.uint64(0)
    for i in range(size):
        value = values[i]
        values[count] = value
        count += np.uint64(sign * value < sign * pivot)
    return np.int64(count)  # type: ignore[return-value]


@njit(cache=True)
def _select(values: np.ndarray, size: int, rank: int) -> tuple[float, float]:
    """The values at `rank` and after it among the first `size`, which are overwritten."""
    above, state = np.inf, size
    while True:
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF
        a, b, c = values[(state >> 4) % size], values[size // 2], values[size - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        below, reached = _count_below(values[:size], pivot)
        if rank < below:
            size = _keep_side(values, size, pivot, 1.0)
            above = pivot
        elif rank >= reached:
            size = _keep_side(values, size, pivot, -1.0)
            rank -= reached
        elif rank + 1 < reached:
            return pivot, pivot
        else:
            for i in range(size):
                above = min(above, values[i] if values[i] > pivot else np.inf)
            return pivot, above


@njit(cache=True)
def _bracket(values: np.ndarray, share: float, room: np.ndarray) -> tuple[float, float]:
    """Limits from a sample, which nearly always hold the quantile and few other values."""
    low, high = -np.inf, np.inf
    wanted = int(values.size ** (2 / 3) * 0.6) if values.size >= SAMPLED_FROM else 0
    size = 0
    for n in range(wanted):
        # Steps of the golden ratio cannot fall in with the rhythm of crop rows.
        value = values[np.uint64((n * 0x9E3779B9 & 0xFFFFFFFF) * values.size >> 32)]
        room[np.uint64(size)] = room[np.uint64(wanted + size)] = value
        size += value == value
    margin = 2.2 * np.sqrt(size * share * (1 - share)) + 1
    if share * size - margin > 0:
        low = _select(room, size, int(share * size - margin))[0]
    if share * size + margin < size:
        high = _select(room[wanted:], size, int(share * size + margin))[0]
    return low, high


@njit(cache=True)
def _neighbours(
    values: np.ndarray, count: int, share: float, room: np.ndarray
) -> tuple[float, float]:
    rank = int(share * (count - 1))
    following = min(rank + 1, count - 1)
    low, high = _bracket(values, share, room)
    while True:
        below, size = keep_between(values, low, high, room)
        if rank < below:
            low = -np.inf
        elif following >= below + size:
            high = np.inf
        else:
            break
    rank, following = rank - below, following - below
    if size > 200 and high - low < np.inf:
        # So close to the quantile, values are spread about evenly, which tells where it lies.
        guess, reach = low + (high - low) * rank / size, (high - low) * 0.1
        below, closer = keep_between(room[:size], guess - reach, guess + reach, room[size:])
        if below <= rank and following < below + closer:
            room, size, rank, following = room[size:], closer, rank - below, following - below
    first, second = _select(room, size, rank)
    return first, second if following > rank else first


@njit(cache=True)
def describe(
    values: np.ndarray, ends: np.ndarray, shares: np.ndarray, ranked: np.ndarray, out: np.ndarray
) -> None:
    """Describe the start of every row, up to each of the falling `ends`, in `out[row, end]`.

    That gets the count, mean and sum of squared deviations and, in `ranked` rows, the two values
    on either side of each quantile in `shares`.
    """
    room = np.empty(2 * values.shape[1])
    for row in range(values.shape[0]):
        count, mean, squares, done = 0, 0.0, 0.0, 0
        for end in range(ends.size - 1, -1, -1):
            part = values[row, : ends[end]]
            for start in range(done, part.size, CACHED):
                more, their_mean, their_squares = _moments(part[start : start + CACHED])
                gap, weight = their_mean - mean, more / max(count + more, 1)
                squares += their_squares + count * weight * gap * gap
                count, mean = count + more, mean + weight * gap
            out[row, end, 0], out[row, end, 1], out[row, end, 2] = count, mean, squares
            done = part.size
            for n in range(shares.size if count and ranked[row] else 0):
                pair = _neighbours(part, count, shares[n], room)
                out[row, end, 3 + 2 * n], out[row, end, 4 + 2 * n] = pair
