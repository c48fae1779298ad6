"""GeoTIFFs written a window at a time."""

import warnings
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rasterio
from rasterio import windows

from cropline.methods.plots.rasters import PixelGrid, Window


class RasterWriter(ExitStack):
    """A new GeoTIFF with a band for each name in `bands`. It is complete once it is closed."""

    def __init__(
        self,
        path: Path,
        grid: PixelGrid,
        dtype: np.dtype,
        bands: list[str],
        nodata: float | None = None,
    ) -> None:
        super().__init__()
        with warnings.catch_warnings(action="ignore"):  # a plain frame has no georeferencing
            self._tiff = self.enter_context(
                rasterio.open(
                    path,
                    "w",
                    driver="GTiff",
                    width=grid.width,
                    height=grid.height,
                    count=len(bands),
                    dtype=dtype,
                    crs=grid.crs,
                    transform=None if grid.transform.is_identity else grid.transform,
                    nodata=nodata,
                    compress="deflate",
                    zlevel=1,
                    bigtiff="if_safer",
                    photometric="rgb" if bands == ["red", "green", "blue"] else "minisblack",
                )
            )
        self._tiff.descriptions = bands

    def set_scales(self, scales: list[float], offsets: list[float]) -> None:
        self._tiff.scales, self._tiff.offsets = scales, offsets

    def write(self, window: Window, values: np.ndarray, shown: np.ndarray | None = None) -> None:
        height, width = window.shape
        where = windows.Window(window.left, window.top, width, height)
        self._tiff.write(
            values.astype(self._tiff.dtypes[0]).reshape(-1, *window.shape), window=where
        )
        if shown is not None:
            self._tiff.write_mask(shown, window=where)
