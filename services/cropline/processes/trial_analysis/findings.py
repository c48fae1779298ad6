"""The answers that a trial's report opens with, and its warnings."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from cropline.methods.trials.analyses import (
    AcrossEnvironments,
    PredictorScores,
    StressComparison,
    TraitAnalysis,
)
from cropline.methods.trials.ranking import best_first, count_indistinguishable, count_within_lsd
from cropline.methods.trials.results import TraitFit
from cropline.methods.trials.tolerance import MILD
from cropline.phrases import counted, listed, quoted, with_and
from cropline.processes.trial_analysis.outcome import TrialOutcome

HERITABLE = 0.6
NAMED = 3
FLAG_WARNINGS = {
    "constant": "Skipped, since all plots have one value",
    "empty": "Skipped, since no plot has a value",
    "few_genotypes": "Skipped, since under three genotypes have a value",
    "no_residual_variance": "Skipped, since the replicates of each genotype do not differ",
    "unreplicated": "Only raw means are given, since no genotype has two plots",
    "disconnected": "There are no BLUEs, since too few genotypes link the parts of the field",
    "saturated": "Over half of the plots share one value, so heritability misleads",
    "few_replicates": "Under 30 plots repeat a genotype, so heritability and errors are rough",
    "not_converged": "The search for the variances did not settle",
}


def findings(outcome: TrialOutcome) -> list[str]:
    across = main_across(outcome)
    if outcome.featured:
        best = _best_across(outcome, across) if across else _best(outcome, outcome.featured[0])
        opening = [best, _heritable(outcome), _wrong_plots(outcome)]
    elif across:
        opening = [_best_across(outcome, across), _without_replicates(across)]
    else:
        opening = [_why_nothing_was_modelled(outcome)]
    if predictors := main_predictors(outcome):
        opening += _predictor(outcome, predictors)
    if tolerance := main_tolerance(outcome):
        opening.append(_tolerant(outcome, tolerance))
    return opening


def _why_nothing_was_modelled(outcome: TrialOutcome) -> str:
    reasons = Counter(a.fit.flags[0] for a in outcome.analyses if a.fit.n)
    # A constant column says least about the table.
    reason = max(reasons, key=lambda flag: (flag != "constant", reasons[flag]), default="empty")
    text = f"No trait could be modelled, so there is no heritability. {FLAG_WARNINGS[reason]}."
    if reason == "unreplicated" and not outcome.trial.columns.dates:
        text += " If each column is a site or a replicate, put the table through 'reshape-table'."
    return text


def main_across(outcome: TrialOutcome) -> AcrossEnvironments | None:
    return max(outcome.across, key=lambda a: max(map(outcome.priority, a.analyses)), default=None)


def main_tolerance(outcome: TrialOutcome) -> StressComparison | None:
    def priority(found: StressComparison) -> tuple[float, ...]:
        return (np.isfinite(found.columns["STI"][0]), *outcome.priority(found.stress))

    if not outcome.tolerance:
        return None
    # Among the stresses that share this control, the largest change says most about tolerance.
    first = max(outcome.tolerance, key=priority)
    alike = [found for found in outcome.tolerance if found.control is first.control]
    return max(alike, key=lambda found: np.nan_to_num(abs(found.columns["SI"][0])))


def main_predictors(outcome: TrialOutcome) -> PredictorScores | None:
    scored = [found for found in outcome.predictors if np.isfinite(found.columns["r"]).any()]
    return max(scored, key=lambda found: outcome.priority(found.target), default=None)


def _leaders(
    outcome: TrialOutcome,
    codes: np.ndarray,
    means: np.ndarray,
    errors: np.ndarray,
    lower: bool,
    fit: TraitFit | None = None,
) -> str:
    order = best_first(means, lower)[:NAMED]
    # Enough decimals for two figures of the leader's error.
    digits = int(np.clip(1 - np.floor(np.log10(max(errors[order[0]], 1e-12))), 0, 12))
    names = [
        f"{outcome.trial.columns.genotypes.names[codes[n]]} ({means[n]:,.{digits}f} ± "
        f"{errors[n]:,.{digits}f})"
        for n in order
    ]
    if fit and "blue" in fit.genotypes:
        n_close = count_within_lsd(int(order[0]), fit.genotypes["blue"], fit.lsd, lower)
    else:
        n_close = count_indistinguishable(int(order[0]), means, errors)
    sure = "The first is clearly ahead of all others."
    if n_close:
        others = np.count_nonzero(np.isfinite(means)) - 1
        sure = f"Of the other {others:,}, {n_close:,} cannot be told from the first."
    end = "lowest" if lower else "highest"
    return f"the {end} are {with_and(names)}, each with its standard error. {sure}"


def _best(outcome: TrialOutcome, analysis: TraitAnalysis) -> str:
    fit, what = analysis.fit, outcome.describe(analysis)
    if "no_genetic_variance" in fit.flags:
        return (
            f"In {what}, the genotypes differ no more than chance would have it, so none is best."
        )
    means, errors = fit.genotypes["blup"], fit.genotypes["blup_mean_se"]
    codes, lower = analysis.field.genotypes, analysis.lower_is_better
    leaders = _leaders(outcome, codes, means, errors, lower, fit)
    rough = " With so few replicates, that is rough." if "few_replicates" in fit.flags else ""
    return f"In {what}, {leaders}{rough}"


def _best_across(outcome: TrialOutcome, found: AcrossEnvironments) -> str:
    first, means = found.analyses[0], found.means
    codes, under = np.arange(len(means.mean)), first.field.treatment
    return (
        f"In '{first.trait_column.trait}' over {len(found.analyses)} environments"
        f"{f' ({under})' if under else ''}, "
        f"{_leaders(outcome, codes, means.mean, means.se, first.lower_is_better)}"
    )


def _without_replicates(found: AcrossEnvironments) -> str:
    text = "Each environment has one value for a genotype, so the environments are the replicates."
    if np.isfinite(heritability := found.means.heritability):
        text += f" The heritability over them is {heritability:.2f}."
    return text


def _heritable(outcome: TrialOutcome) -> str:
    main, sound = outcome.featured[0], [a for a in outcome.analyses if a.is_sound]
    text = f"The heritability of {outcome.describe(main)} is {main.fit.heritability:.2f}"
    if not main.is_sound:
        text += ", which misleads, since many plots share one value or have none"
    if (across := main_across(outcome)) and np.isfinite(across.means.heritability):
        trait, heritability = across.analyses[0].trait_column.trait, across.means.heritability
        text += f"; that of '{trait}' over the environments is {heritability:.2f}"
    if not [analysis for analysis in sound if analysis is not main]:
        return f"{text}."
    good = sum(analysis.fit.heritability >= HERITABLE for analysis in sound)
    top = max(sound, key=lambda analysis: analysis.fit.heritability)
    most = f", and {outcome.describe(top)} is highest, at {top.fit.heritability:.2f}"
    return (
        f"{text}. Of {counted(len(sound), 'sound analysis', 'sound analyses')}, {good:,} reached "
        f"the {HERITABLE} that is good to select on{'' if top is main else most}."
    )


def _wrong_plots(outcome: TrialOutcome) -> str:
    main, plots = outcome.featured[0], outcome.trial.columns.plots

    def flagged(analysis: TraitAnalysis) -> list[str]:
        where = analysis.field.name
        codes = plots.codes[analysis.field.rows[analysis.fit.outliers]]
        return [f"{plots.names[code]} ({where})" if where else plots.names[code] for code in codes]

    if "studentised" not in main.fit.plots:
        return f"In {outcome.describe(main)}, the plots could not be checked for outliers."
    same = [a for a in outcome.analyses if a.trait_column == main.trait_column]
    own = [name for analysis in same for name in flagged(analysis)]
    when = outcome.when(main.trait_column)
    text = f"In '{main.trait_column.trait}'"
    if when:
        text += f" on {when}"
    if own:
        dropped = any("outliers_dropped" in analysis.fit.flags for analysis in same)
        fate = "were left out" if dropped else "were kept"
        text += f", these plots look wrong and {fate}: {listed(own, 6)}."
    else:
        text += ", no plot looks wrong."
    others = [a for a in outcome.analyses if a.is_sound and a.trait_column != main.trait_column]
    counts = Counter(name for analysis in others for name in flagged(analysis))
    if counts:
        often = [
            f"plot {name} in {count:,} of them"
            for name, count in counts.most_common(NAMED)
            if count > 1
        ]
        text += (
            f" In the other {counted(len(others), 'analysis', 'analyses')}, "
            f"{counted(len(counts), 'plot')} stood out{f': {with_and(often)}' if often else ''}."
        )
    return text


def _predictor(outcome: TrialOutcome, found: PredictorScores) -> Iterator[str]:
    best, target = int(np.nanargmin(found.columns["rank"])), outcome.describe(found.target)
    r, r2, p_value = (found.columns[name][best] for name in ("r", "r2_left_out", "p_adjusted"))
    trait = outcome.describe(found.analyses[best])
    tried = int(np.isfinite(found.columns["r"]).sum())
    lucky = f" As the best of {tried:,}, expect less of it in another trial." if tried > 3 else ""
    if p_value < 0.05:
        yield (
            f"The best predictor of {target} is {trait}: its genotype means have r = {r:.2f}, and "
            f"predict {max(r2, 0):.0%} of the variance for a genotype that is left out.{lucky}"
        )
    else:
        yield (
            f"No trait predicts {target} beyond chance, once their number is allowed for; {trait} "
            f"comes nearest, with r = {r:.2f}."
        )


def _tolerant(outcome: TrialOutcome, found: StressComparison) -> str:
    columns, names = found.columns, outcome.trial.columns.genotypes.names
    what, intensity = outcome.describe(found.stress), columns["SI"][0]
    if np.isnan(intensity):
        change = -columns["TOL"].mean()
        return f"Beside '{outcome.trial.control}', {what} differs by {change:+.3g} on average."
    if intensity <= 0:
        return (
            f"Beside '{outcome.trial.control}', {what} is {-intensity:.0%} higher, so it is no "
            "stress. To rank the genotypes for tolerance, make it the 'control'."
        )
    best = [
        f"{names[found.genotypes[n]]} (keeps {columns['YSI'][n]:.0%})"
        for n in np.argsort(columns["rank"], kind="stable")[:NAMED]
    ]
    return (
        f"Beside '{outcome.trial.control}', {what} is {intensity:.0%} lower. The genotypes that "
        f"do best under both, by the stress tolerance index (STI), are {with_and(best)}."
    )


def warnings(outcome: TrialOutcome) -> Iterator[str]:
    if unmeasured := _genotypes_without_values(outcome):
        yield (
            f"No trait has a value for {quoted(unmeasured)}. Unless those plots were lost, look "
            "for a misspelt name, or for a value that has slipped into the name's cell."
        )
    # Every trait has seven features, and it is usual for some of them to say nothing.
    measured = [analysis for analysis in outcome.analyses if not analysis.trait_column.feature]
    left_out = [a for found in outcome.across for a in found.left_out if a in measured and a.fit.n]
    if left_out:
        named = listed(map(outcome.describe, left_out), NAMED, total=len(left_out))
        yield f"The means over environments leave out {named}."
    for flag, words in FLAG_WARNINGS.items():
        flagged = [analysis for analysis in measured if flag in analysis.fit.flags]
        if flag == "unreplicated" and outcome.across and not outcome.featured:
            continue  # the findings say that the environments are the replicates
        if flagged:
            yield f"{words}: {listed(map(outcome.describe, flagged), NAMED, total=len(flagged))}."
    if censored := [analysis for analysis in outcome.analyses if analysis.is_censored]:
        yield (
            f"Over a fifth of the plots lack {listed(map(outcome.describe, censored), NAMED)}. "
            "Those are the earliest or the latest plots, so such a feature understates the "
            "differences."
        )
    if (found := main_tolerance(outcome)) and (intensity := found.columns["SI"][0]) < MILD:
        what = outcome.describe(found.stress)
        if intensity <= 0:
            yield (
                f"{what} is no lower than under '{outcome.trial.control}', so the stress "
                "susceptibility index (SSI) is empty. Check "
                "that 'control' names the treatment without stress."
            )
        else:
            yield (
                f"The stress lowered {what} by only {intensity:.0%}, so the stress "
                "susceptibility index (SSI) is mostly noise."
            )
    if lacking := sorted(
        {t.stress.trait_column.trait for t in outcome.tolerance if _has_no_ratios(t)}
    ):
        yield f"Some means of {quoted(lacking)} are not above 0, so they have no ratio indices."


def _genotypes_without_values(outcome: TrialOutcome) -> list[str]:
    sown, measured = set[int](), set[int]()
    for field in outcome.trial.fields:
        has_value = np.isfinite(field.values).any(axis=1)
        sown.update(field.genotypes.tolist())
        measured.update(field.genotypes[field.layout.genotypes[has_value]].tolist())
    names = outcome.trial.columns.genotypes.names
    return [names[code] for code in sorted(sown - measured)] if measured else []


def _has_no_ratios(found: StressComparison) -> bool:
    should_have = not (found.stress.lower_is_better or found.stress.trait_column.feature)
    return should_have and bool(np.isnan(found.columns["SI"][0]))
