"""An analysis in sentences."""

from typing import Any

import numpy as np

from cropline.methods.feature_groups.comparison import clearly_better
from cropline.methods.feature_groups.costs import REPEATS
from cropline.methods.feature_groups.ranking import M1_SLICE, M2_SLICE
from cropline.methods.feature_groups.shortcuts import RECALL
from cropline.methods.preparation.adjustments import Note
from cropline.phrases import quoted, with_and
from cropline.processes.common.stage_inputs import held_out
from cropline.processes.common.verdicts import not_recommended
from cropline.processes.feature_groups.analysis import CONTENDERS, RECOMMENDED, GroupAnalysis
from cropline.reports.content import Report

SHOWN = (
    "table",
    "comparison_boxes",
    "features",
    "m1_graph",
    "m2_graph",
    "rmse_histogram",
    "core_histogram",
    "groups_histogram",
    "slices",
    "correlation_map",
)
NOT_COMPARED = "The scores were given, so try both groups in 'phenology-model' before you choose."
STEADY = 0.8  # of the resamples


def report(analysis: GroupAnalysis, summary: dict[str, Any]) -> Report:
    findings = [_groups(analysis), NOT_COMPARED]
    if analysis.rmse and analysis.recommends:
        findings = [_groups(analysis), _errors(analysis), _verdict(analysis)]
    elif analysis.rmse:
        subject, target = (
            f"Even the best group, {analysis.leader},",
            analysis.searched.inputs.target,
        )
        errors = f"{analysis.rmse[analysis.leader]:.3g}", f"{analysis.plain_mean_rmse:.3g}"
        findings = [not_recommended(subject, str(target), *errors), _errors(analysis)]
    return Report(findings, SHOWN, [_search(analysis, summary), _choice(analysis, summary)])


def warnings(analysis: GroupAnalysis) -> list[Note]:
    searched, selection = analysis.searched, analysis.selection
    ranking, limit, found = searched.ranking, searched.inputs.max_rmse, list(searched.warnings)
    if searched.recall is not None and searched.recall < RECALL:
        found.append(
            f"The shortcut may have found only {searched.recall:.0%} of the best subsets. Raise "
            "'sample_size' and 'max_minutes', or set search=exhaustive."
        )
    if ranking.slice(M1_SLICE) is None:
        found.append(
            f"The {M1_SLICE}% slice is deeper than the budget allowed, so the groups come from the "
            f"{ranking.depth:,} subsets that were scored. Lower 'max_rmse' or raise 'max_minutes'."
        )
    if limit is not None and ranking.rmse[ranking.listed(ranking.n_retained) - 1] > limit:
        found.append(
            f"Only {np.count_nonzero(ranking.rmse <= limit):,} scored subsets are within "
            f"'max_rmse', so the best {ranking.n_retained:,} were retained."
        )
    if selection.topped_up and len(selection.g2) > 1:  # a rule needs two features
        added = analysis.named("G2")[-selection.topped_up :]
        found.append(f"The rules ran out, so G2 took {quoted(added)} for their own support.")
    _, _, in_core = selection.stability
    if shaky := [ranking.names[f] for f in selection.core if in_core[f] < STEADY]:
        found.append(
            f"In the core in under {STEADY:.0%} of the resamples, and so likely to change with the "
            f"seed: {quoted(shaky)}."
        )
    return found


def _groups(analysis: GroupAnalysis) -> str:
    core, mandatory = analysis.named("core"), analysis.searched.inputs.mandatory
    beside = f", beside {with_and(mandatory)}" if mandatory else ""
    if not core:
        first, second = (with_and(analysis.named(name)) for name in RECOMMENDED)
        return f"The two measures agree on no feature{beside}: group G1 is {first}; G2 is {second}."
    extras = {name: [f for f in analysis.named(name) if f not in core] for name in RECOMMENDED}
    adds = "; ".join(
        f"group {name} adds {with_and(extra)}" for name, extra in extras.items() if extra
    )
    return (
        f"The two measures agree on a core of {with_and(core)}{beside}; "
        f"{adds or 'groups G1 and G2 are both just that'}."
    )


def _errors(analysis: GroupAnalysis) -> str:
    searched, rmse = analysis.searched, analysis.rmse
    mandatory = searched.inputs.mandatory
    assert searched.study
    baselines = f"{analysis.plain_mean_rmse:.3g} for the plain mean"
    if mandatory:
        baselines = f"{rmse['baseline']:.3g} for {with_and(mandatory)} alone and {baselines}"
    sentence = (
        f"Validated {held_out(searched.study.samples)}, G1 is off by {rmse['G1']:.3g} and G2 "
        f"by {rmse['G2']:.3g} {searched.unit} (RMSE), against {baselines}"
    )
    if holdout := analysis.holdout_rmse:
        first, second, *_ = holdout
        sentence += f"; on rows kept out of the search, by {first:.3g} and {second:.3g}"
    return f"{sentence}."


def _verdict(analysis: GroupAnalysis) -> str:
    errors, names, leader = analysis.errors, list(analysis.groups), analysis.leader
    assert errors is not None

    def beats(one: str, other: str) -> bool:
        return clearly_better(errors, names.index(one), names.index(other))

    if not beats(leader, "baseline"):
        return (
            f"Even the best group, {leader}, is not clearly better than the mandatory features "
            "alone: these features add little, or there are too few sites to tell."
        )
    if best := analysis.winners:
        same = f" (the same as {with_and(best[1:])})" if best[1:] else ""
        return f"{best[0]}{same} clearly beats the others: use its features in 'phenology-model'."
    level = [g for g in CONTENDERS if not beats(leader, g) and beats(g, "baseline")]
    if len({frozenset(analysis.groups[g]) for g in level}) == 1:
        return f"Use {with_and(analysis.named(leader))} in 'phenology-model'."
    return (
        f"No group stands out from all the others, so in 'phenology-model' use {' or '.join(level)}"
        + (", whichever has the features that are easiest to get." if level[1:] else ".")
    )


def _search(analysis: GroupAnalysis, summary: dict[str, Any]) -> str:
    searched = analysis.searched
    if searched.study is None:
        return f"The {summary['n_subsets']:,} subsets came with their scores."
    space = searched.study.plan.space
    text = (
        f"{space.n_candidates} candidates make {space.total:,} subsets of {space.min_size} to "
        f"{space.max_size}. A subset's score is the mean RMSE of {searched.inputs.n_trees} "
        f"extremely randomised trees over {summary['n_folds']} folds. The groups were then scored "
        f"again on {REPEATS} fresh sets of folds and seeds."
    )
    if searched.recall is None:
        return f"{text} Every subset was scored."
    return (
        f"{text} The {summary['search']} search scored {summary['n_scored']:,} subsets in full, "
        f"which hold an estimated {searched.recall:.0%} of the best 1%. Counts and histograms over "
        "the others are estimated from a uniform sample, and the deeper slices are not available."
    )


def _choice(analysis: GroupAnalysis, summary: dict[str, Any]) -> str:
    ranking = analysis.searched.ranking
    return (
        f"{ranking.n_retained:,} subsets were retained, and {summary['n_with_core']:,} of them "
        f"({summary['share_with_core']:.1%}) hold the core. G1 has the features that appear "
        f"together most in the best {ranking.usable_slice(M1_SLICE):,}, by weight (M1). G2 has the "
        "first features of the most supported rules among the best "
        f"{ranking.usable_slice(M2_SLICE):,} (M2)."
    )
