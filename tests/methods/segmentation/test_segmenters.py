import cv2
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import feature, filters, segmentation
from sklearn.cluster import KMeans

import cropline
from cropline.errors import BadInput
from cropline.files import LocalFile
from cropline.formats.images import read_image, read_mask
from cropline.methods.runs import runs
from cropline.methods.segmentation import histograms
from cropline.methods.segmentation.masks import bounds, drop_specks, drop_strays
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.scores import overlap
from cropline.methods.segmentation.segment import segment
from cropline_cli.examples.canopy import fluorescence, leaves

DEEP, TRUTH = fluorescence(np.random.default_rng(0))
GLOW = (DEEP >> 8).astype(np.uint8)
SQUARE = np.ones((3, 3), bool)


def mask_of(pixels, method="auto", **options):
    return segment(Photo.of(pixels), method, **options).mask


def iou(a, b):
    return overlap(a, b)[0]


def noisy(mean, deviation, shape=(300, 400, 3), seed=0):
    return np.random.default_rng(seed).normal(mean, deviation, shape).clip(0, 255).astype(np.uint8)


@given(st.lists(st.integers(0, 12), min_size=2, max_size=30).filter(lambda v: len(set(v)) > 1))
def test_two_means_is_the_best_cut_and_the_lowest_of_equals(values):
    values = np.uint8(values)
    cuts = np.unique(values)[1:]
    costs = [sum(p.var() * len(p) for p in (values[values < c], values[values >= c])) for c in cuts]
    cut = histograms.two_means(histograms.histogram(values))
    assert cut.threshold == cuts[np.round(costs, 9).argmin()]
    assert cut.plant_mean == pytest.approx(values[values >= cut.threshold].mean())


def test_cfit_kmeans_is_a_fixed_point_of_kmeans_on_the_floored_image():
    found = segment(Photo.of(GLOW), "cfit-kmeans", floor=12, min_area=0)
    floored = np.where(GLOW >= 12, GLOW, 0.0).reshape(-1, 1)
    kmeans = KMeans(2, init=[[found.ground_mean], [found.plant_mean]], n_init=1).fit(floored)
    np.testing.assert_array_equal(found.mask.ravel(), kmeans.labels_)
    assert kmeans.cluster_centers_.ravel() == pytest.approx([found.ground_mean, found.plant_mean])


def test_the_automatic_floor():
    counts = np.bincount([2, 3, 3, 4, 5, 6, 200, 210])  # the dark median is 3, its deviation 1
    assert histograms.automatic_floor(counts, "intensity", 255) == pytest.approx(3 + 6 * 1.4826)
    assert histograms.automatic_floor(np.bincount([30, 31, 200]), "intensity", 255) == 17


def test_one_saturated_pixel_does_not_take_the_plant():
    dim = DEEP // 16
    dim[0, 0] = 65535
    assert iou(mask_of(dim), TRUTH) > 0.95


def test_a_single_value_is_empty_or_full_with_a_warning():
    assert not mask_of(np.zeros((20, 20), np.uint8)).any()
    found = segment(Photo.of(np.full((20, 20), 90, np.uint8)))
    assert found.mask.all() and "uniform" in found.flags


def test_depth_scale_and_colour_coding_do_not_change_the_mask():
    same = [
        Photo.of(GLOW),
        Photo.of(np.dstack([GLOW] * 3)),
        Photo.of(DEEP >> 4, full_scale=4095),
        Photo.of(DEEP / np.float32(65535)),
    ]
    assert all(iou(segment(photo).mask, mask_of(DEEP)) > 0.995 for photo in same)
    assert iou(mask_of(255 - GLOW, signal="inverted"), TRUTH) > 0.95
    with pytest.raises(BadInput, match="full_scale"):
        Photo.of(DEEP.astype(np.float32))


@given(st.integers(0, 9999), st.floats(0.05, 0.95), st.integers(0, 12), st.floats(0, 0.6))
def test_specks_are_dropped_as_by_scipys_labels(seed, cover, min_area, share):
    rng = np.random.default_rng(seed)
    mask, core = rng.random((2, *rng.integers(1, 30, 2))) < cover
    labels = ndimage.label(mask, SQUARE)[0]
    area, cored = (np.bincount(labels.ravel(), weights.ravel()) for weights in (mask, mask & core))
    kept = (area >= max(min_area, share * area.max())) & (cored >= share * area)
    expected = mask & kept[labels]
    np.testing.assert_array_equal(
        drop_specks(mask, min_area, core, share, min_share=share), expected
    )


