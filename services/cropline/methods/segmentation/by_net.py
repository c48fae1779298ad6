"""Plants in a field, in a tray or on a bench, by the net."""

from dataclasses import replace

import cv2
import numpy as np

from cropline.methods.segmentation import net
from cropline.methods.segmentation.field import green_over_soil
from cropline.methods.segmentation.masks import SQUARE, beyond_rim, drop_specks, is_speckle
from cropline.methods.segmentation.names import MIN_AREA
from cropline.methods.segmentation.net_inputs import ground_colour, relative_colours
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation
from cropline.methods.segmentation.sampling import SAMPLE
from cropline.methods.segmentation.surroundings import other_ground
from cropline.methods.segmentation.tissue import GREEN_OR_YELLOW, is_mostly_green

RULE = "net"
# Logits, in the units in which they are stored (net.STEPS to 1):
LIKELY = -2  # a chance of 44%; the net is a little too cautious on a field that it has not seen
HINT, STRONG_HINT = 5, 16  # what the colour rule's opinion counts for
OTHER = 8  # for a pixel that is clearly not green
SURE_SHARE = 0.05  # of a piece, at least
SURE_SHARE_OF_OTHER = 0.2  # of a piece that is clearly not green
UNSURE_SHARE = 0.25  # of the plant's area, in patches wider than an outline, to doubt the mask
MISSED_GREEN, MISSED_FRAME = 0.15, 0.02  # shares of each, in patches wider than an outline
PATCH = np.ones((5, 5), np.uint8)
SAME_COLOUR = 1.2  # between plant and ground, in the net's two ratios of colours
DOUBT = {
    "doubtful_mask": (
        "Much of the picture could be plant or ground. Check the overlay, and use "
        "'segmenter-model' if the mask is wrong."
    )
}
NO_LEAVES = {
    "doubtful_mask": "Wide green areas in which no leaves can be made out were counted as plant. "
    "Check the overlay. For a canopy from far above, use the method 'colour'."
}


def by_net(photo: Photo, min_area: int, in_pots: np.ndarray | None = None) -> Segmentation:
    """The net says what is plant, and the colour rule helps to place the edges of green leaves.

    With `in_pots`, the colour rule looks at those pixels alone.
    """
    seen = photo if in_pots is None else replace(photo, valid=photo.only_valid(in_pots))
    green, is_clear = np.zeros(photo.shape, bool), True
    if seen.n_valid:
        green, is_clear = green_over_soil(seen, min_area)
    logits = _logits(photo, green)
    if not green.any() and is_speckle(logits > LIKELY):  # the frame may be noise
        min_area = max(min_area, MIN_AREA)
    combine = _with_exact_green if is_clear or not green.any() else _with_hints
    mask = photo.only_valid(combine(logits, green))
    drop_specks(mask, min_area, logits > net.SURE, SURE_SHARE)
    disputed = _misses_a_canopy(mask, green)
    if disputed and is_mostly_green(photo, green > mask, GREEN_OR_YELLOW):
        return Segmentation(mask | green, RULE, flags=NO_LEAVES)
    doubtful = disputed or _is_unsure(photo, logits, mask) or _matches_ground(photo, mask)
    return Segmentation(mask, RULE, flags=DOUBT if doubtful else {})


def _logits(photo: Photo, green: np.ndarray) -> np.ndarray:
    """The net's logits, with colours taken relative to the ground that the plants stand on."""
    rgb = photo.in_bytes(photo.rgb)
    ground = ground_colour(rgb, photo.valid)
    near = other_ground(photo, green, ground)
    # Among red leaves, the colour rule takes the soil for the plant.
    if near is not None and is_mostly_green(photo, green):
        return net.logits_at_any_size(rgb, photo.valid, near)
    logits = net.logits_at_any_size(rgb, photo.valid, ground)
    if green.any():
        return logits
    near = other_ground(photo, drop_specks(logits > net.SURE, MIN_AREA), ground)
    return logits if near is None else net.logits_at_any_size(rgb, photo.valid, near)


def _with_exact_green(logits: np.ndarray, green: np.ndarray) -> np.ndarray:
    """The colour rule's green unless the net rejects it, and whatever else the net is sure of."""
    green = green & (logits > LIKELY - STRONG_HINT)
    other = beyond_rim(logits > OTHER, green, max(green.shape))
    green |= drop_specks(other, 0, logits > net.SURE, SURE_SHARE_OF_OTHER)
    return green


def _with_hints(logits: np.ndarray, green: np.ndarray) -> np.ndarray:
    """A green pixel needs lower odds, and one just outside the green needs higher."""
    needed = cv2.dilate(green.view(np.uint8), SQUARE, iterations=2).view(np.int8)
    needed[green] = -1
    needed *= HINT
    needed += LIKELY
    return logits > needed


def _area_of_patches(scratch: np.ndarray) -> int:
    cv2.morphologyEx(scratch.view(np.uint8), cv2.MORPH_OPEN, PATCH, scratch.view(np.uint8))
    return int(np.count_nonzero(scratch))


def _misses_a_canopy(mask: np.ndarray, green: np.ndarray) -> bool:
    """Whether the net rejects wide green areas. From a drone's height it sees no leaves in them."""
    least = max(MISSED_GREEN * np.count_nonzero(green), MISSED_FRAME * green.size)
    return bool(_area_of_patches(green > mask) > least)


def _is_unsure(photo: Photo, logits: np.ndarray, mask: np.ndarray) -> bool:
    patches = _area_of_patches(photo.only_valid(np.abs(logits) < net.STEPS))
    return bool(patches > UNSURE_SHARE * max(float(np.count_nonzero(mask)), mask.size / 100))


def _matches_ground(photo: Photo, mask: np.ndarray) -> bool:
    """Whether the plant has the ground's colour, as a ripe crop does.

    The net then has only shape to go by, and fills the narrow gaps.
    """
    if is_mostly_green(photo, mask):
        return False
    step = int(np.sqrt(mask.size / SAMPLE)) + 1
    sample = photo.in_bytes(np.ascontiguousarray(photo.rgb[::step, ::step]))
    ratios = relative_colours(sample, np.zeros(3, np.float32))[..., 1:]
    plant, ground = (ratios[part[::step, ::step]] for part in (mask, photo.only_valid(~mask)))
    if not (len(plant) and len(ground)):
        return False
    return bool(np.linalg.norm(np.median(plant, axis=0) - np.median(ground, axis=0)) < SAME_COLOUR)
