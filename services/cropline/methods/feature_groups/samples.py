"""The rows that features are judged on: complete, encoded, and dealt into folds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.methods.choices import checks_choices
from cropline.methods.columns import pearson
from cropline.methods.feature_groups.costs import FOLDS
from cropline.methods.feature_groups.encoding import Encoding, encoded
from cropline.methods.preparation.complete_rows import (
    MAX_ROW_LOSS,
    CompleteRows,
    complete_rows,
    sorted_rows,
)
from cropline.methods.preparation.folds import make_folds, shuffled_folds
from cropline.methods.preparation.labels import Labels
from cropline.methods.preparation.table import PreparedTable
from cropline.methods.preparation.validation_units import (
    UnitColumns,
    copied_rows,
    is_by_value,
    named_units,
    repeating_ids,
    validation_units,
)

FEWEST_ROWS = 10
OFFERED_COLUMNS = 6
FEWEST_GROUPS_FOR_HOLDOUT = 10
HOLDOUT_PARTS = 5  # one of which is set aside


@dataclass(frozen=True)
class SearchSamples:
    rows: np.ndarray  # in the table, from 0
    names: list[str]
    features: np.ndarray  # rows x features
    target: np.ndarray  # encoded
    codes: np.ndarray  # the target's different values, rising
    units: Labels | None  # None where rows are shuffled singly

    @classmethod
    def of(
        cls, found: CompleteRows, units: Labels | None, encoding: Encoding = "raw"
    ) -> "SearchSamples":
        assert found.target is not None
        return cls(
            found.rows, found.features, found.values, *encoded(found.target, encoding), units
        )

    def unit_codes(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray | None:
        return self.units.codes[rows] if self.units else None

    def folds(self, seed: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return make_folds(len(self.target[rows]), self.unit_codes(rows), FOLDS, seed)

    def holdout(self, seed: int) -> np.ndarray:
        """The rows of a fifth of the units, if there are enough to spare them."""
        if self.units is None or len(self.units.names) < FEWEST_GROUPS_FOR_HOLDOUT:
            return np.zeros(len(self.rows), bool)
        return shuffled_folds(len(self.units.names), HOLDOUT_PARTS, seed)[self.units.codes] == 0

    def unit_names(self, rows: np.ndarray) -> list[str]:
        return self.units.take(rows).names if self.units else []


def strongest_first(
    samples: SearchSamples, n_mandatory: int, searched: np.ndarray
) -> SearchSamples:
    """With the candidates by falling correlation in the `searched` rows, and the rows resorted.

    A subset's random stream follows from its members' numbers. These are then the same however
    the columns are named and ordered.
    """
    candidates, target = samples.features[searched, n_mandatory:], samples.target[searched, None]
    strength = np.nan_to_num(np.abs(pearson(candidates, target)[:, 0]))
    columns = np.r_[:n_mandatory, n_mandatory + np.argsort(-strength.round(10), kind="stable")]
    rows = sorted_rows([samples.target, *samples.features.T[columns]])
    return replace(
        samples,
        rows=samples.rows[rows],
        names=[samples.names[column] for column in columns],
        features=samples.features[rows][:, columns],
        target=samples.target[rows],
        units=samples.units and samples.units.take(rows),
    )


@checks_choices
def training_samples(
    table: PreparedTable,
    features: Sequence[str],
    target: str,
    unit_columns: UnitColumns,
    *,
    units_by_default: bool = False,
    shuffled: bool = False,
    encoding: Encoding = "raw",
    optional: Collection[str] = (),
    max_row_loss: float = MAX_ROW_LOSS,
    one_stage: bool = False,
) -> SearchSamples:
    """A table's complete rows, with the units that validation must hold out whole.

    Where it is unclear which rows belong together, `AmbiguousInput` asks.

    Parameters
    ----------
    table : The rows.
    features : The columns to predict from, with any that are in every model first.
    target : The column to predict.
    unit_columns : Which columns name a unit, as in `UnitColumns(named=["site"])`. The class is in
        `preparation.validation_units`.
    units_by_default : Whether the named column was only a default. If it has just one value,
        another is then asked for.
    shuffled : Shuffle single rows into the folds, and keep only copies of one measurement together.
    encoding : `raw` takes the target as the number that it is, and `ordinal` only its order.
    optional : The features to leave out if they never vary.
    max_row_loss : The largest share of the rows, from 0 to 1, that may be left out for empty cells.
    one_stage : Allow a target that never varies, as in a list of bloom dates.

    Returns
    -------
    A `SearchSamples`, whose `rows` say where each sample is in the table.
    """
    found = complete_rows(table, features, target, optional=optional, max_loss=max_row_loss)
    _require_learnable(found, None if one_stage else target)
    named = unit_columns.named

    def repeating_columns() -> list[str]:
        return [ids.labels.column for ids in repeating_ids(table, found, unit_columns)]

    if named and units_by_default and len(table.labels(named[0]).names) < 2:
        raise _ask_for_units(table, repeating_columns())
    if one_stage and found.target is not None and np.ptp(found.target) == 0:
        units = named_units(table, named, found.rows) if named else None
    elif shuffled:
        units = copied_rows(table, found, target, unit_columns)
        table.notes.append(
            "The folds are shuffled rows. If rows share a site or a visit, the error at a new "
            "site will be larger than stated here."
        )
    else:
        units = validation_units(table, found, target, unit_columns)
        if units is None or is_by_value(units, target):
            repeating = repeating_columns()
            if repeating or units is None:
                raise _ask_for_units(table, repeating)
    return SearchSamples.of(found, units, encoding)


def _require_learnable(found: CompleteRows, target: str | None) -> None:
    """The target must vary, if it is named."""
    if len(found.rows) < FEWEST_ROWS:
        raise BadInput(
            f"At least {FEWEST_ROWS} complete rows are needed; there are {len(found.rows)}."
        )
    if target and found.target is not None and np.ptp(found.target) == 0:
        raise BadInput(
            f"'{target}' is {found.target[0]:g} in every row, so there is nothing to predict."
        )


def _ask_for_units(table: PreparedTable, repeating: Sequence[str]) -> AmbiguousInput:
    choices = [
        Choice(f"Hold out each '{name}' whole", {"fold_group": [name]})
        for name in repeating[:OFFERED_COLUMNS]
    ]
    choices.append(Choice("The rows are independent: shuffle them", {"folds": "random"}))
    return AmbiguousInput(
        "Give 'fold_group': the column, such as the site or the season, whose rows must be held "
        "out together. Shuffled rows let ratings of one visit predict each other, which hides "
        "the real error. If the rows are independent, set folds=random.",
        Question("fold_group", choices, table=table.name),
    )
