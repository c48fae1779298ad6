import io

import numpy as np
import polars as pl
import pytest
from PIL import Image

import cropline
from benchmarks.peer_canopy import texture
from cropline.errors import BadInput
from cropline.files import MemoryFile
from cropline.formats.png import encode_png
from cropline.methods.texture.names import TRAITS
from cropline.processes.common.imaging import batch
from cropline.processes.common.imaging.pairing import match_rows, output_stems, pair_masks
from cropline_cli.examples.canopy import fluorescence

PLANT, TRUTH = fluorescence(np.random.default_rng(0), shape=(130, 174))


def table(process, **inputs):
    return cropline.run(process, outputs=["table"], **inputs)["table"]


def paired(images, masks):
    found = pair_masks(*([MemoryFile(n, b"") for n in names] for names in (images, masks)), "masks")
    return [file and file.name for file in found]


@pytest.mark.parametrize(
    ("images", "masks", "expected"),
    [
        (["a.jpg", "b.JPG", "c.tif"], ["b.png", "a.png"], ["a.png", "b.png", None]),
        (["images/a.jpg"], ["out/masks/a.png"], ["out/masks/a.png"]),
        (["d1/a.jpg", "d2/a.jpg"], ["m/d2/a.png", "m/d1/a.png"], ["m/d1/a.png", "m/d2/a.png"]),
        (["d1/a.jpg", "d2/a.jpg"], ["d2/a.png"], [None, "d2/a.png"]),
        (["a.jpg", "d/a.jpg"], ["a.png", "d/a.png"], ["a.png", "d/a.png"]),
        (["a.jpg", "A.jpg"], ["A.png", "a.png"], ["a.png", "A.png"]),
        (["IMG.jpg", "v1.2.jpg"], ["img_mask.png", "v1.2.png"], ["img_mask.png", "v1.2.png"]),
    ],
)
def test_masks_pair_by_stem(images, masks, expected):
    assert paired(images, masks) == expected


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        (["a.jpg", "a.png"], ["a.png"]),
        (["a.jpg"], ["a.png", "a.tif"]),
        (["d1/a.jpg", "d2/a.jpg"], ["a.png"]),
        (["d1/a.jpg", "d2/a.jpg"], ["d1/a.png", "d3/a.png"]),
    ],
)
def test_ambiguous_masks_are_refused(images, masks):
    with pytest.raises(BadInput, match="ambiguous"):
        paired(images, masks)


@pytest.mark.parametrize("white", [1023, 4095, 16383])
def test_colour_with_few_of_its_sixteen_bits_is_not_called_bare(white):
    scene = np.where(TRUTH[..., None], [0.25, 0.55, 0.2], [0.5, 0.4, 0.3])
    noise = np.random.default_rng(0).normal(0.1, 0.02, scene.shape).clip(0)
    images = [
        MemoryFile(f"{name}.png", encode_png((pixels * white).astype(np.uint16)))
        for name, pixels in (("a_scene", scene), ("b_noise", noise))
    ]
    found = table("segment", images=images)
    assert found.select("cover", "flags").rows() == [(None, "unknown_scale"), (0, "no_plant")]
    covers = table("segment", images=images, full_scale=white)["cover"]
    assert covers[0] == pytest.approx(TRUTH.mean(), rel=0.1)


def test_findings_give_the_result_and_then_what_to_do(save_images):
    images = save_images("images", {"a.png": PLANT, "b.png": PLANT})
    masks = save_images("masks", {"a.png": TRUTH, "b.png": TRUTH})

    made = cropline.run("segment", images=images, reference_masks=masks, outputs=["table"])
    cover, iou = made["table"].select("cover", "iou").row(0)
    found, scored, advice = made["summary"]["findings"]
    assert found.startswith(f"A plant was found in 2 of 2 images, with a mean cover of {cover:.1%}")
    assert scored == (
        f"The method 'auto' matches the reference masks with a mean overlap (IoU) of {iou:.2f}."
    )
    assert advice.startswith("Check that the outlines follow the plants")

    made = cropline.run("canopy-texture", images=images, outputs=["table"])
    measured, advice = made["summary"]["findings"]
    assert measured.startswith(
        f"Texture was measured in 2 of 2 images. The plant covers {cover:.1%}"
    )
    assert "use the table in 'trait-structure'" in advice


def test_output_masks_always_pair_with_their_own_images():
    names = ["a.jpg", "a.png", "b.jpg", "x/a.jpg", "x/y/a.jpg", "A.tif", "c.jpg.png"]
    masks = [f"{stem}.png" for stem in output_stems(names)]
    assert masks[2] == "b.png" and paired(names, masks) == masks


