"""Which regressions to cross-validate, on which folds, and what their scores come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cropline.methods.biplot.regression import Algorithm, FoldScore, Setting, Validation
from cropline.methods.columns import is_constant
from cropline.methods.preparation.folds import grouped_folds, shuffled_folds

Scheme = Literal["shuffled", "grouped"]

N_FOLDS = 5
MIN_ROWS = 10
FEW_ROWS = 50


class Fold(NamedTuple):
    subset: int  # 0 for all rows, or a cluster
    scheme: Scheme
    number: int
    rows: np.ndarray  # of the subset
    folds: np.ndarray  # of each of those rows

    def seed(self, seed: int) -> tuple[int, ...]:
        """Its own random stream, whichever worker scores it."""
        return (seed, self.subset, 1 + (self.scheme == "grouped"), self.number)


def plan_folds(
    subsets: Sequence[np.ndarray], target: np.ndarray, groups: np.ndarray | None, seed: int
) -> list[Fold]:
    """Shuffled folds for each subset that can be modelled, and grouped ones where groups allow."""
    planned = []
    for subset, rows in enumerate(subsets):
        if len(rows) < MIN_ROWS or is_constant(target[rows]):
            continue
        schemes: dict[Scheme, np.ndarray] = {"shuffled": shuffled_folds(len(rows), N_FOLDS, seed)}
        if groups is not None and np.ptp(groups[rows]) > 0:
            folds = grouped_folds(groups[rows], N_FOLDS, seed)
            # A cluster is often one date and a few strays, which are too few to train on.
            if subset == 0 or len(rows) - np.bincount(folds).max() >= MIN_ROWS:
                schemes["grouped"] = folds
        for scheme, folds in schemes.items():
            planned += [Fold(subset, scheme, k, rows, folds) for k in range(folds.max() + 1)]
    return planned


@dataclass(frozen=True)
class Scores:
    """The validations of one subset."""

    n: int
    shuffled: Validation
    grouped: Validation | None

    @property
    def deciding(self) -> Validation:
        """Shuffled folds flatter repeated measurements, so grouped ones decide where they exist."""
        return self.grouped or self.shuffled

    def chosen(self, model: Algorithm | None = None) -> Setting:
        return self.deciding.best(model)


def gather(planned: Sequence[Fold], scored: Sequence[FoldScore]) -> dict[int, Scores]:
    by_set: dict[tuple[int, Scheme], list[FoldScore]] = {}
    for fold, score in zip(planned, scored, strict=True):
        by_set.setdefault((fold.subset, fold.scheme), []).append(score)
    done = {key: Validation(scores) for key, scores in by_set.items()}
    return {
        f.subset: Scores(len(f.rows), done[f.subset, "shuffled"], done.get((f.subset, "grouped")))
        for f in planned
    }


def pooled_r2(scores: Mapping[int, Scores], target: np.ndarray, model: Algorithm) -> float:
    """The out-of-fold R² of these subsets' models together, on shuffled folds.

    `target` is that of their rows. One denominator makes clusters comparable with all rows.
    """
    error = sum(each.shuffled.error(each.shuffled.best(model)) for each in scores.values())
    return float(1 - error / (target.var() * len(target)))
