"""Read one file of a flight: its stored numbers, and which of them are measurements."""

import numpy as np

from cropline.methods.indices.bands import Band
from cropline.methods.plots.borders import Border, fills_at_rim
from cropline.methods.plots.images import OpenRasters, StoredPixels
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.sensors import Layer
from cropline.methods.plots.validity import absolute_zero, valid_pixels

UNDECLARED = (
    "'{}' holds values such as -10000, 0 K or a height of 0 that it does not declare as nodata. "
    "They were left out."
)
UNMARKED = "'{}' has a border of plain {:g} that it does not mark as empty. It was left out."


class LayerReader:
    def __init__(self, layer: Layer, rasters: OpenRasters, warnings: set[str]) -> None:
        """`warnings` gains a sentence if pixels are left out that the file calls valid."""
        self.layer, self.raster, self.warnings = layer, rasters.open(layer.image), warnings
        self._borders: dict[float, Border] = {}

    def read(self, window: Window, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """All the stored bands, and where they are valid."""
        pixels = self.raster.read(window) if step == 1 else self.raster.thinned(window, step)
        stored, _ = pixels
        valid, undeclared = self._valid(pixels)
        if self.layer.zero_is_empty and (empty := valid & (stored[0] == 0)).any():
            valid, undeclared = valid & ~empty, True
        if undeclared:
            self.warnings.add(UNDECLARED.format(self.layer.image.name))
        if self.layer.bordered:
            for fill in fills_at_rim(stored, list(self.layer.bordered), valid):
                border = self._border(fill).among(self._filled(fill, pixels), window, step)
                if border.any():
                    self.warnings.add(UNMARKED.format(self.layer.image.name, fill))
                    valid &= ~border
        return stored, valid

    def without_zero_kelvin(self, stored: np.ndarray, band: Band, valid: np.ndarray) -> np.ndarray:
        unwritten = valid & absolute_zero(stored, band)
        if unwritten.any():
            self.warnings.add(UNDECLARED.format(self.layer.image.name))
        return valid & ~unwritten

    def heights(self, window: Window) -> np.ndarray:
        stored, valid = self.read(window)
        band = self.layer.conversion
        assert band
        return np.where(valid, stored[0].astype(float) * band.scale + band.offset, np.nan)

    def vegetation(self, window: Window) -> np.ndarray:
        """For a mask: the share of each pixel that is vegetation, or NaN if it does not say."""
        layer, header = self.layer, self.layer.header
        stored, shown = self.raster.read(window)
        values = stored[layer.measured].max(axis=0)
        if header.dtype.kind == "f":
            share = np.clip(values, 0, 1)
        else:
            share = values > (127 if header.lossy else 0)  # JPEG leaves faint noise around plants
        # Masks are often saved with their background transparent, or with 0 as nodata.
        for band, role in zip(stored, layer.roles, strict=True):
            if role == "alpha":
                share = share * (band > 0)
        if shown is not None:
            share = share * shown
        known, _ = valid_pixels(values[None], ["mask"], header.nodata or None)
        return np.where(known, share.astype(float), 0 if layer.nodata_is_ground else np.nan)

    def _valid(self, pixels: StoredPixels) -> tuple[np.ndarray, bool]:
        stored, shown = pixels
        valid, undeclared = valid_pixels(stored, self.layer.roles, self.layer.header.nodata)
        return valid if shown is None else valid & shown, undeclared

    def _filled(self, fill: float, pixels: StoredPixels) -> np.ndarray:
        """The valid pixels that have the fill in every band where a border is looked for."""
        stored, _ = pixels
        valid, _ = self._valid(pixels)
        return (stored[list(self.layer.bordered)] == fill).all(axis=0) & valid

    def _border(self, fill: float) -> Border:
        if fill not in self._borders:
            self._borders[fill] = Border(
                lambda window: self._filled(fill, self.raster.read(window)),
                self.layer.header.grid.window,
                self.layer.header.tiled,
            )
        return self._borders[fill]
