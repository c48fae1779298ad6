"""The default cover: right on any soil and genotype, and steady under any light."""

import json

import cv2
import numpy as np
import polars as pl
import pytest
import rasterio
import shapely

import cropline
from cropline.errors import BadInput
from cropline.methods.plots.engine import measure_plots
from cropline.methods.plots.images import ArrayImage
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.segment import segment
from cropline.methods.soil.fitting import fit_soil
from cropline.methods.soil.rule import GREEN
from tests.support.generated.flights import PIXEL, Field, measured
from tests.support.generated.rasters import traits, write_raster

pytestmark = pytest.mark.filterwarnings("ignore:In '|Plants cannot|'image' does not hold")

FIELD = Field()
SOILS = {
    "brown": (150, 120, 95),
    "pale": (205, 185, 160),
    "grey": (135, 133, 130),
    "olive": (125, 127, 75),
    "red": (155, 85, 55),
    "dark": (62, 55, 50),
}
LEAVES = [(70, 135, 50), (85, 125, 112), (25, 55, 25), (135, 185, 70)]  # plain, blue, dark, lime
YELLOW = (205, 185, 55)
COVERS = [0, 0.02, 0.3, 0.6, 0.95]
BROWN = SOILS["brown"]
DATES = ["20180815", "20180829", "20180905", "20180917"]


def gains(*values):
    return np.reshape(values, (3, 1, 1))


BLUE_SHADE = gains(0.5, 0.55, 0.65)
EDGES = [[800, 950], [1250, 1350], [500, 380], [700, 701]]  # columns of full sun and full shade


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("soil", SOILS)
def test_every_genotype_counts_on_every_soil(soil, seed):
    field = Field(5, 4, seed)
    table = measured(field.photo(COVERS, LEAVES, SOILS[soil]), field)
    np.testing.assert_allclose(table["cover"], field.each(COVERS), atol=0.05)


@pytest.mark.parametrize("soil", SOILS)
@pytest.mark.parametrize("cover", [0, 0.01])
def test_bare_soil_and_seedlings(soil, cover):
    table = measured(FIELD.photo([cover], LEAVES[:1], SOILS[soil]), FIELD)
    np.testing.assert_allclose(table["cover"], cover, atol=0.004)


@pytest.mark.parametrize("leaves", [LEAVES, LEAVES[:1], LEAVES[1:2], LEAVES[2:3]])
def test_a_canopy_with_no_soil_in_sight_is_closed(leaves):
    table = measured(FIELD.photo([1], leaves, leaves[0]), FIELD)
    assert table["cover"].min() > 0.97


@pytest.mark.parametrize("soil", SOILS)
@pytest.mark.parametrize("leaves", [[YELLOW], [YELLOW, LEAVES[0]]], ids=["all", "half"])
def test_a_yellow_plot_is_not_green_and_not_bare(soil, leaves):
    table = measured(FIELD.photo([0.7], leaves, SOILS[soil]), FIELD)
    yellow = np.array(FIELD.each(leaves))[:, 0] == YELLOW[0]
    np.testing.assert_allclose(table["cover"], 0.7 * ~yellow, atol=0.03)
    np.testing.assert_allclose(table["total_cover"], 0.7, atol=0.03)
    np.testing.assert_allclose(table["senescent_fraction"], yellow, atol=0.04)


def test_a_crop_as_brown_as_the_soil_has_no_total_cover():
    with pytest.warns(UserWarning, match="6 plots may hold brown plants"):
        table = measured(FIELD.photo([0.7], [(165, 120, 68), YELLOW], BROWN), FIELD)
    assert table["total_cover"].is_null().to_list() == FIELD.each([True, False])
    assert table["cover"].max() < 0.01


