"""Split each stage into levels of one dimension, with a Gaussian mixture."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from cropline.methods.growth.model import Levels
from cropline.methods.growth.names import MAX_LEVELS

MIN_LEVEL_ROWS = 10  # in a level that BIC may choose
FITTED_VALUES = 5000  # the mixture of a larger stage is fitted to this many of its quantiles
VARIANCE_FLOOR = 1e-4  # of the stage's variance; added to each level's


def fit_levels(
    values: np.ndarray, stages: np.ndarray, n_stages: int, count: int | None = None
) -> Levels:
    """Fit a mixture to the values of each stage.

    It has `count` levels if there are that many distinct values. Without `count`, BIC chooses.
    """
    weights, means = np.zeros((2, n_stages, MAX_LEVELS))
    variances = np.ones_like(means)
    weights[:, 0] = 1
    for stage in np.unique(stages):
        found = _stage_mixture(np.sort(values[stages == stage]), count)
        for table, row in zip((weights, means, variances), found, strict=True):
            table[stage, : len(row)] = row
    return Levels(weights, means, variances)


def _stage_mixture(ordered: np.ndarray, count: int | None) -> np.ndarray:
    """Rows of weights, means and variances, by rising mean."""
    if ordered[0] == ordered[-1]:
        return np.array([[1], ordered[:1], [np.finfo(float).eps ** 2]])
    centre, spread = ordered.mean(), ordered.std()
    z = (ordered - centre) / spread
    distinct = len(np.unique(z))
    if count:
        best = _mixture(z, min(count, distinct))
    else:
        most = max(1, min(MAX_LEVELS, distinct, len(z) // MIN_LEVEL_ROWS))
        best = min((_mixture(z, k) for k in range(1, most + 1)), key=lambda m: _bic(m, z))
    weights, means, variances = best[:, np.argsort(best[1])]
    return np.array([weights, centre + spread * means, spread**2 * variances])


def _mixture(z: np.ndarray, count: int) -> np.ndarray:
    """Rows of weights, means and variances. The fit starts from equal slices of the sorted `z`."""
    if count == 1:
        return np.array([[1.0], [0.0], [1.0]])
    if len(z) > FITTED_VALUES:
        z = z[((np.arange(FITTED_VALUES) + 0.5) * len(z) / FITTED_VALUES).astype(int)]
    slices = np.array_split(z, count)
    mixture = GaussianMixture(
        count,
        covariance_type="diag",
        tol=1e-6,
        max_iter=500,
        reg_covar=VARIANCE_FLOOR,
        weights_init=[len(part) / len(z) for part in slices],
        means_init=[[part.mean()] for part in slices],
        precisions_init=[[1 / max(part.var(), VARIANCE_FLOOR)] for part in slices],
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(z[:, None])
    return np.array([mixture.weights_, mixture.means_[:, 0], mixture.covariances_[:, 0]])


def _bic(mixture: np.ndarray, z: np.ndarray) -> float:
    """Up to a constant. Infinite when a level is left with too few rows."""
    weights, means, variances = mixture[:, :, None]
    count = len(weights)
    logs = np.log(weights) - (np.log(variances) + (z - means) ** 2 / variances) / 2
    if count > 1 and np.bincount(logs.argmax(axis=0), minlength=count).min() < MIN_LEVEL_ROWS:
        return np.inf
    return float(-2 * np.logaddexp.reduce(logs).sum() + (3 * count - 1) * np.log(len(z)))
