"""Bring a mask or a terrain model onto the grid that is measured."""

from collections.abc import Callable

import numpy as np
from rasterio.enums import Resampling
from rasterio.warp import reproject

from cropline.methods.plots.coordinates import transform_points
from cropline.methods.plots.rasters import PixelGrid, Window

SOURCE_PIXELS = 2_000_000  # read at a time
NO_CRS = "EPSG:3857"  # GDAL wants one; the same on both sides changes nothing


def resampled(
    read: Callable[[Window], np.ndarray], source: PixelGrid, target: PixelGrid, method: Resampling
) -> np.ndarray:
    """The source's values on the target's pixels. NaN is unknown, in `read` and in the result."""
    result = np.full(target.window.shape, np.nan)
    pending = [target.window]
    while pending:
        part = pending.pop()
        grid = target.part(part)
        window = _covering(source, grid)
        if window.size > SOURCE_PIXELS and part.size > 1:
            pending += _halves(part)
        elif window.size:
            values = np.full(part.shape, np.nan)
            reproject(
                read(window),
                values,
                src_transform=source.part(window).transform,
                src_crs=source.crs or NO_CRS,
                src_nodata=np.nan,
                dst_transform=grid.transform,
                dst_crs=target.crs or NO_CRS,
                dst_nodata=np.nan,
                resampling=method,
            )
            result[part.slices(target.window)] = values
    return result


def _covering(source: PixelGrid, target: PixelGrid) -> Window:
    """The window of the source that is needed for all of the target's pixels."""
    corners = target.corners()
    if source.crs and target.crs:
        corners = transform_points(corners, target.crs, source.crs)
    if not np.isfinite(corners).all():
        return Window(0, 0, 0, 0)
    window = Window.covering(source.to_pixels(corners))
    # The kernel reaches as far as one target pixel.
    return window.grown(2 + int((window.size / target.window.size) ** 0.5)).within(source.window)


def _halves(window: Window) -> list[Window]:
    rows, columns = window.shape
    if rows >= columns:
        middle = window.top + rows // 2
        return [window._replace(bottom=middle), window._replace(top=middle)]
    middle = window.left + columns // 2
    return [window._replace(right=middle), window._replace(left=middle)]
