"""From an uploaded mosaic to traits on a map, with the mouse alone."""

import io
import json

import numpy as np
import polars as pl
import pytest
import rasterio
import shapely
from playwright.sync_api import expect

from tests.console.test_browser import BREAKOUT, file, run
from tests.support.generated import flights
from tests.support.generated.field_grids import PIXEL, Sown, roughly, shapes_of
from tests.support.generated.rasters import LEAF, LEFT, SOIL, TOP, geojson, write_raster


def in_pixels(points):
    return np.subtract(points, (LEFT, TOP)) / (PIXEL, -PIXEL)


def on_screen(page, pixel, max_zoom):
    """Where a pixel of the mosaic is drawn, by the place of a tile."""
    tile = page.locator(".leaflet-tile-loaded").last
    zoom, *place = map(int, tile.get_attribute("src").split("/")[-3:])
    box, tiles = tile.bounding_box(), np.divide(pixel, 512 << (max_zoom - zoom))
    return ((box["x"], box["y"]) + (tiles - place) * box["width"]).tolist()


def press(page, name):
    page.get_by_role("button", name=name).click()


def drag(page, handle, right, down):
    box = handle.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + right, y + down, steps=4)
    page.mouse.up()


def click_corners(page, pixels, max_zoom):
    for pixel in pixels:
        page.mouse.click(*on_screen(page, pixel, max_zoom))


def saved_plots(page, http):
    press(page, "Save, and go on")
    page.wait_for_url("**/run/plot-traits?*")
    return http.get(f"/datasets/{page.locator('#input-plots').input_value()}/content").text


@pytest.fixture
def trial(tmp_path):
    (corners, centres), _ = Sown(rows=9, columns=6, turn=14, bend=0.1).draw(tmp_path / "north.tif")
    return tmp_path / "north.tif", corners, centres


def test_from_a_mosaic_to_a_trait_table_with_no_typed_coordinate(page, http, trial):
    image, corners, centres = trial
    page.goto("/console/data")
    page.locator("form[data-upload$=images] input[multiple]").set_input_files(image)
    page.locator("form[data-upload$=images] button").click()
    expect(page.locator("[data-about]")).to_contain_text("EPSG:32615")
    expect(page.locator("[data-about]")).to_contain_text("3 cm")
    expect(page.locator("[data-about]")).to_contain_text("red, green, blue")

    press(page, "Draw plots")
    click_corners(page, in_pixels(roughly(corners, (9, 6), seed=3)), max_zoom=1)
    page.get_by_label("Rows", exact=True).fill("9")
    page.get_by_label("Columns", exact=True).fill("6")
    labels, message = page.locator(".plot-label span"), page.locator("[data-message]")
    expect(labels).to_have_count(54)
    page.get_by_label("Plot width").fill("2.2")
    page.get_by_label("Plot length").fill("0.8")
    expect(message).to_contain_text("2.2 by 0.8 m")
    press(page, "Fit to the crop")
    expect(message).to_contain_text("Fitted to the crop")
    page.get_by_text("Numbering", exact=True).first.click()
    page.get_by_label("First plot").fill("101")
    expect(labels.get_by_text("154")).to_be_visible()
    pixels_on_screen = on_screen(page, (1, 0), 1)[0] - on_screen(page, (0, 0), 1)[0]
    drag(page, labels.get_by_text("101"), -30, 0)
    drag(page, labels.get_by_text("102"), 0, 25)
    press(page, "Undo")

    found = shapely.get_coordinates(shapely.centroid(shapes_of(saved_plots(page, http))))
    expected = centres.reshape(-1, 2).copy()
    expected[0, 0] -= 30 / pixels_on_screen * PIXEL
    assert found == pytest.approx(expected, abs=4 * PIXEL)

    run(page)
    expect(page.locator("#map-trait")).to_have_value("cover")
    job = page.url.rpartition("/")[2]
    table = pl.read_csv(io.BytesIO(http.get(f"/jobs/{job}/results/table").content))
    assert table["plot"].to_list() == [*range(101, 155)]
    assert table["cover"][1:].min() > 0.8 > table["cover"][0]
    expect(page.locator(".legend")).to_contain_text("≥")
    page.mouse.click(*on_screen(page, in_pixels(centres[4, 2]), 1))
    shown = page.locator("[data-traits] dd")
    expect(shown.first).to_have_text("127")
    assert float(shown.nth(1).inner_text()) == pytest.approx(table["cover"][26], abs=1e-4)
    assert len(http.get("/jobs", params={"processID": "map-tiles"}).json()["jobs"]) == 1

    page.get_by_role("link", name="Rank the varieties").click()
    book = "plot,variety\n" + "".join(f"{101 + n},V{n * 7 % 18}\n" for n in range(54))
    page.get_by_label("Upload for Field book").set_input_files(file("book.csv", book.encode()))
    expect(page.locator("#input-field_book")).to_contain_text("book.csv")
    run(page)
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("The heritability of")


