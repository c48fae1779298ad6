"""Add yellow, brown, purple and very thin parts to the green plant before a backdrop.

The colour rule draws a green leaf's edge more exactly than the net, so the net only adds to it.
"""

import math

import cv2
import numpy as np

from cropline.methods.segmentation import net
from cropline.methods.segmentation.backdrop import backdrop_cast
from cropline.methods.segmentation.coarse_sample import CoarseSample
from cropline.methods.segmentation.masks import (
    ANY_PIXEL,
    SQUARE,
    Window,
    beyond_rim,
    bounds,
    drop_specks,
    drop_strays,
    mean_width,
    resized,
    widened,
)
from cropline.methods.segmentation.names import MIN_AREA
from cropline.methods.segmentation.net_inputs import ground_colour
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.thin_leaves import LEVEL, TINT, TINTED_SHARE

FAINT = -12  # in steps of a logit; the net is unsure of a stalk one pixel wide
SURE_SHARE_ALONE = 0.6  # of a piece that touches nothing green
LIKELY_SHARE = 0.15  # of a coloured piece with backdrop all around it
CUT_SHARE = 0.2  # of the largest piece; a smaller leaf has fallen from a whole plant
CONTRAST, SURROUNDED = 30, 0.8  # of 255 in blue, and along how much of such a piece's outline
COLOURED, COLOURED_SHARE = 20, 0.3  # of 255 between the channels, and in how much of a piece
THIN = 10  # the mean width of leaves in pixels
MOST_PIXELS = 3_000_000  # a larger plant is reduced, which bounds time and memory
OVERVIEW_SIDE = 384  # pixels, at which a large picture is searched first; twice that with no green
LEFT_OUT_SHARE = 0.1  # of the plant's area
LEFT_OUT = {
    "doubtful_mask": "Something coloured touches the plant and was left out. Check in the overlay "
    "that it is a stake or a label, and not a leaf."
}


