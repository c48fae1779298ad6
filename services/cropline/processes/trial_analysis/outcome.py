"""All the fits of a trial, their comparisons, and the few that the report features."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from cropline.methods.trials.analyses import (
    AcrossEnvironments,
    PredictorScores,
    StressComparison,
    TraitAnalysis,
    across_environments,
    field_analyses,
    predictors_of,
    stress_tolerance,
)
from cropline.methods.trials.curves import Curves
from cropline.methods.trials.fields import UNDATED, TraitColumn
from cropline.methods.trials.results import TraitFit
from cropline.processes.trial_analysis.reading import Trial
from cropline.progress import Progress

MOST_FEATURED = 6
YIELD = re.compile(r"yield|yld|ertrag|rend[ei]m|^gy\b", re.IGNORECASE)


@dataclass(frozen=True)
class TrialOutcome:
    trial: Trial
    curves: list[dict[str, Curves]]  # for each field, by trait
    analyses: list[TraitAnalysis]
    across: list[AcrossEnvironments]
    tolerance: list[StressComparison]
    predictors: list[PredictorScores]

    @cached_property
    def featured(self) -> list[TraitAnalysis]:
        """The target or the yield, then the most heritable. Different traits come before dates."""
        fitted = [analysis for analysis in self.analyses if analysis.fit.model]
        fitted.sort(key=self.priority, reverse=True)
        firsts: dict[str, TraitAnalysis] = {}
        for analysis in fitted:
            firsts.setdefault(analysis.trait_column.measured_trait, analysis)
        return list(dict.fromkeys([*firsts.values(), *fitted]))[:MOST_FEATURED]

    def priority(self, analysis: TraitAnalysis) -> tuple[float, ...]:
        """A sort key, which is higher for an analysis that a breeder would look at sooner."""
        column = analysis.trait_column
        is_target = column.trait == self.trial.roles.target
        is_main = is_target or (not column.curve_of and bool(YIELD.search(column.trait)))
        return (
            is_target,
            is_main,
            is_main and analysis.field.treatment == self.trial.control,
            is_main and column.date,
            analysis.is_sound and not column.trait.endswith("_std"),
            round(analysis.fit.heritability, 6),
        )

    def when(self, trait_column: TraitColumn) -> str:
        """Its date in words, or nothing."""
        if trait_column.date == UNDATED:
            return ""
        date = self.trial.dates[trait_column.date]
        return f"day {date:g}" if self.trial.dates.dtype.is_numeric() else str(date)

    def describe(self, analysis: TraitAnalysis) -> str:
        """Such as "'cover' on 2025-07-01 (North, rainfed)"."""
        when, where = self.when(analysis.trait_column), analysis.field.name
        words = f"'{analysis.trait_column.trait}'"
        if when:
            words += f" on {when}"
        if where:
            words += f" ({where})"
        return words


def compare_fits(
    trial: Trial, curves: list[dict[str, Curves]], fits: list[TraitFit], progress: Progress
) -> TrialOutcome:
    """`fits` are in the order of the fields and their trait columns."""
    count = len(trial.columns.genotypes.names)
    remaining, analyses, predictors = iter(fits), [], []
    for field, by_trait in zip(trial.fields, curves, strict=True):
        own_fits = islice(remaining, len(field.trait_columns))
        own = field_analyses(field, own_fits, by_trait, trial.roles.lower_is_better)
        analyses += own
        if trial.roles.target and (found := predictors_of(trial.roles.target, own)):
            predictors.append(found)
    across = []
    for means in across_environments(analyses, count):
        progress(0.85, "Comparing the environments")
        across.append(means)
    tolerance = list(stress_tolerance(analyses, trial.control, count)) if trial.control else []
    return TrialOutcome(trial, curves, analyses, across, tolerance, predictors)
