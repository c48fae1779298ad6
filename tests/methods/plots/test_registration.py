"""Flights that lie apart are found and followed, and a doubtful shift is never guessed."""

import shutil

import cv2
import numpy as np
import polars as pl
import pytest
import rasterio
from affine import Affine
from rasterio.warp import calculate_default_transform, reproject

from cropline.errors import BadInput
from tests.support.generated.flights import PIXEL, Field
from tests.support.generated.rasters import LEAF, LEFT, SOIL, TOP, UTM, traits, write_raster

FIELD = Field(8, 4)
COVERS = [0.2, 0.5, 0.8]


def fly(folder, day, east=0.0, north=0.0, field=FIELD, pixels=None):
    """A flight whose mosaic lies so far east and north of where it should."""
    if pixels is None:
        pixels = field.photo([COVERS[day % 3]], [LEAF], SOIL, day=day)
    place = {"pixel": PIXEL, "left": LEFT + east, "top": TOP + north}
    return write_raster(folder / f"2025060{day + 1}.tif", pixels, **place)


def run(folder, field=FIELD, **inputs):
    inputs = {"date_from_name": True, "indices": [], **inputs}
    return traits(folder, field.plots, ["table", "flights"], **inputs)


def shifts(found):
    return found["flights"].select("shift_x_m", "shift_y_m").to_numpy()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("size", [(8, 4), (30, 12)], ids=["whole", "at its corners"])
def test_the_outlines_follow_each_flight_from_the_one_that_they_fit(tmp_path, seed, size):
    field, offsets = Field(*size, seed), np.random.default_rng(seed).uniform(-1.6, 1.6, (3, 2))
    offsets[seed % 3] = 0
    for day, offset in enumerate(offsets):
        fly(tmp_path, day, *offset, field)
    found = run(tmp_path, field)
    np.testing.assert_allclose(shifts(found), offsets, atol=0.02)
    assert found["flights"]["shift_status"][seed % 3] == "reference"
    np.testing.assert_allclose(found["table"]["cover"], np.repeat(COVERS, np.prod(size)), atol=0.02)
    assert found["table"]["flags"].count() == 0


def test_a_flight_that_lies_one_whole_row_off_is_followed(tmp_path):
    for day, north in enumerate([0, 1.6, 0]):
        fly(tmp_path, day, north=north)
    np.testing.assert_allclose(shifts(run(tmp_path))[:, 1], [0, 1.6, 0], atol=0.02)


@pytest.mark.parametrize("first_is_right", [True, False])
def test_grass_alleys_do_not_mislead_the_choice_of_reference(tmp_path, first_is_right):
    offsets = [(0, 0), (0.5, 0.6)][:: 1 if first_is_right else -1]
    for day, offset in enumerate(offsets):
        pixels = FIELD.photo([COVERS[day]], [LEAF], SOIL, day=day)
        pixels[:, FIELD.plants([1]) < 0] = np.reshape(LEAF, (3, 1))
        fly(tmp_path, day, *offset, pixels=pixels)
    np.testing.assert_allclose(shifts(run(tmp_path)), offsets, atol=0.02)


def test_outlines_that_fit_two_places_equally_are_asked_about(tmp_path):
    for day, north in enumerate([0, 1.6]):
        fly(tmp_path, day, north=north)
    inner = {plot: FIELD.plots[plot] for plot in map(str, range(8, 24))}
    assert "in 'reference_flight'" in traits(tmp_path, inner)["summary"]["warnings"][0]


def test_a_shift_within_the_noise_changes_nothing(tmp_path):
    for day, east in enumerate([0, 0.03, 0]):
        fly(tmp_path, day, east)
    found = run(tmp_path)
    assert not shifts(found).any()
    assert found["table"].equals(run(tmp_path, register=False)["table"])


def test_rows_that_all_look_alike_are_not_guessed_between(tmp_path):
    rows = (np.arange(FIELD.shape[0]) % 20 < 10)[:, None] & (np.arange(FIELD.shape[1]) % 50 < 40)
    pixels = np.where(rows, np.reshape(LEAF, (3, 1, 1)), np.reshape(SOIL, (3, 1, 1))).astype("u1")
    for day, north in enumerate([0, 0.35, 0]):
        fly(tmp_path, day, north=north, pixels=pixels)
    found = run(tmp_path, reference_flight="2025-06-01")
    assert found["flights"]["shift_status"].to_list() == ["reference", "doubtful", "in_place"]
    assert found["flights"]["shift_y_m"][1] is None
    flagged = found["table"].filter(pl.col("flags").str.contains("position_doubtful"))
    assert flagged["flight"].to_list() == ["20250602"] * 32
    assert "give its 'shift_x_m'" in found["summary"]["warnings"][0]


