"""The net that ships with Cropline: each pixel's odds of being plant, whatever its colour."""

import math
import threading
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from cropline.methods.segmentation.masks import Window, mean_width, resized
from cropline.methods.segmentation.net_inputs import relative_colours

WEIGHTS = Path(__file__).with_name("weights") / "plant_net.onnx"
STRIDE = 16  # sides must be multiples of this, and tiles begin on them so that they agree
MARGIN = 64  # pixels around a tile; what lies further away hardly changes a logit
TILE_PIXELS = 730_000  # the net's layers take about 130 bytes a pixel
STEPS = 8  # logits are stored as whole numbers, with this many to 1
SURE = 2 * STEPS  # a chance of 88%
SMALLEST_SIDE = 192  # of a reduced picture
WIDEST_LEAF, NARROWEST_LEAF = 32, 10  # mean widths in pixels, at which the net is at its best

_loaded = threading.local()  # a net holds its layers' values, so threads cannot share one


def plant_logits(rgb: np.ndarray, valid: np.ndarray | None, ground: np.ndarray) -> np.ndarray:
    """The logarithm of each pixel's odds, times STEPS, as int8. Above 0 is plant.

    Parameters
    ----------
    rgb : 8-bit colours.
    valid : The pixels that count; None for all.
    ground : From `ground_colour`.
    """
    logits = np.empty(rgb.shape[:2], np.int8)
    for seen, kept, inner in _tiles(len(rgb), rgb.shape[1]):
        colours = relative_colours(rgb[seen], ground)
        if valid is not None:
            colours[~valid[seen]] = 0
        logits[kept] = _run(colours, ground)[inner]
    return logits


def logits_at_any_size(rgb: np.ndarray, valid: np.ndarray | None, ground: np.ndarray) -> np.ndarray:
    """As `plant_logits`, but a picture of wide leaves is reduced first, which is also quicker."""
    sides = rgb.shape[:2]
    if (first := min(_power_of_two(min(sides) / SMALLEST_SIDE), 4)) < 4:
        return plant_logits(rgb, valid, ground)
    logits = reduced_logits(rgb, valid, ground, first)
    # Thin leaves vanish from a reduced picture, and what is left of them measures about 3 pixels.
    width = first * mean_width(logits > 0)
    factor = _power_of_two(min(width / NARROWEST_LEAF, min(sides) / SMALLEST_SIDE))
    if factor == 1:
        return plant_logits(rgb, valid, ground)
    if not first <= factor <= first * WIDEST_LEAF / NARROWEST_LEAF:
        logits = reduced_logits(rgb, valid, ground, factor)
    return enlarged(logits, sides)


def reduced_logits(
    rgb: np.ndarray, valid: np.ndarray | None, ground: np.ndarray, factor: float
) -> np.ndarray:
    size = [max(round(side / factor), 1) for side in rgb.shape[1::-1]]
    if valid is not None:
        valid = resized(valid, size)
    return plant_logits(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), valid, ground)


def enlarged(logits: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    # OpenCV interpolates unsigned bytes only.
    shifted = cv2.resize(logits.view(np.uint8) ^ 128, shape[::-1], interpolation=cv2.INTER_LINEAR)
    return np.bitwise_xor(shifted, 128, out=shifted).view(np.int8)


def _power_of_two(most: float) -> int:
    return 1 << int(math.log2(max(most, 1)))


def _tiles(height: int, width: int) -> Iterator[tuple[Window, Window, Window]]:
    """For each tile: its window with the margin, without it, and the second within the first."""
    n_rows = n_columns = 1
    while height / n_rows * width / n_columns > TILE_PIXELS:
        if height / n_rows > width / n_columns:
            n_rows += 1
        else:
            n_columns += 1
    for rows in _spans(height, n_rows):
        for columns in _spans(width, n_columns):
            seen, kept, inner = zip(rows, columns, strict=True)
            yield seen, kept, inner


def _spans(length: int, count: int) -> Iterator[tuple[slice, slice, slice]]:
    step = math.ceil(length / count / STRIDE) * STRIDE
    for start in range(0, length, step):
        first, end = max(start - MARGIN, 0), min(start + step, length)
        yield slice(first, end + MARGIN), slice(start, end), slice(start - first, end - first)


def _run(colours: np.ndarray, ground: np.ndarray) -> np.ndarray:
    if not hasattr(_loaded, "net"):
        _loaded.net = cv2.dnn.readNetFromONNX(str(WEIGHTS))
    below, right = (-side % STRIDE for side in colours.shape[:2])
    colours = cv2.copyMakeBorder(colours, 0, below, 0, right, cv2.BORDER_REFLECT)
    rows, columns = (side // 2 for side in colours.shape[:2])
    _loaded.net.setInput(np.array(cv2.split(colours))[None], "colours")
    _loaded.net.setInput(np.repeat(ground, rows * columns).reshape(1, 3, rows, columns), "ground")
    blocks = np.ceil(np.clip(STEPS * _loaded.net.forward(), -127, 127)).astype(np.int8)
    return blocks.reshape(2, 2, rows, columns).transpose(2, 0, 3, 1).reshape(2 * rows, 2 * columns)
