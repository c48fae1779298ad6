"""Each row's nearest rows, in time that grows in step with the table."""

from collections.abc import Iterator

import numpy as np

from cropline.progress import Progress, silent

CELL_ROWS = 128
CELLS_AT_ONCE = 16  # that share one pass over the table
CANDIDATES = 8192  # rows compared with each cell's. In a table no longer, the search is exact


def nearest_rows(
    rows: np.ndarray, count: int, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """The positions and distances of each row itself, then of its nearest in order.

    The table is cut into small cells of similar rows, and a cell's neighbours are sought among
    the rows nearest to its centre.
    """
    rows = rows - rows.mean(axis=0, dtype=float)
    half_squares = np.einsum("ij,ij->i", rows, rows) / 2
    indices = np.empty((len(rows), count), np.int32)
    distances = np.empty((len(rows), count), np.float32)
    cells = list(_cells(rows, np.arange(len(rows))))
    for done, (cell, candidates) in enumerate(_with_candidates(rows, half_squares, cells)):
        progress(done / len(cells))
        # Half the squared distance, less the row's own half square, which changes no order.
        sort_keys = -rows[cell] @ rows.take(candidates, axis=0).T
        sort_keys += half_squares[candidates]
        sort_keys[np.arange(len(cell)), np.searchsorted(candidates, cell)] = -np.inf
        best = np.argpartition(sort_keys, count - 1)[:, :count]
        best = np.take_along_axis(best, np.take_along_axis(sort_keys, best, 1).argsort(), 1)
        half_distances = np.take_along_axis(sort_keys, best, 1) + half_squares[cell, None]
        indices[cell], distances[cell] = (
            candidates[best],
            np.sqrt(2 * np.maximum(half_distances, 0)),
        )
    return indices, distances


def _with_candidates(
    rows: np.ndarray, half_squares: np.ndarray, cells: list[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each cell, with its own rows and the others that are nearest to its centre, in row order."""
    last = min(CANDIDATES, len(rows)) - 1
    for first in range(0, len(cells), CELLS_AT_ONCE):
        batch = cells[first : first + CELLS_AT_ONCE]
        centres = np.array([rows[cell].mean(axis=0) for cell in batch])
        for cell, products in zip(batch, centres @ rows.T, strict=True):
            from_centre = half_squares - products
            from_centre[cell] = -np.inf
            yield cell, np.sort(np.argpartition(from_centre, last)[: last + 1])


def _cells(rows: np.ndarray, members: np.ndarray) -> Iterator[np.ndarray]:
    """Halves of halves, each cut across the direction in which its rows spread most."""
    if len(members) <= CELL_ROWS:
        yield members
        return
    centred = rows[members]
    centred -= centred.mean(axis=0)
    along = centred @ centred[0]
    for _ in range(3):  # power iteration
        along = centred @ (along @ centred / (abs(along).max() or 1))
    ordered = members[np.argsort(along)]
    del centred
    for half in np.array_split(ordered, 2):
        yield from _cells(rows, half)
