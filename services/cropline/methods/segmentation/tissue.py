"""How much of a plant is yellow, brown, red or purple."""

import cv2
import numpy as np

from cropline.methods.segmentation.photo import Photo

GREEN_HUES = 60, 200  # degrees; a waxy leaf under a blue sky comes near the second
GREEN_OR_YELLOW = 46, 200  # soil lies near 30
FAINTEST = 12  # of 255 between the channels; a glint or a deep shadow has no hue to go by
SAMPLE = 40_000  # pixels


def non_green_share(
    photo: Photo, mask: np.ndarray, hues: tuple[int, int] = GREEN_HUES
) -> float | None:
    """The share of the plant's coloured pixels whose hue is outside `hues`.

    None if no pixel has a colour, as in fluorescence.
    """
    if photo.pixels.ndim == 2:
        return None
    step = int(np.sqrt(np.count_nonzero(mask) / SAMPLE)) + 1
    colours = photo.pixels[::step, ::step][mask[::step, ::step]]
    if not len(colours):
        return None
    hue, saturation, value = cv2.cvtColor(photo.in_bytes(colours[None]), cv2.COLOR_RGB2HSV)[0].T
    degrees = 2.0 * hue[saturation / 255 * value >= FAINTEST]
    if not len(degrees):
        return None
    return float(np.mean((degrees < hues[0]) | (degrees > hues[1])))


def is_mostly_green(photo: Photo, mask: np.ndarray, hues: tuple[int, int] = GREEN_HUES) -> bool:
    share = non_green_share(photo, mask, hues)
    return share is not None and share < 0.5
