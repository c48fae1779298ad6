from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import cropline
from cropline.errors import BadInput
from cropline.methods.segmentation.curve import PAPER_CURVE, fit_curve
from cropline_cli.examples.canopy import fluorescence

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
    assert flat["summary"]["r2"] is None
    assert flat["summary"]["findings"] == [
        "Every threshold is 7. A fixed threshold does the same job."
    ]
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
