"""What several methods ask of a matrix's columns."""

import numpy as np

ROUNDING = 1e-12  # values this close, relative to their size, differ only by rounding
FEWEST_PAIRS = 3  # two points always lie on a line


def is_constant(values: np.ndarray) -> np.ndarray:
    """For each column, whether it does not vary. NaN is no value."""
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    return np.asarray(~(high - low > ROUNDING * np.maximum(abs(low), abs(high))))


def unit_columns(values: np.ndarray) -> np.ndarray:
    """Centred columns of length 1, whose products are Pearson's correlations. NaN if constant."""
    centred = values - values.mean(axis=0)
    # So that no square overflows or vanishes.
    centred /= np.where(is_constant(values), np.nan, np.abs(centred).max(axis=0))
    return np.asarray(centred / np.linalg.norm(centred, axis=0))


def pearson(values: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """Pearson's r of each column with each of `others`, or else with one another.

    NaN for a constant column, or with under three rows.
    """
    if len(values) < FEWEST_PAIRS:
        return np.full((values.shape[1], (values if others is None else others).shape[1]), np.nan)
    left = unit_columns(values)
    right = left if others is None else unit_columns(others)
    # Rounded, so that copies of a column tie exactly, and a limit is not missed by rounding.
    return np.clip(left.T @ right, -1, 1).round(13)
