"""What several methods ask of a matrix's columns."""

import numpy as np

ROUNDING = 1e-12  # values this close, relative to their size, differ only by rounding


def is_constant(values: np.ndarray) -> np.ndarray:
    """For each column, whether it does not vary."""
    low, high = values.min(axis=0), values.max(axis=0)
    return np.asarray(high - low <= ROUNDING * np.maximum(abs(low), abs(high)))


def unit_columns(values: np.ndarray) -> np.ndarray:
    """Centred columns of length 1, whose products are Pearson's correlations. NaN if constant."""
    centred = values - values.mean(axis=0)
    # So that no square overflows or vanishes.
    centred /= np.where(is_constant(values), np.nan, np.abs(centred).max(axis=0))
    return np.asarray(centred / np.linalg.norm(centred, axis=0))
