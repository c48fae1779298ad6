"""The PCA of one set of rows, and its feature arrows turned to lie on the map."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cropline.methods.biplot.scaling import minmax
from cropline.methods.columns import is_constant

Alignment = Literal["similarity", "affine", "orthogonal"]

NEGLIGIBLE = 1e-9  # relative to the largest singular value or arrow


@dataclass(frozen=True)
class BiplotSettings:
    cluster_scaling: Literal["minmax", "none"] = "minmax"
    alignment: Alignment = "similarity"
    loading_power: float = 0.5
    relevance: Literal["softmax", "abs_sum"] = "softmax"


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
    """Aligned with the rows' `points` on the map, if given. None unless the rows span a plane."""
    if len(scaled) < 3:
        return None
    values = minmax(scaled) if settings.cluster_scaling == "minmax" else scaled
    values = np.where(is_constant(values), 0, values - values.mean(axis=0))
    _, singular, axes = np.linalg.svd(values, full_matrices=False)
    if singular[1] <= NEGLIGIBLE * singular[0]:
        return None
    components, top = axes[:2].T, singular[:2]
    components = components * np.sign(components[abs(components).argmax(axis=0), [0, 1]])
    scores, loadings = values @ components, components * top**settings.loading_power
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
    left, singular, right = np.linalg.svd(scores.T @ offsets)
    size = singular.sum() / (scores**2).sum() if alignment == "similarity" else 1
    return np.asarray(size * left @ right)
