"""Heights stand on the bare ground around the plots, wherever the surface model puts that."""

import numpy as np
import pytest

from cropline.errors import BadInput
from tests.support.generated.flights import PIXEL, Field, blotches
from tests.support.generated.rasters import LEAF, SOIL, box, traits, write_raster

FIELD = Field(12, 6)
HEIGHTS = [0.25, 0.6, 1.1, 0, 0.8]
DOWN, ACROSS = FIELD.metres()


def hills(seed):
    waves = np.random.default_rng(seed).uniform(0, 2 * np.pi, 2)
    return 310 + 0.04 * ACROSS + 0.25 * np.sin(DOWN / 4 + waves[0]) * np.sin(ACROSS / 5 + waves[1])


def run(folder, plots=FIELD.plots, outputs=("table", "flights"), inputs=None, **models):
    for name, heights in models.items():
        pixels = heights if heights.ndim == 3 else heights.astype(np.float32)
        write_raster(folder / f"{name}.tif", pixels, pixel=PIXEL)
    return traits(folder, plots, outputs, **inputs or {})


@pytest.mark.parametrize("seed", range(4))
def test_offset_and_tilt_are_removed_despite_weeds_a_border_crop_and_a_ditch(tmp_path, seed):
    rng = np.random.default_rng(seed)
    offset, tilts = rng.uniform(-15, 15), rng.uniform(-0.02, 0.02, 2)
    error = offset + tilts[0] * (DOWN - DOWN.mean()) + tilts[1] * (ACROSS - ACROSS.mean())
    outside = FIELD.plants([1]) < 0
    clutter = 0.3 * (outside & (blotches(rng, FIELD.shape, 4) > 1))
    clutter += 0.7 * (DOWN < 1.8) - 0.5 * (ACROSS < 0.8)
    surface = FIELD.surface(HEIGHTS, hills(seed) + error + clutter)
    found = run(tmp_path, a_dsm=surface, a_dtm=hills(seed))
    np.testing.assert_allclose(found["table"]["height_all_median"], FIELD.each(HEIGHTS), atol=0.015)
    assert found["table"]["flags"].count() == 0
    record = found["flights"].row(0, named=True)
    assert record["height_tilt_percent"] == pytest.approx(100 * np.hypot(*tilts), abs=0.05)
    assert record["height_offset"] == pytest.approx(offset, abs=0.03)
    kept = run(tmp_path, inputs={"level_heights": False})["table"]["height_all_median"].mean()
    assert kept == pytest.approx(offset + np.mean(FIELD.each(HEIGHTS)), abs=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_with_no_terrain_model_the_alleys_are_the_ground(tmp_path, seed):
    surface = FIELD.surface(HEIGHTS, hills(seed) + 0.7 * (DOWN < 1.8))
    # Outlines are usually drawn well inside the crop.
    found = run(tmp_path, a_dsm=surface, inputs={"buffer": 0.2})
    np.testing.assert_allclose(found["table"]["height_all_median"], FIELD.each(HEIGHTS), atol=0.03)
    assert found["flights"]["ground"].item() == "alleys"
    assert found["table"]["flags"].count() == 0


def test_models_that_agree_are_left_alone(tmp_path):
    found = run(tmp_path, a_dsm=FIELD.surface(HEIGHTS, hills(0)), a_dtm=hills(0))
    assert found["table"].equals(run(tmp_path, inputs={"level_heights": False})["table"])


def test_a_level_field_above_its_terrain_is_flagged_until_something_shows_it_bare(tmp_path):
    level = {"20250601_dsm": FIELD.surface([0], 310.4), "bare_dtm": DOWN * 0 + 310}
    alone = run(tmp_path, **level)
    assert alone["table"]["height_all_median"].mean() == pytest.approx(0.4, abs=0.01)
    assert set(alone["table"]["flags"]) == {"ground_doubtful"}
    later = run(tmp_path, **{"20250701_dsm": FIELD.surface([0.5], 309)})["table"]
    np.testing.assert_allclose(later["height_all_median"], np.repeat([0, 0.5], 72), atol=0.01)
    (tmp_path / "20250701_dsm.tif").unlink()
    for colour, height in ((SOIL, 0), (LEAF, 0.4)):
        found = run(tmp_path, **{"20250601_ortho": FIELD.photo([0], [LEAF], colour)})["table"]
        assert found["height_all_median"].mean() == pytest.approx(height, abs=0.01)


def test_a_tall_border_crop_is_not_taken_for_the_ground(tmp_path):
    surface = FIELD.surface([-0.5, -0.3], 311)
    found = run(tmp_path, a_dsm=surface, a_dtm=DOWN * 0 + 310)
    np.testing.assert_allclose(
        found["table"]["height_all_median"], FIELD.each([0.5, 0.7]), atol=0.01
    )
    assert "No bare ground was found" in found["summary"]["warnings"][0]
    (tmp_path / "a_dtm.tif").unlink()
    with pytest.raises(BadInput, match="need a terrain model"):
        run(tmp_path)


def test_grass_or_a_guard_crop_does_not_spoil_a_good_terrain_model(tmp_path):
    surface, photo = FIELD.surface([0.6], 310.2), FIELD.photo([1], [LEAF], LEAF)
    found = run(tmp_path, a_dsm=surface, a_dtm=DOWN * 0 + 310, a_ortho=photo)
    np.testing.assert_allclose(found["table"]["height_all_median"], 0.8, atol=0.01)
    assert set(found["table"]["flags"]) == {"height:ground_doubtful"}


def test_alleys_are_found_inside_a_guard_crop(tmp_path):
    guard = (DOWN < 1.6) | (DOWN > 21.2) | (ACROSS < 1.6) | (ACROSS > 24.4)
    found = run(tmp_path, a_dsm=FIELD.surface([0.9], 312 + 0.5 * guard), a_dtm=DOWN * 0 + 310)
    np.testing.assert_allclose(found["table"]["height_all_median"], 0.9, atol=0.01)


def test_plots_far_from_any_alley_are_flagged(tmp_path):
    plots = {
        f"{y}{x}": box(1 + 5 * x, 1 + 4.2 * y, 6 + 5 * x, 5.2 + 4.2 * y)
        for y, x in np.ndindex(5, 5)
    }
    inside = (DOWN > 1) & (DOWN < 22) & (ACROSS > 1) & (ACROSS < 26)
    table = run(tmp_path, plots, a_dsm=hills(0) * 0 + 300 + inside)["table"]
    assert table.filter(flags="ground_doubtful")["plot"].to_list() == ["22"]


@pytest.mark.parametrize("name", ["a_dsm", "a_dtm"])
def test_an_undeclared_fill_of_zero_is_no_height(tmp_path, name):
    models = {"a_dsm": FIELD.surface([0.5], 200), "a_dtm": DOWN * 0 + 200}
    models[name][ACROSS < 3] = 0
    found = run(tmp_path, **models)
    np.testing.assert_allclose(found["table"]["height_all_p95"], 0.5, atol=0.03)
    assert found["table"]["flags"].to_list() == FIELD.each(["partial", *[None] * 5])


def test_a_zero_is_a_height_in_a_canopy_height_model(tmp_path):
    found = run(tmp_path, a_dsm=0.5 * (FIELD.plants([0.5]) >= 0), a_dtm=DOWN * 0)
    assert found["table"]["valid_fraction"].min() == 1


def test_the_95th_percentile_is_followed_and_drawn(tmp_path):
    models = {f"2025060{day}_dsm": FIELD.surface(np.multiply(HEIGHTS, day), 200) for day in (1, 3)}
    book = "plot,ruler\n" + "\n".join(f"{n},{h}" for n, h in enumerate(FIELD.each(HEIGHTS)))
    inputs = {"date_from_name": True, "field_table": book.encode(), "field_trait": "ruler"}
    found = run(tmp_path, outputs=None, inputs=inputs, **models)
    grown = np.multiply(FIELD.each(HEIGHTS), 2)
    np.testing.assert_allclose(found["changes"]["height_all_p95_change"], grown, atol=0.01)
    np.testing.assert_allclose(found["season"]["height_all_p95_auc"], 2 * grown + 0.03, atol=0.02)
    assert found["correlations"].filter(trait="height_all_p95")["r"].min() > 0.999
    for figure in ("time_course", "field_map", "field_trait"):
        assert b"Height, plot 95th percentile" in found[figure].svg
