"""Factor analysis of a correlation matrix: principal axes or components, and varimax."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import linalg

from cropline.methods.choices import checks_choices
from cropline.methods.structure.names import Extraction, Rotation
from cropline.progress import Progress, silent

MAX_ROUNDS = 1000
TOLERANCE = 1e-9
MOST_COMMUNALITY = 1.1  # traits that nearly repeat one another pass 1 by a few hundredths


@dataclass(frozen=True)
class Factors:
    eigenvalues: np.ndarray  # of the correlations, falling
    loadings: np.ndarray  # traits by factors
    converged: bool

    @property
    def communalities(self) -> np.ndarray:
        return (self.loadings**2).sum(axis=1)

    @property
    def variance_shares(self) -> np.ndarray:
        return (self.loadings**2).mean(axis=0)

    @property
    def is_usable(self) -> bool:
        """False if the iteration ran away, and explains far more than all of a trait's variance."""
        return bool(self.communalities.max() <= MOST_COMMUNALITY)


@checks_choices
def factor_analysis(
    correlation: np.ndarray,
    explained: np.ndarray,
    count: int | None = None,
    extraction: Extraction = "principal_axis",
    rotation: Rotation = "varimax",
    progress: Progress = silent,
) -> Factors:
    """Extract factors from a correlation matrix, and rotate them.

    Parameters
    ----------
    correlation : Traits by traits, as `adequacy` gives it.
    explained : Each trait's R² on the others, from which its communality starts.
    count : The number of factors. By default, one for each eigenvalue above 1.
    extraction : `principal_axis` for iterated principal axes, or `pca` for principal components.
    rotation : `varimax`, or `none`.
    progress : A function `(share, message="")`, which is told the share of the work that is done.

    Returns
    -------
    `Factors`, with the `eigenvalues`, the `loadings` (traits by factors, the factor with the most
    variance first), the `communalities`, and whether the iteration `converged`.
    """
    eigenvalues = np.linalg.eigvalsh(correlation)[::-1]
    above_one = int((eigenvalues > 1 + TOLERANCE).sum())
    count = min(count or above_one or 1, len(correlation))
    if extraction == "pca":
        loadings, converged = _leading_components(correlation, count), True
    else:
        loadings, converged = _principal_axes(correlation, explained, count, progress)
    if rotation == "varimax" and count > 1:
        loadings = varimax(loadings)
    loadings = loadings[:, np.argsort(-(loadings**2).sum(axis=0), kind="stable")]
    largest = loadings[np.abs(loadings).argmax(axis=0), np.arange(count)]
    return Factors(eigenvalues, loadings * np.where(largest < 0, -1, 1), converged)


def varimax(loadings: np.ndarray) -> np.ndarray:
    """Kaiser's rotation with his normalisation, one pair of factors at a time.

    statsmodels' `rotate_factors` follows the gradient, and so does not move at all when two blocks
    of traits mirror each other.
    """
    lengths = np.maximum(np.linalg.norm(loadings, axis=1), 1e-12)
    factors = loadings.T / lengths
    for _ in range(MAX_ROUNDS):
        largest = 0.0
        for x, y in combinations(factors, 2):
            points = x + 1j * y  # a turn of the two axes is then a product
            squares = points**2
            criterion = squares @ squares - squares.sum() ** 2 / len(points)
            angle = np.angle(criterion) / 4 if abs(criterion) > 1e-12 else 0.0
            points *= np.exp(-1j * angle)
            x[:], y[:] = points.real, points.imag
            largest = max(largest, abs(angle))
        if largest < 1e-10:
            break
    return (factors * lengths).T


def _leading_components(matrix: np.ndarray, count: int) -> np.ndarray:
    values, vectors = linalg.eigh(matrix, subset_by_index=(len(matrix) - count, len(matrix) - 1))
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]


def _principal_axes(
    correlation: np.ndarray, communalities: np.ndarray, count: int, progress: Progress
) -> tuple[np.ndarray, bool]:
    reduced = correlation.copy()
    for done in range(MAX_ROUNDS):
        np.fill_diagonal(reduced, communalities)
        loadings = _leading_components(reduced, count)
        communalities = (loadings**2).sum(axis=1)
        if np.abs(communalities - reduced.diagonal()).max() < TOLERANCE:
            return loadings, True
        progress(done / MAX_ROUNDS)
    return loadings, False
