"""A mask as runs of pixels, so that loops over it skip the ground and take no branch per pixel."""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros


def runs(mask: np.ndarray) -> np.ndarray:
    """The row, first column and end column of each stretch of True, in reading order."""
    mask = np.ascontiguousarray(mask, bool)
    room = mask.size // 16 + 64 if mask.size else 0
    found = np.empty((room, 3), np.int32)
    count = _find(mask, found) if room else 0
    if count > room:
        found = np.empty((count, 3), np.int32)
        _find(mask, found)
    return found[:count]


@njit(cache=True)
def _find(mask: np.ndarray, found: np.ndarray) -> int:
    """Fills in the runs that there is room for, and counts them all."""
    height, width = mask.shape
    # A run starts or ends wherever a pixel differs from the last. `ends` counts both, so the run
    # is `ends >> 1`, and `ends & 1` is 0 at its start and 1 at its end.
    changes = np.zeros(width // 8 * 8 + 8, np.uint8)
    words, inner, ends = changes.view(np.uint64), changes[1:], 0
    for row in range(height):
        here, right = mask[row], mask[row, 1:]
        changes[0], changes[width] = here[0], here[width - 1]
        for column in range(width - 1):
            inner[column] = here[column] != right[column]
        for index in range(words.size):  # eight pixels at a time, since few differ from the last
            word = words[index]
            while word:
                if ends >> 1 < len(found):
                    bit = trailing_zeros(word)  # type: ignore[call-arg, var-annotated]
                    found[ends >> 1, 0] = row
                    found[ends >> 1, 1 + (ends & 1)] = 8 * index + (bit >> 3)
                ends += 1
                word &= word - np.uint64(1)
    return ends >> 1
