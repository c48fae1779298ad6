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
    """Move the points from `start` until those that `graph` joins lie close together.

    `curve` holds a and b of UMAP's similarity at a distance d, which is 1 / (1 + a d^2b).
    """
    random = np.random.default_rng(seed)
    points = np.array(start, np.float32, order="C")
    attraction, repulsion = _force_tables(*curve)
    # Shuffled, so that a step need not wait for the one before to move the same point.
    order = random.permutation(graph.nnz)
    edges = np.column_stack([graph.row, graph.col]).astype(np.uint32)[order]
    # An edge is sampled whenever its phase overflows, which is in proportion to its weight.
    rates = (graph.data[order] / graph.data.max() * np.iinfo(np.uint16).max).astype(np.uint16)
    phases = random.integers(2**16, size=len(rates), dtype=np.uint16)
    for epoch in range(n_epochs):
        progress(epoch / n_epochs, "Laying out the map")
        phases += rates
        due = np.flatnonzero(phases < rates)
        # Squared, since the map keeps more neighbours when it has longer to settle.
        learning_rate = np.float32((1 - epoch / n_epochs) ** 2)
        state = random.integers(2**64, dtype=np.uint64)
        _epoch(points, edges.take(due, axis=0), attraction, repulsion, learning_rate, state)
    return points


def _force_tables(a: float, b: float) -> tuple[np.ndarray, np.ndarray]:
    """The factors on an offset between two points, by its square: attraction, and repulsion."""
    # The bits of the float32 in the middle of each entry's range.
    middles = (2 * np.arange(2 ** (32 - DROPPED_BITS), dtype=np.uint32) + 1) << DROPPED_BITS - 1
    with np.errstate(invalid="ignore"):
        squares = np.nan_to_num(middles.view(np.float32).astype(float)).clip(1e-20, 1e20)
    inverse_similarity = 1 + a * squares**b
    attraction = -2 * a * b * squares ** (b - 1) / inverse_similarity
    repulsion = 2 * b / ((0.001 + squares) * inverse_similarity)
    return attraction.astype(np.float32), repulsion.astype(np.float32)


@numba.njit(cache=True, nogil=True)
def _epoch(
    points: np.ndarray,
    edges: np.ndarray,
    attraction: np.ndarray,
    repulsion: np.ndarray,
    learning_rate: np.float32,
    state: np.uint64,
) -> None:
    count, half = np.uint64(len(points)), np.uint64(32)
    for edge in range(len(edges)):
        head, tail = edges[edge, 0], edges[edge, 1]
        x, y = points[head, 0], points[head, 1]
        dx, dy = _step(x - points[tail, 0], y - points[tail, 1], attraction)
        points[tail, 0] -= learning_rate * dx
        points[tail, 1] -= learning_rate * dy
        x, y = x + learning_rate * dx, y + learning_rate * dy
        dx = dy = np.float32(0)
        for _ in range(NEGATIVE_SAMPLES):
            state = state * np.uint64(6364136223846793005) + np.uint64(1)  # Knuth's generator
            other = (state >> half) * count >> half
            away = _step(x - points[other, 0], y - points[other, 1], repulsion)
            dx, dy = dx + away[0], dy + away[1]
        points[head, 0], points[head, 1] = x + learning_rate * dx, y + learning_rate * dy


@numba.njit(inline="always")
def _step(dx: np.float32, dy: np.float32, forces: np.ndarray) -> tuple[np.float32, np.float32]:
    force = forces[np.float32(dx * dx + dy * dy).view(np.uint32) >> DROPPED_BITS]
    return (
        min(max(force * dx, -LONGEST_STEP), LONGEST_STEP),
        min(max(force * dy, -LONGEST_STEP), LONGEST_STEP),
    )
