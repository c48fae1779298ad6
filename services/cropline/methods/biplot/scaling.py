"""Columns onto -1..1, the scale on which the whole method works."""

import numpy as np

from cropline.methods.columns import is_constant


def rescale(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """`low` becomes -1 and `high` becomes 1."""
    return np.asarray((values - low) / (high - low) * 2 - 1)


def minmax(values: np.ndarray) -> np.ndarray:
    """Scale each column from -1 to 1.

    Parameters
    ----------
    values : Rows by columns, in any units, with no NaN.

    Returns
    -------
    The scaled values. A constant column becomes 0.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = rescale(values, values.min(axis=0), values.max(axis=0))
    return np.where(is_constant(values), 0.0, scaled)


def for_display(scores: np.ndarray) -> np.ndarray:
    """From 0 for the least to 1 for the greatest; 0.5 where all are equal."""
    return (minmax(scores) + 1) / 2
