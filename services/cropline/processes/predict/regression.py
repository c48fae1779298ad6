"""`predict` with the regression that `local-biplot` stores."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.formats.models import StoredModel
from cropline.formats.regression_models import KIND, RegressionMeta, load_regression
from cropline.methods.biplot.predictor import Predictor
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
    meta = model.described.checked_meta(KIND, RegressionMeta)
    ranges = zip(meta.features, meta.ranges, strict=True)
    return ModelNeeds(meta.target, [Feature(name, *ends) for name, ends in ranges])


def load(stored: StoredModel) -> tuple[RegressionMeta, Predictor]:
    return stored.checked_meta(KIND, RegressionMeta), load_regression(stored)


def predict(
    loaded: tuple[RegressionMeta, Predictor],
    table: PreparedTable,
    values: np.ndarray,
    known: KnownStages,
) -> Predicted:
    meta, model = loaded
    estimates, interval = with_interval(model.predict(values), meta.margin)
    return Predicted(
        [pl.Series(name, cells) for name, cells in estimates.items()],
        f"A {meta.algorithm} regression trained on {meta.rows:,} rows. {interval}",
        summary={"validation": meta.validation},
        beats_mean=meta.validation.get("beats_mean"),
    )
