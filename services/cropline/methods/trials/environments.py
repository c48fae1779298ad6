"""Genotype means over several environments, from each one's BLUEs and their errors."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from cropline.methods.mixed.search import scan_ratio
from cropline.methods.preparation.labels import Labels
from cropline.methods.trials.fitting import fit_traits
from cropline.methods.trials.layout import Layout


class EnvironmentMeans(NamedTuple):
    """Arrays have a value for each genotype, and NaN for one that no environment has."""

    environments: np.ndarray  # how many have it
    mean: np.ndarray
    se: np.ndarray
    interaction_variance: float
    heritability: float


def connected_sets(grown: np.ndarray) -> np.ndarray:
    """For each environment, the number of the set that shared genotypes link it to.

    `grown` is (genotypes, environments).
    """
    return np.asarray(connected_components(grown.T.astype(float) @ grown, directed=False)[1])


def unlinked_environments(genotypes: Labels, environments: Labels) -> list[str]:
    """Those that no shared genotypes link to the first. Both have a label for every row."""
    grown = np.zeros((len(genotypes.names), len(environments.names)), bool)
    grown[genotypes.codes, environments.codes] = True
    return [environments.names[code] for code in np.flatnonzero(connected_sets(grown))]


def means_over_environments(blues: np.ndarray, errors: np.ndarray) -> EnvironmentMeans | None:
    """Each genotype's mean over environments, from the model BLUE = genotype + environment.

    The variance of their interaction is found by REML, and each BLUE is weighted by its precision.
    The means are for the average environment.

    Parameters
    ----------
    blues, errors : Genotypes by environments: the BLUEs and their standard errors, in the trait's
        unit, with NaN where a genotype has none. Errors of 0 give every value the same weight, as
        suits a table with one value for each genotype and environment.

    Returns
    -------
    Each genotype's `mean`, its `se` and its number of `environments`, with the trial's
    `interaction_variance` and `heritability`. None if shared genotypes do not link all the
    environments, or if nothing shows how large the errors are.
    """
    known = np.isfinite(blues)
    counts, grown = known.sum(axis=1), known.any(axis=1)
    interaction_df = known.sum() - grown.sum() - known.shape[1] + 1
    has_errors = np.nansum(errors) > 0 or (interaction_df > 0 and np.nanstd(blues) > 0)
    if connected_sets(known).any() or not has_errors:
        return None
    known, centre = known[grown], np.nanmean(blues)
    unit = np.sqrt(np.nanmean(errors**2)) or np.nanstd(blues)
    values = np.where(known, (blues[grown] - centre) / unit, 0)
    # Weights that differ by more would leave no digits when the genotypes are absorbed.
    variances = np.where(known, np.maximum(errors[grown] / unit, 1e-4) ** 2, np.inf)

    def deviance(interactions: np.ndarray) -> np.ndarray:
        return _TwoWay(values, variances + interactions[0, :, None, None]).deviance()[None]

    interaction = float(scan_ratio(deviance)[0]) if interaction_df else 0.0
    fit = _TwoWay(values, variances + interaction)
    mean, se = np.full((2, len(blues)), np.nan)
    mean[grown], se[grown] = centre + unit * fit.means(), unit * fit.errors()
    genotypes, environments = np.nonzero(known)
    (unweighted,) = fit_traits(Layout(genotypes, environments), values[known][:, None])
    return EnvironmentMeans(counts, mean, se, interaction * unit**2, unweighted.heritability)


class _TwoWay:
    """Weighted least squares, with the genotypes absorbed and the first environment at 0.

    `variances` may have leading axes, for which `deviance` gives a value each.
    """

    def __init__(self, values: np.ndarray, variances: np.ndarray) -> None:
        self.weights = 1 / variances
        self.totals = self.weights.sum(axis=-1)
        self.shares = self.weights / self.totals[..., None]
        self.own_means = (self.shares * values).sum(axis=-1)
        self.deviations = values - self.own_means[..., None]
        diagonal = self.weights.sum(axis=-2)[..., None] * np.eye(values.shape[1])
        self.equations = (diagonal - self.weights.swapaxes(-1, -2) @ self.shares)[..., 1:, 1:]
        self.right = (self.weights * self.deviations).sum(axis=-2)[..., 1:]
        self.effects = np.linalg.solve(self.equations, self.right[..., None])[..., 0]

    def deviance(self) -> np.ndarray:
        logs = np.log(np.where(self.weights > 0, self.weights, 1))
        total = (self.weights * self.deviations**2 - logs).sum(axis=(-1, -2))
        total += np.log(self.totals).sum(axis=-1) + np.linalg.slogdet(self.equations)[1]
        return np.asarray(total - (self.right * self.effects).sum(axis=-1))

    def _imbalance(self) -> np.ndarray:
        return np.asarray(self.shares[:, 1:] - 1 / self.shares.shape[1])

    def means(self) -> np.ndarray:
        return np.asarray(self.own_means - self._imbalance() @ self.effects)

    def errors(self) -> np.ndarray:
        apart = self._imbalance()
        spread = (apart * np.linalg.solve(self.equations, apart.T).T).sum(axis=1)
        return np.asarray(np.sqrt(1 / self.totals + spread))
