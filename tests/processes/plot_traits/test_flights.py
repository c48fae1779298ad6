"""Whole jobs: vegetation, several sensors and dates, temperature, height, and what comes out."""

import datetime
import io
import json

import numpy as np
import polars as pl
import pytest
import rasterio

from cropline.errors import BadInput
from cropline.limits import Limits
from tests.support.generated.rasters import (
    LEAF,
    LEFT,
    SOIL,
    TOP,
    box,
    colours,
    geojson,
    noise,
    rows,
    traits,
    write_raster,
)

TWO = {"a": box(0, 0, 10, 10), "b": box(10, 0, 20, 10)}


def described(*lines):
    """An image table, as it is typed."""
    return "\n".join(lines).encode()


def warm(path, left=26.0, right=34.0):
    return write_raster(path, np.repeat(np.array([[left, right]] * 10, np.float32), 10, axis=1))


@pytest.fixture
def season(tmp_path):
    write_raster(tmp_path / "z_2024-06-01.tif", colours(SOIL, SOIL))
    write_raster(tmp_path / "y_20240611093000.tif", colours(LEAF, SOIL))
    write_raster(tmp_path / "x_2024_07_01.tif", colours(LEAF))
    return tmp_path


def test_one_threshold_serves_a_flight_and_can_be_used_again(tmp_path):
    bands = colours(LEAF, SOIL, rows=40) + noise(0, 3, 40, 20) // 12
    image, plots = (
        write_raster(tmp_path / "a.tif", bands),
        {"a": box(0, 0, 10, 40), "b": box(10, 0, 20, 40)},
    )
    for rule in ("auto", "otsu", "a* < otsu", "60 < h < 180", "green>red"):
        fitted = traits(image, plots, vegetation=rule)
        assert fitted["table"]["cover"].to_list() == [1, 0]
        again = traits(image, plots, vegetation=fitted["summary"]["flights"][0]["vegetation"])
        assert again["table"].equals(fitted["table"])


def test_a_closed_canopy_has_full_cover(tmp_path):
    sun_and_shade = colours((90, 170, 60), (35, 70, 35), rows=40) + noise(0, 3, 40, 20) // 25
    assert rows(write_raster(tmp_path / "a.tif", sun_and_shade))[0]["cover"] == 1


@pytest.mark.parametrize("crs", ["EPSG:32615", "+proj=utm +zone=15 +datum=WGS84 +units=ft"])
def test_a_finer_mask_becomes_an_area_fraction(tmp_path, crs):
    write_raster(tmp_path / "heat.tif", np.array([[25, 30, 35, 40, 45]], np.float32), pixel=4)
    mask = np.zeros((4, 16), np.uint8)
    mask[:, :4], mask[:3, 4:8], mask[:2, 8:12] = 255, 255, 255
    unit = 0.3048 if "ft" in crs else 1
    write_raster(
        tmp_path / "mask.tif",
        mask,
        nodata=0,
        crs=crs,
        pixel=1 / unit,
        left=LEFT / unit,
        top=TOP / unit,
    )
    files = described("image,role,unit", "heat,,°C", "mask,Mask,")
    plots = {"in": box(0, 0, 16, 4), "beyond": box(16, 0, 20, 4)}
    for fraction, canopy in ((0.2, 30), (0.6, 27.5), (0.9, 25)):
        inside, beyond = rows(tmp_path, plots, image_table=files, mask_fraction=fraction)
        assert (inside["canopy_temperature"], inside["T_C_all_mean"]) == (canopy, 32.5)
    assert (beyond["cover"], beyond["flags"]) == (None, "few_pixels;outside_mask")
    (across,) = rows(tmp_path, {"across": box(0, 0, 20, 4)}, image_table=files, mask_fraction=0.6)
    assert across["cover"] == 2 / 4  # the fifth pixel is neither plant nor soil


@pytest.mark.parametrize(
    ("blank", "nodata"), [(np.uint8(255), 255), (np.float32("nan"), None), (np.int16(-9999), -9999)]
)
def test_nodata_is_ground_only_in_a_mask_without_zeros(tmp_path, blank, nodata):
    write_raster(tmp_path / "photo.tif", colours(LEAF, SOIL, SOIL, SOIL))
    mask, files = np.full((10, 40), blank), described("image,role", "photo,", "mask,mask")
    mask[:, :10] = 1
    for zeros, cover, flags in ((0, 0.25, None), (10, 0.5, "outside_mask")):
        mask[:, 10 : 10 + zeros] = 0
        write_raster(tmp_path / "mask.tif", mask, nodata=nodata)
        (row,) = rows(tmp_path, image_table=files)
        assert (row["cover"], row["flags"]) == (cover, flags)