@given(st.integers(0, 9999), st.floats(0, 1))
def test_runs_rebuild_their_mask(seed, cover):
    rng = np.random.default_rng(seed)
    mask = (rng.random(rng.integers(0, 70, 2)) < cover).T
    rebuilt, found = np.zeros_like(mask), runs(mask)
    for row, first, end in found:
        rebuilt[row, first:end] = True
    assert (rebuilt == mask).all()
    assert len(found) == np.count_nonzero(np.diff(mask.astype(int), prepend=0) == 1)


def test_small_pieces_stay_only_beside_the_plant():
    plant = np.zeros((300, 300), bool)
    plant[50:250, 100:140] = plant[100:103, 143:160] = True
    mask = plant.copy()
    mask[20:25, 250:255] = True
    drop_strays(mask, 0.01)
    assert (mask == plant).all()


def test_threshold_baselines_follow_their_definitions():
    np.testing.assert_array_equal(mask_of(GLOW, "static"), GLOW >= 17)
    np.testing.assert_array_equal(mask_of(DEEP, "static"), np.rint(DEEP / 257) >= 17)
    np.testing.assert_array_equal(mask_of(GLOW, "otsu"), filters.threshold_otsu(GLOW) < GLOW)
    starts = GLOW.min() + np.arange(1, 5)[:, None] * float(np.ptp(GLOW)) / 5
    labels = KMeans(4, init=starts, n_init=1, max_iter=19, tol=0).fit(GLOW.reshape(-1, 1)).labels_
    np.testing.assert_array_equal(mask_of(GLOW, "kmeans4").ravel(), labels > 0)
    modes = np.uint8([[0] * 50 + [10] * 5 + [40] * 3 + [50] * 9])
    np.testing.assert_array_equal(mask_of(modes, "meanshift"), modes >= 40)
    rgb = np.uint8([[[100, 100, 59], [100, 100, 60], [255, 255, 0]]])
    assert mask_of(rgb, "exgr").tolist() == [[True, False, True]]


def test_gradient_baselines_agree_with_scikit_image():
    rough = filters.threshold_otsu(GLOW) < GLOW
    markers = 2 * ndimage.binary_erosion(rough, SQUARE) + ~ndimage.binary_dilation(rough, SQUARE, 3)
    assert (
        iou(mask_of(GLOW, "watershed"), segmentation.watershed(filters.sobel(GLOW), markers) == 2)
        > 0.995
    )
    smoothed = filters.sobel(filters.gaussian(GLOW, 1, preserve_range=True)) * 4 * 2**0.5
    high = filters.threshold_otsu(smoothed)
    outlines = {"canny": feature.canny(GLOW, 1, high / 2, high, mode="reflect")}
    for name in ("sobel", "prewitt"):
        magnitude = getattr(filters, name)(GLOW)
        outlines[name] = magnitude > filters.threshold_otsu(magnitude)
    for name, edges in outlines.items():
        filled = ndimage.binary_fill_holes(ndimage.binary_dilation(edges, SQUARE))
        assert (
            iou(mask_of(GLOW, "edges", edge_operator=name), ndimage.binary_erosion(filled, SQUARE))
            > 0.95
        )


@pytest.mark.parametrize(
    "method",
    ["auto", "cfit-kmeans", "static", "otsu", "kmeans4", "watershed", "meanshift", "edges", "exgr"],
)
def test_every_method_takes_tiny_and_partly_invalid_images(method):
    for shape in [(1, 1), (1, 9), (9, 1), (3, 3), (40, 50)]:
        valid = np.ones(shape, bool)
        valid[1::2] = False
        for pixels in (noisy(100, 60, (*shape, 3)), np.full((*shape, 3), (90, 200, 60), np.uint8)):
            mask = segment(Photo.of(pixels, valid), method).mask
            assert mask.shape == shape and mask.dtype == bool and not mask[~valid].any()


@pytest.mark.parametrize(
    "frame",
    [
        noisy(8, 3, (300, 400)),
        noisy(30, 10, (300, 400)),
        noisy(128, 70, (300, 400)),
        noisy(128, 70),
        noisy((110, 90, 70), 25),
        cv2.resize(noisy(60, 12), None, fx=2, fy=2),
        noisy((60, 69, 60), 3),  # soil under a green cast
        np.full((300, 400, 3), 230, np.uint8),  # an empty backdrop
    ],
)
def test_noise_and_bare_ground_give_an_empty_mask(frame):
    assert not mask_of(frame).any()


def test_a_seedling_is_found_in_noise_and_on_white():
    plant = np.zeros((300, 400), bool)
    plant[100:130, 200:208] = True
    for ground in (noisy((110, 90, 70), 12), np.full((300, 400, 3), 255, np.uint8)):
        ground[plant] = 60, 140, 40
        assert iou(mask_of(ground), plant) > 0.7


