"""The tables, the summary and the stored model of a finished study."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from cropline.formats.growth_meta import ClassifierMeta, ColumnMeta, GrowthMeta
from cropline.formats.growth_models import store_growth_model
from cropline.methods.growth import diagnostics
from cropline.methods.growth.model import GrowthModel
from cropline.methods.growth.names import HEADLINE, MAX_LEVELS, MODELS
from cropline.methods.growth.stage_comparison import confusion_table, stage_scores
from cropline.methods.growth.training import DimensionFit
from cropline.methods.growth.validation import HeldOutEstimates, model_scores
from cropline.processes.columns import rename_clashes
from cropline.processes.growth_model import wording
from cropline.processes.growth_model.inputs import GrowthInputs
from cropline.processes.growth_model.study import GrowthStudy
from cropline.processes.steps import Result


@dataclass(frozen=True)
class Diagnostics:
    """What describes the models that were fitted to all rows."""

    dimensions: pl.DataFrame
    coefficients: pl.DataFrame
    coordinates: dict[str, np.ndarray]
    warnings: list[str]


def assemble(
    inputs: GrowthInputs,
    study: GrowthStudy,
    model: GrowthModel,
    chosen: DimensionFit,
    all_rows: Diagnostics,
    held_out: HeldOutEstimates,
    classifiers: pl.DataFrame | None,
) -> Result:
    samples = study.samples
    units = study.units.codes if study.units else None
    scores = model_scores(samples.y, held_out, study.folds, units)
    headline = scores.row(list(MODELS).index(HEADLINE), named=True)
    fitted = all_rows.dimensions.filter("chosen").row(0, named=True)
    summary: dict[str, Any] = {
        "target": inputs.target,
        "headline": HEADLINE,
        "rrmse": headline["rrmse"],
        **{key: headline[key] for key in ("coverage", "plain_mean_rrmse", "beats_mean")},
        "n_rows": len(samples),
        "n_dropped": inputs.dataset.schema.rows - len(samples),
        "n_folds": len(np.unique(study.folds)),
        "fold_group": study.fold_group,
        "stages": samples.stage_names,
        "stage_scores": None,
        "predictors": chosen.predictors,
        **{
            key: fitted[key]
            for key in ("dimension", "groups", "icc", "icc_given_stage", "singular")
        },
    }
    outputs = {
        "model": store_growth_model(model, _meta(inputs, study, model, chosen, scores)),
        "predictions": _predictions(inputs, study, chosen, held_out),
        "dimensions": all_rows.dimensions,
        "coefficients": all_rows.coefficients,
        "levels": diagnostics.level_table(samples, chosen),
        "classifiers": classifiers,
        "embedding": _embedding(study, all_rows.coordinates) if all_rows.coordinates else None,
    }
    if study.has_stages:
        summary["stage_scores"] = stage_scores(samples.stages, held_out.predicted_stages)
        outputs["confusion"] = confusion_table(samples, held_out.predicted_stages)
    return Result(
        summary,
        scores,
        wording.report(study, summary, scores, all_rows.dimensions),
        outputs,
        [*study.notes, *wording.cautions(study, summary, held_out), *all_rows.warnings],
        {"dimension": chosen.dimension, "fold_group": study.fold_group},
    )


def _labels(study: GrowthStudy, stages: np.ndarray) -> pl.Series:
    return pl.Series(study.samples.stage_names).gather(stages)


def _predictions(
    inputs: GrowthInputs, study: GrowthStudy, chosen: DimensionFit, held_out: HeldOutEstimates
) -> pl.DataFrame:
    samples = study.samples
    medians, lowers, uppers = held_out.estimates.T
    residuals = diagnostics.residuals(samples, study.settings, chosen)
    given = inputs.dataset.load([inputs.target, *inputs.keep])[samples.rows]
    computed = pl.DataFrame(
        {
            "input_row": samples.rows + 1,
            "fold": study.folds + 1,
            "stage": _labels(study, samples.stages),
            "predicted_stage": _labels(study, held_out.predicted_stages),
            "level": chosen.groups % MAX_LEVELS + 1,
            **_dimension_column(study, chosen),
            "observed": given.get_column(inputs.target).cast(pl.Float64),
            **dict(zip(MODELS, medians, strict=True)),
            "lower": lowers[list(MODELS).index(HEADLINE)],
            "upper": uppers[list(MODELS).index(HEADLINE)],
            **{f"residual_{name}": values for name, values in residuals.items()},
        }
    )
    kept = rename_clashes(
        pl.DataFrame([given.get_column(n) for n in inputs.keep]), computed.columns
    )
    first, *rest = computed.get_columns()
    return pl.DataFrame([first, *kept, *rest])[np.argsort(samples.rows)]


def _dimension_column(study: GrowthStudy, chosen: DimensionFit) -> dict[str, np.ndarray]:
    if chosen.dimension is None:
        return {}
    [position] = study.settings.positions([chosen.dimension])
    return {"dimension_value": study.samples.values[:, position]}


def _embedding(study: GrowthStudy, coordinates: dict[str, np.ndarray]) -> pl.DataFrame:
    samples, names = study.samples, study.settings.dimensions
    computed = {
        "input_row": samples.rows + 1,
        "stage": _labels(study, samples.stages),
        **coordinates,
    }
    values = pl.DataFrame(samples.values[:, study.settings.positions(names)], names, orient="row")
    return pl.DataFrame(computed).hstack(rename_clashes(values, computed))[np.argsort(samples.rows)]


def _meta(
    inputs: GrowthInputs,
    study: GrowthStudy,
    model: GrowthModel,
    chosen: DimensionFit,
    scores: pl.DataFrame,
) -> GrowthMeta:
    values, classifier = study.samples.values, None
    if model.classifier:
        classifier = ClassifierMeta(
            name=inputs.classifier,
            features=[model.columns[j] for j in model.stage_features],
            reduction=inputs.reduction,
            reduced=model.classifier.features.reduced,
        )
    return GrowthMeta(
        target=inputs.target,
        unit=inputs.unit,
        columns=[
            ColumnMeta(
                name=model.columns[j],
                logged=bool(model.logged[j]),
                low=values[:, j].min(),
                high=values[:, j].max(),
            )
            for j in sorted({*model.predictors, *model.stage_features})
        ],
        predictors=chosen.predictors,
        dimension=chosen.dimension,
        stage_column=inputs.stage,
        stages=list(model.stages),
        classifier=classifier,
        residual_variance=model.equation.residual_variance,
        group_variance=model.equation.group_variance,
        extractor=study.extractor,
        rows=len(values),
        rrmse={n: e if np.isfinite(e) else None for n, e in scores.select("model", "rrmse").rows()},
        beats_mean=dict(scores.select("model", "beats_mean").rows()),
    )