@pytest.mark.parametrize("soil", [BROWN, (130, 100, 75), (150, 105, 75), SOILS["red"]])
@pytest.mark.parametrize("straw", [(205, 190, 130), (200, 160, 100), (190, 170, 85)])
@pytest.mark.parametrize("some_green", [False, True])
def test_straw_is_never_green_and_never_bare_ground(soil, straw, some_green):
    table = measured(FIELD.photo([0.9], [straw, *LEAVES[:some_green]], soil), FIELD)
    ripe = table[:: 1 + some_green]
    assert ripe["cover"].max() < 0.02
    assert ripe["total_cover"].fill_null(1).min() > 0.6


@pytest.mark.parametrize("cover", [0, 0.5])
@pytest.mark.parametrize("share", [0.3, 0.7])
@pytest.mark.parametrize(
    "pair",
    [(SOILS["red"], (130, 130, 133)), ((150, 115, 90), (150, 142, 120)), (BROWN, (60, 55, 50))],
)
def test_a_second_soil_or_a_road_is_no_plant_and_hides_none(pair, share, cover):
    first, second = (FIELD.photo([cover], LEAVES[:1], soil) for soil in pair)
    pixels = np.where(FIELD.metres()[1] < share * FIELD.shape[1] * PIXEL, first, second)
    np.testing.assert_allclose(measured(pixels, FIELD)["cover"], cover, atol=0.03)


def test_a_yellow_crop_between_grass_alleys_is_not_the_soil():
    for straw in ((190, 170, 85), (205, 190, 130)):
        table = measured(FIELD.photo([1], [straw], LEAVES[0]), FIELD)
        assert table["cover"].max() < 0.02
        assert table["total_cover"].fill_null(1).min() > 0.9


def test_paving_does_not_move_the_threshold_of_reflectance():
    bands = FIELD.bands([0, 0.5], [(0.05, 0.45)], (0.2, 0.27), noise=0.002).astype(np.float32)
    bands[:, FIELD.plants([1]) < 0] = 0.1
    table = measured(bands, FIELD, bands="red,nir")
    np.testing.assert_allclose(table["cover"], FIELD.each([0, 0.5]), atol=0.01)


def test_a_ripe_crop_in_uncalibrated_counts_is_not_taken_as_green():
    counts = FIELD.bands([0.9], [(2000, 4200)], (2000, 2700), noise=25).astype(np.uint16)
    assert set(measured(counts, FIELD, bands="red,nir")["flags"]) == {"cover_unknown"}


@pytest.mark.parametrize("noise", [0.05, 0.1, 0.2])
@pytest.mark.parametrize("level", [2, 6, 25, 60])
def test_the_noise_of_dark_bare_ground_is_no_plant(level, noise):
    for seed in range(3):
        grain = np.random.default_rng(seed).normal(1, noise, (3, 130, 170)).clip(0)
        pixels = (grain * level).round().astype(np.uint8)
        classes = fit_soil(pixels.reshape(3, -1)).rule.classify(*pixels)
        assert (classes >= GREEN).mean() < 0.01


def test_a_time_course_has_no_steps():
    course = np.linspace(0, 1, 21)
    found = [measured(FIELD.photo([c], LEAVES, BROWN), FIELD)["cover"].mean() for c in course]
    np.testing.assert_allclose(found, course, atol=0.01)


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.repeat(FIELD.photo([0.5], LEAVES, BROWN)[1:2], 3, axis=0), "no colour"),
        (FIELD.photo([0], LEAVES, (100, 115, 100), noise=1), "one dull green"),
    ],
)
def test_where_it_cannot_tell_cover_is_empty_with_a_reason(pixels, cause):
    with pytest.warns(UserWarning, match=cause):
        table = measured(pixels, FIELD, indices=["GCC"])
    assert set(table["flags"]) == {"cover_unknown"}
    assert (
        table.select("cover", "n_vegetation", "GCC_vegetation_mean").count().sum_horizontal()[0]
        == 0
    )
    assert table["GCC_all_mean"].count() == 12


def test_a_blue_tarpaulin_is_no_plant():
    table = measured(FIELD.photo([0.5], [LEAVES[0], (30, 110, 200)], BROWN), FIELD)
    np.testing.assert_allclose(table["cover"], FIELD.each([0.5, 0]), atol=0.01)


