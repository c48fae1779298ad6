"""Tree ensembles as plain arrays: what a stored model holds, and prediction from it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numba
import numpy as np

LEAF = -1
BLOCK_ROWS, BLOCK_CELLS = 2**15, 2**22  # the most that go down the trees together


@dataclass(frozen=True)
class Trees:
    """A prediction is `base` plus the `value` of the leaf that the row reaches in each tree.

    Node numbers count from their tree's root. Construction raises ValueError unless every walk
    stays inside its tree and ends, so arrays from a damaged file are safe to pass.
    """

    n_features: int
    sizes: np.ndarray  # nodes in each tree
    feature: np.ndarray  # per node, or LEAF
    threshold: np.ndarray  # per node: a row goes left when its feature is at most this
    children: np.ndarray  # nodes x 2: left and right
    value: np.ndarray  # nodes x outputs
    base: np.ndarray  # per output

    def __post_init__(self) -> None:
        for name in _ARRAYS:
            array, whole = np.asarray(getattr(self, name)), name in _WHOLE
            if array.dtype.kind not in ("iu" if whole else "f") or not np.isfinite(array).all():
                raise ValueError(f"'{name}' must hold {'whole' if whole else 'finite'} numbers")
            object.__setattr__(self, name, np.array(array, np.int32 if whole else float, order="C"))
        self._check_shapes()
        self._check_links()

    def _check_shapes(self) -> None:
        nodes = self.feature.size
        shapes = {
            "sizes": (self.sizes.size,),
            "feature": (nodes,),
            "threshold": (nodes,),
            "children": (nodes, 2),
            "value": (nodes, self.base.size),
            "base": (self.base.size,),
        }
        for name, shape in shapes.items():
            if getattr(self, name).shape != shape or 0 in shape:
                raise ValueError(f"'{name}' has the wrong shape")
        if self.sizes.min() < 1 or self.sizes.sum(dtype=np.int64) != nodes:
            raise ValueError("the trees' sizes do not add up to their nodes")

    def _check_links(self) -> None:
        if self.feature.min() < LEAF or max(int(self.feature.max()), 0) >= self.n_features:
            raise ValueError("a tree splits on a feature that the model does not have")
        splits = self.feature != LEAF
        number = np.arange(len(splits)) - np.repeat(self.sizes.cumsum() - self.sizes, self.sizes)
        size = np.repeat(self.sizes, self.sizes)
        # Children come after their parent, so no walk can loop.
        inside = (self.children > number[:, None]) & (self.children < size[:, None])
        if not inside[splits].all():
            raise ValueError("a branch leads backwards or out of its tree")

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Rows x outputs. A row with a missing or infinite feature gets NaN."""
        if rows.ndim != 2 or rows.shape[1] != self.n_features:
            raise ValueError(f"expected {self.n_features} features, got shape {rows.shape}")
        total = np.tile(self.base, (len(rows), 1))
        nodes = self.sizes, self.feature, self.threshold, self.children, self.value
        step = min(BLOCK_ROWS, BLOCK_CELLS // self.n_features + 1)
        for first in range(0, len(rows), step):
            block = slice(first, first + step)
            _add_leaves(np.array(rows[block].T, float, order="C"), *nodes, total[block])
        total[~np.isfinite(rows).all(axis=1)] = np.nan
        return total

    def to_arrays(self, prefix: str = "trees") -> dict[str, np.ndarray]:
        return {f"{prefix}_{name}": getattr(self, name) for name in _ARRAYS}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], n_features: int, prefix: str = "trees"
    ) -> Self:
        try:
            return cls(n_features, *(arrays[f"{prefix}_{name}"] for name in _ARRAYS))
        except KeyError as error:
            raise ValueError(f"the array {error} is missing") from None


_ARRAYS = [field.name for field in fields(Trees)][1:]
_WHOLE = ("sizes", "feature", "children")


def from_sklearn_forest(model: Any) -> Trees:
    """A fitted tree, random forest or extra trees. A classifier's outputs are probabilities."""
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
    value = np.concatenate([tree.value.reshape(tree.node_count, -1) for tree in trees])
    return Trees(
        model.n_features_in_,
        np.array([tree.node_count for tree in trees]),
        np.concatenate([np.maximum(tree.feature, LEAF) for tree in trees]),
        _as_if_single_precision(np.concatenate([tree.threshold for tree in trees])),
        np.concatenate([np.c_[tree.children_left, tree.children_right] for tree in trees]),
        value / len(trees),
        np.zeros(value.shape[1]),
    )


def from_sklearn_boosting(model: Any) -> Trees:
    """A fitted HistGradientBoosting model on numbers. A classifier's outputs are its logits."""
    # scikit-learn offers these trees only through private attributes, so its version is capped.
    base = np.ravel(model._baseline_prediction)
    trees = [(k, tree.nodes) for stage in model._predictors for k, tree in enumerate(stage)]
    nodes = np.concatenate([nodes for _, nodes in trees])
    return Trees(
        model.n_features_in_,
        np.array([len(nodes) for _, nodes in trees]),
        np.where(nodes["is_leaf"], LEAF, nodes["feature_idx"]),
        nodes["num_threshold"],
        np.c_[nodes["left"], nodes["right"]],
        np.concatenate([np.outer(nodes["value"], np.eye(len(base))[k]) for k, nodes in trees]),
        base,
    )


def _as_if_single_precision(threshold: np.ndarray) -> np.ndarray:
    """scikit-learn rounds rows to float32 first. These cut unrounded rows at the same place."""
    below = threshold.astype(np.float32)
    below = np.where(below > threshold, np.nextafter(below, -np.inf), below)
    edge = (below.astype(float) + np.nextafter(below, np.inf)) / 2
    return np.where(edge.astype(np.float32) > below, np.nextafter(edge, -np.inf), edge)


@numba.njit(cache=True, nogil=True)
def _add_leaves(
    columns: np.ndarray,
    sizes: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add each row's leaves to `total`.

    All rows go down a tree together, so that each node splits its rows in one loop with no branch.
    """
    n_rows, one, root = np.uint64(len(total)), np.uint64(1), 0
    # A node's rows are a range of one of these two lists. It sorts them into the same range of the
    # other list: those for its left child from the start, and those for its right from the end.
    lists = np.empty((2, len(total)), np.uint16)
    # The nodes that wait their turn, none of them empty: node, list, start and end of its range.
    # Cells are written one by one, since numba is slow to compile the assignment of a whole row.
    stack = np.empty((len(total) + 1, 4), np.uint64)
    for size in sizes:
        for number in range(len(total)):
            lists[0, number] = number
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = root, 0, 0, n_rows
        top = 1
        while top:
            top -= 1
            node, side, start, end = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
            if feature[node] == LEAF:
                for output in range(total.shape[1]):
                    for i in range(start, end):
                        total[lists[side, i], output] += value[node, output]
                continue
            column, cut, other = np.uint64(feature[node]), threshold[node], one - side
            left, right = start, end - one
            for i in range(start, end):
                row = lists[side, i]
                above = np.uint64(columns[column, row] > cut)
                lists[other, left] = lists[other, right] = row
                left += one - above
                right -= above
            for child, first, last in ((0, start, left), (1, left, end)):
                stack[top, 0], stack[top, 1] = root + children[node, child], other
                stack[top, 2], stack[top, 3] = first, last
                top += last > first
        root += size
