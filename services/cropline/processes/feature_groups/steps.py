"""Search, then choose the groups, then compare them, then draw."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cropline.methods.feature_groups import baselines, costs
from cropline.methods.feature_groups.comparison import clearly_better, fresh_seeds
from cropline.methods.feature_groups.graphs import FeatureGraph, feature_graph
from cropline.methods.feature_groups.groups import Selection, select_groups
from cropline.methods.feature_groups.ranking import SLICES, Ranking
from cropline.methods.feature_groups.rules import mine_rules
from cropline.methods.feature_groups.shuffled_copies import count_informative
from cropline.methods.feature_groups.subsets import flags_of, holding, sizes_of
from cropline.processes.common.drawing import draw_figures
from cropline.processes.feature_groups import figures, searching, tables, wording
from cropline.processes.feature_groups.analysis import GroupAnalysis, Searched
from cropline.processes.feature_groups.declaration import FeatureGroupsInputs
from cropline.processes.feature_groups.study import SearchStudy, given_ranking, prepare
from cropline.processes.steps import Context, Result, Round, Step
from cropline.reports.content import Picture

Task = Callable[[Context], Any]
LONG_SECONDS = 20


def start(inputs: FeatureGroupsInputs, context: Context) -> Step:
    if inputs.scored_subsets:
        ranking, warnings = given_ranking(inputs)
        return _choose(Searched(inputs, None, ranking, None, warnings))
    study = prepare(inputs)
    return searching.begin(study, partial(_searched, study))


def _searched(study: SearchStudy, ranking: Ranking, recall: float | None, context: Context) -> Step:
    return _choose(Searched(study.inputs, study, ranking, recall, study.warnings))


def _choose(searched: Searched) -> Step:
    tasks: list[Task] = [partial(_select, searched)]
    seconds = 0.0
    if study := searched.study:
        tasks.append(partial(_baselines, study))
        seconds = study.plan.each * len(study.names) * study.plan.group_size
    then = partial(_compare, searched)
    return Round(tasks, then, "Choosing the groups", 0.93, long=seconds > LONG_SECONDS)


def _select(searched: Searched, context: Context) -> tuple[Selection, dict[str, FeatureGraph]]:
    inputs, names = searched.inputs, searched.ranking.names
    size = searched.largest_group
    # In a small search a group could hold most of the candidates, whether they matter or not.
    if searched.study and inputs.group_size is None and searched.ranking.is_small:
        size = count_informative(searched.study.scorer, searched.ranking.by_merit()[:size].tolist())
    selection = select_groups(
        searched.ranking,
        size,
        inputs.weights,
        inputs.min_support,
        inputs.max_rule_size,
        inputs.seed,
        may_shrink=inputs.group_size is None,
    )
    edges = {"m1": selection.m1_edges, "m2": selection.m2_edges}
    return selection, {
        name: feature_graph(pairs, names, inputs.seed) for name, pairs in edges.items()
    }


def _baselines(study: SearchStudy, context: Context) -> dict[str, list[int]]:
    scorer, size = study.scorer, study.plan.group_size
    return {
        "G3": baselines.by_correlation(scorer, size),
        "G4": baselines.by_mutual_information(scorer, size),
        "G5": baselines.by_forward_selection(scorer, size, context.progress),
    }


def _compare(searched: Searched, parts: list[Any], context: Context) -> Step:
    (selection, graphs), *usual = parts
    groups = {"G1": selection.first, "G2": selection.second}
    if usual:  # each picks its best feature first, so a smaller group is the start of a larger
        groups |= {name: picks[: len(selection.first)] for name, picks in usual[0].items()}
    groups |= {"core": selection.core, **({"baseline": []} if usual else {})}
    analysis, ranking = GroupAnalysis(searched, selection, graphs, groups), searched.ranking
    tasks: list[Task] = []
    if study := searched.study:
        seeds = fresh_seeds(searched.inputs.seed, costs.REPEATS)
        size = math.ceil(searching.SHARD_SECONDS / (study.plan.each * len(groups)))
        for first in range(0, len(seeds), size):
            tasks.append(partial(_rescore, study, analysis.members, seeds[first : first + size]))
    n_rescoring = len(tasks)
    if context.wants("rules"):
        for count in sorted({count for percent in SLICES if (count := ranking.slice(percent))}):
            tasks.append(partial(_rules, searched, count))
    return Round(tasks, partial(_draw, analysis, n_rescoring), "Comparing the groups", 0.96)


def _rescore(
    study: SearchStudy, members: np.ndarray, seeds: list[int], context: Context
) -> np.ndarray:
    errors = []
    for done, seed in enumerate(seeds):
        context.progress(done / len(seeds))
        scorer = study.scorer.refolded(study.samples.folds(seed, ~study.aside), seed)
        errors.append(np.vstack([scorer.fold_errors(members), scorer.plain_mean_errors()]))
    return np.array(errors)


def _rules(searched: Searched, count: int, context: Context) -> tuple[int, pl.DataFrame]:
    inputs, ranking = searched.inputs, searched.ranking
    baskets = flags_of(ranking.members[:count], len(ranking.names))
    rules = mine_rules(baskets, inputs.max_rules, inputs.min_support, inputs.max_rule_size)
    return count, rules.table(ranking.names, inputs.max_rules)


def _draw(analysis: GroupAnalysis, n_rescoring: int, parts: list[Any], context: Context) -> Step:
    ranking = analysis.searched.ranking
    if study := analysis.searched.study:
        analysis = _with_errors(analysis, study, np.concatenate(parts[:n_rescoring]))
    else:
        given = [_given_rmse(ranking, group) for group in analysis.groups.values()]
        analysis = replace(analysis, search_rmse=given)
    outputs = tables.small_tables(analysis, dict(parts[n_rescoring:]))
    drawings = figures.drawings(analysis, outputs, context)
    return draw_figures(drawings, partial(_finish, analysis, outputs), context)


def _with_errors(analysis: GroupAnalysis, study: SearchStudy, errors: np.ndarray) -> GroupAnalysis:
    """`errors` are repeats x groups x folds, with the plain mean as one more group."""
    members, searched = analysis.members, ~study.aside
    seed = fresh_seeds(study.inputs.seed, 1)[0]
    fresh = study.scorer.refolded(study.samples.folds(seed, searched), seed)
    holdout = study.holdout_scorer() if study.aside.any() else None
    holdout_rmse = holdout.scores(members).tolist() if holdout else None
    # The search picks the luckiest features too, so every test of the groups must agree.
    beats_mean = [
        clearly_better(errors, number, -1)
        and fresh.skill(group, study.samples.unit_codes(searched)).beats_mean
        and (holdout is None or holdout.skill(group).rmse < holdout.plain_mean_errors()[0])
        for number, group in enumerate(analysis.groups.values())
    ]
    return replace(
        analysis,
        search_rmse=study.scorer.scores(members).tolist(),
        errors=errors[:, :-1],
        holdout_rmse=holdout_rmse,
        plain_mean_rmse=float(errors[:, -1].mean()),
        beats_mean=beats_mean,
    )


def _given_rmse(ranking: Ranking, group: list[int]) -> float | None:
    same = holding(ranking.members, group) & (sizes_of(ranking.members) == len(group))
    return float(ranking.rmse[same.argmax()]) if same.any() else None


def _finish(
    analysis: GroupAnalysis, outputs: dict[str, Any], pictures: dict[str, Picture], context: Context
) -> Result:
    outputs = outputs | pictures
    if context.wants("subsets"):
        outputs["subsets"] = tables.subsets(analysis)
    for name, graph in analysis.graphs.items():
        outputs[f"{name}_graphml"] = graph.graphml()
    summary = tables.summary(analysis, outputs["distribution"])
    return Result(
        summary,
        outputs.pop("table"),
        wording.report(analysis, summary),
        outputs,
        wording.warnings(analysis),
        {name: summary.get(name) for name in ("search", "group_size", "fold_group")},
    )
