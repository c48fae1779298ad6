"""`predict` with the regression that `local-biplot` stores."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.formats.models import StoredModel
from cropline.formats.regression_models import KIND, RegressionMeta, load_regression
from cropline.methods.biplot.predictor import Predictor
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.predict.declaration import PredictInputs
from cropline.processes.predict.kinds import NO_INTERVAL, WITH_INTERVAL, Feature, Needs, Predicted


def needs(inputs: PredictInputs, columns: Sequence[str]) -> Needs:
    meta = inputs.model.described.checked_meta(KIND, RegressionMeta)
    ranges = zip(meta.features, meta.ranges, strict=True)
    return Needs(meta.target, [Feature(name, *ends) for name, ends in ranges])


def load(stored: StoredModel) -> tuple[RegressionMeta, Predictor]:
    return stored.checked_meta(KIND, RegressionMeta), load_regression(stored)


def predict(
    inputs: PredictInputs,
    loaded: tuple[RegressionMeta, Predictor],
    table: PreparedTable,
    values: np.ndarray,
) -> Predicted:
    meta, model = loaded
    prediction = model.predict(values)
    columns, interval = [pl.Series("prediction", prediction)], NO_INTERVAL
    if meta.margin is not None:
        lower, upper = prediction - meta.margin, prediction + meta.margin
        columns, interval = (
            [*columns, pl.Series("lower", lower), pl.Series("upper", upper)],
            WITH_INTERVAL,
        )
    return Predicted(
        columns,
        f"A {meta.algorithm} regression trained on {meta.rows:,} rows. {interval}",
        summary={"validation": meta.validation},
        beats_mean=meta.validation.get("beats_mean"),
    )
