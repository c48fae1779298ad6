"""Fit to all rows; then validate, describe and compare in one round; then draw in another."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cropline.methods.growth import diagnostics, stage_comparison
from cropline.methods.growth.model import GrowthModel
from cropline.methods.growth.names import COORDINATES
from cropline.methods.growth.samples import GrowthSamples, GrowthSettings
from cropline.methods.growth.training import DimensionFit, fit_candidate, train
from cropline.methods.growth.validation import HeldOutEstimates, hold_out, in_row_order, pooled
from cropline.processes.common.drawing import draw_figures
from cropline.processes.growth_model.declaration import GROWTH_MODEL, GrowthModelInputs
from cropline.processes.growth_model.results import Described, assemble
from cropline.processes.growth_model.study import GrowthStudy
from cropline.processes.steps import Context, Result, Round, Step
from cropline.reports.content import Picture

FIGURES = [name for name, output in GROWTH_MODEL.outputs.items() if output.kind == "figure"]


def start(inputs: GrowthModelInputs, context: Context) -> Step:
    context.progress(0, "Fitting to all rows")
    study = GrowthStudy.of(inputs)
    samples, settings = study.samples, study.settings
    # Before any fold, so that a fault in the whole table is not blamed on one part of it.
    model, tried = train(samples, settings)
    context.progress(0.05)
    embed = len(settings.dimensions) >= COORDINATES and context.wants(
        "embedding", "embedding_figure", "report"
    )
    tasks: list[Callable[[Context], Any]] = [partial(_describe, samples, settings, tried, embed)]
    tasks += [partial(_validate, study, fold) for fold in np.unique(study.folds)]
    compared = samples.thinned(stage_comparison.COMPARED_ROWS, settings.seed)
    if study.has_stages and inputs.compare_classifiers and context.wants("classifiers", "report"):
        few, folds = samples.take(compared), study.folds[compared]
        tasks += [partial(_compare, few, settings, folds == fold) for fold in np.unique(folds)]
    then = partial(_gather, inputs, study, model, tried[0], compared)
    return Round(tasks, then, "Validating on held-out plants", until=0.85)


def _describe(
    samples: GrowthSamples,
    settings: GrowthSettings,
    tried: list[DimensionFit],
    embed: bool,
    context: Context,
) -> Described:
    candidates = list(tried)
    for done, name in enumerate(settings.dimensions):
        context.progress(done / len(settings.dimensions))
        if all(name != candidate.dimension for candidate in tried):
            candidates.append(fit_candidate(samples, settings, name, lenient=True))
    coordinates, warnings = diagnostics.embedding(samples, settings) if embed else ({}, [])
    return Described(
        diagnostics.dimension_table(samples, settings, candidates),
        diagnostics.coefficient_table(settings, candidates),
        coordinates,
        warnings,
    )


def _validate(study: GrowthStudy, fold: int, context: Context) -> HeldOutEstimates:
    return hold_out(study.samples, study.settings, study.folds == fold)


def _compare(
    samples: GrowthSamples, settings: GrowthSettings, held: np.ndarray, context: Context
) -> np.ndarray:
    return stage_comparison.classify_held_out(samples, settings, held, context.progress)


def _gather(
    inputs: GrowthModelInputs,
    study: GrowthStudy,
    model: GrowthModel,
    chosen: DimensionFit,
    compared: np.ndarray,
    parts: list[Any],
    context: Context,
) -> Step:
    end = 1 + len(np.unique(study.folds))
    classifiers: pl.DataFrame | None = None
    if guesses := parts[end:]:
        classifiers = stage_comparison.comparison_table(
            stage_comparison.feature_sets(study.settings),
            study.samples.stages[compared],
            in_row_order(guesses, study.folds[compared]),
        )
    held_out = pooled(parts[1:end], study.folds)
    result = assemble(inputs, study, model, chosen, parts[0], held_out, classifiers)
    if not context.wants("report", *FIGURES):
        return result
    from cropline.processes.growth_model.figures import drawings  # matplotlib

    figures = drawings(inputs, study, model, result)
    return draw_figures(figures, partial(_with_figures, result), context)


def _with_figures(result: Result, pictures: dict[str, Picture], context: Context) -> Result:
    return replace(result, outputs=result.outputs | pictures)