def test_table_rows_match_as_people_type_them():
    names = ["d/a.jpg", "b.JPG", "c.png", "é.png", "f.png"]
    cells = ["C:\\photos\\c.png", " a ", "B.jpg", "e\u0301.png", None]
    assert match_rows(names, pl.Series(cells)) == [1, 2, 0, 3, None]
    assert match_rows(["007.png", "12.png"], pl.Series([12, 7])) == [1, 0]
    assert match_rows(["a.jpg", "a.png"], pl.Series(["a.png"])) == [None, 0]
    for cells in (["a"], ["a.jpg", "a.jpg"]):
        with pytest.raises(BadInput, match="ambiguous"):
            match_rows(["a.jpg", "a.png"], pl.Series(cells))
    with pytest.raises(BadInput, match=r"'a\.jpg'.*'z'"):
        match_rows(["a.jpg"], pl.Series(["z"]))


def test_bad_images_and_masks_are_flagged_and_the_rest_kept(save_images):
    whole, dots = encode_png(PLANT), np.zeros_like(TRUTH)
    dots[::3, ::3] = True
    masks = {
        "cut": TRUTH,
        "dots": dots,
        "empty": ~TRUTH & TRUTH,
        "good": TRUTH,
        "mask_cut": whole[:99],
        "small": TRUTH[1:],
    }
    images = dict.fromkeys([*masks, "unmasked"], PLANT) | {"cut": whole[: len(whole) // 2]}
    result = cropline.run(
        "canopy-texture",
        images=save_images("images", {f"{name}.png": pixels for name, pixels in images.items()}),
        masks=save_images("masks", {f"{name}.png": mask for name, mask in masks.items()}),
    )
    rows = result["table"]
    assert rows["flags"].to_list() == [
        "unreadable",
        "no_pairs",
        "no_plant",
        None,
        "unreadable_mask",
        "mask_size",
        "no_mask",
    ]
    assert "truncated" in rows["reason"][0] and "174 × 129" in rows["reason"][5]
    assert rows["cover"][2] == 0 and rows["contr"].null_count() == 6
    np.testing.assert_allclose(rows.select(TRAITS).row(3), texture(PLANT, TRUTH))
    assert result["summary"]["n_flagged"] == len(result["summary"]["warnings"]) == 6


@pytest.mark.parametrize("process", ["segment", "canopy-texture"])
def test_a_batch_with_nothing_readable_still_says_why(save_images, process):
    result = cropline.run(process, images=save_images("images", {"a.png": b"", "b.jpg": b"<html>"}))
    assert (
        result["table"]["flags"].to_list() == ["unreadable"] * 2 and "is empty" in result["report"]
    )


def test_results_do_not_depend_on_shards(canopy_example, monkeypatch):
    def run(seconds):
        monkeypatch.setattr(batch, "SHARD_SECONDS", seconds)
        calls = []
        rows = table(
            "canopy-texture",
            images=canopy_example / "images",
            progress=lambda f, m="": calls.append(f),
        )
        assert calls == sorted(calls)
        return rows, len(calls)

    (one, few), (many, more) = run(1e9), run(1e-9)
    assert one.equals(many) and more > few > one.height


def test_masks_of_segment_feed_canopy_texture(save_images):
    images = save_images(
        "images", {"d1/a.png": PLANT, "d2/a.png": PLANT[::-1], "b.png": PLANT, "b.tif": PLANT.T}
    )
    made = cropline.run("segment", images=images, method="auto, static", save_masked=True)
    assert [file.name for file in made["masks"]] == [
        "b.png.png",
        "b.tif.png",
        "d1/a.png",
        "d2/a.png",
    ]
    assert made["other_masks"][2].name == "static/d1/a.png" and len(made["overlays"]) == 4
    mask, masked = (
        np.asarray(Image.open(made[name][0].open())) for name in ("masks", "masked_images")
    )
    assert set(np.unique(mask)) == {0, 255}
    np.testing.assert_array_equal(masked, PLANT * (mask > 0))
    given, found = (
        table("canopy-texture", images=images, masks=made["masks"]),
        table("canopy-texture", images=images),
    )
    assert given.drop("rule").equals(found.drop("rule"))


def test_scores_by_method(save_images):
    half = TRUTH.copy()
    half[:, 60:] = False
    result = cropline.run(
        "segment",
        images=save_images("images", dict.fromkeys(["a.png", "b.png", "c.png"], PLANT)),
        reference_masks=save_images("masks", {"a.png": ~TRUTH, "b.png": ~half, "c.png": TRUTH[1:]}),
        invert_masks=True,
        method=["exgr", "static", "otsu"],
    )
    static = np.rint(PLANT / 257) >= 17
    expected = [(static & truth).sum() / (static | truth).sum() for truth in (TRUTH, half)]
    rows = result["table"].filter(method="static")
    assert rows["iou"].to_list() == pytest.approx([*expected, None]) and rows["cover"][2] > 0
    assert rows["dice"][0] == pytest.approx(2 * expected[0] / (1 + expected[0]))
    assert result["scores"]["method"].to_list() == ["otsu", "static"]
    assert result["summary"]["scores"]["static"]["pass_rate"] == 0.5
    assert result["table"]["flags"][0] == "wrong_kind"


def test_nothing_outside_the_region_or_under_transparency_counts(save_images):
    glow = (PLANT >> 8).astype(np.uint8)
    framed = np.pad(glow, ((10, 5), (20, 7)), constant_values=255)
    alpha = np.pad(np.full_like(glow, 255), ((10, 5), (20, 7)))
    images = save_images("framed", {"a.png": framed})
    expected = table("canopy-texture", images=save_images("plain", {"a.png": glow}))
    corners = [[20, 10], [194, 10], [194, 140], [20, 140]]
    assert table("canopy-texture", images=images, roi="20,10,174,130").equals(expected)
    assert table("canopy-texture", images=images, roi_polygon=corners).equals(expected)
    assert table(
        "canopy-texture", images=save_images("clear", {"a.png": np.dstack([framed, alpha])})
    ).equals(expected)
    mask = cropline.run("segment", images=images, roi_polygon=corners[:3], outputs=["masks"])[
        "masks"
    ][0]
    rows, columns = np.nonzero(np.asarray(Image.open(io.BytesIO(mask.read()))))
    assert len(rows) > 100 and ((rows - 9.5) / 130 <= (columns - 19.5) / 174).all()
    for outside in ({"roi": [500, 0, 9, 9]}, {"roi_polygon": [[-9, 0], [-1, 0], [-1, 9]]}):
        assert table("segment", images=images, **outside)["flags"][0] == "no_valid_pixels"


def test_image_table_columns_arrive_whole(save_images):
    odd = ["*", "^a$", "cover", "cover_input", "<script>$x$ 小麦"]
    described = pl.DataFrame(
        {"Image": ["b.png", "gone.png"], **{name: ["=1+1", "x"] for name in odd}}
    )
    images = save_images("images", {"<b>$a$.png": PLANT, "b.png": PLANT})
    for process in ("segment", "canopy-texture"):
        result = cropline.run(process, images=images, image_table=described)
        rows = result["table"]
        assert rows.columns[1:6] == ["*", "^a$", "cover_input_input", *odd[3:]]
        assert rows.row(1)[1:6] == ("=1+1",) * 5 and rows.row(0)[1] is None and rows["cover"][0] > 0
        assert "<script>" not in result["report"] and "gone.png" in str(
            result["summary"]["warnings"]
        )


def test_texture_options_reach_the_matrix(save_images):
    grey = np.uint8([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]])
    inputs = {
        "images": save_images("images", {"a.png": grey}),
        "masks": save_images("masks", {"a.png": grey < 9}),
    }
    row = table("canopy-texture", **inputs, levels=4, range="0,3", angles=0, convention="legacy")
    assert row.select("entro", "sosvh", "svarh").row(0) == pytest.approx(
        (2.094729, 6.009115, 11.863774)
    )
    assert table("canopy-texture", **inputs)["flags"][0] == "few_levels"


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"method": "model"}, "segmenter-model"),
        ({"floor": "fixed"}, "'threshold'"),
        ({"floor": "paper", "threshold": 3}, "floor 'paper'"),
        ({"floor": "paper", "signal": "green"}, "for the signal 'intensity', not 'green'"),
        ({"method": "otsu", "threshold": 3}, "have a floor"),
        ({"roi": [0, 0, 0, 5]}, "its size cannot be 0"),
        ({"angles": [30]}, "Choose among 0, 45, 90 and 135"),
        ({"range": [9, 3]}, "a grey value and a higher one"),
        ({"image_table": pl.DataFrame({"pot": ["a.png"]})}, "column called 'image'. It has 'pot'"),
    ],
)
def test_wrong_inputs_are_refused(save_images, inputs, message):
    with pytest.raises(BadInput, match=message):
        table("canopy-texture", images=save_images("images", {"a.png": PLANT}), **inputs)


@pytest.mark.parametrize("heading", ["Photo", "File name"])
def test_an_image_table_may_head_its_file_names_as_people_do(save_images, heading):
    images, described = save_images("images", {"a.png": PLANT}), {heading: ["a.png"], "pot": [7]}
    made = cropline.run(
        "segment", images=images, image_table=pl.DataFrame(described), outputs=["table"]
    )
    assert made["table"].select("image", "pot").row(0) == ("a.png", 7)
