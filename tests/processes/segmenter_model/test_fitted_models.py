from dataclasses import replace

import cv2
import numpy as np
import polars as pl
import pytest
from scipy import stats

import cropline
from cropline.errors import BadInput
from cropline.methods.segmentation import features, training
from cropline.methods.segmentation.curve import PAPER_CURVE, fit_curve
from cropline.methods.segmentation.photo import Photo
from cropline_cli.examples.canopy import fluorescence, leaves

PLANT, TRUTH = fluorescence(np.random.default_rng(0), shape=(130, 174))


def floors(**inputs):
    return cropline.run("segment", outputs=["table"], **inputs)["table"]


def test_the_fit_equals_numpys():
    rng = np.random.default_rng(0)
    x = rng.uniform(5, 60, 30)
    y = 10 + 0.2 * x - 0.003 * x**2 + rng.normal(0, 0.5, 30)
    result = cropline.run(
        "threshold-curve", dataset=pl.DataFrame({"^day$": x, "Threshold": y}), position="^day$"
    )
    coefficients, covariance = np.polyfit(x, y, 3, cov=True)
    table, summary = result["table"], result["summary"]
    np.testing.assert_allclose(table["coefficient"], coefficients)
    np.testing.assert_allclose(
        table["upper"] - coefficients, stats.t.ppf(0.975, 26) * covariance.diagonal() ** 0.5
    )
    sse = ((y - np.polyval(coefficients, x)) ** 2).sum()
    unexplained = sse / (30 * y.var())
    assert [summary[name] for name in ("sse", "rmse", "r2", "adjusted_r2")] == pytest.approx(
        [sse, (sse / 26) ** 0.5, 1 - unexplained, 1 - unexplained * 29 / 26]
    )
    assert (result["points"]["residual"] ** 2).sum() == pytest.approx(sse)


def test_the_published_curve_and_its_bounds():
    assert PAPER_CURVE(np.array([1, 264, 594, 944, 1188])) == pytest.approx(
        [11.9669, 13.9835, 12.2761, 10.4128, 12.1258], abs=1e-4
    )
    x = np.arange(1.0, 1189)
    fit = fit_curve(x, PAPER_CURVE(x) + 0.7237 * (-1) ** x)  # the published RMSE
    np.testing.assert_allclose(
        fit.upper - fit.coefficients, [0.1656, 1.205e-3, 2.355e-6, 1.302e-9], 2e-3
    )


def test_positions_like_dates_and_constant_thresholds():
    x = 20240600.0 + np.arange(12)
    y = (x - x[0]) ** 2 / 10
    np.testing.assert_allclose(fit_curve(x, y, 5).curve.at(x), y, atol=1e-9)
    flat = cropline.run("threshold-curve", dataset=pl.DataFrame({"position": x, "threshold": 7}))
    assert flat["summary"]["r2"] is None and "fixed" in flat["report"]
    with pytest.raises(BadInput, match="5 thresholds at 4"):
        cropline.run("threshold-curve", dataset=pl.DataFrame({"position": x[:4], "threshold": 7}))


def test_every_floor_mode(save_images):
    images = save_images("images", dict.fromkeys(["p1.png", "p10.png", "p2.png"], PLANT))
    assert floors(images=images, threshold=50_000)["threshold"].min() >= 50_000
    np.testing.assert_allclose(
        floors(images=images, floor="paper")["floor"], PAPER_CURVE(np.array([1, 3, 2])) * 257
    )
    days = pl.DataFrame({"image": ["p1", "p10", "p2"], "day": [2, 2000, None]})
    with pytest.raises(BadInput, match="1 to 1188"):
        floors(images=images, floor="paper", image_table=days, position="day")
    line = pl.DataFrame({"day": [1, 2, 3, 4], "threshold": [100, 200, 300, 400]})
    model = cropline.run(
        "threshold-curve", dataset=line, position="day", degree=1, outputs=["model"]
    )["model"]
    rows = floors(images=images, model=model, image_table=days)
    assert rows["floor"].to_list() == pytest.approx([200, 400, None])
    assert rows["flags"].to_list() == [None, "position_clamped", "no_position"]
    with pytest.raises(BadInput, match="'image' and 'day'"):
        floors(images=images, model=model)
    with pytest.raises(BadInput, match="damaged"):
        floors(images=images, model=replace(model, meta=model.meta | {"last": 0}), image_table=days)


