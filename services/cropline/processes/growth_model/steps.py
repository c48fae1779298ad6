"""Fit to all rows; then validate, describe and compare in one round; then draw in another."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cropline.methods.growth import diagnostics, stage_comparison
from cropline.methods.growth.model import GrowthModel
from cropline.methods.growth.names import COORDINATES
from cropline.methods.growth.training import (
    DimensionFit,
    fit_other_dimensions,
    train,
)
from cropline.methods.growth.validation import (
    HeldOutEstimates,
    in_row_order,
    pool_folds,
    predict_held_out,
)
from cropline.processes.common.drawing import draw_figures
from cropline.processes.growth_model.declaration import GROWTH_MODEL
from cropline.processes.growth_model.inputs import GrowthInputs
from cropline.processes.growth_model.results import Diagnostics, assemble
from cropline.processes.growth_model.study import GrowthStudy
from cropline.processes.steps import Context, Result, Round, Step
from cropline.reports.content import Picture

FIGURES = [name for name, output in GROWTH_MODEL.outputs.items() if output.kind == "figure"]


class FoldResult(NamedTuple):
    held_out: HeldOutEstimates
    compared_stages: np.ndarray | None  # from `classify_held_out`, if the fold has compared rows


def start(inputs: GrowthInputs, context: Context) -> Step:
    context.progress(0, "Fitting to all rows")
    study = GrowthStudy.of(inputs)
    # Before any fold, so that a fault in the whole table is not blamed on one part of it.
    model, tried = train(study.samples, study.settings)
    context.progress(0.05)
    compared = None
    if study.has_stages and inputs.compare_classifiers and context.wants("classifiers", "report"):
        compared = stage_comparison.compared_rows(study.samples, study.settings)
    tasks: list[Callable[[Context], Any]] = [partial(_diagnose, study, tried)]
    tasks += [partial(_validate, study, compared, fold) for fold in np.unique(study.folds)]
    then = partial(_gather, inputs, study, model, tried[0], compared)
    return Round(tasks, then, "Validating on held-out plants", until=0.85)


def _diagnose(study: GrowthStudy, tried: list[DimensionFit], context: Context) -> Diagnostics:
    samples, settings = study.samples, study.settings
    candidates = list(tried)
    if context.wants("dimensions", "coefficients", "report"):
        candidates += fit_other_dimensions(samples, settings, tried, context.progress)
    wants_embedding = context.wants("embedding", "embedding_figure", "report")
    embed = wants_embedding and len(settings.dimensions) >= COORDINATES
    coordinates, warnings = diagnostics.embedding(samples, settings) if embed else ({}, [])
    return Diagnostics(
        diagnostics.dimension_table(samples, settings, candidates),
        diagnostics.coefficient_table(settings, candidates),
        coordinates,
        warnings,
    )


def _validate(
    study: GrowthStudy, compared: np.ndarray | None, fold: int, context: Context
) -> FoldResult:
    samples, settings, held = study.samples, study.settings, study.folds == fold
    held_out = predict_held_out(samples, settings, held)
    if compared is None or not held[compared].any():
        return FoldResult(held_out, None)
    # On a large table the comparison uses fewer rows, so it cannot reuse the model's classifier.
    known = held_out.predicted_stages if len(compared) == len(samples) else None
    stages = stage_comparison.classify_held_out(
        samples.take(compared), settings, held[compared], known, context.progress
    )
    return FoldResult(held_out, stages)


def _gather(
    inputs: GrowthInputs,
    study: GrowthStudy,
    model: GrowthModel,
    chosen: DimensionFit,
    compared: np.ndarray | None,
    parts: list[Any],
    context: Context,
) -> Step:
    all_rows, *folds = parts
    classifiers: pl.DataFrame | None = None
    if compared is not None:
        stages = [fold.compared_stages for fold in folds if fold.compared_stages is not None]
        classifiers = stage_comparison.comparison_table(
            stage_comparison.feature_sets(study.settings),
            study.samples.stages[compared],
            in_row_order(stages, study.folds[compared]),
        )
    held_out = pool_folds([fold.held_out for fold in folds], study.folds)
    result = assemble(inputs, study, model, chosen, all_rows, held_out, classifiers)
    if not context.wants("report", *FIGURES):
        return result
    from cropline.processes.growth_model.figures import drawings  # matplotlib

    figures = drawings(inputs, study, model, result)
    return draw_figures(figures, partial(_with_figures, result), context)


def _with_figures(result: Result, pictures: dict[str, Picture], context: Context) -> Result:
    return replace(result, outputs=result.outputs | pictures)
