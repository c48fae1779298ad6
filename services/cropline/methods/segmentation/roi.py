"""The region of interest: the rectangle or the polygon of an image that is measured."""

from collections.abc import Sequence

import numpy as np

from cropline.methods.segmentation.masks import Window


def rectangle_window(left: int, top: int, width: int, height: int) -> Window:
    return slice(top, top + height), slice(left, left + width)


def polygon_window(
    corners: Sequence[Sequence[float]], shape: tuple[int, ...]
) -> tuple[Window, np.ndarray | None]:
    """The window around a polygon's x and y corners, and which of its pixels are inside.

    If the polygon misses an image of this shape, the window is empty and has no mask.
    """
    from rasterio.features import geometry_mask
    from rasterio.transform import Affine

    clipped = np.clip(corners, 0, shape[::-1])
    left, top = np.floor(clipped.min(axis=0)).astype(int)
    right, bottom = np.ceil(clipped.max(axis=0)).astype(int)
    window = slice(top, bottom), slice(left, right)
    if left == right or top == bottom:
        return window, None
    # GDAL takes the pixels whose centres are inside, where OpenCV would add the outline's own.
    polygon = {"type": "Polygon", "coordinates": [[*corners, corners[0]]]}
    size = bottom - top, right - left
    return window, geometry_mask([polygon], size, Affine.translation(left, top), invert=True)
