"""Fitting a grid to the crop, and counting its plots, from rough corners."""

import cv2
import numpy as np
import pytest
import rasterio
import shapely
from pyproj import Transformer

import cropline
from cropline.errors import AmbiguousInput, BadInput
from tests.support.generated.field_grids import PIXEL, Sown, centres_of, roughly, shapes_of
from tests.support.generated.rasters import LEFT, SOIL, TOP, UTM, traits, write_raster

FAULTS = {
    "turned": {"turn": 33},
    "bent": {"bend": 0.35},
    "patchy": {"patchy": 0.35},
    "weedy": {"weeds": 0.2},
    "unsown": {"unsown": 0.1},
    "drilled": {"crop_rows": 4},
}
OLIVE_CORNERS = [(172, 68), (1012, 134), (964, 986), (92, 896)]


def fit(image, corners, /, **inputs):
    inputs = {"outputs": ["table", "plots"]} | inputs
    return cropline.run("plot-grid", images=image, corners=corners, **inputs)


def errors_in_pixels(found, centres):
    return np.linalg.norm(centres_of(found) - centres, axis=2) / PIXEL


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    image = tmp_path_factory.mktemp("plain") / "field.tif"
    (corners, centres), _ = Sown(turn=12).draw(image)
    return image, roughly(corners, (14, 8), seed=0), centres


@pytest.mark.parametrize("fault", FAULTS)
def test_rough_corners_alone_give_plots_on_the_crop(tmp_path, fault):
    (corners, centres), sown = Sown(seed=7, **FAULTS[fault]).draw(tmp_path / "field.tif")
    found = fit(tmp_path / "field.tif", roughly(corners, (14, 8), seed=7))
    assert (found["summary"]["rows"], found["summary"]["columns"]) == (14, 8)
    errors = errors_in_pixels(found, centres)
    assert np.median(errors) < 3 and np.quantile(errors, 0.95) < 7
    flagged = (found["table"]["flags"] == "no_crop_seen").fill_null(False).to_numpy().reshape(14, 8)
    assert flagged[~sown].all()
    assert fault == "patchy" or not flagged[sown].any()  # a patch may take a whole plot's crop
    plots = shapes_of(found["plots"])
    assert shapely.union_all(plots).area == pytest.approx(shapely.area(plots).sum(), rel=1e-3)


def test_the_shift_is_from_where_the_corners_put_a_plot(plain):
    image, corners, centres = plain
    size = {"rows": 14, "columns": 8, "plot_width": 2.4, "plot_length": 1}
    fitted, drawn = (fit(image, corners, snap=snap, **size) for snap in (True, False))
    shifts = fitted["table"].select("shift_x_m", "shift_y_m").to_numpy().reshape(14, 8, 2)
    assert centres_of(fitted) - centres_of(drawn) == pytest.approx(shifts, abs=2e-3)
    assert errors_in_pixels(drawn, centres).max() > 20
    assert fitted["table"]["area_m2"].to_numpy() == pytest.approx(2.4, rel=2e-3)


def test_corners_may_be_in_degrees_or_in_pixels(plain):
    image, corners, centres = plain
    degrees = np.column_stack(
        Transformer.from_crs(UTM, 4326, always_xy=True).transform(*np.array(corners).T)
    )
    pixels = (np.subtract(corners, (LEFT, TOP))) / (PIXEL, -PIXEL)
    for crs, given in (("EPSG:4326", degrees), ("pixels", pixels)):
        found = fit(image, given.tolist(), crs=crs)
        assert found["summary"]["crs"] == UTM
        assert errors_in_pixels(found, centres).max() < 4
    with pytest.raises(BadInput, match="look like longitude and latitude"):
        fit(image, degrees.tolist())
    with pytest.raises(BadInput, match="lie off"):
        fit(image, pixels.tolist())


def test_borders_are_fitted_and_left_out(plain):
    image, corners, centres = plain
    found = fit(image, corners, border_rows=2, border_columns=1)
    assert errors_in_pixels(found, centres[2:-2, 1:-1]).max() < 4


def test_plots_between_wheel_tracks_are_fitted(tmp_path):
    (corners, centres), _ = Sown(track=(3, 1.5), turn=-20).draw(tmp_path / "field.tif")
    layout = {"rows": 14, "columns": 8, "track_every_columns": 3, "track_width": 1.5}
    found = fit(tmp_path / "field.tif", roughly(corners, (14, 8), seed=1), **layout)
    assert errors_in_pixels(found, centres).max() < 4


