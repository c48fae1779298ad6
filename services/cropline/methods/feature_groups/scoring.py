"""The score of a feature subset: the mean over folds of the extra trees' RMSE."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cropline.methods.feature_groups import extra_trees
from cropline.methods.feature_groups.costs import TREES, forest_seconds
from cropline.methods.feature_groups.subsets import PAD
from cropline.methods.preparation.skill import Skill, held_out_skill, plain_means
from cropline.progress import Progress, silent

SECONDS_BETWEEN_REPORTS = 0.2


@dataclass(frozen=True)
class Scorer:
    """A score depends on the subset, data, folds and seed, never on what else is scored."""

    columns: np.ndarray  # the mandatory features and then the candidates, x rows
    n_mandatory: int
    target: np.ndarray  # less `offset`, in steps of `unit`
    offset: float
    unit: float
    held: np.ndarray  # folds x rows
    seed: int
    n_trees: int

    @classmethod
    def of(
        cls,
        mandatory: np.ndarray,
        candidates: np.ndarray,
        target: np.ndarray,
        folds: np.ndarray,
        seed: int = 0,
        n_trees: int = TREES,
    ) -> Self:
        """Features are rows x columns, all finite. A row in fold -1 is never held out."""
        columns, _, _ = _single_precision(np.c_[mandatory, candidates].T)
        (values,), offset, unit = _single_precision(target[None])
        held = _held(folds)
        return cls(
            columns, mandatory.shape[1], values, offset.item(), unit.item(), held, seed, n_trees
        )

    @property
    def candidates(self) -> np.ndarray:
        return self.columns[self.n_mandatory :]

    def refolded(self, folds: np.ndarray, seed: int) -> Self:
        return replace(self, held=_held(folds), seed=seed)

    def seconds(self, size: int) -> float:
        """The time to expect for one subset."""
        return forest_seconds(
            len(self.target), self.n_mandatory + size, len(self.held), self.n_trees
        )

    def scores(self, members: np.ndarray, progress: Progress = silent) -> np.ndarray:
        return self.fold_errors(members, progress).mean(axis=1).astype(np.float32)

    def fold_errors(self, members: np.ndarray, progress: Progress = silent) -> np.ndarray:
        """Subsets x folds, in the target's unit."""
        subsets = np.c_[
            np.tile(np.arange(self.n_mandatory), (len(members), 1)),
            np.where(members == PAD, PAD, members + self.n_mandatory),
        ].astype(np.int64, order="C")
        errors = np.empty((len(members), len(self.held)))
        step = max(1, int(SECONDS_BETWEEN_REPORTS / self.seconds(members.shape[1])))
        for first in range(0, len(members), step):
            progress(first / len(members))
            errors[first : first + step] = extra_trees.fold_errors(
                self.columns,
                self.target,
                self.held,
                subsets[first : first + step],
                self.n_trees,
                np.uint64(self.seed),
            )
        return errors * self.unit

    def predictions(self, progress: Progress = silent) -> np.ndarray:
        """Each row's prediction from all the features, by the forest that held it out."""
        found = np.full(len(self.target), np.nan)
        for fold, held in enumerate(self.held):
            progress(fold / len(self.held))
            stream = np.uint64(self.seed << 32 | fold)
            found[held] = extra_trees.held_out_predictions(
                self.columns, self.target, held, self.n_trees, stream
            )
        return found * self.unit + self.offset

    def plain_mean_errors(self) -> np.ndarray:
        """Each fold's RMSE, were its rows predicted by the mean of the others."""
        misses = (self.target[held] - self.target[~held].mean() for held in self.held)
        return np.array([np.sqrt(np.mean(miss.astype(float) ** 2)) for miss in misses]) * self.unit

    def skill(self, subset: Sequence[int], units: np.ndarray | None = None) -> Skill:
        """Of the mandatory features with these candidates, on the rows that are held out."""
        tested = self.held.any(axis=0)
        observed = self.target.astype(float) * self.unit + self.offset
        means = plain_means(observed, np.where(tested, self.held.argmax(axis=0), -1))
        columns = self.columns[[*range(self.n_mandatory), *(self.n_mandatory + f for f in subset)]]
        predicted = replace(self, columns=columns).predictions() if len(columns) else means
        units = None if units is None else units[tested]
        return held_out_skill(observed[tested], predicted[tested], means[tested], units)


def _held(folds: np.ndarray) -> np.ndarray:
    held = np.unique(folds[folds >= 0])[:, None] == folds
    if held.all(axis=1).any():
        raise ValueError("a fold leaves no rows to train on")
    return held


def _single_precision(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row about its median and within ±1, so that neither offsets nor units cost precision.

    The units are powers of two, so whole numbers stay exact and equal splits still tie.
    """
    if not np.isfinite(rows).all():
        raise ValueError("features and target must be finite")
    offset = np.quantile(rows, 0.5, axis=1, keepdims=True, method="lower")
    centred = rows.astype(float) - offset
    unit = np.ldexp(1.0, np.frexp(np.abs(centred).max(axis=1, keepdims=True))[1])
    return np.ascontiguousarray(centred / unit, np.float32), offset, unit
