"""The pixels whose centres lie in a polygon.

A centre on an edge belongs to the polygon on its right, or below it, so neighbours never share one.
"""

import numpy as np
import shapely
from numba import njit

from cropline.methods.plots.rasters import Window

MAX_CROSSINGS = 1e7  # a plot that crosses more rows is counted by its area


def edges_of(shapes: np.ndarray) -> list[np.ndarray]:
    """For each polygon, in pixels, its edges as rows of x0, y0, x1, y1."""
    parts, of_shape = shapely.get_parts(shapes, return_index=True)
    rings, of_part = shapely.get_rings(parts, return_index=True)
    points, of_ring = shapely.get_coordinates(rings, return_index=True)
    joined = of_ring[:-1] == of_ring[1:]
    edges = np.hstack([points[:-1], points[1:]])[joined]
    owners = of_shape[of_part[of_ring[:-1][joined]]]
    return np.split(edges, np.searchsorted(owners, np.arange(1, len(shapes))))


def footprint(edges: np.ndarray, window: Window) -> np.ndarray:
    """Which pixels of a window have their centres in the polygon with these edges."""
    crossed = np.zeros(window.shape, np.bool_)
    _fill(edges, window.top, window.left, crossed)
    return crossed


@njit(cache=True, inline="always")
def _first_column(edge: np.ndarray, row: int) -> float:
    """The first column whose centre is not left of the edge."""
    # From the upper end, so that both owners of an edge round alike.
    upper, lower = (0, 2) if edge[1] < edge[3] else (2, 0)
    along = (row + 0.5 - edge[upper + 1]) * (edge[lower] - edge[upper])
    return np.ceil(edge[upper] + along / (edge[lower + 1] - edge[upper + 1]) - 0.5)


@njit(cache=True, inline="always")
def _rows(edge: np.ndarray) -> tuple[int, int]:
    top, bottom = min(edge[1], edge[3]), max(edge[1], edge[3])
    return int(np.ceil(top - 0.5)), int(np.ceil(bottom - 0.5))


@njit(cache=True)
def footprint_size(edges: np.ndarray) -> int:
    """The number of pixels in a polygon, on or off the image. Its rings must be oriented."""
    crossings = area = total = 0.0
    for edge in edges:
        crossings += abs(edge[3] - edge[1])
        area += (edge[0] + edge[2]) / 2 * (edge[3] - edge[1])
    if crossings > MAX_CROSSINGS:
        return int(min(abs(area), 1e18))
    for edge in edges:
        first, last = _rows(edge)
        for row in range(first, last):
            total += _first_column(edge, row) * np.sign(edge[3] - edge[1])
    return int(abs(total))


@njit(cache=True)
def _fill(edges: np.ndarray, top: int, left: int, inside: np.ndarray) -> None:
    rows, columns = inside.shape
    for edge in edges:
        first, last = _rows(edge)
        for row in range(max(first, top), min(last, top + rows)):
            column = max(_first_column(edge, row) - left, 0.0)
            if column < columns:
                inside[row - top, int(column)] ^= True
    for row in range(rows):
        state = False
        for column in range(columns):
            state ^= inside[row, column]
            inside[row, column] = state
