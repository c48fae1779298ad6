"""Reading plot boundaries, and placing them on an image."""

import io
import json
import socket
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pyogrio
import pytest
import shapely
from pyproj import CRS

from cropline.errors import BadInput
from cropline.files import MemoryFile
from cropline.formats.tables.options import TableOptions
from cropline.formats.uploads import inspect_dataset
from tests.support.generated.rasters import (
    LEFT,
    TOP,
    UTM,
    box,
    geojson,
    in_crs,
    noise,
    rows,
    traits,
    write_raster,
)

PLOTS = {
    "007": box(1, 1, 11.2, 11.2) - box(4, 4, 6, 6),
    "Süd 2": shapely.MultiPolygon([box(12, 1, 15, 5), box(16, 1, 19, 5)]),
}


@pytest.fixture
def image(tmp_path):
    return write_raster(tmp_path / "image.tif", noise(0, 3, 20, 20))


def write_with_gdal(path, crs=UTM, **options):
    shapes = shapely.force_3d(list(in_crs(PLOTS, crs).values()), 300)
    columns = [np.array(list(PLOTS), object), np.array([1.5, 2.5])]
    kind = "Unknown" if path.suffix != ".shp" else "MultiPolygon Z"
    pyogrio.raw.write(
        path,
        shapely.to_wkb(shapes),
        columns,
        ["plot", "dose"],
        crs=crs,
        geometry_type=kind,
        **options,
    )
    return path


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def shapefile(folder, crs=UTM, without=""):
    write_with_gdal(folder / "p.shp", crs)
    parts = {
        f"trial/{p.name.upper()}": p.read_bytes() for p in folder.glob("p.*") if p.suffix != without
    }
    return zipped(parts | {"__MACOSX/trial/._P.SHP": b"twin"})


FORMATS = {
    "geojson": lambda folder: geojson(PLOTS, dose=[1.5, 2.5]),
    "lonlat": lambda folder: geojson(in_crs(PLOTS, 4326), None, dose=[1.5, 2.5]),
    "utf-16": lambda folder: geojson(PLOTS, dose=[1.5, 2.5]).decode().encode("utf-16"),
    "shapefile": shapefile,
    "shapefile in feet": lambda folder: shapefile(folder, "EPSG:26851"),
    "geopackage": lambda folder: write_with_gdal(folder / "p.gpkg", "EPSG:4326").read_bytes(),
    "kml": lambda folder: write_with_gdal(folder / "p.kml", driver="KML").read_bytes(),
    "kmz": lambda folder: zipped({"doc.kml": FORMATS["kml"](folder)}),
}


def inspect(content):
    return inspect_dataset(MemoryFile("upload", content), TableOptions())


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_plots(name, image, tmp_path):
    content = FORMATS[name](tmp_path)
    found = inspect(content)
    assert (found.kind, found.info["plots"]["count"]) == ("plots", 2)
    table = traits(image, content, indices=["G"], vegetation="G > R")["table"]
    assert table.select("plot", "dose", "n_valid", "flags").rows() == [
        ("007", 1.5, 96, None),
        ("Süd 2", 2.5, 24, "few_pixels"),
    ]
    assert table["area_m2"].to_list() == pytest.approx([10.2**2 - 4, 24], rel=1e-5)


@pytest.mark.parametrize("name", ["geojson", "shapefile", "geopackage", "kml"])
def test_damaged_files_are_read_or_refused(name, tmp_path):
    content, rng, refused = FORMATS[name](tmp_path), np.random.default_rng(0), 0
    for attempt in range(60):
        members = {"": content}
        if name == "shapefile":
            archive = zipfile.ZipFile(io.BytesIO(content))
            members = {member: archive.read(member) for member in archive.namelist()}
        member = rng.choice(list(members))
        damaged = np.frombuffer(members[member], np.uint8).copy()
        damaged[rng.choice(np.flatnonzero(damaged), 3)] = rng.integers(32, 127, 3)
        members[member] = damaged[
            : rng.integers(1, len(damaged)) if attempt % 3 == 0 else None
        ].tobytes()
        try:
            inspect_dataset(
                MemoryFile("upload", members.get("") or zipped(members)), TableOptions(), "plots"
            )
        except BadInput:
            refused += 1
    assert refused >= 10


