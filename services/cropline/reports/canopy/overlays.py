"""A mask drawn on its image, as pixels. No matplotlib, so a shard can afford it."""

import cv2
import numpy as np

from cropline.methods.segmentation.photo import Photo

OUTLINE = (255, 0, 200)  # magenta, which no crop or soil has
UNSEEN = (217, 217, 217)


def overlay(photo: Photo, mask: np.ndarray | None, longest: int) -> np.ndarray:
    """8-bit RGB of at most `longest` pixels a side, with the mask outlined and the rest dimmed."""
    scale = min(longest / max(photo.shape), 1)
    size = max(round(photo.shape[1] * scale), 1), max(round(photo.shape[0] * scale), 1)
    picture = _shrunk(photo.pixels, size)
    if picture.ndim == 2:
        # Fluorescence is too dark to judge at its own scale. Only the picture is brightened.
        picture = cv2.cvtColor(
            cv2.convertScaleAbs(picture, alpha=255 / max(picture.max(), 1)), cv2.COLOR_GRAY2RGB
        )
    else:
        picture = photo.in_bytes(picture)
    if mask is not None:
        # A quarter of a pixel is enough, so that thin leaves survive the shrinking.
        inside = (_shrunk(mask.view(np.uint8) * np.uint8(255), size) >= 64).view(np.uint8)
        picture = cv2.copyTo(picture, inside, cv2.convertScaleAbs(picture, alpha=0.65))
        rim = cv2.dilate(inside, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > inside
        picture.reshape(-1, 3)[np.flatnonzero(rim)] = OUTLINE
    if photo.valid is not None:
        picture = picture.copy()
        picture[_shrunk(photo.valid.view(np.uint8), size) == 0] = UNSEEN
    return picture


def _shrunk(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    # Halving is many times quicker than averaging over areas of any other size.
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return pixels if pixels.shape[1::-1] == size else cv2.resize(pixels, size)
