import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cropline
from cropline.errors import BadInput
from cropline.files import MemoryFile
from cropline.formats.growth_models import load_growth_model
from cropline.formats.models import StoredModel, write_model
from cropline.methods.growth.names import CLASSIFIERS
from cropline.methods.growth.samples import GrowthSettings, growth_samples
from cropline.methods.growth.training import train
from cropline.methods.preparation.complete_rows import complete_rows
from cropline.methods.preparation.table import PreparedTable

ENDS = ["prediction", "lower", "upper", "mean"]


@pytest.fixture(scope="module")
def model(grow):
    return grow(stage_features=["area", "height", "d2"], n_levels=2, unit="g")["model"]


def predict(model, table, **inputs):
    return cropline.run("predict", model=model, dataset=table, **inputs)


@pytest.mark.parametrize("reduction", ["none", "lle", "pca"])
@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_stored_model_predicts_as_the_trained_one(weighed_plants, grow, classifier, reduction):
    options = {"classifier": classifier, "reduction": reduction, "n_levels": 1}
    dimensions = ["d1", "d2", "d3"]
    stored = grow(dimensions=dimensions, n_folds=2, outputs=["model"], **options)["model"]
    settings = GrowthSettings(
        "weight", ["area", "height"], dimensions, None, weighed_plants.columns[3:], **options
    )
    table = PreparedTable("dataset", weighed_plants)
    found = complete_rows(table, settings.columns, settings.target)
    samples = growth_samples(found, settings, table.labels("stage").take(found.rows))
    due = train(samples, settings)[0].predict(samples.values)
    weighed_plants = weighed_plants[samples.rows]
    table = predict(write_model(stored), weighed_plants.drop("stage"))["table"]
    np.testing.assert_allclose(table["prediction"], due.estimate.median)
    np.testing.assert_allclose(table.select("p_young", "p_middle", "p_old"), due.probabilities)
    assert (table["stage"] == weighed_plants["stage"]).mean() > 0.9


def test_a_given_stage_is_used_and_an_empty_one_predicted(model, weighed_plants, with_cell):
    rows = with_cell(with_cell(weighed_plants.head(3), "stage", 1, "OLD"), "stage", 2, None)
    made = predict(model, rows)
    table = made["table"]
    assert table["stage"].to_list() == ["old", "middle", "old"]
    assert table["stage_source"].to_list() == ["given", "predicted", "given"]
    assert table["stage_input"].equals(rows["stage"]) and table["weight"].equals(rows["weight"])
    prediction, lower, upper, mean = table.select(ENDS).row(2)
    spread = np.log(upper / prediction) / 1.959964
    assert [lower * upper, mean] == pytest.approx(
        [prediction**2, prediction * np.exp(spread**2 / 2)]
    )
    assert made["summary"]["total"] == pytest.approx(table["mean"].sum())
    assert predict(model, rows, predict_stage=True)["table"]["stage"][0] == "young"
    renamed = predict(model, rows.rename({"stage": "BBCH"}), stage="bbch")["table"]
    assert_frame_equal(renamed.select(ENDS), table.select(ENDS))


def test_a_row_does_not_depend_on_the_others_or_on_column_order(model, weighed_plants):
    whole = predict(model, weighed_plants.drop("stage"))["table"].select(ENDS)
    one = (
        weighed_plants[7]
        .select(reversed(weighed_plants.drop("stage").columns))
        .rename({"area": "AREA"})
    )
    assert_frame_equal(predict(model, one)["table"].select(ENDS), whole[7], rel_tol=1e-10)


def test_bad_rows_are_flagged_by_row_and_column(model, weighed_plants, with_cell):
    rows = weighed_plants.head(6)
    for column, row, value in [
        ("area", 1, None),
        ("height", 2, -1),
        ("area", 3, 1e6),
        ("d2", 4, None),  # only the classifier reads it, and this row's stage is given
        ("d2", 5, None),
        ("stage", 5, None),
        ("area", 6, 1e308),
        ("height", 6, 1e308),
    ]:
        rows = with_cell(rows, column, row, value)
    made = predict(model, rows)
    table = made["table"]
    assert table["flags"].to_list() == [
        *("missing_value", "not_positive", "outside_range", None, "missing_value"),
        "outside_range;no_prediction",
    ]
    for name in ("prediction", "stage", "p_old", "level"):
        assert table[name].is_not_null().arg_true().to_list() == [2, 3]
    assert table["outside_range"].arg_true().to_list() == [1, 2, 5]
    assert "In row 2: 'height' is not positive" in " ".join(made["summary"]["warnings"])
    assert "'area' is outside its training range" in table["reason"][2]


