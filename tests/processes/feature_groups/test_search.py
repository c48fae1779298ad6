"""`feature-groups` on a table."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn.feature_selection import f_regression

import cropline
from cropline.errors import BadInput
from cropline.processes.feature_groups import searching
from cropline.processes.feature_groups.declaration import FEATURE_GROUPS
from cropline_cli.examples.phenology import CAUSES, SEARCH_INPUTS

NUMBERS = ["table", "subsets", "slices", "distribution"]


def search(table, outputs=NUMBERS, **inputs):
    return cropline.run("feature-groups", dataset=table, outputs=outputs, **inputs)


def planted(rows=120, columns=6, sites=12):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (rows, columns))
    y = 3 * x[:, 0] + 4 * np.abs(x[:, 1]) + 2 * x[:, 2] + x[:, 3] + rng.normal(0, 0.1, rows)
    named = {f"x{k:02}": column for k, column in enumerate(x.T)}
    return pl.DataFrame({**named, "y": y, "site": np.arange(rows) % sites})


PLAIN = {"target": "y", "exclude": [], "fold_group": "site", "n_trees": 10}
WIDE = PLAIN | {"max_size": 5, "group_size": 3, "n_trees": 24, "holdout": False}


@pytest.fixture(scope="module")
def story(grove_table):
    return cropline.run("feature-groups", dataset=grove_table, **SEARCH_INPUTS)


@pytest.fixture(scope="module")
def exhaustive():
    return search(planted(columns=18), **WIDE, search="exhaustive")


def test_planted_features_make_the_core(story):
    summary = story["summary"]
    assert set(summary["core"]) == set(CAUSES)
    assert (summary["search"], summary["n_subsets"], summary["n_scored"]) == (
        "exhaustive",
        582,
        582,
    )
    assert summary["mandatory"] == ["doy"]
    assert not story["subsets"]["features"].str.contains("doy").any()
    assert summary["rmse"]["G1"] < 0.7 * summary["rmse"]["baseline"]
    assert summary["unit"] == "steps between bbch codes"
    assert story["table"]["group"].to_list() == ["G1", "G2", "G3", "G4", "G5"]
    assert story.keys() == FEATURE_GROUPS.all_outputs.keys() - {"adjustments"}
    assert story["report"].count("data:image/png") == 7


def test_the_tables_agree_with_each_other(story, grove_table):
    summary, table, repeats = story["summary"], story["table"], story["repeats"]
    assert repeats.height == 20
    assert table["rmse"].to_list() == pytest.approx([repeats[g].mean() for g in table["group"]])
    listed = story["subsets"].filter(features=";".join(sorted(summary["G1"])))
    assert listed["rmse"].item() == table["search_rmse"][0]
    assert story["histograms"].filter(subsets="all")["count"].sum() == 582
    searched = grove_table.filter(~pl.col("site_season").is_in(summary["holdout_groups"]))
    assert (len(summary["holdout_groups"]), searched.height) == (8, 320)
    names = SEARCH_INPUTS["features"]
    steps = np.unique(grove_table["bbch"]).searchsorted(searched["bbch"])
    f_values, _ = f_regression(searched[names].to_numpy(), steps)
    assert summary["G3"] == [names[k] for k in np.argsort(-f_values)[:4]]
    r = story["correlations"].filter(feature="gdd", other="lat")["r"].item()
    assert r == pytest.approx(np.corrcoef(searched["gdd"], searched["lat"])[0, 1], abs=1e-6)


def test_scored_subsets_can_come_back_in(story):
    retained = story["subsets"].filter("retained")
    again = cropline.run("feature-groups", scored_subsets=retained, group_size=4, outputs=["table"])
    assert [again["summary"][g] for g in ("G1", "G2")] == [
        story["summary"][g] for g in ("G1", "G2")
    ]


def test_the_default_core_is_one_that_good_subsets_hold(wheat):
    table = cropline.run("phenology-features", **wheat, fill_gaps=True)["table"]
    inputs = {"target": "bbch", "exclude": ["point_id", "published*"]}
    summary = search(table, **inputs)["summary"]
    assert summary["n_with_core"] > 0
    assert {len(summary[f"G{k}"]) for k in range(1, 6)} == {summary["group_size"]}
    forced = search(table, ["groups_histogram"], **inputs, group_size=6, seed=1)
    assert (len(forced["summary"]["G1"]), forced["summary"]["n_with_core"]) == (6, 0)
    assert b"None holds the core" in forced["groups_histogram"].svg


def test_the_holdout_has_no_part_in_the_choice():
    table = planted()
    first = search(table, **PLAIN)
    aside = pl.col("site").cast(str).is_in(first["summary"]["holdout_groups"])
    second = search(table.with_columns(y=pl.when(aside).then(-pl.col("y")).otherwise("y")), **PLAIN)
    np.testing.assert_allclose(first["subsets"]["rmse"], second["subsets"]["rmse"], rtol=0.05)
    assert first["summary"]["G1"][:3] == second["summary"]["G1"][:3]
    assert (second["table"]["holdout_rmse"] > 2 * first["table"]["holdout_rmse"]).all()
    assert search(planted(sites=9), **PLAIN)["summary"]["holdout_rmse"] is None


def test_mutual_information_and_forward_selection_see_a_curve():
    summary = search(planted(400), **PLAIN, group_size=3)["summary"]
    assert "x01" not in summary["G3"]
    assert "x01" in summary["G4"]
    assert summary["G5"] == ["x00", "x01", "x02"]


@pytest.mark.parametrize("method", ["halving", "surrogate"])
def test_a_shortcut_finds_the_best_subsets(exhaustive, method):
    made = search(planted(columns=18), **WIDE, search=method, sample_size=1700)
    summary, every, found = made["summary"], exhaustive["subsets"], made["subsets"]
    assert summary["n_subsets"] == every.height == 12_444
    assert summary["n_scored"] == found.height < every.height / 4
    assert every.head(125)["features"].is_in(found["features"].implode()).mean() >= 0.95
    assert summary["estimated_recall"] >= 0.95
    assert set(summary["core"]) == set(exhaustive["summary"]["core"]) == {"x00", "x01", "x02"}
    # Only scores of the full forest are ever listed.
    both = found.join(every, on="features")
    assert both["rmse"].equals(both["rmse_right"], check_names=False)
    assert made["slices"]["available"].to_list() == [False] * 3 + [True] * 3
    # The rest is described from the uniform sample, not from the subsets that were favoured.
    estimate, truth = (m["distribution"].row(0, named=True) for m in (made, exhaustive))
    assert estimate["count"] == truth["count"]
    assert estimate["rmse_mean"] == pytest.approx(truth["rmse_mean"], rel=0.03)
    assert found["rmse"].mean() < 0.97 * truth["rmse_mean"]


def test_halving_keeps_more_where_subsets_differ_little():
    table = planted(60, columns=12).with_columns(y=np.random.default_rng(1).normal(size=60))
    inputs = PLAIN | {"n_trees": 60, "holdout": False}
    best = search(table, **inputs)["subsets"]["features"].head(40)
    made = search(table, **inputs, search="halving")
    assert best.is_in(made["subsets"]["features"].implode()).mean() >= 0.95
    assert made["summary"]["estimated_recall"] >= 0.95
    assert 0.1 < made["summary"]["n_scored"] / made["summary"]["n_subsets"] < 0.9
    capped = search(table, **inputs, search="halving", max_minutes=0.005)["summary"]
    assert "may have found only" in capped["warnings"][0]


def test_the_surrogate_widens_when_it_cannot_tell_and_says_when_it_may_not():
    noise = planted(40, columns=12).with_columns(y=np.random.default_rng(1).normal(size=40))
    inputs = PLAIN | {"search": "surrogate", "sample_size": 300, "n_trees": 1}
    assert search(noise, **inputs)["summary"]["n_scored"] > 0.25 * 3223
    capped = search(noise, **inputs, max_minutes=0.00033)["summary"]
    assert capped["estimated_recall"] < 0.95
    assert "may have found only" in capped["warnings"][0]


@pytest.mark.parametrize("method", ["halving", "surrogate"])
def test_subsets_that_all_tie_do_not_break_the_budget(method):
    table = planted(40, columns=12).with_columns(doy=pl.col("site") % 2 + 1, y=pl.col("site") % 2)
    inputs = PLAIN | {"search": method, "sample_size": 300, "n_trees": 1}
    summary = search(table, **inputs, max_minutes=0.00033)["summary"]
    assert summary["best_search_rmse"] == 0
    assert summary["n_scored"] < summary["n_subsets"] * 0.9


@pytest.mark.parametrize("method", ["exhaustive", "halving", "surrogate"])
def test_neither_shards_nor_column_order_change_the_result(monkeypatch, method):
    table, inputs = planted(60, columns=10), PLAIN | {"search": method, "sample_size": 200}
    whole, messages = search(table, **inputs), []
    monkeypatch.setattr(searching, "SHARD_SECONDS", 0.003)
    sharded = search(table[:, ::-1], **inputs, progress=lambda *report: messages.append(report))
    assert all(whole[name].equals(sharded[name]) for name in NUMBERS)
    done = [report[0] for report in messages]
    assert np.diff(done).min() > -1e-9
    assert len({r for r in messages if re.search(r"\d+ of \d+; about \d+ s left", str(r))}) > 3


def test_gaps_constants_and_odd_names():
    odd = {
        "x00": "^a$",
        "x01": "*",
        "x02": "<i>$x$穂",
        "x03": "feature",
        "y": "rmse",
        "site": "^s$",
    }
    table = planted().with_columns(flat=1.5, void=pl.lit(None, pl.Float64))
    table = table.with_columns(table["x04"].scatter([3, 5], None)).rename(odd)
    inputs = PLAIN | {"target": "rmse", "fold_group": "^s$", "group_size": 3}
    made = search(table, None, **inputs)
    assert set(made["summary"]["G1"]) == {"^a$", "*", "<i>$x$穂"}
    assert made["summary"]["warnings"][:2] == [
        "Rows left out for empty cells: 2 (rows 4, 6), in 'x04' (2).",
        "Left out for being empty or constant: 'flat'.",
    ]
    assert "<i>" not in made["report"]


def test_the_paper_s_weights_are_refused_before_a_long_search():
    table, reports = planted(columns=20).with_columns(pl.col("y") * 100), []
    with pytest.raises(BadInput, match="would not be positive"):
        search(table, **PLAIN, weights="paper", progress=lambda *report: reports.append(report))
    assert "Scoring" not in str(reports)


def test_two_candidates_and_shuffled_rows():
    summary = search(planted(), target="y", features=["x00", "x05"], folds="random")["summary"]
    assert (summary["n_subsets"], summary["group_size"], summary["G5"]) == (3, 1, ["x00"])
    assert summary["holdout_rmse"] is None
    assert "shuffled rows" in summary["warnings"][0]


def test_a_search_beyond_the_budget_is_refused_before_any_work():
    table, reports = planted(750, columns=27), []
    inputs = PLAIN | {"n_trees": 100, "progress": lambda *report: reports.append(report)}
    with pytest.raises(BadInput) as refusal:
        search(table, **inputs, search="exhaustive")
    for part in ("1,285,245 subsets", "budget of 120 min", "search=surrogate", "'max_size' to 6"):
        assert part in str(refusal.value)
    with pytest.raises(BadInput, match=r"limit of 25,000,000 subsets.*keep \d\d candidates"):
        search(planted(columns=300), **inputs)
    assert not reports


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fold_group": None}, "Give 'fold_group'.*folds=random"),
        ({"folds": "random"}, "not both"),
        ({"target": None}, "Give 'target'"),
        ({"exclude": None}, "Give 'features'"),
        ({"features": ["x00"]}, "there are 1"),
        ({"mandatory": ["y"]}, "'y' is the target"),
        ({"min_size": 5, "max_size": 4}, "'min_size' is above"),
        ({"dataset": planted(columns=16), "max_size": 16, "max_rule_size": 7}, "'max_rule_size'"),
        ({"min_size": 7}, "there are 6 candidates"),
        ({"scored_subsets": planted()}, "either 'dataset'"),
        ({"dataset": planted(sites=1)}, "every usable row has the same 'site'"),
        ({"dataset": planted(8)}, "At least 10 complete rows"),
        ({"dataset": planted().with_columns(y=2)}, "nothing to predict"),
        (
            {"dataset": planted().with_columns(x01=pl.when(pl.col("x00") > 0.5).then("x01"))},
            "They are in 'x01'",
        ),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(BadInput, match=message):
        cropline.run("feature-groups", **{"dataset": planted(), **PLAIN} | change)
