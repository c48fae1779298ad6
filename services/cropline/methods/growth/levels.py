"""Split each stage into levels of one dimension, with a Gaussian mixture."""

import numpy as np

from cropline.methods.growth.model import Levels
from cropline.methods.growth.names import MAX_LEVELS

LEAST_ROWS = 10  # in a level that BIC may choose
FITTED_VALUES = 5000  # a larger stage is stood in for by this many of its quantiles
VARIANCE_FLOOR = 1e-4  # of the stage's variance; added to each level's
MAX_ROUNDS = 500
SETTLED = 1e-6  # gain in log-likelihood per row


def fit_levels(
    values: np.ndarray, stages: np.ndarray, n_stages: int, count: int | None = None
) -> Levels:
    """`count` levels in each stage that has the values for them, or else as many as BIC prefers."""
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
        most = max(1, min(MAX_LEVELS, distinct, len(z) // LEAST_ROWS))
        best = min((_mixture(z, k) for k in range(1, most + 1)), key=lambda m: _bic(m, z))
    weights, means, variances = best[:, np.argsort(best[1])]
    return np.array([weights, centre + spread * means, spread**2 * variances])


def _mixture(z: np.ndarray, count: int) -> np.ndarray:
    """EM from equal slices: GaussianMixture's steps, without the checks that take its time."""
    if count == 1:
        return np.array([[1.0], [0.0], [1.0]])
    if len(z) > FITTED_VALUES:
        z = z[((np.arange(FITTED_VALUES) + 0.5) * len(z) / FITTED_VALUES).astype(int)]
    slices = np.array_split(z, count)
    weights, means, variances = np.transpose(
        [(len(part) / len(z), part.mean(), max(part.var(), VARIANCE_FLOOR)) for part in slices]
    )
    powers, before = np.array([np.ones_like(z), z, z * z]), -np.inf
    for _ in range(MAX_ROUNDS):
        logs = _log_densities(z, weights, means, variances)
        peak = logs.max(axis=0)
        shares = np.exp(logs - peak)
        total = shares.sum(axis=0)
        sizes, sums, squares = powers @ (shares / total).T
        sizes += 1e-15  # a level may lose every row
        weights, means = sizes / len(z), sums / sizes
        variances = squares / sizes - means**2 + VARIANCE_FLOOR
        likelihood = (peak + np.log(total)).sum() / len(z)
        if abs(likelihood - before) < SETTLED:
            break
        before = likelihood
    return np.array([weights, means, variances])


def _log_densities(
    z: np.ndarray, weights: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """Levels x values, up to a constant."""
    heights = np.log(weights / np.sqrt(variances))
    return heights[:, None] - (z - means[:, None]) ** 2 * (0.5 / variances)[:, None]


def _bic(mixture: np.ndarray, z: np.ndarray) -> float:
    """Up to a constant. Infinite when a level is left with too few rows."""
    count, logs = mixture.shape[1], _log_densities(z, *mixture)
    if count > 1 and np.bincount(logs.argmax(axis=0), minlength=count).min() < LEAST_ROWS:
        return np.inf
    return float(-2 * np.logaddexp.reduce(logs).sum() + (3 * count - 1) * np.log(len(z)))
