"""The UMAP map. umap-learn gives the graph, the similarity curve and the starting layout.

The neighbour search and the gradient descent are our own. The libraries load on first use, since
they take a second to import.
"""

import sys
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from cropline.errors import BadInput, NumericalFailure
from cropline.methods.biplot.empty_cells import MIN_ROWS
from cropline.methods.biplot.neighbours import nearest_rows
from cropline.methods.biplot.samples import distinct_rows
from cropline.methods.biplot.scaling import minmax
from cropline.progress import Progress, silent, within

LOADING = "Loading UMAP. Its first use after installation takes some seconds longer"


@dataclass(frozen=True)
class Embedding:
    points: np.ndarray  # rows x 2, each axis from -1 to 1
    n_neighbors: int
    n_epochs: int
    distinct_rows: int


def embed(
    scaled: np.ndarray,
    *,
    n_neighbors: int | None = None,
    min_dist: float = 0.75,
    n_epochs: int | None = None,
    seed: int = 42,
    progress: Progress = silent,
) -> Embedding:
    """Place the rows on a two-dimensional UMAP map.

    Equal rows share a point, and the order of the rows changes nothing. In a notebook, the first
    call after installation takes up to a minute, while umap-learn compiles its code.

    Parameters
    ----------
    scaled : Rows by features, each from -1 to 1. At least 10 rows must differ.
    n_neighbors : How many rows each row is kept close to. By default, half the square root of the
        number of different rows, kept between 5 and 100.
    min_dist : From 0 to 1. Lower values pack the points more tightly.
    n_epochs : Passes of the gradient descent. By default 500, or 200 above 10,000 rows.
    seed : For the start and the descent.
    progress : A function `(share, message="")`, which is told the share of the work that is done.

    Returns
    -------
    An `Embedding`, whose `points` hold each row's x and y, from -1 to 1.
    """
    distinct, distinct_of_row = distinct_rows(scaled)
    if len(distinct) < MIN_ROWS:
        raise BadInput(
            f"A map needs at least {MIN_ROWS} different rows; found {len(distinct)}. "
            "Add rows, or features that tell them apart."
        )
    default_neighbors = int(np.clip(round(len(distinct) ** 0.5 / 2), 5, 100))
    n_neighbors = min(n_neighbors or default_neighbors, len(distinct) - 1)
    n_epochs = n_epochs or (500 if len(distinct) <= 10_000 else 200)  # as umap-learn chooses
    progress(0, "Finding each row's nearest neighbours")
    indices, distances = nearest_rows(distinct, n_neighbors, within(progress, 0, 0.25))
    progress(0.25, "Joining the neighbours" if "umap" in sys.modules else LOADING)
    umap = _umap()
    graph = umap.umap_.fuzzy_simplicial_set(
        distinct, n_neighbors, None, "euclidean", knn_indices=indices, knn_dists=distances
    )[0]
    graph.data[graph.data < 1 / n_epochs] = 0  # too weak to be sampled in any epoch
    graph.eliminate_zeros()
    progress(0.4, "Laying out the map")
    start = _spectral_start(distinct, graph, seed)
    curve = umap.umap_.find_ab_params(1, min_dist)
    from cropline.methods.biplot.gradient_descent import lay_out

    points = lay_out(graph.tocoo(), start, curve, n_epochs, seed, within(progress, 0.5, 1))
    if not np.isfinite(points).all():
        raise NumericalFailure("UMAP could not place every row. Try a larger 'n_neighbors'.")
    points = minmax(rotate_to_square(points.astype(float)))
    return Embedding(points[distinct_of_row], n_neighbors, n_epochs, len(distinct))


def rotate_to_square(points: np.ndarray) -> np.ndarray:
    """Rotate the map until it is as wide as it is high, so that scaling it stretches nothing.

    UMAP's orientation is arbitrary. A quarter turn swaps width and height, so at some smaller
    angle they are equal.
    """
    from scipy.optimize import brentq

    def rotated(angle: float) -> np.ndarray:
        cos, sin = np.cos(angle), np.sin(angle)
        return points @ np.array([[cos, sin], [-sin, cos]])

    def extra_width(angle: float) -> float:
        width, height = np.ptp(rotated(angle), axis=0)
        return float(width - height)

    already_square = extra_width(0) * extra_width(np.pi / 2) >= 0
    return points if already_square else rotated(brentq(extra_width, 0, np.pi / 2))


def _spectral_start(rows: np.ndarray, graph: Any, seed: int) -> np.ndarray:
    """The graph's spectral layout, from 0 to 10."""
    random = np.random.RandomState(seed)
    with warnings.catch_warnings():
        # Where the spectrum gives no start, UMAP takes a random one, which serves.
        warnings.filterwarnings("ignore", category=UserWarning, module="umap|sklearn.manifold")
        start = _umap().spectral.spectral_layout(rows, graph, 2, random, compatibility_layout=False)
    jitter = random.normal(0, 1e-4, start.shape)  # the descent cannot part two equal points
    return 5 * (minmax(start) + 1) + jitter


@cache
def _umap() -> Any:
    from cropline.methods.biplot.lazy_kernels import compiling_on_first_use

    with compiling_on_first_use():
        import umap
    return umap
