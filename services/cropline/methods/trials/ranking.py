"""Ranks, and how sure the first of them is."""

import numpy as np

TIE = 1e-8  # of the values' range
NORMAL_95 = 1.959964


def ranks(values: np.ndarray, lower_is_better: bool = False) -> np.ndarray:
    """1 for the best, and NaN for no value. Ties share the lowest rank."""
    scores = values if lower_is_better else -values
    ordered = np.sort(scores[np.isfinite(scores)])
    if not len(ordered):
        return np.full(len(values), np.nan)
    slack = TIE * np.ptp(ordered) + 1e-14 * np.abs(ordered).max()
    return np.where(np.isfinite(scores), 1 + ordered.searchsorted(scores - slack), np.nan)


def best_first(values: np.ndarray, lower_is_better: bool) -> np.ndarray:
    """The places of the finite values, in the order of their ranks."""
    order = np.argsort(ranks(values, lower_is_better), kind="stable")
    return order[: np.count_nonzero(np.isfinite(values))]


def count_within_lsd(best: int, blues: np.ndarray, lsd: float, lower_is_better: bool) -> int:
    """How many others are no further behind `best` than the least significant difference."""
    behind = blues - blues[best] if lower_is_better else blues[best] - blues
    return int(np.count_nonzero(behind <= lsd)) - 1


def count_indistinguishable(best: int, means: np.ndarray, errors: np.ndarray) -> int:
    """How many others differ from `best` by less than the 95% interval of that difference."""
    close = np.abs(means - means[best]) <= NORMAL_95 * np.hypot(errors, errors[best])
    return int(np.count_nonzero(close)) - 1
