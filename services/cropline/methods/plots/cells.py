"""Something that varies slowly over an image, held on a grid of coarse cells."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cropline.methods.plots.rasters import Window


@dataclass(frozen=True)
class CellMap:
    """Values at the centres of square cells, which are `side` of the image's pixels wide."""

    values: np.ndarray
    top: float  # the first cell's centre, as a row and a column of the image
    left: float
    side: float

    @classmethod
    def over(cls, values: np.ndarray, window: Window, step: int, points: int) -> Self:
        """For cells of so many points each way, among every `step`-th pixel of a window."""
        centre = (points - 1) / 2 * step
        return cls(values, window.top + centre, window.left + centre, points * step)

    def at(self, window: Window, step: int = 1) -> np.ndarray:
        """Bilinearly, at every `step`-th pixel. A slope carries on beyond the outermost cells."""
        rows = (np.arange(window.top, window.bottom, step) - self.top) / self.side
        columns = (np.arange(window.left, window.right, step) - self.left) / self.side
        return _interpolated(_interpolated(self.values, rows).T, columns).T.copy()


def by_cell(image: np.ndarray, points: int) -> np.ndarray:
    """(rows, columns) of floats as (cells down, cells across, their points), padded with NaN."""
    padded = np.pad(image, [(0, -n % points) for n in image.shape], constant_values=np.nan)
    cells = padded.reshape(len(padded) // points, points, -1, points).swapaxes(1, 2)
    return cells.reshape(*cells.shape[:2], -1)


def smooth_over_gaps(values: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
    """A weighted Gaussian mean, with ever wider ones to bridge where the weights are 0."""
    from scipy import ndimage  # slow to load

    both, totals = np.array([values * weights, weights], float), np.zeros((2, *values.shape))
    for widening, weight in ((1, 1), (3, 1e-2), (9, 1e-4)):
        totals += weight * ndimage.gaussian_filter(both, widening * sigma, axes=(1, 2))
    totals += 1e-8 * both.mean(axis=(1, 2), keepdims=True)
    return totals[0] / totals[1]


def _interpolated(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Rows interpolated linearly at these fractional row numbers."""
    before = np.clip(np.floor(places), 0, max(len(values) - 2, 0)).astype(int)
    after = np.minimum(before + 1, len(values) - 1)
    return values[before] + (places - before)[:, None] * (values[after] - values[before])
