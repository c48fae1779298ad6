"""The folders and ZIPs of mosaic software need no `image_table`, and band names are believed."""

import shutil

import numpy as np
import pytest
from PIL import Image

from cropline.errors import AmbiguousInput, BadInput
from tests.support.generated.flights import PIXEL, Field
from tests.support.generated.rasters import LEAF, SOIL, geojson, traits, write_raster

FIELD = Field(2, 2)
GROUND = np.full(FIELD.shape, 120, np.float32)
REFLECTANCE = {
    "green": (0.1, 0.15),
    "red": (0.05, 0.2),
    "red edge": (0.25, 0.23),
    "nir": (0.45, 0.27),
}


def save(folder, files):
    for name, pixels in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if pixels is None:
            Image.new("RGB", (8, 8)).save(folder / name)
        else:
            write_raster(folder / name, pixels, pixel=PIXEL)
    return folder


def webodm(folder, cover, height):
    working = [
        "odm_texturing/odm_textured_model_geo_material0000_map_Kd.png",
        "images/DJI_0001.JPG",
    ]
    working += [
        "opensfm/stats/overlap.png",
        "orthophoto_tiles/20/1/2.png",
        "odm_dem/dsm.original.tif",
    ]
    working += ["odm_orthophoto/odm_orthophoto.original.tif"]
    results = {
        "odm_orthophoto/odm_orthophoto.tif": FIELD.photo([cover], [LEAF], SOIL),
        "odm_dem/dsm.tif": FIELD.surface([height], GROUND),
        "odm_dem/dtm.tif": GROUND,
    }
    return save(folder, dict.fromkeys(working) | results)


def summary(table, *columns):
    means = table.select("flight", *columns).group_by("flight", maintain_order=True).mean()
    return [(name, *np.round(values, 2)) for name, *values in means.rows()]


@pytest.fixture
def zips(tmp_path):
    for day, cover in (("2025-06-01", 0.3), ("2025-06-15", 0.6)):
        shutil.make_archive(
            tmp_path / f"{day}-all", "zip", webodm(tmp_path / "in" / day, cover, cover)
        )
    return sorted(tmp_path.glob("*.zip"))


def test_webodm_folders_and_their_zips(tmp_path, zips):
    for images, ending in ((tmp_path / "in", ""), (zips, "-all")):
        found = traits(images, FIELD.plots, date_from_name=True)
        assert summary(found["table"], "cover", "height_all_median") == [
            (f"2025-06-01{ending}", 0.3, 0.3),
            (f"2025-06-15{ending}", 0.6, 0.6),
        ]
        assert found["table"]["date"].n_unique() == 2
        assert found["summary"]["warnings"][0].startswith("Left out 12 working files")


def test_webodm_zips_over_http(embedded, zips):
    (plots := zips[0].with_name("plots.geojson")).write_bytes(geojson(FIELD.plots))
    inputs = {"images": zips, "plots": plots, "date_from_name": True}
    table = embedded.client.submit("plot-traits", **inputs).table()
    assert table.equals(traits(**inputs)["table"])


def test_one_project_folder_by_itself(tmp_path):
    table = traits(webodm(tmp_path, 0.4, 0.7), FIELD.plots)["table"]
    assert summary(table, "cover", "height_all_median") == [("flight", 0.4, 0.7)]


def test_webodm_downloads_one_by_one(tmp_path):
    files = {"Trial-orthophoto.tif": FIELD.photo([0.4], [LEAF], SOIL), "Trial-dtm.tif": GROUND}
    files |= {
        "Trial-dsm.tif": FIELD.surface([0.7], GROUND),
        "june_ortho.tif": files["Trial-orthophoto.tif"],
    }
    table = traits(save(tmp_path, files), FIELD.plots)["table"].fill_null(-1)
    assert summary(table, "height_all_median") == [("Trial", 0.7), ("june_ortho", -1)]


def test_a_pix4d_project_with_a_file_for_each_band(tmp_path):
    files = dict.fromkeys(
        [
            "1_initial/project_data/trial_dsm_preview.tif",
            "3_dsm_ortho/2_mosaic/tiles/trial_transparent_mosaic_group1_1_1.tif",
            "3_dsm_ortho/2_mosaic/trial_transparent_mosaic_red.tif",
            "3_dsm_ortho/2_mosaic/trial_mosaic_group1.tif",
            "4_index/reflectance/trial_noalpha_reflectance_nir.tif",
            "4_index/indices/ndvi/trial_index_ndvi.tif",
        ]
    )
    files["3_dsm_ortho/1_dsm/trial_dsm.tif"] = FIELD.surface([0.7], GROUND)
    files["3_dsm_ortho/extras/dtm/trial_dtm.tif"] = GROUND
    files["3_dsm_ortho/2_mosaic/trial_transparent_mosaic_group1.tif"] = FIELD.photo(
        [1], [LEAF], SOIL
    )
    for band, (leaf, soil) in (REFLECTANCE | {"thermal ir": (24, 36)}).items():
        values = np.where(FIELD.plants([1]) < 0, soil, leaf).astype(np.float32)
        files[f"4_index/reflectance/trial_transparent_reflectance_{band}.tif"] = values
    table = traits(save(tmp_path / "trial", files).parent, FIELD.plots)["table"]
    columns = ("rgb_cover", "ms_NDVI_all_median", "ir_canopy_temperature", "height_all_median")
    assert summary(table, *columns) == [("trial", 1, 0.8, 24, 0.7)]


def test_a_file_that_is_said_to_be_a_band_is_no_surface_model(tmp_path):
    table = traits(save(tmp_path, {"june_dsm.tif": GROUND}), FIELD.plots, bands="value")["table"]
    assert summary(table, "value_all_mean") == [("june_dsm", 120)]


def test_a_preset_that_contradicts_the_band_names_is_a_question(tmp_path):
    bands = np.full((4, 9, 9), np.reshape([0.04, 0.1, 0.5, 0.3], (4, 1, 1)), np.float32)
    names = {"descriptions": ["Red", "Green", "NIR", "RedEdge"]}
    write_raster(tmp_path / "a.tif", bands, tags=names)
    write_raster(tmp_path / "b.tif", bands, tags=names)
    with pytest.raises(AmbiguousInput, match="names its bands red,green,nir,red_edge") as asked:
        traits(tmp_path, bands="Mavic 3M")
    answers = [traits(tmp_path, **choice.inputs) for choice in asked.value.question.choices]
    assert [a["table"]["NDVI_all_mean"][0] for a in answers] == pytest.approx([0.46 / 0.54, 0.5])
    assert [len(answer["summary"]["warnings"]) for answer in answers] == [0, 2]
    with pytest.raises(BadInput, match="column 'bands' of 'image_table'") as refused:
        traits(tmp_path, image_table=b"image,bands\na,mavic3m\nb,mavic3m")
    assert not isinstance(refused.value, AmbiguousInput)
