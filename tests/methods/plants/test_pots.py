"""Trays: a row for each pot."""

import cv2
import numpy as np
import polars as pl
import pytest

import cropline
from cropline.errors import BadInput
from cropline.methods.plants.counting import shows_several_plants
from cropline.methods.plants.pots import pot_name, split_into_pots
from cropline.methods.plants.trays import Tray
from cropline_cli.examples import trays
from tests.support.generated.tray_props import union


def table(process, images, **inputs):
    return cropline.run(process, images=images, outputs=["table"], **inputs)["table"]


def by_place(rows, column="plant_pixels"):
    return {
        (row, place): value for row, place, value in rows["pot_row", "pot_column", column].rows()
    }


def assert_areas(rows, plants):
    for place, area in by_place(rows).items():
        assert area == pytest.approx(plants[place].sum() if place in plants else 0, rel=0.15), place


@pytest.mark.parametrize("counts", [(2, 3), (4, 5), (5, 3), (1, 4), (6, 9)])
@pytest.mark.parametrize("told", [True, False])
def test_each_pot_gets_its_own_plant_and_an_empty_one_keeps_its_row(save_images, counts, told):
    pixels, plants = trays.tray(sum(counts), counts, empty=[(1, 2)])
    rows = table("segment", save_images("a", {"tray.png": pixels}), pots=counts if told else "auto")
    assert list(by_place(rows)) == [(row + 1, column + 1) for row, column in np.ndindex(counts)]
    assert_areas(rows, plants)
    assert rows.drop_nulls("flags")["pot", "flags"].rows() == [("A2", "empty_pot")]


@pytest.mark.parametrize("bench", [(232, 232, 228), (60, 60, 62), (150, 150, 150)])
def test_a_small_tray_on_a_wide_bench(save_images, bench):
    pixels, plants = trays.tray(3, (3, 3), empty=[(3, 3)], purple=[(1, 2)])
    pixels = cv2.copyMakeBorder(pixels, 40, 300, 60, 550, cv2.BORDER_CONSTANT, value=bench)
    assert_areas(rows := table("segment", save_images("a", {"t.png": pixels}), pots="auto"), plants)
    assert rows["pot"][-1] == "C3"


def test_a_tray_with_no_green_plant_on_a_white_bench(save_images):
    places = [(row, column) for row in (1, 2) for column in (1, 2, 3)]
    pixels, plants = trays.tray(2, (2, 3), radius=44, purple=places)
    pixels = cv2.copyMakeBorder(pixels, *[90] * 4, cv2.BORDER_CONSTANT, value=(232, 232, 228))
    rows = table("segment", save_images("a", {"t.png": pixels}), pots="auto")
    assert rows["pot"][-1] == "B3"
    assert_areas(rows, plants)


def test_a_small_plant_beside_a_large_one_makes_several():
    rng, shape = np.random.default_rng(0), (200, 420)
    large, small = (trays.rosette(rng, shape, (x, 100), size) for x, size in ((100, 80), (330, 32)))
    assert shows_several_plants(large | small)


@pytest.mark.parametrize("pots", [[2, 2], [4, 3]])
def test_wrong_counts_are_flagged(save_images, pots):
    rows = table("segment", save_images("a", {"t.png": trays.tray(7, (3, 4))[0]}), pots=pots)
    assert rows["flags"].str.contains("outside_pots").all()


@pytest.mark.parametrize("seed", range(4))
def test_plants_in_a_row_are_several_and_one_in_pieces_is_not(seed):
    rng, shape = np.random.default_rng(seed), (200, 420)
    left, right = (trays.rosette(rng, shape, (x, 100), 90) for x in (105, 315))
    assert shows_several_plants(left | right)
    cv2.circle(left.view(np.uint8), (105, 100), 30, 0, -1)  # its stalks were missed
    assert not shows_several_plants(left)


def test_two_plants_in_one_pot_are_flagged(save_images):
    pixels, plants = trays.tray(8, (3, 3), empty=[(2, 2)])
    rng, (x, y) = np.random.default_rng(0), trays.centre_of(2, 2)
    pair = [trays.rosette(rng, pixels.shape[:2], (x + side, y), 14) for side in (-26, 26)]
    masks = save_images("m", {"t.png": union([*plants.values(), *pair])})
    rows = table("canopy-texture", save_images("a", {"t.png": pixels}), masks=masks, pots=[3, 3])
    assert rows.filter(pl.col("flags").str.contains("shared_pot"))["pot"].to_list() == ["B2"]


