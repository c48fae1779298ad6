import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score

import cropline
from cropline.errors import BadInput
from cropline.files import MemoryFile
from cropline.formats.models import StoredModel, read_model, write_model
from cropline.formats.regression_models import load_regression
from cropline.processes import steps
from cropline.processes.local_biplot import regressions
from cropline.processes.local_biplot.declaration import LOCAL_BIPLOT
from cropline_cli.examples import trial
from tests.support.reports import is_legible

TABLES = [name for name, output in LOCAL_BIPLOT.outputs.items() if output.kind == "table"]


def table(rows=60, features=4, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, features))
    frame = pl.DataFrame(values, schema=[f"f{k}" for k in range(features)])
    return frame.with_columns(score=10 + 3 * values[:, 0] + random.normal(0, 0.1, rows))


def run(frame, **inputs):
    defaults = {"features": "f*", "target": "score", "outputs": TABLES}
    return cropline.run("local-biplot", dataset=frame, **(defaults | inputs))


def warned(result, words):
    return any(words in warning for warning in result["summary"]["warnings"])


def test_planted_clouds_are_recovered_each_with_its_own_pair():
    random, pairs, clouds = np.random.default_rng(0), [(0, 1), (2, 3), (1, 4)], []
    for number, (first, second) in enumerate(pairs):
        covariance = np.eye(5)
        covariance[first, second] = covariance[second, first] = 0.95
        clouds.append(random.multivariate_normal(12 * np.eye(5)[number], covariance, 500))
    frame = pl.DataFrame(np.vstack(clouds), schema=[f"f{k}" for k in range(5)])
    result = run(frame, target=None, n_clusters=3)
    assert adjusted_rand_score(np.repeat([0, 1, 2], 500), result["table"]["cluster"]) == 1
    for number, (first, second) in zip(result["table"]["cluster"][::500], pairs, strict=True):
        found = result["correlations"].filter(subset=str(number))
        strongest = found.sort(pl.col("pearson").abs()).row(-1, named=True)
        assert (strongest["feature_a"], strongest["feature_b"]) == (f"f{first}", f"f{second}")
        assert strongest["biplot"] > 0.99


def test_the_example_gives_every_output_and_tells_its_story(tmp_path):
    reports = []
    result = cropline.run(
        "local-biplot",
        dataset=trial.write_example(tmp_path),
        progress=lambda fraction, message="": reports.append(fraction),
        **trial.INPUTS,
    )
    assert list(result) == [name for name in LOCAL_BIPLOT.all_outputs if name != "adjustments"]
    assert next(iter(result["summary"]["closest_to_target"])) == "CWSI"
    assert result["summary"]["best_model"]["held_out"] == "plot"
    assert result["report"].count("<img") == 5
    assert is_legible(result)
    headings = {name for output in TABLES for name in result[output].columns}
    plain = {
        "feature",
        "group",
        "model",
        "reason",
        *pl.read_csv(trial.write_example(tmp_path)).columns,
    }
    assert headings - plain <= set(LOCAL_BIPLOT.terms)
    clusters, features, prediction = result["summary"]["findings"]
    assert clusters.startswith("The 648 samples were split into 4 clusters")
    assert features.startswith("The features that follow yield_t_ha most closely are CWSI")
    assert "yield_t_ha for an unseen plot on an unseen date with a typical error" in prediction
    assert len(set(reports)) > 100
    assert np.diff(reports).min() > -1e-9


