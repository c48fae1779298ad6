"""Grids of pixels, windows on them, and what a raster file says about its bands."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from affine import Affine


class Window(NamedTuple):
    """Rows from `top` up to `bottom`, and columns from `left` up to `right`."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def around(cls, windows: np.ndarray) -> Self:
        """The smallest window that holds these, which are rows of top, left, bottom and right."""
        return cls(*windows[:, :2].min(axis=0).tolist(), *windows[:, 2:].max(axis=0).tolist())

    @classmethod
    def covering(cls, points: np.ndarray) -> Self:
        """The smallest window that holds these points, which are rows of x and y in pixels."""
        left, top = np.floor(points.min(axis=0))
        right, bottom = np.ceil(points.max(axis=0))
        return cls(int(top), int(left), int(bottom), int(right))

    @property
    def shape(self) -> tuple[int, int]:
        return max(self.bottom - self.top, 0), max(self.right - self.left, 0)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def thinned_shape(self, step: int) -> tuple[int, int]:
        """The shape that is left of every `step`-th row and column."""
        return -(-self.shape[0] // step), -(-self.shape[1] // step)

    def within(self, other: "Window") -> "Window":
        """The part of this window that lies in the other."""
        top, left = max(self.top, other.top), max(self.left, other.left)
        return Window(top, left, min(self.bottom, other.bottom), min(self.right, other.right))

    def contains(self, other: "Window") -> bool:
        return other.within(self) == other

    def grown(self, margin: int) -> "Window":
        top, left, bottom, right = self
        return Window(top - margin, left - margin, bottom + margin, right + margin)

    def slices(self, outer: "Window") -> tuple[slice, slice]:
        """Where this window lies in an array that covers `outer`."""
        rows = slice(self.top - outer.top, self.bottom - outer.top)
        return rows, slice(self.left - outer.left, self.right - outer.left)

    def strips(self, pixels: int) -> Iterator["Window"]:
        """Bands of whole rows, each of at most so many pixels (or one row)."""
        if self.size > pixels:
            # Cuts at multiples of a power of two fall between a file's tiles.
            rows = 1 << max((pixels // self.shape[1]).bit_length() - 1, 0)
            for top in range(self.top - self.top % rows, self.bottom, rows):
                yield Window(top, self.left, top + rows, self.right).within(self)
        elif self.size:
            yield self


@dataclass(frozen=True)
class PixelGrid:
    """An image's size in pixels, and where they lie on the map."""

    height: int
    width: int
    transform: Affine  # from (column, row) to map coordinates; the identity for a plain frame
    crs: str | None  # as WKT

    @property
    def window(self) -> Window:
        return Window(0, 0, self.height, self.width)

    def in_pixels_unless_located(self) -> "PixelGrid":
        """This grid or, if it has no coordinate system, the same without its transform."""
        return self if self.crs else PixelGrid(self.height, self.width, Affine.identity(), None)

    def part(self, window: Window) -> "PixelGrid":
        moved = self.transform @ Affine.translation(window.left, window.top)
        return PixelGrid(*window.shape, moved, self.crs)

    def corners(self) -> np.ndarray:
        pixels = np.array([[0, self.width, self.width, 0], [0, 0, self.height, self.height]], float)
        return np.column_stack(self.transform @ tuple(pixels))

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        # The origin goes first: map coordinates are large, and would swamp the fractions.
        a, b, x, d, e, y = self.transform[:6]
        return np.column_stack(~Affine(a, b, 0, d, e, 0) @ tuple((points - (x, y)).T))

    def matches(self, other: "PixelGrid") -> bool:
        """Whether the two have the same pixels, to a thousandth of one."""
        alike = (self.height, self.width, self.crs) == (other.height, other.width, other.crs)
        shift = self.to_pixels(other.corners()) - self.to_pixels(self.corners())
        return alike and bool(np.abs(shift).max() < 1e-3)


@dataclass(frozen=True)
class BandTags:
    colour: str = "undefined"  # red, green, blue, alpha, gray, ...
    description: str = ""
    scale: float = 1.0
    offset: float = 0.0
    unit: str = ""


RGB = (BandTags("red"), BandTags("green"), BandTags("blue"))


@dataclass(frozen=True)
class RasterHeader:
    name: str
    grid: PixelGrid
    dtype: np.dtype
    bands: tuple[BandTags, ...]
    nodata: float | None = None
    tiled: bool = False  # otherwise reading any part of a row costs as much as all of it
    whole: bool = False  # reading any part costs as much as the whole image
    overviews: bool = False  # a thinned read costs little
    lossy: bool = False  # a JPEG
    raw_frame: bool = False  # one lens of a multispectral camera, straight from its card
    thermal_picture: bool = False  # colours that stand for temperatures

    @property
    def pixel_bytes(self) -> int:
        return len(self.bands) * self.dtype.itemsize