@pytest.mark.parametrize("north", [4.5, 5.6, 6.4, 9])
def test_a_flight_beyond_reach_is_flagged_and_the_others_are_linked_around_it(tmp_path, north):
    field = Field(14, 4)
    for day, offset in enumerate([(0, 0), (0.2, north), (0.4, 0)]):
        fly(tmp_path, day, *offset, field)
    found = run(tmp_path, field)
    assert found["flights"]["shift_status"].to_list() == ["reference", "doubtful", "moved"]
    assert shifts(found)[2] == pytest.approx((0.4, 0), abs=0.02)


def test_a_turned_mosaic_is_flagged(tmp_path):
    field = Field(30, 12)
    fly(tmp_path, 0, field=field)
    pixels = field.photo([0.3], [LEAF], SOIL)
    turn = cv2.getRotationMatrix2D((pixels.shape[2] / 2, pixels.shape[1] / 2), 0.6, 1)
    turned = np.array([cv2.warpAffine(band, turn, band.shape[::-1]) for band in pixels])
    fly(tmp_path, 1, pixels=turned)
    flags = run(tmp_path, field, reference_flight="20250601")["table"]["flags"]
    assert flags.str.contains("position_doubtful").sum() == 360


def test_other_sensors_and_coordinate_systems_are_matched(tmp_path):
    fly(tmp_path, 0)
    heat = FIELD.bands([0.4], [(25,)], (38,), noise=0.2).astype(np.float32)
    fly(tmp_path, 1, 0.5, -0.3, pixels=heat)
    bands = FIELD.bands([0.6], [(0.05, 0.45)], (0.2, 0.27), noise=0.003).astype(np.float32)
    with rasterio.open(fly(tmp_path, 2, -0.4, 0.7, pixels=bands)) as utm:
        size = (utm.width, utm.height)
        transform, width, height = calculate_default_transform(UTM, "EPSG:4326", *size, *utm.bounds)
        degrees = np.full((2, height, width), np.nan, np.float32)
        reproject(rasterio.band(utm, [1, 2]), degrees, dst_transform=transform, dst_crs="EPSG:4326")
    write_raster(tmp_path / "20250603.tif", degrees, crs="EPSG:4326", transform=transform)
    table = b'image,unit,bands\n20250601,,\n20250602,celsius,\n20250603,,"red,nir"'
    found = run(tmp_path, image_table=table)
    np.testing.assert_allclose(shifts(found), [(0, 0), (0.5, -0.3), (-0.4, 0.7)], atol=0.03)


def test_the_reference_and_shifts_can_be_given(tmp_path):
    for day, east in enumerate([0, 0.5, 1]):
        fly(tmp_path, day, east)
    named = run(tmp_path, reference_flight="20250602.tif")
    np.testing.assert_allclose(shifts(named)[:, 0], [-0.5, 0, 0.5], atol=0.02)
    table = b"image;Shift X m;shift_y_m\n20250601;;\n20250602;0,52;0\n20250603;;"
    given = run(tmp_path, image_table=table)
    assert given["flights"]["shift_status"].to_list() == ["reference", "given", "moved"]
    np.testing.assert_allclose(shifts(given)[:, 0], [0, 0.52, 1], atol=0.02)
    off = run(tmp_path, image_table=table, register=False)
    assert off["flights"]["shift_x_m"].to_list() == [None, 0.52, None]
    assert off["table"]["cover"][32:64].equals(given["table"]["cover"][32:64])
    with pytest.raises(BadInput, match="but the flights are '20250601'"):
        run(tmp_path, reference_flight="june")
    with pytest.raises(BadInput, match="both 'shift_x_m' and 'shift_y_m'"):
        run(tmp_path, image_table=b"image,shift_x_m\n20250601,1\n20250602,1\n20250603,1")


def test_the_recorded_shifts_give_the_same_table(tmp_path):
    for day, east in enumerate([0, 0.53, -0.27]):
        fly(tmp_path, day, east, east / 2)
    found = run(tmp_path)
    table = found["flights"].select("shift_x_m", "shift_y_m", image="images")
    assert run(tmp_path, image_table=table, register=False)["table"].equals(found["table"])


@pytest.mark.parametrize("seed", range(5))
def test_real_flights_come_back_within_six_centimetres(tmp_path, reference_data, seed):
    folder, rng = reference_data / "drone/lamberton", np.random.default_rng(seed)
    angles, lengths = rng.uniform(0, 2 * np.pi, 4), rng.uniform(0.2, 1, 4)
    offsets = np.column_stack([np.cos(angles), np.sin(angles)]) * lengths[:, None]
    offsets[seed % 4] = 0
    for path, offset in zip(sorted(folder.glob("*.tif")), offsets, strict=True):
        with rasterio.open(shutil.copyfile(path, tmp_path / path.name), "r+") as mosaic:
            mosaic.transform = Affine.translation(*offset) @ mosaic.transform
    inputs = {"plot_id": "MN_Plot__", "indices": [], "date_from_name": True}
    found = traits(tmp_path, folder / "plots.geojson", ["flights"], **inputs)
    assert np.linalg.norm(shifts(found) - offsets, axis=1).max() < 0.06