def add_other_tissue(photo: Photo, green: np.ndarray, min_area: int) -> dict[str, str]:
    """Add the parts that are not green to the mask `green`, in place, and return any flags."""
    rgb = photo.in_bytes(photo.rgb)
    ground = ground_colour(rgb, photo.valid)
    window = _where_plants_are(photo, rgb, ground, green)
    own = green[window]
    if not own.size:
        return {}
    valid = None if photo.valid is None else photo.valid[window]
    step = math.ceil(math.sqrt(own.size / MOST_PIXELS))
    size = [math.ceil(side / step) for side in own.shape[::-1]]
    part = Photo.of(
        cv2.resize(rgb[window], size, interpolation=cv2.INTER_AREA),
        None if valid is None else resized(valid, size),
    )
    cast, longer_side = backdrop_cast(CoarseSample.of(photo)), max(photo.shape) // step
    small = resized(own, size)
    other = _other_tissue(part, small, ground, cast, min_area // step**2, longer_side)
    if step > 1:  # so that no gap opens where it meets the green
        other |= small & cv2.dilate(other.view(np.uint8), SQUARE).view(bool)
    own |= resized(other, own.shape[::-1])
    if valid is not None:
        own &= valid
    return LEFT_OUT if _leaves_out_colour(part.pixels, cast, small | other) else {}


def trim_thin_leaves(photo: Photo, plant: np.ndarray) -> None:
    """Trim the blur from thin leaves, in place.

    Blur tints a pixel or so beside a leaf, which would add half to the area of a thin one.
    """
    window = widened(bounds(plant), 4)
    if not (own := plant[window]).any() or mean_width(own) >= THIN:
        return
    from skimage.morphology import skeletonize

    # The middle line stays, so that no faint leaf breaks off.
    own &= _stands_out(photo.in_bytes(photo.rgb[window]), own.copy()) | skeletonize(own)


def _other_tissue(
    part: Photo,
    green: np.ndarray,
    ground: np.ndarray,
    cast: np.ndarray,
    min_area: int,
    longer_side: int,
) -> np.ndarray:
    rgb = part.pixels
    logits = net.logits_at_any_size(rgb, part.valid, ground)
    known = green | part.only_valid(_cut_leaves(rgb, cast, logits, green))
    plant = known | part.only_valid(logits > FAINT)
    # A thin stalk may be lost for a pixel or two.
    linked = cv2.dilate(((logits > FAINT - net.STEPS) | known).view(np.uint8), SQUARE).view(bool)
    linked = drop_specks(linked, 0, known, ANY_PIXEL)
    alone = drop_specks(plant & ~linked, min_area, logits > net.SURE, SURE_SHARE_ALONE)
    found = ((plant & linked) | _before_the_backdrop(rgb, alone)) & _stands_out(rgb, plant)
    return _with_colour(rgb, cast, beyond_rim(found, green, longer_side), linked)


def _where_plants_are(
    photo: Photo, rgb: np.ndarray, ground: np.ndarray, green: np.ndarray
) -> Window:
    factor = max(photo.shape) / (OVERVIEW_SIDE if green.any() else 2 * OVERVIEW_SIDE)
    if max(photo.shape) < 3 * OVERVIEW_SIDE:
        return slice(0, photo.shape[0]), slice(0, photo.shape[1])
    logits = net.reduced_logits(rgb, photo.valid, ground, factor)
    pieces = drop_specks(logits > 0, 12, logits > net.SURE, SURE_SHARE_ALONE / 2).view(np.uint8)
    pieces = cv2.resize(pieces, photo.shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)
    window = bounds(pieces | green)
    longest = max(part.stop - part.start for part in window)
    return widened(window, net.MARGIN + longest // 8) if longest else window


def _leaf_coloured(rgb: np.ndarray, cast: np.ndarray) -> np.ndarray:
    """The pixels that are clearly green, yellow, brown, red or purple."""
    red, green, blue = cv2.split(cv2.transform(rgb, np.diag(1 / cast)))
    return np.asarray(cv2.subtract(cv2.max(red, green), cv2.min(green, blue)) >= 2 * COLOURED)


def _leaves_out_colour(rgb: np.ndarray, cast: np.ndarray, plant: np.ndarray) -> bool:
    """Whether much that has a leaf's colour is joined to the plant, well above its pot."""
    rows = bounds(plant)[0]
    above = slice(0, rows.stop - (rows.stop - rows.start) // 6)
    if not plant[above].any():
        return False
    joined = drop_specks(
        _leaf_coloured(rgb[above], cast) | plant[above], 0, plant[above], ANY_PIXEL
    )
    left_out = beyond_rim(joined, plant[above], max(plant.shape))
    return bool(np.count_nonzero(left_out) > LEFT_OUT_SHARE * np.count_nonzero(plant))


def _cut_leaves(
    rgb: np.ndarray, cast: np.ndarray, logits: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """Leaves that lie alone before the backdrop.

    The net finds only the ends of a smooth, straight leaf, so its colour gives the rest.
    """
    # A pot or a stake that is joined to the green plant must not be kept for the plant's high odds.
    pieces = _before_the_backdrop(rgb, drop_specks(_leaf_coloured(rgb, cast), MIN_AREA))
    pieces &= cv2.dilate(own.view(np.uint8), np.ones((5, 5), np.uint8)) == 0
    drop_specks(pieces, MIN_AREA, logits > -net.STEPS, LIKELY_SHARE)
    kept = pieces | own
    drop_strays(kept, CUT_SHARE)
    return pieces & kept


def _before_the_backdrop(rgb: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """The pieces with backdrop nearly all around them, which a part of the frame does not have."""
    if not pieces.any():
        return pieces
    count, found = cv2.connectedComponents(pieces.view(np.uint8))
    labels = np.asarray(found, np.int32)
    blue = cv2.extractChannel(rgb, 2)
    outline = pieces & (cv2.erode(pieces.view(np.uint8), SQUARE) == 0)

    def means(where: np.ndarray, values: np.ndarray) -> np.ndarray:
        sizes = np.bincount(labels[where], minlength=count).clip(1)
        return np.bincount(labels[where], values, count) / sizes

    behind = cv2.dilate(blue, np.ones((9, 9), np.uint8))[outline]
    is_clear = behind > means(pieces, blue[pieces])[labels[outline]] + CONTRAST
    return np.asarray((means(outline, is_clear) >= SURROUNDED)[labels])


def _stands_out(rgb: np.ndarray, plant: np.ndarray) -> np.ndarray:
    """The pixels that are at least half as far from the backdrop as the leaf beside them is.

    That is where the edge of a blurred leaf lies. Any tissue absorbs blue.
    """
    blue, around = cv2.extractChannel(rgb, 2), np.ones((5, 5), np.uint8)
    behind, leaf = cv2.dilate(blue, around), cv2.erode(np.where(plant, blue, 255), around)
    inside = cv2.erode(plant.view(np.uint8), around).view(bool)
    return inside | (blue <= cv2.addWeighted(behind, 0.5, leaf, 0.5, 0))


def _with_colour(
    rgb: np.ndarray, cast: np.ndarray, pieces: np.ndarray, linked: np.ndarray
) -> np.ndarray:
    """The pieces that have enough colour to be tissue.

    Wire has none, and a pot's rim at most a trace. A trace is enough for a stalk: a piece that is
    linked to the plant and is not horizontal.
    """
    chroma = np.zeros(pieces.shape, np.uint8)
    chroma[pieces] = np.ptp(rgb[pieces] / cast, axis=1).clip(0, 255)
    tinted = drop_specks(pieces & linked, 0, chroma >= TINT, TINTED_SHARE)
    level = cv2.morphologyEx(tinted.view(np.uint8), cv2.MORPH_OPEN, LEVEL)
    drop_specks(tinted, 0, level == 0, 2 / 3)
    return tinted | drop_specks(pieces, 0, chroma >= COLOURED, COLOURED_SHARE)
