"""What a growth model is asked to use, and a table's rows made ready for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.growth.model import take_logs
from cropline.methods.growth.names import MAX_STAGES, ClassifierName, ReductionName

ONLY_STAGE = "all"


@dataclass(frozen=True)
class Settings:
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
class Samples:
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


def prepare(
    table: pl.DataFrame, settings: Settings, stages: pl.Series | None = None
) -> tuple[Samples, dict[str, np.ndarray]]:
    """The complete rows, and the rows with an empty cell in each column that has any.

    `stages` holds each row's label, as text.
    """
    names = [settings.target, *settings.columns]
    values = np.column_stack([table.get_column(n).cast(pl.Float64).to_numpy() for n in names])
    empty = dict(zip(names, ~np.isfinite(values).T, strict=True))
    if stages is None:
        stages = pl.repeat(ONLY_STAGE, table.height, eager=True)
    else:
        empty[stages.name] = stages.alias("").is_null().to_numpy()
    gaps = {name: np.flatnonzero(cells) for name, cells in empty.items() if cells.any()}
    rows = np.flatnonzero(~np.any(list(empty.values()), axis=0))
    if not rows.size:
        worst = (
            f" '{max(gaps, key=lambda n: len(gaps[n]))}' is the emptiest column." if gaps else ""
        )
        raise BadInput(f"No row has a value in every column used.{worst} Fill it in or omit it.")
    values, logged = values[rows], np.r_[True, settings.logged]
    _refuse_non_positive(values, logged, names, rows)
    if np.ptp(values[:, 0]) and (copies := (values[:, 1:] == values[:, :1]).all(axis=0)).any():
        raise BadInput(
            f"Column '{settings.columns[copies.argmax()]}' is identical to the target "
            f"'{settings.target}', so every model would look perfect. Leave it out."
        )
    logs = take_logs(values, logged)
    codes, labels = _code_stages(stages.alias("label").gather(rows), logs[:, 0], stages.name)
    return Samples(rows, values[:, 1:], logs[:, 1:], logs[:, 0], codes, labels), gaps


def _refuse_non_positive(
    values: np.ndarray, logged: np.ndarray, names: Sequence[str], rows: np.ndarray
) -> None:
    wrong = (values <= 0) & logged
    if not wrong.any():
        return
    row, column = np.argwhere(wrong)[0]
    others = int(wrong[:, column].sum()) - 1
    cure = ", or name the column in 'unlogged'" if column else ""
    raise BadInput(
        f"Column '{names[column]}' is {values[row, column]:g} in row {rows[row] + 1} (counting "
        f"from the first row of data){f', and not positive in {others} more' if others else ''}. "
        f"The model takes its logarithm, so correct or empty such cells{cure}."
    )


def _code_stages(labels: pl.Series, y: np.ndarray, column: str) -> tuple[np.ndarray, list[str]]:
    """Numbered stages are put in the order of their numbers, and named ones by plant size."""
    names = sorted(labels.unique(), key=_natural_order)
    if len(names) > MAX_STAGES:
        raise BadInput(
            f"Column '{column}' holds {len(names):,} different stages, and a model takes "
            f"up to {MAX_STAGES}. Merge them into a few classes."
        )
    codes = labels.replace_strict(names, range(len(names)), return_dtype=pl.Int64).to_numpy()
    if all(re.search("[0-9]", name) for name in names):
        return codes, names
    order = np.argsort(np.bincount(codes, y) / np.bincount(codes), kind="stable")
    return np.argsort(order)[codes], [names[stage] for stage in order]


def _natural_order(label: str) -> str:
    """V2 comes before V10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), label.casefold()) + label
