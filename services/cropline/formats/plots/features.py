"""What every boundary format comes down to: shapes, and a record of attributes for each."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
import shapely

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.plots.coordinates import AS_IMAGE, PIXELS, find_crs
from cropline.methods.plots.placing import Plots, has_finite_coordinates


def plots_from(
    name: str,
    shapes: Sequence[shapely.Geometry | None],
    records: Sequence[Mapping[str, Any]],
    crs: str | None,
    *,
    crs_assumed: bool = False,
) -> Plots:
    """The plots of the file `name`, once their number and coordinate system are checked."""
    check_limit("max_plots", len(shapes), f"Plots in '{name}'")
    fields = list(dict.fromkeys(field for record in records for field in record))
    check_limit("max_table_columns", len(fields), f"Fields in '{name}'")
    check_limit("max_table_cells", len(fields) * len(shapes), f"Attributes in '{name}'")
    polygons = _polygons(shapes)
    if shapely.is_missing(polygons).all():
        raise BadInput(
            f"'{name}' holds no polygon. Plots must be drawn as areas, not as points or lines."
        )
    if crs not in (None, PIXELS, AS_IMAGE):
        find_crs(crs)
    try:
        columns = {field: _column([r.get(field) for r in records]) for field in fields}
        return Plots(polygons, pl.DataFrame(columns), crs, crs_assumed)
    except UnicodeEncodeError:
        raise BadInput(f"An attribute in '{name}' is not valid Unicode. Export it again.") from None


def _polygons(shapes: Sequence[shapely.Geometry | None]) -> np.ndarray:
    """The shapes in two dimensions, with None for any that is not a usable area."""
    flat = shapely.force_2d(np.array(shapes, object))
    kinds = shapely.GeometryType
    for n in np.flatnonzero(shapely.get_type_id(flat) == kinds.GEOMETRYCOLLECTION):
        parts = shapely.get_parts(shapely.get_parts(flat[n]))
        flat[n] = shapely.MultiPolygon(list(parts[shapely.get_type_id(parts) == kinds.POLYGON]))
    areas = np.isin(shapely.get_type_id(flat), (kinds.POLYGON, kinds.MULTIPOLYGON))
    flat[~(areas & has_finite_coordinates(flat)) | shapely.is_empty(flat)] = None
    return flat


def _column(values: list[Any]) -> pl.Series:
    """A field as booleans, integers or floats if all its values allow that, else as text."""
    values = [None if isinstance(v, float) and not math.isfinite(v) else v for v in values]
    kinds = {type(value) for value in values if value is not None}
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    whole = kinds == {int}
    largest = 2**63 if whole else 2**53
    if kinds <= {int, float} and all(abs(v) < largest for v in values if isinstance(v, int)):
        return pl.Series(values, dtype=pl.Int64 if whole else pl.Float64, strict=False)
    return pl.Series([_text(value) for value in values], dtype=pl.String)


def _text(value: object) -> str | None:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    return None if value is None else str(value)
