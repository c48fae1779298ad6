"""An analysis in sentences."""

from typing import Any

import numpy as np

from cropline.errors import quoted
from cropline.methods.feature_groups.comparison import clearly_better
from cropline.methods.feature_groups.costs import REPEATS
from cropline.methods.feature_groups.ranking import M1_SLICE, M2_SLICE
from cropline.methods.feature_groups.shortcuts import RECALL
from cropline.processes.feature_groups.analysis import CONTENDERS, RECOMMENDED, Analysis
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


def report(analysis: Analysis, summary: dict[str, Any]) -> Report:
    findings = [
        _groups(analysis),
        *([_errors(analysis), _verdict(analysis)] if analysis.rmse else [NOT_COMPARED]),
    ]
    return Report(findings, SHOWN, [_search(analysis, summary), _choice(analysis, summary)])


def warnings(analysis: Analysis) -> list[str]:
    searched, selection = analysis.searched, analysis.selection
    ranking, limit, found = searched.ranking, searched.inputs.max_rmse, list(searched.warnings)
    if searched.recall is not None and searched.recall < RECALL:
        found.append(
            f"The shortcut may have found only {searched.recall:.0%} of the best subsets. Raise "
            "'sample_size' and 'max_minutes', or set search='exhaustive'."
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
    if selection.topped_up:
        added = analysis.named("G2")[-selection.topped_up :]
        found.append(f"The rules ran out, so G2 took {quoted(added)} for their own support.")
    if shaky := [ranking.names[f] for f in selection.core if selection.stability[2, f] < STEADY]:
        found.append(
            f"In the core in under {STEADY:.0%} of the resamples, and so likely to change with the "
            f"seed: {quoted(shaky)}."
        )
    return found


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _groups(analysis: Analysis) -> str:
    core, mandatory = analysis.named("core"), analysis.searched.inputs.mandatory
    beside = f", beside {_listed(mandatory)}" if mandatory else ""
    if not core:
        first, second = (_listed(analysis.named(name)) for name in RECOMMENDED)
        return f"The two measures agree on no feature{beside}: G1 is {first}; G2 is {second}."
    extras = {name: [f for f in analysis.named(name) if f not in core] for name in RECOMMENDED}
    adds = "; ".join(f"{name} adds {_listed(extra)}" for name, extra in extras.items() if extra)
    return (
        f"The two measures agree on a core of {_listed(core)}{beside}; "
        f"{adds or 'G1 and G2 are both just that'}."
    )


def _errors(analysis: Analysis) -> str:
    searched, rmse = analysis.searched, analysis.rmse
    mandatory = searched.inputs.mandatory
    baseline = f"{_listed(mandatory)} alone" if mandatory else "the mean alone"
    sentence = (
        f"Validated {searched.inputs.held_out}, G1 is off by {rmse['G1']:.3g} and G2 by "
        f"{rmse['G2']:.3g} {searched.unit} (RMSE), against {rmse['baseline']:.3g} for {baseline}"
    )
    if holdout := analysis.holdout_rmse:
        first, second, *_ = holdout
        sentence += f"; on rows kept out of the search, by {first:.3g} and {second:.3g}"
    return f"{sentence}."


def _verdict(analysis: Analysis) -> str:
    errors, names, rmse = analysis.errors, list(analysis.groups), analysis.rmse
    assert errors is not None

    def beats(one: str, other: str) -> bool:
        return clearly_better(errors, names.index(one), names.index(other))

    leader = min(CONTENDERS, key=rmse.__getitem__)
    if not beats(leader, "baseline"):
        return (
            f"Even the best group, {leader}, is not clearly better than that baseline: these "
            "features add little, or there are too few sites to tell."
        )
    if best := analysis.winners:
        same = f" (the same as {_listed(best[1:])})" if best[1:] else ""
        return f"{best[0]}{same} clearly beats the others: give its features to 'phenology-model'."
    level = [g for g in CONTENDERS if not beats(leader, g) and beats(g, "baseline")]
    return (
        f"No group stands out from all the others, so give 'phenology-model' {' or '.join(level)}"
        + (", whichever has the features that are easiest to get." if level[1:] else ".")
    )


def _search(analysis: Analysis, summary: dict[str, Any]) -> str:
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


def _choice(analysis: Analysis, summary: dict[str, Any]) -> str:
    ranking = analysis.searched.ranking
    return (
        f"{ranking.n_retained:,} subsets were retained, and {summary['n_with_core']:,} of them "
        f"({summary['share_with_core']:.1%}) hold the core. G1 has the features that appear "
        f"together most in the best {ranking.usable_slice(M1_SLICE):,}, by weight (M1). G2 has the "
        "first features of the most supported rules among the best "
        f"{ranking.usable_slice(M2_SLICE):,} (M2)."
    )