def test_json_tables_stay_tables():
    assert inspect(b'{"rows": [{"type": "Feature", "yield": 1}]}').kind == "table"
    assert inspect(b'[{"type": "Polygon"}]').kind == "table"


def test_a_linked_crs_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        link = {"href": f"http://127.0.0.1:{server.getsockname()[1]}/crs", "type": "proj4"}
        document = json.loads(geojson(PLOTS)) | {"crs": {"type": "link", "properties": link}}
        with pytest.raises(BadInput, match="links are never followed"):
            inspect(json.dumps(document).encode())
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_geopackages_views_are_never_run(tmp_path):
    path = write_with_gdal(tmp_path / "p.gpkg", spatial_index=False)
    with closing(sqlite3.connect(path)) as database:
        database.executescript("ALTER TABLE p RENAME TO q; CREATE VIEW p AS SELECT * FROM q")
    with pytest.raises(BadInput, match="one layer of polygons, and has none"):
        inspect(path.read_bytes())


def test_a_geopackage_of_curves_is_refused_by_name(tmp_path):
    path = write_with_gdal(tmp_path / "p.gpkg")
    with closing(sqlite3.connect(path)) as database:
        database.executescript("UPDATE gpkg_geometry_columns SET geometry_type_name='MULTISURFACE'")
    with pytest.raises(BadInput, match="as curves"):
        inspect(path.read_bytes())


def test_files_that_are_refused(image, tmp_path):
    (tmp_path / "other.geojson").write_bytes(geojson(PLOTS))
    virtual = (
        "<OGRVRTDataSource><OGRVRTLayer name='other'><SrcDataSource>"
        f"{tmp_path / 'other.geojson'}</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
    ).encode()
    write_with_gdal(tmp_path / "two.gpkg", layer="plots")
    point = {"a": shapely.Point(LEFT, TOP)}
    cases = [
        (virtual, "no plot boundaries in a known format"),
        (zipped({"p.shp": virtual, "p.shx": b"", "p.dbf": b""}), "is damaged"),
        (shapefile(tmp_path, without=".prj"), "no coordinate system"),
        (shapefile(tmp_path, without=".dbf"), r"lacks the shapefile's \.dbf"),
        ((tmp_path / "p.shp").read_bytes(), "one part of a shapefile"),
        (write_with_gdal(tmp_path / "two.gpkg", layer="fields").read_bytes(), "'fields'"),
        (geojson(point), "holds no polygon"),
        (geojson(PLOTS, crs="foo"), "not a known coordinate system"),
        (geojson(PLOTS, crs=f"+proj=utm +zone=15 +nadgrids={image}"), "refers to a file"),
        (geojson(PLOTS)[:-20], "not valid JSON"),
        (b'{"type": "FeatureCollection", "features": ' + b"[" * 100_000, "nested too deeply"),
    ]
    for content, cause in cases:
        with pytest.raises(BadInput, match=cause):
            traits(image, content)


def test_ids_must_be_named_present_and_unique(image):
    plots = geojson(PLOTS, same=[101, 101.0], some=["a", " "])
    for field, cause in [
        ("same", "more than once: '101'"),
        ("some", "features 2"),
        ("Plt", "'Plt' is missing; found 'plot'"),
    ]:
        with pytest.raises(BadInput, match=cause):
            traits(image, plots, plot_id=field)
    with pytest.raises(BadInput, match=r"Give 'plot_id'.*'name', 'same'"):
        traits(image, plots.replace(b'"plot"', b'"name"'))


def test_plots_that_miss_the_image_say_what_would_fit(image):
    swapped = {plot: shapely.transform(s, lambda p: p[:, ::-1]) for plot, s in PLOTS.items()}
    degrees = in_crs(PLOTS, 4326)
    latitude_first = {
        plot: shapely.transform(s, lambda p: p[:, ::-1]) for plot, s in degrees.items()
    }
    for plots, cause in [
        (
            geojson(PLOTS, "EPSG:32616"),
            r"EPSG:32616.*x 500000 to 500020.*EPSG:32615.*image's CRS: set",
        ),
        (geojson(swapped), "with x and y swapped"),
        (geojson(latitude_first, None), "with x and y swapped"),
        (geojson(degrees, UTM), "fit as longitude and latitude"),
        (geojson({"far": box(500, 0, 510, 10)}), "Neither swapping"),
    ]:
        with pytest.raises(BadInput, match=cause):
            traits(image, plots)


