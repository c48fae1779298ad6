"""The rows that features are judged on: complete, encoded, and dealt into folds."""

from dataclasses import dataclass, replace

import numpy as np

from cropline.errors import BadInput
from cropline.methods.columns import pearson
from cropline.methods.feature_groups.costs import FOLDS
from cropline.methods.phenology.stages import Encoding, encoded
from cropline.methods.preparation.complete_rows import CompleteRows, sorted_rows
from cropline.methods.preparation.folds import make_folds, shuffled_folds
from cropline.methods.preparation.labels import Labels

FEWEST_ROWS = 10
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


def require_learnable(found: CompleteRows, target: str | None) -> None:
    """The target must vary, if it is named."""
    if len(found.rows) < FEWEST_ROWS:
        raise BadInput(
            f"At least {FEWEST_ROWS} complete rows are needed; there are {len(found.rows)}."
        )
    if target and found.target is not None and np.ptp(found.target) == 0:
        raise BadInput(
            f"'{target}' is {found.target[0]:g} in every row, so there is nothing to predict."
        )
