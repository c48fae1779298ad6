"""The empty border of a mosaic that does not mark it.

It is one fill, pure black or pure white, that runs along the image's edge, and all the fill that is
joined to that. Shadow and glare inside the field are not joined to it.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import product

import numpy as np

from cropline.methods.plots.rasters import Window

ALONG = 32  # pixels of the image's edge; a shadow that the edge happens to cut has fewer
CELL = 256
CACHED_PIXELS = 32_000_000

Area = tuple[Window, int]  # a cell of the image, and the number of a joined area of fill in it


def fills(dtype: np.dtype) -> tuple[float, ...]:
    return (0, 1, 255, 65535) if dtype.kind == "f" else (0, np.iinfo(dtype).max)


def fills_at_rim(stored: np.ndarray, bands: list[int], valid: np.ndarray) -> list[float]:
    """The fills that valid pixels have at a window's rim, which any border in it must cross."""
    rim = np.concatenate([stored[:, 0], stored[:, -1], stored[..., 0], stored[..., -1]], 1)[bands]
    plain = (rim == rim[0]).all(axis=0)
    if not plain.any():
        return []
    plain &= np.hstack([valid[0], valid[-1], valid[:, 0], valid[:, -1]])
    return [fill for fill in fills(stored.dtype) if fill in rim[0, plain]]


class Border:
    """Follows the fill outwards from where it is met, so only a little of the image is read."""

    def __init__(self, filled: Callable[[Window], np.ndarray], image: Window, tiled: bool) -> None:
        self._filled, self._image = filled, image
        # Cells are multiples of ALONG, so that the file's layout has no say in what is found.
        self._cell = (CELL, CELL) if tiled else (ALONG, image.right)
        self._known: dict[Area, bool] = {}
        self._rims = cache(self._find_rims)
        self._links = cache(self._find_links)
        held = CACHED_PIXELS // (self._cell[0] * self._cell[1])
        self._labels = lru_cache(held // 4 + 1)(self._find_labels)
        self._mask = lru_cache(held + 1)(self._find_mask)

    def among(self, filled: np.ndarray, window: Window, step: int) -> np.ndarray:
        """Which of the filled pixels, in every `step`-th row and column of a window, are border."""
        found = np.zeros_like(filled)
        rows, columns = np.arange(*window[::2], step), np.arange(*window[1::2], step)
        for cell in self._cells(window):
            down, across = (
                slice(*rows.searchsorted(cell[::2])),
                slice(*columns.searchsorted(cell[1::2])),
            )
            if filled[down, across].any():
                top, left = rows[down.start] - cell.top, columns[across.start] - cell.left
                part = found[down, across]
                part[:] = self._mask(cell)[top::step, left::step][: len(part), : part.shape[1]]
        return found & filled

    def _cells(self, window: Window) -> Iterator[Window]:
        (top, left, bottom, right), (high, wide) = window.within(self._image), self._cell
        rows, columns = (
            range(top - top % high, bottom, high),
            range(left - left % wide, right, wide),
        )
        for y, x in product(rows, columns) if top < bottom and left < right else ():
            yield Window(y, x, y + high, x + wide).within(self._image)

    def _find_labels(self, cell: Window) -> np.ndarray:
        from scipy import ndimage  # slow to load, and few mosaics need it

        filled = self._filled(cell)
        return filled.view(np.uint8) if filled.all() else ndimage.label(filled)[0]

    def _find_rims(self, cell: Window) -> tuple[np.ndarray, ...]:
        """In the order of a window's numbers: top, left, bottom and right."""
        labels = self._labels(cell)
        return tuple(rim.copy() for rim in (labels[0], labels[:, 0], labels[-1], labels[:, -1]))

    def _find_links(self, cell: Window) -> dict[int, set[Area]]:
        """For each area of a cell, those that it touches in the cells around."""
        links, (top, left, bottom, right) = defaultdict(set), cell
        beyond = (
            Window(top - 1, left, top, right),
            Window(top, left - 1, bottom, left),
            Window(bottom, left, bottom + 1, right),
            Window(top, right, bottom, right + 1),
        )
        for side, rim in enumerate(self._rims(cell)):
            if cell[side] == self._image[side]:
                runs = rim[: rim.size - rim.size % ALONG].reshape(-1, ALONG)
                self._known |= {(cell, area): True for area in runs[runs.all(axis=1), 0].tolist()}
            for other in self._cells(beyond[side]) if rim.any() else ():
                pairs = np.column_stack([rim, self._rims(other)[side - 2]])
                for ours, theirs in set(map(tuple, pairs[pairs.all(axis=1)].tolist())):
                    links[ours].add((other, theirs))
        return links

    def _find_mask(self, cell: Window) -> np.ndarray:
        labels = self._labels(cell)
        at_rim = set(np.concatenate(self._rims(cell)).tolist()) - {0}
        return np.isin(labels, [area for area in at_rim if self._is_border((cell, area))])

    def _is_border(self, start: Area) -> bool:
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
