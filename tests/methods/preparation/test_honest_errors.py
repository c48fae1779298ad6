"""Through every process that fits a model: noise is never predictable, and layout is no number."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from statsmodels.datasets import stackloss

import cropline
from cropline.errors import AmbiguousInput, BadInput

FEATURES = ["ndvi", "Height", "cover", "temp"]
SEEDS = range(3)


def flights(seed, *, signal=0.0, score=False, plots=60, dates=4):
    """Each plot's traits are nearly the same on every date, and so give the plot away."""
    random = np.random.default_rng(seed)
    traits = random.normal(size=(plots, len(FEATURES)))
    harvest = signal * traits[:, 0] + random.normal(size=plots)
    harvest = np.clip(5 + 2 * harvest / harvest.std(), 1, 9).round() if score else 50 + harvest
    plot, day = np.indices((plots, dates)).reshape(2, -1)
    values = 10 + traits[plot] + random.normal(0, 0.05, (len(plot), len(FEATURES)))
    return pl.DataFrame(values, FEATURES).with_columns(
        plot=101 + plot,
        date=pl.Series([date(2024, 5, 1) + timedelta(7 * int(each)) for each in day]),
        harvest=harvest.round(2)[plot],
    )


def biplot(table, features=FEATURES, **inputs):
    inputs = {"n_clusters": 1, "n_epochs": 20, "outputs": ["regression", "model"]} | inputs
    made = cropline.run(
        "local-biplot", dataset=table, target="harvest", features=features, **inputs
    )
    return made | {"verdict": made["summary"]["best_model"], "table": made["regression"]}


def growth(table, features=FEATURES, **inputs):
    inputs |= {"predictors": features, "n_folds": 5, "outputs": ["table", "model"]}
    made = cropline.run("growth-model", dataset=table, target="harvest", **inputs)
    return made | {"verdict": made["summary"]}


def trees(process, table, features=FEATURES, **inputs):
    outputs = ["table", "model"] if process == "phenology-model" else ["table"]
    inputs |= {"features": features, "n_trees": 10, "outputs": outputs}
    made = cropline.run(process, dataset=table, target="harvest", **inputs)
    return made | {"verdict": made["summary"]}


def groups(table, **inputs):
    return trees("feature-groups", table, **inputs)


def stages(table, **inputs):
    return trees("phenology-model", table, **inputs)


FITS = [biplot, growth, groups, stages]
every_fit = pytest.mark.parametrize("fit", FITS)
LAYOUTS = {
    "headed": lambda table: table,
    "renamed": lambda table: table.rename({"plot": "Parzelle"}),
    "no ids": lambda table: table.drop("plot", "date"),
    "nested": lambda table: table.with_columns(
        farm=pl.col("plot") % 6, no=pl.col("plot") // 6
    ).drop("plot"),
    "plants": lambda table: (
        table.rename({"plot": "u"}).with_columns(plant=pl.col("date").rank("dense")).drop("date")
    ),
}


@every_fit
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", SEEDS)
def test_noise_never_looks_predictable(fit, layout, seed):
    made = fit(LAYOUTS[layout](flights(seed)))
    assert made["verdict"]["beats_mean"] is False
    assert "not recommended" in made["summary"]["findings"][0]


@every_fit
@pytest.mark.parametrize("layout", ["renamed", "nested", "plants"])
def test_a_repeated_score_is_found_by_its_ids(fit, layout):
    assert fit(LAYOUTS[layout](flights(5, score=True)))["verdict"]["beats_mean"] is False


@every_fit
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_real_signal_is_recommended(fit, layout):
    made = fit(LAYOUTS[layout](flights(7, signal=2)))
    assert made["verdict"]["beats_mean"] is True
    assert "not recommended" not in " ".join(made["summary"]["findings"])


@pytest.mark.parametrize("fit", [groups, stages])
def test_shuffled_folds_still_keep_copies_of_a_measurement_together(fit):
    assert fit(flights(0).drop("plot"), folds="random")["verdict"]["beats_mean"] is False


@every_fit
def test_a_unit_is_found_where_the_target_varies_within_it(fit):
    table = flights(1).rename({"plot": "u"})
    wobble = np.random.default_rng(0).normal(0, 0.2, table.height)
    made = fit(table.with_columns(pl.col("harvest") + wobble + pl.col("date").rank("dense") / 2))
    assert made["verdict"].get("held_out", made["verdict"].get("fold_group")) == "u"


