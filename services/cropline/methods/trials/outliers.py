"""Which plots lie further from their model than chance allows."""

import numpy as np
from scipy.special import ndtri


def find_outliers(studentised: np.ndarray, genotypes: np.ndarray) -> np.ndarray:
    """The positions of the plots that are outliers at 5% for the whole trial.

    If a genotype has only two plots, there is no telling which is wrong, so both are flagged.
    """
    limit = ndtri(1 - 0.025 / max(int(np.isfinite(studentised).sum()), 1))
    flagged, sizes = np.flatnonzero(np.abs(studentised) > limit), np.bincount(genotypes)
    outliers = []
    for plot in flagged.tolist():
        siblings = flagged[genotypes[flagged] == genotypes[plot]]
        worst = siblings[np.abs(studentised[siblings]).argmax()]
        others = sizes[genotypes[plot]] - 1
        # One wild plot pulls its genotype's mean away from the sound ones.
        without_worst = studentised[plot] + studentised[worst] / others
        if plot == worst or others == 1 or abs(without_worst) > limit * np.sqrt(1 - others**-2.0):
            outliers.append(plot)
    return np.array(outliers, int)
