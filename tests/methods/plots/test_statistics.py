import math
import os
import platform
import subprocess
import sys
from functools import reduce

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import COLOUR
from cropline.methods.indices.program import compile_formulas
from cropline.methods.plots import (
    colour_histogram,
    one_pass,
    order_statistics,
    plot_groups,
    statistics,
    streaming_quantiles,
)
from cropline.methods.plots.footprints import edges_of, footprint, footprint_size
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.statistics import PackedPixels, Summariser

SHARES = (0.0, 0.01, 0.5, 0.95, 1.0)
DTYPES = (np.uint8, np.uint16, np.float32, np.float64)
ROLES = ("red", "green", "blue")
SUMMARISER = Summariser(("value",), (True,), SHARES, (Band("value"),))
KINDS = {
    "normal": lambda rng, n: rng.normal(1e6, 1, n),
    "ties": lambda rng, n: rng.integers(0, 3, n) / 1.0,
    "sorted": lambda rng, n: np.arange(n) / 7,
    "constant": lambda rng, n: np.full(n, 0.1),
    "wild": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-320, 100, n),
    "gaps": lambda rng, n: np.where(rng.random(n) < 0.9, np.nan, rng.normal(size=n)),
}


def pixels(values):
    return PackedPixels.of(values[None], np.ones(values.size, bool))


@pytest.mark.parametrize("kind", KINDS)
@given(
    seed=st.integers(0, 999),
    size=st.sampled_from([1, 2, 65, 310, 1700, 9000]),
    pieces=st.integers(1, 5),
)
def test_statistics_are_exact_whole_or_in_pieces(kind, seed, size, pieces):
    values = KINDS[kind](np.random.default_rng(seed), size)
    parts = [pixels(part) for part in np.array_split(values, pieces)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streaming_quantiles, "KEPT_VALUES", 0)
        patch.setattr(streaming_quantiles, "BINS", 16)
        merged = reduce(statistics.merge, (SUMMARISER.describe(part, {}) for part in parts))
        search = streaming_quantiles.QuantileSearch.begin(SUMMARISER, {}, merged)
        while search.sought:
            search = search.narrowed([search.scan([part], pieces) for part in parts])
        found = (search.description if pieces > 1 else merged)[0, 0]
    known = values[~np.isnan(values)]
    assert found[statistics.COUNT] == known.size
    ours = [statistics.quantile(found, SHARES, share) for share in SHARES]
    ours += [statistics.mean(found), statistics.deviation(found)]
    if not known.size:
        assert np.isnan(ours).all()
        return
    np.testing.assert_allclose(ours[:-2], np.quantile(known, SHARES), rtol=1e-9, atol=1e-322)
    room = 1e-13 * np.abs(known).max()
    np.testing.assert_allclose(ours[-2:], [known.mean(), known.std()], rtol=1e-9, atol=room)


def window(rng, size, dtype, shades=256):
    """Read-only bands, the pixels that count, and the vegetation among those."""
    stored = rng.integers(0, shades, (3, size)).astype(dtype)
    counted = rng.random(size) < rng.choice([0, 0.3, 0.9, 0.9, 1])
    if stored.dtype.kind == "f":
        stored[:, ~counted] = rng.choice([np.nan, np.inf, -1e30, 1e9], (3, np.sum(~counted)))
    stored.setflags(write=False)
    return stored, counted, counted & (rng.random(size) < rng.choice([0, 0.01, 0.5, 0.5, 1]))


