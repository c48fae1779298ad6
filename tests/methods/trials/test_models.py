"""What must hold of the fits on any trial."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
from statsmodels.stats.multitest import multipletests

from cropline.errors import BadInput
from cropline.methods.holm import holm
from cropline.methods.mixed.derivatives import Derivatives
from cropline.methods.mixed.model import Solution
from cropline.methods.trials.curves import curve_features
from cropline.methods.trials.design import Design
from cropline.methods.trials.environments import means_over_environments
from cropline.methods.trials.layout import FitOptions, Layout
from cropline.methods.trials.names import FEATURES
from cropline.methods.trials.predictors import score_predictors
from tests.support.generated.trials import analyse, generate, one, warned

TRIAL, EFFECTS = generate()


def test_blups_beat_raw_means_and_their_intervals_cover():
    gains, covered = [], []
    for seed in range(40):
        table, effects = generate(100 + seed, genotypes=60, columns=12)
        found = analyse(table, ["table"])["table"].sort("genotype")
        blup, raw = (spearmanr(found[name], effects)[0] for name in ("blup", "raw_mean"))
        gains.append(blup - raw)
        misses = (
            (found["blup"] - 20 - effects) / found["blup_mean_se"],
            (found["blup"] - found["blup"].mean() - effects) / found["blup_se"],
            (found["blue"] - 20 - effects) / found["blue_se"],
        )
        covered.append([(miss.abs() < 1.96).mean() for miss in misses])
    assert np.mean(gains) > 0.1 and np.mean(np.array(gains) > 0) >= 0.95
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("fixed", [False, True])
def test_the_deviance_and_its_derivatives_are_those_of_dense_reml(fixed):
    rng = np.random.default_rng(1)
    genotypes, (rows, columns) = rng.integers(0, 12, 50), np.divmod(np.arange(50.0), 5)
    layout, values = Layout(genotypes, rows=rows, columns=columns), rng.normal(size=50)
    design = Design(layout, np.arange(50), FitOptions("blocks"))
    model = design.models(values)[fixed]
    z = [1.0 * (codes[:, None] == np.unique(codes)) for codes in (rows, columns, genotypes)]
    x = z.pop() if fixed else np.ones((50, 1))

    def dense(ratios):
        inverse = np.linalg.inv(
            np.eye(50) + sum(r * a @ a.T for r, a in zip(ratios, z, strict=True))
        )
        left = values - x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse @ values)
        df, logs = 50 - x.shape[1], np.linalg.slogdet(x.T @ inverse @ x)[1]
        squares = left @ inverse @ left
        return df * (1 + np.log(2 * np.pi * squares / df)) + logs - np.linalg.slogdet(inverse)[1]

    at, steps = rng.uniform(0.2, 2, len(z)), 1e-3 * np.eye(len(z))
    slopes = Derivatives(Solution(model, at))
    assert slopes.solution.deviance == pytest.approx(dense(at))
    gradient = [(dense(at + a) - dense(at - a)) / 2e-3 for a in steps]
    assert slopes.gradient == pytest.approx(gradient, rel=1e-4)
    hessian = [
        [
            (dense(at + a + b) - dense(at + a - b) - dense(at - a + b) + dense(at - a - b))
            for a in steps
        ]
        for b in steps
    ]
    assert slopes.hessian() == pytest.approx(np.array(hessian) / 4e-6, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.sample(fraction=1, shuffle=True, seed=0),
        lambda table: table.rename({"row": "column", "column": "row"}),
        lambda table: table.with_columns(-pl.col("row", "column") + 50),
        lambda table: table.with_columns(pl.col("y") * 1e6),
        lambda table: table.with_columns(pl.col("y") + 1e6),
    ],
    ids=["shuffled", "swapped", "reversed", "scaled", "shifted"],
)
def test_order_direction_and_unit_change_nothing(change):
    before, after = analyse(TRIAL), analyse(change(TRIAL))
    assert after["traits"]["heritability"][0] == pytest.approx(
        before["traits"]["heritability"][0], abs=1e-4
    )
    assert after["table"]["genotype", "rank"].equals(before["table"]["genotype", "rank"])


def test_a_trait_is_the_same_alone_and_among_200():
    rng = np.random.default_rng(0)
    others = np.where(rng.random((120, 200)) < 0.003, np.nan, rng.normal(size=(120, 200)))
    many = analyse(TRIAL.hstack(pl.DataFrame(others, [f"t{n}" for n in range(200)])))
    assert many["traits"].height == 201 and many["traits"]["model"].null_count() == 0
    assert not many["traits"]["flags"].str.contains("not_converged").any()
    for name, alone in analyse(TRIAL, ["traits", "table", "components"]).items():
        assert not isinstance(alone, pl.DataFrame) or many[name].filter(trait="y").equals(alone)


def test_traits_that_cannot_be_modelled_are_skipped_with_a_reason():
    number = pl.col("genotype").str.slice(1).cast(float)
    odd = {
        "constant": pl.lit(3.0),
        "empty": pl.lit(None, float),
        "few_genotypes": pl.when(number < 2).then("y"),
        "no_residual_variance": number,
        "unreplicated": pl.when(rep=1).then("y"),
    }
    found = analyse(TRIAL.with_columns(**odd, exact=number + pl.col("row")), traits=["y..exact"])
    reasons = dict(found["traits"]["trait", "flags"].rows())
    assert reasons == {"y": None, "exact": "no_residual_variance"} | {name: name for name in odd}
    assert (
        found["traits"]["heritability"]
        .drop_nulls()
        .equals(analyse(TRIAL)["traits"]["heritability"])
    )


def test_with_no_replicate_there_are_raw_means_and_curves():
    first = TRIAL.filter(rep=1)
    found = analyse(pl.concat(first.with_columns(pl.col("y") * day, day=day) for day in (1, 2, 3)))
    assert "no genotype has two plots" in found["summary"]["findings"][0]
    assert found["table"]["blup"].count() == 0 and found["curves"]["auc"].count() == 40
    assert one(found["table"], date=1)["raw_mean"] == first["y"].max()


def test_reps_that_share_no_genotype_give_no_blues():
    apart = TRIAL.with_columns(rep=1 + (pl.col("genotype") < "G0020"))
    found = analyse(apart, rep="rep")
    assert one(found["traits"])["flags"] == "disconnected"
    assert (found["table"]["blue"].count(), found["table"]["blup"].count()) == (0, 40)


def test_missing_values_cost_only_their_own_trait():
    gaps = pl.when(genotype="G0003").then(None).when(plot=101).then(float("inf")).otherwise("y")
    found = analyse(TRIAL.with_columns(gappy=gaps))
    assert found["traits"]["n"].to_list() == [120, 116]
    lost = one(found["table"], trait="gappy", genotype="G0003")
    assert (lost["n"], lost["blup"], lost["rank"]) == (0, None, None)


def test_an_outlier_is_named_and_can_be_dropped():
    slip = TRIAL.with_columns(y=pl.when(plot=150).then(pl.col("y") * 10).otherwise("y"))
    assert "look wrong and were kept: 150." in analyse(slip)["summary"]["findings"][2]
    dropped = analyse(slip, drop_outliers=True)
    without = analyse(TRIAL.with_columns(y=pl.when(pl.col("plot") != 150).then("y")))
    assert dropped["table"].equals(without["table"])
    assert dropped["plots"].filter("outlier")["plot"].to_list() == ["150"]


def test_corrected_values_average_to_the_blues_of_a_balanced_trial():
    found = analyse(TRIAL, ["corrected", "blues"], rep="rep")
    means = found["corrected"].group_by("genotype").agg(pl.mean("y")).sort("genotype")
    assert means["y"].to_numpy() == pytest.approx(found["blues"]["y"].to_numpy())
    by_rep = found["corrected"]["y"].to_numpy().reshape(3, 40).mean(axis=1)
    assert by_rep == pytest.approx(TRIAL["y"].mean())


def test_a_very_long_table_of_plots_is_whole_only_without_a_report(monkeypatch):
    monkeypatch.setattr("cropline.processes.trial_analysis.results.MOST_PLOT_ROWS", 500)
    table = TRIAL.with_columns((pl.col("y") * n).alias(f"t{n}") for n in range(1, 8))
    cut, whole = (analyse(table, outputs) for outputs in (["plots", "report"], ["plots"]))
    assert (cut["plots"].height, whole["plots"].height) == (6 * 120, 8 * 120)
    assert warned(cut, "only the leading traits")


def test_lower_is_better_turns_the_ranks():
    down = analyse(TRIAL, lower_is_better=["Y"])["table"]
    assert down["genotype"].reverse().equals(analyse(TRIAL)["table"]["genotype"])


def stressed(factor, less=0):
    dry = generate(1)[0].with_columns(y=pl.col("y") * factor, treatment=pl.lit("drought"))
    both = pl.concat([TRIAL.with_columns(treatment=pl.lit("irrigated")), dry])
    return both.with_columns(pl.col("y") - less)


def test_a_swapped_control_has_no_ssi_and_negative_means_no_ratios():
    assert one(analyse(stressed(0.6))["tolerance"])["SI"] == pytest.approx(0.4, abs=0.01)
    swapped = analyse(stressed(0.6), control="drought")
    assert swapped["tolerance"]["SSI"].count() == 0 and warned(swapped, "(SSI) is empty")
    negative = analyse(stressed(0.6, less=15))["tolerance"]
    counts = negative["GMP", "YSI", "STI", "SSI", "TOL", "MP"].count().row(0)
    assert counts == (0, 0, 0, 0, 40, 40)


def test_environments_that_share_no_genotype_are_refused():
    south = TRIAL.with_columns(pl.col("genotype") + "b", site=pl.lit("South"))
    table = pl.concat([TRIAL.with_columns(site=pl.lit("North")), south])
    with pytest.raises(BadInput, match="No shared genotype links 'South'"):
        analyse(table, environment="site")
    found = analyse(table)
    assert "across" not in found and found["traits"].height == 2 and warned(found, "No shared")


def test_unbalanced_means_over_environments_are_weighted_least_squares():
    rng = np.random.default_rng(2)
    blues = rng.normal(size=(15, 1)) + rng.normal(0, 3, 4) + rng.normal(0, 0.7, (15, 4))
    blues[rng.random(blues.shape) < 0.25] = np.nan
    errors = np.where(np.isnan(blues), np.nan, rng.uniform(0.1, 0.6, blues.shape))
    found, (genotypes, sites) = means_over_environments(blues, errors), np.nonzero(errors > 0)
    x = np.hstack([np.eye(15)[genotypes], np.eye(4)[sites, 1:]])
    weights = 1 / (found.interaction_variance + errors[errors > 0] ** 2)
    covariance = np.linalg.inv(x.T * weights @ x)
    rows = np.hstack([np.eye(15), np.full((15, 3), 0.25)])
    assert found.mean == pytest.approx(rows @ covariance @ (x.T * weights @ blues[errors > 0]))
    assert found.se**2 == pytest.approx(np.diag(rows @ covariance @ rows.T))


def test_a_predictors_score_is_that_of_lines_fitted_without_each_genotype():
    rng = np.random.default_rng(3)
    target = rng.normal(size=20)
    means = np.column_stack([rng.normal(size=20), rng.normal(-2 * target), np.ones(20)])
    found, x = score_predictors(means, target), means[:, 1]
    lines = (np.polyfit(np.delete(x, n), np.delete(target, n), 1) for n in range(20))
    misses = target - [np.polyval(line, at) for line, at in zip(lines, x, strict=True)]
    assert found["r2_left_out"][1] == pytest.approx(1 - np.mean(misses**2) / target.var())
    assert found["rank"] == pytest.approx([2, 1, np.nan], nan_ok=True)


def test_a_predictor_is_scored_on_the_genotypes_that_it_shares_with_the_target():
    rng = np.random.default_rng(4)
    target = rng.normal(size=20)
    means = rng.normal(target[:, None], 1, (20, 3))
    target[0] = means[1:4, 1] = means[5:, 2] = np.nan
    found = score_predictors(means, target)
    expected = [np.corrcoef(means[n:, k], target[n:])[0, 1] for k, n in enumerate([1, 4])]
    assert found["genotypes"].tolist() == [19, 16, 4]
    assert found["r"] == pytest.approx([*expected, np.nan], nan_ok=True)


def test_holms_correction_is_that_of_statsmodels():
    p_values = np.random.default_rng(0).random(30).round(2) ** 3
    np.testing.assert_array_equal(holm(p_values), multipletests(p_values, method="holm")[1])


def test_curves_never_run_beyond_a_plots_own_dates():
    rising = [0.0, 0.2, 0.8, 1.0]
    plots = [*[rising] * 9, [np.nan, 0.6, 0.8, 0.7], [0.1, np.nan, np.nan, 0.3], [0, 0.1, 0.2, 0.3]]
    found = curve_features(np.array([0.0, 10, 20, 30]), np.array(plots), level=0.5)
    whole, late, short, low = (dict(zip(FEATURES, row, strict=True)) for row in found.features[-4:])
    assert [whole[n] for n in ("auc", "day_to_level", "max_rate")] == pytest.approx([15, 15, 0.06])
    assert np.isnan([late["auc"], late["day_to_level"], short["max"], low["day_to_level"]]).all()
    assert found.flags[-4:].tolist() == [[0, 0, 0, 1], [1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1]]
