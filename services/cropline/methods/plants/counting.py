"""Whether a mask shows one plant or several."""

from itertools import combinations

import cv2
import numpy as np

from cropline.methods.segmentation.masks import bounds

WORKING_SIDE = 600  # pixels
LARGE = 0.08  # of the largest piece's area
RADIAL = 0.9  # the cosine between a leaf and its direction from the centre
MOST_LEAVES = 40
BRANCHED = 0.7  # of its convex hull, which a whole plant does not fill
# In lengths of a usual large piece:
APART, FAR_APART = 0.05, 0.6
WIDE_SPREAD = 3.0  # the leaves of one plant, cut off from their stalks, span less


def shows_several_plants(mask: np.ndarray) -> bool:
    """Whether large pieces lie far apart, stand in a row, or spread too wide for one plant."""
    plant = mask[bounds(mask)].view(np.uint8)
    step = max(plant.shape) // WORKING_SIDE + 1
    plant = np.ascontiguousarray(cv2.dilate(plant, np.ones((step, step), np.uint8))[::step, ::step])
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(plant)
    areas = stats[1:, cv2.CC_STAT_AREA]
    large = np.flatnonzero(areas >= LARGE * areas.max()) + 1
    if len(large) < 2 or _radiate(pieces, large[:MOST_LEAVES]):
        return False
    starts = stats[large][:, [cv2.CC_STAT_LEFT, cv2.CC_STAT_TOP]]
    sizes = stats[large][:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]]
    length = np.median(sizes.max(axis=1))
    spread = (starts + sizes).max(axis=0) - starts.min(axis=0)
    wide = WIDE_SPREAD * length
    if len(large) >= 4 and spread.min() >= wide * 2 / 3 and spread.max() >= wide:
        return True
    gaps, is_large = cv2.distanceTransform(1 - plant, cv2.DIST_L2, 3), np.isin(pieces, large)

    def groups_apart(share: float) -> list[np.ndarray]:
        groups = cv2.connectedComponents((gaps <= share * length / 2).view(np.uint8))[1]
        return [(groups == number) & (plant > 0) for number in np.unique(groups[is_large])]

    return len(groups_apart(FAR_APART)) > 1 or _stand_in_a_row(groups_apart(APART))


def _radiate(labels: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether the pieces point at one centre, like a rosette's leaves without their stalks."""
    if len(numbers) < 4:
        return False
    pieces = [np.argwhere(labels == number) for number in numbers]
    middles = np.array([piece.mean(axis=0) for piece in pieces])
    outwards = middles - middles.mean(axis=0)
    axes = np.array([np.linalg.eigh(np.cov(piece.T, bias=True))[1][:, -1] for piece in pieces])
    along = np.abs((axes * outwards).sum(axis=1))
    return bool(np.mean(along > RADIAL * np.hypot(*outwards.T)) >= 0.8)


def _stand_in_a_row(groups: list[np.ndarray]) -> bool:
    """Whether two of them are branched, as a single leaf is not, and stand side by side."""
    boxes = [bounds(group) for group in groups if _solidity(group) < BRANCHED]
    return any(
        _shared(rows, other_rows) > 0.6 and _shared(columns, other_columns) < 0.2
        for (rows, columns), (other_rows, other_columns) in combinations(boxes, 2)
    )


def _solidity(mask: np.ndarray) -> float:
    hull = cv2.convexHull(cv2.findNonZero(mask.view(np.uint8)))
    return float(np.count_nonzero(mask) / max(cv2.contourArea(hull), 1))


def _shared(one: slice, other: slice) -> float:
    """The overlap of two ranges, as a share of the shorter."""
    shorter = min(one.stop - one.start, other.stop - other.start)
    return float((min(one.stop, other.stop) - max(one.start, other.start)) / shorter)