@pytest.mark.parametrize("soil", [0, 0.03, 0.5])
def test_a_closed_canopy_is_not_cut_in_two(soil):
    shade = cv2.resize(np.random.default_rng(0).normal(1, 0.25, (60, 80, 1)), (400, 300)).clip(0.4)
    pixels = (shade[..., None] * [60, 110, 40]).astype(np.uint8)
    pixels[: int(300 * soil)] = (shade[: int(300 * soil), :, None] * [100, 85, 70]).astype(np.uint8)
    green = Photo.of(pixels).signal("green")
    threshold = histograms.vegetation_threshold(histograms.histogram(green))
    assert (green >= threshold).mean() == pytest.approx(1 - soil, abs=0.01)
    assert mask_of(pixels).mean() == pytest.approx(1 - soil, abs=0.01)


@pytest.mark.parametrize("turns", [0, 1])
@pytest.mark.parametrize("leaf", [(60, 110, 50), (40, 250, 30)])  # the second is lit from behind
def test_a_rails_fringe_is_dropped_and_a_straight_seedling_is_not(turns, leaf):
    frame, plant = np.full((300, 400, 3), 240, np.uint8), np.zeros((300, 400), bool)
    plant[100:200, 150:153] = plant[120:200, 220:222] = True
    frame[:, 330:350] = 20
    frame[plant], frame[50:150, 350] = leaf, (60, 110, 50)
    assert (mask_of(np.rot90(frame, turns)) == np.rot90(plant, turns)).all()


@pytest.mark.parametrize("noise", [0, 3, 12])
@pytest.mark.parametrize(
    "stored", [np.uint8, lambda v: np.dstack([np.uint8(v)] * 3), lambda v: np.uint16(16 * v)]
)
def test_a_dark_plant_on_a_bright_ground_is_found_in_grey(noise, stored):
    values = (noisy(200, noise, TRUTH.shape) - 140.0 * TRUTH).clip(0)
    found = segment(Photo.of(stored(values)))
    assert iou(found.mask, TRUTH) > 0.99 and found.signal == "inverted" and not found.flags


def test_a_seedling_or_nothing_on_a_vignetted_grey_ground():
    rows, columns = np.mgrid[-1:1:300j, -1:1:400j]
    ground, plant = np.uint8(230 - 20 * (rows**2 + columns**2)), np.zeros((300, 400), bool)
    plant[100:130, 200:204] = True
    assert not mask_of(ground).any() and not mask_of(np.full((50, 50), 255, np.uint8)).any()
    assert (mask_of(np.where(plant, np.uint8(60), ground)) == plant).all()


def test_fluorescence_that_fills_most_of_the_frame_stays_the_plant():
    rows, columns = np.mgrid[-1:1:300j, -1:1:400j]
    leaf = rows**2 + columns**2 < 0.9
    assert (mask_of(np.uint8(5 + 200 * leaf)) == leaf).all()
    canopy = cv2.resize(np.random.default_rng(0).random((30, 40)), (400, 300)) > 0.3
    assert iou(mask_of(noisy(180, 15, canopy.shape) * canopy), canopy) > 0.97


@pytest.mark.parametrize(("ground", "glow"), [(0, 255), (6, 150), (25, 180)])
def test_an_even_glow_at_the_edges_stays_the_plant(ground, glow):
    rows, columns = np.mgrid[-1:1:300j, -1:1:400j]
    canopy = cv2.resize(np.random.default_rng(0).random((6, 8)), (400, 300)) > 0.35
    for plant in (rows**2 + columns**2 < 1.3, rows > 0.2, canopy):
        found = mask_of(np.uint8(np.where(plant, glow, ground)))
        assert iou(found, plant) > 0.999


def test_a_large_even_leaf_is_found_on_grey_and_in_nearly_neutral_colour():
    rows, columns = np.mgrid[-1:1:300j, -1:1:400j]
    leaf = rows**2 + columns**2 < 0.4
    assert (mask_of(np.uint8(80 + 120 * leaf)) == leaf).all()
    assert (mask_of(np.uint8(175 * leaf[..., None] + [5, 6, 7])) == leaf).all()


def test_a_black_silhouette_may_stand_on_the_lower_edge():
    plant = np.zeros((300, 400), bool)
    plant[80:, 195:205] = plant[240:, 120:280] = True
    assert (mask_of(np.uint8(255 * ~plant)) == plant).all()


def test_a_pot_alone_in_a_white_cabinet_is_no_plant():
    pixels = noisy(240, 0.5)
    pixels[200:, 150:250] -= 220
    assert not mask_of(pixels).any()


