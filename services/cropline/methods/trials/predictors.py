"""How well each trait's genotype means predict those of a target, such as yield."""

import numpy as np

from cropline.methods.columns import is_constant, unit_columns
from cropline.methods.holm import holm
from cropline.methods.trials.ranking import ranks

FEWEST_GENOTYPES = 5


def score_predictors(means: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
    """Each trait's correlation with the target, and how well its line predicts a new genotype.

    Parameters
    ----------
    means : Genotypes by traits, with NaN where a genotype has none.
    target : Each genotype's mean of the target, or NaN.

    Returns
    -------
    Arrays by name, with a value for each trait: the number of `genotypes`, Pearson's `r` with its
    95% interval from `lower` to `upper`, the leave-one-out R² (`r2_left_out`), Holm's
    `p_adjusted`, and the `rank` by that R². A trait that is constant, or that shares under five
    genotypes with the target, has NaN.
    """
    from scipy.stats import pearsonr  # slow to import, and not every trial has a target

    known = np.isfinite(means) & np.isfinite(target)[:, None]
    varies = ~is_constant(np.where(known, means, np.nan))
    varies &= ~is_constant(np.where(known, target[:, None], np.nan))
    counts = known.sum(axis=0)
    usable = np.flatnonzero(varies & (counts >= FEWEST_GENOTYPES))

    # Traits that have the same genotypes are scored together.
    by_pattern: dict[bytes, list[int]] = {}
    for trait in usable.tolist():
        by_pattern.setdefault(known[:, trait].tobytes(), []).append(trait)
    r, lower, upper, r2, p_values = np.full((5, len(counts)), np.nan)
    for traits in by_pattern.values():
        genotypes = known[:, traits[0]]
        x, y = unit_columns(means[np.ix_(genotypes, traits)]), unit_columns(target[genotypes, None])
        test = pearsonr(x, y)
        r[traits], p_values[traits] = test.statistic, test.pvalue
        lower[traits], upper[traits] = test.confidence_interval()
        r2[traits] = _leave_one_out_r2(x, y, test.statistic)
    p_values[usable] = holm(p_values[usable])
    return {
        "genotypes": counts,
        "r": r,
        "lower": lower,
        "upper": upper,
        "r2_left_out": r2,
        "p_adjusted": p_values,
        "rank": ranks(np.maximum(r2, -1)),
    }


def _leave_one_out_r2(x: np.ndarray, y: np.ndarray, r: np.ndarray) -> np.ndarray:
    """The columns are centred and of length 1, so each line's slope is its `r`."""
    one_less_leverage = np.maximum(1 - 1 / len(x) - x**2, 1e-6)
    errors = (y - r * x) / one_less_leverage
    return np.asarray(1 - (errors**2).sum(axis=0))
