"""Grey-level co-occurrence counts, over the pairs of pixels that are both selected."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from cropline.methods.runs import runs

ANGLES = (0, 45, 90, 135)  # a pixel pairs with that to its right, above right, above, above left


def cooccurrence(
    quantised: np.ndarray,
    selected: np.ndarray | None,
    levels: int,
    *,
    distance: int = 1,
    angles: Sequence[int] = ANGLES,
) -> np.ndarray:
    """Count how often each level lies beside each other level.

    Parameters
    ----------
    quantised : Each pixel's level, from 0, as rows by columns.
    selected : True for the pixels that count, or None for all. Both pixels of a pair must count.
    levels : The number of levels, from 2 to 256.
    distance : How far apart the pixels of a pair lie, in pixels.
    angles : The directions from a pixel to its partner, in degrees: 0 is to the right, 45 above
        right, 90 above and 135 above left.

    Returns
    -------
    The counts, as angles by the pixel's level by its partner's. Each pair is counted once.
    """
    if selected is None:
        selected = np.ones(quantised.shape, bool)
    if (
        quantised.ndim != 2
        or selected.shape != quantised.shape
        or not 2 <= levels <= 256
        or distance < 1
    ):
        raise ValueError(
            "Give a 2-D array, a selection of its shape, 2 to 256 levels and a distance."
        )
    # The first test alone is quick, and the pixels that are not selected seldom fail it.
    if _is_outside(quantised, levels) and _is_outside(quantised[selected.astype(bool)], levels):
        raise ValueError(f"Each selected pixel must have a level from 0 to {levels - 1}.")
    counts = np.zeros((len(ANGLES), levels, levels + 1), np.int64)
    reach = min(distance, max(*quantised.shape, 1))  # no pair lies further apart
    _count(np.ascontiguousarray(quantised, np.uint8), runs(selected), reach, counts)
    return counts[[ANGLES.index(angle) for angle in angles], :, 1:]


def _is_outside(quantised: np.ndarray, levels: int) -> bool:
    return bool(quantised.min(initial=0) < 0 or quantised.max(initial=0) >= levels)


def levels_in_use(counts: np.ndarray) -> int:
    """How many levels occur in any pair."""
    merged = counts.sum(axis=0)
    return int(np.count_nonzero(merged.sum(axis=0) + merged.sum(axis=1)))


@njit(cache=True)
def _count(quantised: np.ndarray, runs: np.ndarray, distance: int, counts: np.ndarray) -> None:
    # Partners are looked up in a copy of the last rows, with margins, where 0 is not selected.
    kept, top, size = distance + 1, counts.shape[1] - 1, np.uint64(counts.shape[2])
    partners = np.zeros((kept, quantised.shape[1] + 2 * distance), np.uint16)
    right, above_right = counts[0].ravel(), counts[1].ravel()
    straight_above, above_left = counts[2].ravel(), counts[3].ravel()
    once, twice = np.uint64(distance), np.uint64(2 * distance)  # unsigned indices need no wrapping
    end = 0
    for row in range(len(quantised)):
        levels, here, above = quantised[row], partners[row % kept], partners[(row + 1) % kept]
        here[:] = 0
        first = end
        while end < len(runs) and runs[end, 0] == row:
            for column in range(np.uint64(runs[end, 1]), np.uint64(runs[end, 2])):
                here[column + once] = min(levels[column], top) + 1
            end += 1
        for run in range(first, end):
            for column in range(np.uint64(runs[run, 1]), np.uint64(runs[run, 2])):
                line = np.uint64(here[column + once] - 1) * size
                right[line + here[column + twice]] += 1
                above_right[line + above[column + twice]] += 1
                straight_above[line + above[column + once]] += 1
                above_left[line + above[column]] += 1