def test_several_sensors_give_one_row_and_share_the_vegetation(tmp_path):
    write_raster(tmp_path / "photo.tif", colours(LEAF, SOIL, SOIL, SOIL, rows=20), pixel=0.5)
    heat = np.full((10, 20), 31315, np.uint16)
    heat[:, :5] = 29815
    write_raster(tmp_path / "heat.tif", heat)
    for name, count in (("red", 1000), ("nir", 4000)):
        write_raster(tmp_path / f"{name}.tif", np.full((5, 10), count, np.uint16), pixel=2)
    files = described(
        "Image,Flight,Date,Sensor,Bands,Scale,Unit,Air temperature,pilot",
        "photo.tif,first,2024-06-01,camera,,,,,",
        "heat.tif,first,,ir,,,centikelvin,28,Kim",
        "red.tif,first,,ms,red,1/10000,,,",
        "nir.tif,first,,ms,nir,1/10000,,,",
    )
    a, b = rows(tmp_path, TWO, image_table=files, vegetation="G > R", indices="GCC,SAVI,dT")
    assert (a["flight"], a["date"], a["pilot"]) == ("first", datetime.date(2024, 6, 1), "Kim")
    assert (a["camera_n_valid"], a["ir_n_valid"], a["ms_n_valid"]) == (400, 100, 25)
    assert (a["ir_canopy_temperature"], a["ir_dT"]) == pytest.approx((25, -3))
    assert a["ms_SAVI_all_mean"] == pytest.approx(0.45)
    assert b["ir_canopy_temperature"] is None
    assert "ir:no_vegetation" in b["flags"]


def test_a_thermal_band_beside_reflectance_has_a_unit_of_its_own(tmp_path):
    bands = np.array([1000, 2000, 1500, 4000, 16384, 30315], np.uint16)[:, None, None]
    image = write_raster(tmp_path / "a.tif", bands.repeat(6, 1).repeat(6, 2))
    (row,) = rows(image, bands="micasense-thermal", scale="1/32768", unit="centikelvin")
    assert (row["NIR_all_mean"], row["canopy_temperature"]) == pytest.approx((0.5, 30))


def test_cwsi_from_a_baseline_with_air_temperature_by_plot(tmp_path):
    crop = {"cwsi": "baseline", "baseline_intercept": 2.88, "baseline_slope": -1.96, "humidity": 40}
    plots = geojson(TWO, air=["30", None])
    a, b = rows(warm(tmp_path / "a.tif", 29), plots, unit="celsius", air_temperature="air", **crop)
    # es(30) = 4.24307 and es(32.88) = 4.99635 kPa
    assert (a["Twet"], a["Tdry"], a["dT"]) == pytest.approx((27.89015, 34.35643, -1), abs=1e-3)
    assert a["CWSI"] == pytest.approx((29 - a["Twet"]) / (a["Tdry"] - a["Twet"]))
    assert (b["CWSI"], b["dT"], b["surface_temperature"]) == (None, None, 34)
    (row,) = rows(tmp_path, unit="celsius", air_temperature="30", dry_offset=5, **crop)
    assert row["Tdry"] == 35


