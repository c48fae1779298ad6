"""Inputs on which the usual tools give a plausible, wrong number."""

import json

import numpy as np
import polars as pl
import pytest
import rasterio
import shapely
from rasterio.enums import ColorInterp
from shapely import affinity
from skimage.feature import graycomatrix, graycoprops

import cropline
from cropline.errors import BadInput
from tests.support.generated.rasters import (
    LEAF,
    LEFT,
    SOIL,
    TOP,
    box,
    colours,
    noise,
    rows,
    traits,
    write_raster,
)


@pytest.fixture(scope="module")
def drone(reference_data):
    return reference_data / "drone"


def test_unseen_plots_are_null_and_flagged(drone):
    folder = drone / "lamberton"
    plots = folder / "all_931_plots_shp.zip"
    table = traits(folder / "20180815.tif", plots, plot_id="mn_plot__")["table"]
    unseen = table.filter(pl.col("n_valid") == 0)
    assert unseen.height == 891
    assert {flag.split(";")[0] for flag in unseen["flags"]} == {"outside_image", "no_valid_pixels"}
    assert unseen["n_footprint"].min() > 7000
    assert not any(unseen.select("cover", "GA", "^.*_(mean|median|std)$").count().row(0))
    assert not any(unseen.select("^.*_n$").sum().row(0))


@pytest.mark.parametrize("declared", [True, False])
def test_nodata_is_masked_before_the_arithmetic(drone, tmp_path, declared):
    with rasterio.open(drone / "multispec/ms5_float32.tif") as source:
        bands = source.read()
    image = write_raster(tmp_path / "a.tif", bands, nodata=-10000 if declared else None)
    found = traits(image, bands="micasense", indices=["NDVI"])
    red, nir = bands[[2, 4]][:, (bands != -10000).all(axis=0)].astype(float)
    (row,) = found["table"].to_dicts()
    assert row["n_valid"] == red.size < row["n_footprint"] * 0.9
    assert row["NDVI_all_mean"] == pytest.approx(np.mean((nir - red) / (nir + red)), rel=1e-12)
    assert ("does not declare" in str(found["summary"]["warnings"])) != declared


def test_an_untagged_fourth_band_is_transparency(drone):
    image = drone / "multispec/rgb_untagged_alpha.tif"
    found = traits(image)
    with rasterio.open(image) as source:
        green, alpha = source.read([2, 4])
    assert found["table"]["n_valid"][0] == np.count_nonzero(alpha)
    assert found["table"]["G_all_mean"][0] == pytest.approx(green[alpha > 0].mean())
    assert "NDVI" not in found["summary"]["indices"]
    assert "taken as transparency" in found["summary"]["warnings"][0]
    with pytest.raises(BadInput, match="transparency and not nir"):
        traits(image, bands="R-G-B-NIR")


def test_a_sixth_band_of_alpha_is_a_mask_and_never_thermal(tmp_path):
    bands = np.full((6, 10, 10), 3000, np.uint16)
    bands[4], bands[5] = 9000, 65535
    bands[:, :4] = 0
    tags = {"colorinterp": [ColorInterp.gray, *[ColorInterp.undefined] * 4, ColorInterp.alpha]}
    for image in (
        write_raster(tmp_path / "a.tif", bands, tags=tags),
        write_raster(tmp_path / "b.tif", bands),
    ):
        (row,) = rows(image, bands="micasense", scale="1/32768")
        assert (row["n_valid"], row["NDVI_all_mean"], row["NIR_all_std"]) == (60, 0.5, 0)
        with pytest.raises(BadInput, match="transparency and not thermal"):
            traits(image, bands="micasense-thermal", unit="centikelvin")


def test_a_measured_band_is_not_taken_for_alpha(tmp_path):
    six = write_raster(tmp_path / "six.tif", noise(0, 6, 10, 10).astype(np.uint16))
    with pytest.raises(BadInput, match=r"names 5 bands, but 'six\.tif' has 6"):
        traits(six, bands="micasense")
    # GDAL tags the fourth of four 8-bit bands as alpha, whatever it holds.
    bands = noise(1, 4, 10, 10)
    bands[3, 0] = 0
    (row,) = rows(write_raster(tmp_path / "four.tif", bands), bands=["red", "green", "blue", "nir"])
    assert row["n_valid"] == 100


def test_five_bands_tagged_rgb_are_refused(drone):
    with pytest.raises(BadInput, match=r"has 5 of type float32 \(1: tagged red.*micasense"):
        traits(drone / "multispec/ms5_float32.tif", drone / "multispec/plots.geojson")


