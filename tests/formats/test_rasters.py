"""Reading mosaics and frames: by windows, by ranges, and from nowhere but the upload."""

import io
import socket
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from PIL import Image
from polars.testing import assert_frame_equal
from shapely import affinity

from cropline.errors import BadInput, Outage
from cropline.files import MemoryFile
from cropline.formats.raster_files import RasterFile
from cropline.methods.plots import measurement, plot_groups, statistics, streaming_quantiles
from cropline.methods.plots.images import OpenRasters
from tests.support.generated.rasters import (
    LEAF,
    LEFT,
    SOIL,
    TOP,
    box,
    colours,
    geojson,
    noise,
    rows,
    traits,
    write_raster,
)

ATTEMPTS = 40
TILES = {"tiled": True, "blockxsize": 64, "blockysize": 64}
PLOTS = {str(n): affinity.rotate(box(20 + 60 * n, 20, 60 + 60 * n, 180), 7 * n) for n in range(4)}


class Remote(MemoryFile):
    """A file with no local path, which counts the bytes fetched and can suffer an outage."""

    fetched, outage_after = 0, np.inf

    def open(self):
        file = self

        class Stream(io.BytesIO):
            def read(self, size=-1):
                content = super().read(size)
                file.fetched += len(content)
                if file.fetched > file.outage_after:
                    raise Outage("The object store does not answer.")
                return content

        return Stream(self.content)


def test_results_do_not_depend_on_the_files_layout_or_the_plots_order(tmp_path):
    bands, tables = noise(0, 3, 200, 260), []
    layouts = [
        {},
        TILES | {"compress": "lzw", "bigtiff": "yes"},
        {"interleave": "band", "compress": "zstd"},
    ]
    for layout, step in zip(layouts, (1, -1, 1), strict=True):
        image = write_raster(tmp_path / "a.tif", bands, **layout)
        plots = dict(list(PLOTS.items())[::step])
        tables.append(traits(image, plots, vegetation="VARI > otsu")["table"].sort("plot"))
    assert tables[0].equals(tables[1])
    assert tables[0].equals(tables[2])


@pytest.mark.parametrize(("vegetation", "reports"), [("auto", 15), ("cfit-kmeans", 30)])
@pytest.mark.parametrize("in_rounds", [True, False])
@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535)])
def test_many_tasks_and_plots_in_pieces_give_the_same_table(
    tmp_path, monkeypatch, white, in_rounds, vegetation, reports
):
    bands = np.random.default_rng(1).integers(0, white, (3, 200, 260), white.dtype)
    bands[:, 100:] = bands[:, :100, ::-1]  # so that colours recur, in and between parts
    image = write_raster(tmp_path / "a.tif", bands, photometric="rgb", **TILES)
    plots = PLOTS | {"field": box(-5, -5, 300, 190)}
    inputs = {"texture": True, "percentiles": "2.5, 90", "statistics": "median,std,min,max"}
    inputs["vegetation"] = vegetation
    whole = traits(image, plots, **inputs)["table"]
    monkeypatch.setattr(measurement, "SMALL_PIXELS", 0 if in_rounds else 10**9)
    monkeypatch.setattr(plot_groups, "GROUP_PIXELS", 1)
    monkeypatch.setattr(plot_groups, "LARGE_PIXELS", 9000)
    monkeypatch.setattr(plot_groups, "PIECE_PIXELS", 5000)
    monkeypatch.setattr(plot_groups, "HELD_BYTES", 60_000)
    monkeypatch.setattr(statistics, "HELD_VALUES", 30_000)
    monkeypatch.setattr(streaming_quantiles, "KEPT_VALUES", 0)
    monkeypatch.setattr(streaming_quantiles, "BINS", 32)
    reported = []
    split = traits(image, plots, progress=lambda done, message="": reported.append(done), **inputs)
    assert_frame_equal(split["table"], whole, rel_tol=1e-10, abs_tol=1e-10)
    assert (
        split["table"].select("^.*_(median|p90|max)$").equals(whole.select("^.*_(median|p90|max)$"))
    )
    assert len(set(reported)) > reports
    assert (np.diff(reported) > -1e-9).all()