def test_a_bad_plot_gets_a_flag_and_never_fails_the_flight(image):
    corners = shapely.get_coordinates(box(0, 0, 8, 8))
    plots = {
        "repaired": shapely.Polygon(corners[[0, 2, 1, 3]]),
        "bad_geometry": None,
        "empty_after_buffer": box(10, 0, 10.8, 8),
        "partial": box(12, 0, 30, 8),
        "few_pixels": box(0, 10, 4, 14),
        "outside_image": box(30, 30, 40, 40),
    }
    for row in rows(image, plots, buffer=0.5, vegetation="none"):
        assert row["plot"] in row["flags"].split(";")
        assert (row["G_all_mean"] is None) == (
            row["plot"] in ("bad_geometry", "empty_after_buffer", "outside_image")
        )


@pytest.mark.parametrize(
    ("crs", "pixel"), [(UTM, 0.1), ("EPSG:4326", 1e-6), ("EPSG:3857", 0.15), ("EPSG:26851", 0.3)]
)
def test_buffers_and_areas_are_true_metres(tmp_path, crs, pixel):
    left, _, _, top = in_crs({"": box(-2, -2, 22, 22)}, crs)[""].bounds
    image = write_raster(
        tmp_path / "a.tif", noise(0, 3, 300, 300), pixel=pixel, left=left, top=top, crs=crs
    )
    found = traits(image, {"a": box(0, 0, 12, 6)}, buffer=1, indices=[])
    (row,) = found["table"].to_dicts()
    assert row["area_m2"] == pytest.approx(40, rel=2e-3)
    assert row["n_valid"] * found["summary"]["flights"][0]["pixel_size_m"] ** 2 == pytest.approx(
        40, rel=0.03
    )


def test_a_crs_without_a_code_is_read_from_its_definition(image):
    own = CRS("+proj=tmerc +lon_0=-93.2 +lat_0=44 +ellps=GRS80").to_wkt()
    assert [row["n_valid"] for row in rows(image, geojson(in_crs(PLOTS, own), own))] == [96, 24]


def test_several_boundary_files_are_one_set_of_plots(image):
    first, second = ({plot: shape} for plot, shape in PLOTS.items())
    in_degrees = geojson(in_crs(second, 4326), None).replace(b'"plot"', b'"Plot"')
    found = rows(image, [geojson(first), in_degrees])
    assert [(row["plot"], row["n_valid"]) for row in found] == [("007", 96), ("Süd 2", 24)]
    with pytest.raises(BadInput, match="'007'"):
        rows(image, [geojson(first), geojson(first)])
    with pytest.raises(BadInput, match="cannot be joined"):
        rows(image, [geojson(first), geojson(second, "pixels")])


@pytest.mark.parametrize("turn", [0, 30, 90])
@pytest.mark.parametrize(
    ("buffers", "area"),
    [
        ({"buffer_along": 2}, 8 * 4),
        ({"buffer_across": 1}, 12 * 2),
        ({"buffer": 0.5, "buffer_along": 3}, 6 * 3),
        ({"buffer": 1, "buffer_along": 0}, 12 * 2),
    ],
)
def test_buffers_trim_the_ends_and_the_sides_apart(image, turn, buffers, area):
    plot = shapely.affinity.rotate(box(4, 8, 16, 12), turn)
    assert rows(image, {"1": plot}, **buffers)[0]["area_m2"] == pytest.approx(area)


def test_buffers_are_pixels_on_an_image_with_no_coordinate_system(tmp_path):
    photo = write_raster(tmp_path / "photo.tif", noise(0, 3, 40, 40), crs=None)
    plots = geojson({"1": shapely.box(5, 5, 35, 15)}, "pixels")
    assert rows(photo, plots, buffer=2, buffer_along=5)[0]["n_valid"] == 20 * 6
    with pytest.raises(BadInput, match="look like metres"):
        rows(photo, plots, buffer=0.2)