@pytest.mark.parametrize(("colour", "is_leaf"), [((100, 106, 98), True), ((100, 100, 102), False)])
def test_a_thin_line_on_the_plant_is_a_leaf_if_it_has_any_tint(colour, is_leaf):
    pixels, green, line = np.full((400, 600, 3), 245, np.uint8), *np.zeros((2, 400, 600), np.uint8)
    green[200:300, 100:110] = 1
    cv2.line(line, (108, 250), (500, 30), 1, 2)  # far beyond the green part
    pixels[line > 0], pixels[green > 0] = colour, (60, 130, 40)
    pixels[300:303, 60:150] = colour  # the rim of the pot
    cv2.line(pixels, (300, 380), (400, 280), colour, 2)  # apart from the plant
    found = segment(Photo.of(pixels))
    assert iou(found.mask, (green | line if is_leaf else green) > 0) > 0.99
    assert bool(found.flags) != is_leaf


def test_pale_green_walls_are_not_plant():
    plant = leaves(np.random.default_rng(1), (300, 400))
    pixels = noisy(235, 1)
    pixels[:, :60] = pixels[:, -60:] = 190, 215, 200
    pixels[plant] = 45, 70, 30
    assert iou(mask_of(pixels), plant) > 0.99 > 0.5 > iou(mask_of(pixels, "cfit-kmeans"), plant)


@pytest.fixture(scope="module")
def scored(canopy_data):
    table = cropline.run(
        "segment",
        images=canopy_data / "images",
        reference_masks=canopy_data / "masks",
        method=["auto", "cfit-kmeans", "exgr"],
        outputs=["table"],
    )["table"]
    manifest = pl.read_csv(canopy_data / "manifest.csv")
    return table.join(
        manifest.with_columns(pl.col("image").str.strip_prefix("images/")), on="image"
    )


@pytest.mark.parametrize(
    ("kind", "least"), [("field_rgb", 0.74), ("fluorescence", 0.87), ("side_rgb", 0.8)]
)
def test_default_accuracy_on_real_images(scored, kind, least):
    assert scored.filter(method="auto", kind=kind)["iou"].mean() >= least


def test_dark_soil_and_a_dark_frame(scored):
    auto = scored.filter(method="auto")
    assert auto.filter(pl.col("image").str.contains("0310020"))["iou"].item() >= 0.9
    assert auto.filter(kind="fluorescence_no_signal")["cover"].item() == 0


@pytest.mark.parametrize("gains", [(1, 1.08, 1), (1, 1.16, 1), (0.5, 0.5, 0.5)])
def test_dark_soil_under_a_colour_cast(canopy_data, gains):
    (path,) = canopy_data.glob("images/*0310020*")
    pixels = (read_image(LocalFile(path)).pixels * gains).astype(np.uint8)
    assert iou(mask_of(pixels), read_mask(LocalFile(canopy_data / "masks" / path.name))) > 0.9


def test_published_methods_reproduce_the_manifest(scored):
    # The manifest's a* came from another library, whose rounding moves some thresholds by one.
    for method, column, near in [("cfit-kmeans", "iou_default", 0.015), ("exgr", "iou_exgr", 1e-3)]:
        rows = scored.filter(method=method).drop_nulls(column)
        assert rows.height >= 10
        np.testing.assert_allclose(rows["iou"], rows[column], atol=near)


def test_real_soil_between_the_rows_is_nearly_always_empty(canopy_data):
    empty = []
    for path in sorted(canopy_data.glob("images/ews_*")):
        pixels, plant = (
            read_image(LocalFile(path)).pixels,
            read_mask(LocalFile(canopy_data / "masks" / path.name)),
        )
        for top, left in np.ndindex(9, 9):
            patch = np.s_[32 * top : 32 * top + 80, 32 * left : 32 * left + 80]
            if not plant[patch].any():
                empty.append(not mask_of(pixels[patch]).any())
    assert len(empty) > 40 and np.mean(empty) >= 0.9


def test_real_thin_leaves_are_kept_and_the_pot_is_not(reference_data):
    pixels = read_image(LocalFile(reference_data / "growth/images/side_pot_thin_leaves.jpg")).pixels
    mask = mask_of(pixels)
    # Read from the picture: the outermost leaves, the top of the tallest, and the pot's rim.
    rows, columns = bounds(mask)
    box = columns.start, columns.stop, rows.start, rows.stop
    assert box == pytest.approx((195, 452, 202, 335), abs=3)
    assert mask[bounds(drop_specks(mask, 0, min_share=1))].shape[1] > 250  # joined to the stem


def test_colour_fringes_on_the_pot_and_frame_do_not_stretch_the_plant(reference_data):
    pixels = read_image(LocalFile(reference_data / "growth/images/side_pot_large.jpg")).pixels
    mask = drop_specks(mask_of(pixels), 0, min_share=0.001)
    assert mask[bounds(mask)].shape == pytest.approx((1012, 573), abs=3)
