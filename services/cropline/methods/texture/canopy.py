"""The co-occurrence counts of the plant in one image."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numba import njit

from cropline.methods import colour
from cropline.methods.choices import checks_choices
from cropline.methods.segmentation.masks import bounds
from cropline.methods.segmentation.photo import Photo
from cropline.methods.texture.cooccurrence import ANGLES, cooccurrence


def quantise(grey: np.ndarray, levels: int, low: int, high: int) -> np.ndarray:
    """floor(levels (Y - low) / (high - low + 1)) of uint8 or uint16 values, clipped; from 0."""
    result = np.empty(grey.shape, np.uint8)
    _quantise(grey.ravel(), levels, low, high - low + 1, result.ravel())
    return result


@checks_choices
def canopy_counts(
    photo: Photo,
    mask: np.ndarray,
    *,
    levels: int = 8,
    grey_range: Literal["full", "mask"] | Sequence[int] = "full",
    background: Literal["exclude", "include"] = "exclude",
    distance: int = 1,
    angles: Sequence[int] = ANGLES,
) -> np.ndarray:
    """Cut an image's grey values into levels, and count the pairs of levels on the plant.

    Parameters
    ----------
    photo : The image, from `Photo.of`. Colours are turned to grey.
    mask : True on the plant, as rows by columns.
    levels : The number of grey levels, from 2 to 256.
    grey_range : The values that the levels span: "full" for black to white, "mask" for the plant's
        own range, or the lowest and the highest value.
    background : "exclude" counts the pairs within the plant. "include" blackens the ground and
        counts every pair.
    distance : How far apart the pixels of a pair lie, in pixels.
    angles : The directions of the pairs, in degrees: any of 0, 45, 90 and 135.

    Returns
    -------
    The counts, as angles by levels by levels, for `texture_traits`.
    """
    if background == "include":
        grey, selected = photo.grey * mask, photo.valid
    else:
        rows, columns = window = bounds(mask)
        if 2 * (columns.stop - columns.start) > mask.shape[1]:  # whole rows need no copying
            window = rows, slice(None)
        grey = colour.grey(photo.pixels[window])
        mask = selected = mask[window]
    if grey_range == "mask":
        low = int(grey.min(where=mask, initial=photo.full_scale))
        high = int(grey.max(where=mask, initial=0))
    else:
        low, high = (0, photo.full_scale) if grey_range == "full" else map(int, grey_range)
    quantised = quantise(grey, levels, min(low, high), high)
    return cooccurrence(quantised, selected, levels, distance=distance, angles=angles)


@njit(cache=True, error_model="numpy")
def _quantise(grey: np.ndarray, levels: int, low: int, span: int, out: np.ndarray) -> None:
    # Single precision is exact here: the products are whole numbers under 2^24, and a quotient
    # that is not whole lies at least 2^-16 from one that is.
    count, first, width = np.float32(levels), np.float32(low), np.float32(span)
    for i in range(out.size):
        level = (np.float32(grey[i]) - first) * count / width
        out[i] = np.int32(min(max(level, np.float32(0)), count - np.float32(1)))
