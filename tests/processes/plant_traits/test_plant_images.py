import copy

import cv2
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cropline
from cropline.errors import BadInput
from cropline.files import MemoryFile
from cropline.formats.models import StoredModel
from cropline.methods.plants.names import DIMENSIONS, TRAITS
from cropline.version import VERSION
from cropline_cli.examples import trays
from cropline_cli.examples.growth import MM_PER_PIXEL
from tests.formats.models.make_kept import KEPT

VIEWS = {"plant_from_name": "^(.+)_view"}
SETUP = {"mm_per_pixel": MM_PER_PIXEL, "roi": [2, 0, 396, 400]}
QUICK = ["table", "plants"]


def png(name, pixels):
    return MemoryFile(name, cv2.imencode(".png", pixels)[1].tobytes())


def traits(images, outputs=QUICK, **inputs):
    return cropline.run("plant-traits", images=images, outputs=outputs, **inputs)


@pytest.fixture(scope="module")
def four(plant_photos):
    return sorted((plant_photos / "new_images").iterdir())[:4]


@pytest.fixture(scope="module")
def weighed(plant_photos):
    plants = traits(plant_photos / "images", **VIEWS, **SETUP)["plants"]
    return plants.join(pl.read_csv(plant_photos / "weights.csv"), on="plant", maintain_order="left")


def train(table):
    inputs = {"target": "fresh_weight", "stage": "stage", "n_folds": 3, "outputs": ["model"]}
    return cropline.run("growth-model", dataset=table, **inputs)["model"]


@pytest.fixture(scope="module")
def model(weighed):
    return train(weighed)


def test_a_mask_alone_gives_the_reference_values(reference_data):
    mask = reference_data / "growth/images/side_mask.png"
    made = traits(mask, masks=mask, outputs=None)
    row = made["table"].row(0, named=True)
    assert [row["PW"], row["PH_V"], row["SA"]] == [517, 429, 24970]
    expected = [1.5689, 2.0586, 1.2411, 1.6740, 2.0299]
    assert [row[name] for name in DIMENSIONS] == pytest.approx(expected, abs=1e-4)
    line = made["fractal_counts"].filter(dimension="Sandbox")
    assert line["scale"].to_list() == [2, 4, 8, 16, 32]
    x, y = np.log(line["length"].to_numpy()), np.log(line["count"].to_numpy())
    assert line["value"][0] == pytest.approx(np.polyfit(x, y, 1)[0])
    assert line["r2"][0] == pytest.approx(np.corrcoef(x, y)[0, 1] ** 2)
    assert made["fractal_lines"].png and made["gallery"].png and len(made["overlays"]) == 1


def test_the_default_segmentation_gives_the_reference_traits(reference_data):
    photo = reference_data / "growth/images/side_pot_large.jpg"
    row = traits(photo, roi=[700, 0, 1050, 2056])["table"].row(0, named=True)
    expected = {"PW": 573, "PH_V": 1012, "SA": 143484, "PH": 1067.6, "G_g": 14.254}
    expected |= {"DBCB": 1.7335, "SFD": 1.4888, "Sandbox": 1.8545, "DBCG": 2.1675, "RFD": 2.3512}
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=0.01)


def test_a_small_leaf_beside_the_stem_counts(reference_data):
    row = traits(reference_data / "canopy/images/cabinet_maize.jpg")["table"].row(0, named=True)
    mask = cv2.imread(str(reference_data / "canopy/masks/cabinet_maize.png"), cv2.IMREAD_GRAYSCALE)
    assert row["PW"] == pytest.approx(cv2.boundingRect(mask)[2], abs=2)


def test_the_edge_of_a_rail_does_not_widen_the_plant(reference_data):
    row = traits(reference_data / "canopy/images/side_setaria.png")["table"].row(0, named=True)
    # The reference mask is 144 by 144.
    assert row["PW"] == pytest.approx(144, abs=2) and row["PH_V"] == 144


