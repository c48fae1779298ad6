"""Fit the curves and then the traits, in tasks; compare the fits; and draw."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.trials.curves import Curves, curve_features
from cropline.methods.trials.design import seconds_per_fit
from cropline.methods.trials.environments import unlinked_environments
from cropline.methods.trials.fields import Field
from cropline.methods.trials.fitting import fit_traits
from cropline.methods.trials.layout import FitOptions, Layout
from cropline.methods.trials.results import TraitFit
from cropline.methods.trials.season import TimeSeries, time_series, with_features
from cropline.phrases import quoted
from cropline.processes.common.drawing import draw_figures
from cropline.processes.steps import Context, Round, Step, run_here
from cropline.processes.trial_analysis.declaration import TRIAL_ANALYSIS, TrialAnalysisInputs
from cropline.processes.trial_analysis.outcome import compare_fits
from cropline.processes.trial_analysis.reading import Trial
from cropline.processes.trial_analysis.results import result
from cropline.progress import each

FIGURES = [name for name, output in TRIAL_ANALYSIS.outputs.items() if output.kind == "figure"]
MANY_VALUES = 500_000
CURVES_PER_TASK = 20_000
LEAST_SECONDS, MOST_SECONDS = 0.15, 2  # of a task of fits


def start(inputs: TrialAnalysisInputs, context: Context) -> Step:
    trial = inputs.prepare()
    trial = replace(trial, notes=[*trial.notes, *_check_connections(inputs, trial)])
    names, all_series = [], []  # a name is the field's number and the trait
    for number, field in enumerate(trial.fields):
        for trait, series in _time_series(inputs, trial, field).items():
            names.append((number, trait))
            all_series.append(series)
    if all_series and trial.columns.environments and trial.dates.dtype == pl.Date:
        day_zero = "" if trial.calendar.sowing_dates else ", and count days from its first"
        trial.notes.append(
            f"Each environment's curves cover its own dates{day_zero}. So compare a curve's "
            "features between genotypes, and not between environments."
        )
    if not all_series:
        return _fit_all(inputs, trial, names, [], context)
    size = max(CURVES_PER_TASK // max(len(field.rows) for field in trial.fields), 1)
    tasks = [
        partial(_fit_curves, all_series[n : n + size]) for n in range(0, len(all_series), size)
    ]
    return Round(tasks, partial(_fit_all, inputs, trial, names), "Fitting the curves", 0.1)


def _check_connections(inputs: TrialAnalysisInputs, trial: Trial) -> list[str]:
    if not (environments := trial.columns.environments):
        return []
    sown = ~trial.columns.genotypes.blank
    environments, genotypes = environments.take(sown), trial.columns.genotypes.take(sown)
    if not (unlinked := unlinked_environments(genotypes, environments)):
        return []
    cause = (
        f"No shared genotype links {quoted(unlinked)} to "
        f"'{environments.names[0]}', so there are no means over the environments."
    )
    if inputs.environment:
        raise BadInput(f"{cause} Check the genotypes' spelling, or analyse them in separate jobs.")
    return [cause]


def _time_series(inputs: TrialAnalysisInputs, trial: Trial, field: Field) -> dict[str, TimeSeries]:
    if not (inputs.curves and field.dated()) or (days := trial.calendar.days(field)) is None:
        return {}
    return time_series(field, days, trial.roles.levels)


def _fit_curves(all_series: list[TimeSeries], context: Context) -> list[Curves]:
    return [curve_features(*series) for series, _ in each(all_series, context.progress)]


def _fit_all(
    inputs: TrialAnalysisInputs,
    trial: Trial,
    names: list[tuple[int, str]],
    parts: list[list[Curves]],
    context: Context,
) -> Step:
    curves: list[dict[str, Curves]] = [{} for _ in trial.fields]
    for (number, trait), found in zip(names, (c for part in parts for c in part), strict=True):
        curves[number][trait] = found
    trial = replace(trial, fields=list(map(with_features, trial.fields, curves)))
    tasks = _fit_tasks(trial.fields, inputs.options)
    return Round(tasks, partial(_finish, inputs, trial, curves), "Fitting the traits", 0.85)


def _fit_tasks(fields: list[Field], options: FitOptions) -> list[partial[list[TraitFit]]]:
    """Each task fits some columns of one field. Aims at eight tasks, of a bounded length."""
    total = sum(seconds_per_fit(field.layout) * len(field.trait_columns) for field in fields)
    seconds_per_task = np.clip(total / 8, LEAST_SECONDS, MOST_SECONDS)
    tasks = []
    for field in fields:
        size = max(int(seconds_per_task / seconds_per_fit(field.layout)), 1)
        for first in range(0, len(field.trait_columns), size):
            values = field.values[:, first : first + size]
            tasks.append(partial(_fit, field.layout, values, options))
    return tasks


def _fit(
    layout: Layout, values: np.ndarray, options: FitOptions, context: Context
) -> list[TraitFit]:
    return fit_traits(layout, values, options, context.progress)


def _finish(
    inputs: TrialAnalysisInputs,
    trial: Trial,
    curves: list[dict[str, Curves]],
    parts: list[list[TraitFit]],
    context: Context,
) -> Step:
    outcome = compare_fits(trial, curves, [fit for part in parts for fit in part], context.progress)
    if not context.wants("report", *FIGURES):
        return result(inputs, outcome, {}, context)
    from cropline.processes.trial_analysis.figures import drawings  # matplotlib

    step = draw_figures(drawings(outcome), partial(result, inputs, outcome), context)
    # Another round would store and load every fit, which costs more than drawing here does.
    is_large = sum(field.values.size for field in trial.fields) > MANY_VALUES
    return run_here(step, context, 0.85) if is_large and isinstance(step, Round) else step
