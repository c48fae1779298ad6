"""`predict` with a model from `phenology-model`, on rows that have their features."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.models import StoredModel
from cropline.formats.phenology_models import KIND, load_phenology
from cropline.methods.feature_groups.encoding import decoded
from cropline.methods.phenology import signatures
from cropline.methods.phenology.model import PhenologyMeta, PhenologyModel
from cropline.methods.phenology.stages import (
    METHOD_NAMES,
    stage_labels,
)
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.predict.kinds import (
    Feature,
    KnownStages,
    ModelNeeds,
    Predicted,
    with_interval,
)
from cropline.processes.sources import ModelInput


def needs(model: ModelInput, columns: Sequence[str], known: KnownStages) -> ModelNeeds:
    meta = model.described.checked_meta(KIND, PhenologyMeta)
    ranges = zip(meta.features, meta.ranges, strict=True)
    return ModelNeeds(meta.target, [Feature(name, *ends) for name, ends in ranges])


def load(stored: StoredModel) -> PhenologyModel:
    return load_phenology(stored)


def predict(
    model: PhenologyModel, table: PreparedTable, values: np.ndarray, known: KnownStages
) -> Predicted:
    meta, codes = model.meta, model.codes
    other = signatures.first_unknown(signatures.signatures_in(table.frame), meta.signatures)
    if meta.signatures and other:
        raise BadInput(
            f"The table's features are {other}, and the model was trained on {meta.signatures[0]}. "
            "Run 'phenology-features' as for training, or, if the two mean the same, remove the "
            f"column '{signatures.COLUMN}'."
        )
    estimates = model.forest_estimates(values)
    encoded, interval = with_interval(model.as_encoded(estimates), meta.margin)
    prediction, *ends = (
        pl.Series(name, decoded(cells, codes, meta.encoding)) for name, cells in encoded.items()
    )
    rule = "last one that has begun"
    if model.usual_days is None:
        rule = "known code nearest to the prediction"
    method = f"Extremely randomised trees, trained on {meta.rows:,} ratings."
    if meta.method != "forest":
        method += (
            f" The model's dates come from {METHOD_NAMES[meta.method]}, which needs 'weather'."
        )
    return Predicted(
        [prediction, stage_labels(model.stages_of(estimates), codes, meta.stage_names), *ends],
        f"{method} The stage is the {rule}. {interval}",
        summary={"method": "forest", "validation": meta.validation},
        beats_mean=meta.validation.get("beats_mean"),
    )
