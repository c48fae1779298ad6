"""The fits of a whole trial, and what is learned by comparing them with each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cropline.methods.trials.environments import Means, means_over_environments
from cropline.methods.trials.fields import UNDATED, Field, TraitColumn
from cropline.methods.trials.predictors import score_predictors
from cropline.methods.trials.results import TraitFit
from cropline.methods.trials.tolerance import tolerance_indices


@dataclass(frozen=True, eq=False)
class TraitAnalysis:
    """One trait on one date in one field."""

    field: Field
    series: TraitColumn
    values: np.ndarray
    fit: TraitFit
    lower_is_better: bool
    is_cut: bool  # a curve's feature that many plots lack, and those are the extreme ones

    @property
    def is_sound(self) -> bool:
        """Whether its heritability means what it says."""
        return self.fit.model is not None and "saturated" not in self.fit.flags and not self.is_cut

    def in_whole_trial(self, name: str, n_genotypes: int) -> np.ndarray:
        """A column of the genotypes, by their codes in the whole trial."""
        values = np.full(n_genotypes, np.nan)
        values[self.field.genotypes] = self.fit.of_genotypes(name)
        return values


@dataclass(frozen=True)
class Across:
    analyses: list[TraitAnalysis]  # one for each environment
    blues: np.ndarray  # (genotypes, environments)
    means: Means


@dataclass(frozen=True)
class Tolerance:
    control: TraitAnalysis
    stress: TraitAnalysis
    genotypes: np.ndarray  # the codes of those that have both
    columns: dict[str, np.ndarray]


@dataclass(frozen=True)
class Predictors:
    target: TraitAnalysis
    analyses: list[TraitAnalysis]
    columns: dict[str, np.ndarray]


def across_environments(analyses: Sequence[TraitAnalysis], n_genotypes: int) -> Iterator[Across]:
    """For each treatment, the traits that every environment has only once."""
    groups: dict[tuple[str | None, str], list[TraitAnalysis]] = {}
    for analysis in analyses:
        groups.setdefault((analysis.field.treatment, analysis.series.trait), []).append(analysis)
    for group in groups.values():
        is_once = len({analysis.field.environment for analysis in group}) == len(group)
        fitted = [analysis for analysis in group if "blue" in analysis.fit.genotypes]
        if not is_once or len(fitted) < 2:
            continue
        blues, errors = (
            np.column_stack([analysis.in_whole_trial(name, n_genotypes) for analysis in fitted])
            for name in ("blue", "blue_se")
        )
        if means := means_over_environments(blues, errors):
            yield Across(fitted, blues, means)


def stress_tolerance(
    analyses: Sequence[TraitAnalysis], control: str, n_genotypes: int
) -> Iterator[Tolerance]:
    """Each other treatment against the control, in the same environment and on the same date."""
    controls = {
        (a.field.environment, a.series): a for a in analyses if a.field.treatment == control
    }
    for stress in analyses:
        partner = controls.get((stress.field.environment, stress.series))
        if partner is None or partner is stress:
            continue
        means, errors = (
            np.array([one.in_whole_trial(name, n_genotypes) for one in (partner, stress)])
            for name in ("blue", "blue_se")
        )
        if len(both := np.flatnonzero(np.isfinite(means).all(axis=0))):
            unstressed, stressed = means[:, both]
            columns = {"control": unstressed, "stress": stressed}
            columns["difference_se"] = np.hypot(*errors[:, both])
            columns |= tolerance_indices(unstressed, stressed, stress.lower_is_better)
            yield Tolerance(partner, stress, both, columns)


def predictors_of(target: str, analyses: Sequence[TraitAnalysis]) -> Predictors | None:
    """In one field. A target that has several dates is taken on its last."""
    own = [analysis for analysis in analyses if analysis.series.trait == target and analysis.fit.n]
    others = [a for a in analyses if a.fit.n and target not in (a.series.trait, a.series.curve_of)]
    if not own:
        return None
    chosen = next((analysis for analysis in own if analysis.series.date == UNDATED), own[-1])
    others = [a for a in others if not np.array_equal(a.values, chosen.values, equal_nan=True)]
    if not others:
        return None
    means = np.column_stack([analysis.fit.best_means for analysis in others])
    return Predictors(chosen, others, score_predictors(means, chosen.fit.best_means))