def test_results_do_not_depend_on_shards_or_on_travelling_between_workers(monkeypatch):
    frame = table().with_columns(plot=np.arange(60) // 3)
    whole = run(frame, fold_group="plot", outputs=None)
    monkeypatch.setattr(regressions, "SHARD_SECONDS", 1e-9)
    run_here = steps.run_here
    monkeypatch.setattr(
        steps, "run_here", lambda w, *r: run_here(pickle.loads(pickle.dumps(w)), *r)
    )
    split = run(frame, fold_group="plot", outputs=None)
    for name in TABLES:
        assert_frame_equal(whole[name], split[name], check_exact=True)
    assert whole["report"] == split["report"]


def test_duplicates_share_a_point_and_row_order_does_not_move_it():
    frame = pl.concat([table(20)] * 10).with_row_index("id")
    first = run(frame, keep="id")
    assert first["table"]["x", "y"].n_unique() == 20
    assert first["summary"]["best_model"]["folds"] == "grouped"
    shuffled = run(frame.sample(fraction=1, shuffle=True, seed=1), keep="id", outputs=["table"])
    assert_frame_equal(shuffled["table"].sort("id")["x", "y"], first["table"]["x", "y"])
    assert (
        adjusted_rand_score(shuffled["table"].sort("id")["cluster"], first["table"]["cluster"]) == 1
    )
    assert not run(frame, seed=1, outputs=["table"])["table"]["x"].equals(first["table"]["x"])


@pytest.mark.parametrize(
    ("name", "fold_group", "noise"),
    [("unit", "unit", 0.01), ("Plot", None, 0.01), ("unit", None, 0)],
)
def test_grouped_folds_expose_a_model_that_only_recognises_plots(name, fold_group, noise):
    random = np.random.default_rng(0)
    plots = table(30).with_columns(score=random.normal(size=30)).with_row_index(name)
    frame = pl.concat([plots] * 6).with_columns(pl.col("f0") + random.normal(0, noise, 180))
    result = run(frame, fold_group=fold_group, n_clusters=1)
    forest = result["regression"].filter(subset="all", model="forest").row(0, named=True)
    assert forest["r2_mean"] > 0.9
    assert result["summary"]["best_model"]["r2_mean"] < 0.1


@pytest.mark.parametrize(
    ("frame", "inputs", "warning"),
    [
        (table(10), {"n_clusters": 10}, "No arrows for clusters 1, 2"),
        (table(12, 80), {}, "unreliable"),
        (table().with_columns(f1=5), {}, "constant: 'f1'"),
        (table().with_columns(f1=pl.lit(None, pl.Float64)), {}, "empty or constant: 'f1'"),
        (table().with_columns(score=1), {}, "No regression for all rows"),
        (table(30, 2).with_columns(f1=2 * pl.col("f0")), {}, "No arrows for all rows"),
        (table().with_columns(f1=1000 * pl.col("score")), {}, "'f1' may be the target"),
        (table(), {"include_target": True}, "helped to shape the map"),
        (table().with_row_index("id"), {"group": "id", "time": "id", "n_clusters": 12}, "10 rows"),
        (table().with_columns(table()["f1"].scatter(6, 4321)), {}, "'f1' (4321 in row 7)"),
        (table(30), {"max_arrows": 1}, "unsteady"),
    ],
)
def test_awkward_tables_give_a_whole_report(frame, inputs, warning):
    result = run(frame, outputs=None, **inputs)
    assert result["table"].height == frame.height
    assert warned(result, warning)
    assert is_legible(result)
    findings = result["summary"]["findings"]
    assert len(findings) in (2, 3) and all(len(each.split()) <= 40 for each in findings)
    assert any(f"The {frame.height} samples were split into" in each for each in findings)
    assert "nan" not in result["report"].split('class="findings"')[1].split("</div>")[0]


def test_an_included_target_has_an_arrow_but_is_no_predictor():
    result = run(table(), include_target=True)
    assert "score" in result["arrows"]["feature"]
    assert "score" not in result["importances"]["feature"]


def test_dropped_rows_keep_their_numbers():
    frame = table()
    frame[2, "score"], frame[2, "f0"], frame[5, "f1"] = None, None, float("inf")
    result = run(frame)
    assert result["dropped"].rows() == [(3, "missing_target"), (6, "missing_feature")]
    assert result["table"]["input_row"].to_list()[:5] == [1, 2, 4, 5, 7]
    assert result["table"]["score"].equals(frame["score"].gather(result["table"]["input_row"] - 1))


def test_codes_for_no_data_count_as_empty_cells():
    frame = table().with_columns(f2=(pl.col("f2") * 100 + 900).round(), f3=pl.col("f3").abs() * 99)
    frame[2, "score"], frame[5, "f1"], frame[7, "f2"], frame[9, "f3"] = 9999, -9999, 999, -99
    result = run(frame, suspect_values={"score": "missing"})
    assert result["dropped"]["input_row"].to_list() == [3, 6, 10]  # 999 is an ordinary f2
    assert warned(result, "-9999 in 'f1' (row 6); -99 in 'f3' (row 10); 9999 in 'score' (row 3)")


GAPS = table().with_columns(f2=pl.when(pl.col("f0") > 0).then("f2"))
HALF = table().with_columns(site=pl.when(pl.col("f0") > 0).then(pl.lit("north")))


@pytest.mark.parametrize(
    ("frame", "inputs", "cause"),
    [
        (table(20, 1).with_row_index("plot"), {"features": None}, "Nor do 'plot'"),
        (table(), {"target": "scor"}, "found 'score'"),
        (HALF, {"target": "site"}, "must hold numbers"),
        (table(), {"features": ["f0", "score"]}, "at least 2 features"),
        (table(9), {}, "at least 10 rows"),
        (table(10), {"n_clusters": 11}, "only 10 rows"),
        (pl.concat([table(5)] * 4), {}, "10 different rows"),
        (pl.concat([table(10)] * 4), {"n_clusters": 11}, "only 10 rows differ"),
        (table(20, 2).with_columns(f0=1), {}, "2 features that vary"),
        (table().with_columns(f1="score"), {}, "'f1' is identical to the target"),
        (
            table().with_columns(f1=pl.lit(None, pl.Float64)),
            {"features": "f*,f1"},
            "no values in 'f1'",
        ),
        (table().with_columns(pl.col("f1") * 1e300), {}, "too large to be a measurement"),
        (GAPS, {"features": "f*,f2"}, r"'f2' \(\d+\).*max_row_loss"),
        (HALF, {"fold_group": "site"}, "'site' is empty"),
        (HALF.with_columns(site=1), {"fold_group": "site"}, "the same 'site'"),
        (table().with_row_index("id"), {"labels": "id"}, "60 different values"),
        (table(), {"target": None, "include_target": True}, "needs a 'target'"),
    ],
)
def test_refusals_name_the_cause(frame, inputs, cause):
    with pytest.raises(BadInput, match=cause):
        run(frame, **inputs)


def test_a_large_loss_of_rows_can_be_accepted():
    assert run(GAPS, max_row_loss=0.7)["summary"]["rows"] == GAPS["f2"].count()


def test_columns_with_a_role_are_not_features():
    frame = table().with_columns(plot=np.arange(60), day=np.arange(60) % 3, block=np.arange(60) % 2)
    result = run(frame, features=None, exclude="block", keep="plot", time="day", outputs=["table"])
    assert result["provenance"]["parameters"]["features"] == ["f0", "f1", "f2", "f3"]


@pytest.mark.parametrize(
    ("labels", "numbers"), [(["b", "a", "a"], [2, 1, 1]), ([1, 2, 2], [1, 2, 2])]
)
def test_a_users_partition_replaces_k_means(labels, numbers):
    result = run(table().with_columns(kind=pl.Series(labels * 20)), labels="kind")
    assert result["table"]["cluster"].to_list() == numbers * 20
    named = dict(result["clusters"]["cluster", "label"].rows())
    assert [named[number] for number in numbers] == list(map(str, labels))


def test_groups_get_their_own_correlations():
    frame = HALF.with_columns(score=pl.col("f1") * pl.col("f0").sign())
    frame[int(frame["site"].is_not_null().arg_max()), "site"] = "North."
    found = run(frame, group="site", label_case="ignore")["feature_target"].filter(
        subset="all", feature="f1"
    )
    assert found["group"].to_list() == ["(all)", "north", "(blank)"]
    assert found["n"].to_list() == [60, HALF["site"].count(), HALF["site"].null_count()]
    expected = [np.corrcoef(frame["f1"], frame["score"])[0, 1], 1, -1]
    assert found["pearson"].to_list() == pytest.approx(expected)


@pytest.mark.parametrize("role", ["target", "group", "time", "fold_group", "labels", "keep"])
def test_a_name_that_looks_like_a_pattern_can_have_any_role(role):
    frame = table().hstack([pl.Series("^a$", [1, 2, 3] * 20)])
    assert run(frame, **{role: "^a$"})["table"]["^a$"].to_list() == [1, 2, 3] * 20


def test_a_users_text_stays_text():
    names = {"f0": "<script>", "f1": "$x^$", "f2": "叶面积", "f3": "^a$", "score": "y"}
    frame = table().rename(names).with_columns(x=np.arange(60), cluster=pl.lit("=1+1"))
    frame = frame.hstack([pl.Series("*", ["_a", "b"] * 30)])
    features = list(names.values())[:4]
    result = run(
        frame, features=features, target="y", keep=["x", "cluster"], time="*", outputs=None
    )
    assert result["table"]["x_input"].to_list() == list(range(60))
    assert {"cluster_input", "y_input", "*"} < set(result["table"].columns)
    assert result["relevance"]["feature"][:4].to_list() == features
    assert "<script>" not in result["report"]
    svg = result["biplot_figure"].svg.decode()
    assert all(name in svg for name in ("&lt;script&gt;", "$x^$", "叶面积"))


@pytest.mark.parametrize(
    ("rule", "algorithm"),
    [(3 * pl.col("f0") - pl.col("f1") + 10, "linear"), (pl.col("f0").sign(), "forest")],
)
def test_the_stored_model_predicts_in_the_users_units(rule, algorithm):
    known, new = (
        table(200, seed=seed).with_columns(score=rule).with_columns(pl.col("f0") * 50 + 900)
        for seed in (0, 1)
    )
    model = run(known, outputs=["model"])["model"]
    assert model.meta["algorithm"] == algorithm
    rows = new.drop("score").to_numpy(writable=True)
    rows[0, 3] = np.nan
    predicted = load_regression(read_model(MemoryFile("m", write_model(model)))).predict(rows)
    assert np.isnan(predicted[0])
    assert abs(predicted - new["score"].to_numpy())[1:].mean() < 0.05
    for damaged in (
        StoredModel(model.kind, model.meta, {}),
        StoredModel(model.kind, model.meta | {"ranges": [[1, 1]] * 4}, model.arrays),
    ):
        with pytest.raises(BadInput, match="damaged"):
            load_regression(damaged)


def test_cancelling_stops_the_layout():
    class Cancelled(Exception):
        pass

    def progress(fraction, message=""):
        if message == "Laying out the map" and fraction > 0.14:
            raise Cancelled

    with pytest.raises(Cancelled):
        run(table(1000), n_epochs=2000, progress=progress)


def test_the_declaration_and_the_models_meta_load_nothing_heavy():
    probe = """
import sys, cropline.processes.local_biplot.declaration, cropline.formats.regression_models
assert not {"umap", "numba", "sklearn", "scipy", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", probe], check=True)