def test_each_block_is_counted_and_fitted(tmp_path):
    (corners, centres), _ = Sown().draw(tmp_path / "field.tif")
    step = np.array([0, 1.45])
    north = [*corners[:2], *(corners[2:] + 9 * step)]
    south = [*(corners[:2] - 7 * step), *corners[2:]]
    blocks = [{"corners": roughly(north, (5, 8), 2)}, {"corners": roughly(south, (7, 8), 3)}]
    found = fit(tmp_path / "field.tif", None, blocks=blocks)
    assert errors_in_pixels(found, np.delete(centres, [5, 6], axis=0)).max() < 4


def test_rows_that_may_be_one_plot_are_a_question(tmp_path):
    image = tmp_path / "field.tif"
    (corners, centres), _ = Sown(crop_rows=2, alley=(0.8, 0.02), wander=0.005).draw(image)
    with pytest.raises(AmbiguousInput) as asked:
        fit(image, corners.tolist())
    answers = [choice.inputs for choice in asked.value.question.choices]
    assert answers == [{"rows": 14, "columns": 8}, {"rows": 28, "columns": 8}]
    assert errors_in_pixels(fit(image, corners.tolist(), plot_length=1), centres).max() < 5


@pytest.mark.parametrize("seed", range(4))
def test_a_single_column_is_never_counted_as_two(tmp_path, seed):
    (corners, _), _ = Sown(rows=10, columns=1, seed=100).draw(tmp_path / "field.tif")
    with pytest.raises(BadInput, match="Give 'columns'"):
        fit(tmp_path / "field.tif", roughly(corners, (10, 1), 100 + seed))


def rewritten(image, path, bands_of):
    with rasterio.open(image) as mosaic:
        red, green, _ = mosaic.read().astype(np.float32)
    return write_raster(path, bands_of(cv2.blur(1.0 * (green > red), (5, 5))), pixel=PIXEL)


@pytest.mark.parametrize("crop", [-11, 0.7], ids=["cool canopy", "tall crop"])
def test_one_unnamed_band_on_a_slope_is_fitted_whichever_way_it_shows_the_crop(
    plain, tmp_path, crop
):
    image, corners, centres = plain

    def band(plants):
        return np.float32([38 + crop * plants + np.linspace(0, 1.5, plants.shape[1])])

    found = fit(rewritten(image, tmp_path / "band.tif", band), corners)
    assert errors_in_pixels(found, centres).max() < 4


def test_several_unnamed_bands_are_not_guessed(plain, tmp_path):
    image, corners, centres = plain
    soil, leaf = np.float32([[0.1, 0.12, 0.16, 0.2, 0.22], [0.03, 0.1, 0.04, 0.3, 0.5]])[
        ..., None, None
    ]
    image = rewritten(image, tmp_path / "five.tif", lambda p: np.float32(soil + (leaf - soil) * p))
    with pytest.raises(BadInput, match="Give 'bands'"):
        fit(image, corners)
    assert errors_in_pixels(fit(image, corners, bands="micasense"), centres).max() < 4


def test_a_ripe_crop_between_grass_alleys_is_not_fitted_to_the_grass(tmp_path):
    image, sown = tmp_path / "field.tif", Sown(6, 10, (1.25, 5), (0.4, 1.5), ripe_on_grass=True)
    (corners, centres), _ = sown.draw(image)
    corners = roughly(corners, (6, 10), seed=0, share=0.08)
    with pytest.raises(AmbiguousInput) as asked:
        fit(image, corners, columns=10)
    found = fit(image, corners, **asked.value.question.choices[0].inputs)
    assert errors_in_pixels(found, centres).max() < 8
    assert "alleys stand out" in found["summary"]["warnings"][0]


@pytest.mark.parametrize("track", [(2, 1.2), (4, 3.0)])
@pytest.mark.parametrize("size", [{}, {"plot_width": 2.4}])
def test_plots_between_wheel_tracks_are_never_counted_as_one(tmp_path, track, size):
    (corners, _), _ = Sown(6, 16, alley=(0.3, 0.45), track=track).draw(tmp_path / "field.tif")
    with pytest.raises(BadInput, match="any wheel tracks"):
        fit(tmp_path / "field.tif", corners.tolist(), rows=6, **size)


def test_a_count_that_the_image_contradicts_is_flagged(plain):
    image, corners, _ = plain
    found = fit(image, corners, rows=8, columns=14)
    assert set(found["table"]["flags"]) == {"doubtful"}
    assert "shows 8 columns, and not 14" in found["summary"]["warnings"][0]
    with pytest.raises(BadInput, match="smallest cell"):
        fit(image, corners, rows=14, columns=12, plot_width=2.4)


