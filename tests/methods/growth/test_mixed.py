import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cropline.errors import BadInput
from cropline.methods.growth.mixed import fit_mixed

BARLEY = ["area", "height", "width", "perimeter", "fill"]
CASES = {
    "sleepstudy_intercept": (["Days"], "Reaction", "Subject"),
    "dyestuff": ([], "Yield", "Batch"),
    "dyestuff2": ([], "Yield", "Batch"),
    "barley": (BARLEY, "fresh_weight", "group"),
}


def grouped(seed, rows=120, groups=6, spread=1.0):
    rng = np.random.default_rng(seed)
    x, codes = rng.normal(size=(rows, 2)), rng.permutation(np.arange(rows) % groups)
    y = 1 + x @ [2, -1] + spread * rng.normal(size=groups)[codes] + rng.normal(size=rows)
    return x, y, codes


def least_squares(x, y):
    return np.linalg.lstsq(np.c_[np.ones(len(y)), x], y)[0]


@pytest.mark.parametrize("method", ["ML", "REML"])
@pytest.mark.parametrize("case", CASES)
def test_agrees_with_lme4(reference_data, case, method):
    golden = json.loads((reference_data / "growth/lme4_golden.json").read_text())["cases"][case]
    predictors, target, group = CASES[case]
    table = pl.read_csv(reference_data / "growth" / golden["data"], infer_schema_length=None)
    values = table.select(*predictors, target).to_numpy().astype(float)
    values = np.log(values) if case == "barley" else values
    x, y, expected = values[:, :-1], values[:, -1], golden[method]
    codes = np.array([expected["groups"].index(str(label)) for label in table[group]])

    fit = fit_mixed(x, y, codes, reml=method == "REML")

    def fixed(key):
        return [term[key] for term in expected["fixed"]]

    equation, close = fit.equation, np.testing.assert_allclose
    close(
        [fit.log_likelihood, fit.aic, fit.bic],
        [expected["loglik"], expected["aic"], expected["bic"]],
        0,
        1e-6,
    )
    close(equation.coefficients, fixed("estimate"), 1e-5)
    close(fit.standard_errors, fixed("se"), 1e-5)
    close(fit.degrees_of_freedom, fixed("df"), 1e-3)
    close(np.log(fit.p_values), np.log(fixed("p")), 1e-3)
    close(equation.residual_variance, expected["residual_var"], 1e-5)
    close(equation.group_variance, expected["random_cov"][0][0], 1e-5)  # exact where lme4 has 0
    close(fit.icc, expected["icc"], 1e-5)
    close(equation.group_effects, np.ravel(expected["blup"]), 0, 1e-4)
    close(equation.effect_variances, np.ravel(expected["blup_cond_var"]), 1e-5)
    fitted, _ = equation.predict(x, codes)
    close(fitted[:5], expected["fitted_first5"], 1e-6)
    close(stats.shapiro(y - fitted).statistic, expected["shapiro"]["W"], 1e-6)
    assert fit.singular == expected["singular"]


@given(st.integers(0, 1000), st.integers(2, 40), st.sampled_from([0, 0.2, 5]))
def test_likelihood_is_the_dense_normal_density_and_is_at_its_peak(seed, groups, spread):
    x, y, codes = grouped(seed, 50, groups, spread)  # up to 30 groups of one row
    fit = fit_mixed(x, y, codes, reml=False, n_groups=groups + 1)
    equation = fit.equation

    def density(group_variance):
        covariance = equation.residual_variance * np.eye(50)
        covariance += group_variance * (codes[:, None] == codes)
        return stats.multivariate_normal.logpdf(y, equation.predict(x, groups)[0], covariance)

    assert fit.log_likelihood == pytest.approx(density(equation.group_variance), abs=1e-7)
    for other in (equation.group_variance * 0.9, equation.group_variance * 1.1 + 0.01):
        assert density(other) <= fit.log_likelihood + 1e-7


def test_prediction_variance_is_hendersons():
    x, y, codes = grouped(1)
    equation = fit_mixed(x, y, codes, n_groups=7).equation
    design = np.c_[np.ones(len(y)), x, np.eye(7)[codes]]
    penalty = np.diag([0] * 3 + [1 / equation.group_variance] * 7)
    errors = np.linalg.inv(design.T @ design / equation.residual_variance + penalty)
    design[0, 3:], codes[0] = np.eye(7)[6], 6  # a group that training never saw
    expected = equation.residual_variance + np.einsum("ij,jk,ik->i", design, errors, design)
    np.testing.assert_allclose(equation.predict(x, codes)[1], expected)


def test_zero_group_variance_with_a_predictor_constant_within_groups_is_least_squares():
    x, y, codes = grouped(2, spread=0)
    x[:, 1] = codes
    noise = y - 2 * x[:, 0]
    y = 2 * x[:, 0] + 0.5 * codes + noise - (np.bincount(codes, noise) / 20)[codes]
    fit = fit_mixed(x, y, codes)
    assert fit.singular and fit.equation.group_variance == 0
    np.testing.assert_allclose(fit.equation.coefficients, least_squares(x, y), atol=1e-10)
    assert fit.equation.coefficients[2] == pytest.approx(0.5, abs=0.01)


def test_one_group_is_plain_regression():
    x, y, _ = grouped(3)
    fit, expected = fit_mixed(x[:, :1], y), stats.linregress(x[:, 0], y)
    assert not fit.is_mixed and fit.icc is None
    assert fit.standard_errors == pytest.approx([expected.intercept_stderr, expected.stderr])
    assert fit.p_values[1] == pytest.approx(expected.pvalue, rel=1e-6, abs=0)


def test_units_and_origins_change_nothing():
    x, y, codes = grouped(4)
    plain, moved = fit_mixed(x, y, codes), fit_mixed(x * [1e-6, 1e5] + [3, 1e11], y, codes)
    assert moved.icc == pytest.approx(plain.icc, rel=1e-5)
    assert moved.p_values[1:] == pytest.approx(plain.p_values[1:], rel=1e-2, abs=0)


def test_an_exact_fit_is_recovered():
    x, _, codes = grouped(5)
    fit = fit_mixed(x, 1 + x @ [2, -1], codes)
    np.testing.assert_allclose(fit.equation.coefficients, [1, 2, -1])
    assert 0 < fit.equation.residual_variance < 1e-8


def test_refusals_name_the_columns():
    x, y, codes = grouped(6)
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], len(y))
    with pytest.raises(BadInput, match=r"'c' follows exactly from 'a', 'b' \("):
        fit_mixed(np.c_[x[:, 0], shares], y, codes, names=["x", "a", "b", "c"])
    with pytest.raises(BadInput, match="'k' has the same value"):
        fit_mixed(np.c_[x, np.full(len(y), 0.1)], y, codes, names=["a", "b", "k"])
    with pytest.raises(BadInput, match="target has the same value"):
        fit_mixed(x, np.full(len(y), 0.1), codes)
    with pytest.raises(BadInput, match="120 rows are too few"):
        fit_mixed(x, y, np.arange(len(y)))
