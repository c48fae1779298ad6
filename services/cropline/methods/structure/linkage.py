"""Hierarchical clustering of traits by SPSS's seven linkages, with its agglomeration schedule.

SciPy lacks `within`, and settles ties in its own order. Copies of a trait always tie.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.methods.choices import checks_choices
from cropline.methods.structure.names import Linkage


@dataclass(frozen=True)
class Dendrogram:
    """Each merge joins two clusters, which are named by their first traits (from 0)."""

    merges: list[tuple[int, int]]
    coefficients: list[float]

    def clusters(self, count: int) -> np.ndarray:
        """Each trait's cluster, numbered from 1.

        The cut is by the number of merges and not by height, since the heights need not rise.
        """
        first = np.arange(len(self.merges) + 1)
        for a, b in self.merges[: max(len(first) - count, 0)]:
            first[first == b] = a
        return np.unique(first, return_inverse=True)[1] + 1

    def order(self) -> list[int]:
        """The traits as the leaves of a dendrogram without crossings."""
        members = {index: [index] for index in range(len(self.merges) + 1)}
        for a, b in self.merges:
            members[a] += members.pop(b)
        return members[0]

    def schedule(self, names: list[str]) -> pl.DataFrame:
        formed, rows = [0] * len(names), list[dict[str, object]]()
        for stage, (a, b) in enumerate(self.merges, 1):
            rows.append(
                {
                    "stage": stage,
                    "cluster_1": a + 1,
                    "cluster_2": b + 1,
                    "coefficient": self.coefficients[stage - 1],
                    "formed_1": formed[a],
                    "formed_2": formed[b],
                    "next_stage": 0,
                    "trait_1": names[a],
                    "trait_2": names[b],
                }
            )
            for earlier in filter(None, (formed[a], formed[b])):
                rows[earlier - 1]["next_stage"] = stage
            formed[a] = stage
        return pl.DataFrame(rows)


def trait_distances(r: np.ndarray, rows: int, *, absolute: bool = False) -> np.ndarray:
    """The squared Euclidean distances between z-scored traits.

    Parameters
    ----------
    r : Pearson's correlations, as traits by traits.
    rows : The number of rows behind them.
    absolute : Count traits that are opposite as alike.

    Returns
    -------
    Traits by traits: 2 (rows - 1)(1 - r).
    """
    return 2 * (rows - 1) * (1 - (np.abs(r) if absolute else r))


@checks_choices
def agglomerate(distances: np.ndarray, linkage: Linkage) -> Dendrogram:
    """Merge the nearest pair of clusters until one is left. Ties go to the lowest pair.

    Parameters
    ----------
    distances : Traits by traits, from `trait_distances`.
    linkage : `nearest`, `furthest`, `between`, `within`, `centroid`, `median` or `ward`. The
        names are those of SPSS.

    Returns
    -------
    A `Dendrogram`. Its `clusters(count)` gives each trait's cluster, and `schedule(names)` a table
    of the merges.
    """
    d, count = distances.astype(float), len(distances)
    np.fill_diagonal(d, np.inf)
    criterion = d.copy()
    nearest = criterion.min(axis=1)
    sizes, inner = np.ones(count), np.zeros(count)  # `inner` sums the distances inside a cluster
    merges, coefficients = [], []
    for _ in range(count - 1):
        a = int(nearest.argmin())
        b = int(criterion[a].argmin())
        merges.append((a, b))
        coefficients.append(float(nearest[a]))
        inner[a] += inner[b] + d[a, b]
        row = _merged(linkage, d[a], d[b], d[a, b], sizes[a], sizes[b], sizes)
        row[[a, b]] = np.inf
        sizes[a] += sizes[b]
        d[a], d[:, a], d[b], d[:, b] = row, row, np.inf, np.inf
        if linkage == "within":
            together = sizes[a] + sizes
            row = (inner[a] + inner + row) / (together * (together - 1) / 2)
        # Only a cluster whose nearest has just moved away needs a new search.
        stale = (np.minimum(criterion[a], criterion[b]) == nearest) & (row > nearest)
        criterion[a], criterion[:, a], criterion[b], criterion[:, b] = row, row, np.inf, np.inf
        nearest = np.minimum(nearest, row)
        nearest[stale] = criterion[stale].min(axis=1)
    if linkage == "ward":  # SPSS reports the within-cluster sum of squares so far
        coefficients = (np.cumsum(coefficients) / 2).tolist()
    return Dendrogram(merges, coefficients)


def _merged(
    linkage: Linkage,
    to_a: np.ndarray,
    to_b: np.ndarray,
    apart: float,
    na: float,
    nb: float,
    sizes: np.ndarray,
) -> np.ndarray:
    """The distances to the union of a and b (Lance and Williams's update)."""
    match linkage:
        case "nearest":
            return np.minimum(to_a, to_b)
        case "furthest":
            return np.maximum(to_a, to_b)
        case "between":
            return (na * to_a + nb * to_b) / (na + nb)
        case "within":  # here a distance is the sum over all pairs across two clusters
            return to_a + to_b
        case "centroid":
            return (na * to_a + nb * to_b) / (na + nb) - na * nb * apart / (na + nb) ** 2
        case "median":
            return to_a / 2 + to_b / 2 - apart / 4
        case "ward":
            return ((na + sizes) * to_a + (nb + sizes) * to_b - sizes * apart) / (na + nb + sizes)
