"""Averages over the subplots of a split plot, which stay fair when some subplots are lost."""

import numpy as np

from cropline.methods.preparation.labels import group_means, pair_codes


def without_level_effects(
    values: np.ndarray, plots: np.ndarray, levels: np.ndarray, trials: np.ndarray
) -> np.ndarray:
    """Take each level's effect out of one trait, so that a plot gains nothing by losing a subplot.

    The effects are those in the whole plots of the same trial, so those plots' means do not change.
    All arguments have a value for each row, and all but `values` are codes from 0.
    """
    known = np.isfinite(values)
    counts = np.bincount(plots, known)[plots]
    if not known.any() or counts[known].min() == counts.max():
        return values
    usual = np.zeros(trials.max() + 1)
    np.maximum.at(usual, trials, counts)
    whole = known & (counts == usual[trials])
    deviations = values[whole] - group_means(values[whole], plots[whole])
    groups = pair_codes(trials, levels)
    totals, sizes = (
        np.bincount(groups[whole], weights, groups.max() + 1) for weights in (deviations, None)
    )
    return np.asarray(values - (totals / np.maximum(sizes, 1))[groups])
