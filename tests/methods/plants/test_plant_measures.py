import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.plain_plant_traits import plain_traits
from cropline.methods.plants import fractals
from cropline.methods.plants.names import COMPACTNESS, FREQUENCIES
from cropline.methods.plants.shape import shape_traits
from cropline.methods.plants.silhouette import Silhouette

ROWS, COLUMNS = np.indices((1024, 1024))


def repeated(pattern):
    shape = np.ones((1, 1), bool)
    for _ in range(6):
        shape = np.kron(shape, np.array(pattern, bool))
    return shape


def traits(mask, grey=None, **options):
    plant = Silhouette.cut(mask, grey)
    dimensions = fractals.fractal_dimensions(plant)
    return shape_traits(plant, **options) | {name: d.value for name, d in dimensions.items()}


def surface(grey):
    plant = Silhouette.cut(np.ones(grey.shape, bool), grey.astype(np.uint8))
    return fractals.differential_box_count(plant), fractals.random_walk(plant)


def blobs(seed, height, width):
    rng = np.random.default_rng(seed)
    field = cv2.GaussianBlur(rng.normal(size=(height, width)), (0, 0), rng.uniform(0.3, 4))
    mask = field >= np.quantile(field, rng.uniform(0.1, 0.7))
    return mask, rng.integers(0, 256, mask.shape, np.uint8)


