"""The report's findings and method, in words."""

from typing import Any

import numpy as np

from cropline.methods.biplot.forest import MAX_TREE_ROWS
from cropline.methods.biplot.regression import ALGORITHMS
from cropline.phrases import with_and
from cropline.processes.common.units import kept_together
from cropline.processes.common.verdicts import not_recommended
from cropline.processes.local_biplot.outcome import MOST_PANELS, BiplotOutcome
from cropline.processes.local_biplot.study import BiplotStudy
from cropline.reports.content import Report

MODEL_NAMES = {"linear": "A linear model", "forest": "A random forest"}
SHOWN = (
    "biplot_figure",
    "clusters",
    "target_figure",
    "regression",
    "relevance_figure",
    "feature_target_figure",
    "correlation_figure",
)


def report(outcome: BiplotOutcome, summary: dict[str, Any]) -> Report:
    sentences = [_on_clusters(outcome), _on_features(outcome)]
    if best := summary.get("best_model"):
        if best["beats_mean"]:
            sentences.append(_on_prediction(summary))
        else:
            sentences.insert(0, _on_prediction(summary))
    return Report([s for s in sentences if s], SHOWN, _method(outcome, summary))


def _on_clusters(outcome: BiplotOutcome) -> str:
    study, members = outcome.study, outcome.analysis.subsets[1:]
    if len(members) == 1:
        return f"The {len(members[0]):,} samples were analysed as one cluster."
    sizes = sorted(map(len, members))
    sentence = (
        f"The {sum(sizes):,} samples were split into {len(members)} clusters of {sizes[0]:,} to "
        f"{sizes[-1]:,}"
    )
    if study.samples.target is None:
        return f"{sentence}."
    means = np.array([study.samples.target[rows].mean() for rows in members])
    high, low = (
        f"cluster {k + 1} ({_number(means[k])}{_typical(study, members[k])})"
        for k in (means.argmax(), means.argmin())
    )
    if np.ptp(means) == 0:
        return f"{sentence}."
    return f"{sentence}, with mean {study.inputs.target} highest in {high} and lowest in {low}."


def _typical(study: BiplotStudy, rows: np.ndarray) -> str:
    """The group and time that most of the rows share, if any."""
    shared = ""
    for levels in (study.group, study.time):
        if levels and len(levels.names) > 1:
            shares = np.bincount(levels.codes[rows]) / len(rows)
            if shares.max() >= 0.75:
                shared += f"; {shares.max():.0%} {levels.column} {levels.names[shares.argmax()]}"
    return shared


def _on_features(outcome: BiplotOutcome) -> str:
    if closest := outcome.closest_to_target(3):
        listed = with_and([f"{name} (r = {r:.2f})" for name, r in closest])
        return f"The features that follow {outcome.study.inputs.target} most closely are {listed}."
    leading = outcome.analysis.most_relevant(0, 3)
    if not leading:
        return "The features vary in only one direction, so any one of them stands for the rest."
    return f"The samples differ most in {with_and(leading)}."


def _on_prediction(summary: dict[str, Any]) -> str:
    best, target = summary["best_model"], summary["target"]
    is_named = best["held_out"] and not kept_together(best["held_out"])
    unseen = f"an unseen {best['held_out']}" if is_named else "held-out rows"
    if best["also_held_out"]:
        unseen += f" on an unseen {best['also_held_out']}"
    error, plain = _number(best["rmse"]), _number(best["plain_mean_rmse"])
    if not best["beats_mean"]:
        return not_recommended(f"For {unseen}, the best model", target, error, plain)
    # The mean of the folds' R² is erratic where a fold has few units, and the errors are not.
    from_errors = 1 - (best["rmse"] / best["plain_mean_rmse"]) ** 2
    r2 = f" (R² {best['r2_mean']:.2f})" if best["r2_mean"] > from_errors / 2 else ""
    return (
        f"{MODEL_NAMES[best['model']]} predicts {target} for {unseen} with a typical error of "
        f"{error}{r2}, against {plain} for the plain mean."
    )


def _on_other_scores(outcome: BiplotOutcome, summary: dict[str, Any]) -> list[str]:
    best, sentences = summary["best_model"], []
    shuffled = np.fmax(*summary["shuffled_r2"].values())
    if best["held_out"] and shuffled > best["r2_mean"] + 0.02:
        sentences.append(f"Shuffling the rows would flatter the model, at R² {shuffled:.2f}.")
    one, several = (summary["pooled_r2"].get(name) for name in ("one_model", "cluster_models"))
    # The comparison is unfair if the target shaped the clusters. It is unfair with `time` too,
    # since a cluster of a single date cannot be tested on an unseen date.
    inputs = outcome.study.inputs
    fair = summary["n_clusters"] > 1 and not inputs.include_target and not inputs.time
    if fair and several and several["n"] == one["n"]:
        whole, split = (max(scores[m] for m in ALGORITHMS) for scores in (one, several))
        verdict = "does better" if split > whole + 0.02 else "gains little or nothing"
        if best["beats_mean"]:
            sentences.append(
                f"A separate model for each cluster {verdict} (R² {split:.2f} against {whole:.2f})."
            )
    return sentences


def _method(outcome: BiplotOutcome, summary: dict[str, Any]) -> list[str]:
    study = outcome.study
    source = (
        f"column '{study.given_clusters.column}'" if study.given_clusters else "k-means on the map"
    )
    paragraphs = [
        f"{summary['n_features']} features were scaled from -1 to 1 and mapped by UMAP with "
        f"{outcome.embedding.n_neighbors} neighbours. Clusters come from {source}; they need "
        "not be separate populations, and another seed may draw their borders elsewhere. Each "
        "cluster's first two principal components give its arrows, which were turned to fit the "
        "map."
    ]
    if summary["n_clusters"] > MOST_PANELS:
        paragraphs.append(
            f"Only the first {MOST_PANELS} clusters have panels; the tables have all."
        )
    if "best_model" in summary:
        paragraphs.append(
            "Regressions were cross-validated in up to 5 folds: least squares with and without "
            "an intercept, and random forests of 5 to 200 trees and depths of 5 to 200, each "
            f"tree on at most {MAX_TREE_ROWS:,} rows. The best setting is chosen and scored on "
            "the same folds, which is slightly optimistic."
        )
        paragraphs += _on_other_scores(outcome, summary)
    return paragraphs


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