def test_cwsi_from_reference_polygons_is_kept_out_of_range_unless_clipped(tmp_path):
    image, plots = warm(tmp_path / "a.tif"), TWO | {"7": box(8, 0, 12, 10)}
    inputs = {"unit": "celsius", "cwsi": "references", "wet_plots": "a", "dry_plots": [7]}
    _, hot, _ = rows(image, plots, **inputs)
    assert (hot["Twet"], hot["Tdry"], hot["CWSI"]) == (26, 30, 2)
    assert "cwsi_out_of_range" in hot["flags"]
    assert rows(image, plots, clip_cwsi=True, **inputs)[1]["CWSI"] == 1
    narrow = traits(image, plots, **inputs | {"dry_plots": [], "dry_temperature": 27})
    assert "mostly noise" in narrow["summary"]["warnings"][0]


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"cwsi": "references", "wet_temperature": 30, "dry_temperature": 30}, "above the wet"),
        ({"cwsi": "references", "wet_temperature": 30}, "needs 'dry_temperature' or 'dry_plots'"),
        ({"cwsi": "references", "wet_plots": "x", "dry_plots": "b"}, "No plot has the id 'x'"),
        ({"wet_temperature": 20, "dry_temperature": 30}, "Name CWSI's method"),
        ({"cwsi": "baseline", "air_temperature": 20, "humidity": 50}, "baseline_intercept"),
        ({"cwsi": "statistical"}, "needs to know the vegetation"),
        ({"air_temperature": 299}, "not in °C"),
        ({"indices": "dT"}, "needs 'air_temperature'"),
        ({"indices": "NDVI"}, "needs the nir and red bands"),
        ({"vegetation": "G > R"}, "needs the green and red bands"),
        ({"vegetation": "T <= 30"}, "strict comparison"),
        ({"vegetation": "mask"}, "No file has the role 'mask'"),
        ({"texture": True, "texture_index": "T_C"}, "needs 'texture_range'"),
        ({"save_rasters": "vegetation"}, "no vegetation mask"),
        ({"bands": "blue,purple"}, "'purple' is neither"),
        ({"date_from_name": True}, "no date in the name"),
        (
            {"image_table": described("image,role", "a,surface"), "plots": None},
            "needs a terrain model",
        ),
        ({"image_table": described("image,role", "a,dsm")}, r"row of 'image_table' for 'a\.tif'"),
        ({"image_table": described("image,date", "a,01/02/2024")}, "'date' of 'image_table'"),
        ({"field_trait": "yield"}, "'yield' is missing"),
    ],
)
def test_jobs_that_are_refused(tmp_path, inputs, cause):
    with pytest.raises(BadInput, match=cause):
        traits(warm(tmp_path / "a.tif"), unit="celsius", **{"plots": TWO} | inputs)


def test_cwsi_is_refused_without_a_thermal_band(season):
    with pytest.raises(BadInput, match="no flight has a thermal band"):
        traits(season, TWO, cwsi="statistical")


def test_a_coarse_terrain_is_interpolated_and_serves_every_flight(tmp_path):
    def slope(columns, pixel, left):
        return np.tile(300 + 0.1 * (left + (np.arange(columns) + 0.5) * pixel), (columns, 1))

    write_raster(tmp_path / "bare.tif", slope(10, 4, -8), pixel=4, left=LEFT - 8, top=TOP + 8)
    for name, height in (("early", -0.02), ("late", 0.8)):
        write_raster(tmp_path / f"{name}.tif", slope(20, 1, 0) + height)
    files = described(
        "image,role,date",
        "bare,terrain,20240401",
        "early,surface,20240501",
        "late,surface,20240701",
    )
    table = traits(tmp_path, TWO, image_table=files)["table"]
    assert table["height_all_p95"].to_list() == pytest.approx([-0.02, -0.02, 0.8, 0.8])
    assert table["height_all_std"].max() < 1e-9


def test_changes_and_season_totals(season):
    found = traits(season, TWO, ["table", "changes", "season"], date_from_name=True, indices="H")
    assert found["table"]["cover"].to_list() == [0, 0, 1, 0, 1, None]
    assert found["changes"].select("days", "plot", "cover_change").rows() == [
        (10, "a", 1),
        (10, "b", 0),
        (20, "a", 0),
        (20, "b", None),
    ]
    assert found["season"]["cover_auc"].to_list() == [25, None]


def test_the_long_layout_holds_the_same_numbers(season):
    inputs = {"indices": "ExG,H", "formulas": {"GB": "G/B"}, "statistics": "mean,median,of_means"}
    wide = traits(season, TWO, **inputs)["table"]
    long = traits(season, TWO, layout="long", **inputs)["table"]
    assert long.height == wide.height * 6
    for (index, pixels), block in long.group_by("index", "pixels"):
        assert block.select("flight", "plot", "cover").equals(
            wide.select("flight", "plot", "cover")
        )
        for name in ("n", "mean", "of_means"):
            assert block[name].equals(wide[f"{index}_{pixels}_{name}"])


