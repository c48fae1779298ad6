"""A field's curves, and their features as further traits."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cropline.methods.trials.curves import Curves
from cropline.methods.trials.fields import Field, TraitColumn
from cropline.methods.trials.names import FEATURES, is_cover


def usual_level(trait: str, values: np.ndarray) -> float | None:
    """Half cover, as a share or in percent. Other traits have no level that all plots share."""
    if not is_cover(trait):
        return None
    return 50 if np.nanmax(values) > 1.5 else 0.5


def with_features(field: Field, curves: Mapping[str, Curves]) -> Field:
    """`curves` are by trait."""
    series, taken = list(field.series), {series.trait for series in field.series}
    for trait in curves:
        for feature in FEATURES:
            name = f"{trait}_{feature}"
            while name in taken:
                name += "_of_curve"
            taken.add(name)
            series.append(TraitColumn(name, curve_of=trait, feature=feature))
    values = np.hstack([field.values, *(found.features for found in curves.values())])
    return replace(field, series=series, values=values)
