"""What a growth model is asked to use, and a table's rows made ready for it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cropline.errors import BadInput
from cropline.methods.choices import checks_choices
from cropline.methods.growth.names import MAX_STAGES, ClassifierName, ReductionName
from cropline.methods.preparation.complete_rows import CompleteRows
from cropline.methods.preparation.labels import Labels
from cropline.phrases import counted

ONLY_STAGE = "all"


@checks_choices
@dataclass(frozen=True)
class GrowthSettings:
    """The columns that a growth model uses, and how it is trained.

    Attributes
    ----------
    target : The column to predict, such as fresh weight. Its values must be above 0.
    predictors : The traits in the equation.
    dimensions : The traits that may split a stage into levels, usually fractal dimensions.
    dimension : The one that does. By default, the one of `dimensions` with the lowest AIC.
    stage_features : The traits from which the stage is recognised.
    unlogged : The predictors and dimensions to use as they are. The others are logged.
    classifier : "net", "svm", "knn" or "tree".
    reduction : "pca" or "lle" to give the classifier two coordinates in place of the dimensions,
        or else "none".
    n_levels : The levels in each stage, from 1 to 3. By default BIC chooses.
    n_predictors : If given, only this many predictors are kept: those most correlated with the
        target.
    seed : The seed of every random choice.
    """

    target: str
    predictors: Sequence[str]
    dimensions: Sequence[str] = ()
    dimension: str | None = None
    stage_features: Sequence[str] = ()
    unlogged: Sequence[str] = ()
    classifier: ClassifierName = "net"
    reduction: ReductionName = "none"
    n_levels: int | None = None
    n_predictors: int | None = None
    seed: int = 0

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.predictors, *self.dimensions, *self.stage_features]))

    @cached_property
    def logged(self) -> np.ndarray:
        """A column that only the classifier uses is taken as it is."""
        names = {*self.predictors, *self.dimensions} - {*self.unlogged}
        return np.array([name in names for name in self.columns])

    def positions(self, names: Sequence[str]) -> list[int]:
        return [self.columns.index(name) for name in names]

    def stage_columns(self) -> tuple[list[str], list[str]]:
        """The classifier's columns: its other traits, and its dimensions."""
        dimensions = [name for name in self.dimensions if name in self.stage_features]
        return [name for name in self.stage_features if name not in dimensions], dimensions


@dataclass(frozen=True)
class GrowthSamples:
    rows: np.ndarray  # positions in the table
    values: np.ndarray  # of GrowthSettings.columns
    x: np.ndarray  # the same, logged where they should be
    y: np.ndarray  # the log of the target
    stages: np.ndarray  # positions in `stage_names`
    stage_names: Sequence[str]

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, picked: np.ndarray) -> Self:
        return replace(
            self,
            rows=self.rows[picked],
            values=self.values[picked],
            x=self.x[picked],
            y=self.y[picked],
            stages=self.stages[picked],
        )

    def stratified_sample(self, most: int, seed: int) -> np.ndarray:
        """The positions of about `most` rows, drawn from every stage in proportion."""
        if len(self) <= most:
            return np.arange(len(self))
        rng = np.random.default_rng(seed)
        drawn = []
        for stage in np.unique(self.stages):
            members = np.flatnonzero(self.stages == stage)
            count = math.ceil(len(members) * most / len(self))
            drawn.append(rng.permutation(members)[:count])
        return np.sort(np.concatenate(drawn))


def growth_samples(
    complete: CompleteRows, settings: GrowthSettings, stages: Labels | None = None
) -> GrowthSamples:
    """Take the logarithms of a table's rows, and put their stages in order.

    Parameters
    ----------
    complete : The target and `settings.columns` in the rows that have them all, from
        `cropline.methods.preparation.complete_rows`.
    settings : The columns, and which of them are logged.
    stages : The growth stage of each of those rows. Without it, all rows are one stage.

    Returns
    -------
    The samples, for `train` and `predict_held_out`. A value of 0 or less in a logged column raises
    `BadInput`, which names its row.
    """
    assert complete.target is not None
    if not complete.rows.size:
        raise BadInput("No row has a value in every column used. Fill them in, or use fewer.")
    values, logged = np.c_[complete.target, complete.values], np.r_[True, settings.logged]
    _refuse_non_positive(values, logged, [settings.target, *settings.columns], complete.rows)
    logs = take_logs(values, logged)
    stages = stages or Labels("", [ONLY_STAGE], np.zeros(len(values), np.int64))
    codes, names = _code_stages(stages, logs[:, 0])
    return GrowthSamples(complete.rows, complete.values, logs[:, 1:], logs[:, 0], codes, names)


def take_logs(values: np.ndarray, logged: np.ndarray) -> np.ndarray:
    """NaN where a logged column is not positive."""
    return np.where(logged, np.log(np.where(values > 0, values, np.nan)), values)


def _refuse_non_positive(
    values: np.ndarray, logged: np.ndarray, names: Sequence[str], rows: np.ndarray
) -> None:
    wrong = (values <= 0) & logged
    if not wrong.any():
        return
    column = int(wrong.any(axis=0).argmax())
    cure = ", or name the column in 'unlogged'" if column else ""
    faulty = np.flatnonzero(wrong[:, column])
    faulty = faulty[np.argsort(rows[faulty])]
    raise BadInput(
        f"Column '{names[column]}' is {values[faulty[0], column]:g} in row {rows[faulty[0]] + 1} "
        f"(counting from the first row of data), and not positive in {counted(len(faulty), 'row')} "
        f"in all. The model takes its logarithm, so correct or empty such cells{cure}."
    )


def _code_stages(stages: Labels, y: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Numbered stages are put in the order of their numbers, and named ones by plant size."""
    names = sorted(stages.names, key=_natural_order)
    if len(names) > MAX_STAGES:
        raise BadInput(
            f"Column '{stages.column}' holds {len(names):,} different stages, and a model takes "
            f"up to {MAX_STAGES}. Merge them into a few classes."
        )
    codes = np.array([names.index(name) for name in stages.names])[stages.codes]
    if all(re.search("[0-9]", name) for name in names):
        return codes, names
    order = np.argsort(np.bincount(codes, y) / np.bincount(codes), kind="stable")
    return np.argsort(order)[codes], [names[stage] for stage in order]


def _natural_order(label: str) -> str:
    """V2 comes before V10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), label.casefold()) + label
