import json

import numpy as np
import polars as pl
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2lab
from skimage.feature import graycomatrix

from benchmarks.peer_canopy import traits_of
from cropline.methods import colour
from cropline.methods.segmentation.photo import Photo
from cropline.methods.texture.canopy import canopy_counts, quantise
from cropline.methods.texture.cooccurrence import ANGLES, cooccurrence
from cropline.methods.texture.names import TRAITS
from cropline.methods.texture.traits import texture_traits

HARALICK = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]])


def named(counts, **options):
    return dict(zip(TRAITS, texture_traits(counts, **options), strict=True))


@pytest.mark.parametrize("angle", ANGLES)
def test_haralicks_example(canopy_data, angle):
    expected = json.loads((canopy_data / "glcm/haralick_4x4.json").read_text())["directions"][
        str(angle)
    ]
    counts = cooccurrence(HARALICK, None, 4, angles=[angle])
    assert (counts[0] + counts[0].T).tolist() == expected["counts"]
    for source in ("mahotas_savgh_plus_2", "standard_computed", "legacy_computed"):
        ours = named(counts, convention="legacy" if "legacy" in source else "standard")
        assert {name: ours[name] for name in expected[source]} == pytest.approx(expected[source])


def test_every_ibsi_phantom_value(canopy_data):
    phantom = json.loads((canopy_data / "glcm/ibsi_phantom.json").read_text())
    slices = [
        cooccurrence(np.array(image) - 1, np.array(mask) > 0, 6)
        for image, mask in zip(phantom["image"], phantom["mask"], strict=True)
    ]
    ours = {
        "2D_avg": np.mean([texture_traits(counts) for counts in slices], axis=0),
        "2D_comb": np.mean([texture_traits(c, aggregate="merged") for c in slices], axis=0),
        "2_5D_avg": texture_traits(sum(slices)),
        "2_5D_comb": texture_traits(sum(slices), aggregate="merged"),
    }
    reference = pl.read_csv(canopy_data / "glcm/ibsi_reference.csv")
    assert tuple(reference["feature"]) == TRAITS
    for name, values in ours.items():
        assert [float(f"{value:.3g}") for value in values] == reference[name].to_list()


def test_drone_plots_against_scikit_image(reference_data):
    folder = reference_data / "drone"
    golden = pl.read_csv(folder / "golden/lamberton_glcm.csv")
    plots = json.loads((folder / "lamberton/plots.geojson").read_text())["features"]
    with rasterio.open(folder / "lamberton/20180829.tif") as flight:
        green, alpha = flight.read((2, 4))
        rows, columns = np.indices(green.shape) + 0.5
        grid = flight.transform
    x, y = grid.c + grid.a * columns, grid.f + grid.e * rows
    for expected in golden.iter_rows(named=True):
        (plot,) = (p for p in plots if str(expected["plot"]) in map(str, p["properties"].values()))
        inside = shapely.contains_xy(shapely.geometry.shape(plot["geometry"]), x, y) & (alpha > 0)
        counts = canopy_counts(Photo.of(green), inside, levels=32)
        ours = named(counts)
        ours["entro"] *= np.log(2)
        assert counts.sum() == expected["n_pairs"]
        assert [
            ours[name] for name in ("contr", "dissi", "homop", "energ", "corrm", "entro")
        ] == pytest.approx(
            [
                expected[n]
                for n in (
                    "contrast",
                    "dissimilarity",
                    "homogeneity",
                    "ASM",
                    "correlation",
                    "entropy",
                )
            ],
            rel=1e-8,
        )


@given(st.integers(0, 999), st.sampled_from([2, 8, 33, 256]), st.integers(1, 14), st.floats(0, 1))
def test_counts_equal_scikit_images(seed, levels, distance, cover):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 13, 2)
    values, selected = rng.integers(0, levels, shape), rng.random(shape) < cover
    ours = cooccurrence(values, selected, levels, distance=distance)
    slotted = ((values + 1) * selected).astype(np.uint16)
    for counts, angle in zip(ours, ANGLES, strict=True):
        # scikit-image measures distance along the diagonal, and its rows run the other way.
        reach = distance * (2**0.5 if angle % 90 else 1)
        theirs = graycomatrix(slotted, [reach], [-np.radians(angle)], levels + 1)
        np.testing.assert_array_equal(counts, theirs[1:, 1:, 0, 0])


@given(st.integers(0, 999), st.integers(2, 20), st.booleans(), st.booleans())
def test_traits_equal_their_definitions(seed, levels, symmetric, legacy):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 50, (1, levels, levels)) * (rng.random((levels, levels)) < 0.4)
    counts[0, 1, 0] += 1
    matrix = counts[0] + symmetric * counts[0].T
    ours = texture_traits(
        counts, symmetric=symmetric, convention="legacy" if legacy else "standard"
    )
    np.testing.assert_allclose(ours, traits_of(matrix / matrix.sum(), legacy), 1e-9, 1e-7)


def test_flat_thin_and_empty_regions():
    flat = named(cooccurrence(np.full((5, 5), 3), None, 8))
    assert [flat[name] for name in ("corrm", "inf1h", "inf2h", "entro", "autoc")] == [
        1,
        0,
        0,
        0,
        16,
    ]
    assert named(cooccurrence(np.array([[0, 2, 0, 2]]), None, 4))["contr"] == 4  # one direction
    assert np.isnan(texture_traits(cooccurrence(HARALICK, np.zeros((4, 4), bool), 4))).all()


@given(st.integers(2, 256), st.integers(0, 65535), st.integers(0, 65535))
def test_quantising_is_exact(levels, a, b):
    low, high, values = min(a, b), max(a, b), np.arange(65536)
    exact = np.clip(levels * (values - low) // (high - low + 1), 0, levels - 1)
    np.testing.assert_array_equal(quantise(values.astype(np.uint16), levels, low, high), exact)


def test_ranges_and_backgrounds():
    grey = np.uint8([[100, 103, 250], [100, 103, 250]])
    photo, mask = Photo.of(grey), grey < 200

    def pairs(**options):
        counts = canopy_counts(photo, mask, angles=[0], levels=4, **options)[0]
        return {pair: n for pair, n in np.ndenumerate(counts) if n}

    assert pairs() == {(1, 1): 2}
    assert pairs(grey_range="mask") == {(0, 3): 2}
    assert pairs(grey_range=(101, 108)) == {(0, 1): 2}
    assert pairs(background="include") == {(1, 1): 2, (1, 0): 2}


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_grey_and_green_follow_their_definitions(dtype):
    top = np.iinfo(dtype).max
    rgb = np.random.default_rng(0).integers(0, top + 1, (200, 200, 3), dtype)
    green = np.maximum(-rgb2lab(rgb)[..., 1].round(), 0)
    for _ in range(2):  # the second time, from remembered colours
        np.testing.assert_array_equal(colour.green_signal(rgb, top), green)
    np.testing.assert_array_equal(colour.grey(rgb), (rgb @ [299, 587, 114] + 500) // 1000)
