"""The first and second derivatives of the REML deviance by each ratio.

With P the projection of REML and Z_k a term's columns, a_k = Z_k' P y and Q_jk = Z_j' P Z_k. Both
follow from the inverse of the equations, so no matrix has a side as long as the rows or the groups.
"""

from functools import cached_property

import numpy as np

from cropline.methods.mixed.model import Solution


class Derivatives:
    def __init__(self, solution: Solution) -> None:
        model, ratios, inverse = solution.model, solution.ratios, solution.covariance
        self.solution, self.members = solution, model.membership
        self.precisions = np.zeros(len(ratios))  # 1/ratio, and 0 for the groups
        self.precisions[: len(model.terms)] = 1 / ratios[: len(model.terms)]
        self.shrunk = inverse.diagonal() - ratios @ self.members  # -Q's diagonal, times ratio²
        self.traces = -(self.members @ self.shrunk) * self.precisions**2  # of Q_kk
        self.squares = self.members @ solution.coefficients**2 * self.precisions**2  # of a_k
        if not model.fixed_groups:
            self.weights = model.sums.weights(ratios[-1])
            self.of_groups = self.weights * solution.group_residuals  # their a
            self.between = model.sums.between(ratios[-1], 2)[:-1, :-1]
            self.traces[-1] = self.weights.sum() - np.einsum("ij,ij", inverse, self.between)
            self.squares[-1] = self.of_groups @ self.of_groups

    @property
    def effective_dimensions(self) -> np.ndarray:
        return np.asarray(self.solution.ratios * self.traces)

    @cached_property
    def gradient(self) -> np.ndarray:
        return self.traces - self.squares / self.solution.variance

    def hessian(self) -> np.ndarray:
        """The exact Hessian. Average information does not converge with few replicates."""
        variance, df = self.solution.variance, self.solution.model.residual_df
        shared = self.squares[:, None] * (self.squares / (df * variance**2))
        return 2 / variance * self._quadratic_forms() - self._sums_of_squares() - shared

    def _quadratic_forms(self) -> np.ndarray:
        """a_j' Q_jk a_k."""
        solution, model = self.solution, self.solution.model
        pulls = self.members * solution.coefficients * self.precisions[:, None] ** 2
        own = self.squares * self.precisions
        if not model.fixed_groups:
            weighted = self.weights * self.of_groups
            pulls[-1], own[-1] = -(weighted @ model.sums.means)[:-1], weighted @ self.of_groups
        return np.diag(own) - pulls @ solution.covariance @ pulls.T

    def _sums_of_squares(self) -> np.ndarray:
        """The sum of the squared elements of each Q_jk."""
        solution, model, inverse = self.solution, self.solution.model, self.solution.covariance
        scaled = self.members * self.precisions[:, None] ** 2
        squared = inverse * inverse
        np.fill_diagonal(squared, self.shrunk**2)
        sums = scaled @ squared @ scaled.T
        if not model.fixed_groups:
            product, cubed = inverse @ self.between, model.sums.between(solution.ratios[-1], 3)
            sums[-1] = sums[:, -1] = scaled @ np.einsum("ij,ij->i", product, inverse)
            sums[-1, -1] = (
                self.weights @ self.weights
                - 2 * np.einsum("ij,ij", inverse, cubed[:-1, :-1])
                + np.einsum("ij,ji", product, product)
            )
        return np.asarray(sums)
