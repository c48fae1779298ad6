"""A plant before a bright, even backdrop, as in an imaging cabinet.

Cabinet walls are often pale green, and as green as a dark leaf by a*. Excess green minus excess
red rejects them, but also the edges of leaves, which are won back by being darker than the
backdrop. Colours are 8-bit.
"""

import cv2
import numpy as np
from numba import njit

from cropline.methods.segmentation.coarse_sample import BRIGHT, SHADE, CoarseSample
from cropline.methods.segmentation.masks import SQUARE, Window, bounds, drop_specks
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation
from cropline.methods.segmentation.thin_leaves import add_thin_leaves

BLACK = 40
FRINGE = 640  # a false fringe reaches one pixel in this many of the longer side
RAIL = 12  # a piece this many times as long as wide, upright or level, may be a rail's edge
BESIDE = 4  # pixels
VIVID_SHARE = 0.15  # of a piece of plant; glints on frames and walls have less
REACHES_SIDE = {
    "doubtful_mask": "The mask reaches the side of the frame, so it may include the cabinet. "
    "Check the overlay, and set 'roi' if it does."
}
COLOURLESS = {
    "doubtful_mask": (
        "Thin lines with no colour touch the plant, and were left out as wire. If they "
        "are leaves, use 'segmenter-model'."
    )
}


def has_backdrop(photo: Photo, sample: CoarseSample) -> bool:
    return sample.is_backdrop(photo.in_bytes(sample.light) >= BRIGHT)


def against_backdrop(photo: Photo, sample: CoarseSample, min_area: int) -> Segmentation:
    step, light = sample.step, photo.in_bytes(sample.light)
    shade = np.repeat(cv2.dilate(light, SQUARE) // 4 * 3, step, axis=1)
    possible, vivid, pure = np.empty((3, *photo.shape), bool)
    rgb = photo.in_bytes(photo.rgb)
    _classify(rgb.reshape(len(rgb), -1), shade, step, possible, vivid, pure)
    # Lenses fringe dark frames with bluish green, which counts only if the plant is bluish too.
    if 2 * np.count_nonzero(photo.only_valid(pure)) > np.count_nonzero(photo.only_valid(vivid)):
        vivid = pure
    mask = drop_specks(photo.only_valid(possible), min_area, vivid, VIVID_SHARE)
    window = bounds(mask)
    if mask[window].size:
        if width := max(photo.shape) // FRINGE:  # in a small image, leaves are as thin as fringes
            _drop_fringes(mask[window], rgb[window], width, min_area)
        _drop_rails(mask, window, rgb)
    flags = {}
    if mask.any() and add_thin_leaves(mask, rgb, photo.valid, backdrop_cast(sample)):
        flags = COLOURLESS
    if mask[:, [0, -1]].any():
        flags = REACHES_SIDE
    return Segmentation(mask, "backdrop", flags=flags)


def backdrop_cast(sample: CoarseSample) -> np.ndarray:
    """The backdrop's red, green and blue, each divided by its green."""
    colours, light = sample.pixels[::4, ::4], sample.light[::4, ::4]
    colour = np.median(colours[light >= SHADE * light.max()], axis=0) + 1
    return colour / colour[1]


def _drop_fringes(mask: np.ndarray, rgb: np.ndarray, width: int, min_area: int) -> None:
    """Clear, in place, the thin lines of false colour that run along black pots."""
    square, plant = np.ones((2 * width + 1,) * 2, np.uint8), mask.view(np.uint8)
    black = (cv2.extractChannel(rgb, 1) < BLACK) & ~mask
    near_black = cv2.dilate(black.view(np.uint8), square)
    kept = mask & (cv2.morphologyEx(plant, cv2.MORPH_OPEN, square) >= near_black)
    mask[:] = drop_specks(kept, min_area)


def _drop_rails(mask: np.ndarray, window: Window, rgb: np.ndarray) -> None:
    """Clear, in place, the straight lines of false colour along the cabinet's own edges.

    A leaf as straight as that has the backdrop on both sides, which is brighter or far bluer.
    """
    plant, corner = mask.view(np.uint8), (window[1].start, window[0].start)
    pieces = cv2.findContours(
        plant[window], cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner
    )
    for outline in pieces[0]:
        left, top, width, height = cv2.boundingRect(outline)
        if height >= RAIL * width:
            across, first, end = rgb[top : top + height].swapaxes(0, 1), left, left + width
        elif width >= RAIL * height:
            across, first, end = rgb[:, left : left + width], top, top + height
        else:
            continue
        sides = np.vstack([across[max(first - BESIDE, 0) : first], across[end : end + BESIDE]])
        _, green, blue = across[first:end].mean(axis=(0, 1))
        _, greens, blues = sides.mean(axis=1).T
        if ((greens < green) & (blues < 2 * blue)).any():
            cv2.drawContours(plant, [outline], 0, (0,), cv2.FILLED)


@njit(cache=True)
def _classify(
    rows: np.ndarray,
    shade: np.ndarray,
    step: int,
    possible: np.ndarray,
    vivid: np.ndarray,
    pure: np.ndarray,
) -> None:
    """Fill in three masks, each stricter than the last.

    A pixel is `possible` if it may be a leaf or a leaf's edge, `vivid` if it is clearly green, and
    `pure` if that green is not bluish. `shade` is the brightness under which a pixel is darker than
    the backdrop, with one row for every `step` of the image.
    """
    for row in range(len(rows)):
        rgb, dark = rows[row], shade[row // step]
        for i in range(possible.shape[1]):
            red = np.int32(rgb[3 * i])
            green = np.int32(rgb[3 * i + 1])
            blue = np.int32(rgb[3 * i + 2])
            excess = 2 * green - red - blue
            # Chlorophyll absorbs blue, which walls and plastics reflect.
            leaf = (15 * green > 12 * red + 5 * blue) & (excess >= 12) & (7 * green >= 8 * blue)
            edge = (
                (green < dark[i])
                & (excess >= 10)
                & (9 * green >= 10 * blue)
                & (20 * green >= 19 * red)
            )
            possible[row, i] = leaf | edge
            strong = leaf & (excess >= 24) & (4 * excess >= green) & (green > red)
            vivid[row, i], pure[row, i] = strong, strong & (3 * green >= 4 * blue)
