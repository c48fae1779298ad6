"""Several weather files as one table, in which each row keeps its site and its file."""

from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np
import polars as pl

from cropline.errors import BadInput, about_input
from cropline.formats.tables.schema import TableSchema, describe
from cropline.formats.tables.usual_headings import DATES, SITES
from cropline.limits import check_size
from cropline.methods.phenology.units import in_celsius, rain_in_mm
from cropline.methods.phenology.weather import headings
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.table import PreparedTable, as_floats
from cropline.phrases import first_sentences

SITE, FILE, DATE, RAIN = "site", "file", "date", "precip"
TEMPERATURES = {
    "tmean": ("tmean", headings.MEAN, headings.PLAIN_TEMPERATURE),
    "tmin": ("tmin", headings.LOWEST),
    "tmax": ("tmax", headings.HIGHEST),
}
IN_CELSIUS = "in_celsius"  # a column of which rows are known to be, where only some are
LISTED_WARNINGS = 20

Part = tuple[str, pl.DataFrame, TableSchema]  # a file's name, rows and description


def joint_name(names: Sequence[str]) -> str:
    return f"{PurePosixPath(names[0]).stem} and {len(names) - 1} more.csv"


def stack_weather(parts: Sequence[Part]) -> tuple[pl.DataFrame, TableSchema]:
    """Files that are headed alike keep their headings. Others get the usual ones, in °C and mm."""
    names, frames, schemas = zip(*parts, strict=True)
    width = len({column for frame in frames for column in frame.columns})
    check_size(joint_name(names), sum(frame.height for frame in frames), width)
    alike = all(_parts_of(frame) == _parts_of(frames[0]) for frame in frames)
    labelled = []
    for (name, frame, schema), stem in zip(parts, _stems(names), strict=True):
        for column in schema.columns:
            if column.question:
                raise column.refusal(f"'{name}', column '{column.name}': {column.problem}")
        with about_input(name):
            labelled.append(_labelled(frame if alike else _as_usual(frame), stem))
    stated = [_states_its_unit(frame, schema) for _, frame, schema in parts]
    if any(stated) and not all(stated):
        pairs = zip(labelled, stated, strict=True)
        labelled = [frame.with_columns(pl.lit(known).alias(IN_CELSIUS)) for frame, known in pairs]
    stacked = _concatenated(labelled)
    found = describe(stacked)
    for column in found.columns:
        for name, schema in zip(names, schemas, strict=True):
            if own := next(
                (c for c in schema.columns if c.name == column.name and c.problem), None
            ):
                column.meant_as, column.problem = own.meant_as, f"In '{name}': {own.problem}"
    warnings = [f"In '{n}': {text}" for n, _, schema in parts for text in schema.warnings]
    found.warnings = first_sentences(warnings, LISTED_WARNINGS)
    found.read_as = {"format": "csv", "files": list(names)}
    if services := {str(schema.read_as.get("service", "")) for schema in schemas} - {""}:
        found.read_as["service"] = ", ".join(sorted(services))
    headed_otherwise = alike and any(map(headings.temperature_unit, frames[0].columns))
    if all(stated) and not headed_otherwise:
        found.read_as["temperature_unit"] = "celsius"
    return stacked, found


def _states_its_unit(frame: pl.DataFrame, schema: TableSchema) -> bool:
    temperatures = [name for names in _parts_of(frame)[1:-1] for name in names]
    return "temperature_unit" in schema.read_as or all(map(headings.temperature_unit, temperatures))


def _stems(names: Sequence[str]) -> list[str]:
    """With their folders, where those alone tell the files apart."""
    stems = [PurePosixPath(name).stem for name in names]
    if len(set(stems)) < len(stems):
        stems = [str(PurePosixPath(name).with_suffix("")) for name in names]
    return stems


def _parts_of(frame: pl.DataFrame) -> list[list[str]]:
    """The headings of a table's dates, temperatures and rain."""
    temperatures = [headings.fitting(frame.columns, *each) for each in TEMPERATURES.values()]
    return [_date_columns(frame), *temperatures, _rain_columns(frame)[:1]]


def _date_columns(frame: pl.DataFrame) -> list[str]:
    if found := headings.fitting(frame.columns, *DATES):
        return found[:1]
    for patterns in headings.DATE_PARTS:
        if all(columns := [headings.fitting(frame.columns, each) for each in patterns]):
            return [each[0] for each in columns]
    return headings.fitting(frame.columns, *headings.DAY_NAMES)[:1]


def _rain_columns(frame: pl.DataFrame) -> list[str]:
    return [name for name in frame.columns if headings.is_headed_as_rain(name)]


def _as_usual(frame: pl.DataFrame) -> pl.DataFrame:
    dates, *temperatures, rain = _parts_of(frame)
    if not dates:
        raise BadInput("It has no column of dates. Head that column 'date'.")
    clock = headings.fitting(set(frame.columns) - set(dates), headings.CLOCK)[:1]
    moments = PreparedTable("weather", frame).moments(dates, *clock).astype("datetime64[us]")
    usual = [pl.Series(DATE, moments)]
    for name, columns in zip(TEMPERATURES, temperatures, strict=True):
        for column in columns[:1]:
            unit = headings.temperature_unit(column) or "celsius"
            usual.append(_numbers(name, in_celsius(as_floats(frame[column]), unit)))
    for column in rain:
        unit = "fahrenheit" if headings.is_in_inches(column) else "celsius"
        usual.append(_numbers(RAIN, rain_in_mm(as_floats(frame[column]), unit)))
    replaced = [*dates, *clock, *rain, *(name for each in temperatures for name in each[:1])]
    return frame.drop(pl.selectors.by_name(replaced)).with_columns(usual)


def _numbers(name: str, values: np.ndarray) -> pl.Series:
    return pl.Series(name, values, nan_to_null=True)


def _labelled(frame: pl.DataFrame, stem: str) -> pl.DataFrame:
    own = headings.fitting(frame.columns, *SITES, *headings.STATIONS)[:1]
    site = pl.lit(id_keys(frame[own[0]])) if own else pl.lit(stem)
    others = frame.drop(pl.selectors.by_name([*own, SITE, FILE], require_all=False))
    return others.select(site.alias(SITE), pl.lit(stem).alias(FILE), pl.all())


def _concatenated(frames: list[pl.DataFrame]) -> pl.DataFrame:
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except pl.exceptions.PolarsError:
        raise BadInput(
            "A column holds dates in some of the weather files, and other values in the rest."
        ) from None
