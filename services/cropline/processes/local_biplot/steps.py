"""The map, then the regressions, then the figures."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cropline.formats.models import StoredModel
from cropline.formats.regression_models import RegressionMeta, store_regression
from cropline.limits import check_limit
from cropline.methods.biplot.analysis import local_biplot
from cropline.methods.biplot.clusters import find_clusters
from cropline.methods.biplot.embedding import Embedding, embed
from cropline.processes.common.drawing import draw_figures
from cropline.processes.local_biplot import job_summary, job_warnings, tables, wording
from cropline.processes.local_biplot.declaration import LOCAL_BIPLOT, LocalBiplotInputs
from cropline.processes.local_biplot.outcome import BiplotOutcome
from cropline.processes.local_biplot.regressions import Regressions, cross_validate
from cropline.processes.local_biplot.study import BiplotStudy, read_study
from cropline.processes.steps import Context, Result, Round, Step
from cropline.reports.content import Picture

LONG_MAP_ROWS = 5000
NEED_REGRESSIONS = ("regression", "regression_grid", "importances", "model", "relevance_figure")
FIGURES = [name for name, output in LOCAL_BIPLOT.outputs.items() if output.kind == "figure"]


def start(inputs: LocalBiplotInputs, context: Context) -> Step:
    study = read_study(inputs)
    if context.wants("correlations"):
        subsets = 1 + (
            len(study.given_clusters.names) if study.given_clusters else inputs.n_clusters
        )
        # The table has five columns, and a row for each pair of features in each subset.
        cells = 5 * subsets * math.comb(len(study.samples.features), 2)
        check_limit("max_table_cells", cells, "Cells in the output 'correlations'")
    is_long = len(study.samples.rows) > LONG_MAP_ROWS
    then = partial(_mapped, study)
    return Round([partial(_map, study)], then, "Mapping the samples", until=0.35, long=is_long)


def _map(study: BiplotStudy, context: Context) -> tuple[Embedding, np.ndarray]:
    inputs = study.inputs
    embedding = embed(
        study.mapped()[1],
        n_neighbors=inputs.n_neighbors,
        min_dist=inputs.min_dist,
        n_epochs=inputs.n_epochs,
        seed=inputs.seed,
        progress=context.progress,
    )
    if study.given_clusters:
        return embedding, study.given_clusters.codes + 1
    return embedding, find_clusters(embedding, inputs.n_clusters, inputs.seed)


def _mapped(
    study: BiplotStudy, parts: list[tuple[Embedding, np.ndarray]], context: Context
) -> Step:
    [(embedding, cluster)] = parts
    analysis = local_biplot(*study.mapped(), embedding.points, cluster, study.settings)
    outcome = BiplotOutcome(study, embedding, analysis)
    target = study.samples.target
    if target is None or not context.wants("report", *NEED_REGRESSIONS):
        return _draw(outcome, None, context)
    return cross_validate(study, target, analysis.subsets, partial(_draw, outcome), context)


def _draw(outcome: BiplotOutcome, regressions: Regressions | None, context: Context) -> Step:
    outcome = replace(outcome, regressions=regressions)
    if not context.wants("report", *FIGURES):
        return _finish(outcome, {}, context)
    from cropline.processes.local_biplot import figures  # matplotlib takes a while to load

    wanted = {name: plan for name, plan in figures.FIGURES.items() if context.wants("report", name)}
    drawings = {name: drawing for name, plan in wanted.items() if (drawing := plan(outcome))}
    return draw_figures(drawings, partial(_finish, outcome), context)


def _finish(outcome: BiplotOutcome, pictures: dict[str, Picture], context: Context) -> Result:
    outputs: dict[str, Any] = dict(pictures)
    for name, make in tables.TABLES.items():
        if context.wants(name) or (name in wording.SHOWN and context.wants("report")):
            outputs[name] = make(outcome)
    if context.wants("model"):
        outputs["model"] = _stored_model(outcome)
    summary = job_summary.summary(outcome)
    return Result(
        summary=summary,
        table=tables.samples(outcome),
        report=wording.report(outcome, summary),
        outputs=outputs,
        warnings=job_warnings.warnings(outcome),
        resolved={
            "features": outcome.study.samples.features,
            "n_neighbors": outcome.embedding.n_neighbors,
            "n_epochs": outcome.embedding.n_epochs,
            "n_clusters": summary["n_clusters"],
        },
    )


def _stored_model(outcome: BiplotOutcome) -> StoredModel | None:
    if not outcome.scores:
        return None
    study = outcome.study
    best = job_summary.best_model(study, outcome.scores[0])
    model, settings, margin = best.pop("model"), best.pop("settings"), best.pop("margin")
    fitted = outcome.refits[0, model].fitted
    assert fitted is not None and study.inputs.target is not None
    meta = RegressionMeta(
        target=study.inputs.target,
        features=study.samples.features,
        ranges=study.samples.ranges.tolist(),
        algorithm=model,
        settings=settings,
        rows=len(study.samples.rows),
        validation=best,
        margin=margin,
    )
    return store_regression(meta, fitted)
