"""The default segmenter's net, and what is said of masks that cannot be trusted."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

import cropline
from cropline.errors import BadInput
from cropline.methods.segmentation import net
from cropline.methods.segmentation.net_inputs import ground_colour
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.scores import overlap
from cropline.methods.segmentation.segment import segment
from cropline_cli.examples import trays
from tests.support.generated.tray_props import YELLOW, union

PEAK_MEMORY = """
import re, sys, cropline
cropline.run("segment", images=sys.argv[1], outputs=["table", "masks"])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def mask_of(pixels, method="auto"):
    return segment(Photo.of(pixels), method).mask


def field(colours=(trays.GREEN,), seed=0):
    rng, shape = np.random.default_rng(seed), (300, 400)
    centres = [(x, y) for x in (70, 200, 330) for y in (75, 225)]
    plants = [trays.rosette(rng, shape, centre, 58) for centre in centres]
    shades = [colours[n % len(colours)] for n in range(len(plants))]
    return trays.painted(rng, trays.soil(rng, shape), plants, shades), union(plants)


def lab_photo(reference_data, name):
    return cv2.imread(reference_data / "lab-photos" / name, cv2.IMREAD_COLOR_RGB)


@pytest.mark.parametrize("colour", [trays.PURPLE, YELLOW])
def test_stressed_tissue_is_kept_and_its_share_reported(save_images, colour):
    pixels, plants = field([trays.GREEN, colour])
    rows = cropline.run(
        "segment",
        images=save_images("a", {"p.png": pixels}),
        reference_masks=save_images("m", {"p.png": plants}),
        outputs=["table"],
    )["table"]
    assert rows["iou"].item() > 0.85
    assert rows["non_green_share"].item() == pytest.approx(0.5, abs=0.07)


def test_a_canopy_without_visible_leaves_is_kept():
    rng, shape = np.random.default_rng(0), (240, 240)
    canopy = np.zeros(shape, bool)
    canopy[:, 30:170] = True
    grain = trays.soil(rng, shape) / (75, 58, 45)
    pixels = (grain * np.where(canopy[..., None], (95, 120, 40), (190, 160, 130))).clip(0, 255)
    assert overlap(mask_of(cv2.blur(pixels.astype(np.uint8), (3, 3))), canopy)[0] > 0.95


def test_a_terracotta_pot_is_no_part_of_its_plant():
    rng, shape = np.random.default_rng(0), (600, 500)
    plant, pot = trays.rosette(rng, shape, (250, 220), 150), np.zeros(shape, bool)
    plant[220:430, 246:254] = pot[430:580, 170:330] = True
    colours = [trays.GREEN, (178, 92, 56)]
    pixels = trays.painted(rng, np.full((*shape, 3), 232.0), [plant, pot], colours)
    assert overlap(mask_of(pixels), plant)[0] > 0.93


def test_thin_leaves_keep_their_width():
    rng, plant = np.random.default_rng(0), np.zeros((400, 400), np.uint8)
    for tip in range(40, 400, 60):
        cv2.line(plant, (200, 380), (tip, 40), 1, 3)
    pixels = trays.painted(rng, np.full((400, 400, 3), 232.0), [plant > 0], [trays.GREEN])
    assert mask_of(cv2.blur(pixels, (3, 3))).sum() == pytest.approx(plant.sum(), rel=0.1)


def test_a_crop_of_the_soils_colour_is_flagged():
    found = segment(Photo.of(field([(150, 122, 85)])[0]))
    assert found.mask.any() and "doubtful_mask" in found.flags


def test_tiles_leave_no_seams(monkeypatch):
    pixels = np.tile(field()[0], (2, 2, 1))[:593, :771]
    ground = ground_colour(pixels)
    whole = net.plant_logits(pixels, None, ground)
    monkeypatch.setattr(net, "TILE_PIXELS", 60_000)
    tiled = net.plant_logits(pixels, None, ground)
    assert np.mean((tiled > 0) != (whole > 0)) < 1e-4


@pytest.mark.parametrize("zoom", [0.5, 2, 4, 8])
def test_leaves_are_found_at_any_size(zoom):
    pixels, plants = field([trays.GREEN, trays.PURPLE], seed=1)
    smooth = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    pixels, plants = (
        cv2.resize(each, None, fx=zoom, fy=zoom, interpolation=smooth)
        for each in (pixels, plants * np.uint8(255))
    )
    assert overlap(mask_of(pixels), plants > 127)[0] > 0.8


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_photo_of_24_megapixels_takes_under_500_mb_beyond_a_small_one(tmp_path):
    small = cv2.resize(field()[0], (200, 150), interpolation=cv2.INTER_AREA)
    peaks = []
    for name, pixels in {"small": small, "large": np.tile(small, (27, 30, 1))}.items():
        cv2.imwrite(path := tmp_path / f"{name}.jpg", pixels[..., ::-1])
        done = subprocess.run([sys.executable, "-c", PEAK_MEMORY, path], capture_output=True)
        peaks.append(int(done.stdout) / 1024)
    assert peaks[1] - peaks[0] < 500


def test_all_15_flax_leaves_are_found_with_the_yellow_ones(reference_data):
    mask = mask_of(lab_photo(reference_data, "flax_leaves.jpg"))
    areas = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    assert len(areas) == 15
    assert areas.min() > np.median(areas) / 3


def test_a_flowering_plant_keeps_its_upper_branches(reference_data):
    mask = mask_of(lab_photo(reference_data, "flowering.jpg"))
    assert np.flatnonzero(mask.any(axis=1))[0] < 0.03 * len(mask)


def test_masks_in_place_of_photos_are_refused(save_images):
    pixels, plants = field()
    for process in ("segment", "plant-traits", "canopy-texture"):
        with pytest.raises(BadInput, match="'images' holds masks, all black and white"):
            cropline.run(process, images=save_images("m", {"a.png": plants, "b.png": ~plants}))
    mixed = save_images("mixed", {"a.png": pixels, "a_mask.png": plants})
    rows = cropline.run("segment", images=mixed, outputs=["table"])["table"]
    assert rows["flags"].to_list() == [None, "is_a_mask"]
    assert rows["cover"].is_null().to_list() == [False, True]


def test_a_flagged_image_of_a_large_batch_gets_an_overlay_and_leads_the_report(save_images):
    pixels = field()[0][:150, :140]
    bare = trays.soil(np.random.default_rng(0), (150, 140)).astype(np.uint8)
    images = {f"plant{n:03}.png": bare if n == 77 else pixels for n in range(102)}
    result = cropline.run("segment", images=save_images("a", images))
    assert [overlay.name for overlay in result["overlays"]] == ["plant077.jpg"]
    assert result["flagged"]["image", "flag"].rows() == [("plant077.png", "no_plant")]
    page = result["report"].partition("<h2")[2]  # past the inputs, which the first file names
    assert page.index("plant077") < page.index("plant000")
