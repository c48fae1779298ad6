"""The rows that features are judged on: complete, encoded, and dealt into folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput, quoted
from cropline.methods.feature_groups.costs import FOLDS
from cropline.methods.phenology.stages import Encoding, encoded
from cropline.methods.preparation.folds import grouped_folds, shuffled_folds

FEWEST_ROWS = 10
FEWEST_GROUPS_FOR_HOLDOUT = 10
HOLDOUT_PARTS = 5  # one of which is set aside


@dataclass(frozen=True)
class Samples:
    rows: np.ndarray  # in the table, from 0
    features: np.ndarray  # rows x features
    target: np.ndarray  # encoded
    codes: np.ndarray  # the target's different values, rising
    groups: pl.Series | None  # None where rows are shuffled singly

    def folds(self, seed: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        if self.groups is None:
            return shuffled_folds(len(self.target[rows]), FOLDS, seed)
        return grouped_folds(self.groups.gather(np.arange(len(self.rows))[rows]), FOLDS, seed)

    def holdout(self, seed: int) -> np.ndarray:
        """The rows of a fifth of the groups, if there are enough groups to spare them."""
        if self.groups is None or self.groups.n_unique() < FEWEST_GROUPS_FOR_HOLDOUT:
            return np.zeros(len(self.rows), bool)
        group_of_row = self.groups.rank("dense").to_numpy() - 1
        return shuffled_folds(self.groups.n_unique(), HOLDOUT_PARTS, seed)[group_of_row] == 0


def complete_samples(
    table: pl.DataFrame,
    features: Sequence[str],
    target: str,
    groups: pl.Series | None,
    encoding: Encoding = "raw",
) -> tuple[Samples, list[str]]:
    """The rows that have every value, and a warning if others were left out."""
    names = [*features, target]
    values = np.column_stack([table.get_column(n).cast(pl.Float64).to_numpy() for n in names])
    known = np.isfinite(values)
    rows = np.flatnonzero(known.all(axis=1))
    empty = (~known).sum(axis=0)
    gappy = quoted([names[j] for j in np.argsort(-empty, kind="stable") if empty[j]])
    if 2 * len(rows) < known[:, -1].sum():
        raise BadInput(
            f"Only {len(rows):,} of {table.height:,} rows have every value. Fill in or leave out "
            f"the columns with empty cells, emptiest first: {gappy}."
        )
    if len(rows) < FEWEST_ROWS:
        raise BadInput(f"At least {FEWEST_ROWS} complete rows are needed; there are {len(rows)}.")
    stages, codes = encoded(values[rows, -1], encoding)
    if len(codes) < 2:
        raise BadInput(f"'{target}' is {codes[0]:g} in every row, so there is nothing to predict.")
    if groups is not None:
        name, groups = groups.name, groups.alias("").gather(rows)  # some names read as patterns
        if groups.n_unique() == 1 and not groups.has_nulls():
            raise BadInput(
                f"Validation needs at least 2 different values in '{name}', and every row has "
                f"'{groups[0]}'. Name another 'fold_group': with one site and season, the date "
                "keeps the ratings of a visit together."
            )
        grouped_folds(groups.alias(name), FOLDS, 0)  # refuses groups that are empty or too few
    samples = Samples(rows, values[rows, :-1], stages, codes, groups)
    lost = f"Rows left out for an empty cell in {gappy}: {table.height - len(rows):,}."
    return samples, [lost] * bool(gappy)
