"""Predict held-out rows with four models, each refitted whole without them, and score them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.growth.mixed import fit_mixed
from cropline.methods.growth.model import Estimate, lognormal_mixture
from cropline.methods.growth.names import MODELS
from cropline.methods.growth.samples import GrowthSamples, GrowthSettings
from cropline.methods.growth.training import stage_terms, train, with_stages
from cropline.methods.preparation.skill import held_out_skill, plain_means


@dataclass(frozen=True)
class HeldOutEstimates:
    """Per sample. `estimates` is samples x MODELS x (median, lower, upper)."""

    estimates: np.ndarray
    predicted_stages: np.ndarray
    stage_unseen: np.ndarray


def predict_held_out(
    samples: GrowthSamples, settings: GrowthSettings, held: np.ndarray
) -> HeldOutEstimates:
    """Train on some rows, and predict the others with each of the four models that are compared.

    They are plain regression, regression with the true stage, and the mixed model with the true
    and with the predicted stage.

    Parameters
    ----------
    samples : The weighed plants, from `growth_samples`.
    settings : The settings with which the samples were made.
    held : True for each sample that is held out and predicted.

    Returns
    -------
    For the held-out rows: `estimates` in the target's unit, as rows by models by (median, lower
    end, upper end); `predicted_stages`; and `stage_unseen`, True where training lacked the stage.
    """
    training, test = samples.take(~held), samples.take(held)
    try:
        # A predictor may vary only in the held-out rows, which is no fault of the table.
        model, _ = train(training, settings, drop_collinear=True)
        x, new = training.x[:, model.predictors], test.x[:, model.predictors]
        terms = stage_terms(x, training.stages)
        staged_fit = fit_mixed(with_stages(x, training.stages, terms), training.y)
    except BadInput as error:
        raise BadInput(
            f"With the validation fold of row {test.rows.min() + 1} held out, {len(training)} rows "
            f"remain, and they cannot be fitted. {error}"
        ) from error
    unseen = ~np.isin(test.stages, training.stages)
    plain = fit_mixed(x, training.y).equation.predict(new)
    staged = staged_fit.equation.predict(with_stages(new, test.stages, terms))
    from_traits = model.predict(test.values)
    estimates = [
        _lognormal(*plain),
        _lognormal(*np.where(unseen, plain, staged)),
        model.predict(test.values, test.stages).estimate,
        from_traits.estimate,
    ]
    stacked = np.array([[e.median, e.lower, e.upper] for e in estimates]).transpose(2, 0, 1)
    return HeldOutEstimates(stacked, from_traits.stage, unseen)


def in_row_order(parts: Sequence[np.ndarray], folds: np.ndarray) -> np.ndarray:
    """Join the results of the folds, given by rising fold."""
    return np.concatenate(parts)[np.argsort(np.argsort(folds, kind="stable"))]


def pool_folds(parts: Sequence[HeldOutEstimates], folds: np.ndarray) -> HeldOutEstimates:
    return HeldOutEstimates(
        in_row_order([part.estimates for part in parts], folds),
        in_row_order([part.predicted_stages for part in parts], folds),
        in_row_order([part.stage_unseen for part in parts], folds),
    )


def model_scores(
    log_observed: np.ndarray,
    held_out: HeldOutEstimates,
    folds: np.ndarray,
    units: np.ndarray | None = None,
) -> pl.DataFrame:
    """A row for each model. They work on logarithms, so the mean to beat is the geometric one."""
    observed, means = np.exp(log_observed), plain_means(log_observed, folds)
    median, lower, upper = held_out.estimates.T
    rmse = np.sqrt(((median - observed) ** 2).mean(axis=1))
    skills = [held_out_skill(log_observed, np.log(each), means, units) for each in median]
    return pl.DataFrame(
        {
            "model": list(MODELS),
            "rrmse": np.sqrt(((median / observed - 1) ** 2).mean(axis=1)),
            "coverage": ((lower <= observed) & (observed <= upper)).mean(axis=1),
            "rmse": rmse,
            "rmse_over_mean": rmse / observed.mean(),
            "r2_log": 1 - ((np.log(median) - log_observed) ** 2).mean(axis=1) / log_observed.var(),
            "n": [len(observed)] * len(MODELS),
            "plain_mean_rrmse": np.sqrt((np.expm1(means - log_observed) ** 2).mean()),
            "beats_mean": [skill.beats_mean for skill in skills],
        }
    )


def _lognormal(means: np.ndarray, variances: np.ndarray) -> Estimate:
    return lognormal_mixture(np.ones((len(means), 1)), means[:, None], variances[:, None])
