"""Each figure as a task that carries only what it draws."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from cropline.methods.biplot.correlations import ALL_GROUPS
from cropline.methods.biplot.regression import ALGORITHMS
from cropline.methods.biplot.scaling import for_display
from cropline.processes.common.drawing import Drawing
from cropline.processes.local_biplot.outcome import MOST_PANELS, BiplotOutcome
from cropline.reports.biplot import bars, heatmaps, maps

MOST_CELLS = 600  # along a correlation heat map, which has no more pixels than that
MOST_COLUMNS = 63  # of the feature-target heat map, which has room to name that many


def biplot_figure(outcome: BiplotOutcome) -> Drawing:
    analysis = outcome.analysis
    return partial(
        maps.biplots,
        analysis.features,
        analysis.points,
        analysis.cluster,
        analysis.biplots,
        _titles(outcome),
        outcome.study.inputs.max_arrows,
    )


def target_figure(outcome: BiplotOutcome) -> Drawing | None:
    study = outcome.study
    if study.samples.target is None and study.time is None:
        return None
    target = maps.Colouring(study.inputs.target or "", study.samples.target)
    time = maps.Times(study.time.column, study.time.names, study.time.codes) if study.time else None
    analysis = outcome.analysis
    return partial(maps.target_maps, analysis.points, analysis.biplots[0], target, time)


def correlation_figure(outcome: BiplotOutcome) -> Drawing:
    analysis, titles = outcome.analysis, _titles(outcome)
    step = math.ceil(len(analysis.features) / MOST_CELLS)
    matrices = [
        np.array(analysis.correlations(k))[:, ::step, ::step].copy() for k in range(len(titles))
    ]
    return partial(heatmaps.correlations, analysis.features[::step], titles, matrices)


def feature_target_figure(outcome: BiplotOutcome) -> Drawing | None:
    if not (by_group := outcome.group_correlations):
        return None
    titles, group = _titles(outcome), outcome.study.group
    sizes = np.bincount(group.codes) if group else np.empty(0)
    largest = np.argsort(-sizes, kind="stable")[: MOST_COLUMNS // len(titles) - 1]
    codes = [ALL_GROUPS, *sorted(largest.tolist())]
    values = np.full((2, len(titles), len(outcome.target_r), len(codes)), np.nan)
    for subset in range(len(titles)):
        for column, code in enumerate(codes):
            if found := by_group.get((subset, code)):
                values[:, subset, :, column] = found.pearson, found.biplot
    about = outcome.study.inputs.target or ""
    if group:
        about += f", by {group.column}"
        if len(largest) < len(sizes):
            about += f" (the {len(largest)} largest of {len(sizes):,})"
    levels = [outcome.group_name(code) for code in codes]
    features = outcome.study.samples.features
    return partial(heatmaps.feature_target, features, about, titles, levels, values)


def relevance_figure(outcome: BiplotOutcome) -> Drawing | None:
    analysis, titles = outcome.analysis, _titles(outcome)
    refits = outcome.refits
    kinds = ["Biplot relevance"]
    if refits:
        reliable = all(fit.reliable for fit in refits.values())
        linear = "Linear model" if reliable else "Linear model (unreliable: collinear features)"
        kinds += [linear, "Forest"]
    values = np.full((len(titles), len(kinds), len(analysis.features)), np.nan)
    for subset in range(len(titles)):
        if local := analysis.biplots[subset]:
            values[subset, 0] = for_display(local.relevance)
        for kind, model in enumerate(ALGORITHMS, 1):
            if fit := refits.get((subset, model)):
                values[subset, kind, : len(fit.importance)] = for_display(fit.importance)
    if np.isnan(values).all():
        return None
    return partial(bars.relevance, analysis.features, titles, kinds, values)


FIGURES: dict[str, Callable[[BiplotOutcome], Drawing | None]] = {
    plan.__name__: plan
    for plan in (
        biplot_figure,
        correlation_figure,
        feature_target_figure,
        relevance_figure,
        target_figure,
    )
}


def _titles(outcome: BiplotOutcome) -> list[str]:
    count = min(len(outcome.analysis.subsets), 1 + MOST_PANELS)
    return [outcome.study.title(subset) for subset in range(count)]