def test_pots_keep_their_names_while_plants_grow_and_the_tray_is_nudged(save_images):
    first_column = [(row, 1) for row in (1, 2, 3)]
    days = [
        trays.tray(1, (3, 4), radius=14, empty=first_column),
        trays.tray(2, (3, 4), radius=28, shift=(14, -9)),
        trays.tray(3, (3, 4), radius=42, shift=(-12, 10), empty=[(3, 4)]),
    ]
    images = {f"day{n}.png": pixels for n, (pixels, _) in enumerate(days)}
    rows = table("segment", save_images("a", images | {"torn.png": b"\x89PNG"}), pots="auto")
    *whole, torn = rows.partition_by("image")
    for day, (_, plants) in zip(whole, days, strict=True):
        assert {place for place, area in by_place(day).items() if area} == set(plants)
    assert torn["pot"].equals(whole[0]["pot"])
    assert set(torn["flags"]) == {"unreadable"}


@pytest.mark.parametrize("seed", range(6))
def test_a_leaf_over_the_next_pot_goes_to_its_own_plant(seed):
    rng, shape = np.random.default_rng(seed), (200, 400)
    large, small = (
        trays.rosette(rng, shape, at, size) for at, size in (((100, 100), 80), ((320, 130), 30))
    )
    trays.add_leaf(large, (100, 100), rng.uniform(-18, -10), rng.uniform(150, 200), 24)
    assert large[:, 200:].sum() > 500
    for neighbour in (small, np.zeros(shape, bool)):
        one, other = split_into_pots(large | neighbour, Tray.even(1, 2))
        assert (one.mask.sum(), other.mask.sum()) == (large.sum(), neighbour.sum())
        assert not one.touches


def test_plants_that_touch_share_out_every_pixel_and_are_flagged(save_images):
    pixels, plants = trays.tray(4, (2, 3), radius=90)
    mask = union(plants.values())
    given = {
        "images": save_images("a", {"t.png": pixels}),
        "masks": save_images("m", {"t.png": mask}),
    }
    rows = table("plant-traits", **given, pots=[2, 3])
    rows = rows.rename({"SA": "plant_pixels"})
    assert rows["plant_pixels"].sum() == mask.sum()
    assert_areas(rows, plants)
    assert rows["flags"].str.contains("plants_touch").sum() >= 2


@pytest.mark.parametrize(
    ("process", "trait"), [("plant-traits", "SA"), ("canopy-texture", "entro")]
)
def test_a_pot_has_the_traits_of_its_plant_measured_alone(save_images, process, trait):
    pixels, plants = trays.tray(5, (2, 3))
    images = save_images("a", {"t.png": pixels})
    masks = save_images("m", {"t.png": union(plants.values())})
    in_tray = by_place(table(process, images, masks=masks, pots="2x3"), trait)
    alone = table(process, images, masks=save_images("one", {"t.png": plants[2, 3]}))
    assert in_tray[2, 3] == pytest.approx(alone[trait].item())


def test_a_tray_is_not_measured_as_one_plant(save_images):
    pixels, plants = trays.tray(6, (3, 4))
    images = save_images("a", {"t.png": pixels})
    [row] = table("plant-traits", images).to_dicts()
    assert (row["flags"], row["SA"], row["cover"]) == ("several_plants", None, None)
    assert "Give 'pots' as its rows and columns" in row["reason"]
    together = table("plant-traits", images, pots=[1, 1])["SA"].item()
    assert together == pytest.approx(union(plants.values()).sum(), rel=0.1)


def test_pots_cannot_be_counted_where_nothing_grows(save_images):
    bare = save_images(
        "a", {"t.png": trays.soil(np.random.default_rng(0), (300, 400)).astype(np.uint8)}
    )
    with pytest.raises(BadInput, match="rows and columns"):
        table("segment", bare, pots="auto")
    assert table("segment", bare, pots=[2, 2])["cover"].to_list() == [0] * 4


def test_pots_are_named_as_on_a_plate():
    assert [pot_name(*at) for at in ((1, 1), (26, 2), (27, 12), (53, 3))] == [
        "A1",
        "Z2",
        "AA12",
        "BA3",
    ]


def test_the_real_tray_has_19_plants_in_20_pots_whatever_their_colour(reference_data):
    rows = table("segment", sorted((reference_data / "lab-photos").glob("tray*")), pots="auto")
    green, half_purple = rows.partition_by("image")
    assert green["pot"].to_list() == [f"{row}{column}" for row in "ABCD" for column in range(1, 6)]
    assert green.filter(cover=0)["pot"].to_list() == ["A1"]  # A4 and D5 hold seedlings
    grown = green["cover"] > 0.02
    assert half_purple["cover"].filter(grown).to_list() == pytest.approx(
        green["cover"].filter(grown).to_list(), rel=0.2
    )
    purple = half_purple.filter(grown)
    assert purple.filter(pl.col("pot_column") > 3)["non_green_share"].min() > 0.8
    assert purple.filter(pl.col("pot_column") < 3)["non_green_share"].max() < 0.2
