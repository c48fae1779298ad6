"""Open-Meteo's CSV and JSON: the places, and then a table for each kind of time step."""

import re
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.json_text import parse_json
from cropline.formats.tables.weather.service_file import (
    NUMBER,
    ServiceFile,
    as_csv,
    blanked_above,
    has_numbers,
)

SERVICE = "Open-Meteo"
LOCATION, OFFSET = "location_id", "utc_offset_seconds"
PLACE = ("latitude", "longitude", OFFSET)
SECTION = re.compile(rf"(?m)^(?:{LOCATION}[,;\t])?(?:current\w*_)?time[,;\t].*\n?(.*)")
DAILY = re.compile(r"_(max|min|mean|sum)\b")
LEFT_OUT = "The file has several tables, and only the one of {} values was read."

Places = list[dict[str, Any]]


class _Rank(NamedTuple):
    """The table with the greatest of these is read. The service's own days are better than ours."""

    has_temperature: bool
    is_daily: bool
    size: int


def read_csv(name: str, text: str) -> ServiceFile:
    sections = list(SECTION.finditer(text))
    if not sections:
        raise BadInput(
            f"'{name}' has no table of days or hours. Download it from Open-Meteo again."
        )
    ends = [section.start() for section in sections[1:]] + [len(text)]
    ranks = [_rank(each[0], end - each.start()) for each, end in zip(sections, ends, strict=True)]
    best = ranks.index(max(ranks))
    top = text[: sections[0].start()].splitlines()
    separator = re.search("[,;\t]", top[0])[0]  # type: ignore[index]
    names, *rows = (line.split(separator) for line in top if line.strip(",;\t "))
    places = [dict(zip(names, row, strict=False)) for row in rows]
    found = _file(blanked_above(text[: ends[best]], sections[best].start()), places)
    if len(sections) > 1:
        found.warnings.append(LEFT_OUT.format("daily" if ranks[best].is_daily else "hourly"))
    return found


def _rank(headings: str, size: int) -> _Rank:
    return _Rank("temperature_2m" in headings, bool(DAILY.search(headings)), size)


def read_json(name: str, text: str) -> ServiceFile:
    document = parse_json(name, text)
    places = document if isinstance(document, list) else [document]
    try:
        steps = [step for step in ("daily", "hourly") if step in places[0]]
        step = max(steps, key=lambda step: _rank(" ".join(places[0][step]), 0))
        units = places[0][f"{step}_units"]
        rows = [[LOCATION, *(key if key == "time" else f"{key} ({units[key]})" for key in units)]]
        for number, place in enumerate(places):
            columns = (place[step][key] for key in units)
            rows += [[number, *cells] for cells in zip(*columns, strict=True)]
            place[LOCATION] = number
    except (LookupError, TypeError, ValueError):
        raise BadInput(
            f"'{name}' has no whole table under 'daily' or 'hourly'. Download it from Open-Meteo "
            "again."
        ) from None
    if len(places) == 1:
        rows = [row[1:] for row in rows]  # one place needs no column of locations
    found = _file(as_csv(rows), places)
    if len(steps) > 1:
        found.warnings.append(LEFT_OUT.format(step))
    return found


def _file(table: str, places: Places) -> ServiceFile:
    return ServiceFile(SERVICE, table, in_celsius=False, steps=[partial(_with_places, places)])


def _with_places(places: Places, frame: pl.DataFrame) -> pl.DataFrame:
    if places:
        frame = frame.with_columns(_place_column(name, places, frame) for name in PLACE)
    if has_numbers(frame, "time") and OFFSET in frame.columns:  # seconds since 1970, in UTC
        local = pl.from_epoch((pl.col("time") + pl.col(OFFSET)).cast(pl.Int64, strict=False))
        frame = frame.with_columns(local)
    return frame.drop(OFFSET, strict=False)


def _place_column(name: str, places: Places, frame: pl.DataFrame) -> pl.Expr:
    by_location = {str(place.get(LOCATION)): _number(place.get(name)) for place in places}
    if LOCATION not in frame.columns:
        return pl.lit(next(iter(by_location.values())), pl.Float64).alias(name)
    locations = pl.col(LOCATION).cast(pl.String)
    return locations.replace_strict(by_location, default=None, return_dtype=pl.Float64).alias(name)


def _number(cell: object) -> float | None:
    text = str(cell).replace(",", ".")
    return float(text) if re.fullmatch(NUMBER, text) else None
