"""Which regressions to cross-validate, on which folds, and what their scores come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cropline.methods.biplot.regression import (
    ALGORITHMS,
    Algorithm,
    FoldScore,
    GridValidation,
    Setting,
)
from cropline.methods.columns import is_constant
from cropline.methods.preparation.folds import (
    Split,
    crossed_splits,
    grouped_folds,
    shuffled_folds,
    splits,
)
from cropline.methods.preparation.labels import is_function_of
from cropline.methods.preparation.skill import Skill

Scheme = Literal["shuffled", "grouped"]

N_FOLDS = 5
MIN_ROWS = 10
FEW_ROWS = 50


class Fold(NamedTuple):
    subset: int  # 0 for all rows, or a cluster
    scheme: Scheme
    number: int
    rows: np.ndarray  # of the subset
    splits: list[Split]  # of those rows: one, or several if both units and times are held out
    units: np.ndarray | None  # of those rows

    def seed(self, seed: int) -> tuple[int, ...]:
        """Its own random stream, whichever worker scores it."""
        return (seed, self.subset, 1 + (self.scheme == "grouped"), self.number)


def plan_folds(
    subsets: Sequence[np.ndarray], target: np.ndarray, groups: Sequence[np.ndarray], seed: int
) -> list[Fold]:
    """Shuffled folds for each subset that can be modelled, and grouped ones where groups allow.

    `groups` number each row's unit, its time, or both in that order.
    """
    planned = []
    for subset, rows in enumerate(subsets):
        if len(rows) < MIN_ROWS or is_constant(target[rows]):
            continue
        shuffled = splits(shuffled_folds(len(rows), N_FOLDS, seed))
        planned += [
            Fold(subset, "shuffled", k, rows, [each], None) for k, each in enumerate(shuffled)
        ]
        varying = [codes[rows] for codes in groups if np.ptp(codes[rows]) > 0]
        dealt = [(codes, grouped_folds(codes, N_FOLDS, seed)) for codes in varying]
        # A cluster is often one date and a few strays, which are too few to train on.
        dealt = [
            (codes, folds)
            for codes, folds in dealt
            if subset == 0 or len(rows) - np.bincount(folds).max() >= MIN_ROWS
        ]
        if dealt:
            grouped = _grouped_splits(dealt)
            planned += [
                Fold(subset, "grouped", k, rows, each, dealt[0][0])
                for k, each in enumerate(grouped)
            ]
    return planned


def _grouped_splits(dealt: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[list[Split]]:
    """`dealt` holds each row's unit and its fold, and then perhaps its time and that fold."""
    (units, unit_folds), (_, time_folds) = dealt[0], dealt[-1]
    # Where each unit is seen at one time, the folds of times hold the units out already.
    if is_function_of(time_folds, units):
        return [[split] for split in splits(time_folds)]
    return list(crossed_splits(unit_folds, time_folds)) or [[each] for each in splits(unit_folds)]


@dataclass(frozen=True)
class Scores:
    """The validations of one subset."""

    n: int
    shuffled: GridValidation
    grouped: GridValidation | None
    skills: dict[Algorithm, Skill]  # of each model at its chosen setting, on the deciding folds

    @property
    def deciding(self) -> GridValidation:
        """Shuffled folds flatter repeated measurements, so grouped ones decide where they exist."""
        return self.grouped or self.shuffled

    def chosen(self, model: Algorithm | None = None) -> Setting:
        return self.deciding.best(model)


def gather(
    planned: Sequence[Fold], scored: Sequence[FoldScore], target: np.ndarray
) -> dict[int, Scores]:
    by_set: dict[tuple[int, Scheme], list[FoldScore]] = {}
    for fold, score in zip(planned, scored, strict=True):
        by_set.setdefault((fold.subset, fold.scheme), []).append(score)
    done = {key: GridValidation(scores) for key, scores in by_set.items()}
    scores = {}
    for subset, fold in {fold.subset: fold for fold in planned}.items():  # grouped ones come last
        deciding = done[subset, fold.scheme]
        skills = {
            model: deciding.skill(deciding.best(model), target[fold.rows], fold.units)
            for model in ALGORITHMS
        }
        shuffled, grouped = done[subset, "shuffled"], done.get((subset, "grouped"))
        scores[subset] = Scores(
            len(fold.rows), shuffled.brief(), grouped and grouped.brief(), skills
        )
    return scores


def pooled_r2(scores: Mapping[int, Scores], target: np.ndarray, model: Algorithm) -> float:
    """The held-out R² of these subsets' models together, each on its deciding folds.

    `target` is that of their rows. One denominator makes clusters comparable with all rows.
    """
    error = sum(each.n * each.skills[model].rmse ** 2 for each in scores.values())
    return float(1 - error / (target.var() * len(target)))
