"""The linear mixed model y = X b + Z1 u1 + ... + (effect of the row's group) + noise.

Groups are absorbed into sums, so there may be thousands. Each random term, and the groups if
they are random, has a ratio: its variance over the residual one. One Cholesky factor of the
equations gives the likelihood at given ratios.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from cropline.methods.mixed.sums import GroupSums, Numbers


@dataclass(frozen=True)
class MixedModel:
    """The model y = X b + Z1 u1 + ... + (effect of the row's group) + noise.

    Its ratios are in the order of `terms`, followed by that of the groups if they are random.

    Attributes
    ----------
    sums : The sums of the columns of X, then those of each Z, and last y.
    terms : How many columns each Z has.
    fixed_groups : Whether the groups are fixed effects. If so, X has no intercept, and every group
        must have rows.
    reml : False gives maximum likelihood, which is only for a model with no Z.
    """

    sums: GroupSums
    terms: tuple[int, ...] = ()
    fixed_groups: bool = False
    reml: bool = True

    @cached_property
    def n_fixed(self) -> int:
        """The number of columns of X."""
        return len(self.sums.within) - 1 - sum(self.terms)

    @cached_property
    def residual_df(self) -> int:
        fixed = self.n_fixed + (len(self.sums.sizes) if self.fixed_groups else 0)
        return self.sums.rows - (fixed if self.reml else 0)

    @cached_property
    def term_of_column(self) -> np.ndarray:
        """The number of the term that each column of the Zs belongs to."""
        return np.repeat(np.arange(len(self.terms)), self.terms)

    @cached_property
    def membership(self) -> np.ndarray:
        """(ratios, columns of X and the Zs): 1 where the column belongs to the term."""
        owners = np.r_[np.full(self.n_fixed, -1), self.term_of_column]
        n_ratios = len(self.terms) if self.fixed_groups else len(self.terms) + 1
        return (owners == np.arange(n_ratios)[:, None]).astype(float)

    def equations(self, ratios: np.ndarray) -> np.ndarray:
        """The mixed-model equations, bordered by the response. `ratios` may be many sets."""
        if self.fixed_groups:
            product = np.tile(self.sums.within, (*ratios.shape[:-1], 1, 1))
        else:
            product = self.sums.cross_product(ratios[..., -1])
        if self.terms:
            diagonal = np.einsum("...ii->...i", product)
            diagonal[..., self.n_fixed : -1] += 1 / ratios[..., self.term_of_column]
        return product

    def deviance(self, ratios: np.ndarray, variance: Numbers | None = None) -> np.ndarray:
        """-2 log-likelihood, at the best residual variance unless one is given."""
        pivots = np.linalg.cholesky(self.equations(ratios)).diagonal(0, -2, -1)
        return self.deviance_from(pivots, ratios, variance)

    def deviance_from(
        self, pivots: np.ndarray, ratios: np.ndarray, variance: Numbers | None = None
    ) -> np.ndarray:
        squares, sizes = pivots[..., -1] ** 2, self.sums.sizes
        variance = squares / self.residual_df if variance is None else variance
        total = self.residual_df * np.log(2 * np.pi * variance) + squares / variance
        if self.fixed_groups:
            total += np.log(sizes).sum()
        else:
            total += np.log1p(ratios[..., -1:] * sizes).sum(axis=-1)
        if self.terms:
            total += np.log(ratios[..., : len(self.terms)]) @ self.terms
        if self.reml:
            total += 2 * np.log(pivots[..., :-1]).sum(axis=-1)
        return np.asarray(total)


class Solution:
    """A model, solved at one set of ratios.

    It has the `deviance` (infinite if the equations cannot be solved), the residual `variance`, the
    `coefficients` of X and the Zs, and their `covariance` in units of the residual variance.

    Parameters
    ----------
    model : The model to solve.
    ratios : Each random term's variance over the residual variance.
    """

    def __init__(self, model: MixedModel, ratios: np.ndarray) -> None:
        self.model, self.ratios = model, ratios
        # The transpose is the same matrix, in the order that LAPACK works on in place.
        self._factor, failed = lapack.dpotrf(model.equations(ratios).T, lower=1, overwrite_a=1)
        pivots = self._factor.diagonal()
        self.deviance = np.inf if failed else float(model.deviance_from(pivots, ratios))
        self.variance = float(pivots[-1] ** 2 / max(model.residual_df, 1))  # the residual one

    @cached_property
    def _inverse_factor(self) -> np.ndarray:
        return np.asarray(lapack.dtrtri(self._factor, lower=1)[0])

    @cached_property
    def coefficients(self) -> np.ndarray:
        """One coefficient for each column of X and the Zs."""
        return -self._inverse_factor[-1, :-1] * self._factor[-1, -1]

    @cached_property
    def covariance(self) -> np.ndarray:
        """The covariance of the coefficients' errors, over the residual variance."""
        root = self._inverse_factor[:-1, :-1]
        return root.T @ root

    @cached_property
    def group_residuals(self) -> np.ndarray:
        """What the coefficients leave of each group's mean response."""
        means = self.model.sums.means
        return means[:, -1] - means[:, :-1] @ self.coefficients

    def error_variances(self, rows: np.ndarray) -> np.ndarray:
        """The error variance of each of `rows @ coefficients`, over the residual variance."""
        whitened = rows @ self._inverse_factor[:-1, :-1].T
        return np.asarray(np.einsum("ij,ij->i", whitened, whitened))