def test_unsigned_numbers_do_not_wrap(tmp_path):
    (row,) = rows(write_raster(tmp_path / "a.tif", colours((200, 50, 180))))
    assert (row["ExG_all_mean"], row["G_minus_R_all_median"]) == (-280, -150)
    water = np.array([3000, 1000], np.uint16)[:, None, None].repeat(8, 1).repeat(8, 2)
    (row,) = rows(write_raster(tmp_path / "b.tif", water), bands="red,nir")
    assert row["NDVI_all_mean"] == -0.5


def test_savi_needs_the_scale_of_integers(tmp_path):
    bands = np.array([1000, 5000], np.uint16)[:, None, None].repeat(8, 1).repeat(8, 2)
    image = write_raster(tmp_path / "a.tif", bands)
    with pytest.raises(BadInput, match=r"SAVI cannot be computed.*scale"):
        traits(image, bands="R-NIR", indices=["SAVI"])
    summary = traits(image, bands="R-NIR")["summary"]
    assert summary["indices"] == ["NDVI", "SR"]
    assert "OSAVI" in str(summary["not_computed"])
    tagged = write_raster(tmp_path / "b.tif", bands, tags={"scales": [1e-4, 1e-4]})
    for (row,) in (rows(image, bands="R-NIR", scale=1e-4), rows(tagged, bands="R-NIR")):
        assert row["SAVI_all_mean"] == pytest.approx(1.5 * 0.4 / 1.1)


def test_hues_on_either_side_of_zero_average_to_red(tmp_path):
    image = write_raster(
        tmp_path / "a.tif", colours((220, 120, 100), (220, 100, 110), (90, 90, 90))
    )
    (row,) = rows(image, indices=["H", "H_linear"])
    assert row["H_all_n"] == 200  # greys have no hue
    assert row["H_all_mean"] == pytest.approx(2.5)
    assert row["H_all_std"] == pytest.approx(7.5, abs=0.02)
    assert row["H_linear_all_mean"] == pytest.approx(182.5)
    assert "H_all_median" not in row
    opposite = write_raster(tmp_path / "b.tif", colours((255, 0, 0), (0, 255, 255)))
    assert rows(opposite, indices=["H"])[0]["H_all_mean"] is None


