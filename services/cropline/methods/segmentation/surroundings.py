"""What lies right beside the plants, which in pots on a bench is not what fills the picture."""

import cv2
import numpy as np

from cropline.methods.segmentation.masks import bounds, widened
from cropline.methods.segmentation.net_inputs import ground_colour
from cropline.methods.segmentation.photo import Photo

SIDE = 400  # pixels, at which the plants' part of the picture is sampled
FRINGE, RING = np.ones((5, 5), np.uint8), np.ones((13, 13), np.uint8)
WEIGHTS = np.array([0.4, 1, 1])  # a plant's own shade changes brightness, so that counts less
OTHER_GROUND = 1.0  # in the net's opponent values
DARK, DARK_SHARE = 0.5, 0.4  # of the backdrop's blue, and of the pixels beside the plants


def colours_beside(rgb: np.ndarray, valid: np.ndarray | None, plants: np.ndarray) -> np.ndarray:
    """A sample of the pixels around the plants, as a picture of one row. It may be empty."""
    window = widened(bounds(plants), len(RING))
    step = max(plants[window].shape) // SIDE + 1
    leaves = np.ascontiguousarray(plants[window][::step, ::step]).view(np.uint8)
    ring = cv2.dilate(leaves, RING) > cv2.dilate(leaves, FRINGE)
    if valid is not None:
        ring &= valid[window][::step, ::step]
    return np.asarray(rgb[window][::step, ::step][ring][None])


def with_surroundings(plants: np.ndarray) -> np.ndarray:
    """The plants, and the pixels beside them."""
    side = len(RING) * (max(plants[bounds(plants)].shape) // SIDE + 1) | 1
    return cv2.dilate(plants.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)


def other_ground(photo: Photo, plants: np.ndarray, ground: np.ndarray) -> np.ndarray | None:
    """The colour beside the plants, if it is not the `ground` of the whole picture.

    The net compares every pixel with that colour, and beside a bench soil looks like a leaf.
    """
    beside = colours_beside(photo.in_bytes(photo.rgb), photo.valid, plants)
    near = ground_colour(beside) if beside.size else ground
    return near if np.linalg.norm(WEIGHTS * (near - ground)) > OTHER_GROUND else None


def stand_on_soil(photo: Photo, plants: np.ndarray) -> bool:
    """Whether the bright backdrop is only a bench, under pots that are seen from above."""
    rgb = photo.in_bytes(photo.rgb)
    blue = colours_beside(rgb, photo.valid, plants)[..., 2]
    step = max(plants.shape) // SIDE + 1
    backdrop = np.quantile(rgb[::step, ::step, 2], 0.9)
    return bool(np.count_nonzero(blue < DARK * backdrop) > DARK_SHARE * blue.size)
