"""An analysis as tables and a summary."""

from typing import Any

import numpy as np
import polars as pl

from cropline.methods.columns import pearson
from cropline.methods.feature_groups import distribution
from cropline.methods.feature_groups.comparison import described_errors
from cropline.methods.feature_groups.ranking import SLICES
from cropline.methods.feature_groups.study import SearchStudy
from cropline.methods.feature_groups.subsets import SEPARATOR, holding, joined_names, sizes_of
from cropline.processes.feature_groups.analysis import CHOSEN_BY, CONTENDERS, GroupAnalysis

LISTED_SUBSETS = 1_000_000


def small_tables(analysis: GroupAnalysis, rules: dict[int, pl.DataFrame]) -> dict[str, Any]:
    """`rules` are by the number of subsets that they were mined from."""
    ranking, core = analysis.searched.ranking, analysis.selection.core
    groups = _groups(analysis)
    brief = groups.drop("min", "q1", "median", "q3", "max", strict=False)
    made = {
        "table": brief.filter(pl.col("group").is_in(CONTENDERS)),
        "features": _features(analysis),
        "slices": distribution.slices(ranking),
        "distribution": distribution.summaries(ranking, core),
        "histograms": distribution.histograms(ranking, core),
    }
    for name, graph in analysis.graphs.items():
        made |= {f"{name}_nodes": graph.nodes, f"{name}_edges": graph.edges}
    if rules:
        made["rules"] = pl.concat(
            rules[count].select(
                pl.repeat(percent, pl.len(), dtype=pl.Int64).alias("slice"), pl.all()
            )
            for percent in reversed(SLICES)
            if (count := ranking.slice(percent))
        )
    if analysis.errors is not None and analysis.searched.study:
        scores = analysis.errors.mean(axis=2)
        made["comparison"], made["correlations"] = (
            groups,
            _correlations(analysis.searched.study, analysis.searched.inputs.target),
        )
        made["repeats"] = pl.DataFrame(
            {
                "repeat": np.arange(1, len(scores) + 1),
                **dict(zip(analysis.groups, scores.T, strict=True)),
            }
        )
    return made


def subsets(analysis: GroupAnalysis) -> pl.DataFrame:
    ranking, core = analysis.searched.ranking, analysis.selection.core
    members = ranking.members[:LISTED_SUBSETS]
    rank = np.arange(1, len(members) + 1)
    holds_core = holding(members, core) if core else np.zeros(len(members), bool)
    return pl.DataFrame(
        {
            "rank": rank,
            "rmse": ranking.rmse[:LISTED_SUBSETS].astype(float),
            "n_features": sizes_of(members),
            "features": joined_names(members, ranking.names),
            "retained": rank <= ranking.listed(ranking.n_retained),
            "holds_core": holds_core,
        }
    )


def summary(analysis: GroupAnalysis, counts: pl.DataFrame) -> dict[str, Any]:
    searched = analysis.searched
    ranking, study = searched.ranking, searched.study
    with_core = counts.filter(subsets="core")["count"].item()
    found = {
        "core": analysis.named("core"),
        **{name: analysis.named(name) for name in CONTENDERS if name in analysis.groups},
        "mandatory": searched.inputs.mandatory or [],
        "group_size": len(analysis.selection.g1),
        "unit": searched.unit,
        "search": study.plan.search if study else "given",
        "n_candidates": len(ranking.names),
        "n_subsets": ranking.total,
        "n_scored": len(ranking.rmse),
        "n_retained": ranking.n_retained,
        "n_with_core": with_core,
        "share_with_core": with_core / ranking.n_retained,
        "counts_are_estimates": not ranking.complete,
        "estimated_recall": searched.recall,
        "best_search_rmse": ranking.rmse[0],
        "modularity": {name.upper(): graph.modularity for name, graph in analysis.graphs.items()},
    }
    if study:
        holdout = analysis.holdout_rmse
        found |= {
            "rmse": analysis.rmse,
            "plain_mean_rmse": analysis.plain_mean_rmse,
            "beats_mean": analysis.recommends,
            "fold_group": study.samples.units and study.samples.units.column,
            "winner": next(iter(analysis.winners), None),
            "holdout_rmse": holdout and dict(zip(analysis.groups, holdout, strict=True)),
            "holdout_groups": study.samples.unit_names(study.aside),
            "n_rows": len(study.aside),
            "n_holdout_rows": study.aside.sum(),
            "n_folds": len(study.scorer.held),
        }
    return found


def _groups(analysis: GroupAnalysis) -> pl.DataFrame:
    names = list(analysis.groups)
    table = pl.DataFrame(
        {
            "group": names,
            "chosen_by": [CHOSEN_BY[name] for name in names],
            "features": [SEPARATOR.join(analysis.named(name)) for name in names],
        }
    )
    searched = pl.Series("search_rmse", analysis.search_rmse, pl.Float64)
    if analysis.errors is None:
        return table.hstack([searched.alias("rmse")])
    holdout = pl.Series("holdout_rmse", analysis.holdout_rmse or [None] * len(names), pl.Float64)
    return table.hstack([*described_errors(analysis.errors), searched, holdout]).with_columns(
        plain_mean_rmse=analysis.plain_mean_rmse, beats_mean=pl.Series(analysis.beats_mean)
    )


def _features(analysis: GroupAnalysis) -> pl.DataFrame:
    selection, names = analysis.selection, analysis.searched.ranking.names
    groups = ("G1", "G2", "core")
    table = {
        "feature": names,
        "m1_score": selection.scores,
        "m2_support": selection.supports,
        **{f"in_{g.lower()}": np.isin(range(len(names)), analysis.groups[g]) for g in groups},
        **{f"{g.lower()}_stability": s for g, s in zip(groups, selection.stability, strict=True)},
    }
    return pl.DataFrame(table)[selection.ranked]


def _correlations(study: SearchStudy, target: str | None) -> pl.DataFrame:
    """One row for each pair, so that no feature's name has to be a column's."""
    names = pl.Series([target, *study.samples.names])
    matrix = pearson(np.c_[study.scorer.target, study.scorer.columns.T].astype(float))
    one, other = np.indices(matrix.shape).reshape(2, -1)
    return pl.DataFrame(
        {"feature": names.gather(one), "other": names.gather(other), "r": matrix.ravel()}
    )