@pytest.mark.parametrize("gain", [(1, 1), (1.6, 0.9), (3, 0.8), (0.7, 1.3)])
@pytest.mark.parametrize("covers", [[0.03], COVERS])
def test_multispectral_counts_with_any_gain_on_each_band(gain, covers):
    bands = FIELD.bands(covers, [(600, 4500), (900, 3600)], (2000, 2700), noise=25)
    counts = (bands * np.reshape(gain, (2, 1, 1))).astype(np.uint16)
    table = measured(counts, FIELD, bands="red,nir")
    np.testing.assert_allclose(table["cover"], FIELD.each(covers), atol=0.01)
    assert table["total_cover"].count() == 0


def test_counts_of_one_surface_cannot_tell_soil_from_canopy():
    counts = FIELD.bands([0], [(0, 0)], (2000, 2700), noise=25).astype(np.uint16)
    assert set(measured(counts, FIELD, bands="red,nir")["flags"]) == {"cover_unknown"}
    assert measured(counts, FIELD, bands="red,nir", scale=1e-4)["cover"].max() == 0


def test_the_recorded_rule_gives_the_same_table(tmp_path):
    pixels = FIELD.photo(COVERS, [*LEAVES, YELLOW], BROWN)
    path = write_raster(tmp_path / "a.tif", pixels, pixel=PIXEL)
    fitted = traits(path, FIELD.plots, ["table", "flights"])
    rule = fitted["flights"]["vegetation"].item()
    assert traits(path, FIELD.plots, vegetation=rule)["table"].equals(fitted["table"])
    for wrong in ("soil(1, 2)", "soil(0, 1, 1, 1, 1)", "soil(a, b, c, d, e)", "soil(9,9,9,nan,1)"):
        with pytest.raises(BadInput, match="is no soil rule"):
            traits(path, FIELD.plots, vegetation=wrong)


@pytest.fixture(scope="module", params=DATES)
def lamberton(request, reference_data):
    """A function from the light on a real flight to the covers of its 40 plots."""
    folder = reference_data / "drone/lamberton"
    features = json.loads((folder / "plots.geojson").read_text())["features"]
    plots = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    with rasterio.open(folder / f"{request.param}.tif") as mosaic:
        bands, transform = mosaic.read(), mosaic.transform

    def covers(light):
        lit = np.r_[(bands[:3] * light).round().clip(0, 255).astype(np.uint8), bands[3:]]
        image = ArrayImage(lit, transform, "EPSG:32615")
        table = measure_plots(image, plots, bands="rgba", indices=[])
        found = table.filter(pl.col("valid_fraction") > 0.9)["cover"]
        # Empty covers would compare as equal, and only overexposure may leave any.
        assert len(found) == 40 and (np.max(light) > 1 or not found.null_count())
        return found.to_numpy()

    covers.width = bands.shape[2]
    return covers


@pytest.mark.parametrize(
    "light",
    [0.5, gains(1, 0.93, 0.82), gains(0.85, 0.93, 1), gains(0.92, 1, 0.92), gains(1, 0.9, 1)],
)
def test_real_cover_holds_under_another_exposure_or_cast(lamberton, light):
    np.testing.assert_allclose(lamberton(light), lamberton(1), atol=0.05)


def cloud(width, edge, shade):
    under = np.clip((np.arange(width) - edge[0]) / (edge[1] - edge[0]), 0, 1)
    return 1 + under * (shade - 1)


@pytest.mark.parametrize("edge", EDGES)
def test_real_cover_holds_under_a_cloud(lamberton, edge):
    shaded = lamberton(cloud(lamberton.width, edge, 0.5))
    np.testing.assert_allclose(shaded, lamberton(1), atol=0.05)


