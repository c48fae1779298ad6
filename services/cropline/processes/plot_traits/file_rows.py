"""What `image_table`, or its name, says about each file."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import polars as pl
from pydantic import Field, ValidationError

from cropline.errors import BadInput
from cropline.files import File
from cropline.methods.plots.band_roles import parse_roles
from cropline.methods.plots.flight_grouping import FileRole
from cropline.methods.plots.flights import Weather
from cropline.methods.plots.units import UNIT_NAMES, Unit
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.answers import Answers
from cropline.methods.preparation.column_names import name_key
from cropline.methods.preparation.dates import dates_in_text
from cropline.methods.preparation.ids import id_keys
from cropline.processes.binding import explain
from cropline.processes.common.imaging.image_table import image_rows, open_image_table
from cropline.processes.common.index_choice import Scale
from cropline.processes.declaration import Model
from cropline.processes.sources import TableInput

# The bounds of some inputs, as keywords of `Field`.
AIR: dict[str, Any] = {"ge": -30, "le": 60}
LEAF: dict[str, Any] = {"ge": -30, "le": 90}
HUMIDITY: dict[str, Any] = {"gt": 1, "le": 100}  # so that a share is not taken for a percentage
SHIFT: dict[str, Any] = {"ge": -1000, "le": 1000}


class FileRow(Model):
    """The cells of `image_table` that have a meaning."""

    air_temperature: float | None = Field(default=None, **AIR)
    humidity: float | None = Field(default=None, **HUMIDITY)
    wet_temperature: float | None = Field(default=None, **LEAF)
    dry_temperature: float | None = Field(default=None, **LEAF)
    shift_x_m: float | None = Field(default=None, **SHIFT)
    shift_y_m: float | None = Field(default=None, **SHIFT)
    flight: str | None = None
    date: datetime.date | None = None
    sensor: str = ""
    role: FileRole = "measure"
    bands: str | None = None
    scale: Scale | None = None
    offset: float | None = None
    unit: Unit | None = None


WEATHER = tuple(field.name for field in fields(Weather))
MEASUREMENTS = (*WEATHER, "shift_x_m", "shift_y_m")


def date_in(text: str) -> datetime.date | None:
    """The one date in a file's name or, failing that, in its folders'."""
    for part in (text.rpartition("/")[2], text):
        dates = dates_in_text(part, padded=True)
        if len(dates) > 1:
            raise BadInput(f"'{text}' holds several dates. Give the right one in 'image_table'.")
        if dates:
            return dates.pop()
    return None


def read_rows(
    files: Sequence[File], table: TableInput | None, answers: Answers
) -> tuple[list[FileRow], pl.DataFrame, list[Note]]:
    """A row for each file, the table's other columns, and warnings."""
    if table is None:
        return [FileRow()] * len(files), pl.DataFrame(), []
    frame, warnings = image_rows(files, table)
    given, own = open_image_table(files, table, answers)
    cells, others = {}, []
    for column in frame.get_columns():
        name, key = column.name, re.sub("[ -]", "_", name_key(column.name))
        if key not in FileRow.model_fields or key in cells:
            others.append(column)
            continue
        if key not in ("flight", "sensor", "scale") and (problem := table.column(name).problem):
            raise table.column(name).refusal(
                f"The column '{name}' of 'image_table' cannot be used. {problem}"
            )
        if key == "date" and column.dtype == pl.Datetime:
            others.append(column.cast(pl.Time).cast(pl.String).alias("time"))
        if key in ("flight", "sensor"):
            cells[key] = given.labels(name).take(own).texts()
        elif key in MEASUREMENTS and table.column(name).holds_numbers:
            cells[key] = pl.Series(given.numbers([name])[own, 0], nan_to_null=True)
        else:
            cells[key] = column if key in ("scale", "offset") else id_keys(column)
    records = pl.DataFrame(cells).to_dicts() or [{}] * len(files)
    rows = [_row(record, file.name) for record, file in zip(records, files, strict=True)]
    other_columns = pl.DataFrame(list({column.name: column for column in others}.values()))
    return rows, other_columns, [*warnings, *given.notes]


def _row(record: dict[str, Any], image: str) -> FileRow:
    given = {key: value for key, value in record.items() if value is not None}
    where = f"In the row of 'image_table' for '{image}'"
    if "date" in given:
        given["date"] = date_in(record["date"])
        if given["date"] is None:
            raise BadInput(f"{where}, '{record['date']}' is no date. Write it as 2018-08-15.")
    if "role" in given:
        given["role"] = given["role"].lower()
    if "unit" in given:
        given["unit"] = UNIT_NAMES.get(given["unit"].lower(), given["unit"])
    if given.get("role", "measure") != "measure":
        given.pop("unit", None)  # such as "m", which needs no converting
    try:
        row = FileRow.model_validate(given)
        if row.bands and row.role == "measure":
            parse_roles(row.bands)
    except (ValidationError, BadInput) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise BadInput(f"{where}: {cause}") from None
    return row
