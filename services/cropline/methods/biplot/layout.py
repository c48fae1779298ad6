"""UMAP's gradient descent, for two dimensions.

The steps are umap-learn's, whose time goes into raising each distance to a power. Here the two
forces are looked up in tables.
"""

import numba
import numpy as np
from scipy.sparse import coo_matrix

from cropline.progress import Progress, silent

NEGATIVE_SAMPLES = 5
LONGEST_STEP = np.float32(4)
# A table is indexed by the leading bits of a squared distance: 64 entries to each doubling.
DROPPED_BITS = np.uint32(17)


def lay_out(
    graph: coo_matrix,
    start: np.ndarray,
    curve: tuple[float, float],
    n_epochs: int,
    seed: int,
    progress: Progress = silent,
) -> np.ndarray:
    """Points that are near where `graph` joins them. Nearness is 1 / (1 + a d^2b), by `curve`."""
    random = np.random.default_rng(seed)
    points = np.array(start, np.float32, order="C")
    pull, push = _forces(*curve)
    # Shuffled, so that a step need not wait for the one before to move the same point.
    order = random.permutation(graph.nnz)
    edges = np.column_stack([graph.row, graph.col]).astype(np.uint32)[order]
    # An edge is due whenever its phase wraps round, so as often as its weight says.
    rates = (graph.data[order] / graph.data.max() * np.iinfo(np.uint16).max).astype(np.uint16)
    phases = random.integers(2**16, size=len(rates), dtype=np.uint16)
    for epoch in range(n_epochs):
        progress(epoch / n_epochs, "Laying out the map")
        phases += rates
        due = np.flatnonzero(phases < rates)
        # Squared, since the map keeps more neighbours when it has longer to settle.
        pace = np.float32((1 - epoch / n_epochs) ** 2)
        state = random.integers(2**64, dtype=np.uint64)
        _epoch(points, edges.take(due, axis=0), pull, push, pace, state)
    return points


def _forces(a: float, b: float) -> tuple[np.ndarray, np.ndarray]:
    """What a point's offset from another is multiplied by: for a neighbour, and for a stranger."""
    middles = (2 * np.arange(2 ** (32 - DROPPED_BITS), dtype=np.uint32) + 1) << DROPPED_BITS - 1
    with np.errstate(invalid="ignore"):
        squares = np.nan_to_num(middles.view(np.float32).astype(float)).clip(1e-20, 1e20)
    remoteness = 1 + a * squares**b
    pull = -2 * a * b * squares ** (b - 1) / remoteness
    push = 2 * b / ((0.001 + squares) * remoteness)
    return pull.astype(np.float32), push.astype(np.float32)


@numba.njit(cache=True, nogil=True)
def _epoch(
    points: np.ndarray,
    edges: np.ndarray,
    pull: np.ndarray,
    push: np.ndarray,
    pace: np.float32,
    state: np.uint64,
) -> None:
    count, half = np.uint64(len(points)), np.uint64(32)
    for edge in range(len(edges)):
        head, tail = edges[edge, 0], edges[edge, 1]
        x, y = points[head, 0], points[head, 1]
        dx, dy = _step(x - points[tail, 0], y - points[tail, 1], pull)
        points[tail, 0] -= pace * dx
        points[tail, 1] -= pace * dy
        x, y = x + pace * dx, y + pace * dy
        dx = dy = np.float32(0)
        for _ in range(NEGATIVE_SAMPLES):
            state = state * np.uint64(6364136223846793005) + np.uint64(1)  # Knuth's generator
            other = (state >> half) * count >> half
            away = _step(x - points[other, 0], y - points[other, 1], push)
            dx, dy = dx + away[0], dy + away[1]
        points[head, 0], points[head, 1] = x + pace * dx, y + pace * dy


@numba.njit(inline="always")
def _step(dx: np.float32, dy: np.float32, forces: np.ndarray) -> tuple[np.float32, np.float32]:
    force = forces[np.float32(dx * dx + dy * dy).view(np.uint32) >> DROPPED_BITS]
    return (
        min(max(force * dx, -LONGEST_STEP), LONGEST_STEP),
        min(max(force * dy, -LONGEST_STEP), LONGEST_STEP),
    )