def test_plots_belong_to_the_flight_that_their_corners_were_taken_from(plain, tmp_path):
    image, corners, _ = plain
    with rasterio.open(image) as mosaic:
        for name, east in (("a", 0.3), ("b", 0), ("c", -0.2)):
            write_raster(tmp_path / f"{name}.tif", mosaic.read(), pixel=PIXEL, left=LEFT + east)
    with pytest.raises(AmbiguousInput) as asked:
        fit(tmp_path, corners)
    plots = fit(tmp_path, corners, **asked.value.question.choices[2].inputs)["plots"]
    # Outlines that lie better on another flight are still where they were drawn.
    for drawn_on in ("c", "a"):
        drawn = plots.replace(b"c.tif", f"{drawn_on}.tif".encode())
        flights = traits(tmp_path, drawn, outputs=["flights"], indices=[])["flights"]
        assert flights.filter(shift_status="reference")["flight"].to_list() == [drawn_on]


def test_bare_ground_moves_nothing_and_says_so(tmp_path):
    bare = np.random.default_rng(0).normal(SOIL, 4, (400, 600, 3)).astype(np.uint8)
    image = write_raster(tmp_path / "bare.tif", np.moveaxis(bare, -1, 0), crs=None)
    corners = [[50, 50], [550, 50], [550, 350], [50, 350]]
    with pytest.raises(BadInput, match="Give 'columns' and 'rows'"):
        fit(image, corners)
    found = fit(image, corners, rows=5, columns=6)
    assert set(found["table"].select("shift_x_px", "shift_y_px", "flags").rows()) == {
        (0, 0, "no_pattern")
    }
    assert "No pattern" in found["summary"]["warnings"][0]


@pytest.mark.parametrize("seed", range(3))
def test_the_olive_block_is_counted_and_its_plots_are_on_their_plants(reference_data, seed):
    image = reference_data / "drone/olive_soil/block.jpg"
    found = fit(image, roughly(OLIVE_CORNERS, (23, 12), seed))
    assert centres_of(found).shape == (23, 12, 2)
    # The plants are the dark patches of a plot's size; no colour rule of ours is used.
    dark = (cv2.imread(str(image))[..., 2] < 62).astype(np.uint8)
    dark = cv2.morphologyEx(dark, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    _, _, stats, plants = cv2.connectedComponentsWithStats(dark, connectivity=4)
    _, _, width, height, area = stats.T
    plants = plants[(area > 500) & (area < 2000) & (width < 85) & (height < 42)] + 0.5
    plants = plants[shapely.contains_xy(shapely.Polygon(OLIVE_CORNERS), plants)]
    errors = np.linalg.norm(plants[:, None] - centres_of(found).reshape(-1, 2), axis=2).min(axis=1)
    assert len(errors) > 150
    assert np.median(errors) <= 3 and np.quantile(errors, 0.95) <= 7


@pytest.mark.parametrize("seed", range(3))
def test_lamberton_plots_lie_on_the_trials_own(reference_data, seed):
    folder = reference_data / "drone/lamberton"
    image, drawn = folder / "20180815.tif", folder / "plots.geojson"
    seen = traits(image, drawn, plot_id="MN_Plot__", indices=[])["table"]["valid_fraction"] > 0.9
    theirs = shapes_of(drawn.read_text())[seen.fill_null(False).to_numpy()]
    corners = [
        [315762.61, 4900913.02],
        [315803.39, 4900910.86],
        [315802.98, 4900903.11],
        [315762.2, 4900905.27],
    ]
    layout = {"rows": 5, "columns": 8, "plot_width": 3.78, "plot_length": 1.376}
    ours = shapes_of(fit(image, roughly(corners, (5, 8), seed), **layout)["plots"])[:, None]
    iou = shapely.area(shapely.intersection(ours, theirs)) / shapely.area(
        shapely.union(ours, theirs)
    )
    assert len(theirs) == 40 and iou.max(axis=0).mean() >= 0.85
    assert shapely.union_all(ours).area == pytest.approx(shapely.area(ours).sum(), rel=1e-6)


@pytest.mark.parametrize("image", ["soy_ortho.tif", "soy_dsm.tif"])
def test_each_soybean_row_gets_its_own_plot(reference_data, image):
    folder = reference_data / "drone/soy_dsm"
    theirs = shapes_of((folder / "plots.geojson").read_text())
    corners = shapely.get_coordinates(shapely.box(*shapely.total_bounds(theirs)))[[2, 1, 0, 3]]
    ours = shapes_of(fit(folder / image, roughly(corners, (5, 3), 0), rows=5, columns=3)["plots"])
    holds = shapely.contains(ours[:, None], shapely.centroid(theirs))
    assert holds.sum(axis=0).tolist() == holds.sum(axis=1).tolist() == [1] * 15