def test_odd_masks_give_flagged_rows():
    masks = {name: np.zeros((140, 200), np.uint8) for name in ("dot", "empty", "full")}
    masks["dot"][9, 9] = masks["full"][:] = 255
    grey = np.full((140, 200), 90, np.uint8)
    images = [png(f"{name}.png", grey) for name in masks] + [MemoryFile("torn.png", b"\x89PNG")]
    made = traits(images, None, masks=[png(f"{name}.png", m) for name, m in masks.items()])
    table = made["table"]
    assert table["SA"].to_list() == [1, None, 28000, None]
    flags = ["no_dimension", "no_plant", "touches_frame;no_dimension", "unreadable"]
    assert table["flags"].to_list() == flags
    assert table["DBCB"].is_null().to_list() == [True, True, False, True]
    assert "No RFD: no two pixels differ" in table["reason"][2]


def test_sixteen_bits_give_the_traits_of_eight(four):
    pixels = cv2.imread(str(four[0]))
    mask = np.uint8(255) * (pixels[..., 0] < 200)
    images = [png("a.png", pixels), png("b.png", pixels * np.uint16(257))]
    table = traits(images, masks=[png("a.png", mask), png("b.png", mask)])["table"].select(TRAITS)
    assert table.row(1) == pytest.approx(table.row(0), rel=2e-3)


def test_views_are_averaged(four):
    sheet = pl.DataFrame(
        {
            "image": [path.name for path in four],
            "*": ["A", "A", "A", "A"],
            "^day$": [1, 1, 2, 2],
            "^angle$": [0, 90, 0, 90],
            "SA": ["wet", None, "dry", "dry"],
            "n_views": [7, 7, 7, 7],
        }
    )
    made = traits(four, image_table=sheet, plant_id=["*", "^day$"])
    plants = made["plants"]
    assert plants.columns[:5] == ["*", "^day$", "SA_input", "n_views_input", "n_views"]
    assert plants.rows()[0][:5] == ("A", 1, "wet", 7, 2)
    means = made["table"].select(TRAITS).to_numpy().reshape(2, 2, -1).mean(axis=1)
    np.testing.assert_allclose(plants.select(TRAITS), means)
    assert "differ in '^angle$'" in made["summary"]["warnings"][0]
    assert_frame_equal(traits(four, **VIEWS)["plants"].select(TRAITS), plants.select(TRAITS))


def test_plant_1_of_each_plot_is_another_plant(four):
    sheet = pl.DataFrame({"image": [path.name for path in four], "plot": [1, 1, 2, 2], "plant": 1})
    plants = traits(four, image_table=sheet, plant_id="plant")["plants"]
    assert plants.select("plant", "plot", "n_views").rows() == [(1, 1, 2), (1, 2, 2)]


def test_an_unreadable_view_is_left_out_of_the_mean(four):
    made = traits([four[0], MemoryFile(four[1].name, b"torn")], **VIEWS)
    assert made["plants"].select("n_views", "flags").row(0) == (1, "unreadable")
    assert made["table"]["plant"].to_list() == ["generated061"] * 2
    assert made["plants"]["SA"][0] == made["table"]["SA"][0]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"plant_from_name": "view"}, "a group in brackets"),
        ({"plant_from_name": "(view"}, "a group in brackets"),
        ({"plant_from_name": "(.+)_view1"}, "finds no 'plant' for 'generated061_view2.png'"),
        ({"plant_id": "plant"}, "Give that table too"),
        ({"scales": {"DBCB": [2, 4]}}, "at least 3"),
    ],
)
def test_wrong_inputs(four, inputs, message):
    with pytest.raises(BadInput, match=message):
        traits(four, **inputs)


def test_new_images_are_measured_as_in_training(plant_photos, model):
    images = plant_photos / "new_images"
    made = cropline.run("predict", model=model, images=images, outputs=["table"], **VIEWS)
    assert made["provenance"]["parameters"].items() >= SETUP.items()
    table, truth = made["table"], pl.read_csv(plant_photos / "new_weights.csv")
    by_hand = cropline.run(
        "predict", model=model, dataset=traits(images, **VIEWS, **SETUP)["plants"]
    )
    assert_frame_equal(table.select("plant", "upper"), by_hand["table"].select("plant", "upper"))
    assert (table["prediction"] / truth["fresh_weight"] - 1).abs().median() < 0.1


