"""Bring a block's corners into the coordinates of the image that it lies on."""

import numpy as np

from cropline.errors import BadInput
from cropline.methods.plots.coordinates import (
    AS_IMAGE,
    PIXELS,
    crs_name,
    describe_extent,
    transform_points,
)
from cropline.methods.plots.grid_layouts import check_corners
from cropline.methods.plots.rasters import PixelGrid, Window


def corners_on(grid: PixelGrid, corners: np.ndarray, crs: str, image: str) -> np.ndarray:
    """Corners in `crs`, converted to the image's coordinate system or, with none, its pixels."""
    own = crs == AS_IMAGE
    if not grid.crs:
        if not own and crs != PIXELS:
            raise BadInput(
                f"The corners are in {crs_name(crs)}, but '{image}' has no coordinate system. "
                "Give them in its pixels, and leave 'crs' out."
            )
        placed = corners
    elif crs == PIXELS:
        placed = np.column_stack(grid.transform @ tuple(corners.T))
    else:
        check_corners(corners, grid.crs if own else crs)
        placed = corners if own else transform_points(corners, crs, grid.crs)
    if not np.isfinite(placed).all() or not window_around(grid, placed, 0).size:
        raise BadInput(
            f"The corners ({describe_extent(corners)}) lie off '{image}', which covers "
            f"{describe_extent(grid.corners())} ({crs_name(grid.crs or PIXELS)}). If they are in "
            "another coordinate system or in pixels, say so in 'crs'."
        )
    return placed


def window_around(grid: PixelGrid, points: np.ndarray, margin: float) -> Window:
    """The image's window around some points, with a `margin` that is a share of its longer side."""
    pixels = np.clip(grid.to_pixels(points), -1e9, 1e9)
    window = Window.covering(pixels)
    return window.grown(int(margin * max(window.shape))).within(grid.window)
