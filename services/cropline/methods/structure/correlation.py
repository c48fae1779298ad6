"""Correlations between every pair of traits, with p-values and bands."""

import numpy as np
import polars as pl
from scipy import special

from cropline.methods.choices import checks_choices
from cropline.methods.columns import pearson
from cropline.methods.structure.names import CorrelationName
from cropline.progress import Progress, silent

BANDS = ("negative", "low", "medium", "high")
BAND_EDGES = (0, 0.5, 0.9)


@checks_choices
def correlate(
    values: np.ndarray, method: CorrelationName = "pearson", progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """The correlation of every pair of traits, with its p-value.

    Parameters
    ----------
    values : Rows by traits, with no NaN and no constant trait.
    method : `pearson`, `spearman`, or `kendall` for Kendall's τ-b.
    progress : A function `(share, message="")`, which is told the share of the work that is done.

    Returns
    -------
    Two matrices of traits by traits: the correlations, and their two-sided p-values.
    """
    values = np.asarray(values, float)
    if method == "kendall":
        return _kendall(values, progress)
    if method == "spearman":
        values = pl.from_numpy(values, orient="row").select(pl.all().rank()).to_numpy()
    r = pearson(values)
    # The p-value of `scipy.stats.pearsonr`, which would need a copy of the rows for every pair.
    return r, special.betainc((len(values) - 2) / 2, 0.5, 1 - r**2)


def pair_table(names: list[str], r: np.ndarray, p_values: np.ndarray) -> pl.DataFrame:
    first, second = pairs = np.triu_indices(len(names), 1)
    traits = pl.Series(names)
    return pl.DataFrame(
        {
            "trait_1": traits.gather(first),
            "trait_2": traits.gather(second),
            "r": r[pairs],
            "p_value": p_values[pairs],
            "band": pl.Series(BANDS).gather(np.digitize(r[pairs], BAND_EDGES)),
        }
    )


def band_table(names: list[str], r: np.ndarray) -> pl.DataFrame:
    """How many pairs fall in each band, and the traits in those pairs."""
    bands = np.digitize(r, BAND_EDGES)
    np.fill_diagonal(bands, -1)
    members = [bands == index for index in range(len(BANDS))]
    return pl.DataFrame(
        {
            "band": BANDS,
            "range": ["r < 0", "0 ≤ r < 0.5", "0.5 ≤ r < 0.9", "0.9 ≤ r"],
            "pairs": [int(member.sum()) // 2 for member in members],
            "traits": ["; ".join(names[i] for i in np.flatnonzero(m.any(axis=0))) for m in members],
        }
    )


def _kendall(values: np.ndarray, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    from scipy.stats import kendalltau

    count = values.shape[1]
    tau, p_values = np.eye(count), np.zeros((count, count))
    for i in range(1, count):
        for j in range(i):
            test = kendalltau(values[:, i], values[:, j])
            tau[i, j] = tau[j, i] = test.statistic
            p_values[i, j] = p_values[j, i] = test.pvalue
        progress((i / count) ** 2)
    return tau.round(13), p_values
