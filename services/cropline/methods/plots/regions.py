"""Share plots out into compact groups, each of which is read from the file in one go."""

import math
from typing import NamedTuple

import numpy as np

from cropline.methods.plots.rasters import Window

LARGE_PIXELS = 1_100_000  # a larger plot is taken in pieces
PIECE_PIXELS = 100_000  # whose indices fit in the processor's cache
GROUP_PIXELS = 20_000_000  # under a second of work
GROUP_PLOTS = 4000
MOST_PARTS = 32  # of one plot, roughly: what each part hands on takes some megabytes
HELD_BYTES = 64_000_000  # of stored numbers, decoded at a time
NOWHERE = Window(0, 0, 0, 0)
WHOLE_SAMPLE_PIXELS = 2_000_000  # a smaller image is its own sample
PIXELS_PER_SAMPLE_WINDOW = 1_500_000
SAMPLE_SHAPE = 64, 256


def sizes(windows: np.ndarray) -> np.ndarray:
    return (windows[:, 2] - windows[:, 0]) * (windows[:, 3] - windows[:, 1])


class PlotGroup(NamedTuple):
    plots: np.ndarray  # their numbers
    cell: Window  # its share of the image; the cells of all groups tile it, whatever lies in them


def groups(windows: np.ndarray, image: Window, pixel_bytes: int, tiled: bool) -> list[PlotGroup]:
    """Plots off the image are in no group. A large plot is alone in its group, and has no cell."""
    size = sizes(windows)
    found = [PlotGroup(plot, NOWHERE) for plot in np.flatnonzero(size > LARGE_PIXELS)[:, None]]
    pending = [PlotGroup(np.flatnonzero((size > 0) & (size <= LARGE_PIXELS)), image)]
    while pending:
        plots, cell = pending.pop()
        region = region_to_hold(windows[plots], tiled)
        small = size[plots].sum() <= GROUP_PIXELS and len(plots) <= GROUP_PLOTS
        if len(plots) < 2 or (small and (region.size if region else 0) * pixel_bytes <= HELD_BYTES):
            found.append(PlotGroup(plots[np.lexsort(windows[plots].T[1::-1])], cell))
            continue
        rows, columns = np.ptp(windows[plots, :2], axis=0)
        # Strips span the image, so a cut between columns has both halves decode the same ones.
        by_rows = rows >= (columns if tiled else np.median(windows[plots, 2] - windows[plots, 0]))
        axis = 0 if by_rows else 1
        first, second = np.array_split(plots[np.argsort(windows[plots, axis], kind="stable")], 2)
        cut = int(windows[second[0], axis])
        before = cell._replace(bottom=cut) if by_rows else cell._replace(right=cut)
        after = cell._replace(top=cut) if by_rows else cell._replace(left=cut)
        pending += [PlotGroup(second, after), PlotGroup(first, before)]
    return found


def parts(window: Window) -> list[Window]:
    """A plot's window as bands of rows, for a task each."""
    return list(window.strips(max(GROUP_PIXELS, LARGE_PIXELS, 2 * window.size // MOST_PARTS)))


def clipped(windows: np.ndarray, outer: Window) -> np.ndarray:
    return np.clip(windows, outer[:2] * 2, outer[2:] * 2)


def region_to_hold(windows: np.ndarray, tiled: bool) -> Window | None:
    """The window around a group, unless reading each plot by itself is cheaper."""
    if len(windows) < 2:
        return None
    region = Window.around(windows)
    return None if tiled and 3 * sizes(windows).sum() < region.size else region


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
    seen = np.unique(windows[sizes(windows) > 0], axis=0)
    samples = set()
    for n in range(count if len(seen) else 0):
        plot = Window(*seen[n * len(seen) // count].tolist())
        # Steps of irrational shares spread evenly.
        top = plot.top + int(n * 0.7548777 % 1 * max(plot.shape[0] - 7, 0))
        left = plot.left + int(n * 0.5698403 % 1 * max(plot.shape[1] - 127, 0))
        samples.add(Window(top, left, top + 8, left + 128).within(plot))
    return sorted(samples)
