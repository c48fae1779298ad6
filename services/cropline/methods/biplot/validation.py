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
        scheme_number = 2 if self.scheme == "grouped" else 1
        return (seed, self.subset, scheme_number, self.number)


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
        groupings = _groupings([codes[rows] for codes in groups], subset > 0, seed)
        if groupings:
            planned += [
                Fold(subset, "grouped", k, rows, each, groupings[0].codes)
                for k, each in enumerate(_grouped_splits(groupings))
            ]
    return planned


class _Grouping(NamedTuple):
    """Each row's unit or time, and the fold that holds it out."""

    codes: np.ndarray
    folds: np.ndarray


def _groupings(groups: Sequence[np.ndarray], is_cluster: bool, seed: int) -> list[_Grouping]:
    """Those of the `groups` that can be held out."""
    groupings = []
    for codes in groups:
        if np.ptp(codes) == 0:
            continue
        folds = grouped_folds(codes, N_FOLDS, seed)
        # A cluster is often one date and a few strays, which are too few to train on.
        fewest_training_rows = len(codes) - np.bincount(folds).max()
        if not is_cluster or fewest_training_rows >= MIN_ROWS:
            groupings.append(_Grouping(codes, folds))
    return groupings


def _grouped_splits(groupings: Sequence[_Grouping]) -> list[list[Split]]:
    """The splits of each fold. With two groupings, the first is by unit and the second by time."""
    units, times = groupings[0], groupings[-1]
    # Where each unit is seen at one time, the folds of times hold the units out already.
    if is_function_of(times.folds, units.codes):
        return [[split] for split in splits(times.folds)]
    crossed = list(crossed_splits(units.folds, times.folds))
    return crossed or [[split] for split in splits(units.folds)]


@dataclass(frozen=True)
class SubsetScores:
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


def collect_scores(
    planned: Sequence[Fold], scored: Sequence[FoldScore], target: np.ndarray
) -> dict[int, SubsetScores]:
    """Each subset's scores, from those of the planned folds."""
    by_set: dict[tuple[int, Scheme], list[FoldScore]] = {}
    for fold, score in zip(planned, scored, strict=True):
        by_set.setdefault((fold.subset, fold.scheme), []).append(score)
    validations = {key: GridValidation(scores) for key, scores in by_set.items()}
    scores = {}
    last_folds = {fold.subset: fold for fold in planned}  # a grouped one, where there is any
    for subset, fold in last_folds.items():
        deciding = validations[subset, fold.scheme]
        skills = {
            model: deciding.skill(deciding.best(model), target[fold.rows], fold.units)
            for model in ALGORITHMS
        }
        shuffled, grouped = validations[subset, "shuffled"], validations.get((subset, "grouped"))
        scores[subset] = SubsetScores(
            len(fold.rows),
            shuffled.without_predictions(),
            grouped and grouped.without_predictions(),
            skills,
        )
    return scores


def compare_pooled(
    scores: Mapping[int, SubsetScores], subsets: Sequence[np.ndarray], target: np.ndarray
) -> dict[str, dict[str, float]]:
    """The R² of one model for all rows, beside that of a separate model for each cluster."""
    clusters = {subset: each for subset, each in scores.items() if subset}
    compared = {}
    for name, models in (("one_model", {0: scores[0]}), ("cluster_models", clusters)):
        if models:
            values = np.concatenate([target[subsets[subset]] for subset in models])
            r2: dict[str, float] = {m: _pooled_r2(models, values, m) for m in ALGORITHMS}
            compared[name] = {"n": len(values), **r2}
    return compared


def _pooled_r2(scores: Mapping[int, SubsetScores], target: np.ndarray, model: Algorithm) -> float:
    """The held-out R² of these subsets' models together, each on its deciding folds.

    `target` is that of their rows. One denominator makes clusters comparable with all rows.
    """
    error = sum(each.n * each.skills[model].rmse ** 2 for each in scores.values())
    return float(1 - error / (target.var() * len(target)))
