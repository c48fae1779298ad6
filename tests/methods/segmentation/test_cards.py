"""A colour card is no plant, and gives the scale and the true colours."""

import cv2
import numpy as np
import pytest

import cropline
from cropline.methods.segmentation import cards
from cropline.methods.segmentation.cards import find_card
from cropline.methods.segmentation.photo import Photo
from cropline_cli.examples import trays
from tests.support.generated.tray_props import CHIPS, with_card

SHAPE = 600, 800


def scene(ground="soil", spacing=36):
    rng = np.random.default_rng(0)
    plant = trays.rosette(rng, SHAPE, (250, 330), 150)
    behind = trays.soil(rng, SHAPE) if ground == "soil" else np.full((*SHAPE, 3), 225.0)
    pixels = trays.painted(rng, behind, [plant], [trays.GREEN])
    return with_card(pixels, (470, 60), spacing)[0], plant


def row_of(process, images, **inputs):
    return cropline.run(process, images=images, outputs=["table"], **inputs)["table"].row(
        0, named=True
    )


@pytest.mark.parametrize(
    ("ground", "method"), [("soil", "colour"), ("white", "colour"), ("white", "auto")]
)
def test_a_card_is_left_out_of_the_plant(save_images, ground, method):
    pixels, plant = scene(ground)
    inputs = {"images": save_images("a", {"p.png": pixels}), "method": method}
    inputs["reference_masks"] = save_images("m", {"p.png": plant})
    without, kept = (row_of("segment", **inputs, leave_out_card=out) for out in (True, False))
    assert without["iou"] > 0.93
    assert kept["plant_pixels"] > without["plant_pixels"] + 500


@pytest.mark.parametrize("seed", range(6))
def test_a_card_is_found_at_any_size_and_angle(seed):
    rng = np.random.default_rng(seed)
    zoom, spacing = rng.uniform(0.6, 3), 36
    matrix = cv2.getRotationMatrix2D((580, 140), rng.uniform(0, 360), zoom)
    matrix[:, 2] += 120, 460
    card = find_card(Photo.of(cv2.warpAffine(scene(spacing=spacing)[0], matrix, (1600, 1200))))
    assert card.spacing == pytest.approx(zoom * spacing, rel=0.015)
    np.testing.assert_allclose(card.colours, CHIPS.reshape(-1, 3), atol=6)


def test_a_plug_tray_is_no_card(monkeypatch):
    tray = Photo.of(trays.tray(0, (4, 6), radius=45, bench=(25, 25, 27), purple=[(2, 3)])[0])
    monkeypatch.setattr(cards, "_colourful_place", lambda photo: np.s_[0:2000, 0:2000])
    assert find_card(tray) is None
    monkeypatch.setattr(cards, "LIKENESS", -1)
    assert find_card(tray), "the detector is not misled by this tray, so nothing was tested"


def test_traits_come_in_millimetres_by_the_card_even_outside_the_region(save_images):
    images = save_images("a", {"p.png": scene()[0]})
    by_card = row_of("plant-traits", images, card_spacing_mm=18, roi=[0, 0, 450, 600])
    typed = row_of("plant-traits", images, mm_per_pixel=0.5, roi=[0, 0, 450, 600])
    assert by_card["mm_per_pixel"] == pytest.approx(0.5, rel=0.01)
    assert by_card["SA"] == pytest.approx(typed["SA"], rel=0.02)


def test_the_card_undoes_a_colour_cast():
    pixels, plant = scene()
    tinted = Photo.of((pixels * [1.0, 0.85, 0.62]).astype(np.uint8))
    corrected = find_card(tinted).corrected(tinted).pixels
    assert np.abs(tinted.pixels[plant].mean(0) - pixels[plant].mean(0)).max() > 15
    np.testing.assert_allclose(corrected[plant].mean(0), pixels[plant].mean(0), atol=5)


def test_a_card_with_glare_corrects_nothing_but_gives_the_scale(reference_data):
    images = [reference_data / "lab-photos" / "heads_with_card.jpg"]
    assert row_of("segment", images, correct_colours=True)["flags"] == "spoilt_card"
    # Model-labelled: the chips lie 27.0 pixels apart along its rows, and 27.5 down its columns.
    scale = row_of("segment", images, card_spacing_mm=10)["mm_per_pixel"]
    assert scale == pytest.approx(10 / 27.25, rel=0.015)


@pytest.mark.parametrize("asked", [{"card_spacing_mm": 15}, {"correct_colours": True}])
def test_a_picture_without_the_card_that_was_asked_for_gets_no_numbers(save_images, asked):
    row = row_of("plant-traits", save_images("a", {"p.png": scene()[0][:, :450]}), **asked)
    assert (row["flags"], row["SA"]) == ("no_card", None)


def test_the_real_card_and_the_blue_markers_are_not_seed_heads(reference_data):
    path = reference_data / "lab-photos" / "heads_with_card.jpg"
    [mask] = cropline.run("segment", images=[path], outputs=["masks"])["masks"]
    mask = cv2.imdecode(np.frombuffer(mask.read(), np.uint8), cv2.IMREAD_GRAYSCALE) > 0
    pixels = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
    columns, rows = find_card(Photo.of(pixels)).centres.reshape(-1, 2).astype(int).T
    assert not mask[rows.min() : rows.max(), columns.min() : columns.max()].any()
    assert not mask[pixels[..., 2] > pixels[..., 0].astype(int) + 50].any()
    assert mask.mean() > 0.01
