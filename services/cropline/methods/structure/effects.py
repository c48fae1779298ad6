"""Rank traits by how well they tell treated plants from controls.

statsmodels is imported on first use, since it takes a second and not every job has treatments.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from cropline.methods.choices import checks_choices
from cropline.methods.holm import holm
from cropline.methods.structure.names import Correction


@checks_choices
def rank_indicators(
    names: list[str],
    control: np.ndarray,
    treated: Mapping[str, np.ndarray],
    correction: Correction = "holm",
) -> pl.DataFrame:
    """Compare each treatment with the control in every trait, and rank the traits by effect size.

    Neither the tests nor the intervals assume equal variances.

    Parameters
    ----------
    names : The traits, in the order of the columns.
    control : Replicates by traits, with two replicates or more and no NaN.
    treated : The same for each other treatment, by its name.
    correction : `holm`, or `fdr` for Benjamini and Hochberg's. It covers all treatments and traits.

    Returns
    -------
    A row for each treatment and trait, with each treatment's largest effect first. `effect_size`
    is Hedges' g, in standard deviations, with its 95% interval from `lower` to `upper`.
    `difference` is in the trait's unit, and `p_value` and `p_adjusted` are from Welch's test.
    """
    from statsmodels.stats.multitest import fdrcorrection

    ranks = pl.Series("rank", range(1, len(names) + 1))
    parts = []
    for treatment, values in treated.items():
        part = pl.DataFrame({"treatment": treatment, "trait": names, **_compare(control, values)})
        parts.append(largest_effects_first(part).insert_column(0, ranks))
    table = pl.concat(parts)
    p_values = table["p_value"].to_numpy()
    adjusted = holm(p_values) if correction == "holm" else fdrcorrection(p_values)[1]
    after_p_value = table.columns.index("p_value") + 1
    return table.insert_column(after_p_value, pl.Series("p_adjusted", adjusted))


def largest_effects_first(indicators: pl.DataFrame) -> pl.DataFrame:
    """Whatever their sign. Effects that differ only by rounding keep their order."""
    size = pl.col("effect_size").abs().round(10)
    return indicators.sort(size, descending=True, maintain_order=True)


class _WelchTest(NamedTuple):
    """Each field has a value for each trait."""

    difference: np.ndarray
    error: np.ndarray  # the standard error of the difference
    critical_t: np.ndarray  # for a 95% interval
    p_value: np.ndarray


def _compare(control: np.ndarray, treated: np.ndarray) -> dict[str, np.ndarray]:
    with np.errstate(divide="ignore", invalid="ignore"):  # a trait may be constant in each group
        test = _welch_test(control, treated)
        g, g_margin = _hedges_g(control, treated, test)
        lower, upper = g - g_margin, g + g_margin
    margin = test.critical_t * test.error
    return {
        "effect_size": g,
        "lower": lower,
        "upper": upper,
        "p_value": test.p_value,
        "control_mean": control.mean(axis=0),
        "treatment_mean": treated.mean(axis=0),
        "difference": test.difference,
        "difference_lower": test.difference - margin,
        "difference_upper": test.difference + margin,
        "n_control": np.full(len(g), len(control)),
        "n_treatment": np.full(len(g), len(treated)),
    }


def _welch_test(control: np.ndarray, treated: np.ndarray) -> _WelchTest:
    from statsmodels.stats.weightstats import CompareMeans

    means = CompareMeans.from_data(treated, control)
    _, p_value, df = means.ttest_ind(usevar="unequal")
    difference, error = treated.mean(axis=0) - control.mean(axis=0), means.std_meandiff_separatevar
    # A trait that is constant in both groups has no test: it differs surely, or not at all.
    is_exact = error == 0
    p_value = np.where(difference == 0, 1, np.where(is_exact, 0, p_value))
    critical_t = np.where(is_exact, 0, special.stdtrit(df, 0.975))
    return _WelchTest(difference, error, critical_t, p_value)


def _hedges_g(
    control: np.ndarray, treated: np.ndarray, test: _WelchTest
) -> tuple[np.ndarray, np.ndarray]:
    """Hedges' g, and half the width of its 95% interval.

    statsmodels only approximates the correction for small samples, and assumes equal variances.
    """
    control_df, treated_df = len(control) - 1, len(treated) - 1
    df = control_df + treated_df
    control_squares = control_df * control.var(axis=0, ddof=1)
    squares = control_squares + treated_df * treated.var(axis=0, ddof=1)
    pooled_sd = np.sqrt(squares / df)
    correction = np.exp(special.gammaln(df / 2) - special.gammaln((df - 1) / 2)) / np.sqrt(df / 2)
    g = np.where(test.difference == 0, 0, correction * test.difference / pooled_sd)
    # By the delta method, from the error of the difference and that of the pooled deviation.
    share = control_squares / squares
    sd_relative_variance = (share**2 / control_df + (1 - share) ** 2 / treated_df) / 2
    error = np.sqrt(test.error**2 + test.difference**2 * sd_relative_variance)
    return g, test.critical_t * correction * error / pooled_sd
