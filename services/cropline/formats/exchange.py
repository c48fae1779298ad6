"""A table of plots as other systems take it: BrAPI for trial databases, GeoJSON for maps."""

import math

import polars as pl
from pydantic_core import to_json

from cropline.errors import BadInput
from cropline.formats.tables.writing import flat_columns
from cropline.methods.preparation.column_names import name_key
from cropline.methods.preparation.ids import id_keys

PLOT = "plot"
TIME, UNIT, UNIT_NAME = "observationTimeStamp", "observationUnitDbId", "observationUnitName"
# All that BrAPI allows in `headerRow`, in its order, each with the other names that trials use.
HEADERS = {
    TIME: ("date",),
    UNIT: (),
    UNIT_NAME: (),
    "studyDbId": (),
    "studyName": ("study",),
    "germplasmDbId": (),
    "germplasmName": ("germplasm", "genotype", "variety", "cultivar", "accession"),
    "positionCoordinateX": (),
    "positionCoordinateY": (),
    "year": (),
    "field": (),
    PLOT: (),
    "sub-plot": ("subplot",),
    "plant": (),
    "pot": (),
    "block": (),
    "entry": (),
    "rep": ("replicate",),
}


def write_brapi(
    table: pl.DataFrame, total: int | None = None, offset: int = 0, limit: int | None = None
) -> bytes:
    """The reply to BrAPI v2's GET /observations/table, for a slice of a table of `total` rows."""
    columns = dict(zip(table.columns, flat_columns(table), strict=True))
    plots = columns.pop(PLOT)
    found = {TIME: plots.clear(table.height), UNIT: plots, UNIT_NAME: plots, PLOT: plots}
    for header, aliases in HEADERS.items():
        if header != PLOT and (name := _column_for(header, aliases, columns)):
            found[header] = columns.pop(name)
    if not columns:
        raise BadInput("A BrAPI table needs a trait, and this one only names plots. Take f=csv.")
    found[TIME] = _timestamps(found[TIME])
    headers = [header for header in HEADERS if header in found]
    every = [*(found[header] for header in headers), *columns.values()]
    texts = [cells.cast(pl.String).fill_null("").alias(str(n)) for n, cells in enumerate(every)]
    page = _pagination(table.height, table.height if total is None else total, offset, limit)
    result = {
        "headerRow": headers,
        "observationVariables": [
            {"observationVariableDbId": name, "observationVariableName": name} for name in columns
        ],
        "data": pl.DataFrame(texts).rows(),
    }
    metadata = {"datafiles": [], "pagination": page, "status": []}
    return to_json({"metadata": metadata, "result": result})


def write_on_map(table: pl.DataFrame, boundaries: bytes) -> bytes:
    """Each row with the boundary that its plot has in a job's own GeoJSON."""
    # Imported here, since they load the geo libraries.
    from cropline.formats.plots.geojson import read_geojson, write_with_boundaries

    plots = read_geojson(boundaries, "boundaries")
    return write_with_boundaries(table, plots, id_keys(plots.attributes.get_column(PLOT)))


def _pagination(rows: int, total: int, offset: int, limit: int | None) -> dict[str, int]:
    """`pageSize` is the rows that are given, and pages are counted in the size asked for."""
    size = max(limit or total - offset, 1)
    before = math.ceil(min(offset, total) / size)
    pages = before + math.ceil(max(total - offset, 0) / size)
    return {"currentPage": before, "pageSize": rows, "totalCount": total, "totalPages": pages}


def _column_for(header: str, aliases: tuple[str, ...], columns: dict[str, pl.Series]) -> str | None:
    if header in columns:
        return header
    usable = [name for name, cells in columns.items() if header != TIME or _is_time(cells)]
    for alias in (header, *aliases):
        for name in usable:
            if name_key(name) == name_key(alias):
                return name
    return None


def _is_time(cells: pl.Series) -> bool:
    return cells.dtype in (pl.Date, pl.Datetime)


def _timestamps(cells: pl.Series) -> pl.Series:
    if not _is_time(cells):
        return cells
    # Noon, so that a day is still that day in the reader's time zone.
    return cells.dt.to_string("%FT12:00:00Z" if cells.dtype == pl.Date else "%FT%T%.fZ")
