"""Vegetation by a trained segmenter."""

import numpy as np
import pytest

import cropline
from cropline.errors import BadInput
from cropline.files import MemoryFile
from cropline.formats.png import encode_png
from cropline_cli.examples import trays
from tests.support.generated.rasters import box, rows, write_raster
from tests.support.generated.tray_props import union


def red_cabbage(seed, shape):
    rng = np.random.default_rng(seed)
    centres = rng.random((shape[0] * shape[1] // 5000, 2)) * shape[::-1]
    plants = union(trays.rosette(rng, shape, centre, 28) for centre in centres)
    return trays.painted(rng, trays.soil(rng, shape), [plants], [(120, 60, 130)]), plants


@pytest.fixture(scope="module")
def segmenter():
    pairs = [red_cabbage(seed, (160, 160)) for seed in range(2)]
    images, masks = (
        [MemoryFile(f"{n}.png", encode_png(pair[part])) for n, pair in enumerate(pairs)]
        for part in (0, 1)
    )
    return cropline.run("segmenter-model", images=images, reference_masks=masks)["model"]


def test_a_crop_that_is_not_green_gets_its_cover_across_tiles(tmp_path, segmenter):
    pixels, plants = red_cabbage(9, (220, 1300))
    write_raster(tmp_path / "field.tif", np.moveaxis(pixels, 2, 0), pixel=0.01)
    lefts = (0, 4, 9)
    plots = {f"p{left}": box(left, 0, left + 3, 2) for left in lefts}
    found = rows(tmp_path / "field.tif", plots, segmenter=segmenter)
    truth = [plants[:200, 100 * left : 100 * left + 300].mean() for left in lefts]
    assert min(truth) > 0.1
    assert [row["cover"] for row in found] == pytest.approx(truth, abs=0.015)


def test_a_segmenter_is_refused_where_it_would_not_be_used(tmp_path, segmenter):
    write_raster(tmp_path / "thermal.tif", np.full((50, 50), 25, np.float32))
    plots = {"a": box(0, 0, 20, 20)}
    with pytest.raises(BadInput, match="needs colour images"):
        rows(tmp_path / "thermal.tif", plots, segmenter=segmenter)
    with pytest.raises(BadInput, match="not both"):
        rows(tmp_path / "thermal.tif", plots, segmenter=segmenter, vegetation="ExG > 0")
