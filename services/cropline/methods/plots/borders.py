"""Find the empty border of a mosaic that does not mark it as nodata.

A border is pure black or pure white (its "fill"). It runs along a stretch of the image's edge, and
takes in all pixels of that fill which are joined to the stretch. Shadow and glare inside the field
are not joined to it.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import product

import numpy as np

from cropline.methods.plots.rasters import Window

EDGE_RUN = 32  # pixels of fill along the image's edge; a shadow that the edge cuts has fewer
CELL = 256
CACHED_PIXELS = 32_000_000

Area = tuple[Window, int]  # a cell of the image, and the number of a joined area of fill in it


def fill_values(dtype: np.dtype) -> tuple[float, ...]:
    """The numbers that pure black and pure white may have in a band of this type."""
    return (0, 1, 255, 65535) if dtype.kind == "f" else (0, np.iinfo(dtype).max)


def fills_at_rim(stored: np.ndarray, bands: list[int], valid: np.ndarray) -> list[float]:
    """The fills that valid pixels have at a window's rim, which any border in it must cross."""
    rim = np.concatenate([stored[:, 0], stored[:, -1], stored[..., 0], stored[..., -1]], 1)[bands]
    plain = (rim == rim[0]).all(axis=0)
    if not plain.any():
        return []
    plain &= np.hstack([valid[0], valid[-1], valid[:, 0], valid[:, -1]])
    return [fill for fill in fill_values(stored.dtype) if fill in rim[0, plain]]


class Border:
    """A flood fill that goes cell by cell from where fill is met towards the image's edge.

    So only a little of the image is read. `filled` tells which pixels of a window hold the fill.
    """

    def __init__(self, filled: Callable[[Window], np.ndarray], image: Window, tiled: bool) -> None:
        self._filled, self._image = filled, image
        # Cells are multiples of EDGE_RUN, so that the file's layout has no say in what is found.
        self._cell = (CELL, CELL) if tiled else (EDGE_RUN, image.right)
        self._known: dict[Area, bool] = {}
        self._rims = cache(self._find_rims)
        self._links = cache(self._find_links)
        held = CACHED_PIXELS // (self._cell[0] * self._cell[1])
        self._labels = lru_cache(held // 4 + 1)(self._find_labels)
        self._mask = lru_cache(held + 1)(self._find_mask)

    def among(self, filled: np.ndarray, window: Window, step: int) -> np.ndarray:
        """Which of the filled pixels, in every `step`-th row and column of a window, are border."""
        found = np.zeros_like(filled)
        rows = np.arange(window.top, window.bottom, step)
        columns = np.arange(window.left, window.right, step)
        for cell in self._cells(window):
            down = slice(*rows.searchsorted((cell.top, cell.bottom)))
            across = slice(*columns.searchsorted((cell.left, cell.right)))
            if filled[down, across].any():
                top, left = rows[down.start] - cell.top, columns[across.start] - cell.left
                part = found[down, across]
                part[:] = self._mask(cell)[top::step, left::step][: len(part), : part.shape[1]]
        return found & filled

    def _cells(self, window: Window) -> Iterator[Window]:
        """The cells that a window touches."""
        inside = window.within(self._image)
        if not inside.size:
            return
        height, width = self._cell
        tops = range(inside.top - inside.top % height, inside.bottom, height)
        lefts = range(inside.left - inside.left % width, inside.right, width)
        for top, left in product(tops, lefts):
            yield Window(top, left, top + height, left + width).within(self._image)

    def _find_labels(self, cell: Window) -> np.ndarray:
        from scipy import ndimage  # slow to load, and few mosaics need it

        filled = self._filled(cell)
        return filled.view(np.uint8) if filled.all() else ndimage.label(filled)[0]

    def _find_rims(self, cell: Window) -> tuple[np.ndarray, ...]:
        """The labels along a cell's top, left, bottom and right, which is a `Window`'s order."""
        labels = self._labels(cell)
        return tuple(rim.copy() for rim in (labels[0], labels[:, 0], labels[-1], labels[:, -1]))

    def _find_links(self, cell: Window) -> dict[int, set[Area]]:
        """For each area of a cell, those that it touches in the cells around."""
        links = defaultdict(set)
        top, left, bottom, right = cell
        beyond = (
            Window(top - 1, left, top, right),
            Window(top, left - 1, bottom, left),
            Window(bottom, left, bottom + 1, right),
            Window(top, right, bottom, right + 1),
        )
        for side, rim in enumerate(self._rims(cell)):
            if cell[side] == self._image[side]:
                runs = rim[: rim.size - rim.size % EDGE_RUN].reshape(-1, EDGE_RUN)
                self._known |= {(cell, area): True for area in runs[runs.all(axis=1), 0].tolist()}
            if not rim.any():
                continue
            opposite = (side + 2) % 4
            for other in self._cells(beyond[side]):
                pairs = np.column_stack([rim, self._rims(other)[opposite]])
                for ours, theirs in set(map(tuple, pairs[pairs.all(axis=1)].tolist())):
                    links[ours].add((other, theirs))
        return links

    def _find_mask(self, cell: Window) -> np.ndarray:
        labels = self._labels(cell)
        at_rim = set(np.concatenate(self._rims(cell)).tolist()) - {0}
        return np.isin(labels, [area for area in at_rim if self._is_border((cell, area))])

    def _is_border(self, start: Area) -> bool:
        """Whether an area is joined to a run of fill on the image's edge."""
        met, pending, verdict = {start}, [(0, start)], False
        while pending:
            cell, number = area = heapq.heappop(pending)[1]
            joined = self._links(cell)[number]
            if area in self._known:
                verdict = self._known[area]
                break
            for other in joined - met:
                # The nearest to the image's edge first.
                gap = min(abs(a - b) for a, b in zip(other[0], self._image, strict=True))
                heapq.heappush(pending, (-1 if other in self._known else gap, other))
            met |= joined
        self._known |= dict.fromkeys(met, verdict)
        return verdict
