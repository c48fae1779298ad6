"""Boolean masks: measuring them, and clearing their specks. A piece is a connected component."""

from collections.abc import Sequence

import cv2
import numpy as np
from numba import njit

from cropline.methods.runs import runs

CHANCE_AGREEMENT = 0.12  # as Cohen's kappa; masks of young wheat have about 0.5
BESIDE = 0.02  # of the plant's longer side
RIM = 400  # two outlines of one leaf differ by up to one pixel in this many of the longer side
ANY_PIXEL = 1e-9  # a share of a piece that is so small that one pixel reaches it
SQUARE = np.ones((3, 3), np.uint8)
Window = tuple[slice, slice]


def bounds(mask: np.ndarray) -> Window:
    """The rows and columns that hold the mask's pixels."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def widened(window: Window, margin: int) -> Window:
    rows, columns = (slice(max(part.start - margin, 0), part.stop + margin) for part in window)
    return rows, columns


def resized(mask: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """The mask at this width and height."""
    return cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


def reaches_edge(mask: np.ndarray) -> bool:
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any())


def drop_specks(
    mask: np.ndarray,
    min_area: int,
    core: np.ndarray | None = None,
    core_share: float = 0.0,
    *,
    min_share: float = 0.0,
) -> np.ndarray:
    """Clear, in place, the 8-connected pieces of fewer than `min_area` pixels.

    Also those with less than `core_share` of their pixels in `core`, or under `min_share` of the
    largest piece's area.
    """
    # Labelling runs is several times quicker than OpenCV's labels of pixels, with their areas.
    core = mask if core is None else core
    _clear_pieces(mask, runs(mask), min_area, float(min_share), core, float(core_share))
    return mask


def drop_strays(mask: np.ndarray, min_share: float) -> None:
    """Clear, in place, the pieces under `min_share` of the largest, unless they lie near it.

    A small piece beside the plant is a leaf whose thin stalk was missed.
    """
    large = drop_specks(mask.copy(), 0, min_share=min_share)
    if np.count_nonzero(large) == np.count_nonzero(mask):
        return
    window = bounds(mask)
    side = 2 * int(BESIDE * max(large[bounds(large)].shape)) + 1
    near = cv2.dilate(large[window].view(np.uint8), np.ones((side, side), np.uint8))
    mask[window] = drop_specks(mask[window].copy(), 0, near.view(bool), ANY_PIXEL)


def beyond_rim(found: np.ndarray, mask: np.ndarray, longer_side: int) -> np.ndarray:
    """The parts of `found` outside `mask`, except those that only thicken its outline."""
    width = max(longer_side // RIM, 2)
    square = np.ones((2 * width + 1,) * 2, np.uint8)
    part = cv2.dilate(mask.view(np.uint8), square).view(bool)  # reused, as a photo may be large
    drop_specks(np.greater(found, part, out=part), width**2)
    cv2.dilate(part.view(np.uint8), square, part.view(np.uint8))
    part &= found
    return np.greater(part, mask, out=part)


def is_speckle(mask: np.ndarray) -> bool:
    """Whether pixels a little apart agree no more than by chance, as in a mask of noise."""
    step = max(len(mask) // 256, 1)
    here, there = mask[:-3:step, :-3], mask[3::step, 3:]
    share = np.count_nonzero(here) / max(here.size, 1)
    if share in (0, 1):
        return False
    differing = np.count_nonzero(here != there) / here.size
    return bool(1 - differing / (2 * share * (1 - share)) < CHANCE_AGREEMENT)


def mean_width(mask: np.ndarray) -> float:
    """The mean width in pixels of the leaves, or in a closed canopy of the gaps between them."""
    edges = np.count_nonzero(mask[1:] != mask[:-1]) + np.count_nonzero(mask[:, 1:] != mask[:, :-1])
    area = int(np.count_nonzero(mask))
    # Steps along rows and columns make an outline 4 / pi times as long as it is.
    return float(8 / np.pi * min(area, mask.size - area) / max(int(edges), 1))


@njit(cache=True)
def _pieces(runs: np.ndarray) -> np.ndarray:
    """For each run, the first run of its piece. By union-find, with links to earlier runs."""
    piece = np.arange(len(runs))
    above = 0
    for run in range(len(runs)):
        row, start, end = runs[run, 0] - 1, runs[run, 1], runs[run, 2]
        while runs[above, 0] < row or (runs[above, 0] == row and runs[above, 2] < start):
            above += 1
        other, own = above, run
        while runs[other, 0] == row and runs[other, 1] <= end:
            root = other
            while piece[root] != root:
                piece[root] = piece[piece[root]]
                root = piece[root]
            piece[max(own, root)] = min(own, root)
            own, other = min(own, root), other + 1
    for run in range(len(runs)):
        piece[run] = piece[piece[run]]
    return piece


@njit(cache=True)
def _clear_pieces(
    mask: np.ndarray,
    runs: np.ndarray,
    min_area: int,
    min_share: float,
    core: np.ndarray,
    core_share: float,
) -> None:
    piece = _pieces(runs)
    area, in_core, largest = np.zeros(len(runs), np.int64), np.zeros(len(runs), np.int64), 0
    for run in range(len(runs)):
        area[piece[run]] += runs[run, 2] - runs[run, 1]
        largest = max(largest, area[piece[run]])
    least = max(min_area, min_share * largest)
    for run in range(len(runs)):
        own = piece[run]
        if area[own] >= least and in_core[own] < core_share * area[own]:  # until it has enough
            for column in range(runs[run, 1], runs[run, 2]):
                in_core[own] += core[runs[run, 0], column]
    for run in range(len(runs)):
        own = piece[run]
        if area[own] < least or in_core[own] < core_share * area[own]:
            for column in range(runs[run, 1], runs[run, 2]):
                mask[runs[run, 0], column] = False
