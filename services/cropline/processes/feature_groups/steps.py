"""Search, then choose the groups, then compare them, then draw."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cropline.limits import check_limit
from cropline.methods.feature_groups import baselines, costs
from cropline.methods.feature_groups.comparison import fresh_seeds
from cropline.methods.feature_groups.graphs import FeatureGraph, feature_graph
from cropline.methods.feature_groups.groups import Selection, select_groups
from cropline.methods.feature_groups.ranking import SLICES, Ranking
from cropline.methods.feature_groups.rules import mine_rules
from cropline.methods.feature_groups.scored_subsets import rank_scored_subsets
from cropline.methods.feature_groups.shuffled_copies import count_informative
from cropline.methods.feature_groups.study import SearchStudy, prepare_search
from cropline.methods.feature_groups.subsets import flags_of
from cropline.methods.preparation.adjustments import Note
from cropline.processes.common.answers import open_table
from cropline.processes.common.drawing import draw_figures
from cropline.processes.feature_groups import figures, searching, tables, wording
from cropline.processes.feature_groups.analysis import GroupAnalysis, SearchOutcome
from cropline.processes.feature_groups.declaration import FeatureGroupsInputs
from cropline.processes.steps import Context, Result, Round, Step
from cropline.reports.content import Picture

Task = Callable[[Context], Any]
LONG_SECONDS = 20


def start(inputs: FeatureGroupsInputs, context: Context) -> Step:
    prepared = inputs.prepare()
    if prepared is None:
        return _choose(_given_scores(inputs))
    samples, warnings = prepared
    study = prepare_search(samples, inputs.search_settings())
    return searching.begin(inputs, study, partial(_searched, inputs, study, warnings))


def _given_scores(inputs: FeatureGroupsInputs) -> SearchOutcome:
    subsets, errors = inputs.scored_columns()
    table = open_table(inputs, "scored_subsets", [subsets, errors])
    check_limit("max_subsets", table.frame.height, "Rows in 'scored_subsets'")
    rmse = table.numbers([errors])[:, 0]
    ranking, warnings = rank_scored_subsets(
        table.frame[subsets], rmse, inputs.search_settings(), inputs.max_rmse
    )
    return SearchOutcome(inputs, None, ranking, None, warnings)


def _searched(
    inputs: FeatureGroupsInputs,
    study: SearchStudy,
    warnings: list[Note],
    ranking: Ranking,
    recall: float | None,
    context: Context,
) -> Step:
    return _choose(SearchOutcome(inputs, study, ranking, recall, warnings))


def _choose(searched: SearchOutcome) -> Step:
    tasks: list[Task] = [partial(_select, searched)]
    seconds = 0.0
    if study := searched.study:
        tasks.append(partial(_baselines, study))
        seconds = study.plan.subset_seconds * len(study.names) * study.plan.group_size
    then = partial(_compare, searched)
    return Round(tasks, then, "Choosing the groups", 0.93, long=seconds > LONG_SECONDS)


def _select(searched: SearchOutcome, context: Context) -> tuple[Selection, dict[str, FeatureGraph]]:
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


def _compare(searched: SearchOutcome, parts: list[Any], context: Context) -> Step:
    selection, graphs = parts[0]
    groups = {"G1": selection.g1, "G2": selection.g2}
    if searched.study:
        # Each baseline picks its best feature first, so a smaller group is the start of a larger.
        groups |= {name: picks[: len(selection.g1)] for name, picks in parts[1].items()}
    groups["core"] = selection.core
    if searched.study:
        groups["baseline"] = []
    analysis, ranking = GroupAnalysis(searched, selection, graphs, groups), searched.ranking
    tasks: list[Task] = []
    if study := searched.study:
        seeds = fresh_seeds(searched.inputs.seed, costs.REPEATS)
        size = math.ceil(searching.SHARD_SECONDS / (study.plan.subset_seconds * len(groups)))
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
    return study.rescore(members, seeds, context.progress)


def _rules(searched: SearchOutcome, count: int, context: Context) -> tuple[int, pl.DataFrame]:
    inputs, ranking = searched.inputs, searched.ranking
    baskets = flags_of(ranking.members[:count], len(ranking.names))
    rules = mine_rules(baskets, inputs.max_rules, inputs.min_support, inputs.max_rule_size)
    return count, rules.table(ranking.names, inputs.max_rules)


def _draw(analysis: GroupAnalysis, n_rescoring: int, parts: list[Any], context: Context) -> Step:
    ranking = analysis.searched.ranking
    if study := analysis.searched.study:
        found = study.group_errors(
            list(analysis.groups.values()), np.concatenate(parts[:n_rescoring])
        )
        analysis = replace(
            analysis,
            search_rmse=found.search_rmse,
            errors=found.fresh,
            holdout_rmse=found.holdout_rmse,
            plain_mean_rmse=found.plain_mean_rmse,
            beats_mean=found.beats_mean,
        )
    else:
        given = [ranking.rmse_of(group) for group in analysis.groups.values()]
        analysis = replace(analysis, search_rmse=given)
    outputs = tables.small_tables(analysis, dict(parts[n_rescoring:]))
    drawings = figures.drawings(analysis, outputs, context)
    return draw_figures(drawings, partial(_finish, analysis, outputs), context)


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
