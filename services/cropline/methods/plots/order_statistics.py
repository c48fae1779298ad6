"""Exact order statistics of pixel values, NaN left out.

These kernels go a whole vector at a time, so their arrays need `SPARE` items to spare at the end.
"""

import numpy as np
from numba import njit

from cropline.methods.indices.interpreter import NO_REFCOUNT
from cropline.methods.indices.simd import WIDTH, Vector, append, count_true, load, repeat, store

SPARE = 2 * WIDTH


@njit(forceinline=True)
def end_with_nan(values: np.ndarray, end: int) -> None:
    """Make the values fit to be read in whole vectors: no comparison is true of NaN."""
    store(values, end, repeat(np.nan))


@njit(inline="always")
def keep_lanes(x: Vector, low: float, high: float, kept: np.ndarray, at: int) -> tuple[int, int]:
    """`keep_between` for one vector."""
    reached = x <= repeat(high)
    inside = append(kept, at, x, reached & (repeat(low) <= x)) - at
    return count_true(reached) - inside, inside


@njit(cache=True, **NO_REFCOUNT)
def keep_between(
    values: np.ndarray, start: int, end: int, low: float, high: float, kept: np.ndarray, at: int
) -> tuple[int, int]:
    """Count the values below `low`, and those from there to `high`, which go to `kept[at:]`.

    It takes `values[start:end]`, whose last vector must be filled up with NaN. `kept` may be
    the same array, if `at` is `start`.
    """
    below = inside = 0
    # Loaded a turn early: a load after a store whose address is not yet known often has to wait.
    ahead = load(values, start)
    for i in range(start, end, WIDTH):
        x, ahead = ahead, load(values, i + WIDTH)
        more_below, more_inside = keep_lanes(x, low, high, kept, at + inside)
        below, inside = below + more_below, inside + more_inside
    return below, inside


@njit(cache=True)
def select(values: np.ndarray, start: int, size: int, rank: int) -> tuple[float, float]:
    """The values at `rank` and after it among `size` from `start`, which are overwritten.

    None may be NaN. After the last comes infinity.
    """
    above, state = np.inf, size  # the least value that was dropped for being too great
    while size > WIDTH:
        end = start + size
        state = (state * 1103515245 + 12345) & 0x7FFFFFFF
        a, b, c = values[start + (state * size >> 31)], values[start + size // 2], values[end - 1]
        # Of three values, the one that is likely to leave the fewest on the side of the rank.
        if 5 * rank < size:
            pivot = min(a, b, c)
        elif 5 * rank > 4 * size:
            pivot = max(a, b, c)
        else:
            pivot = max(min(a, b), min(max(a, b), c))
        end_with_nan(values, end)
        below, reached, pivots = 0, 0, repeat(pivot)
        for i in range(start, end, WIDTH):
            below += count_true(load(values, i) < pivots)
            reached += count_true(load(values, i) <= pivots)
        if below <= rank < reached - 1:
            return pivot, pivot
        at = start
        if rank < below:
            for i in range(start, end, WIDTH):
                at = append(values, at, load(values, i), load(values, i) < pivots)
            above = pivot
        else:
            for i in range(start, end, WIDTH):
                at = append(values, at, load(values, i), pivots < load(values, i))
            rank -= reached
            if rank < 0:  # the pivot is the answer, and only the value after it is sought
                for i in range(start, at):
                    above = min(above, values[i])
                return pivot, above
        size = at - start
    # Among the few that are left, the value at a rank is the greatest with at most `rank` below it.
    end_with_nan(values, start + size)
    few, first, second = load(values, start), -np.inf, -np.inf
    for i in range(np.uint64(start), np.uint64(start + size)):
        below = count_true(few < repeat(values[i]))
        first = max(first, values[i] if below <= rank else -np.inf)
        second = max(second, values[i] if below <= rank + 1 else -np.inf)
    return first, second if rank + 1 < size else above
