"""Which figures a job draws, and from what."""

from functools import partial

import polars as pl

from cropline.processes.common.drawing import Drawing
from cropline.processes.feature_groups.analysis import RECOMMENDED, GroupAnalysis
from cropline.processes.feature_groups.declaration import FEATURE_GROUPS
from cropline.processes.steps import Context

FIGURES = [name for name, output in FEATURE_GROUPS.outputs.items() if output.kind == "figure"]


def drawings(
    analysis: GroupAnalysis, tables: dict[str, pl.DataFrame], context: Context
) -> dict[str, Drawing]:
    if not context.wants(*FIGURES, "report"):
        return {}
    from cropline.reports.feature_groups import comparison, histograms, network

    searched, core, bins = analysis.searched, analysis.named("core"), tables["histograms"]
    axis = f"RMSE ({searched.unit})"
    marks = dict(zip(RECOMMENDED, analysis.search_rmse, strict=False))
    calls: dict[str, Drawing] = {
        "m1_graph": partial(network.feature_network, tables["m1_nodes"], tables["m1_edges"], core),
        "m2_graph": partial(network.feature_network, tables["m2_nodes"], tables["m2_edges"], core),
        "rmse_histogram": partial(
            histograms.all_errors, bins, tables["slices"], axis, searched.ranking.complete
        ),
        "core_histogram": partial(histograms.core_errors, bins, axis),
        "groups_histogram": partial(histograms.group_errors, bins, marks, axis),
    }
    if searched.study:
        leading = [str(searched.inputs.target), *(searched.inputs.mandatory or ())]
        ranked = leading + tables["features"]["feature"].to_list()
        calls["correlation_map"] = partial(
            comparison.correlation_map, tables["correlations"], ranked
        )
        calls["comparison_boxes"] = partial(comparison.group_boxes, tables["comparison"], axis)
    return calls