@pytest.mark.parametrize("edge", EDGES)
def test_blue_shade_does_not_turn_a_real_yellowing_trial_green(lamberton, edge):
    # Left as it is, the tint adds up to 0.6 to a plot that is half way from green to yellow.
    gaps = np.abs(lamberton(cloud(lamberton.width, edge, BLUE_SHADE)) - lamberton(1))
    assert gaps.mean() < 0.025
    assert gaps.max() < 0.12


@pytest.mark.parametrize("soil", SOILS)
def test_green_and_yellow_plots_hold_in_blue_shade(soil):
    field, leaves = Field(8, 6), [*LEAVES, (200, 195, 60)]
    light = cloud(field.shape[1], [270, 330], BLUE_SHADE)
    sunlit, shaded = (
        measured(field.photo([0.7], leaves, SOILS[soil], light=light, noise=1.5), field)
        for light in (1, light)
    )
    np.testing.assert_allclose(shaded["cover"], sunlit["cover"], atol=0.05)


@pytest.mark.parametrize("darker", [gains(0.6, 0.55, 0.5), gains(0.5, 0.55, 0.65)])
def test_wet_soil_or_a_patch_of_peat_is_no_cloud(tmp_path, darker):
    field = Field(8, 6)
    light = np.where(field.plants([0.7]) < 0, cloud(field.shape[1], [270, 330], darker), 1)
    pixels = field.photo([0.7], [LEAVES[0], YELLOW], BROWN, light=light)
    found = traits(write_raster(tmp_path / "a.tif", pixels, pixel=PIXEL), field.plots, None)
    assert found["flights"]["cloud_shadow"].item() is False
    np.testing.assert_allclose(found["table"]["total_cover"], 0.7, atol=0.02)


@pytest.mark.parametrize("light", [1.15, 1.4])
def test_real_cover_is_right_or_empty_when_overexposed(lamberton, light):
    assert not (np.abs(lamberton(light) - lamberton(1)) > 0.05).any()


def test_real_cover_ignores_the_other_outlines(reference_data):
    folder = reference_data / "drone/lamberton"
    inputs = {"plot_id": "MN_Plot__", "indices": [], "date_from_name": True}
    few = json.loads((folder / "plots.geojson").read_text())
    few["features"] = few["features"][18:21]
    every = traits(folder, folder / "all_931_plots_shp.zip", **inputs)["table"]
    both = traits(folder, json.dumps(few).encode(), **inputs)["table"].join(
        every, on=["flight", "plot"]
    )
    assert both["cover"].count() >= 8
    assert (both["cover"] - both["cover_right"]).abs().max() < 0.01


def test_cover_of_real_wheat(reference_data):
    folder = reference_data / "field-training"
    paths = sorted(folder.glob("images/ews_*"))
    table = cropline.run("plot-traits", images=paths, indices=[], outputs=["table"])["table"]
    drawn = [(cv2.imread(str(folder / f"masks/{p.stem}.png"), 0) > 0).mean() for p in paths]
    assert table["cover"].count() >= 0.95 * len(paths)
    assert (table["cover"] - pl.Series(drawn)).abs().mean() <= 0.05


def test_cover_on_real_olive_soil(reference_data):
    rgb = cv2.imread(str(reference_data / "drone/olive_soil/block.jpg"))[..., ::-1]
    corners = np.float32([(172, 68), (1012, 134), (964, 986), (92, 896)])
    warp = cv2.getPerspectiveTransform(np.float32([(0, 0), (12, 0), (12, 23), (0, 23)]), corners)
    square = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)])
    cells = [square + place for place in np.ndindex(12, 23)]
    plots = list(shapely.polygons(cv2.perspectiveTransform(np.float32(cells), warp)))
    image = ArrayImage(np.moveaxis(rgb, -1, 0))
    found = measure_plots(image, plots, indices=[])["cover"]
    reference = measure_plots(image, plots, indices=[], vegetation="R < 62")["cover"]
    assert (found - reference).abs().mean() <= 0.08
    assert found.filter(reference < 0.03).max() < 0.03
    assert segment(Photo.of(rgb)).mask.mean() == pytest.approx((rgb[..., 0] < 62).mean(), abs=0.08)
