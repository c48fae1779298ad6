"""Which figures a trial has, and what each is drawn from."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from cropline.methods.trials.analyses import TraitAnalysis
from cropline.methods.trials.curves import curves_through
from cropline.methods.trials.names import FEWEST_DATES
from cropline.methods.trials.ranking import best_first, ranks
from cropline.processes.common.drawing import Drawing
from cropline.processes.trial_analysis.findings import main_across, main_predictors, main_tolerance
from cropline.processes.trial_analysis.outcome import MOST_FEATURED, TrialOutcome
from cropline.reports.trials import genotypes, grids, plots
from cropline.reports.trials.genotypes import NAMED, GrowthCurves, RankedGenotypes, Scatter

MOST_TRAITS, MOST_HEADINGS, MOST_GENOTYPES = 30, 40, 60
MOST_CURVE_PANELS, MOST_STRESSES, MOST_PREDICTORS = 4, 4, 3


def drawings(outcome: TrialOutcome) -> dict[str, Drawing]:
    found: dict[str, Drawing] = {}
    featured = outcome.featured
    if ranked := [*_ranked_across(outcome), *(_ranked(outcome, a) for a in featured)]:
        found["ranking"] = partial(genotypes.ranking, ranked[:MOST_FEATURED])
    if featured:
        fitted = [_fitted(outcome, analysis) for analysis in featured]
        found["heritability"] = _heritability(outcome)
        found["residuals"] = partial(plots.residuals, fitted)
        if placed := [one for one in fitted if one.rows is not None and one.columns is not None]:
            found["field_maps"] = partial(plots.field_maps, placed)
        scatters = [
            Scatter(outcome.describe(a), a.fit.genotypes["raw_mean"], a.fit.genotypes["blue"])
            for a in featured
            if "blue" in a.fit.genotypes
        ]
        if scatters:
            found["correction"] = partial(
                genotypes.scatters, scatters, "Raw mean", "BLUE", diagonal=True
            )
    if growth := list(_growth_curves(outcome)):
        found["growth"] = partial(genotypes.growth, growth)
    return found | _prediction(outcome) | _stress(outcome) | _environments(outcome)


def _names(outcome: TrialOutcome, codes: np.ndarray) -> list[str]:
    return [outcome.trial.columns.genotypes.names[code] for code in codes.tolist()]


def _fitted(outcome: TrialOutcome, analysis: TraitAnalysis) -> plots.FittedField:
    layout, fit = analysis.field.layout, analysis.fit
    return plots.FittedField(
        title=outcome.describe(analysis),
        # Reps that each count their own rows and columns have no known place on one map.
        rows=None if layout.positions_restart else layout.rows,
        columns=layout.columns,
        values=analysis.values,
        trend=fit.plots["trend"],
        fitted=fit.plots["fitted"],
        outliers=fit.outliers,
    )


def _ranked(outcome: TrialOutcome, analysis: TraitAnalysis) -> RankedGenotypes:
    means, errors = analysis.fit.genotypes["blup"], analysis.fit.genotypes["blup_mean_se"]
    order = best_first(means, analysis.lower_is_better)
    names, checks = _names(outcome, analysis.field.genotypes[order]), analysis.field.layout.checks
    return RankedGenotypes(
        outcome.describe(analysis), names, means[order], errors[order], np.isin(order, checks)
    )


def _ranked_across(outcome: TrialOutcome) -> Iterator[RankedGenotypes]:
    if found := main_across(outcome):
        first, means = found.analyses[0], found.means
        order = best_first(means.mean, first.lower_is_better)
        title = f"'{first.trait_column.trait}' over {len(found.analyses)} environments"
        title += f" ({first.field.treatment})" if first.field.treatment else ""
        is_check = np.isin(order, outcome.trial.columns.checks)
        yield RankedGenotypes(
            title, _names(outcome, order), means.mean[order], means.se[order], is_check
        )


def _heritability(outcome: TrialOutcome) -> Drawing:
    """A row for each trait, and a column for each of its dates and curve features in each field."""
    fitted = [analysis for analysis in outcome.analyses if analysis.fit.model]
    undated = "no date" if len(outcome.trial.dates) else ""

    def column_name(analysis: TraitAnalysis) -> str:
        when = analysis.trait_column.feature or outcome.when(analysis.trait_column) or undated
        return ", ".join(filter(None, [analysis.field.name, when]))

    def column_order(analysis: TraitAnalysis) -> tuple[str, bool, int]:
        return analysis.field.name, bool(analysis.trait_column.feature), analysis.trait_column.date

    row_of = {analysis: analysis.trait_column.measured_trait for analysis in fitted}
    column_of = {analysis: column_name(analysis) for analysis in fitted}
    best = sorted(fitted, key=outcome.priority, reverse=True)
    traits = list(dict.fromkeys(row_of[analysis] for analysis in best))
    traits = sorted(traits, key=lambda name: (name != traits[0], name != "cover"))[:MOST_TRAITS]
    best = [analysis for analysis in best if row_of[analysis] in traits]
    chosen = list(dict.fromkeys(column_of[analysis] for analysis in best))[:MOST_HEADINGS]
    every = dict.fromkeys(column_of[analysis] for analysis in sorted(fitted, key=column_order))
    headings = [heading for heading in every if heading in chosen]
    values = np.full((len(traits), len(headings)), np.nan)
    misleading = np.zeros(values.shape, bool)
    for analysis in best:
        if column_of[analysis] in chosen:
            cell = traits.index(row_of[analysis]), headings.index(column_of[analysis])
            values[cell], misleading[cell] = analysis.fit.heritability, not analysis.is_sound
    return partial(grids.heritability, traits, headings, values, misleading)


def _growth_curves(outcome: TrialOutcome) -> Iterator[GrowthCurves]:
    """The traits that have curves, with the best genotypes of the first featured one named."""
    curved = [analysis for analysis in outcome.analyses if analysis.trait_column.feature == "max"]
    featured = [a.trait_column.measured_trait for a in outcome.featured]
    curved.sort(
        key=lambda a: (a.trait_column.curve_of != "cover", a.trait_column.curve_of not in featured)
    )
    for peak in curved[:MOST_CURVE_PANELS]:
        field, trait = peak.field, peak.trait_column.curve_of
        own = [a for a in outcome.analyses if a.field is field]
        dated = [a for a in own if a.trait_column.trait == trait and a.trait_column.date >= 0]
        every_day = outcome.trial.calendar.days(field)
        assert every_day is not None
        days = every_day[[analysis.trait_column.date for analysis in dated]]
        means = np.column_stack([analysis.fit.best_means for analysis in dated])
        common = np.isfinite(means).mean(axis=0) >= 0.5
        main = next((a for a in outcome.featured if a.field is field), peak)
        scores = main.fit.genotypes.get("blup", main.fit.best_means)
        order = np.argsort(ranks(scores, main.lower_is_better), kind="stable")
        order = order[np.isfinite(means[order][:, common]).all(axis=1)]
        if common.sum() < FEWEST_DATES or not len(order):
            continue
        days, means = days[common], means[order][:, common]
        grid = np.linspace(days[0], days[-1], 120)
        where = f" ({field.name})" if field.name else ""
        title = f"'{trait}'{where}; in colour, the first in '{main.trait_column.trait}'"
        names = _names(outcome, field.genotypes[order[:NAMED]])
        yield GrowthCurves(title, names, days, means, grid, curves_through(days, means, grid))


def _prediction(outcome: TrialOutcome) -> dict[str, Drawing]:
    if not (found := main_predictors(outcome)):
        return {}
    scatters = [
        Scatter(
            f"{outcome.describe(found.analyses[n])}: r = {found.columns['r'][n]:.2f}",
            found.analyses[n].fit.best_means,
            found.target.fit.best_means,
        )
        for n in best_first(found.columns["rank"], True)[:MOST_PREDICTORS]
    ]
    target = found.target.trait_column.trait
    return {"prediction": partial(genotypes.scatters, scatters, "", target, diagonal=False)}


def _stress(outcome: TrialOutcome) -> dict[str, Drawing]:
    if not (main := main_tolerance(outcome)):
        return {}
    others = [one for one in outcome.tolerance if one is not main]
    others.sort(key=lambda one: outcome.priority(one.stress), reverse=True)
    scatters, leaders = [], []
    for one in [main, *others][:MOST_STRESSES]:
        scatters.append(
            Scatter(outcome.describe(one.stress), one.columns["control"], one.columns["stress"])
        )
        best = best_first(one.columns["rank"], True)[:NAMED]
        leaders.append(dict(zip(best.tolist(), _names(outcome, one.genotypes[best]), strict=True)))
    return {"stress": partial(genotypes.stress, scatters, leaders, str(outcome.trial.control))}


def _environments(outcome: TrialOutcome) -> dict[str, Drawing]:
    if not (found := main_across(outcome)):
        return {}
    first, places = found.analyses[0], [str(a.field.environment) for a in found.analyses]
    order = best_first(found.means.mean, first.lower_is_better)[:MOST_GENOTYPES]
    deviations = (found.blues - np.nanmean(found.blues, axis=0))[order]
    names = _names(outcome, order)
    return {
        "environments": partial(
            grids.environments, first.trait_column.trait, names, places, deviations
        )
    }
