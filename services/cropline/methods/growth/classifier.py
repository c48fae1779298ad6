"""A trained stage classifier as plain arrays: rows in, probabilities out."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Self

import numpy as np

if TYPE_CHECKING:
    from scipy.spatial import KDTree

    from cropline.methods.trees import Trees

LLE_NEIGHBOURS = 12
LLE_RIDGE = 1e-3
KNN_NEIGHBOURS = 10
MAX_Z_SCORE = 1e6  # standard deviations; keeps squares and cubes finite for absurd rows
BLOCK_ROWS = 1024  # bounds the kernel and neighbour arrays


@dataclass(frozen=True)
class Scaler:
    """Turns each column into standard scores."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray) -> Self:
        return cls(rows.mean(axis=0), np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return ((rows - self.mean) / self.scale).clip(-MAX_Z_SCORE, MAX_Z_SCORE)


@dataclass(frozen=True)
class NeighbourSearch:
    """Training rows, among which the nearest to a new row can be found."""

    rows: np.ndarray

    @cached_property
    def _index(self) -> "KDTree":
        from scipy.spatial import KDTree  # slow to import, and the default model has no use for it

        return KDTree(self.rows)

    def nearest(self, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        return self._index.query(rows, range(1, min(count, len(self.rows)) + 1))


@dataclass(frozen=True)
class Pca:
    loadings: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.loadings


@dataclass(frozen=True)
class Lle(NeighbourSearch):
    """A locally linear embedding: a new row is placed by its nearest training rows."""

    coordinates: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        _, near = self.nearest(rows, LLE_NEIGHBOURS)
        offsets = self.rows[near] - rows[:, None]
        gram = offsets @ offsets.mT
        trace = np.trace(gram, axis1=1, axis2=2)
        gram /= np.where(trace > 0, trace, 1)[:, None, None]
        weights = np.linalg.solve(gram + LLE_RIDGE * np.eye(near.shape[1]), np.ones(near.shape[1]))
        return np.einsum("nk,nkc->nc", weights / weights.sum(1)[:, None], self.coordinates[near])


@dataclass(frozen=True)
class FeatureTransform:
    """Standardise, replace the last `reduced` columns by two coordinates, standardise those."""

    before: Scaler
    reduced: int = 0
    reduction: tuple[Pca | Lle, Scaler] | None = None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        rows = self.before(rows)
        if self.reduction is None:
            return rows
        reduce, after = self.reduction
        return np.column_stack([rows[:, : -self.reduced], after(reduce(rows[:, -self.reduced :]))])


@dataclass(frozen=True)
class Net:
    """A neural net with one hidden layer of tanh units."""

    hidden_weights: np.ndarray
    hidden_bias: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        hidden = np.tanh(rows @ self.hidden_weights + self.hidden_bias)
        logits = hidden @ self.output_weights + self.output_bias
        return np.exp(logits - logits.max(axis=1, keepdims=True))


@dataclass(frozen=True)
class Svm:
    """A support vector machine with a cubic kernel.

    Each pair of classes has a score, and a positive one is a vote for the first of the pair.
    """

    vectors: np.ndarray
    weights: np.ndarray  # vectors x pairs
    offsets: np.ndarray
    classes: int

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        kernel = rows @ self.vectors.T / rows.shape[1] + 1
        first_wins = (kernel * kernel * kernel) @ self.weights + self.offsets > 0
        one_hot = np.eye(self.classes)
        first, second = np.array(list(combinations(range(self.classes), 2))).T
        votes = first_wins @ one_hot[first] + ~first_wins @ one_hot[second]
        return one_hot[votes.argmax(axis=1)]


@dataclass(frozen=True)
class Knn(NeighbourSearch):
    """The nearest training rows vote, each by the inverse square of its distance."""

    labels: np.ndarray
    classes: int

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        distances, near = self.nearest(rows, KNN_NEIGHBOURS)
        weights = np.maximum(distances, 1e-12) ** -2
        return np.einsum("nk,nkc->nc", weights, np.eye(self.classes)[self.labels[near]])


@dataclass(frozen=True)
class DecisionTree:
    tree: "Trees"

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.tree.predict(rows)


Voter = Net | Svm | Knn | DecisionTree  # each gives a weight to every class


@dataclass(frozen=True)
class StageClassifier:
    features: FeatureTransform
    voter: Voter | None  # None when training saw one stage only
    seen: np.ndarray  # for each stage, whether training had it

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        weights = np.zeros((len(rows), len(self.seen)))
        for start in range(0, len(rows), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            weights[block, self.seen] = self.voter(self.features(rows[block])) if self.voter else 1
        return weights / weights.sum(axis=1, keepdims=True)
