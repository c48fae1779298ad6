"""Images as the engine reads them: by windows, from wherever their pixels are."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from affine import Affine

from cropline.methods.plots.rasters import RGB, BandTags, PixelGrid, RasterHeader, Window

# The stored numbers as (bands, rows, columns), and where the file's own mask shows them.
StoredPixels = tuple[np.ndarray, np.ndarray | None]


class Raster:
    """An open image, of which one window at a time is held in memory, decoded."""

    def __init__(self, header: RasterHeader, pixels: StoredPixels | None = None) -> None:
        self.header = header
        self._held = pixels
        self._held_window = header.grid.window

    def read(self, window: Window) -> StoredPixels:
        """A window inside the image. The arrays may be shared, so must not be changed."""
        if self._held is None or not self._held_window.contains(window):
            return self._decode(window)
        stored, shown = self._held
        where = window.slices(self._held_window)
        return stored[:, *where], None if shown is None else shown[where]

    def hold(self, window: Window) -> None:
        """Decode a window once, for many reads inside it."""
        if self._held is None or not self._held_window.contains(window):
            self._held = None  # so that two windows are never in memory together
            self._held, self._held_window = self._decode(window), window

    def thinned(self, window: Window, step: int) -> StoredPixels:
        """About every `step`-th row and column, for figures."""
        stored, shown = self.read(window)
        return stored[:, ::step, ::step], None if shown is None else shown[::step, ::step]

    def _decode(self, window: Window, step: int = 1) -> StoredPixels:
        raise NotImplementedError


class Image(Protocol):
    """Something that can be opened as a raster, in this process or in another."""

    @property
    def name(self) -> str: ...

    def open(self, stack: ExitStack) -> Raster:
        """The raster may be read until `stack` is closed."""


@dataclass(frozen=True, eq=False)
class ArrayImage:
    """An image whose pixels are in memory, laid out as rasterio reads them.

    Attributes
    ----------
    pixels : (bands, rows, columns), or (rows, columns) for one band. Three bands are red, green and
        blue, unless `bands` says otherwise.
    transform : The affine transform from (column, row) to map coordinates. Without it, the plots
        are in pixels.
    crs : Its coordinate system, such as "EPSG:32615".
    nodata : The stored number that stands for no measurement.
    name : What messages call it. It also names the flight.
    """

    pixels: np.ndarray
    transform: Affine = Affine.identity()  # noqa: RUF009 (it cannot be changed)
    crs: str | None = None
    nodata: float | None = None
    name: str = "image"

    def open(self, stack: ExitStack) -> Raster:
        pixels = self.pixels[None] if self.pixels.ndim == 2 else self.pixels
        grid = PixelGrid(
            pixels.shape[1], pixels.shape[2], self.transform, self.crs and str(self.crs)
        )
        tags = (*RGB, BandTags()) if len(pixels) in (3, 4) else (BandTags(),) * len(pixels)
        header = RasterHeader(
            self.name, grid, pixels.dtype, tags[: len(pixels)], self.nodata, whole=True
        )
        return Raster(header, (pixels, None))


class OpenRasters(ExitStack):
    """Opens each image once, and closes them all at the end."""

    def __enter__(self) -> Self:
        self._open: dict[Image, Raster] = {}
        return self

    def open(self, image: Image) -> Raster:
        if image not in self._open:
            self._open[image] = image.open(self)
        return self._open[image]
