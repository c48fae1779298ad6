"""Plain metres on the ground, in which flights with any coordinate systems are compared."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from affine import Affine

from cropline.methods.plots.coordinates import to_metres, transform_points
from cropline.methods.plots.rasters import PixelGrid


@dataclass(frozen=True)
class LocalCoordinates:
    """Metres east and north of a point, along the axes of one coordinate system."""

    crs: str
    origin: np.ndarray
    metres: np.ndarray  # turns a step in the CRS into metres

    @classmethod
    def of(cls, grid: PixelGrid) -> Self:
        assert grid.crs
        centre = grid.corners().mean(axis=0)
        scales = np.linalg.norm(to_metres(centre[None], grid.crs)[0], axis=0)
        return cls(grid.crs, centre, np.diag(scales))

    def to_pixels(self, grid: PixelGrid) -> Affine:
        """From these metres to a grid's columns and rows."""
        assert grid.crs
        points = self.origin + np.array([[0, 0], [10, 0], [0, 10]]) @ np.linalg.inv(self.metres)
        start, *ends = grid.to_pixels(transform_points(points, self.crs, grid.crs))
        (a, d), (b, e) = (np.array(ends) - start) / 10
        return Affine(a, b, start[0], d, e, start[1])

    def step_in(self, grid: PixelGrid, metres: tuple[float, float]) -> np.ndarray:
        """A step east and north, as a grid's columns and rows."""
        to_pixels = self.to_pixels(grid)
        return np.subtract(to_pixels @ metres, to_pixels @ (0, 0))
