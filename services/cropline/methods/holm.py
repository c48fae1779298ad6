"""Holm's correction of p-values for the number of tests."""

import numpy as np


def holm(p_values: np.ndarray) -> np.ndarray:
    """As statsmodels gives it, but without the garbage collection that it runs in every call.

    That takes over a tenth of a second, which is longer than a small analysis does.
    """
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)]
