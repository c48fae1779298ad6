"""The UMAP map: umap-learn's graph, curve and start, between our own search and descent.

Its libraries load on first use, since they take a second to import.
"""

import sys
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from cropline.errors import BadInput, NumericalFailure
from cropline.methods.biplot.gaps import MIN_ROWS
from cropline.methods.biplot.neighbours import nearest_rows
from cropline.methods.biplot.samples import distinct_rows
from cropline.methods.biplot.scaling import minmax
from cropline.progress import Progress, silent, within

LOADING = "Loading UMAP. Its first use after installation takes some seconds longer"


@dataclass(frozen=True)
class Map:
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
) -> Map:
    """Equal rows share a point, and the order of the rows changes nothing."""
    distinct, twin = distinct_rows(scaled)
    if len(distinct) < MIN_ROWS:
        raise BadInput(
            f"A map needs at least {MIN_ROWS} different rows; found {len(distinct)}. "
            "Add rows, or features that tell them apart."
        )
    by_rule = int(np.clip(round(len(distinct) ** 0.5 / 2), 5, 100))
    n_neighbors = min(n_neighbors or by_rule, len(distinct) - 1)
    n_epochs = n_epochs or (500 if len(distinct) <= 10_000 else 200)  # as umap-learn chooses
    progress(0, "Finding each row's nearest neighbours")
    indices, distances = nearest_rows(distinct, n_neighbors, within(progress, 0, 0.25))
    progress(0.25, "Joining the neighbours" if "umap" in sys.modules else LOADING)
    umap = _umap()
    graph = umap.umap_.fuzzy_simplicial_set(
        distinct, n_neighbors, None, "euclidean", knn_indices=indices, knn_dists=distances
    )[0]
    graph.data[graph.data < 1 / n_epochs] = 0  # too weak to be due even once
    graph.eliminate_zeros()
    progress(0.4, "Laying out the map")
    start, curve = _start(distinct, graph, seed), umap.umap_.find_ab_params(1, min_dist)
    from cropline.methods.biplot.layout import lay_out

    points = lay_out(graph.tocoo(), start, curve, n_epochs, seed, within(progress, 0.5, 1))
    if not np.isfinite(points).all():
        raise NumericalFailure("UMAP could not place every row. Try a larger 'n_neighbors'.")
    return Map(
        minmax(turned_square(points.astype(float)))[twin], n_neighbors, n_epochs, len(distinct)
    )


def turned_square(points: np.ndarray) -> np.ndarray:
    """The map turned until it is as wide as it is high, so that scaling its axes stretches nothing.

    UMAP's orientation is arbitrary. A quarter turn swaps width and height, so they meet on the way.
    """
    from scipy.optimize import brentq

    def turned(angle: float) -> np.ndarray:
        cos, sin = np.cos(angle), np.sin(angle)
        return points @ np.array([[cos, sin], [-sin, cos]])

    def excess(angle: float) -> float:
        return float(np.subtract(*np.ptp(turned(angle), axis=0)))

    already_square = excess(0) * excess(np.pi / 2) >= 0
    return points if already_square else turned(brentq(excess, 0, np.pi / 2))


def _start(rows: np.ndarray, graph: Any, seed: int) -> np.ndarray:
    """The graph's spectral layout, from 0 to 10."""
    random = np.random.RandomState(seed)
    with warnings.catch_warnings():
        # Where the spectrum gives no start, UMAP takes a random one, which serves.
        warnings.filterwarnings("ignore", category=UserWarning, module="umap|sklearn.manifold")
        start = _umap().spectral.spectral_layout(rows, graph, 2, random, compatibility_layout=False)
    return 5 * (minmax(start) + 1) + random.normal(0, 1e-4, start.shape)  # equal points stay stuck


@cache
def _umap() -> Any:
    from cropline.methods.biplot.compiling import compiling_on_first_use

    with compiling_on_first_use():
        import umap
    return umap
