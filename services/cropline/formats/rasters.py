"""Rasters read by windows, so that memory never follows the size of a mosaic.

GDAL gets the TIFF driver and a file system that holds this one file, so an upload cannot make it
read another file or a URL.
"""

import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import numpy as np
import rasterio
from affine import Affine
from rasterio import windows
from rasterio._err import CPLE_BaseError  # private, so pyproject.toml caps rasterio's version
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import CRSError, RasterioError

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.image_sets import image_format
from cropline.limits import check_limit, limits
from cropline.methods.plots.images import Raster, StoredPixels
from cropline.methods.plots.rasters import RGB, BandTags, PixelGrid, RasterHeader, Window

CACHE_BYTES = 48 * 2**20  # of decoded blocks; GDAL's own default is 5% of the machine's memory
RAW_BAND = re.compile(r'(?:Camera|drone-dji):BandName(?:>|=")([\w ]{1,40})[<"]')
THERMAL_CAMERA = re.compile(
    rb'ImageSource(?:>|=")Infrared|BandName(?:>|=")LWIR|\xff\xe1..FLIR\x00', re.S
)


def open_raster(file: File, stack: ExitStack) -> Raster:
    """Open an image for reading by windows. The file stays open until `stack` is closed."""
    if image_format(file.head(8)) != "tiff":
        return _decoded_whole(file)
    stack.enter_context(rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, GDAL_PAM_ENABLED="NO"))
    tiff = _Tiff(file, stack)
    grid = tiff.header.grid
    if grid.transform.is_identity and grid.window.size <= limits().max_image_pixels:
        from cropline.formats.image_headers import read_header

        if read_header(file).orientation != 1:  # GDAL would not turn it upright
            return _decoded_whole(file)
    return tiff


def _decoded_whole(file: File) -> Raster:
    from cropline.formats.images import read_image  # OpenCV is slow to load, and mosaics need none

    image = read_image(file)
    stored = np.moveaxis(np.atleast_3d(image.pixels), -1, 0)
    header = RasterHeader(
        file.name,
        PixelGrid(stored.shape[1], stored.shape[2], Affine.identity(), None),
        stored.dtype,
        RGB if len(stored) == 3 else (BandTags("gray"),),
        whole=True,
        lossy=image.format == "jpeg",
        thermal_picture=image.format == "jpeg" and bool(THERMAL_CAMERA.search(file.head(2**23))),
    )
    return Raster(header, (stored, image.valid))


class _Tiff(Raster):
    def __init__(self, file: File, stack: ExitStack) -> None:
        self._file = file
        self._failures: list[BaseException] = []
        with self._reading(), warnings.catch_warnings(action="ignore"):
            tiff = stack.enter_context(rasterio.open("raster", driver="GTiff", opener=self._opener))
            # Before anything asks for masks or overviews, which is when GDAL would open that file.
            if tiff.get_tag_item("OVERVIEW_FILE", "OVERVIEWS") is not None:
                raise BadInput(
                    f"'{file.name}' points to another file for its overviews, which is not "
                    "allowed. Save it again as a self-contained GeoTIFF."
                )
            self._tiff = tiff
            # GDAL's mask is read only for a stored mask or a nodata colour. The engine itself
            # handles an alpha band and a single nodata number.
            flags = tiff.mask_flag_enums[0]
            self._masked = MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags
            self._palette = _palette(tiff)
            super().__init__(_header(tiff, file.name, self._palette is not None))

    def thinned(self, window: Window, step: int) -> StoredPixels:
        if self.header.overviews:
            return self._decode(window, step)
        return super().thinned(window, step)

    def _decode(self, window: Window, step: int = 1) -> StoredPixels:
        height, width = window.shape
        where = windows.Window(window.left, window.top, width, height)
        shape = window.thinned_shape(step)
        with self._reading():
            stored = self._tiff.read(window=where, out_shape=shape)
            shown = None
            if self._masked:
                shown = self._tiff.read_masks(1, window=where, out_shape=shape) > 0
        if self._palette is not None:
            stored, opaque = self._palette[:3, stored[0]], self._palette[3, stored[0]] > 0
            shown = opaque if shown is None else shown & opaque
        return stored, shown

    def _opener(self, path: str, mode: str = "rb") -> "_Stream":
        if path != "raster":
            raise FileNotFoundError(path)
        return _Stream(self._file, self._failures)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (RasterioError, CPLE_BaseError, CRSError, UnicodeDecodeError):
            raise BadInput(
                f"'{self._file.name}' is truncated or damaged. "
                "Copy it from its source and send it again."
            ) from None
        finally:
            if self._failures:  # an outage is no fault of the file's
                raise self._failures[0]