def test_a_stored_mosaic_is_read_by_ranges(tmp_path):
    path = write_raster(tmp_path / "a.tif", noise(2, 3, 1500, 1500), **TILES)
    file, plots = Remote("a.tif", path.read_bytes()), {"a": box(700, 700, 800, 800)}
    assert file.local_path() is None
    assert rows(file, plots, vegetation="G > R") == rows(path, plots, vegetation="G > R")
    assert 0 < file.fetched < file.size / 20


@pytest.mark.parametrize("layout", [TILES, {}], ids=["tiled", "striped"])
def test_measuring_and_figures_share_one_decoding(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(plot_groups, "HELD_BYTES", 16_000_000)
    path = write_raster(tmp_path / "a.tif", noise(2, 3, 4000, 4000), **layout)
    plots = {
        f"{row}/{column}": box(100 * column, 100 * row, 100 * column + 90, 100 * row + 90)
        for row, column in np.ndindex(40, 40)
    }
    file = Remote("a.tif", path.read_bytes())
    assert traits(file, plots, ["table", "vegetation"], indices="GCC")["vegetation"]
    assert file.size < file.fetched < 1.25 * file.size


@pytest.mark.parametrize("after", [20, 30_000])
def test_an_outage_is_not_blamed_on_the_file(tmp_path, after):
    file = Remote("a.tif", write_raster(tmp_path / "a.tif", noise(2, 3, 200, 260)).read_bytes())
    file.outage_after = after
    with pytest.raises(Outage):
        traits(file, PLOTS)


def test_an_upload_cannot_point_gdal_elsewhere(tmp_path):
    other = write_raster(tmp_path / "other.tif", colours(LEAF))
    virtual = (
        "<VRTDataset rasterXSize='10' rasterYSize='10'><VRTRasterBand dataType='Byte' band='1'>"
        f"<SimpleSource><SourceFilename>{other}</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>"
    ).encode()
    for content, cause in ((virtual, "not a PNG, JPEG or TIFF"), (b"II*\x00" + virtual, "damaged")):
        with pytest.raises(BadInput, match=cause):
            traits(MemoryFile("a.tif", content), bands="value")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"/vsicurl/http://127.0.0.1:{server.getsockname()[1]}/a.tif"
        with rasterio.open(other, "r+") as tiff:
            tiff.update_tags(ns="OVERVIEWS", overview_fils=address)
        content = other.read_bytes().replace(b"overview_fils", b"overview_file")
        with pytest.raises(BadInput, match="points to another file"):
            traits(MemoryFile("a.tif", content), outputs=None)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_file_beside_the_upload_is_not_read(tmp_path):
    image = write_raster(tmp_path / "a.tif", colours(LEAF))
    beside = "".join(
        f"<PAMRasterBand band='{n}'><NoDataValue>60</NoDataValue></PAMRasterBand>" for n in "123"
    )
    Path(f"{image}.aux.xml").write_text(f"<PAMDataset>{beside}</PAMDataset>")
    assert rows(image)[0]["n_valid"] == 100


@pytest.mark.parametrize("small", [True, False])
@pytest.mark.parametrize("layout", [{}, TILES | {"compress": "deflate"}])
def test_a_truncated_flight_gets_flagged_rows_and_the_others_are_kept(
    tmp_path, monkeypatch, layout, small
):
    monkeypatch.setattr(measurement, "SMALL_PIXELS", 10**9 * small)
    content = write_raster(tmp_path / "a.tif", noise(3, 3, 200, 260), **layout).read_bytes()
    (tmp_path / "b.tif").write_bytes(content[: len(content) * 9 // 10])
    found = traits(tmp_path, PLOTS)
    good, bad = found["table"].partition_by("flight")
    assert good["cover"].count() == 4
    assert (bad["flags"].to_list(), bad["n_valid"].count()) == (["flight_failed"] * 4, 0)
    assert "'b.tif' is truncated" in found["summary"]["warnings"][0]
    with pytest.raises(BadInput, match="truncated"):
        traits(tmp_path / "b.tif", PLOTS)


def test_nodata_in_colours_needs_all_three_channels(tmp_path):
    bands = colours((255, 200, 90), (255, 255, 255), (0, 0, 0), (0, 80, 0))
    for nodata, valid in ((255, 300), (0, 300), (90, 300), (None, 400)):
        assert rows(write_raster(tmp_path / "a.tif", bands, nodata=nodata))[0]["n_valid"] == valid


def test_nodata_is_compared_in_the_stored_type_and_negatives_are_kept(tmp_path):
    bands = np.full((2, 10, 10), 0.25, np.float32)
    bands[0, :4, 0] = -0.1, np.nan, 3e38, -0.01
    (row,) = rows(
        write_raster(tmp_path / "a.tif", bands, nodata=-0.1), bands="red,nir", statistics="min"
    )
    assert (row["n_valid"], row["n_negative"]) == (97, 1)
    assert row["R_all_min"] == pytest.approx(-0.01)


def test_undeclared_nodata_is_left_out_of_signed_integers(tmp_path):
    bands = np.full((2, 10, 10), 2500, np.int16)
    bands[:, 0, :3] = -10000, -32768, -40
    (row,) = rows(write_raster(tmp_path / "a.tif", bands), bands="red,nir", scale=1e-4)
    assert (row["n_valid"], row["n_negative"]) == (98, 1)


def test_a_colour_that_the_file_names_as_nodata_is_left_out(tmp_path):
    with rasterio.open(
        write_raster(tmp_path / "a.tif", colours(LEAF, (255, 0, 255))), "r+"
    ) as tiff:
        tiff.update_tags(NODATA_VALUES="255 0 255")
    assert rows(tmp_path)[0]["cover"] == 1


def test_a_grid_tied_at_a_pixels_centre_is_not_shifted(tmp_path):
    # The GeoTIFF keys by hand: a projected CRS, PixelIsPoint, EPSG:32615.
    keys = (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 2, 3072, 0, 1, 32615)
    tags = {33550: (1.0, 1.0, 0.0), 33922: (0.0, 0.0, 0.0, LEFT + 0.5, TOP - 0.5, 0.0), 34735: keys}
    Image.fromarray(np.moveaxis(colours(LEAF, SOIL), 0, -1)).save(tmp_path / "a.tif", tiffinfo=tags)
    (row,) = rows(tmp_path, {"a": box(0.25, 0.25, 10.25, 9.75)})
    assert (row["n_valid"], row["cover"]) == (100, 1)
    assert rows(tmp_path, {"a": box(0.25, 0.25, 10.75, 9.75)})[0]["n_valid"] == 110


def test_a_crs_that_names_north_first_still_has_x_first(tmp_path):
    place = {"crs": "EPSG:3006", "left": 499_990, "top": 6_650_000}  # astride 15° east
    image = write_raster(tmp_path / "a.tif", colours(LEAF, SOIL), **place)
    west = shapely.box(14.9997, 59.987, 15, 59.988)
    assert rows(image, geojson({"west": west}, None))[0]["cover"] == 1


def test_gdals_cache_is_bounded_while_rasters_are_open(tmp_path):
    with OpenRasters() as rasters:
        rasters.open(RasterFile(write_raster(tmp_path / "a.tif", colours(LEAF))))
        assert rasterio.env.get_gdal_config("GDAL_CACHEMAX") == 48 * 2**20


def test_a_files_own_mask_and_palette_are_honoured(tmp_path):
    with rasterio.open(write_raster(tmp_path / "a.tif", colours(LEAF, SOIL)), "r+") as tiff:
        tiff.write_mask(colours(LEAF, SOIL)[0] == LEAF[0])
    numbers = np.repeat([[0, 1, 1, 2]], 10, axis=0).astype(np.uint8)
    with rasterio.open(
        write_raster(tmp_path / "b.tif", numbers, nodata=2, photometric="palette"), "r+"
    ) as tiff:
        tiff.write_colormap(1, {0: SOIL, 1: LEAF})
    masked, palette = rows(tmp_path)
    assert (masked["n_valid"], masked["cover"]) == (100, 1)
    assert (palette["n_valid"], palette["G_vegetation_mean"]) == (30, LEAF[1])


def test_band_descriptions_count_for_more_than_colour_tags(tmp_path):
    bands = np.arange(1, 6, dtype=np.float32)[:, None, None].repeat(6, 1).repeat(6, 2) / 10
    names = ["Red", "Green", "Blue", "NIR", "Red edge (717 nm)"]
    image = write_raster(tmp_path / "a.tif", bands, tags={"descriptions": names})
    for given in (None, "opendronemap", {"nir": 4, "red_edge": 5}):
        assert rows(image, bands=given)[0]["NDRE_all_mean"] == pytest.approx(-1 / 9)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_plots_in_pixels_refer_to_the_upright_frame(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise, which brings the left side to the top
    picture = Image.fromarray(np.moveaxis(colours(LEAF, SOIL, rows=16, each=16), 0, -1))
    picture.save(tmp_path / f"a{suffix}", exif=exif)
    plots = geojson({"top": shapely.box(0, 0, 16, 14), "bottom": shapely.box(0, 18, 16, 32)}, None)
    assert [(r["n_valid"], r["cover"]) for r in rows(tmp_path, plots)] == [(224, 1), (224, 0)]
    with pytest.raises(BadInput, match="has no coordinate system"):
        traits(tmp_path, PLOTS)


def test_a_rotated_grid_is_measured_as_it_is(tmp_path):
    turned = Affine.translation(LEFT, TOP) @ Affine.rotation(30) @ Affine.scale(1, -1)
    image = write_raster(tmp_path / "a.tif", colours(LEAF, SOIL), transform=turned)
    (row,) = rows(image, {"a": affinity.rotate(box(0, 0, 10, 10), 30, origin=(LEFT, TOP))})
    assert (row["n_footprint"], row["cover"]) == (100, 1)


def test_a_block_too_large_to_decode_is_refused(tmp_path):
    profile = {"tiled": True, "blockxsize": 16384, "blockysize": 16384, "sparse_ok": True}
    place = {"crs": "EPSG:32615", "transform": Affine.translation(LEFT, TOP), "dtype": "uint8"}
    rasterio.open(tmp_path / "a.tif", "w", "GTiff", 20_000, 20_000, 3, **place, **profile).close()
    with pytest.raises(BadInput, match="one strip or tile"):
        traits(tmp_path)


@pytest.mark.parametrize("layout", [{}, TILES | {"compress": "lzw"}])
def test_a_damaged_header_is_read_or_refused(tmp_path, layout):
    image = write_raster(tmp_path / "a.tif", noise(0, 4, 70, 70), nodata=0, **layout)
    content, rng, refused = np.frombuffer(image.read_bytes(), np.uint8), np.random.default_rng(0), 0
    for _ in range(ATTEMPTS):
        damaged = content.copy()
        damaged[rng.integers(4, 480, 2)] = rng.integers(0, 256, 2)
        try:
            traits(MemoryFile("a.tif", damaged.tobytes()), {"a": box(5, 5, 60, 60)}, indices="GCC")
        except BadInput:
            refused += 1
            assert rows(image, indices=[])[0]["n_footprint"] == 4900  # no error lingers in GDAL
    assert 0 < refused < ATTEMPTS
