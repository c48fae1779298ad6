"""A trained growth model as plain arrays: traits in; stage, level, estimate and interval out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from cropline.methods.growth.classifier import StageClassifier
from cropline.methods.growth.equation import Equation
from cropline.methods.growth.names import MAX_LEVELS
from cropline.methods.growth.samples import take_logs

TAIL = 0.025  # on each side of the interval
Z = float(-ndtri(TAIL))


@dataclass(frozen=True)
class Levels:
    """A Gaussian mixture for each stage, as stages x MAX_LEVELS. An unused level has weight 0."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def assign(self, values: np.ndarray, stages: np.ndarray | int) -> np.ndarray:
        """Each value's likeliest level, from 0, within its stage."""
        with np.errstate(divide="ignore"):
            heights = np.log(self.weights) - np.log(self.variances) / 2
        distances = (values[:, None] - self.means[stages]) ** 2 / self.variances[stages]
        return (heights[stages] - distances / 2).argmax(axis=1)


@dataclass(frozen=True)
class Estimate:
    """On the target's own scale."""

    median: np.ndarray
    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True)
class Prediction:
    """What a growth model says of each row. One that lacks a usable value gets NaN.

    Attributes
    ----------
    estimate : The `median`, the `mean`, and the `lower` and `upper` ends of the 95% interval, in
        the target's unit.
    probabilities : The probability of each stage, as rows by stages.
    stage : The likeliest stage, as a position in the model's `stages`.
    level : The level within that stage, from 0.
    unseen : True where no training row had this stage and level.
    """

    estimate: Estimate
    probabilities: np.ndarray
    stage: np.ndarray
    level: np.ndarray
    unseen: np.ndarray


@dataclass(frozen=True)
class GrowthModel:
    """A trained model, as `train` gives it. `predict(values, stages=None)` gives a `Prediction`.

    `values` has a row for each plant and a column for each of `columns`, not logged. `stages` gives
    any known stage as a position in the model's `stages`, with -1 where it is to be recognised.

    Attributes
    ----------
    columns : The names of the traits that the model takes, in order.
    logged : For each column, whether the model takes its logarithm.
    stages : The names of the growth stages.
    predictors, stage_features : The positions in `columns` of the traits that the equation and
        the classifier use.
    dimension : The position of the trait that forms the levels, or None.
    classifier : What recognises the stage. None if there is only one.
    levels : Each stage's Gaussian mixture over the dimension.
    equation : The mixed model of the target's logarithm.
    """

    columns: Sequence[str]
    logged: np.ndarray
    stages: Sequence[str]
    predictors: list[int]
    dimension: int | None
    stage_features: list[int]
    classifier: StageClassifier | None
    levels: Levels
    equation: Equation

    def predict(self, values: np.ndarray, stages: np.ndarray | None = None) -> Prediction:
        """`values` are rows of `columns`, not logged. A stage of -1 is left to the classifier."""
        rows = np.arange(len(values))
        x = take_logs(values, self.logged)
        given = np.full(len(x), -1) if stages is None else stages
        probabilities = np.eye(len(self.stages))[given]
        if self.classifier and (unknown := given < 0).any():
            features = x[:, self.stage_features]
            probabilities[unknown] = np.nan
            unknown &= np.isfinite(features).all(axis=1)
            probabilities[unknown] = self.classifier.probabilities(features[unknown])
        design, dimension = x[:, self.predictors], dimension_values(values, self.dimension)
        means, variances = np.empty((2, *probabilities.shape))
        levels = np.empty(probabilities.shape, int)
        for stage in range(len(self.stages)):
            levels[:, stage] = self.levels.assign(dimension, stage)
            groups = group_codes(stage, levels[:, stage])
            means[:, stage], variances[:, stage] = self.equation.predict(design, groups)
        likeliest = probabilities.argmax(axis=1)
        level = levels[rows, likeliest]
        unseen = self.equation.group_sizes[group_codes(likeliest, level)] == 0
        estimate = lognormal_mixture(probabilities, means, variances)
        return Prediction(estimate, probabilities, likeliest, level, unseen)


def dimension_values(values: np.ndarray, dimension: int | None) -> np.ndarray:
    """Without a dimension every row is alike, and so each stage has one level."""
    return np.zeros(len(values)) if dimension is None else values[:, dimension]


def group_codes(stages: np.ndarray | int, levels: np.ndarray) -> np.ndarray:
    return stages * MAX_LEVELS + levels


def lognormal_mixture(weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> Estimate:
    """Each row is a mixture of normal distributions on the log scale, one in each column."""
    spreads = np.sqrt(variances)
    # The upper end is the lower end of the mirror image.
    ends = _lower_end(
        np.vstack([weights, weights]), np.vstack([means, -means]), np.vstack([spreads, spreads])
    )
    with np.errstate(over="ignore", invalid="ignore"):
        return Estimate(
            median=np.exp((weights * means).sum(axis=1)),
            mean=(weights * np.exp(means + variances / 2)).sum(axis=1),
            lower=np.exp(ends[: len(means)]),
            upper=np.exp(-ends[len(means) :]),
        )


def _lower_end(weights: np.ndarray, means: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """The quantile at TAIL of each row's mixture.

    Newton's method finds it, with bisection where a step would leave the known bounds. A row that
    has converged stays as it is, so that its result does not depend on the other rows.
    """
    quantiles = means - Z * spreads
    low, high, end = quantiles.min(axis=1), quantiles.max(axis=1), (weights * quantiles).sum(axis=1)
    for _ in range(60):
        z = (end[:, None] - means) / spreads
        excess = (weights * ndtr(z)).sum(axis=1) - TAIL
        moving = np.abs(excess) > 1e-11
        if not moving.any():
            break
        low, high = np.where(excess < 0, end, low), np.where(excess > 0, end, high)
        density = (weights * np.exp(-z * z / 2) / spreads).sum(axis=1) / np.sqrt(2 * np.pi)
        step = end - excess / np.maximum(density, 1e-300)
        end = np.where(moving, np.where((low < step) & (step < high), step, (low + high) / 2), end)
    return end
