"""Share plots out into compact groups, each of which is read from the file in one go."""

import numpy as np

from cropline.methods.plots.rasters import Window

LARGE_PIXELS = 1_100_000  # a larger plot is taken in pieces
PIECE_PIXELS = 100_000  # whose indices fit in the processor's cache
GROUP_PIXELS = 20_000_000  # about two seconds of work
GROUP_PLOTS = 4000
MOST_PARTS = 32  # of one plot, roughly: what each part hands on takes some megabytes
HELD_BYTES = 64_000_000  # of stored numbers, decoded at a time


def sizes(windows: np.ndarray) -> np.ndarray:
    return (windows[:, 2] - windows[:, 0]) * (windows[:, 3] - windows[:, 1])


def groups(windows: np.ndarray, pixel_bytes: int, tiled: bool) -> list[np.ndarray]:
    """The numbers of the plots in each group. Plots off the image are in none."""
    size = sizes(windows)
    found = list(np.flatnonzero(size > LARGE_PIXELS)[:, None])
    pending = [np.flatnonzero((size > 0) & (size <= LARGE_PIXELS))]
    while pending:
        plots = pending.pop()
        if not len(plots):
            continue
        region = region_to_hold(windows[plots], tiled)
        small = size[plots].sum() <= GROUP_PIXELS and len(plots) <= GROUP_PLOTS
        if len(plots) == 1 or (
            small and (region.size if region else 0) * pixel_bytes <= HELD_BYTES
        ):
            found.append(plots[np.lexsort(windows[plots].T[1::-1])])
            continue
        rows, columns = np.ptp(windows[plots, :2], axis=0)
        # Strips span the image, so a cut between columns has both halves decode the same ones.
        by_rows = rows >= (columns if tiled else np.median(windows[plots, 2] - windows[plots, 0]))
        pending += np.array_split(plots[np.argsort(windows[plots, 0 if by_rows else 1])], 2)[::-1]
    return found


def parts(window: Window) -> list[Window]:
    """A plot's window as bands of rows, for a task each."""
    return list(window.strips(max(GROUP_PIXELS, LARGE_PIXELS, 2 * window.size // MOST_PARTS)))


def clipped(windows: np.ndarray, outer: Window) -> np.ndarray:
    return np.clip(windows, outer[:2] * 2, outer[2:] * 2)


def region_to_hold(windows: np.ndarray, tiled: bool) -> Window | None:
    """The window around a group, unless reading each plot by itself is cheaper."""
    region = Window.around(windows)
    scattered = tiled and 3 * sizes(windows).sum() < region.size
    return None if scattered or len(windows) == 1 else region


def sample_windows(windows: np.ndarray, count: int = 48) -> list[Window]:
    """Small windows spread over the plots, whatever their order, to judge a file's numbers by."""
    seen = np.unique(windows[sizes(windows) > 0], axis=0)
    samples = set()
    for n in range(count if len(seen) else 0):
        plot = Window(*seen[n * len(seen) // count].tolist())
        # Steps of irrational shares spread evenly.
        top = plot.top + int(n * 0.7548777 % 1 * max(plot.shape[0] - 7, 0))
        left = plot.left + int(n * 0.5698403 % 1 * max(plot.shape[1] - 127, 0))
        samples.add(Window(top, left, top + 8, left + 128).within(plot))
    return sorted(samples)
