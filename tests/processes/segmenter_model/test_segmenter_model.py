from dataclasses import replace

import cv2
import numpy as np
import polars as pl
import pytest

import cropline
from cropline.errors import BadInput
from cropline.methods.segmentation import features, training
from cropline.methods.segmentation.photo import Photo
from cropline_cli.examples.canopy import fluorescence, leaves

PLANT, TRUTH = fluorescence(np.random.default_rng(0), shape=(130, 174))


def segmented(**inputs):
    return cropline.run("segment", outputs=["table"], **inputs)["table"]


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
    rows = segmented(images=new, model=model, reference_masks=save_images("truth", {"a.png": mask}))
    assert rows["iou"][0] > 0.9 and "wrong_kind" in rows["flags"][1]
    texture = cropline.run("canopy-texture", images=new, model=model, outputs=["table"])["table"]
    assert texture["cover"][0] == rows["cover"][0]
    with pytest.raises(BadInput, match="damaged"):
        segmented(images=new, model=replace(model, arrays=model.arrays | {"biases_0": np.ones(3)}))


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
    assert segmented(images=images, model=result["model"])["cover"][0] == pytest.approx(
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
