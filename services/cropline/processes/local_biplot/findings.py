"""The summary of a finished job."""

from typing import Any

import numpy as np

from cropline.methods.biplot.forest import MAX_TREE_ROWS
from cropline.methods.biplot.regression import ALGORITHMS
from cropline.methods.biplot.validation import Scores, pooled_r2
from cropline.processes.local_biplot.outcome import BiplotOutcome
from cropline.processes.local_biplot.study import BiplotStudy


def summary(outcome: BiplotOutcome) -> dict[str, Any]:
    analysis, samples = outcome.analysis, outcome.study.samples
    classical = analysis.biplots[0]
    found = {
        "rows": len(samples.rows),
        "input_rows": outcome.study.inputs.dataset.schema.rows,
        "dropped": {
            "missing_target": len(samples.without_target),
            "missing_feature": len(samples.without_feature),
            "constant_features": samples.constant,
        },
        "n_features": len(samples.features),
        "n_clusters": len(analysis.subsets) - 1,
        "cluster_sizes": [len(rows) for rows in analysis.subsets[1:]],
        "explained": classical.explained if classical else None,
        "most_relevant": analysis.most_relevant(0, 5),
    }
    if samples.target is not None:
        found["target"] = outcome.study.inputs.target
        found["closest_to_target"] = dict(outcome.closest(5))
    if outcome.regressions and samples.target is not None and outcome.regressions.scores:
        everything = outcome.regressions.scores[0]
        found["best_model"] = best_model(outcome.study, everything)
        for name, folds in (("r2", everything.deciding), ("shuffled_r2", everything.shuffled)):
            found[name] = {model: folds.mean(folds.best(model)) for model in ALGORITHMS}
        found["pooled_r2"] = _pooled(outcome, outcome.regressions.scores, samples.target)
        found["forest_bounds"] = {
            "rows_per_tree": MAX_TREE_ROWS,
            "nodes_per_tree": 2 * MAX_TREE_ROWS,
        }
    return found


def best_model(study: BiplotStudy, scores: Scores) -> dict[str, Any]:
    setting = scores.chosen()
    skill, held_out = scores.skills[setting.model], [each.column for each in study.held_out]
    return {
        "model": setting.model,
        "settings": setting.options,
        "folds": "grouped" if scores.grouped else "shuffled",
        "held_out": held_out[0] if held_out else None,
        "also_held_out": held_out[1] if held_out[1:] else None,
        "r2_mean": scores.deciding.mean(setting),
        "r2_std": scores.deciding.std(setting),
        "rmse": skill.rmse,
        **skill.summary(),
        "margin": skill.margin,
    }


def _pooled(
    outcome: BiplotOutcome, scores: dict[int, Scores], target: np.ndarray
) -> dict[str, Any]:
    pooled = {}
    clusters = {subset: each for subset, each in scores.items() if subset}
    for name, models in (("one_model", {0: scores[0]}), ("cluster_models", clusters)):
        if models:
            values = np.concatenate([target[outcome.analysis.subsets[s]] for s in models])
            pooled[name] = {"n": len(values)} | {
                m: pooled_r2(models, values, m) for m in ALGORITHMS
            }
    return pooled
