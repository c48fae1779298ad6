"""The summary of a finished job."""

from typing import Any

from cropline.methods.biplot.forest import MAX_TREE_ROWS
from cropline.methods.biplot.regression import ALGORITHMS
from cropline.methods.biplot.validation import SubsetScores, compare_pooled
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
        found["closest_to_target"] = dict(outcome.closest_to_target(5))
    if outcome.scores and samples.target is not None:
        all_rows = outcome.scores[0]
        found["best_model"] = best_model(outcome.study, all_rows)
        for name, folds in (("r2", all_rows.deciding), ("shuffled_r2", all_rows.shuffled)):
            found[name] = {model: folds.mean(folds.best(model)) for model in ALGORITHMS}
        found["pooled_r2"] = compare_pooled(outcome.scores, analysis.subsets, samples.target)
        found["forest_bounds"] = {
            "rows_per_tree": MAX_TREE_ROWS,
            "nodes_per_tree": 2 * MAX_TREE_ROWS,
        }
    return found


def best_model(study: BiplotStudy, scores: SubsetScores) -> dict[str, Any]:
    setting = scores.chosen()
    skill, held_out = scores.skills[setting.model], [each.column for each in study.held_out]
    return {
        "model": setting.model,
        "settings": setting.options,
        "folds": "grouped" if scores.grouped else "shuffled",
        "held_out": held_out[0] if held_out else None,
        "also_held_out": held_out[1] if len(held_out) > 1 else None,
        "r2_mean": scores.deciding.mean(setting),
        "r2_std": scores.deciding.std(setting),
        "rmse": skill.rmse,
        **skill.summary(),
        "margin": skill.margin,
    }