def test_plots_are_counted_and_named_on_a_photograph(page, http, client, trial, tmp_path):
    image, corners, centres = trial
    with rasterio.open(image) as mosaic:
        photo = write_raster(tmp_path / "photo.tif", mosaic.read(), crs=None)
    page.goto(f"/console/data/{client.upload_images(photo)['id']}")
    expect(page.locator("[data-about]")).to_contain_text("lengths are in pixels")
    press(page, "Draw plots")
    click_corners(page, np.add(in_pixels(corners), [(0, 0), (0, 0), (0, 0), (-90, 60)]), max_zoom=1)
    here, there = (on_screen(page, in_pixels(corners[3]) + off, 1) for off in ((-90, 60), 0))
    drag(page, page.locator(".corner span").last, *np.subtract(there, here))
    press(page, "Fit to the crop")
    expect(page.get_by_label("Rows", exact=True)).to_have_value("9")
    expect(page.get_by_label("Columns", exact=True)).to_have_value("6")

    ids = np.arange(1001, 1055).astype(object).reshape(9, 6)
    ids[8, 5] = BREAKOUT[1:]
    sheet = "\n".join(",".join(map(str, row)) for row in ids).encode()
    page.get_by_text("Numbering", exact=True).first.click()
    page.get_by_label("Upload for Field map").set_input_files(file("map.csv", sheet))
    expect(page.locator(".plot-label").get_by_text(BREAKOUT[1:])).to_be_visible()
    saved = saved_plots(page, http)
    assert json.loads(saved)["features"][7]["properties"] == {
        "plot": "1008",
        "row": 2,
        "column": 2,
        "drawn_on": "photo.tif",
    }
    found = shapely.get_coordinates(shapely.centroid(shapes_of(saved)))
    assert found == pytest.approx(in_pixels(centres.reshape(-1, 2)), abs=4)


def test_a_second_block_and_a_refused_size(page, http, client, trial):
    page.goto(f"/console/data/{client.upload_images(trial[0])['id']}")
    press(page, "Draw plots")
    block = np.array([(100, 100), (700, 100), (700, 300), (100, 300)])
    click_corners(page, block, max_zoom=1)
    page.get_by_label("Rows", exact=True).fill("2")
    page.get_by_label("Columns", exact=True).fill("3")
    page.get_by_label("Plot width").fill("30")
    expect(page.locator("[data-message] .error")).to_contain_text("the smallest cell has only")
    expect(page.get_by_role("button", name="Save, and go on")).to_be_disabled()
    page.get_by_label("Plot width").fill("")
    press(page, "Add a block")
    page.get_by_label("Rows", exact=True).fill("1")
    click_corners(page, block * (1, 0.5) + (0, 350), max_zoom=1)
    expect(page.locator(".plot-label")).to_have_count(9)
    last = json.loads(saved_plots(page, http))["features"][-1]["properties"]
    assert last == {"plot": "9", "row": 3, "column": 3, "block": 2, "drawn_on": "north.tif"}


def test_hand_moves_outlive_another_block_a_fit_and_the_way_back(page, http, client, trial):
    image, corners, _ = trial
    page.goto(f"/console/data/{client.upload_images(image)['id']}")
    press(page, "Draw plots")
    step = (corners[3] - corners[0]) / 12.6  # a metre across the rows
    click_corners(page, in_pixels([*corners[:2], *(corners[[1, 0]] + 5.35 * step)]), max_zoom=1)
    page.get_by_label("Rows", exact=True).fill("4")
    page.get_by_label("Columns", exact=True).fill("6")
    page.get_by_label("Plot width").fill("2,4")
    expect(page.locator("[data-message]")).to_contain_text("24 plots of about 2.4 by")
    eighth = page.locator(".plot-label span").get_by_text("8", exact=True)
    drag(page, eighth, 20, 0)
    moved = eighth.bounding_box()
    press(page, "Add a block")
    page.get_by_label("Rows", exact=True).fill("3")
    click_corners(page, in_pixels([*(corners[[3, 2]] - 3.9 * step), *corners[2:]]), max_zoom=1)
    expect(page.locator(".plot-label")).to_have_count(42)
    press(page, "Fit to the crop")
    expect(page.locator("[data-message]")).to_contain_text("Fitted to the crop")
    assert eighth.bounding_box() == pytest.approx(moved, abs=1)
    page.locator(".corner span").first.click()
    expect(page.get_by_label("Rows", exact=True)).to_have_value("4")

    saved = shapes_of(saved_plots(page, http))
    page.go_back()
    page.reload()
    press(page, "Go on with your plots")
    assert shapely.equals_exact(shapes_of(saved_plots(page, http)), saved, 1e-6).all()


def test_each_date_shows_its_plots_where_they_were_measured(page, http, client, visitor, tmp_path):
    field = flights.Field()
    for day, (cover, east) in enumerate([(0.4, 0), (0.7, 0.5)]):
        pixels = field.photo([cover], [LEAF], SOIL, day=day)
        write_raster(
            tmp_path / f"2025-06-0{day + 1}.tif", pixels, pixel=flights.PIXEL, left=LEFT + east
        )
    (tmp_path / "plots.geojson").write_bytes(geojson(field.plots))
    images = client.upload_images(*tmp_path.glob("*.tif"))["id"]
    inputs = {"images": images, "plots": tmp_path / "plots.geojson", "date_from_name": True}
    job = client.run("plot-traits", reference_flight="2025-06-01", **inputs)
    page.goto(f"/console/jobs/{job.id}")
    rings = []
    for date, cover in (("2025-06-01", "0.4"), ("2025-06-02", "0.7")):
        if rings:
            page.get_by_label("Date").select_option(date)
        expect(page.locator(".legend span").last).to_contain_text(cover)
        tiles = http.get("/jobs", params={"processID": "map-tiles"}).json()["jobs"][0]["jobID"]
        query = {"flight": date, "tiles_job": tiles}
        rings.append(visitor.get(f"/console/jobs/{job.id}/map/outlines", params=query).json()["1"])
    # The two images hold the field in the same pixels, although their coordinates differ.
    assert np.array(rings[1]) == pytest.approx(np.array(rings[0]), abs=1)

    assert http.delete(f"/images/{images}").is_success
    page.reload()
    expect(page.locator(".waiting")).to_contain_text("The image has been deleted")
    expect(page.locator(".legend span").last).to_contain_text("0.7")  # of the date that was chosen
