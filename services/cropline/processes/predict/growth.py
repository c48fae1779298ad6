"""`predict` with a model from `growth-model`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.growth_meta import KIND, GrowthMeta
from cropline.formats.models import StoredModel
from cropline.methods.growth.names import HEADLINE, MAX_LEVELS
from cropline.methods.preparation.column_names import name_key
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import listed_rows, quoted
from cropline.processes.predict.kinds import Feature, Flag, KnownStages, ModelNeeds, Predicted
from cropline.processes.sources import ModelInput

if TYPE_CHECKING:
    from cropline.methods.growth.model import GrowthModel

UNSEEN = "No training plant had this stage and level, so the interval is wider."


def needs(model: ModelInput, columns: Sequence[str], known: KnownStages) -> ModelNeeds:
    meta = model.described.checked_meta(KIND, GrowthMeta)
    classifies = _stage_column(known, meta, columns) is None
    features = [
        Feature(c.name, c.low, c.high, c.logged, required=classifies or c.name in meta.predictors)
        for c in meta.columns
    ]
    return ModelNeeds(meta.target, features, meta.unit, meta.extractor)


def load(stored: StoredModel) -> tuple[GrowthMeta, "GrowthModel"]:
    from cropline.formats.growth_models import load_growth_model  # SciPy

    return stored.checked_meta(KIND, GrowthMeta), load_growth_model(stored)


def predict(
    loaded: tuple[GrowthMeta, "GrowthModel"],
    table: PreparedTable,
    values: np.ndarray,
    known: KnownStages,
) -> Predicted:
    meta, model = loaded
    column = _stage_column(known, meta, table.frame.columns)
    stages = _codes(table, column, meta) if column else np.full(len(values), -1)
    found = model.predict(values, stages)
    estimate, answered = found.estimate, np.isfinite(found.estimate.median)

    def labels(name: str, choices: Sequence[object], picked: np.ndarray) -> pl.Series:
        cells = np.array([*choices, None], object)[np.where(answered, picked, len(choices))]
        return pl.Series(name, cells.tolist(), pl.Int64 if name == "level" else pl.String)

    columns = [
        pl.Series("prediction", estimate.median),
        pl.Series("lower", estimate.lower),
        pl.Series("upper", estimate.upper),
        pl.Series("mean", estimate.mean),
    ]
    if meta.stage_column:
        shares = np.where(answered, found.probabilities.T, np.nan)
        columns += [
            labels("stage", meta.stages, found.stage),
            labels("stage_source", ["given", "predicted"], stages < 0),
            *(pl.Series(f"p_{name}", p) for name, p in zip(meta.stages, shares, strict=True)),
        ]
    columns.append(labels("level", range(1, MAX_LEVELS + 1), found.level))
    used = np.repeat((stages < 0)[:, None], len(model.columns), axis=1)
    used[:, model.predictors] = True
    validated_as = HEADLINE if (stages < 0).any() else "mixed_true_stage"
    rrmse = meta.rrmse.get(validated_as)
    method = (
        f"A growth model trained on {meta.rows:,} plants. The prediction is the median, between "
        "the limits of its 95% interval. To add plants up, use the mean instead."
    )
    summary = {"total": estimate.mean[answered].sum(), "validation_rrmse": rrmse}
    flags = [Flag("unseen_group", UNSEEN, found.unseen & answered)]
    return Predicted(columns, method, flags, summary, used, meta.beats_mean.get(validated_as))


def _stage_column(known: KnownStages, meta: GrowthMeta, columns: Sequence[str]) -> str | None:
    """The table's column of known stages: the one named, or else the one that training had."""
    if known.ignored or meta.stage_column is None:
        return None
    wanted = known.column or meta.stage_column
    alike = (name for name in columns if name_key(name) == name_key(wanted))
    found = wanted if wanted in columns else next(alike, None)
    if known.column and found is None:
        raise BadInput(f"'stage': Column '{wanted}' is missing; there are {quoted(columns)}.")
    return found


def _codes(table: PreparedTable, column: str, meta: GrowthMeta) -> np.ndarray:
    """Each row's place among the model's stages, or -1 for an empty cell."""
    stages = table.labels_among(column, meta.stages)
    for code, name in enumerate(stages.names):
        if name not in meta.stages:
            raise BadInput(
                f"Column '{column}' has the stage '{name}' in "
                f"{listed_rows(np.flatnonzero(stages.codes == code))}, and the model knows only "
                f"{quoted(meta.stages)}. Correct or empty the cell, or set 'predict_stage'."
            )
    return np.array([*map(meta.stages.index, stages.names), -1])[stages.codes]
