"""The segmenters that CfitK-means is compared with. Each takes an 8-bit signal; none cleans up."""

import cv2
import numpy as np

from cropline.methods.segmentation.histograms import histogram, two_means
from cropline.methods.segmentation.masks import SQUARE
from cropline.methods.segmentation.names import EdgeOperator

NOTHING = 256  # a threshold that no 8-bit value reaches
WINDOW = 16  # of mean shift, in grey values


def otsu_threshold(counts: np.ndarray) -> int:
    cut = two_means(counts)
    return cut.threshold if cut else 1


def kmeans4_threshold(counts: np.ndarray) -> int:
    """Lloyd's rounds for four clusters; the plant is all but the darkest."""
    values = np.flatnonzero(counts)
    weights = counts[values]
    centres = values[0] + np.arange(1, 5) * (values[-1] - values[0]) / 5
    for _ in range(20):
        cluster = np.abs(values[:, None] - centres).argmin(axis=1)
        sizes = np.bincount(cluster, weights, 4)
        # An empty cluster keeps its centre, where scikit-learn would move it.
        np.divide(np.bincount(cluster, weights * values, 4), sizes, out=centres, where=sizes > 0)
    return int(values[cluster > cluster[0]].min(initial=NOTHING))


def meanshift_threshold(counts: np.ndarray) -> int:
    """The plant is every value that climbs the histogram to a mode well above the darkest's."""
    values = np.flatnonzero(counts)
    modes, moving = values.astype(float), np.ones(len(values), bool)
    for _ in range(100):
        near = (np.abs(modes[moving, None] - values) <= WINDOW) * counts[values]
        moved = near @ values / near.sum(axis=1)
        still = np.abs(moved - modes[moving]) >= 0.01
        modes[moving] = moved
        moving[moving] = still
        if not moving.any():
            break
    return int(values[modes > modes[0] + WINDOW].min(initial=NOTHING))


def watershed(signal: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    """Flood the Sobel magnitude from markers inside and outside the Otsu mask."""
    from skimage.segmentation import watershed as flood

    above = signal >= otsu_threshold(histogram(signal, valid))
    rough = (above if valid is None else above & valid).view(np.uint8)
    plant, ground = cv2.erode(rough, SQUARE), 1 - cv2.dilate(rough, SQUARE, iterations=3)
    markers = 2 * plant + ground
    # Only the undecided band and the markers that touch it need to be queued.
    band = cv2.dilate((markers == 0).view(np.uint8), SQUARE).view(bool)
    flooded = flood(magnitude(*_gradient(signal, "sobel")), markers, mask=band)
    return plant.view(bool) | (flooded == 2)


def edges(signal: np.ndarray, valid: np.ndarray | None, operator: EdgeOperator) -> np.ndarray:
    """Whatever the strong edges enclose."""
    across, down = _gradient(signal, operator)
    strength = magnitude(across, down)
    if valid is not None:
        strength *= cv2.erode(valid.view(np.uint8), SQUARE)  # the region's own rim is no edge
    step = float(strength.max()) / 256
    if not step:
        return np.zeros(signal.shape, bool)
    bins = np.minimum(strength / step, 255).astype(np.uint8)
    threshold = otsu_threshold(histogram(bins, valid))
    if operator == "canny":
        fine = 16  # Canny takes whole numbers
        high = threshold * step * fine
        across, down = (np.rint(part * fine).astype(np.int16) for part in (across, down))
        found = (cv2.Canny(across, down, high / 2, high, L2gradient=True) > 0) & (strength > 0)
    else:
        found = bins >= threshold
    outside = np.pad(cv2.dilate(found.view(np.uint8), SQUARE), 1)
    cv2.floodFill(outside, None, (0, 0), (2,))
    return cv2.erode((outside[1:-1, 1:-1] != 2).view(np.uint8), SQUARE).view(bool)


def exgr(rgb: np.ndarray) -> np.ndarray:
    """Excess green minus excess red is positive: 3G - 2.4R - B > 0."""
    red, green, blue = (band.astype(np.int32) for band in cv2.split(rgb))
    return 15 * green > 12 * red + 5 * blue


def magnitude(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    # The last digit of cv2.magnitude depends on where the arrays lie in memory.
    return np.sqrt(x * x + y * y)


def _gradient(signal: np.ndarray, operator: EdgeOperator) -> tuple[np.ndarray, np.ndarray]:
    image: np.ndarray = signal.astype(np.float32)
    if operator == "canny":
        image = cv2.GaussianBlur(image, (0, 0), 1, borderType=cv2.BORDER_REFLECT)
    difference = np.array([-1.0, 0, 1])
    smoothing = np.array([1.0, 1, 1] if operator == "prewitt" else [1.0, 2, 1])
    return (
        cv2.sepFilter2D(image, -1, difference, smoothing, borderType=cv2.BORDER_REFLECT),
        cv2.sepFilter2D(image, -1, smoothing, difference, borderType=cv2.BORDER_REFLECT),
    )
