"""CfitK-means on a histogram, where `counts[v]` is the number of pixels whose signal is v.

Histograms add up, so one threshold can be fitted to many images or plots.
"""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

GREEN_FLOOR = 4  # in units of a*; soil and grey noise stay below it
STATIC_FLOOR = 17  # of 255: the highest of the floors that Gupta et al. chose


@dataclass(frozen=True)
class TwoClusters:
    """The plant is where the signal is at least `threshold`."""

    threshold: int
    ground_mean: float | None  # None for a cluster with no pixels
    plant_mean: float | None


def histogram(signal: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """The counts of every value of a uint8 or uint16 array's type."""
    values = signal.ravel() if valid is None else signal[valid]
    if signal.itemsize == 1:
        tables = np.zeros((4, 256), np.int64)
        _count(values, *tables)
        return tables.sum(axis=0)
    counts = np.zeros(256**signal.itemsize, np.int64)
    _count(values, counts, counts, counts, counts)
    return counts


def two_means(counts: np.ndarray) -> TwoClusters | None:
    """The global optimum of k-means with two clusters (Otsu's cut); None with under two values."""
    values = np.flatnonzero(counts > 0)
    if len(values) < 2:
        return None
    weights = counts[values].astype(float)
    sizes, sums = np.cumsum(weights), np.cumsum(weights * values)
    below, above = sizes[:-1], sizes[-1] - sizes[:-1]
    # n0 n1 (c1 - c0)^2, arranged so that equal cuts tie exactly and the lowest wins.
    best = int(np.argmax((sums[-1] * below - sums[:-1] * sizes[-1]) ** 2 / (below * above)))
    means = sums[best] / below[best], (sums[-1] - sums[best]) / above[best]
    return TwoClusters(int(values[best + 1]), float(means[0]), float(means[1]))


def floored_two_means(counts: np.ndarray, floor: float) -> TwoClusters:
    """Set every value below `floor` to 0, then split in two; the brighter cluster is the plant."""
    lowest = max(math.ceil(floor), 1)
    floored = counts.copy()
    floored[0], floored[1:lowest] = counts[:lowest].sum(), 0
    if clusters := two_means(floored):
        return clusters
    only = int(floored.argmax())
    return TwoClusters(only, None, float(only)) if only else TwoClusters(lowest, 0.0, None)


def automatic_floor(counts: np.ndarray, signal: str, full_scale: int) -> float:
    """For intensity: six robust deviations above the darker cluster, up to the static floor."""
    if signal != "intensity":
        return float(GREEN_FLOOR if signal == "green" else 0)
    clusters = two_means(counts)
    dark = counts[: clusters.threshold] if clusters else counts
    values = np.flatnonzero(dark > 0)
    if not len(values):
        return 0.0
    median = _lower_median(values, dark[values])
    deviation = _lower_median(np.abs(values - median), dark[values])
    return min(median + 6 * max(1.4826 * deviation, 1), STATIC_FLOOR * full_scale / 255)


def vegetation_threshold(counts: np.ndarray, floor: float = GREEN_FLOOR) -> int:
    """CfitK-means on the green signal, made safe for a closed canopy.

    Two-means always finds two clusters, so with little or no soil in sight it cuts through the
    leaves. Then the lower cluster is mostly green and has no peak of its own, and the floor
    alone decides.
    """
    clusters, lowest = floored_two_means(counts, floor), math.ceil(floor)
    threshold = clusters.threshold
    green_ground = counts[lowest:threshold]
    if 2 * green_ground.sum() <= counts[:threshold].sum():
        return threshold
    # Soil under a green cast peaks far below the leaves; a second kind of leaf does not.
    soil_limit = max(2 * lowest, int((clusters.plant_mean or 0) / 3))
    cast = counts[lowest : min(soil_limit + 1, threshold)]
    return threshold if cast.max() > 2 * counts[threshold - 1 : threshold + 1].max() else lowest


def mean_and_deviation(counts: np.ndarray) -> tuple[float, float]:
    values = np.flatnonzero(counts > 0)
    mean = np.average(values, weights=counts[values])
    return float(mean), math.sqrt(np.average((values - mean) ** 2, weights=counts[values]))


def _lower_median(values: np.ndarray, weights: np.ndarray) -> int:
    order = np.argsort(values, kind="stable")
    running = np.cumsum(weights[order])
    return int(values[order[np.searchsorted(running, (running[-1] + 1) // 2)]])


@njit(cache=True)
def _count(values: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> None:
    # Neighbours are often equal, and would wait on one another in a single table.
    for i in range(values.size // 4):
        a[values[4 * i]] += 1
        b[values[4 * i + 1]] += 1
        c[values[4 * i + 2]] += 1
        d[values[4 * i + 3]] += 1
    for value in values[values.size // 4 * 4 :]:
        a[value] += 1
