"""`predict` with a model from `phenology-model`, on rows that have their features."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.models import StoredModel
from cropline.formats.phenology_models import KIND, PhenologyMeta, load_phenology
from cropline.methods.phenology.stages import decoded, nearest_codes
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.common.weather import signatures
from cropline.processes.predict.declaration import PredictInputs
from cropline.processes.predict.kinds import (
    Feature,
    Needs,
    Predicted,
    with_interval,
)

if TYPE_CHECKING:
    from cropline.methods.trees import Trees

Loaded = tuple[PhenologyMeta, "Trees", np.ndarray]


def needs(inputs: PredictInputs, columns: Sequence[str]) -> Needs:
    meta = inputs.model.described.checked_meta(KIND, PhenologyMeta)
    ranges = zip(meta.features, meta.ranges, strict=True)
    return Needs(meta.target, [Feature(name, *ends) for name, ends in ranges])


def load(stored: StoredModel) -> Loaded:
    return load_phenology(stored)


def predict(
    inputs: PredictInputs, loaded: Loaded, table: PreparedTable, values: np.ndarray
) -> Predicted:
    meta, trees, codes = loaded
    other = signatures.first_stranger(signatures.signatures_in(table.frame), meta.signatures)
    if meta.signatures and other:
        raise BadInput(
            f"The table's features are {other}, and the model was trained on {meta.signatures[0]}. "
            "Run 'phenology-features' as for training, or, if the two mean the same, remove the "
            f"column '{signatures.COLUMN}'."
        )
    encoded, interval = with_interval(trees.predict(values)[:, 0], meta.margin)
    prediction, *ends = (
        pl.Series(name, decoded(cells, codes, meta.encoding)) for name, cells in encoded.items()
    )
    return Predicted(
        [prediction, stage_column(nearest_codes(prediction.to_numpy(), codes), codes), *ends],
        f"{method(meta)} 'stage' is the known code nearest to 'prediction'. {interval}",
        summary={"validation": meta.validation},
        beats_mean=meta.validation.get("beats_mean"),
    )


def estimates(loaded: Loaded, values: np.ndarray) -> np.ndarray:
    meta, trees, codes = loaded
    return decoded(trees.predict(values)[:, 0], codes, meta.encoding)


def stage_column(stages: np.ndarray, codes: np.ndarray) -> pl.Series:
    """Whole numbers, if the codes are."""
    column = pl.Series("stage", stages, nan_to_null=True)
    return column.cast(pl.Int64, strict=False) if (codes % 1 == 0).all() else column


def method(meta: PhenologyMeta) -> str:
    return f"Extremely randomised trees, trained on {meta.rows:,} ratings."
