"""Each row's cluster, numbered from 1 by falling size."""

import numpy as np

from cropline.errors import BadInput
from cropline.methods.biplot.embedding import Embedding
from cropline.methods.preparation.labels import Labels

MAX_CLUSTERS = 50


def find_clusters(embedding: Embedding, count: int, seed: int) -> np.ndarray:
    """Split the map into clusters by k-means, with ten starts.

    Parameters
    ----------
    embedding : The map, from `embed`.
    count : The number of clusters.
    seed : For the random starts.

    Returns
    -------
    Each row's cluster. The largest is number 1.
    """
    from sklearn.cluster import KMeans

    if count > embedding.distinct_rows:
        raise BadInput(
            f"'n_clusters' is {count}, but only {embedding.distinct_rows} rows differ from one "
            "another. Ask for fewer clusters."
        )
    # In sorted order, so that sorting the table cannot move a border.
    points, point_of_row, counts = np.unique(
        embedding.points, axis=0, return_inverse=True, return_counts=True
    )
    labels = KMeans(count, n_init=10, random_state=seed).fit_predict(points, sample_weight=counts)
    return number_by_size(labels[point_of_row])


def number_by_size(labels: np.ndarray) -> np.ndarray:
    """Number clusters from 1 by falling size. Ties go to the one whose first row comes first."""
    _, first, index, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort((first, -sizes)))[index] + 1


def labels_as_clusters(labels: Labels) -> Labels:
    """The user's own classes, reordered so that the name of cluster k is at position k - 1."""
    count = len(labels.names)
    if count > MAX_CLUSTERS:
        raise BadInput(
            f"'labels': column '{labels.column}' has {count:,} different values, and there can "
            f"be at most {MAX_CLUSTERS} clusters. Choose a coarser column."
        )
    if labels.names == [str(number + 1) for number in range(count)]:
        return labels  # clusters that are already numbered from 1 keep their numbers
    codes = number_by_size(labels.codes) - 1
    first_rows = np.unique(codes, return_index=True)[1]
    return Labels(labels.column, [labels.names[code] for code in labels.codes[first_rows]], codes)