def test_a_group_that_training_never_saw_is_flagged_and_wider(model, weighed_plants):
    seen = predict(model, weighed_plants[0])["table"].row(0, named=True)
    arrays = {name: array.copy() for name, array in model.arrays.items()}
    arrays["equation_group_sizes"][:3] = arrays["equation_group_effects"][:3] = 0
    unseen = predict(StoredModel("growth", model.meta, arrays), weighed_plants[0])["table"].row(
        0, named=True
    )
    assert unseen["flags"] == "unseen_group" and seen["flags"] is None
    assert unseen["upper"] / unseen["lower"] > 1.5 * seen["upper"] / seen["lower"]
    assert load_growth_model(model).stages == ["young", "middle", "old"]


def test_refusals(model, weighed_plants, with_cell):
    assert predict(model, weighed_plants.drop("d2"))["summary"]["n_predicted"] == 120
    for table, inputs, message in [
        (weighed_plants.drop("d2", "stage"), {}, "Column 'd2' is missing"),
        (weighed_plants.drop("area"), {}, "reads 'area', 'height', 'd1'. Column 'area' is missing"),
        (
            with_cell(weighed_plants, "stage", 3, "ripe"),
            {},
            "'stage' has the stage 'ripe' in row 3",
        ),
        (weighed_plants, {"stage": "bbch"}, "'bbch' is missing"),
        (weighed_plants, {"mm_per_pixel": 2}, "'mm_per_pixel' would apply to 'images'"),
        (None, {}, "Give either 'dataset'"),
    ]:
        with pytest.raises(BadInput, match=message):
            predict(model, table, **inputs)
    with pytest.raises(BadInput, match=r"give this model a 'dataset'.*'area' is missing"):
        predict(model, None, images=MemoryFile("a.png", b""))
    with pytest.raises(BadInput, match="is not a Cropline model"):
        predict(b"plant,area", weighed_plants)
    with pytest.raises(BadInput, match=r"'segmenter' model.*goes to 'segment'"):
        predict(StoredModel("segmenter", {}), weighed_plants)


def test_a_table_row_needs_no_heavy_library(model, weighed_plants, tmp_path):
    (tmp_path / "model.zip").write_bytes(write_model(model))
    weighed_plants[0].drop("stage").write_parquet(tmp_path / "row.parquet")
    probe = (
        "import sys, cropline; cropline.run('predict', model='model.zip', dataset='row.parquet'); "
        "heavy = {'numba', 'sklearn', 'matplotlib', 'cv2', 'scipy.stats', 'httpx'}; "
        "heavy &= set(sys.modules); "
        "assert not heavy, heavy"
    )
    subprocess.run([sys.executable, "-c", probe], check=True, cwd=tmp_path)


def test_the_local_biplot_regression_is_flagged_alike():
    ranges = [[0, 10], [0, 2]]
    meta = {"target": "y", "features": ["B", "b"], "ranges": ranges, "algorithm": "linear"}
    meta |= {"settings": {}, "rows": 9, "validation": {}}
    model = StoredModel("regression", meta, {"coefficients": np.array([5.0, 1, 6])})  # B + b
    rows = pl.DataFrame({"b": [1, 3, None], "B": [4, -1, 2], "prediction": ["x", "y", "z"]})
    table = predict(model, rows)["table"]
    assert table["prediction"].to_list() == pytest.approx([5, 2, None])
    assert table["flags"].to_list() == [None, "outside_range", "missing_value"]
    assert table["prediction_input"].to_list() == ["x", "y", "z"] and "lower" not in table.columns
    with pytest.raises(BadInput, match="differ only in case"):
        predict(model, rows.drop("b"))
