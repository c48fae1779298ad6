"""The PCA of one set of rows, and its feature arrows turned to lie on the map."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import orthogonal_procrustes

from cropline.methods.biplot.scaling import minmax
from cropline.methods.biplot.settings import Alignment, BiplotSettings
from cropline.methods.columns import is_constant

NEGLIGIBLE = 1e-9  # relative to the largest singular value or arrow


@dataclass(frozen=True)
class Biplot:
    components: np.ndarray  # features x 2
    explained: np.ndarray  # the two components' shares of the variance
    scores: np.ndarray  # rows x 2
    arrows: np.ndarray  # features x 2: directions, to be drawn from the rows' centre
    relevance: np.ndarray
    matrix: np.ndarray | None = None  # takes scores to the map; None for a classical biplot
    fit: float | None = None  # the share of the rows' spread on the map that this explains

    def most_relevant(self, count: int) -> np.ndarray:
        return np.argsort(-self.relevance, kind="stable")[:count]


def biplot(
    scaled: np.ndarray, points: np.ndarray | None, settings: BiplotSettings
) -> Biplot | None:
    """The first two principal components of some rows, with an arrow for each feature.

    Parameters
    ----------
    scaled : Rows by features, scaled from -1 to 1 over the whole table.
    points : Each row's x and y on the map, to which the arrows are fitted. None gives a classical
        biplot, whose arrows are the loadings.
    settings : How the PCA is made and fitted.

    Returns
    -------
    A `Biplot` with the rows' `scores`, each feature's `arrows` and `relevance`, the share of the
    variance that each component has `explained`, and the `fit` to the map (1 is perfect, and under
    0.3 is poor). None unless there are three rows that vary in two directions.

    References
    ----------
    Triana-Martinez et al. (2024), Remote Sensing 16(15), 2854, doi:10.3390/rs16152854.
    """
    if len(scaled) < 3:
        return None
    values = minmax(scaled) if settings.cluster_scaling == "minmax" else scaled
    values = np.where(is_constant(values), 0, values - values.mean(axis=0))
    _, singular, axes = np.linalg.svd(values, full_matrices=False)
    if singular[1] <= NEGLIGIBLE * singular[0]:
        return None
    components, top = axes[:2].T, singular[:2]
    # A component's sign is arbitrary, so its largest weight is made positive.
    largest_weights = components[abs(components).argmax(axis=0), [0, 1]]
    components = components * np.sign(largest_weights)
    scores = values @ components
    loadings = components * top**settings.loading_power
    explained = top**2 / (singular**2).sum()
    if settings.relevance == "softmax":
        weight = abs(components) @ (top**2 / (len(values) - 1))
        relevance = np.exp(weight - weight.max())
        relevance /= relevance.sum()
    else:
        relevance = abs(components) @ np.sqrt(top)
    if points is None:
        return Biplot(components, explained, scores, loadings, relevance)
    if is_constant(points).all():
        return None
    offsets = points - points.mean(axis=0)
    matrix = align(scores, offsets, settings.alignment)
    fit = 1 - ((scores @ matrix - offsets) ** 2).sum() / (offsets**2).sum()
    return Biplot(components, explained, scores, loadings @ matrix, relevance, matrix, float(fit))


def align(scores: np.ndarray, offsets: np.ndarray, alignment: Alignment) -> np.ndarray:
    """The 2 x 2 matrix of its kind that takes `scores` closest to `offsets`. It may mirror."""
    if alignment == "affine":
        return np.linalg.lstsq(scores, offsets)[0]
    rotation, singular_sum = orthogonal_procrustes(scores, offsets)
    size = singular_sum / (scores**2).sum() if alignment == "similarity" else 1
    return np.asarray(size * rotation)
