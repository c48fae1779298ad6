"""A study's findings, method and cautions, in words."""

from typing import Any

import numpy as np
import polars as pl

from cropline.methods.growth.diagnostics import WEAK_ICC
from cropline.methods.growth.samples import GrowthSettings
from cropline.methods.growth.stage_comparison import COMPARED_ROWS
from cropline.methods.growth.training import CLASSIFIER_ROWS
from cropline.methods.growth.validation import HeldOutEstimates
from cropline.phrases import quoted
from cropline.processes.common.terms.traits import trait_in_words
from cropline.processes.common.units import kept_together
from cropline.processes.common.verdicts import not_recommended
from cropline.processes.growth_model.study import GrowthStudy
from cropline.reports.content import Report

SHOWN = (
    "table",
    "fit_figure",
    "residual_figure",
    "stage_figure",
    "embedding_figure",
    "dimensions",
    "level_figure",
    "levels",
    "coefficients",
)
CLASSIFIERS = {
    "net": "a neural net with 10 hidden units",
    "svm": "a support vector machine with a cubic kernel",
    "knn": "the vote of the 10 nearest plants",
    "tree": "a decision tree of up to 20 splits",
}
LEAST_COVERAGE = 0.9
CLEAR_AIC_GAP = 10


def report(
    study: GrowthStudy, summary: dict[str, Any], scores: pl.DataFrame, dimensions: pl.DataFrame
) -> Report:
    rrmse = dict(scores.select("model", "rrmse").rows())
    method = _method(study, summary) + _better_dimension(summary, dimensions)
    error, plain = f"{summary['rrmse']:.1%}", f"{summary['plain_mean_rrmse']:.1%}"
    if not summary["beats_mean"]:
        verdict = not_recommended(
            "From the traits alone, the model", summary["target"], error, plain
        )
        cure = "Try other predictors, or weigh more plants over a wider range of sizes."
        if dict(scores.select("model", "beats_mean").rows())["mixed_true_stage"]:
            cure = f"With the true stage it does, with an error of {rrmse['mixed_true_stage']:.1%}."
        return Report([verdict, cure], SHOWN, method)
    findings = [
        f"From its traits alone, a new plant's {summary['target']} is estimated with a typical "
        f"error of {error} (plain regression: {rrmse['regression']:.1%}; the plain mean: {plain}), "
        f"and the 95% interval held the true value for {summary['coverage']:.0%} of held-out "
        "plants."
    ]
    if study.has_stages:
        known = rrmse["mixed_true_stage"]
        helps = known < 0.9 * summary["rrmse"]
        advice = "record it when you can" if helps else "there is little need to record it"
        findings.append(
            f"The stage was recognised in {summary['stage_scores']['accuracy']:.0%} of them; with "
            f"the true stage the error is {known:.1%}, so {advice}."
        )
    findings += _about_levels(summary, rrmse)
    if len(findings) < 3:
        findings.append("Use this model in 'predict' for plants that were not weighed.")
    return Report(findings, SHOWN, method)


def cautions(study: GrowthStudy, summary: dict[str, Any], held_out: HeldOutEstimates) -> list[str]:
    samples, notes = study.samples, []
    if summary["groups"] == 1:
        notes.append("All rows fall in one stage and level, so the model is plain regression.")
    if summary["singular"]:
        notes.append(
            "The fit is singular: the groups differ no more than chance would make them, so their "
            "variance is 0 and the coefficients are those of plain regression."
        )
    if (unseen := np.unique(samples.stages[held_out.stage_unseen])).size:
        notes.append(
            f"All rows of the stage {quoted([samples.stage_names[s] for s in unseen])} lie in one "
            "fold, so they were predicted by models that had never seen it. The errors shown are "
            "higher than the stored model's will be."
        )
    if summary["coverage"] < LEAST_COVERAGE:
        notes.append(
            f"Only {summary['coverage']:.0%} of held-out plants fell inside their 95% interval, so "
            "read the intervals as too narrow."
        )
    return notes


def _about_levels(summary: dict[str, Any], rrmse: dict[str, float]) -> list[str]:
    if (icc := summary["icc_given_stage"]) is None:
        return []
    before, after = rrmse["regression_stage"], rrmse["mixed_true_stage"]
    verdict = "matter" if icc >= WEAK_ICC and after < 0.95 * before else "add little"
    return [
        f"The levels of {trait_in_words(summary['dimension'])} {verdict}: at a known stage the "
        f"error is {before:.1%} without them and {after:.1%} with them."
    ]


def _better_dimension(summary: dict[str, Any], dimensions: pl.DataFrame) -> list[str]:
    gap = dimensions.filter("chosen")["aic"][0] - dimensions["aic"][0]
    if gap <= CLEAR_AIC_GAP:
        return []
    better, chosen = map(trait_in_words, (dimensions["dimension"][0], summary["dimension"]))
    return [
        f"As the trait that forms the levels, {better} fits better than {chosen}, with an AIC "
        f"{gap:.0f} lower. Try it as 'dimension'."
    ]


def _method(study: GrowthStudy, summary: dict[str, Any]) -> list[str]:
    settings, rows = study.settings, summary["n_rows"]
    levels = f" and level of {trait_in_words(summary['dimension'])}" if summary["dimension"] else ""
    units = study.fold_group and (kept_together(study.fold_group) or f"each '{study.fold_group}'")
    together = f"keeping {units} together" if units else "at random"
    predictors = ", ".join(map(trait_in_words, summary["predictors"]))
    paragraphs = [
        f"The logarithm of {settings.target} was fitted to {predictors}, "
        f"with a random intercept for each stage{levels}. Estimates are medians.",
        f"The {rows:,} rows were split into {summary['n_folds']} folds, {together}. Scaling, "
        "classifier, levels and every choice of columns were refitted without each fold.",
    ]
    if study.has_stages:
        paragraphs.append(_about_classifier(settings, rows))
    return paragraphs


def _about_classifier(settings: GrowthSettings, rows: int) -> str:
    features = ", ".join(map(trait_in_words, settings.stage_features))
    if settings.reduction != "none":
        features += f", the dimensions reduced by {settings.reduction.upper()}"
    sentences = [
        f"The stage is predicted by {CLASSIFIERS[settings.classifier]}, from {features}.",
        "Estimate and interval then weigh every stage by its probability.",
    ]
    if rows > COMPARED_ROWS:
        sentences.append(f"Classifiers were compared on about {COMPARED_ROWS:,} rows.")
    if rows > CLASSIFIER_ROWS:
        sentences.append(f"The stored one learned from about {CLASSIFIER_ROWS:,}.")
    return " ".join(sentences)
