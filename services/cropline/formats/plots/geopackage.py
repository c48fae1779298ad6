"""A GeoPackage's polygon layer, through SQLite. GDAL would run its views and virtual tables."""

import sqlite3
from contextlib import closing
from typing import NamedTuple

import shapely

from cropline.errors import BadInput
from cropline.formats.plots.features import plots_from
from cropline.limits import limits
from cropline.methods.plots.placing import Plots
from cropline.phrases import quoted

CURVED = ("CURVEPOLYGON", "MULTISURFACE", "SURFACE")
ENVELOPE_BYTES = (0, 32, 48, 48, 64, 0, 0, 0)  # by bits 1 to 3 of a geometry's flags


class _Layer(NamedTuple):
    table: str
    geometry_column: str
    geometry_type: str
    crs_authority: str | None
    crs_code: int | None
    crs_definition: str | None


def read_geopackage(content: bytes, name: str) -> Plots:
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            # Bytes 18 and 19 may ask for a write-ahead log, which a database in memory cannot have.
            database.deserialize(content[:18] + b"\x01\x01" + content[20:])
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, len(content))
            database.execute("PRAGMA trusted_schema = OFF")
            return _read(database, name)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise BadInput(f"'{name}' is a damaged GeoPackage ({error}). Export it again.") from None


def _read(database: sqlite3.Connection, name: str) -> Plots:
    stored = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE 'CREATE TABLE%'"
    tables = {table for (table,) in database.execute(stored)}
    if not tables >= {"gpkg_geometry_columns", "gpkg_spatial_ref_sys"}:
        raise BadInput(f"'{name}' is an SQLite file, but no GeoPackage with plot boundaries.")
    listing = database.execute(
        "SELECT table_name, column_name, upper(geometry_type_name), organization, "
        "organization_coordsys_id, definition "
        "FROM gpkg_geometry_columns LEFT JOIN gpkg_spatial_ref_sys USING (srs_id) LIMIT 1000"
    ).fetchall()
    found = [_Layer(*row) for row in listing]
    areas = ("POLYGON", "MULTIPOLYGON", "GEOMETRY", "GEOMETRYCOLLECTION")
    layers = [layer for layer in found if layer.table in tables and layer.geometry_type in areas]
    if not layers and any(layer.geometry_type in CURVED for layer in found):
        raise BadInput(
            f"'{name}' holds its areas as curves. "
            "Export it again with the geometry type Polygon or MultiPolygon."
        )
    if len(layers) != 1:
        listed = quoted([layer.table for layer in layers]) or "none"
        raise BadInput(
            f"'{name}' must hold one layer of polygons, and has {listed}. "
            "Export the plots to a file of their own."
        )
    table, column, _, authority, code, definition = layers[0]
    fields = [
        field
        for field, kind in database.execute("SELECT name, type FROM pragma_table_info(?)", [table])
        if field.lower() != str(column).lower() and not kind.upper().startswith("BLOB")
    ]
    selected = ", ".join(map(_identifier, [column, *fields]))
    rows = database.execute(f"SELECT {selected} FROM {_identifier(table)}").fetchmany(
        limits().max_plots + 1
    )
    shapes = shapely.from_wkb([_wkb_of(row[0]) for row in rows], on_invalid="fix")
    records = [dict(zip(fields, row[1:], strict=True)) for row in rows]
    if str(authority).upper() == "EPSG":
        return plots_from(name, shapes, records, f"EPSG:{code}")
    undefined = "undefined" in str(definition or "undefined")[:40].lower()
    return plots_from(name, shapes, records, None if undefined else str(definition))


def _identifier(name: object) -> str:
    return '"' + str(name).replace('"', '""') + '"'


def _wkb_of(blob: object) -> bytes | None:
    """The well-known binary (WKB) after a GeoPackage geometry's header, if it is an area."""
    if not isinstance(blob, bytes) or len(blob) < 8 or not blob.startswith(b"GP"):
        return None
    geometry = blob[8 + ENVELOPE_BYTES[blob[3] >> 1 & 7] :]
    kind = int.from_bytes(geometry[1:5], "little" if geometry[:1] == b"\x01" else "big")
    # Polygons and multipolygons only: collections can nest without limit, and curves are unknown.
    return geometry if (kind & 0xFFFF) % 1000 in (3, 6) else None
