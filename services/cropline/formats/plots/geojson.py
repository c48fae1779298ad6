"""GeoJSON in and out. GDAL is not used, since it would fetch a `crs` of type `link`."""

import io
import json
from functools import partial
from itertools import takewhile
from typing import IO, Any

import numpy as np
import polars as pl
import shapely
from shapely.errors import ShapelyError
from shapely.geometry import shape

from cropline.errors import BadInput
from cropline.formats.plots.features import plots_from
from cropline.limits import check_limit
from cropline.methods.plots.coordinates import (
    AS_IMAGE,
    LONGITUDE_LATITUDE,
    PIXELS,
    find_crs,
    transform_points,
)
from cropline.methods.plots.placing import Plots, has_finite_coordinates
from cropline.methods.preparation.ids import id_keys


def read_geojson(content: bytes, name: str) -> Plots:
    # Before parsing, which takes many times the file's size. Every feature has both words.
    count = min(content.count(b'"Feature"'), content.count(b'"geometry"'))
    check_limit("max_plots", count, f"Plots in '{name}'")
    try:
        document = json.loads(content)
    except RecursionError:
        raise BadInput(f"'{name}' is nested too deeply to be GeoJSON.") from None
    except ValueError as error:
        raise BadInput(f"'{name}' is not valid JSON ({error}). Export it again.") from None
    kind = document.get("type") if isinstance(document, dict) else None
    if kind in ("Polygon", "MultiPolygon"):
        features = [{"geometry": document}]
    elif kind in ("Feature", "FeatureCollection"):
        features = [document] if kind == "Feature" else document.get("features")
    else:
        raise BadInput(f"'{name}' is JSON but not GeoJSON: it is no FeatureCollection.")
    if not isinstance(features, list) or not all(isinstance(f, dict) for f in features):
        raise BadInput(f"The 'features' of '{name}' must be a list of objects.")
    crs = _crs(document.get("crs"), name)
    shapes = [_shape(feature.get("geometry")) for feature in features]
    records = [_record(feature) for feature in features]
    return plots_from(name, shapes, records, crs or LONGITUDE_LATITUDE, crs_assumed=not crs)


def write_geojson(table: pl.DataFrame, shapes: np.ndarray, crs: str | None) -> bytes:
    """A feature for each row. With no `crs`, readers take longitude and latitude."""
    named = {"type": "name", "properties": {"name": _urn(crs)}} if crs else None
    member = f'"crs":{json.dumps(named)},' if named else ""
    content, comma = io.BytesIO(), ""
    content.write(f'{{"type":"FeatureCollection",{member}"features":['.encode())
    rows = (row for part in table.iter_slices(500) for row in part.write_ndjson().split("\n")[:-1])
    for row, geometry in zip(rows, shapely.to_geojson(shapes), strict=True):
        feature = f'{{"type":"Feature","properties":{row},"geometry":{geometry or "null"}}}'
        content.write(f"{comma}\n{feature}".encode())
        comma = ","
    content.write(b"\n]}\n")
    return content.getvalue()


def read_first_boundaries(stream: IO[bytes]) -> Plots:
    """Each plot once, from the output of `write_with_boundaries`, which repeats them by flight."""
    lines = (line.rstrip(b",\n") for line in stream)
    head, features = next(lines), {}
    for line in takewhile(lambda line: line != b"]}", lines):
        feature = json.loads(line)
        if (plot := str(feature["properties"]["plot"])) in features:
            break
        features[plot] = json.dumps(feature | {"properties": {"plot": plot}}).encode()
    return read_geojson(head + b",".join(features.values()) + b"]}", "the job's boundaries")


def write_with_boundaries(table: pl.DataFrame, plots: Plots, ids: pl.Series) -> bytes:
    """Each row with its plot's outline, in longitude and latitude if it can be converted."""
    shapes, crs = plots.shapes, plots.crs
    if crs not in (None, PIXELS, AS_IMAGE) and find_crs(crs).geodetic_crs:
        shapes = shapely.transform(
            shapes, partial(transform_points, source=crs, target=LONGITUDE_LATITUDE)
        )
        shapes[~has_finite_coordinates(shapes)] = None
        crs = None
    by_id = dict(zip(ids, shapely.orient_polygons(shapes), strict=True))
    row_shapes = [by_id.get(plot) for plot in id_keys(table.get_column("plot"))]
    return write_geojson(table, np.array(row_shapes, object), crs)


def _urn(crs: str) -> str:
    if crs in (PIXELS, AS_IMAGE):
        return crs
    code = find_crs(crs).to_authority(min_confidence=100)
    return f"urn:ogc:def:crs:{code[0]}::{code[1]}" if code else find_crs(crs).to_wkt()


def _crs(member: object, name: str) -> str | None:
    match member:
        case None:
            return None
        case str(text) | {"type": "name", "properties": {"name": str(text)}}:
            return text
        case {"type": "EPSG", "properties": {"code": int(code) | str(code)}}:
            return f"EPSG:{code}"
    raise BadInput(
        f"The 'crs' of '{name}' is not given by name, and links are never followed. Write it as "
        '{"type": "name", "properties": {"name": "EPSG:32615"}}, or drop it and set \'plots_crs\'.'
    )


def _shape(geometry: Any) -> shapely.Geometry | None:
    try:
        with np.errstate(invalid="ignore"):
            match geometry:
                case {"type": "Polygon", "coordinates": [[_, _, _, _, *_] as ring]}:
                    return shapely.polygons(np.array(ring, float))  # three times as quick
            return shape(geometry)
    except (
        ShapelyError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ):
        return None


def _record(feature: dict[str, Any]) -> dict[str, Any]:
    properties = feature.get("properties")
    record = properties if isinstance(properties, dict) else {}
    return {"id": feature["id"]} | record if "id" in feature else record
