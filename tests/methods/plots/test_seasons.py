"""Changes and season totals carry their flags, and skip flights that could not measure a trait."""

import numpy as np
import pytest

from cropline.errors import BadInput
from tests.support.generated.rasters import LEAF, SOIL, box, colours, traits, write_raster

PLOTS = {"a": box(0, 0, 20, 10), "b": box(20, 0, 40, 10)}
HALF = colours(LEAF, SOIL, LEAF, SOIL)
OUTPUTS = ["season", "changes"]


def test_a_half_seen_plot_is_flagged_in_its_total_and_changes(tmp_path):
    for day in ("01", "11", "21", "30"):
        alpha = np.full((1, 10, 40), 255, np.uint8)
        alpha[..., :9] = 255 * (day != "11")
        write_raster(tmp_path / f"202506{day}.tif", np.r_[HALF, alpha], alpha="yes")
    found = traits(tmp_path, PLOTS, OUTPUTS, date_from_name=True)
    assert found["season"]["flags"].to_list() == ["partial", None]
    assert found["changes"]["flags"].to_list() == ["partial", None, "partial", None, None, None]


@pytest.mark.parametrize("inputs", [{}, {"indices": "GCC"}, {"vegetation": "G > R"}])
def test_a_thermal_date_does_not_empty_the_colour_traits(tmp_path, inputs):
    for day in ("01", "11", "21"):
        write_raster(tmp_path / f"202506{day}.tif", HALF)
    for day in ("05", "15"):
        write_raster(tmp_path / f"202506{day}.tif", np.full((10, 40), 20 + int(day), np.float32))
    found = traits(tmp_path, PLOTS, OUTPUTS, date_from_name=True, unit="celsius", **inputs)
    assert found["season"].select("cover_auc", "surface_temperature_auc").rows() == [(10, 300)] * 2
    changes = found["changes"].filter(plot="a")
    assert changes.select("days", "cover_change", "surface_temperature_change").rows() == [
        (10, 0, None),
        (10, None, 10),
        (10, 0, None),
    ]


def test_an_index_that_no_flight_can_give_is_refused(tmp_path):
    for day in ("01", "11"):
        write_raster(tmp_path / f"202506{day}.tif", HALF)
    with pytest.raises(BadInput, match="NDVI cannot be computed for '20250601': it needs the nir"):
        traits(tmp_path, PLOTS, indices="NDVI")


def test_a_flight_that_failed_leaves_a_gap(tmp_path):
    for day in ("01", "21"):
        write_raster(tmp_path / f"202506{day}.tif", HALF)
    (tmp_path / "20250611.tif").write_bytes(b"II*\x00 cut short")
    season = traits(tmp_path, PLOTS, OUTPUTS, date_from_name=True)["season"]
    assert season.select("cover_auc", "flags").row(0) == (None, "flight_failed")


@pytest.mark.parametrize(("red", "flags"), [(-0.01, "negative_reflectance"), (0.04, None)])
def test_negative_reflectance_is_flagged(tmp_path, red, flags):
    bands = np.full((2, 10, 40), [[[red]], [[0.5]]], np.float32)
    table = traits(write_raster(tmp_path / "a.tif", bands), PLOTS, bands="red,nir")["table"]
    assert table["flags"].to_list() == [flags] * 2


def test_a_plot_between_pixel_centres_is_told_so(tmp_path):
    plots = PLOTS | {"speck": box(0.6, 0.6, 0.9, 0.9)}
    table = traits(write_raster(tmp_path / "a.tif", HALF), plots)["table"]
    assert table["flags"][2].startswith("no_pixel_centre")