def test_the_index_of_the_means_is_not_the_mean_of_the_index(tmp_path):
    image = write_raster(tmp_path / "a.tif", colours(LEAF, SOIL))
    (row,) = rows(image, indices="G/R", statistics="mean,of_means")
    assert row["GR_ratio_all_of_means"] == pytest.approx(260 / 210)
    assert row["GR_ratio_all_mean"] == pytest.approx((140 / 60 + 120 / 150) / 2)


def test_rasters_and_cutouts_lie_on_the_source_grid(tmp_path):
    bands = colours(LEAF, SOIL, (0, 0, 0))
    image = write_raster(tmp_path / "a.tif", bands, nodata=0)
    plots = {"../x": box(2, 1, 12, 7) - box(2, 1, 4, 3)}
    found = traits(
        image, plots, ["rasters", "cutouts"], save_rasters="exg,vegetation", save_cutouts=True
    )
    files = {file.name: file.read() for file in found["rasters"] + found["cutouts"]}
    assert list(files) == ["a_ExG.tif", "a_vegetation.tif", "a/%2E.%2Fx.tif"]
    index, mask, cutout = (rasterio.open(io.BytesIO(content)) for content in files.values())
    with index, mask, cutout, rasterio.open(image) as source:
        assert (index.transform, index.crs, index.dtypes) == (
            source.transform,
            source.crs,
            ("float32",),
        )
        np.testing.assert_array_equal(index.read(1)[0, ::10], [170, -10, np.nan])
        assert mask.read(1, masked=True)[0, ::10].tolist() == [1, 0, None]
        assert cutout.bounds == (LEFT + 2, TOP - 7, LEFT + 12, TOP - 1)
        np.testing.assert_array_equal(cutout.read(), bands[:, 1:7, 2:12])
        assert np.count_nonzero(cutout.dataset_mask()) == 56


def test_a_code_in_the_field_table_is_no_measurement(tmp_path):
    image = write_raster(tmp_path / "rgb.tif", noise(0, 3, 10, 60))
    plots = {str(n): box(10 * n, 0, 10 * n + 10, 10) for n in range(6)}

    def correlations(last):
        ground = pl.DataFrame({"plot": list(plots), "yield": [5.0, 1.0, 4.0, 2.0, 3.0, last]})
        made = traits([image], plots, ["correlations"], field_table=ground, field_trait="yield")
        return made["correlations"]

    assert correlations(-9999.0).height and correlations(-9999.0).equals(correlations(None))


def test_a_users_text_stays_text_in_every_output(season):
    ids = ["<script>$x$", "=1+1 畑"]
    fields = {"*": ["A", None], "^a$": [1.5, 2.5], "cover": ["rye", "none"], "date": [1, 2]}
    plots = geojson(dict(zip(ids, TWO.values(), strict=True)), **fields)
    ground = pl.DataFrame({"plot": ids, "cover": [0.3, 0.4]})
    found = traits(
        season, plots, None, date_from_name=True, group="*", field_trait="^a$", field_table=ground
    )
    assert found["table"].columns[:8] == [
        "flight",
        "date",
        "plot",
        "cover_input",
        "*",
        "^a$",
        "cover_input_input",
        "date_input",
    ]
    assert found["table"].row(0)[2:8] == (ids[0], 0.3, "A", 1.5, "rye", 1)
    assert "<script>$x$" not in found["report"]
    assert b"&lt;script&gt;$x$" in found["alignment"].svg
    assert found["report"].count("<img") == 6
    feature = json.loads(found["geojson"])["features"][1]
    assert (feature["properties"]["plot"], feature["properties"]["cover"]) == (ids[1], 0)
    assert feature["geometry"]["coordinates"][0][0] == pytest.approx([-93, 44.253], abs=1e-3)


def test_texture_warns_when_pixel_sizes_differ(tmp_path):
    for name, pixel in (("a", 1), ("b", 1.2)):
        write_raster(tmp_path / f"{name}.tif", noise(0, 3, 20, 20), pixel=pixel)
    found = traits(tmp_path, TWO, texture=True, texture_pixels="vegetation", vegetation="G > R")
    assert "from 1 to 1.2 m" in found["summary"]["warnings"][-1]
    red, green, _ = noise(0, 3, 20, 20)[:, :10, :10]
    rows_and_columns = np.argwhere(green > red)
    steps_apart = np.abs(rows_and_columns[:, None] - rows_and_columns).max(axis=2)
    assert found["table"]["texture_pairs"][0] == np.count_nonzero(steps_apart == 1) / 2


