"""`predict` with a model from `phenology-model`, on rows that have their features."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.models import StoredModel
from cropline.formats.phenology_models import KIND, PhenologyMeta, PhenologyModel, load_phenology
from cropline.methods.phenology.forest import onset_positions
from cropline.methods.phenology.stages import (
    METHOD_NAMES,
    decoded,
    nearest_codes,
    stage_labels,
    stage_values,
)
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.common.weather import signatures
from cropline.processes.predict.declaration import PredictInputs
from cropline.processes.predict.kinds import Feature, ModelNeeds, Predicted, with_interval


def needs(inputs: PredictInputs, columns: Sequence[str]) -> ModelNeeds:
    meta = inputs.model.described.checked_meta(KIND, PhenologyMeta)
    ranges = zip(meta.features, meta.ranges, strict=True)
    return ModelNeeds(meta.target, [Feature(name, *ends) for name, ends in ranges])


def load(stored: StoredModel) -> PhenologyModel:
    return load_phenology(stored)


def predict(
    inputs: PredictInputs, model: PhenologyModel, table: PreparedTable, values: np.ndarray
) -> Predicted:
    meta, codes = model.meta, model.codes
    other = signatures.first_unknown(signatures.signatures_in(table.frame), meta.signatures)
    if meta.signatures and other:
        raise BadInput(
            f"The table's features are {other}, and the model was trained on {meta.signatures[0]}. "
            "Run 'phenology-features' as for training, or, if the two mean the same, remove the "
            f"column '{signatures.COLUMN}'."
        )
    estimates = forest_estimates(model, values)
    encoded, interval = with_interval(as_encoded(model, estimates), meta.margin)
    prediction, *ends = (
        pl.Series(name, decoded(cells, codes, meta.encoding)) for name, cells in encoded.items()
    )
    if model.usual_days is None:
        stages, rule = (
            nearest_codes(prediction.to_numpy(), codes),
            "known code nearest to the prediction",
        )
    else:
        begun = np.searchsorted(model.usual_days, np.nan_to_num(estimates, nan=-np.inf), "right")
        stages, rule = np.r_[np.nan, codes][begun], "last one that has begun"
    method = f"Extremely randomised trees, trained on {meta.rows:,} ratings."
    if meta.method != "forest":
        method += (
            f" The model's dates come from {METHOD_NAMES[meta.method]}, which needs 'weather'."
        )
    return Predicted(
        [prediction, stage_labels(stages, codes, meta.stage_names), *ends],
        f"{method} The stage is the {rule}. {interval}",
        summary={"method": "forest", "validation": meta.validation},
        beats_mean=meta.validation.get("beats_mean"),
    )


def forest_estimates(model: PhenologyModel, values: np.ndarray) -> np.ndarray:
    return model.trees.predict(values)[:, 0]


def target_scale(model: PhenologyModel) -> np.ndarray:
    """Each stage, encoded."""
    return (
        np.arange(len(model.codes), dtype=float)
        if model.meta.encoding == "ordinal"
        else model.codes
    )


def as_encoded(model: PhenologyModel, estimates: np.ndarray) -> np.ndarray:
    """A forest of onsets estimates a day of the usual season, and any other the target itself."""
    if model.usual_days is None:
        return estimates
    values = stage_values(
        onset_positions(estimates, model.usual_days), target_scale(model), "onsets"
    )
    return np.where(np.isnan(estimates), np.nan, values)
