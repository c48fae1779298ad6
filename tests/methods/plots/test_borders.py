"""A mosaic's border is left out though the file does not mark it; shadow and glare are kept."""

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from skimage.segmentation import flood

from cropline.methods.plots import borders
from cropline.methods.plots.rasters import Window
from tests.support.generated.rasters import LEAF, box, colours, noise, rows, traits, write_raster

TILES = {"tiled": True, "blockxsize": 64, "blockysize": 64}
PLOTS = {f"{x},{y}": box(x, y, x + 90, y + 90) for x in (5, 110, 300) for y in (5, 110, 205)}


@pytest.mark.parametrize("layout", [{}, TILES])
@pytest.mark.parametrize("fill", [0, 255])
def test_an_unmarked_border_gives_the_table_of_a_marked_one(tmp_path, fill, layout):
    y, x = np.mgrid[:300, :400]
    seen = np.hypot(y - 150, x - 200) < 190
    # A bay that bends out of sight of every edge.
    seen[60:66, :126] = seen[60:150, 120:126] = seen[144:150, 120:320] = False
    bands = np.where(seen, noise(0, 3, 300, 400), np.uint8(fill))
    # Shadow and glare: across a plot's outline, and where the image's edge cuts them.
    bands[:, 170:260, 150:250], bands[:, :9, 170:190] = fill, fill
    bands[:, 130:144, 130:140] = 255 - fill  # beside the border, but not of its colour
    marked = write_raster(tmp_path / "marked.tif", np.vstack([bands, seen[None] * np.uint8(255)]))
    expected = traits(marked, PLOTS)
    found = traits(write_raster(tmp_path / "plain.tif", bands, **layout), PLOTS)
    assert_frame_equal(found["table"].drop("flight"), expected["table"].drop("flight"))
    assert found["table"]["n_valid"][4] == seen[110:200, 110:200].sum()
    assert found["table"]["flags"][0] == "partial"
    assert expected["summary"]["warnings"] == []
    assert f"border of plain {fill}" in found["summary"]["warnings"][0]


def test_a_real_flight_without_its_alpha_gives_the_same_table(reference_data, tmp_path):
    folder = reference_data / "drone/lamberton"
    with rasterio.open(folder / "20180829.tif") as source:
        bands, transform = source.read(), source.transform
    plain = np.where(bands[3], bands[:3], np.uint8(0))
    image = write_raster(tmp_path / "20180829.tif", plain, transform=transform)
    given = {"plots": folder / "plots.geojson", "plot_id": "MN_Plot__"}
    assert rows(image, **given) == rows(folder / "20180829.tif", **given)


@pytest.mark.parametrize(
    ("bands", "dtype", "inputs", "column", "value"),
    [
        ((1000, 3000), np.uint16, {"bands": "red,nir", "scale": 1e-4}, "SAVI_all_mean", 1 / 3),
        ((25,), np.float32, {"unit": "celsius"}, "surface_temperature", 25),
        ((1,), np.float32, {"bands": "value"}, "value_all_mean", 0.25),  # where 0 is a measurement
    ],
)
def test_other_sensors_have_borders_too(tmp_path, bands, dtype, inputs, column, value):
    image = np.zeros((len(bands), 40, 40), dtype)
    image[:, 10:30, 10:30] = np.array(bands)[:, None, None]
    (row,) = rows(write_raster(tmp_path / "a.tif", image), **inputs)
    assert row[column] == pytest.approx(value)


def test_the_background_of_a_photograph_is_no_border(tmp_path):
    pixels = colours(LEAF, (255, 255, 255)).repeat(4, axis=1)
    image = write_raster(tmp_path / "a.tif", pixels, crs=None)
    assert rows(image)[0]["cover"] == 0.5
    assert rows(image, plain_border=True)[0]["cover"] == 1


@pytest.mark.parametrize(
    ("height", "plain_border", "cover"), [(4, None, 1), (4, False, 0.5), (1, None, 0.5)]
)
def test_a_border_can_be_kept_and_a_short_one_is_none(tmp_path, height, plain_border, cover):
    image = write_raster(tmp_path / "a.tif", colours(LEAF, (0, 0, 0)).repeat(height, axis=1))
    assert rows(image, plain_border=plain_border)[0]["cover"] == cover


@given(st.integers(0, 999), st.booleans(), st.sampled_from([1, 3]))
def test_the_border_is_what_a_flood_from_the_edge_reaches(seed, tiled, step):
    rng = np.random.default_rng(seed)
    # At this share, areas wind through many cells.
    filled = np.kron(rng.random((37, 45)) < 0.6, np.ones((3, 3), bool))
    filled[[0, -1]] = filled[:, [0, -1]] = False
    filled[[0, -1][seed % 2], 32:64] = True
    filled = filled.T if seed % 4 > 1 else filled
    start = ([0, len(filled) - 1][seed % 2], 32) if seed % 4 < 2 else (32, [0, 110][seed % 2])
    image, (top, left) = Window(0, 0, *filled.shape), rng.integers(0, 50, 2).tolist()
    window = Window(top, left, top + 60, left + 60)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(borders, "CELL", 32)
        border = borders.Border(lambda part: filled[part.slices(image)], image, tiled)
    found = border.among(filled[window.slices(image)][::step, ::step], window, step)
    expected = flood(filled, start, connectivity=1)[window.slices(image)][::step, ::step]
    np.testing.assert_array_equal(found, expected)
