"""All the fits of a trial, their comparisons, and the few that the report features."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cropline.methods.trials.analyses import (
    Across,
    Predictors,
    Tolerance,
    TraitAnalysis,
    across_environments,
    predictors_of,
    stress_tolerance,
)
from cropline.methods.trials.curves import Curves
from cropline.methods.trials.fields import UNDATED, Field, TraitColumn
from cropline.methods.trials.names import FEWEST_DATES, SIZE_FEATURES
from cropline.methods.trials.results import TraitFit
from cropline.processes.trial_analysis.reading import Trial
from cropline.progress import Progress

MOST_FEATURED = 6
MOST_NULLS = 0.2  # of a curve's feature
YIELD = re.compile(r"yield|yld|ertrag|rend[ei]m|^gy\b", re.IGNORECASE)


@dataclass(frozen=True)
class TrialOutcome:
    trial: Trial
    curves: list[dict[str, Curves]]  # for each field, by trait
    analyses: list[TraitAnalysis]
    across: list[Across]
    tolerance: list[Tolerance]
    predictors: list[Predictors]

    @cached_property
    def featured(self) -> list[TraitAnalysis]:
        """The target or the yield, and then the most heritable, each of another trait if it can."""
        fitted = [analysis for analysis in self.analyses if analysis.fit.model]
        fitted.sort(key=self.interest, reverse=True)
        firsts: dict[str, TraitAnalysis] = {}
        for analysis in fitted:
            firsts.setdefault(analysis.series.curve_of or analysis.series.trait, analysis)
        return list(dict.fromkeys([*firsts.values(), *fitted]))[:MOST_FEATURED]

    def interest(self, analysis: TraitAnalysis) -> tuple[float, ...]:
        """Higher for an analysis that a breeder would look at sooner."""
        series = analysis.series
        is_target = series.trait == self.trial.roles.target
        is_main = is_target or (not series.curve_of and bool(YIELD.search(series.trait)))
        return (
            is_target,
            is_main,
            is_main and analysis.field.treatment == self.trial.control,
            is_main and series.date,
            analysis.is_sound and not series.trait.endswith("_std"),
            round(analysis.fit.heritability, 6),
        )

    def when(self, series: TraitColumn) -> str:
        """Its date in words, or nothing."""
        if series.date == UNDATED:
            return ""
        date = self.trial.dates[series.date]
        return f"day {date:g}" if self.trial.dates.dtype.is_numeric() else str(date)

    def describe(self, analysis: TraitAnalysis) -> str:
        """Such as "'cover' on 2025-07-01 (North, rainfed)"."""
        when, where = self.when(analysis.series), analysis.field.name
        return f"'{analysis.series.trait}'" + (when and f" on {when}") + (where and f" ({where})")


def compare_fits(
    trial: Trial, curves: list[dict[str, Curves]], fits: list[TraitFit], progress: Progress
) -> TrialOutcome:
    """`fits` are in the order of the fields and their series."""
    count = len(trial.records.genotypes.names)
    remaining, analyses, predictors = iter(fits), [], []
    for field, by_trait in zip(trial.fields, curves, strict=True):
        own = [
            _analysis(trial, field, number, next(remaining), by_trait)
            for number in range(len(field.series))
        ]
        analyses += own
        if trial.roles.target and (found := predictors_of(trial.roles.target, own)):
            predictors.append(found)
    across = []
    for means in across_environments(analyses, count):
        progress(0.85, "Comparing the environments")
        across.append(means)
    tolerance = list(stress_tolerance(analyses, trial.control, count)) if trial.control else []
    return TrialOutcome(trial, curves, analyses, across, tolerance, predictors)


def _analysis(
    trial: Trial, field: Field, number: int, fit: TraitFit, curves: dict[str, Curves]
) -> TraitAnalysis:
    series, values, lower = (
        field.series[number],
        field.values[:, number],
        trial.roles.lower_is_better,
    )
    inherits, is_cut = series.feature in SIZE_FEATURES and series.curve_of in lower, False
    if series.curve_of:
        with_curves = np.count_nonzero(curves[series.curve_of].n_dates >= FEWEST_DATES)
        is_cut = bool(0 < np.isfinite(values).sum() < (1 - MOST_NULLS) * with_curves)
    return TraitAnalysis(field, series, values, fit, series.trait in lower or inherits, is_cut)
