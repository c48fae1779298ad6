"""The linear model with a random intercept per group, fitted from group sums.

After one pass over the rows, each value of the likelihood costs one small Cholesky factor, and a
group variance of zero is an ordinary answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array
from scipy.special import stdtr

from cropline.errors import BadInput
from cropline.methods.growth.collinearity import COLLINEAR, independent_in, refuse_collinear
from cropline.methods.growth.equation import Equation

Numbers = float | np.ndarray  # an array gives one result for each of its values

# The search over ln(group variance / residual variance) starts at -18, -16, ..., 18.
SCAN, FIRST_STEP, SCANS = np.arange(-10, 11), 2.0, 5
STENCIL = np.array([[0, 0], [1, 0], [0, 1], [1, 1], [-1, 0], [0, -1], [-1, -1]])


@dataclass(frozen=True)
class GroupSums:
    """Of the columns [1, x, y], with x and y centred so that no digits are lost."""

    sizes: np.ndarray
    means: np.ndarray
    within: np.ndarray
    centre: np.ndarray

    @cached_property
    def rows(self) -> int:
        return int(self.sizes.sum())

    @property
    def terms(self) -> int:
        return len(self.within) - 1

    def cross_product(self, ratio: Numbers) -> np.ndarray:
        weights = self.sizes / (1 + np.multiply.outer(ratio, self.sizes))
        return self.within + (self.means.T * weights[..., None, :]) @ self.means

    def residual_df(self, reml: bool) -> int:
        return self.rows - self.terms * reml

    def deviance(self, ratio: Numbers, reml: bool, variance: Numbers | None = None) -> np.ndarray:
        """-2 log-likelihood, at the best residual variance unless one is given."""
        pivots = np.linalg.cholesky(self.cross_product(ratio)).diagonal(0, -2, -1)
        squares, df = pivots[..., -1] ** 2, self.residual_df(reml)
        variance = squares / df if variance is None else variance
        penalty = np.log1p(np.multiply.outer(ratio, self.sizes)).sum(axis=-1)
        if reml:
            penalty += 2 * np.log(pivots[..., :-1]).sum(axis=-1)
        return penalty + df * np.log(2 * np.pi * variance) + squares / variance

    def unscaled_covariance(self, ratio: Numbers) -> np.ndarray:
        """Of the coefficients of the columns as they were given, over the residual variance."""
        uncentre = np.eye(self.terms)
        uncentre[0, 1:] = -self.centre[1:-1]
        return uncentre @ np.linalg.inv(self.cross_product(ratio)[..., :-1, :-1]) @ uncentre.T


@dataclass(frozen=True)
class MixedFit:
    sums: GroupSums
    ratio: float  # group variance over residual variance
    reml: bool

    @cached_property
    def equation(self) -> Equation:
        sums = self.sums
        product = sums.cross_product(self.ratio)
        centred = np.linalg.solve(product[:-1, :-1], product[:-1, -1])
        variance = np.linalg.cholesky(product)[-1, -1] ** 2 / sums.residual_df(self.reml)
        shrinkage = sums.sizes * self.ratio / (1 + sums.sizes * self.ratio)
        intercept = centred[0] + sums.centre[-1] - sums.centre[:-1] @ centred
        return Equation(
            coefficients=np.append(intercept, centred[1:]),
            covariance=variance * sums.unscaled_covariance(self.ratio),
            residual_variance=float(variance),
            group_variance=float(variance * self.ratio),
            group_sizes=sums.sizes,
            group_means=(sums.means + sums.centre)[:, :-1],
            group_effects=shrinkage * (sums.means[:, -1] - sums.means[:, :-1] @ centred),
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
        return -float(self.sums.deviance(self.ratio, self.reml)) / 2

    @property
    def parameters(self) -> int:
        return self.sums.terms + 1 + self.is_mixed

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
        sums = self.sums
        if self.ratio == 0:
            return np.full(sums.terms, float(sums.residual_df(self.reml)))
        at = np.sqrt([self.ratio, self.equation.residual_variance])
        ratios, variances = (at + STENCIL * 0.001 * np.maximum(at, [0.1, 0])).T ** 2
        deviances = sums.deviance(ratios, self.reml, variances)
        squared_errors = variances[:, None] * sums.unscaled_covariance(ratios).diagonal(0, 1, 2)
        # Both derivatives are per step, whose lengths cancel in the result.
        aa, bb, both = deviances[1:4] - 2 * deviances[0] + deviances[4:]
        ab = (both - aa - bb) / 2
        gradient = (squared_errors[1:3] - squared_errors[4:6]) / 2
        spread = (gradient * np.linalg.lstsq([[aa, ab], [ab, bb]], gradient)[0]).sum(axis=0)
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
    """Fit y = b0 + x b + (effect of the row's group) + noise. Without groups, least squares.

    `groups` are codes from 0. A code below `n_groups` may have no rows: it is a group not seen.
    """
    sums = _group_sums(x, y, np.zeros(len(y), int) if groups is None else groups, n_groups)
    if not np.isfinite(sums.within).all():
        raise BadInput("A value is missing, infinite or too large to square. Correct or drop it.")
    occupied = np.count_nonzero(sums.sizes)
    if sums.rows <= sums.terms + occupied:
        raise BadInput(
            f"{sums.rows} rows are too few for {sums.terms} coefficients and {occupied} "
            "group(s). Add rows, or use fewer predictors."
        )
    names = names or [f"x{j + 1}" for j in range(x.shape[1])]
    refuse_collinear(sums.cross_product(0)[1:, 1:], names)
    _floor_residual(sums)
    return MixedFit(sums, _best_ratio(sums, reml) if occupied > 1 else 0.0, reml)


def _group_sums(x: np.ndarray, y: np.ndarray, groups: np.ndarray, n_groups: int) -> GroupSums:
    rows = len(y)
    columns = np.empty((rows, x.shape[1] + 2))
    columns[:, 0], columns[:, 1:-1], columns[:, -1] = 1, x, y
    first = np.append(0, columns[0, 1:])
    columns -= first  # so that a constant column is exactly zero
    sizes = np.bincount(groups, minlength=n_groups).astype(float)
    totals = csc_array((np.ones(rows), groups, np.arange(rows + 1)), (len(sizes), rows)) @ columns
    means = totals / np.maximum(sizes, 1)[:, None]
    columns -= means.take(groups, axis=0)
    centre = np.append(0, totals[:, 1:].sum(axis=0) / rows)
    return GroupSums(sizes, means - centre, columns.T @ columns, first + centre)


def _floor_residual(sums: GroupSums) -> None:
    """An exact fit would leave rounding noise, perhaps negative, inside a logarithm."""
    within = sums.within
    kept = independent_in(within[:-1, :-1])
    shared = within[kept, -1]
    residual = within[-1, -1] - shared @ np.linalg.solve(within[np.ix_(kept, kept)], shared)
    within[-1, -1] += max(0, COLLINEAR * sums.cross_product(0)[-1, -1] - residual)


def _best_ratio(sums: GroupSums, reml: bool) -> float:
    """Ever finer scans, then a parabola. A whole scan costs little more than one value."""
    best, step = 0.0, FIRST_STEP
    for _ in range(SCANS):
        grid = best + step * SCAN
        deviances = sums.deviance(np.exp(grid), reml)
        lowest = 1 + int(deviances[1:-1].argmin())
        best, last_step, step = grid[lowest], step, step / 8
    below, least, above = deviances[lowest - 1 : lowest + 2]
    if sums.deviance(0, reml) <= least + 1e-9:
        return 0.0
    if least < min(below, above):
        best += last_step * (below - above) / (2 * (below - 2 * least + above))
    return float(np.exp(best))