def test_a_border_of_zero_kelvin_is_not_a_temperature(tmp_path):
    heat = np.zeros((10, 20), np.uint16)
    heat[:, :4] = 30315
    heat[5, 1] = 0  # a hole, which is no part of the border
    found = traits(write_raster(tmp_path / "a.tif", heat), TWO, unit="centikelvin")
    assert found["table"]["surface_temperature"].to_list() == [pytest.approx(30), None]
    assert "does not declare" in str(found["summary"]["warnings"])


def test_a_jobs_scale_is_for_reflectance_and_its_rule_may_use_its_formulas(tmp_path):
    write_raster(tmp_path / "ms.tif", colours(LEAF, SOIL)[:2].astype(np.uint16))
    write_raster(tmp_path / "heat.tif", np.full((10, 20), 300, np.float32))
    files = described("image,flight,sensor,bands", "ms,f,ms,R-NIR", "heat,f,ir,thermal")
    own = {"formulas": {"DVI": "NIR - R"}, "vegetation": "dvi > 0.05"}
    a, b = rows(tmp_path, TWO, image_table=files, scale=0.001, unit="kelvin", **own)
    assert (a["ms_DVI_all_mean"], a["ir_canopy_temperature"]) == pytest.approx((0.08, 26.85))
    assert (a["ir_cover"], b["ir_cover"]) == (1, 0)


def test_a_table_too_large_is_refused_before_any_plot_is_measured(season, monkeypatch):
    monkeypatch.setattr("cropline.limits.limits", lambda: Limits(max_table_cells=500))
    with pytest.raises(BadInput, match="Cells in the table"):
        traits(season, TWO)


def test_a_flight_spelt_two_ways_is_not_split(season):
    files = described("image,flight,sensor", "z_2024-06-01,June,a", "x_2024_07_01,june,b")
    with pytest.raises(BadInput, match="only in letter case: 'June'"):
        traits(season, TWO, image_table=files)


def test_colours_and_reflectance_never_share_a_column(tmp_path):
    write_raster(tmp_path / "a.tif", colours(LEAF))
    bands = np.array([0.05, 0.1, 0.04, 0.5])[:, None, None].repeat(10, 1).repeat(10, 2)
    write_raster(tmp_path / "b.tif", bands, tags={"descriptions": ["red", "green", "blue", "nir"]})
    table = traits(tmp_path, outputs=None)["table"]
    assert "ExG_all_mean" not in table.columns
    assert table["colour_ExG_all_mean"].to_list() == [170, None]
    assert table["reflectance_ExG_all_mean"].to_list() == [None, pytest.approx(0.11)]
    assert table["GCC_all_mean"].count() == 2


def test_the_map_of_a_large_table_holds_its_main_columns(season, monkeypatch):
    monkeypatch.setattr("cropline.processes.plot_traits.outputs.MAPPED_CELLS", 10)
    features = json.loads(traits(season, TWO, ["geojson"], indices="GCC")["geojson"])["features"]
    assert len(features) == 6
    assert list(features[0]["properties"])[-2:] == ["senescent_fraction", "GCC_all_median"]


def test_a_mask_of_classes_is_refused_and_alpha_is_no_vegetation(tmp_path):
    opaque, classes = np.full((10, 20), 255, np.uint8), np.repeat([[2, 1]] * 10, 10, axis=1)
    heat = np.array([opaque * 0 + 30, opaque], np.float32)
    write_raster(tmp_path / "heat.tif", heat, alpha="yes")
    inputs = {
        "image_table": described("image,role", "heat,measure", "mask,mask"),
        "unit": "celsius",
    }
    write_raster(tmp_path / "mask.tif", classes.astype(np.uint8))
    with pytest.raises(BadInput, match="background is unknown"):
        traits(tmp_path, TWO, **inputs)
    write_raster(tmp_path / "mask.tif", np.array([classes - 1, opaque], np.uint8))
    assert [row["cover"] for row in rows(tmp_path, TWO, **inputs)] == [1, 0]