SHAPES = {
    "square": (ROWS >= 0, 2, 1e-9, [2, 2, 1.9823]),
    "line": (ROWS == 0, 1, 1e-9, [1, 1, 0.9912]),
    "diagonal": (ROWS == COLUMNS, 1, 1e-9, [1, 1, 0.9912]),
    "disc": (np.hypot(ROWS - 511.5, COLUMNS - 511.5) <= 512, 2, 0.1, [1.9602, 1.9572, 1.9825]),
    "triangle": (ROWS & COLUMNS == 0, np.log2(3), 1e-9, [1.5850, 1.5850, 1.5748]),
    "carpet": (repeated([[1, 1, 1], [1, 0, 1], [1, 1, 1]]), 1.8928, 0.1, [1.8646, 1.8197, 1.8696]),
    "cross": (repeated([[0, 1, 0], [1, 1, 1], [0, 1, 0]]), 1.4650, 0.1, [1.3773, 1.4148, 1.4949]),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes_of_known_dimension(name):
    mask, truth, tolerance, reference = SHAPES[name]
    found = traits(mask)
    assert [found["DBCB"], found["SFD"]] == pytest.approx([truth, truth], abs=tolerance)
    assert found["Sandbox"] == pytest.approx(truth, abs=0.035)
    assert [found["DBCB"], found["SFD"], found["Sandbox"]] == pytest.approx(reference, abs=6e-5)


def test_given_scales_that_suit_the_shape_are_exact():
    carpet = Silhouette.cut(SHAPES["carpet"][0])
    found = fractals.fractal_dimensions(carpet, {"DBCB": [27, 3, 9, 81]})["DBCB"]
    assert found.scales == [3, 9, 27, 81] and found.counts == [8**5, 8**4, 8**3, 8**2]
    assert (found.value, found.r2) == pytest.approx((np.log(8) / np.log(3), 1))


def test_given_scales_need_not_nest():
    plant = Silhouette.cut(*blobs(0, 70, 90))
    together = fractals.differential_box_count(plant, [2, 3, 6, 7, 500]).counts
    alone = [fractals.differential_box_count(plant, [s]).counts[0] for s in (2, 3, 6, 7, 500)]
    assert together == alone


def test_grey_surfaces():
    boxes, walk = surface(np.full((256, 256), 90))
    assert boxes.value == pytest.approx(2) and walk.value is None and "differ" in walk.reason
    assert [d.value for d in surface(COLUMNS[:256, :256])] == pytest.approx([2, 2], abs=0.005)
    assert surface((ROWS + COLUMNS)[:256, :256] % 2 * 255)[0].value == pytest.approx(3)
    noise = np.random.default_rng(0).integers(0, 256, (1024, 1024))
    assert [d.value for d in surface(noise)] == pytest.approx([2.93, 3], abs=0.005)


def brownian_surface(dimension, size=256):
    """Stein's (2002) exact simulation, by embedding a modified covariance in a torus."""
    alpha, reach = 2 * (3 - dimension), 2
    beta = alpha * (2 - alpha) / (3 * reach * (reach**2 - 1))
    c2 = (alpha - beta * (reach - 1) ** 2 * (reach + 2)) / 2
    c0 = beta * (reach - 1) ** 3 + 1 - c2
    axis = np.fft.fftfreq(6 * size) * 2 * reach
    r = np.hypot(axis[:, None], axis)
    tail = beta * np.maximum(reach - r, 0) ** 3 / np.maximum(r, 1)
    spectrum = np.fft.rfft2(np.where(r <= 1, c0 - r**alpha + c2 * r**2, tail)).real.clip(0)
    rng = np.random.default_rng(1)
    field = np.fft.irfft2(np.sqrt(spectrum) * np.fft.rfft2(rng.normal(size=r.shape)))
    tilt = np.sqrt(2 * c2) * rng.normal(size=2)
    field = field[:size, :size] + tilt[0] * axis[:size, None] + tilt[1] * axis[:size]
    return np.round(255 * (field - field.min()) / np.ptp(field))


def test_fractional_brownian_surfaces():
    boxes, walks = zip(*(surface(brownian_surface(d)) for d in (2.2, 2.5, 2.8)), strict=True)
    assert [walk.value for walk in walks] == pytest.approx([2.2, 2.5, 2.8], abs=0.05)
    assert boxes[0].value < boxes[1].value < boxes[2].value


def assert_reference(found, sizes, others, dimensions):
    assert [found[n] for n in ("PW", "PH_V", "SA", "PH")] == pytest.approx(sizes, abs=0.051)
    assert [found["G_g"], found["f1"]] == pytest.approx(others, abs=5.1e-4)
    names = ("DBCB", "SFD", "Sandbox", "DBCG", "RFD")
    assert [found[name] for name in names] == pytest.approx(dimensions, abs=5.1e-5)


def test_sample_mask(reference_data):
    found = traits(
        np.array(Image.open(reference_data / "growth/images/side_mask.png").convert("L"))
    )
    dimensions = [1.5689, 1.2411, 1.6740, 2.0586, 2.0299]
    assert_reference(found, [517, 429, 24970, 619.3], [12.881, 0.154], dimensions)
    shares = [0.058, 0.100, 0.075, 0.079, 0.102, 0.585]
    assert [found[name] for name in COMPACTNESS] == pytest.approx(shares, abs=5.1e-4)


def test_sample_photograph(reference_data):
    rgb = np.array(Image.open(reference_data / "growth/images/side_pot_large.jpg"))[:, 700:1750]
    r, g, b = np.moveaxis(rgb.astype(float), 2, 0)
    excess = 2 * g - r - b
    green = (excess > 0.1 * (r + g + b)) & (excess >= 20) & (g > r) & (g > b)
    _, pieces = cv2.connectedComponents(green.astype(np.uint8))
    areas = np.bincount(pieces[green])
    mask = (areas >= max(20, areas.max() / 100))[pieces]
    found = traits(mask, np.round(0.299 * r + 0.587 * g + 0.114 * b).astype(np.uint8))
    dimensions = [1.7335, 1.4888, 1.8545, 2.1675, 2.3512]
    assert_reference(found, [573, 1012, 143484, 1067.6], [14.254, 0.109], dimensions)


@given(st.integers(0, 10**6), st.integers(1, 180), st.integers(1, 180))
def test_equals_the_plain_version_on_any_mask(seed, height, width):
    mask, grey = blobs(seed, height, width)
    mask, grey = (np.pad(image, ((seed % 7, 3), (seed % 11, 0))) for image in (mask, grey))
    found = traits(mask, grey)
    assert found == pytest.approx(plain_traits(mask, grey), abs=1e-9)
    for shares in (COMPACTNESS, FREQUENCIES):
        assert sum(found[name] for name in shares) == pytest.approx(1)


def test_a_shift_changes_only_the_frame_count():
    mask, grey = blobs(1, 150, 140)
    here, there = (
        traits(*(np.pad(image, ((k, 50 - k), (k, 90 - k))) for image in (mask, grey)))
        for k in (3, 41)
    )
    assert here.pop("SFD") != there.pop("SFD")
    assert here == there


def test_a_scale_gives_millimetres():
    mask, grey = blobs(2, 150, 140)
    pixels, real = traits(mask, grey), traits(mask, grey, mm_per_pixel=0.5)
    factors = {"PW": 0.5, "PH_V": 0.5, "PH": 0.5, "SA": 0.25}
    assert real == {name: value * factors.get(name, 1) for name, value in pixels.items()}


def test_a_bent_leaf_is_straightened():
    mask = np.zeros((60, 80), bool)
    mask[10:50, 20] = mask[10, 20:51] = True
    assert traits(mask)["PH"] == pytest.approx(1 + 38 + np.sqrt(2) + 29)


def test_empty_one_pixel_and_full_masks():
    mask = np.zeros((40, 30), bool)
    assert Silhouette.cut(mask) is None
    mask[5, 7] = True
    found = traits(mask)
    assert [found[name] for name in ("PW", "PH", "SA", "PC1", "f1")] == [1] * 5
    assert [found[name] for name in ("DBCB", "DBCG", "Sandbox", "RFD")] == [None] * 4
    assert not Silhouette.cut(mask).touches_frame
    assert Silhouette.cut(np.ones((40, 30))).touches_frame