UNIT = pl.col("plot") - 101
DESIGNS = {
    "blocks of unequal size": {"block": UNIT // 8, "treatment": UNIT % 8},
    "site, row and column": {"site": UNIT // 20, "row": UNIT % 20 // 5, "column": UNIT % 5},
    "plots numbered in each field": {"field": UNIT, "plot": pl.col("date").rank("dense")},
    "coordinates": {"lat": 52.1 + UNIT // 10 / 1e4, "lon": 5.1 + UNIT % 10 / 1e4},
    "ids on their first rows": {"u": pl.when(UNIT.is_first_distinct()).then(UNIT)},
    "ids with and without zeros": {
        "u": UNIT.cast(str).str.zfill(3 * (pl.col("date").rank("dense") % 2))
    },
}


@every_fit
@pytest.mark.parametrize("design", DESIGNS)
def test_a_unit_that_is_rated_again_is_found_however_it_is_named(fit, design):
    table = flights(6, score=True)
    wobble = np.random.default_rng(0).choice([-1, 0, 0, 1], table.height)
    ids = table.select(**DESIGNS[design])
    table = table.select(*FEATURES, (pl.col("harvest") + wobble).clip(1, 9)).hstack(ids)
    assert fit(table)["verdict"]["beats_mean"] is False


@pytest.mark.parametrize("seed", SEEDS)
def test_a_few_pots_that_were_read_daily_are_a_few_units(seed):
    table = flights(seed, plots=8, dates=12).rename({"plot": "pot"})
    wobble = np.random.default_rng(seed).normal(0, 0.2, table.height)
    assert biplot(table.with_columns(pl.col("harvest") + wobble))["verdict"]["held_out"] == "pot"


def test_treatments_that_differ_are_no_units():
    table, rate = flights(0, dates=1, plots=120).drop("plot"), np.arange(120) % 6
    table = table.with_columns(pl.col("harvest") + rate, pl.col("ndvi") + rate, rate=rate)
    assert biplot(table)["verdict"]["held_out"] in (None, "value of harvest")


@every_fit
def test_another_name_for_the_same_units_changes_no_number(fit):
    table = flights(2, signal=1).rename({"plot": "u"})
    other = table.with_columns(a=(pl.col("u") * 37 % 101).cast(str) + "x")
    first, second = (fit(each)["table"].select(pl.selectors.float()) for each in (table, other))
    assert_frame_equal(first, second, rel_tol=1e-9)


def test_the_headline_never_sets_a_negative_r2_beside_a_small_error():
    # Brownlee's 21 rows: a fold of four may have next to no variance to explain.
    table = stackloss.load_pandas().data.rename(columns={"STACKLOSS": "harvest"})
    made = biplot(table, ["AIRFLOW", "WATERTEMP"])
    best, headline = made["verdict"], made["summary"]["findings"][-1]
    assert best["beats_mean"] and best["r2_mean"] < 0
    assert "typical error" in headline and "R²" not in headline


@every_fit
@pytest.mark.parametrize("score", [False, True])
@pytest.mark.parametrize("dates", [1, 3])
def test_row_order_heading_case_and_unused_columns_change_no_number(fit, score, dates):
    table, random = flights(2, signal=1, score=score, dates=dates), np.random.default_rng(0)
    other = table.with_columns(
        remark=pl.Series(random.choice(["", "lodged", "weeds"], table.height)),
        tillers=random.poisson(20, table.height),
        moisture=random.normal(size=table.height),
    )
    other = other.select(other.columns[::-1]).rename(str.swapcase)[random.permutation(table.height)]
    first, second = (fit(each)["table"].select(pl.selectors.numeric()) for each in (table, other))
    assert_frame_equal(first, second, rel_tol=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("inputs", [{}, {"fold_group": "plot"}])
def test_time_adds_to_the_units(seed, inputs):
    best = biplot(flights(seed), time="date", **inputs)["verdict"]
    assert (best["held_out"], best["also_held_out"]) == ("plot", "date")
    assert best["beats_mean"] is False


@every_fit
@pytest.mark.parametrize("layout", ["headed", "renamed"])
def test_a_fold_group_across_the_copies_is_refused(fit, layout):
    with pytest.raises(BadInput, match="would predict each other"):
        fit(LAYOUTS[layout](flights(0)), fold_group="date")


@every_fit
def test_several_columns_name_one_unit(fit):
    made = fit(LAYOUTS["nested"](flights(0)), fold_group=["farm", "no"])
    assert made["verdict"].get("held_out", made["verdict"].get("fold_group")) == "farm + no"


@pytest.mark.parametrize(
    "steps", [np.arange(1, 10), [1, 1.8, 2, 3, 5, 5.4, 7, 9], [0, 1, 5, 25, 50]]
)
def test_a_score_is_no_measurement(steps):
    table, shares = flights(0, dates=1, plots=300).drop("plot"), np.arange(1.0, len(steps) + 1)
    scores = np.random.default_rng(0).choice(steps, 300, p=shares / shares.sum())
    assert biplot(table.with_columns(harvest=scores))["verdict"]["folds"] == "shuffled"


def test_a_floor_of_zeros_is_not_held_out_as_one_unit():
    table = flights(0, dates=1, plots=300).drop("plot")
    disease = (pl.col("ndvi") - 10).clip(0) * 20
    assert biplot(table.with_columns(harvest=disease))["verdict"]["r2_mean"] > 0.9


def test_ratings_with_nothing_to_go_by_are_a_question():
    table = flights(0, dates=1).drop("plot").with_columns(Ort=pl.Series(["a", "b", "c"] * 20))
    with pytest.raises(AmbiguousInput) as asked:
        stages(table)
    found = [stages(table, **each.inputs)["summary"] for each in asked.value.question.choices]
    # Equal harvests stay together even among shuffled rows, though here they are equal by chance.
    assert [summary["fold_group"] for summary in found] == ["Ort", "value of harvest"]


@pytest.mark.parametrize("fit", [biplot, growth, stages])
def test_predict_repeats_the_verdict(fit):
    table = flights(0)
    made = cropline.run("predict", model=fit(table)["model"], dataset=table, outputs=["table"])
    assert "do not rely" in made["summary"]["findings"][0]


@pytest.mark.parametrize("fit", [biplot, stages])
def test_intervals_cover_new_plots_as_often_as_they_claim(fit):
    table = flights(3, signal=2, plots=2300, dates=2).drop("plot")
    model, new = fit(table[:600])["model"], table[600:]
    found = cropline.run("predict", model=model, dataset=new, outputs=["table"])["table"]
    assert 0.92 < new["harvest"].is_between(found["lower"], found["upper"]).mean() < 0.98


@pytest.mark.parametrize("seed", SEEDS)
def test_a_threshold_curve_through_noise_is_not_recommended(seed):
    random = np.random.default_rng(seed)
    noise = pl.DataFrame({"position": np.arange(8), "threshold": random.normal(30, 5, 8)})
    repeated = pl.concat([noise] * 5)

    def curve(table):
        return cropline.run("threshold-curve", dataset=table, degree=5, outputs=["table"])[
            "summary"
        ]

    assert "not recommended" in curve(repeated)["findings"][0]
    assert curve(repeated[random.permutation(40)]) == curve(repeated)
    assert curve(repeated.with_columns(pl.col("threshold") + 20 * pl.col("position")))["beats_mean"]


@pytest.mark.parametrize("n_features", [2, 3, 4, 5, 6])
@pytest.mark.parametrize("real", ["a_first", "z_last"])
def test_a_small_search_finds_the_real_predictor(n_features, real):
    random = np.random.default_rng(n_features)
    values = random.normal(size=(120, n_features))
    names = [real, *"bcdef"[: n_features - 1]]
    # A bend, which a correlation would miss.
    table = pl.DataFrame(values, names).with_columns(
        harvest=np.abs(values[:, 0]) + random.normal(0, 0.05, 120), site=np.arange(120) % 6
    )
    summary = groups(table, features=sorted(names), fold_group="site")["summary"]
    assert summary["core"] == summary["G1"] == summary["G2"] == [real]


def test_renaming_features_renames_the_groups_and_no_more():
    table, names = flights(4, signal=1), dict(zip(FEATURES, "dcba", strict=True))
    first = groups(table, group_size=3)["summary"]
    second = groups(table.rename(names), features=list("abcd"), group_size=3)["summary"]
    assert first["rmse"] == second["rmse"]
    assert all([names[name] for name in first[g]] == second[g] for g in ("G1", "G2", "G3", "G5"))


def test_given_subsets_that_tie_go_by_their_errors_and_not_by_name():
    subsets = pl.DataFrame({"features": ["a;m", "m;z", "a;b", "b;z"], "rmse": [2.0, 1.0, 4.0, 3.0]})
    made = cropline.run("feature-groups", scored_subsets=subsets, group_size=2, outputs=["table"])
    assert made["summary"]["G2"] == ["m", "z"]
