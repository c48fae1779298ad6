"""Samples of an image's pixels, by which its bands, its units and its soil are judged."""

import math
from collections.abc import Sequence

import numpy as np

from cropline.methods.plots.images import Raster
from cropline.methods.plots.plot_groups import window_sizes
from cropline.methods.plots.rasters import Window

WHOLE_SAMPLE_PIXELS = 2_000_000  # a smaller image is its own sample
PIXELS_PER_SAMPLE_WINDOW = 1_500_000
SAMPLE_SHAPE = 64, 256  # of one window
SAMPLE_PIXELS = 60_000  # that are kept of all the windows


def spread_windows(image: Window) -> list[Window]:
    """Small windows all over an image, to judge its numbers and its soil by.

    They depend on the image's size alone, and each lies within one tile of a usual file.
    """
    if image.size <= WHOLE_SAMPLE_PIXELS:
        return [image]
    (height, width), (high, wide) = image.shape, SAMPLE_SHAPE
    count = min(max(image.size / PIXELS_PER_SAMPLE_WINDOW, 36), 256)
    rows = max(round(math.sqrt(count * height / width)), 1)
    columns, windows = math.ceil(count / rows), set()
    for row, column in np.ndindex(rows, columns):
        # Each row of windows is staggered, so that they do not all fall on the same alleys.
        across = (column + (0.5 + 0.618 * row) % 1) / columns
        top, left = int((row + 0.5) / rows * height), int(across * width)
        top, left = top - top % high, left - left % wide
        windows.add(Window(top, left, top + high, left + wide).within(image))
    return sorted(windows)


def sample_windows(windows: np.ndarray, count: int = 48) -> list[Window]:
    """Small windows spread over the plots, whatever their order."""
    seen = np.unique(windows[window_sizes(windows) > 0], axis=0)
    samples = set()
    for n in range(count if len(seen) else 0):
        plot = Window(*seen[n * len(seen) // count].tolist())
        # Steps of irrational shares spread evenly.
        top = plot.top + int(n * 0.7548777 % 1 * max(plot.shape[0] - 7, 0))
        left = plot.left + int(n * 0.5698403 % 1 * max(plot.shape[1] - 127, 0))
        samples.add(Window(top, left, top + 8, left + 128).within(plot))
    return sorted(samples)


def read_sample(raster: Raster, windows: Sequence[Window]) -> tuple[np.ndarray, np.ndarray]:
    """At most SAMPLE_PIXELS of these windows as (bands, pixels), and where the file shows them."""
    parts = [raster.read(window) for window in windows]
    stored = np.hstack([values.reshape(len(values), -1) for values, _ in parts])
    shown = [np.ones(v[0].size, bool) if mask is None else mask.ravel() for v, mask in parts]
    picks = slice(None) if stored.shape[1] <= SAMPLE_PIXELS else _scattered(stored.shape[1])
    return stored[:, picks], np.concatenate(shown)[picks]


def _scattered(size: int) -> np.ndarray:
    """Steps of the golden ratio, which cannot fall in with the rhythm of crop rows."""
    return np.sort(np.arange(SAMPLE_PIXELS) * 0.6180339887498949 % 1 * size).astype(np.intp)
