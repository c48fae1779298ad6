"""What a growth model is asked to use, and a table's rows made ready for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cropline.errors import BadInput
from cropline.methods.growth.names import MAX_STAGES, ClassifierName, ReductionName
from cropline.methods.preparation.complete_rows import CompleteRows
from cropline.methods.preparation.labels import Labels
from cropline.phrases import counted

ONLY_STAGE = "all"


@dataclass(frozen=True)
class GrowthSettings:
    target: str
    predictors: Sequence[str]
    dimensions: Sequence[str] = ()
    dimension: str | None = None  # None: the one of `dimensions` with the lowest AIC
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
    values: np.ndarray  # of Settings.columns
    x: np.ndarray  # the same, logged where they should be
    y: np.ndarray  # the log of the target
    stages: np.ndarray  # positions in `stage_names`
    stage_names: Sequence[str]

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, picked: np.ndarray) -> Self:
        return replace(
            self, **{n: getattr(self, n)[picked] for n in ("rows", "values", "x", "y", "stages")}
        )

    def thinned(self, most: int, seed: int) -> np.ndarray:
        """The positions of about `most` rows, drawn from every stage in proportion."""
        if len(self) <= most:
            return np.arange(len(self))
        rng = np.random.default_rng(seed)
        members = [np.flatnonzero(self.stages == stage) for stage in np.unique(self.stages)]
        drawn = [rng.permutation(rows)[: -(-len(rows) * most // len(self))] for rows in members]
        return np.sort(np.concatenate(drawn))


def growth_samples(
    found: CompleteRows, settings: GrowthSettings, stages: Labels | None = None
) -> GrowthSamples:
    """`found` holds the target and `settings.columns`, and `stages` those rows' stages."""
    assert found.target is not None
    if not found.rows.size:
        raise BadInput("No row has a value in every column used. Fill them in, or use fewer.")
    values, logged = np.c_[found.target, found.values], np.r_[True, settings.logged]
    _refuse_non_positive(values, logged, [settings.target, *settings.columns], found.rows)
    logs = take_logs(values, logged)
    stages = stages or Labels("", [ONLY_STAGE], np.zeros(len(values), np.int64))
    codes, names = _code_stages(stages, logs[:, 0])
    return GrowthSamples(found.rows, found.values, logs[:, 1:], logs[:, 0], codes, names)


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
