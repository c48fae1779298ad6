"""The stage model's forest, and its error on folds that it has not seen."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.methods.feature_groups.samples import Samples
from cropline.methods.feature_groups.scoring import Scorer
from cropline.methods.feature_groups.subsets import members_of
from cropline.methods.preparation.skill import Skill, held_out_skill, plain_means
from cropline.methods.trees import Trees, from_sklearn_forest
from cropline.progress import Progress, silent

TREES_AT_ONCE = 20


@dataclass(frozen=True)
class Validation:
    folds: np.ndarray  # of each row, from 0
    estimates: np.ndarray  # encoded like the target
    errors: pl.DataFrame  # for each fold
    skill: Skill


def validate(
    samples: Samples, n_mandatory: int, n_trees: int, seed: int, progress: Progress = silent
) -> Validation:
    """The first features are the mandatory ones, which alone make the baseline."""
    folds = samples.folds(seed)
    mandatory, others = np.hsplit(samples.features, [n_mandatory])
    scorer = Scorer.of(mandatory, others, samples.target, folds, seed, n_trees)
    estimates, miss = scorer.predictions(progress), pl.col("miss")
    errors = (
        pl.DataFrame({"fold": folds + 1, "miss": estimates - samples.target})
        .group_by("fold")
        .agg(
            n=pl.len().cast(pl.Int64),
            rmse=miss.pow(2).mean().sqrt(),
            mae=miss.abs().mean(),
            bias=miss.mean(),
        )
        .sort("fold")
        .with_columns(
            baseline_rmse=scorer.fold_errors(members_of([[]]))[0],
            plain_mean_rmse=scorer.plain_mean_errors(),
        )
    )
    means = plain_means(samples.target, folds)
    skill = held_out_skill(samples.target, estimates, means, samples.unit_codes())
    return Validation(folds, estimates, errors, skill)


def fit_forest(samples: Samples, n_trees: int, seed: int, progress: Progress = silent) -> Trees:
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(random_state=seed, warm_start=True)
    for grown in range(0, n_trees, TREES_AT_ONCE):
        progress(grown / n_trees)
        forest.set_params(n_estimators=min(grown + TREES_AT_ONCE, n_trees))
        forest.fit(samples.features, samples.target)
    return from_sklearn_forest(forest)