def test_a_model_from_before_the_net_goes_on_with_the_colour_rule(model, four):
    extractor = copy.deepcopy(model.meta["extractor"])
    assert extractor["settings"].pop("method") == "auto"
    older = StoredModel("growth", model.meta | {"extractor": extractor}, model.arrays)
    made = cropline.run("predict", model=older, images=four, outputs=["table"])
    by_colour = traits(four, method="colour", **SETUP)["table"]
    assert_frame_equal(made["table"].select(TRAITS), by_colour.select(TRAITS))
    assert "not measured as" not in str(made["summary"]["warnings"])


def test_each_pot_of_a_tray_gets_a_prediction(model):
    pixels, _ = trays.tray(0, (2, 2), empty=[(2, 1)])
    tray = png("tray.png", cv2.resize(pixels, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC))
    inputs = {"images": [tray], "roi": [0, 0, 840, 840], "outputs": ["table"]}
    table = cropline.run("predict", model=model, pots=[2, 2], **inputs)["table"]
    assert table["pot"].to_list() == ["A1", "A2", "B1", "B2"]
    assert table["prediction"].is_null().to_list() == [False, False, True, False]
    [whole] = cropline.run("predict", model=model, **inputs)["table"].to_dicts()
    assert whole["prediction"] is None and "several_plants" in whole["flags"]


def test_a_segmenter_and_known_stages_reach_the_prediction(weighed, four):
    segmenter = KEPT / VERSION / "segmenter/model.zip"
    measured = traits(four, model=segmenter, **SETUP)["table"]
    model = train(weighed.with_columns(extractor=pl.lit(measured["extractor"][0])))
    sheet = pl.DataFrame({"image": [path.name for path in four], "stage": ["heading", None] * 2})
    inputs = {"images": four, "segmenter": segmenter, "image_table": sheet, "outputs": ["table"]}
    made = cropline.run("predict", model=model, **inputs)
    assert_frame_equal(made["table"].select(*TRAITS, "rule"), measured.select(*TRAITS, "rule"))
    assert made["table"]["stage_source"].to_list() == ["given", "predicted"] * 2
    assert "not measured as" not in str(made["summary"]["warnings"])


def test_an_image_without_a_plant_keeps_its_reason(model, four):
    blank = png("blank.png", np.zeros((400, 400, 3), np.uint8))
    table = cropline.run("predict", model=model, images=[blank, four[1]])["table"]
    assert table["prediction"].is_null().to_list() == [True, False]
    assert table["flags"][0] == "no_plant;missing_value"
    assert "no plant" in table["reason"][0] and "Every trait is empty" in table["reason"][0]


def test_traits_measured_another_way_are_refused_or_warned_of(model, weighed, four, plant_photos):
    in_pixels = traits(four)["table"]
    with pytest.raises(BadInput, match="are in pixels, and the model's are in millimetres"):
        cropline.run("predict", model=model, dataset=in_pixels)
    with pytest.raises(BadInput, match="are in pixels"):
        train(
            weighed.with_columns(weighed["extractor"].clone().scatter(3, in_pixels["extractor"][0]))
        )
    made = cropline.run("predict", model=model, images=four, mm_per_pixel=2, outputs=["table"])
    assert "they differ in mm_per_pixel)" in made["summary"]["warnings"][0]

    def having(extractor):
        return StoredModel("growth", model.meta | {"extractor": extractor}, model.arrays)

    for extractor, message in [
        ({"version": 2}, "version 1 of 'plant-traits', and the model's from version 2"),
        ({"version": 1, "model": "abc"}, "Give it as 'segmenter'"),
        ({"version": 1, "settings": {"roi": [1]}}, "is damaged .*roi"),
    ]:
        with pytest.raises(BadInput, match=message):
            cropline.run("predict", model=having(extractor), images=four)
    made = cropline.run("predict", model=having(None), images=four, outputs=["table"])
    assert "does not record how" in made["summary"]["warnings"][0]


def test_the_fringe_of_an_orange_frame_does_not_widen_the_plant(reference_data):
    row = traits(reference_data / "canopy/images/cabinet_maize.jpg")["table"].row(0, named=True)
    assert row["PW"] == pytest.approx(415, abs=2)  # as in the reference mask
