"""A field's curves, and their features as further traits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cropline.methods.trials.curves import Curves
from cropline.methods.trials.fields import Field, TraitColumn
from cropline.methods.trials.names import FEATURES, FEWEST_DATES, is_cover


class TimeSeries(NamedTuple):
    """One trait in one field, as `curve_features` takes it."""

    days: np.ndarray
    values: np.ndarray
    level: float | None


def default_level(trait: str, values: np.ndarray) -> float | None:
    """Half cover, as a share or in percent. Other traits have no level that all plots share."""
    if not is_cover(trait):
        return None
    return 50 if np.nanmax(values) > 1.5 else 0.5


def time_series(
    field: Field, days: np.ndarray, levels: Mapping[str, float]
) -> dict[str, TimeSeries]:
    """The traits that have dates enough for a curve. `days` has the day of each date's code."""
    found = {}
    for trait, columns in field.dated().items():
        if len(columns) >= FEWEST_DATES:
            dates = [field.trait_columns[column].date for column in columns]
            values = field.values[:, columns]
            level = levels.get(trait, default_level(trait, values))
            found[trait] = TimeSeries(days[dates], values, level)
    return found


def with_features(field: Field, curves: Mapping[str, Curves]) -> Field:
    """The field, with a further column for each feature of each trait's `curves`."""
    columns = list(field.trait_columns)
    taken = {column.trait for column in columns}
    for trait in curves:
        for feature in FEATURES:
            name = f"{trait}_{feature}"
            while name in taken:
                name += "_of_curve"
            taken.add(name)
            columns.append(TraitColumn(name, curve_of=trait, feature=feature))
    values = np.hstack([field.values, *(found.features for found in curves.values())])
    return replace(field, trait_columns=columns, values=values)
