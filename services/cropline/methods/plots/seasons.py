"""A trait table across its dates, and against a trait measured on the ground."""

import numpy as np

from cropline.methods.columns import pearson


def area_under_curve(values: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Trapezoids over (flights, ...), in value x days; NaN if any flight lacks the value."""
    return np.trapezoid(values, days, axis=0)


def correlations(traits: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column of (plots, traits), the plots that have both values, and Pearson's r."""
    both = np.isfinite(traits) & np.isfinite(target)[:, None]
    r = np.empty(traits.shape[1])
    # Most traits lack the same plots, so they are done together.
    alike: dict[bytes, list[int]] = {}
    for column, plots in enumerate(both.T):
        alike.setdefault(plots.tobytes(), []).append(column)
    for columns in alike.values():
        plots = both[:, columns[0]]
        r[columns] = pearson(traits[np.ix_(plots, columns)], target[plots, None])[:, 0]
    return both.sum(axis=0), r
