import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cropline.errors import BadInput
from cropline.files import LocalFile
from cropline.formats.models import read_model, write_model
from cropline_cli.client import JobFailed
from cropline_cli.examples.growth import MM_PER_PIXEL

VIEWS = {"plant_from_name": "^(.+)_view"}


def test_from_photographs_to_weights(embedded, plant_photos, tmp_path):
    submit, new = embedded.client.submit, plant_photos / "new_images"
    traits = submit(
        "plant-traits", images=plant_photos / "images", mm_per_pixel=MM_PER_PIXEL, **VIEWS
    )
    weights = plant_photos / "weights.csv"
    joined = submit("join-tables", left=traits.output("plants"), right=weights, on="plant")
    growth = submit(
        "growth-model",
        dataset=joined.output("table"),
        target="fresh_weight",
        stage="stage",
        n_folds=4,
    )
    predicted = submit("predict", model=growth.output("model"), images=new, **VIEWS).wait()

    assert growth.wait().summary["fold_group"] == "variety" and growth.summary["rrmse"] < 0.2
    assert growth.read("report").count(b"<img") == 5
    table = predicted.table()
    both = table.join(pl.read_csv(plant_photos / "new_weights.csv"), on="plant")
    assert both.height == 15
    assert ((both["prediction"] / both["fresh_weight"] - 1) ** 2).mean() ** 0.5 < 0.2
    assert both["fresh_weight"].is_between(both["lower"], both["upper"]).mean() >= 0.8
    assert (both["stage"] == both["stage_right"]).mean() >= 0.8

    file = tmp_path / "model.zip"
    file.write_bytes(growth.read("model"))
    again = submit("predict", model=file, images=new, **VIEWS).wait()
    assert_frame_equal(again.table(), table)

    model = read_model(LocalFile(file))
    del model.arrays["levels_means"]
    file.write_bytes(write_model(model))
    with pytest.raises(JobFailed, match=r"'model\.zip' is damaged .*'levels_means' is missing"):
        submit("predict", model=file, images=new).wait()
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(BadInput, match="damaged"):
        embedded.client.upload_dataset(file)
