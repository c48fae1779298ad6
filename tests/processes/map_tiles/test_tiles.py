"""A mosaic as map tiles, in Python and through the API."""

import cv2
import numpy as np
import pytest

import cropline
from cropline.methods.plots import tiles
from tests.support.generated.flights import blotches
from tests.support.generated.rasters import LEFT, TOP, UTM, write_raster

TILED = {"tiled": True, "blockxsize": 256, "blockysize": 256}


def picture(height, width):
    rng = np.random.default_rng(0)
    bands = [blotches(rng, (height, width), 12) for _ in range(3)]
    return (128 + 35 * np.array(bands)).clip(1, 255).astype(np.uint8)


def stitched(found, zoom):
    """One zoom's tiles as one RGBA picture."""
    _, across, down, _ = found["table"].row(zoom)
    whole = np.zeros((down * 512, across * 512, 4), np.uint8)
    for file in found["tiles"]:
        z, x, y = map(int, file.name.partition(".")[0].split("/"))
        if z == zoom:
            pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
            whole[y * 512 :, x * 512 :][:512, :512] = cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA)
    return whole


@pytest.mark.parametrize("layout", [{}, TILED])
def test_every_zoom_shows_the_mosaic(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(tiles, "HELD_BYTES", 10_000_000)
    monkeypatch.setattr(tiles, "TASK_PIXELS", 1_000_000)
    pixels = picture(2304, 1200)
    pixels[:, :1100, :600] = 0
    image = write_raster(tmp_path / "a.tif", pixels, pixel=0.02, nodata=0, **layout)
    found = cropline.run("map-tiles", images=image)
    assert found["table"]["pixel_size_m"].to_list() == pytest.approx([0.16, 0.08, 0.04, 0.02], 1e-3)
    assert not any(file.name.startswith("3/0/0.") for file in found["tiles"])
    for zoom, step in enumerate((8, 4, 2, 1)):
        height, width = 2304 // step, 1200 // step
        expected = pixels.reshape(3, height, step, width, step).mean(axis=(2, 4)).transpose(1, 2, 0)
        shown = stitched(found, zoom)
        assert np.abs(shown[:height, :width, :3] - expected).mean() < 3
        assert not shown[: 1100 // step, : 600 // step, 3].any() and not shown[height:, :, 3].any()
        assert shown[1104 // step : height, :width, 3].min() == 255


def test_measured_bands_are_stretched_alike_in_every_tile(tmp_path):
    ramp = np.tile(np.linspace(0.02, 0.3, 1500, dtype=np.float32), (5, 600, 1))
    ramp[:, :50] = np.nan
    found = cropline.run("map-tiles", images=write_raster(tmp_path / "a.tif", ramp))
    assert (found["summary"]["n_bands"], found["summary"]["bands"]) == (5, [])
    shown = stitched(found, 2)
    assert shown[300, :1500, 0] == pytest.approx(np.linspace(0, 255, 1500), abs=5)
    assert not shown[:50, :, 3].any()


def test_a_dashboard_gets_tiles_by_a_signed_link(production, tmp_path):
    pixels = picture(600, 1100)
    job = production.client.run("map-tiles", images=write_raster(tmp_path / "a.tif", pixels))
    described = production.http.get(f"/jobs/{job.id}/tiles", params={"signed": True}).json()
    assert (described["crs"], described["max_zoom"]) == (UTM, 2)
    assert described["transform"] == [1, 0, LEFT, 0, -1, TOP]
    assert described["extent"] == [LEFT, TOP - 600, LEFT + 1100, TOP]
    with production.http_with(None) as anyone:
        template = described["tiles"][0]
        whole, edge, beyond = (anyone.get(template.format(z=2, x=x, y=0)) for x in (1, 2, 3))
        assert anyone.get(template.format(z=0, x=0, y=0).partition("?")[0]).status_code == 401
        query = template.partition("?")[2]
        assert anyone.get(f"/jobs/{job.id}/results/table?{query}").status_code == 401
    shown = cv2.imdecode(np.frombuffer(whole.content, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert np.abs(shown - pixels[:, :512, 512:1024].transpose(1, 2, 0).astype(int)).mean() < 3
    assert [r.headers["content-type"] for r in (whole, edge)] == ["image/jpeg", "image/png"]
    assert beyond.status_code == 204
    with production.http_with(production.new_tenant()) as other:
        assert other.get(f"/jobs/{job.id}/results/tiles/0/0/0").status_code == 404
    echo = production.client.run("echo")
    assert "map-tiles" in production.http.get(f"/jobs/{echo.id}/tiles").json()["detail"]