@pytest.mark.parametrize("bits", [8, 16])
def test_zero_denominators_are_dropped_and_counted(tmp_path, bits):
    # In 16 bits, 10/257 + 13/257 - 23/257 does not come to 0 in floating point.
    bands = colours((10, 13, 23), (0, 0, 0), (50, 100, 25)).astype(f"uint{bits}")
    bands[..., 20:] *= 257 ** (bits // 16)
    (row,) = rows(write_raster(tmp_path / "a.tif", bands, photometric="rgb"))
    assert (row["VARI_all_n"], row["GCC_all_n"], row["ExG_all_n"]) == (100, 200, 300)
    assert row["VARI_all_mean"] == pytest.approx(0.4)


def test_twelve_bit_colours_are_not_taken_for_a_dark_field(tmp_path):
    image = write_raster(tmp_path / "a.tif", colours(LEAF, SOIL) * np.uint16(16), photometric="rgb")
    found = traits(image)
    (row,) = found["table"].to_dicts()
    assert (row["cover"], "ExG_all_mean" in row) == (None, False)
    assert row["GCC_all_mean"] == pytest.approx((140 / 250 + 120 / 370) / 2)
    assert "255/4095" in found["summary"]["warnings"][0]
    assert rows(image, scale="255/4095")[0]["cover"] == 0.5


def test_a_senesced_plot_has_cover_zero_and_unmasked_values(drone):
    folder = drone / "lamberton"
    row = rows(folder / "20180917.tif", folder / "plots.geojson", plot_id="MN_Plot__")[0]
    assert (row["cover"], row["flags"], row["GCC_vegetation_n"]) == (0, "no_vegetation", 0)
    assert row["GCC_vegetation_median"] is None
    assert row["GCC_all_median"] == pytest.approx(0.34, abs=0.01)


def test_identical_plots_each_get_all_their_pixels(drone):
    folder = drone / "multispec"
    plots = json.loads((folder / "two_identical_plots.geojson").read_text())
    first, second = rows(
        folder / "ms5_float32.tif",
        json.dumps(plots).encode(),
        plot_id="PlotName",
        bands="micasense",
    )
    assert (first["n_valid"], first["flags"]) == (1267, "overlaps")
    assert first | {"plot": ""} == second | {"plot": ""}


def test_footprints_are_found_again_for_each_flight(tmp_path):
    write_raster(tmp_path / "coarse.tif", colours(LEAF, SOIL))
    fine = colours(SOIL, LEAF, SOIL, rows=20, each=20)
    write_raster(tmp_path / "fine.tif", fine, pixel=0.5, left=LEFT - 10)
    found = rows(tmp_path, {"leaf": box(0, 0, 10, 10), "soil": box(10, 0, 20, 10)})
    assert [(r["n_valid"], r["cover"]) for r in found] == [(100, 1), (100, 0), (400, 1), (400, 0)]


def test_texture_of_a_rotated_plot_counts_only_pairs_inside_it(tmp_path):
    bands, plot = noise(2, 3, 60, 60), affinity.rotate(box(10, 20, 50, 40), 33)
    (row,) = rows(write_raster(tmp_path / "a.tif", bands), {"a": plot}, texture=True, indices=[])
    y, x = np.mgrid[:60, :60] + 0.5
    levels = np.where(shapely.contains_xy(plot, LEFT + x, TOP - y), bands[1] // 8, 32)
    counts = graycomatrix(levels, [1], np.arange(4) * np.pi / 4, 33, symmetric=True)[:32, :32]
    assert row["texture_pairs"] == counts.sum() / 2
    assert row["texture_contr"] == pytest.approx(graycoprops(counts, "contrast").mean())


def test_a_field_table_from_another_trial_fails_with_ids_from_both(drone):
    folder = drone / "lamberton"
    flight = {"images": folder / "20180815.tif", "plots": folder / "plots.geojson"}
    flight |= {"plot_id": "MN_Plot__", "indices": []}
    notes = folder / "ground_notes.csv"
    with pytest.raises(BadInput, match=r"111001.*48002"):
        traits(**flight, field_table=notes, field_plot="MNPlot")
    table = traits(**flight)["table"].filter(pl.col("n_valid") > 0)
    with pytest.raises(BadInput, match=r"111001.*48002"):
        cropline.run("join-tables", left=table, right=notes, left_on="plot", right_on="MNPlot")


def test_metres_labelled_as_degrees_are_refused(drone, tmp_path):
    plots = drone / "wheat_plots_mislabelled_crs.geojson"
    image = write_raster(
        tmp_path / "a.tif", noise(3, 3, 99, 99), left=755740, top=5176850, crs="EPSG:32614"
    )
    with pytest.raises(BadInput, match=r"impossible as longitude and latitude.*UTM.*plots_crs"):
        traits(image, plots, plot_id="PlotID")
    for crs in ("EPSG:32614", 32614, "image"):
        assert traits(image, plots, plot_id="PlotID", plots_crs=crs)["table"]["n_valid"].max() > 0


@pytest.mark.parametrize(
    "inputs", [{}, {"bands": {"thermal": 1}, "unit": "celsius"}, {"bands": "rgb"}]
)
def test_a_thermal_jpeg_is_refused(drone, inputs):
    with pytest.raises(BadInput, match="palette, not temperatures"):
        traits(drone / "frames/DJI_20240806173504_0019_T.JPG", **inputs)


def test_kelvin_is_not_read_as_celsius(drone):
    image = drone / "thermal/trad_kelvin.tif"
    for inputs in ({"unit": "celsius"}, {"bands": "thermal"}):
        with pytest.raises(BadInput, match="'kelvin' would fit"):
            traits(image, **inputs)
    (row,) = rows(image, unit="kelvin")
    assert row["surface_temperature"] == row["T_C_all_mean"]
    assert "canopy_temperature" not in row


def test_raw_frames_are_combined_only_when_declared_aligned(drone):
    frames = sorted((drone / "frames").glob("IMG_*"))
    red, nir = rows(frames)
    assert red["R_all_n"] == nir["NIR_all_n"] == 960 * 1280
    capture = pl.DataFrame({"image": [frame.name for frame in frames], "flight": "capture"})
    assert traits(frames, image_table=capture)["summary"]["indices"] == ["R", "NIR"]
    with pytest.raises(BadInput, match="not aligned"):
        traits(frames, image_table=capture, indices=["NDVI"])
    (row,) = rows(frames, image_table=capture, aligned=True)
    assert "uncalibrated" in row["flags"]
    assert "NDVI_all_mean" in row
    assert "SAVI_all_mean" not in row


def test_sixteen_bit_colours_match_their_eight_bit_twin(drone):
    (wide,) = rows(drone / "multispec/rgba_uint16_nocrs.tif")
    (narrow,) = rows(drone / "multispec/rgb_untagged_alpha.tif")
    for name in ("n_valid", "cover", "GA", "G_all_mean", "a_star_vegetation_median", "VARI_all_n"):
        assert wide[name] == pytest.approx(narrow[name], rel=1e-12)
