"""Size, compactness and texture of a plant seen from the side."""

import math

import numpy as np
from numba import njit

from cropline.methods.plants.names import SHAPE_TRAITS
from cropline.methods.plants.silhouette import Silhouette

# The class of a tile, by its number of plant pixels less one.
COMPACTNESS_CLASS = np.searchsorted([3, 8, 13, 18, 23], np.arange(1, 26), side="right")
FREQUENCY_CLASS = np.minimum(11, 12 * np.arange(1, 401) // 400)
BASE_ROWS = 20  # the base is sought in the lowest twentieth of the plant


def shape_traits(plant: Silhouette, mm_per_pixel: float = 1.0) -> dict[str, float]:
    """The size, compactness and texture of a plant that is seen from the side.

    Parameters
    ----------
    plant : From `Silhouette.cut`.
    mm_per_pixel : The scale at the plant. It changes only the three lengths and the area.

    Returns
    -------
    The traits by name: the width `PW`, the height `PH_V` and the straightened height `PH` in mm;
    the area `SA` in mm²; three ratios of those; the shares of small tiles by how full they are,
    `PC1` to `PC6` and `f1` to `f12`; and the texture `G_g`. Without a scale, sizes are in pixels.

    References
    ----------
    Ma, Wu, Shen, Duan and Liu (2021). ML-LME: a plant growth situation analysis model using the
    hierarchical effect of fractal dimension. Mathematics 9(12), 1322. doi:10.3390/math9121322.
    """
    height, width = plant.mask.shape
    area = plant.pixels.size
    straightened = max(height, 1 + _longest_path(np.pad(plant.mask, 1), *_base(plant), area))
    values = (
        *(length * mm_per_pixel for length in (width, height, straightened)),
        area * mm_per_pixel**2,
        height / width,
        straightened / width,
        area / (height * width),
        *_tile_shares(plant, 5, COMPACTNESS_CLASS),
        *_tile_shares(plant, 20, FREQUENCY_CLASS),
        math.log1p(_gradient_sum(np.pad(plant.grey, 1), plant.mask)),
    )
    return dict(zip(SHAPE_TRAITS, map(float, values), strict=True))


def _tile_shares(plant: Silhouette, size: int, classes: np.ndarray) -> np.ndarray:
    tiles = np.bincount(plant.tile_counts(size).ravel(), minlength=size * size + 1)[1:]
    return np.bincount(classes, tiles) / tiles.sum()


def _base(plant: Silhouette) -> tuple[int, int]:
    """The plant pixel nearest to the bottom row, at the median column of the lowest rows."""
    height, width = plant.mask.shape
    middle = np.median(np.nonzero(plant.mask[-math.ceil(height / BASE_ROWS) :])[1])
    # The bottom row's nearest pixel is `reach` away, so rows above that height need no search.
    reach = np.abs(np.flatnonzero(plant.mask[-1]) - middle).min()
    first = np.searchsorted(plant.pixels, (height - 1 - math.ceil(reach)) * width)
    rows, columns = np.divmod(plant.pixels[first:], width)
    nearest = np.argmin((rows - (height - 1)) ** 2 + (columns - middle) ** 2)
    return int(rows[nearest]), int(columns[nearest])


@njit(cache=True)
def _longest_path(padded: np.ndarray, row: int, column: int, area: int) -> float:
    """The greatest distance through the plant from the given pixel, by Dijkstra's search.

    Steps have only two lengths, so a plain queue for each stays sorted, and no heap is needed.
    """
    width = padded.shape[1]
    mask = padded.ravel()
    distance = np.empty(mask.size)
    for pixel in range(mask.size):
        distance[pixel] = np.inf if mask[pixel] else -1.0
    straight, diagonal = np.empty(area, np.int64), np.empty(area, np.int64)
    straight[0] = (row + 1) * width + column + 1
    distance[straight[0]] = longest = 0.0
    next_straight, straights, next_diagonal, diagonals = 0, 1, 0, 0
    while next_straight < straights or next_diagonal < diagonals:
        if next_diagonal == diagonals or (
            next_straight < straights
            and distance[straight[next_straight]] <= distance[diagonal[next_diagonal]]
        ):
            pixel = straight[next_straight]
            next_straight += 1
        else:
            pixel = diagonal[next_diagonal]
            next_diagonal += 1
        here = distance[pixel]
        longest = max(longest, here)
        for step in (-width, -1, 1, width):
            if here + 1 < distance[pixel + step]:
                distance[pixel + step] = here + 1
                straight[straights] = pixel + step
                straights += 1
        for step in (-width - 1, -width + 1, width - 1, width + 1):
            if here + math.sqrt(2) < distance[pixel + step]:
                distance[pixel + step] = here + math.sqrt(2)
                diagonal[diagonals] = pixel + step
                diagonals += 1
    return longest


@njit(cache=True)
def _gradient_sum(padded: np.ndarray, mask: np.ndarray) -> float:
    total = 0.0
    for i in range(mask.shape[0]):
        for j in range(mask.shape[1]):
            if mask[i, j]:
                across = float(padded[i + 1, j + 2]) - float(padded[i + 1, j])
                down = float(padded[i + 2, j + 1]) - float(padded[i, j + 1])
                total += math.sqrt(across * across + down * down)
    return total / 2
