"""Share plots out into compact groups, each of which is read from the file in one go."""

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


def window_sizes(windows: np.ndarray) -> np.ndarray:
    return (windows[:, 2] - windows[:, 0]) * (windows[:, 3] - windows[:, 1])


class PlotGroup(NamedTuple):
    plots: np.ndarray  # their numbers
    cell: Window  # its share of the image; the cells of all groups tile it, whatever lies in them


def group_plots(
    windows: np.ndarray, image: Window, pixel_bytes: int, tiled: bool
) -> list[PlotGroup]:
    """Halve the plots again and again, until each group is little work and fits in memory.

    Plots off the image are in no group. A large plot is alone in its group, which has no cell.
    """
    size = window_sizes(windows)
    found = [PlotGroup(plot, NOWHERE) for plot in np.flatnonzero(size > LARGE_PIXELS)[:, None]]
    pending = [PlotGroup(np.flatnonzero((size > 0) & (size <= LARGE_PIXELS)), image)]
    while pending:
        plots, cell = pending.pop()
        region = region_to_hold(windows[plots], tiled)
        small = size[plots].sum() <= GROUP_PIXELS and len(plots) <= GROUP_PLOTS
        held_bytes = region.size * pixel_bytes if region else 0
        if len(plots) < 2 or (small and held_bytes <= HELD_BYTES):
            tops, lefts = windows[plots, 0], windows[plots, 1]
            found.append(PlotGroup(plots[np.lexsort((lefts, tops))], cell))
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


def region_to_hold(windows: np.ndarray, tiled: bool) -> Window | None:
    """The window around a group, unless reading each plot by itself is cheaper."""
    if len(windows) < 2:
        return None
    region = Window.around(windows)
    return None if tiled and 3 * window_sizes(windows).sum() < region.size else region
