"""One picture, as cameras and tools save it, from the file to the traits."""

import cv2
import numpy as np
import polars as pl
import pytest
import tifffile
from PIL import Image

import cropline
from cropline.processes.common.imaging.pairing import match_rows
from cropline_cli.examples.canopy import leaves

PLANT = leaves(np.random.default_rng(3), (200, 260))
SHADES = np.random.default_rng(4).choice([0.7, 1, 1.4], (*PLANT.shape, 1))
SCENES = {
    "field": np.where(PLANT[..., None], [60, 130, 40], [120, 100, 80]) * SHADES,
    "cabinet": np.where(PLANT[..., None], [60, 130, 40] * SHADES, [235, 236, 238]),
    "fluorescence": np.where(PLANT[..., None], [150, 150, 150], [4, 4, 4]) * SHADES,
    "silhouette": np.where(PLANT[..., None], [50, 50, 50] * SHADES, 230),
}


def save_forms(folder, rgb):
    picture, turned = Image.fromarray(rgb), Image.Exif()
    turned[274] = 6
    picture.save(folder / "a_clean.png")
    picture.save(folder / "UPPER.TIF", compression="tiff_lzw")
    picture.save(folder / "stack.tiff", save_all=True, append_images=[picture.rotate(180)])
    picture.save(folder / "really_png.JPG", "png")
    picture.convert("CMYK").save(folder / "inks.tif")
    for kind in ("png", "tif"):
        picture.rotate(90, expand=True).save(folder / f"turned.{kind}", exif=turned)
        picture.convert("RGBA").save(folder / f"alpha.{kind}")
        picture.quantize(16).save(folder / f"palette.{kind}")
    deep = rgb * np.uint16(257)
    cv2.imwrite(str(folder / "deep.png"), cv2.cvtColor(deep, cv2.COLOR_RGB2BGRA))
    tifffile.imwrite(folder / "float.tif", np.float32(rgb / 255), photometric="rgb")
    if (rgb == rgb[..., :1]).all():
        picture.convert("L").save(folder / "grey.png")
        picture.convert("LA").save(folder / "grey_alpha.png")
        tifffile.imwrite(folder / "grey_deep.tif", deep[..., 0])
    picture.save(folder / "lossy_progressive.jpeg", quality=98, subsampling=0, progressive=True)
    picture.convert("CMYK").save(folder / "lossy_inks.jpg", quality=98)


@pytest.mark.parametrize("scene", SCENES)
def test_every_form_gives_the_same_traits(tmp_path, scene):
    save_forms(tmp_path, SCENES[scene].astype(np.uint8))
    table = cropline.run("canopy-texture", images=tmp_path, outputs=["table"])["table"]
    rows = {row.pop("image"): row for row in table.to_dicts()}
    assert len(rows) == len(list(tmp_path.iterdir()))
    clean = rows["a_clean.png"]
    assert clean["cover"] == PLANT.mean()
    assert "more_pages" in rows["stack.tiff"]["flags"]
    for name, row in rows.items():
        for trait in ("cover", "autoc", "contr", "entro"):
            near = 0.1 if "lossy" in name else 1e-12
            assert row[trait] == pytest.approx(clean[trait], rel=near), (name, trait)
        assert row["rule"] == clean["rule"], name


@pytest.mark.parametrize("typed", ["pot\u00a03.png", "POT 3", "C:\\photos\\pot 3.PNG"])
def test_a_table_names_an_image_as_people_type_it(typed):
    assert match_rows(["pot 2.png", "pot 3.png"], pl.Series([typed])) == [None, 0]
