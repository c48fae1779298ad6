"""The stage model's forest, and the error of any estimates on folds that they have not seen."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.methods.feature_groups.samples import SearchSamples
from cropline.methods.feature_groups.scoring import Scorer
from cropline.methods.feature_groups.subsets import members_of
from cropline.methods.preparation.skill import Skill, held_out_skill, plain_means
from cropline.methods.trees import Trees, from_sklearn_forest
from cropline.progress import Progress, silent

TREES_AT_ONCE = 20


@dataclass(frozen=True)
class HeldOutError:
    folds: np.ndarray  # of each row, from 0
    estimates: np.ndarray  # encoded like the target
    errors: pl.DataFrame  # for each fold
    skill: Skill

    @classmethod
    def of(cls, samples: SearchSamples, folds: np.ndarray, estimates: np.ndarray) -> "HeldOutError":
        means, miss = plain_means(samples.target, folds), pl.col("miss")
        misses = {"miss": estimates - samples.target, "plain": means - samples.target}
        errors = (
            pl.DataFrame({"fold": folds + 1, **misses})
            .group_by("fold")
            .agg(
                n=pl.len().cast(pl.Int64),
                rmse=miss.pow(2).mean().sqrt(),
                mae=miss.abs().mean(),
                bias=miss.mean(),
                plain_mean_rmse=pl.col("plain").pow(2).mean().sqrt(),
            )
            .sort("fold")
        )
        skill = held_out_skill(samples.target, estimates, means, samples.unit_codes())
        return cls(folds, estimates, errors, skill)

    @property
    def rmse(self) -> float:
        """The mean of the folds' RMSEs."""
        return float(self.errors["rmse"].to_numpy().mean())


def held_out_estimates(
    samples: SearchSamples, folds: np.ndarray, n_trees: int, seed: int
) -> np.ndarray:
    """Each row as a forest of the other folds predicts it."""
    none = samples.features[:, :0]
    return Scorer.of(samples.features, none, samples.target, folds, seed, n_trees).predictions()


def baseline_errors(
    samples: SearchSamples, n_mandatory: int, folds: np.ndarray, n_trees: int, seed: int
) -> np.ndarray:
    """Each fold's RMSE for a forest of the first features, which are the mandatory ones."""
    mandatory, others = np.hsplit(samples.features, [n_mandatory])
    scorer = Scorer.of(mandatory, others, samples.target, folds, seed, n_trees)
    return np.asarray(scorer.fold_errors(members_of([[]]))[0])


def forest_estimates(
    features: np.ndarray, target: np.ndarray, n_trees: int, seed: int, new: np.ndarray
) -> np.ndarray:
    """Predict `new` rows without storing a tree, which is several times quicker."""
    rows, folds = np.r_[features, new], np.repeat([-1, 0], [len(features), len(new)])
    padded = np.r_[target, np.full(len(new), target[0])]
    return Scorer.of(rows, rows[:, :0], padded, folds, seed, n_trees).predictions()[len(features) :]


def fit_forest(
    features: np.ndarray, target: np.ndarray, n_trees: int, seed: int, progress: Progress = silent
) -> Trees:
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(random_state=seed, warm_start=True)
    for grown in range(0, n_trees, TREES_AT_ONCE):
        progress(grown / n_trees)
        forest.set_params(n_estimators=min(grown + TREES_AT_ONCE, n_trees))
        forest.fit(features, target)
    return from_sklearn_forest(forest)
