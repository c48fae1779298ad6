"""A fitted mixed model as plain arrays, and what it expects of a new row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Equation:
    coefficients: np.ndarray  # the intercept first
    covariance: np.ndarray
    residual_variance: float
    group_variance: float
    group_sizes: np.ndarray
    group_means: np.ndarray  # of [1, x]
    group_effects: np.ndarray

    @cached_property
    def shrinkage(self) -> np.ndarray:
        """For each group, the share of its mean residual that counts as its effect, from 0 to 1."""
        weight = self.group_sizes * self.group_variance
        return weight / (weight + self.residual_variance)

    @cached_property
    def effect_variances(self) -> np.ndarray:
        return self.group_variance * (1 - self.shrinkage)

    def predict(self, x: np.ndarray, groups: np.ndarray | int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of a new observation. A group without rows has no effect."""
        shrinkage = self.shrinkage[groups]
        design = np.column_stack([np.ones(len(x)), x])
        contrast = design - np.expand_dims(shrinkage, -1) * self.group_means[groups]
        uncertainty = np.maximum(((contrast @ self.covariance) * contrast).sum(axis=1), 0)
        return (
            design @ self.coefficients + self.group_effects[groups],
            self.residual_variance + self.effect_variances[groups] + uncertainty,
        )
