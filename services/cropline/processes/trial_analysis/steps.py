"""Fit the curves and then the traits, in tasks; compare the fits; and draw."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.trials.curves import Curves, curve_features
from cropline.methods.trials.environments import connected_sets
from cropline.methods.trials.fields import Field
from cropline.methods.trials.fitting import fit_traits
from cropline.methods.trials.layout import FitOptions, Layout
from cropline.methods.trials.names import FEWEST_DATES
from cropline.methods.trials.results import TraitFit
from cropline.methods.trials.season import usual_level, with_features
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

Course = tuple[np.ndarray, np.ndarray, float | None]  # one trait's days, values and level


def start(inputs: TrialAnalysisInputs, context: Context) -> Step:
    trial = inputs.prepare()
    trial = replace(trial, notes=[*trial.notes, *_check_connections(inputs, trial)])
    names, courses = [], []
    for number, field in enumerate(trial.fields):
        for trait, course in _courses(inputs, trial, field).items():
            names.append((number, trait))
            courses.append(course)
    if courses and trial.records.environments and trial.dates.dtype == pl.Date:
        trial.notes.append(
            "Each environment's curves cover its own dates"
            f"{'' if trial.origins else ', and count days from its first'}. So compare a curve's "
            "features between genotypes, and not between environments."
        )
    if not courses:
        return _fit_all(inputs, trial, names, [], context)
    size = max(CURVES_PER_TASK // max(len(field.rows) for field in trial.fields), 1)
    tasks = [partial(_fit_curves, courses[n : n + size]) for n in range(0, len(courses), size)]
    return Round(tasks, partial(_fit_all, inputs, trial, names), "Fitting the curves", 0.1)


def _check_connections(inputs: TrialAnalysisInputs, trial: Trial) -> list[str]:
    if not (environments := trial.records.environments):
        return []
    sown = ~trial.records.genotypes.blank
    environments, genotypes = environments.take(sown), trial.records.genotypes.take(sown)
    grown = np.zeros((len(genotypes.names), len(environments.names)), bool)
    grown[genotypes.codes, environments.codes] = True
    if not len(apart := np.flatnonzero(connected_sets(grown))):
        return []
    cause = (
        f"No shared genotype links {quoted([environments.names[n] for n in apart])} to "
        f"'{environments.names[0]}', so there are no means over the environments."
    )
    if inputs.environment:
        raise BadInput(f"{cause} Check the genotypes' spelling, or analyse them in separate jobs.")
    return [cause]


def _courses(inputs: TrialAnalysisInputs, trial: Trial, field: Field) -> dict[str, Course]:
    dated = {trait: own for trait, own in field.dated().items() if len(own) >= FEWEST_DATES}
    if not (dated and inputs.curves) or (days := trial.days(field)) is None:
        return {}
    courses = {}
    for trait, columns in dated.items():
        values = field.values[:, columns]
        level = trial.roles.levels.get(trait, usual_level(trait, values))
        courses[trait] = days[[field.series[column].date for column in columns]], values, level
    return courses


def _fit_curves(courses: list[Course], context: Context) -> list[Curves]:
    return [curve_features(*course) for course, _ in each(courses, context.progress)]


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
    costs = [_seconds_per_fit(field.layout) for field in trial.fields]
    total = sum(cost * len(field.series) for cost, field in zip(costs, trial.fields, strict=True))
    seconds, tasks = np.clip(total / 8, LEAST_SECONDS, MOST_SECONDS), []
    for cost, field in zip(costs, trial.fields, strict=True):
        size = max(int(seconds / cost), 1)
        for first in range(0, len(field.series), size):
            values = field.values[:, first : first + size]
            tasks.append(partial(_fit, field.layout, values, inputs.options))
    return Round(tasks, partial(_finish, inputs, trial, curves), "Fitting the traits", 0.85)


def _seconds_per_fit(layout: Layout) -> float:
    """Roughly: the cost grows with the cube of the columns in the equations."""
    axes = [len(np.unique(axis)) for axis in (layout.rows, layout.columns) if axis is not None]
    columns = sum(axes) + (min(20 + len(layout.genotypes) / 5, 200) if len(axes) == 2 else 0)
    if layout.blocks is not None:
        reps = layout.blocks * 0 if layout.reps is None else layout.reps
        columns += len(np.unique(reps + 1j * layout.blocks))
    return 0.002 + 4e-9 * columns**3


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