def test_a_curve_from_images_follows_a_drifting_background(save_images):
    frames = {f"{k}.png": np.where(TRUTH, 200, 10 * k).astype(np.uint8) for k in range(1, 7)}
    images = save_images("images", frames | {"7.png": b"cut"})
    masks = save_images("masks", dict.fromkeys(frames, TRUTH))
    result = cropline.run("threshold-curve", images=images, reference_masks=masks, degree=1)
    assert result["points"]["threshold"].to_list() == [11, 21, 31, 41, 51, 61, None]
    assert result["summary"]["coefficients"] == pytest.approx([10, 1])
    rows = cropline.run("canopy-texture", images=images, model=result["model"], outputs=["table"])[
        "table"
    ]
    assert rows["cover"][:6].to_list() == pytest.approx([TRUTH.mean()] * 6)
    assert floors(images=save_images("deep", {"1.png": PLANT}), model=result["model"])["floor"][
        0
    ] == pytest.approx(11 * 257)
    automatic = cropline.run("threshold-curve", images=images, degree=1, outputs=["points"])
    assert automatic["points"]["threshold"][:2].to_list() == [16, 17]
    with pytest.raises(BadInput, match="Fit each kind separately"):
        cropline.run("threshold-curve", images=save_images("images", {"8.png": PLANT}), degree=1)


def purple(seed):
    """Purple leaves over moss, which defeat any rule that looks for green."""
    rng = np.random.default_rng(seed)
    mask = leaves(rng, (96, 128))
    pixels = np.where(mask[..., None], [110, 50, 120], [70, 100, 60]) * rng.uniform(0.8, 1.2)
    return (pixels + rng.normal(0, 10, pixels.shape)).clip(0, 255).astype(np.uint8), mask


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(training, "TOTAL_PIXELS", 30_000)
    monkeypatch.setattr(training, "MOST_VIEWS", 3)


def test_a_trained_segmenter_succeeds_where_the_rule_fails(save_images, quick):
    pairs = {f"{k}.png": purple(k) for k in range(5)}
    inputs = {
        "images": save_images("images", {n: p[0] for n, p in pairs.items()} | {"4.png": b"cut"}),
        "reference_masks": save_images("masks", {n: p[1] for n, p in pairs.items()}),
        "image_table": pl.DataFrame({"image": list(pairs), "plot": list("ababb")}),
        "fold_group": "plot",
    }
    result = cropline.run("segmenter-model", **inputs)
    assert result["summary"]["iou"] > max(0.9, result["summary"]["auto_iou"])
    by_colour = cropline.run("segment", method="colour", **{n: inputs[n] for n in list(inputs)[:2]})
    assert by_colour["scores"]["mean_iou"].item() < 0.1
    rows = result["table"].filter(method="model")
    assert (
        rows["fold"][0] == rows["fold"][2] != rows["fold"][1] and rows["flags"][4] == "unreadable"
    )
    model, again = (
        result["model"],
        cropline.run("segmenter-model", outputs=["model"], **inputs)["model"],
    )
    assert all(np.array_equal(model.arrays[name], again.arrays[name]) for name in model.arrays)

    pixels, mask = purple(9)
    new = save_images("new", {"a.png": pixels, "grey.png": PLANT})
    rows = floors(images=new, model=model, reference_masks=save_images("truth", {"a.png": mask}))
    assert rows["iou"][0] > 0.9 and "wrong_kind" in rows["flags"][1]
    texture = cropline.run("canopy-texture", images=new, model=model, outputs=["table"])["table"]
    assert texture["cover"][0] == rows["cover"][0]
    with pytest.raises(BadInput, match="damaged"):
        floors(images=new, model=replace(model, arrays=model.arrays | {"biases_0": np.ones(3)}))


def test_validation_never_sees_the_held_out_mask(save_images, quick):
    pixels, mask = purple(0)
    images = save_images("images", {"a.png": pixels, "b.png": pixels})
    masks = save_images("masks", {"a.png": mask, "b.png": ~mask})
    result = cropline.run(
        "segmenter-model", images=images, reference_masks=masks, outputs=["table"]
    )
    assert result["summary"]["iou"] < 0.05


def test_one_grey_pair_trains_without_a_score_and_empty_masks_do_not(save_images, quick):
    images = save_images("images", {"a.png": PLANT})
    result = cropline.run(
        "segmenter-model", images=images, reference_masks=save_images("masks", {"a.png": TRUTH})
    )
    assert result["summary"]["iou"] is None
    assert floors(images=images, model=result["model"])["cover"][0] == pytest.approx(
        TRUTH.mean(), 0.1
    )
    with pytest.raises(BadInput, match="no plant"):
        cropline.run(
            "segmenter-model",
            images=images,
            reference_masks=save_images("masks", {"a.png": TRUTH & False}),
        )


def test_features_have_no_seams_between_tiles():
    found = features.PixelFeatures.of(Photo.of(cv2.resize(purple(0)[0], (500, 120))))
    tiles = [found.at(tile).reshape(features.N_FEATURES, 120, -1) for tile in found.tiles()]
    whole = found.at(np.s_[0:120, 0:500]).reshape(features.N_FEATURES, 120, -1)
    assert len(tiles) == 2
    np.testing.assert_allclose(np.concatenate(tiles, axis=2), whole, atol=1e-3)


def test_held_out_accuracy_on_real_wheat(canopy_data):
    images = sorted(canopy_data.glob("images/ews_*"))
    result = cropline.run(
        "segmenter-model", images=images, reference_masks=canopy_data / "masks", outputs=["table"]
    )
    assert result["summary"]["iou"] >= 0.73