class _Stream(io.RawIOBase):
    """The file as GDAL reads it. Errors go into `failures`, since GDAL would swallow them."""

    def __init__(self, file: File, failures: list[BaseException]) -> None:
        self._file, self._failures = file, failures
        self._stream: BinaryIO | None = None
        self._position = 0

    def read(self, size: int = -1) -> bytes:
        try:
            self._stream = self._stream or self._file.open()
            self._stream.seek(min(self._position, self._file.size))
            content = self._stream.read(min(size, self._file.size))
        except BaseException as error:
            self._failures.append(error)
            return b""
        self._position += len(content)
        return content

    def seek(self, offset: int, whence: int = 0) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._file.size}
        self._position = origins[whence] + offset
        return self._position

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        if self._stream:
            self._stream.close()


def _palette(tiff: Any) -> np.ndarray | None:
    """Red, green, blue and alpha by stored value."""
    if tiff.count > 1 or tiff.colorinterp[0] != ColorInterp.palette:
        return None
    colours = tiff.colormap(1)
    every = range(256 ** np.dtype(tiff.dtypes[0]).itemsize)
    return np.array([colours.get(value, (0, 0, 0, 0)) for value in every], np.uint8).T


def _header(tiff: Any, name: str, palette: bool) -> RasterHeader:
    if "complex" in tiff.dtypes[0] or tiff.count > 1000:
        raise BadInput(f"'{name}' holds complex numbers or over 1,000 bands, which is not allowed.")
    transform = tiff.transform
    if not all(map(math.isfinite, transform)) or abs(transform.determinant) < 1e-30:
        raise BadInput(f"The pixels of '{name}' have no size on the ground. Export it again.")
    dtype, (rows, columns) = np.dtype(tiff.dtypes[0]), tiff.block_shapes[0]
    check_limit("max_raster_pixels", tiff.width * tiff.height, f"Pixels in '{name}'")
    block = max(rows * columns, tiff.width) * tiff.count * dtype.itemsize
    check_limit("max_raster_block_bytes", block, f"Bytes in one strip or tile of '{name}'")
    located = tiff.crs and not transform.is_identity
    grid = PixelGrid(tiff.height, tiff.width, transform, tiff.crs.to_wkt() if located else None)
    tiled, overviews = columns < tiff.width, bool(tiff.overviews(1))
    if palette:
        return RasterHeader(name, grid, np.dtype(np.uint8), RGB, tiled=tiled, overviews=overviews)
    lens = RAW_BAND.search("".join(tiff.tags(ns="xml:XMP").values())) if tiff.count == 1 else None
    tags = zip(
        tiff.colorinterp, tiff.descriptions, tiff.scales, tiff.offsets, tiff.units, strict=True
    )
    bands = tuple(
        BandTags(colour.name, text or (lens[1] if lens else ""), scale or 1.0, offset, unit or "")
        for colour, text, scale, offset, unit in tags
    )
    raw_frame = lens is not None and transform.is_identity
    return RasterHeader(
        name, grid, dtype, bands, tiff.nodata, tiled, overviews=overviews, raw_frame=raw_frame
    )