def assert_describes(numbers, values, shares):
    """The very values around each quantile, and moments to twelve digits."""
    known = np.sort(values[np.isfinite(values)])
    assert numbers[statistics.COUNT] == known.size
    expected = np.full(numbers.size - statistics.QUANTILES, np.nan)
    if known.size:
        last = known.size - 1
        places = [min(int(share * last) + side, last) for share in shares for side in (0, 1)]
        expected[: len(places)] = known[places]
        gaps = known - known[last // 2]  # nearly exact, whatever the offset
        shift = math.fsum(gaps) / known.size
        spread = math.sqrt(math.fsum((gaps - shift) ** 2) / known.size)
        mean = pytest.approx(known[last // 2] + shift, rel=1e-12, abs=1e-13 * spread)
        assert statistics.mean(numbers) == mean
        assert statistics.deviation(numbers) == pytest.approx(spread, rel=1e-12, abs=0)
    np.testing.assert_array_equal(numbers[statistics.QUANTILES :], expected)


@pytest.mark.parametrize("dtype", DTYPES)
@given(seed=st.integers(0, 999), size=st.sampled_from([0, 1, 31, 32, 33, 1000]))
def test_pixels_are_packed_with_the_vegetation_first(dtype, seed, size):
    stored, counted, plants = window(np.random.default_rng(seed), size, dtype, shades=60_000)
    both, plain = PackedPixels.of(stored, counted, plants), PackedPixels.of(stored, counted)
    assert both.ends.tolist() == [counted.sum(), plants.sum()]
    assert plain.ends.tolist() == [counted.sum()]
    expected = np.hstack([stored[:, plants], stored[:, counted & ~plants]])
    np.testing.assert_array_equal(both.stored, expected, strict=True)
    np.testing.assert_array_equal(plain.stored, stored[:, counted], strict=True)


@pytest.mark.parametrize("mask", [np.ones(5, bool), np.ones((2, 2), bool), np.ones(4, int)])
def test_a_mask_that_does_not_fit_is_refused(mask):
    with pytest.raises(ValueError, match="one boolean for each"):
        PackedPixels.of(np.ones((3, 4)), mask)


@pytest.mark.parametrize("dtype", [*DTYPES, np.int16, ">u2"])
@pytest.mark.parametrize("size", [0, 1, 33, 512, 1100])
def test_programs_read_any_stored_numbers(dtype, size):
    rng = np.random.default_rng(size)
    stored = rng.integers(0, 60_000, (3, size)).astype(dtype)
    red, green, blue = stored.astype(float)
    with np.errstate(all="ignore"):
        expected = {"B": blue, "R/G": red / green, "R/G - B": red / green - blue, "2/R": 2 / red}
    expected |= {"G/4": green / 4, "7": np.full(size, 7), "Ta": np.full(size, 0.5)}
    program = compile_formulas(tuple(expected), tuple(map(Band, ROLES)))
    rows, picks = np.array(list(expected.values())), rng.permutation(size)[::2].copy()
    rows[np.isinf(rows)] = np.nan
    np.testing.assert_array_equal(program.run(stored, None, {"Ta": 0.5}), rows)
    np.testing.assert_array_equal(program.run(stored, picks, {"Ta": 0.5}), rows[:, picks])
    for n, row in enumerate(rows):
        np.testing.assert_array_equal(program.only(n).run(stored, None, {"Ta": 0.5}), [row])


def test_a_number_that_a_table_does_not_list_is_undefined():
    program = compile_formulas(("R^0.5",), (Band("red", levels=256),))
    found = program.run(np.array([[4, np.nan, -1, 256, 1e30, -np.inf]]))
    np.testing.assert_array_equal(found, [[2, *[np.nan] * 5]])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("seed", range(12))
def test_all_colour_indices_are_described_as_their_values_are(dtype, seed, monkeypatch):
    monkeypatch.setattr(statistics, "HELD_VALUES", [4_000_000, 200_000][seed % 2])
    rng = np.random.default_rng(seed)
    stored, counted, plants = window(rng, [300, 2048, 7001][seed % 3], dtype, [256, 4][seed > 7])
    formulas, bands = tuple(i.formula for i in COLOUR), tuple(Band(r, levels=256) for r in ROLES)
    ranked = tuple(rng.random(len(formulas)) < 0.8)
    summariser = Summariser(formulas, ranked, SHARES, bands)
    found = summariser.describe(PackedPixels.of(stored, counted, plants), {})
    rows = compile_formulas(formulas, bands).run(stored)
    for of_row, values, wanted in zip(found, rows, ranked, strict=True):
        for numbers, chosen in zip(of_row, (counted, plants), strict=True):
            assert_describes(numbers, values[chosen], SHARES if wanted else ())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", ["none", "narrow", "full"])
def test_brackets_that_miss_or_overflow_change_nothing(kind, fault, monkeypatch):
    attempts, attempt = [], one_pass._attempt
    monkeypatch.setattr(one_pass, "_attempt", lambda *args: attempts.append(1) or attempt(*args))
    if fault == "narrow":
        monkeypatch.setattr(one_pass, "MARGIN", 0.0)
    elif fault == "full":
        monkeypatch.setattr(statistics, "HELD_VALUES", 1)
        monkeypatch.setattr(one_pass, "usual_capacity", lambda pixels: 3)
    rng = np.random.default_rng(0)
    values, plants = KINDS[kind](rng, 40_000), rng.random(40_000) < 0.4
    summariser = Summariser(("-value", "value"), (True, True), SHARES, (Band("value"),))
    found = summariser.describe(PackedPixels.of(values[None], np.ones(40_000, bool), plants), {})
    for of_row, row in zip(found, (-values, values), strict=True):
        assert_describes(of_row[0], row, SHARES)
        assert_describes(of_row[1], row[plants], SHARES)
    if kind == "normal":
        assert (len(attempts) > 2) if fault != "none" else (len(attempts) == 1)


@pytest.mark.parametrize("outlier", [None, 1e12, -1e30, np.inf, np.nan])
@pytest.mark.parametrize("places", [[0], [700, 701], [-1], slice(600)], ids=str)
@pytest.mark.parametrize(("offset", "spread"), [(300, 1e-3), (1e9, 1e-2)])
def test_moments_are_accurate_despite_an_offset_or_outliers(offset, spread, places, outlier):
    values = np.random.default_rng(0).normal(offset, spread, 50_000)
    if outlier is not None:
        values[places] = outlier
    assert_describes(SUMMARISER.describe(pixels(values), {})[0, 0], values, SHARES)


def test_squares_that_overflow_spoil_nothing_else():
    (found,) = SUMMARISER.describe(pixels(np.tile([1e200, 3e200], 2000)), {})[0]
    assert found[: statistics.QUANTILES] == pytest.approx([4000, 2e200, np.inf])
    assert statistics.quantile(found, SHARES, 0.5) == pytest.approx(2e200)


@pytest.mark.parametrize("size", [1, 2, 32, 33, 100, 300])
@pytest.mark.parametrize("shades", [1, 2, 20, 10**6])
def test_every_rank_is_selected_with_its_successor(size, shades):
    values = np.random.default_rng(size).integers(0, shades, size + order_statistics.SPARE) / 1.0
    ordered = [*np.sort(values[:size]), np.inf]
    for rank in range(size):
        assert order_statistics.select(values.copy(), 0, size, rank) == tuple(
            ordered[rank : rank + 2]
        )


@pytest.mark.skipif(platform.machine() != "x86_64", reason="It names x86 processors.")
@pytest.mark.parametrize("processor", ["x86-64", "x86-64-v3"])
def test_vectors_are_packed_on_processors_without_avx_512(processor, tmp_path):
    script = """
import numpy as np
from cropline.methods.plots.statistics import PackedPixels
rng = np.random.default_rng(0)
for dtype in "u1", "u2", "f4", "f8":
    stored, counted = rng.integers(0, 60_000, (2, 5000)).astype(dtype), rng.random(5000) < 0.5
    assert (PackedPixels.of(stored, counted).stored == stored[:, counted]).all()
"""
    chosen = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": ""}
    environment = os.environ | chosen | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


@given(st.integers(0, 999), st.sampled_from([1, 2, 7, 500]), st.sampled_from([2, 5, 256]))
def test_counted_colours_give_the_statistics_of_their_pixels(seed, size, shades):
    rng, bands = np.random.default_rng(seed), (Band("red", levels=256), Band("green", levels=256))
    stored, plants = rng.integers(0, shades, (2, size)) / 1.0, rng.integers(size + 1)
    counter = colour_histogram.ColourCounter(bands)
    counter.add(
        PackedPixels.of(stored.astype(np.uint8), np.ones(size, bool), np.arange(size) < plants)
    )
    found = colour_histogram.describe(
        counter.histogram(), Summariser(("G/R",), (True,), SHARES, bands), 2, {}
    )
    for (red, green), numbers in zip((stored, stored[:, :plants]), found[0], strict=True):
        ratios = green[red > 0] / red[red > 0]
        ours = [statistics.quantile(numbers, SHARES, share) for share in SHARES]
        ours += [statistics.mean(numbers), statistics.deviation(numbers)]
        theirs = (
            [*np.quantile(ratios, SHARES), ratios.mean(), ratios.std()] if ratios.size else np.nan
        )
        assert numbers[statistics.COUNT] == ratios.size
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-12)


@given(st.integers(0, 9999))
def test_footprints_are_the_centres_that_shapely_finds_inside(seed):
    rng = np.random.default_rng(seed)
    tangle = shapely.make_valid(shapely.Polygon(rng.uniform(-20, 50, (9, 2))), method="structure")
    shape = shapely.orient_polygons(tangle - shapely.Point(rng.uniform(5, 25, 2)).buffer(4))
    y, x = np.mgrid[-20:50, -20:50] + 0.5
    expected, (edges,) = shapely.contains_xy(shape, x, y), edges_of(np.array([shape]))
    assert footprint_size(edges) == expected.sum()
    np.testing.assert_array_equal(footprint(edges, Window(3, 7, 30, 25)), expected[23:50, 27:45])


def test_a_centre_on_an_edge_goes_to_the_plot_on_its_right_or_below():
    a, b, c, d = (0.5, 0.5), (6.5, 0.5), (6.5, 6.5), (0.5, 6.5)
    upper, lower = (
        footprint(e, Window(0, 0, 8, 8)) for e in edges_of(shapely.polygons([[a, b, c], [a, c, d]]))
    )
    np.testing.assert_array_equal(upper[:6, :6], np.triu(np.ones((6, 6))))
    np.testing.assert_array_equal(upper + lower * 1, np.pad(np.ones((6, 6)), (0, 2)))


@pytest.mark.parametrize("tiled", [True, False])
def test_groups_hold_every_plot_once_within_the_memory_budget(tiled):
    corners = np.random.default_rng(0).integers(0, 30_000, (5000, 2))
    windows = np.hstack([corners, corners + np.array([400, 120])])
    windows[:2] = [0, 0, 0, 0], [0, 0, 30_000, 30_000]
    found = plot_groups.group_plots(windows, Window(0, 0, 30_400, 30_400), 20, tiled)
    assert sum(group.cell.size for group in found) == 30_400**2
    groups = [group.plots for group in found]
    assert sorted(np.concatenate(groups)) == list(range(1, 5000))
    held = filter(None, (plot_groups.region_to_hold(windows[plots], tiled) for plots in groups))
    assert all(region.size * 20 <= plot_groups.HELD_BYTES for region in held)
