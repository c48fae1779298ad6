"""Leaves and stalks so thin that a photograph shows next to no colour in them.

They are known by their shape instead: dark lines with the backdrop on both sides, which grow out
of the green plant. Colours are 8-bit.
"""

import cv2
import numpy as np

from cropline.methods.segmentation.coarse_sample import BRIGHT
from cropline.methods.segmentation.masks import (
    ANY_PIXEL,
    SQUARE,
    bounds,
    drop_specks,
    reaches_edge,
    widened,
)

THIN = np.ones((7, 7), np.uint8)  # a sensor's mosaic and JPEG smear colour over about this much
FAINTEST = 0.1  # a line is darker than the backdrop by this share at least
TINT = 5  # the excess green that a leaf keeps, with the backdrop taken as white
TINTED_SHARE = 0.5  # of a line; wire and plastic have less
LEVEL = np.ones((1, 21), np.uint8)  # finds horizontal lines
NOTABLE = 0.1  # of the plant's area
MARGIN = 16  # pixels around the plant in which to look first


def add_thin_leaves(
    mask: np.ndarray, rgb: np.ndarray, valid: np.ndarray | None, cast: np.ndarray
) -> bool:
    """Add the thin lines that have a trace of green to `mask`, in place.

    `cast` is from `backdrop_cast`. Returns whether many lines were left out for having no green.
    """
    plant, margin = bounds(mask), MARGIN
    while True:
        window = widened(plant, margin)
        lines = _attached_lines(mask[window], rgb[window], None if valid is None else valid[window])
        if margin > max(mask.shape) or not reaches_edge(lines):
            break
        margin *= 8
    if not (total := np.count_nonzero(lines)):
        return False
    places = np.divmod(np.flatnonzero(lines), lines.shape[1])
    excess_green = rgb[window][places] / cast @ [-1, 2, -1]
    tinted = np.zeros(lines.shape, bool)
    tinted[places] = excess_green >= TINT
    mask[window] |= drop_specks(lines, 0, tinted, TINTED_SHARE)
    return bool(total - np.count_nonzero(lines) > NOTABLE * np.count_nonzero(mask[window]))


def _attached_lines(mask: np.ndarray, rgb: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    plant, green = mask.view(np.uint8), cv2.extractChannel(rgb, 1)
    # A bright leaf is no backdrop: the pot between it and a white label would pass for a line.
    green *= ~mask if valid is None else valid & ~mask
    behind = cv2.morphologyEx(green, cv2.MORPH_CLOSE, THIN)
    depth = behind - green
    lines = (depth > cv2.convertScaleAbs(behind, alpha=FAINTEST)) & (behind >= BRIGHT) & ~mask
    # A blurred line is as wide as the part of it that has half its depth.
    lines &= depth > cv2.dilate(depth * lines, SQUARE) // 2
    if valid is not None:
        lines &= valid
    touching = cv2.dilate(plant, SQUARE)
    drop_specks(lines, 0, touching.view(bool), ANY_PIXEL)
    drop_specks(lines, 0, cv2.dilate(touching, SQUARE) == 0, 0.25)  # not the plant's own blur
    if lines.any():
        drop_specks(lines, 0, depth > behind // 4, 0.25)  # not a shadow
        level = cv2.morphologyEx(lines.view(np.uint8), cv2.MORPH_OPEN, LEVEL)
        drop_specks(lines, 0, level == 0, 2 / 3)  # not a pot's rim, its soil or its carrier
    return lines
