"""The count, mean and sum of squared deviations of a formula, gathered block by block.

Sums are of the gaps from a centre that follows the mean. So they stay accurate for values with a
large offset and a small spread, though each value is seen only once.
"""

from typing import Any

import numpy as np
from numba import njit

from cropline.methods.indices.interpreter import NO_REFCOUNT
from cropline.methods.indices.simd import WIDTH, count_true, load, repeat, total, where

MOMENTS = np.dtype(
    [
        ("count", np.int64),
        ("centre", np.float64),
        ("gaps", np.float64),  # the sum of the values' gaps from the centre
        ("squares", np.float64),  # and of the squares of those
        ("centred_at", np.int64),  # the count when the centre last moved
        ("complete", np.int64),  # whether all the values of the last block were defined
    ]
)


@njit(forceinline=True, error_model="numpy", **NO_REFCOUNT)
def add_values(moments: Any, values: np.ndarray, count: int) -> None:
    """Add the first `count` values, NaN left out. Their last vector must be filled up with NaN."""
    if not moments.count:
        for i in range(count):
            if not np.isnan(values[i]):
                moments.centre = values[i]
                break
    zero, centre = repeat(0.0), repeat(moments.centre)
    defined, gaps, squares = 0, zero, zero
    for i in range(0, count, WIDTH):
        x = load(values, i)
        gap = where(x == x, x - centre, zero)
        defined += count_true(x == x)
        gaps, squares = gaps + gap, squares + gap * gap
    moments.complete = defined == count
    add_sums(moments, defined, total(gaps), total(squares))


@njit(inline="always", error_model="numpy")
def add_sums(moments: Any, count: int, gaps: float, squares: float) -> None:
    """Add `count` values, given the sums of their gaps from the centre and of the squares."""
    moments.count += count
    moments.gaps += gaps
    moments.squares += squares
    # The mean of half of the values is within one standard deviation of the mean of all.
    if moments.count > 2 * moments.centred_at:
        _recentre(moments)


@njit(forceinline=True, error_model="numpy")
def _recentre(moments: Any) -> None:
    """Move the centre to the mean, as nearly as a float can hold it."""
    mean = moments.centre + moments.gaps / max(moments.count, 1)
    move = mean - moments.centre
    gaps = moments.gaps - moments.count * move
    if moments.squares < np.inf:  # an overflow must stay infinite, and not turn into NaN
        moments.squares -= move * (moments.gaps + gaps)
    moments.centre, moments.gaps, moments.centred_at = mean, gaps, moments.count


@njit(inline="always", error_model="numpy")
def summary(moments: Any) -> tuple[int, float, float]:
    """The count, the mean and the sum of squared deviations so far."""
    _recentre(moments)
    squares = moments.squares
    if squares < np.inf:
        squares = max(squares - moments.gaps * moments.gaps / max(moments.count, 1), 0.0)
    return moments.count, moments.centre, squares
