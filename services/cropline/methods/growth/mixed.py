"""The linear model with a random intercept per group, and its tests of significance.

A group variance of zero is an ordinary answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from cropline.errors import BadInput
from cropline.methods.growth.equation import Equation
from cropline.methods.mixed.collinearity import COLLINEAR, independent_in, refuse_collinear
from cropline.methods.mixed.model import MixedModel, Solution
from cropline.methods.mixed.search import scan_groups
from cropline.methods.mixed.sums import GroupSums, Numbers

# Steps in the two variance parameters, for derivatives by finite differences.
STENCIL = np.array([[0, 0], [1, 0], [0, 1], [1, 1], [-1, 0], [0, -1], [-1, -1]])


@dataclass(frozen=True)
class MixedFit:
    model: MixedModel  # of the columns [1, x, y], with x and y centred so that no digits are lost
    centre: np.ndarray
    ratio: float  # group variance over residual variance

    @property
    def sums(self) -> GroupSums:
        return self.model.sums

    @cached_property
    def _solution(self) -> Solution:
        return Solution(self.model, np.array([self.ratio]))

    def _unscaled_covariance(self, ratio: Numbers) -> np.ndarray:
        """Of the coefficients of the columns as they were given, over the residual variance."""
        uncentre = np.eye(self.model.n_fixed)
        uncentre[0, 1:] = -self.centre[1:-1]
        return uncentre @ np.linalg.inv(self.sums.cross_product(ratio)[..., :-1, :-1]) @ uncentre.T

    @cached_property
    def equation(self) -> Equation:
        sums, solution, centred = self.sums, self._solution, self._solution.coefficients
        intercept = centred[0] + self.centre[-1] - self.centre[:-1] @ centred
        return Equation(
            coefficients=np.append(intercept, centred[1:]),
            covariance=solution.variance * self._unscaled_covariance(self.ratio),
            residual_variance=solution.variance,
            group_variance=solution.variance * self.ratio,
            group_sizes=sums.sizes,
            group_means=(sums.means + self.centre)[:, :-1],
            group_effects=self.ratio * sums.weights(self.ratio) * solution.group_residuals,
        )

    @property
    def is_mixed(self) -> bool:
        """False with one group, where the fit is plain regression."""
        return bool(np.count_nonzero(self.sums.sizes) > 1)

    @property
    def singular(self) -> bool:
        return self.is_mixed and self.ratio == 0

    @property
    def icc(self) -> float | None:
        return self.ratio / (1 + self.ratio) if self.is_mixed else None

    @cached_property
    def log_likelihood(self) -> float:
        return -self._solution.deviance / 2

    @property
    def parameters(self) -> int:
        variances = 2 if self.is_mixed else 1
        return self.model.n_fixed + variances

    @property
    def aic(self) -> float:
        return -2 * self.log_likelihood + 2 * self.parameters

    @property
    def bic(self) -> float:
        return -2 * self.log_likelihood + self.parameters * float(np.log(self.sums.rows))

    @property
    def standard_errors(self) -> np.ndarray:
        return np.sqrt(self.equation.covariance.diagonal())

    @cached_property
    def degrees_of_freedom(self) -> np.ndarray:
        """Satterthwaite's, for each coefficient."""
        if self.ratio == 0:
            return np.full(self.model.n_fixed, float(self.model.residual_df))
        at = np.sqrt([self.ratio, self.equation.residual_variance])
        ratios, variances = (at + STENCIL * 0.001 * np.maximum(at, [0.1, 0])).T ** 2
        deviances = self.model.deviance(ratios[:, None], variances)
        squared_errors = variances[:, None] * self._unscaled_covariance(ratios).diagonal(0, 1, 2)
        # Both derivatives are per step, whose lengths cancel in the result.
        along_first, along_second, along_both = deviances[1:4] - 2 * deviances[0] + deviances[4:]
        across = (along_both - along_first - along_second) / 2
        hessian = [[along_first, across], [across, along_second]]
        gradient = (squared_errors[1:3] - squared_errors[4:6]) / 2
        spread = (gradient * np.linalg.lstsq(hessian, gradient)[0]).sum(axis=0)
        return self.standard_errors**4 / spread

    @property
    def p_values(self) -> np.ndarray:
        t = self.equation.coefficients / self.standard_errors
        return 2 * stdtr(self.degrees_of_freedom, -np.abs(t))


def fit_mixed(
    x: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None = None,
    *,
    reml: bool = True,
    names: Sequence[str] | None = None,
    n_groups: int = 0,
) -> MixedFit:
    """Fit y = b0 + x b + (the effect of the row's group) + noise.

    Parameters
    ----------
    x : The predictors, as rows by columns, without a column for the intercept.
    y : The response of each row.
    groups : Each row's group, as a code from 0. Without groups, the fit is by least squares.
    reml : Whether to fit by restricted maximum likelihood. Use False to compare predictors by AIC.
    names : The predictors' names, for the message that refuses collinear ones.
    n_groups : The least number of groups. One that has no rows gets an effect of 0.

    Returns
    -------
    The fit. Its `equation` holds the coefficients and predicts new rows. It also has
    `standard_errors`, `p_values` (with Satterthwaite's degrees of freedom), `icc`, `aic` and `bic`.
    """
    groups = np.zeros(len(y), int) if groups is None else groups
    sums, centre = _centred_sums(x, y, groups, n_groups)
    model = MixedModel(sums, reml=reml)
    if not np.isfinite(sums.within).all():
        raise BadInput("A value is missing, infinite or too large to square. Correct or drop it.")
    occupied = np.count_nonzero(sums.sizes)
    if sums.rows <= model.n_fixed + occupied:
        raise BadInput(
            f"{sums.rows} rows are too few for {model.n_fixed} coefficients and {occupied} "
            "group(s). Add rows, or use fewer predictors."
        )
    names = names or [f"x{j + 1}" for j in range(x.shape[1])]
    refuse_collinear(sums.cross_product(0)[1:, 1:], names)
    _floor_residual(sums)
    return MixedFit(model, centre, scan_groups(model) if occupied > 1 else 0.0)


def _centred_sums(
    x: np.ndarray, y: np.ndarray, groups: np.ndarray, n_groups: int
) -> tuple[GroupSums, np.ndarray]:
    """The group sums of the centred columns [1, x, y], and what was subtracted from each column."""
    columns = np.empty((len(y), x.shape[1] + 2))
    columns[:, 0], columns[:, 1:-1], columns[:, -1] = 1, x, y
    first = np.append(0, columns[0, 1:])
    columns -= first  # so that a constant column is exactly zero
    sums = GroupSums.of(columns, groups, n_groups)
    centre = np.append(0, sums.sizes @ sums.means[:, 1:] / len(y))
    return replace(sums, means=sums.means - centre), first + centre


def _floor_residual(sums: GroupSums) -> None:
    """Keep the residual sum of squares positive, in place.

    An exact fit would leave rounding noise, perhaps negative, inside a logarithm.
    """
    within = sums.within
    kept = independent_in(within[:-1, :-1])
    shared = within[kept, -1]
    residual = within[-1, -1] - shared @ np.linalg.solve(within[np.ix_(kept, kept)], shared)
    within[-1, -1] += max(0, COLLINEAR * sums.cross_product(0)[-1, -1] - residual)
