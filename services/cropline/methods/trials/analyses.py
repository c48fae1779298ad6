"""The fits of a whole trial, and what is learned by comparing them with each other."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cropline.methods.trials.curves import Curves
from cropline.methods.trials.environments import EnvironmentMeans, means_over_environments
from cropline.methods.trials.fields import UNDATED, Field, TraitColumn
from cropline.methods.trials.names import FEWEST_DATES, SIZE_FEATURES
from cropline.methods.trials.predictors import score_predictors
from cropline.methods.trials.results import TraitFit
from cropline.methods.trials.tolerance import tolerance_indices

MOST_MISSING = 0.2  # the share of plots that may lack a date or a curve's feature
RAW_ONLY = {"unreplicated", "no_residual_variance"}  # flags of sound means that have no error


@dataclass(frozen=True, eq=False)
class TraitAnalysis:
    """One trait on one date in one field."""

    field: Field
    trait_column: TraitColumn
    values: np.ndarray
    fit: TraitFit
    lower_is_better: bool
    is_censored: bool  # many plots lack this curve feature, and they are the extreme ones

    @property
    def is_sound(self) -> bool:
        """Whether its heritability means what it says."""
        return (
            self.fit.model is not None
            and "saturated" not in self.fit.flags
            and not self.is_censored
        )

    def in_whole_trial(self, name: str, n_genotypes: int) -> np.ndarray:
        """A column of the genotypes, by their codes in the whole trial."""
        values = np.full(n_genotypes, np.nan)
        values[self.field.genotypes] = self.fit.of_genotypes(name)
        return values


@dataclass(frozen=True)
class AcrossEnvironments:
    """One trait under one treatment, over the environments."""

    analyses: list[TraitAnalysis]  # one for each environment
    blues: np.ndarray  # (genotypes, environments)
    means: EnvironmentMeans
    left_out: list[TraitAnalysis]  # of the environments that have no usable means


@dataclass(frozen=True)
class StressComparison:
    """One trait under a stress, beside the same trait under the control."""

    control: TraitAnalysis
    stress: TraitAnalysis
    genotypes: np.ndarray  # the codes of those that have both
    columns: dict[str, np.ndarray]


@dataclass(frozen=True)
class PredictorScores:
    """How well each other trait of a field predicts the target. `columns` follow `analyses`."""

    target: TraitAnalysis
    analyses: list[TraitAnalysis]
    columns: dict[str, np.ndarray]


def field_analyses(
    field: Field,
    fits: Iterable[TraitFit],
    curves: Mapping[str, Curves],
    lower_is_better: Collection[str],
) -> list[TraitAnalysis]:
    """Pair each of the field's columns with its fit. `curves` are by trait."""
    analyses = []
    for column, values, fit in zip(field.trait_columns, field.values.T, fits, strict=True):
        is_lower, is_censored = column.trait in lower_is_better, False
        if column.curve_of:
            is_lower |= column.feature in SIZE_FEATURES and column.curve_of in lower_is_better
            with_curves = np.count_nonzero(curves[column.curve_of].n_dates >= FEWEST_DATES)
            is_censored = bool(0 < np.isfinite(values).sum() < (1 - MOST_MISSING) * with_curves)
        analyses.append(TraitAnalysis(field, column, values, fit, is_lower, is_censored))
    return analyses


def nearly_complete(analyses: Sequence[TraitAnalysis]) -> list[TraitAnalysis]:
    """The analyses whose columns vary, and have a value for nearly all plots in every field.

    In a later analysis, a date or a feature that many plots lack would cost all their rows.
    """
    measured = [analysis for analysis in analyses if analysis.fit.n]
    most_plots: dict[tuple[int, str], int] = {}  # on any date, by field and trait
    for analysis in measured:
        key = id(analysis.field), analysis.trait_column.trait
        most_plots[key] = max(most_plots.get(key, 0), analysis.fit.n)
    incomplete = {analysis.trait_column for analysis in analyses if analysis.is_censored}
    for analysis in measured:
        key = id(analysis.field), analysis.trait_column.trait
        if analysis.fit.n < (1 - MOST_MISSING) * most_plots[key]:
            incomplete.add(analysis.trait_column)
    wanted = {a.trait_column for a in measured if "constant" not in a.fit.flags} - incomplete
    return [analysis for analysis in measured if analysis.trait_column in wanted]


def across_environments(
    analyses: Sequence[TraitAnalysis], n_genotypes: int
) -> Iterator[AcrossEnvironments]:
    """Means over environments, by treatment, of the traits that each environment has only once."""
    groups: dict[tuple[str | None, str], list[TraitAnalysis]] = {}
    for analysis in analyses:
        groups.setdefault((analysis.field.treatment, analysis.trait_column.trait), []).append(
            analysis
        )
    for group in groups.values():
        is_once = len({analysis.field.environment for analysis in group}) == len(group)
        if is_once and (found := _over_environments(group, n_genotypes)):
            yield found


def _over_environments(group: list[TraitAnalysis], n_genotypes: int) -> AcrossEnvironments | None:
    """From the BLUEs. If some environment has only raw means, all values weigh the same."""
    used = [one for one in group if "blue" in one.fit.genotypes or RAW_ONLY & {*one.fit.flags}]
    if len(used) < 2:
        return None
    names = ["blue" if "blue" in one.fit.genotypes else "raw_mean" for one in used]
    values = np.column_stack(
        [one.in_whole_trial(name, n_genotypes) for one, name in zip(used, names, strict=True)]
    )
    errors = np.zeros_like(values)
    if "raw_mean" not in names:
        errors = np.column_stack([one.in_whole_trial("blue_se", n_genotypes) for one in used])
    means = means_over_environments(values, errors)
    return (
        AcrossEnvironments(used, values, means, [a for a in group if a not in used])
        if means
        else None
    )


def stress_tolerance(
    analyses: Sequence[TraitAnalysis], control: str, n_genotypes: int
) -> Iterator[StressComparison]:
    """Each other treatment against the control, in the same environment and on the same date."""
    controls = {
        (a.field.environment, a.trait_column): a for a in analyses if a.field.treatment == control
    }
    for stress in analyses:
        partner = controls.get((stress.field.environment, stress.trait_column))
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
            yield StressComparison(partner, stress, both, columns)


def predictors_of(target: str, analyses: Sequence[TraitAnalysis]) -> PredictorScores | None:
    """Score the other traits of one field. A target with several dates is taken on its last."""
    own = [
        analysis
        for analysis in analyses
        if analysis.trait_column.trait == target and analysis.fit.n
    ]
    others = [
        a
        for a in analyses
        if a.fit.n and target not in (a.trait_column.trait, a.trait_column.curve_of)
    ]
    if not own:
        return None
    chosen = next((analysis for analysis in own if analysis.trait_column.date == UNDATED), own[-1])
    others = [a for a in others if not np.array_equal(a.values, chosen.values, equal_nan=True)]
    if not others:
        return None
    means = np.column_stack([analysis.fit.best_means for analysis in others])
    return PredictorScores(chosen, others, score_predictors(means, chosen.fit.best_means))
