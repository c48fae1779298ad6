"""What `image_table`, or its name, says about each file."""

import datetime
import re
from collections.abc import Sequence
from typing import Any, Literal

import polars as pl
from pydantic import Field, ValidationError

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.tables.schema import name_key
from cropline.methods.plots.roles import parse_roles
from cropline.methods.plots.units import UNIT_NAMES, Unit
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.labels import spelling_key
from cropline.processes.binding import explain
from cropline.processes.common.imaging.image_table import image_rows
from cropline.processes.common.index_choice import Scale
from cropline.processes.declaration import Model
from cropline.processes.sources import TableInput

AIR: dict[str, Any] = {"ge": -30, "le": 60}
LEAF: dict[str, Any] = {"ge": -30, "le": 90}
HUMIDITY: dict[str, Any] = {"gt": 1, "le": 100}  # so that a share is not taken for a percentage
DATE = re.compile(
    r"(?<![0-9])((?:19|20)[0-9]{2})([-_./]?)([01][0-9])\2([0-3][0-9])(?:[0-9]{4}|[0-9]{6})?(?![0-9])"
)


class Weather(Model):
    air_temperature: float | None = Field(default=None, **AIR)
    humidity: float | None = Field(default=None, **HUMIDITY)
    wet_temperature: float | None = Field(default=None, **LEAF)
    dry_temperature: float | None = Field(default=None, **LEAF)


class Row(Weather):
    """The cells of `image_table` that have a meaning."""

    flight: str | None = None
    date: datetime.date | None = None
    sensor: str = ""
    role: Literal["measure", "mask", "surface", "terrain"] = "measure"
    bands: str | None = None
    scale: Scale | None = None
    offset: float | None = None
    unit: Unit | None = None


def date_in(text: str) -> datetime.date | None:
    """The one date in a file's name or, failing that, in its folders'."""
    for part in (text.rpartition("/")[2], text):
        dates = set()
        for year, _, month, day in DATE.findall(part):
            try:
                dates.add(datetime.date(int(year), int(month), int(day)))
            except ValueError:
                continue
        if len(dates) > 1:
            raise BadInput(f"'{text}' holds several dates. Give the right one in 'image_table'.")
        if dates:
            return dates.pop()
    return None


def read_rows(
    files: Sequence[File], table: TableInput | None
) -> tuple[list[Row], pl.DataFrame, list[str]]:
    """A Row for each file, the table's other columns, and warnings."""
    if table is None:
        return [Row()] * len(files), pl.DataFrame(), []
    frame, warnings = image_rows(files, table)
    problems = {column.name: column.problem for column in table.schema.columns}
    cells, others = {}, []
    for column in frame.get_columns():
        key = re.sub("[ -]", "_", name_key(column.name))
        if key not in Row.model_fields or key in cells:
            others.append(column)
            continue
        if key not in ("flight", "sensor", "scale") and (problem := problems[column.name]):
            raise BadInput(f"The column '{column.name}' of 'image_table' cannot be used. {problem}")
        if key == "date" and column.dtype == pl.Datetime:
            others.append(column.cast(pl.Time).cast(pl.String).alias("time"))
        cells[key] = (
            column if key in ("scale", "offset", *Weather.model_fields) else id_keys(column)
        )
    for key in {"flight", "sensor"} & cells.keys():
        _refuse_near_twins(key, cells[key].to_list())
    records = pl.DataFrame(cells).to_dicts() or [{}] * len(files)
    rows = [_row(record, file.name) for record, file in zip(records, files, strict=True)]
    return rows, pl.DataFrame(list({column.name: column for column in others}.values())), warnings


def _refuse_near_twins(key: str, names: Sequence[str | None]) -> None:
    """A slip of the keyboard would otherwise split one flight, or one sensor, in two."""
    spellings: dict[str, str] = {}
    for name in filter(None, names):
        loose = " ".join(spelling_key(name).split())
        if (first := spellings.setdefault(loose, name)) != name:
            raise BadInput(
                f"'image_table' has the {key}s '{first}' and '{name}'. "
                "Spell them alike if they are one, or else more differently."
            )


def _row(record: dict[str, Any], image: str) -> Row:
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
        row = Row.model_validate(given)
        if row.bands and row.role == "measure":
            parse_roles(row.bands)
    except (ValidationError, BadInput) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise BadInput(f"{where}: {cause}") from None
    return row
