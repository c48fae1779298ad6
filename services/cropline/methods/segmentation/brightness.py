"""A plant in a grey image: bright on dark as in fluorescence, or else dark on a bright ground."""

from dataclasses import replace

import numpy as np

from cropline.methods.segmentation.cfit import cfit_kmeans
from cropline.methods.segmentation.grid import BRIGHT, SHADE, Grid
from cropline.methods.segmentation.masks import reaches_edge
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation

NO_DARK_GROUND = {
    "doubtful_mask": "The image is grey and shows little black or even ground. Its brighter part "
    "was taken as plant; if the plant is the darker part, set 'signal' to 'inverted'."
}
DARK_AT_THE_EDGE = {
    "doubtful_mask": "The image is grey, and its dark part, which was taken as plant, reaches the "
    "edge of the frame. If that is a pot or the cabinet, cut it off with 'roi'."
}


def by_brightness(photo: Photo, grid: Grid, min_area: int) -> Segmentation:
    found = cfit_kmeans(photo, "intensity", None, min_area, reject_noise=True)
    dark, light = found.ground_mean, found.plant_mean
    # With little or no plant in sight, the two clusters are both ground.
    distinct = dark is not None and light is not None and dark < SHADE * light
    bright = grid.light >= (found.threshold if distinct else BRIGHT * photo.full_scale / 255)
    black_ground = 3 * (dark or 0) < (light or 0)
    if _is_ground(bright, grid) or (not black_ground and grid.is_backdrop(bright)):
        floor = photo.full_scale - SHADE * float(np.median(grid.light[bright]))
        found = cfit_kmeans(photo, "inverted", floor, min_area, reject_noise=True)
        doubt = DARK_AT_THE_EDGE if reaches_edge(found.mask) else {}
    else:
        grey_ground = not black_ground and reaches_edge(found.mask)
        mostly_plant = 2 * np.count_nonzero(found.mask) > photo.n_valid
        doubt = NO_DARK_GROUND if grey_ground or mostly_plant else {}
    return replace(found, flags=doubt | found.flags)


def _is_ground(bright: np.ndarray, grid: Grid) -> bool:
    """Ground reaches the rim of the frame, and is even or else surrounds what is dark."""
    rim = grid.rim
    if not rim.any() or (at_rim := bright[rim].mean()) < 1 / 3:
        return False
    surrounds = at_rim > 0.5 and 3 * (1 - at_rim) < 1 - bright[grid.valid].mean()
    return bool(surrounds or grid.even[bright].mean() > 0.5)
