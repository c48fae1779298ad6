"""Several weather files as one table, in which each row keeps its site and its file."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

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
from cropline.phrases import first_warnings

SITE, FILE, DATE, RAIN = "site", "file", "date", "precip"
TEMPERATURES = {
    "tmean": ("tmean", headings.MEAN, headings.PLAIN_TEMPERATURE),
    "tmin": ("tmin", headings.LOWEST),
    "tmax": ("tmax", headings.HIGHEST),
}
IN_CELSIUS = "in_celsius"  # a column that marks the rows known to be in °C, if only some are
LISTED_WARNINGS = 20

WeatherFile = tuple[str, pl.DataFrame, TableSchema]  # its name, rows and schema


class _WeatherColumns(NamedTuple):
    """A table's headings, by what their columns hold."""

    dates: list[str]  # one column, or the parts of a date
    temperatures: dict[str, list[str]]  # the candidates for each of `TEMPERATURES`, best first
    rain: str | None


def joint_name(names: Sequence[str]) -> str:
    return f"{PurePosixPath(names[0]).stem} and {len(names) - 1} more.csv"


def stack_weather(files: Sequence[WeatherFile]) -> tuple[pl.DataFrame, TableSchema]:
    """Files that are headed alike keep their headings. Others get the usual ones, in °C and mm."""
    names, frames, _ = zip(*files, strict=True)
    width = len({column for frame in frames for column in frame.columns})
    check_size(joint_name(names), sum(frame.height for frame in frames), width)
    alike = all(_weather_columns(frame) == _weather_columns(frames[0]) for frame in frames)
    labelled = []
    for (name, frame, schema), stem in zip(files, _stems(names), strict=True):
        for column in schema.columns:
            if column.question:
                raise column.refusal(f"'{name}', column '{column.name}': {column.problem}")
        with about_input(name):
            labelled.append(_labelled(frame if alike else _as_usual(frame), stem))
    stated = [_states_its_unit(frame, schema) for _, frame, schema in files]
    if any(stated) and not all(stated):
        pairs = zip(labelled, stated, strict=True)
        labelled = [frame.with_columns(pl.lit(known).alias(IN_CELSIUS)) for frame, known in pairs]
    stacked = _concatenated(labelled)
    joint_schema = _joint_schema(stacked, files)
    units_in_headings = alike and any(map(headings.temperature_unit, frames[0].columns))
    if all(stated) and not units_in_headings:
        joint_schema.read_as["temperature_unit"] = "celsius"
    return stacked, joint_schema


def _joint_schema(stacked: pl.DataFrame, files: Sequence[WeatherFile]) -> TableSchema:
    """The stacked table's schema, with the problems and the warnings of each file."""
    joint = describe(stacked)
    by_name = {column.name: column for column in joint.columns}
    warnings, services = [], set()
    for name, _, schema in files:
        for own in schema.columns:
            if own.problem and (column := by_name.get(own.name)):
                column.meant_as, column.problem = own.meant_as, f"In '{name}': {own.problem}"
        warnings += [f"In '{name}': {text}" for text in schema.warnings]
        if service := schema.read_as.get("service"):
            services.add(str(service))
    joint.warnings = first_warnings(warnings, LISTED_WARNINGS)
    joint.read_as = {"format": "csv", "files": [name for name, _, _ in files]}
    if services:
        joint.read_as["service"] = ", ".join(sorted(services))
    return joint


def _states_its_unit(frame: pl.DataFrame, schema: TableSchema) -> bool:
    temperatures = [
        name for names in _weather_columns(frame).temperatures.values() for name in names
    ]
    return "temperature_unit" in schema.read_as or all(map(headings.temperature_unit, temperatures))


def _stems(names: Sequence[str]) -> list[str]:
    """The files' names without extensions, and with their folders if only those tell them apart."""
    stems = [PurePosixPath(name).stem for name in names]
    if len(set(stems)) < len(stems):
        stems = [str(PurePosixPath(name).with_suffix("")) for name in names]
    return stems


def _weather_columns(frame: pl.DataFrame) -> _WeatherColumns:
    temperatures = {
        name: headings.fitting(frame.columns, *patterns) for name, patterns in TEMPERATURES.items()
    }
    rain = next(filter(headings.is_headed_as_rain, frame.columns), None)
    return _WeatherColumns(_date_columns(frame), temperatures, rain)


def _date_columns(frame: pl.DataFrame) -> list[str]:
    if found := headings.fitting(frame.columns, *DATES):
        return found[:1]
    for patterns in headings.DATE_PARTS:
        if all(columns := [headings.fitting(frame.columns, each) for each in patterns]):
            return [each[0] for each in columns]
    return headings.fitting(frame.columns, *headings.DAY_NAMES)[:1]


def _as_usual(frame: pl.DataFrame) -> pl.DataFrame:
    """The table with its dates, temperatures and rain under the usual headings, in °C and mm."""
    dates, temperatures, rain = _weather_columns(frame)
    if not dates:
        raise BadInput("It has no column of dates. Head that column 'date'.")
    clock = headings.fitting(set(frame.columns) - set(dates), headings.CLOCK)[:1]
    moments = PreparedTable("weather", frame).moments(dates, *clock).astype("datetime64[us]")
    usual, replaced = [pl.Series(DATE, moments)], [*dates, *clock]
    for name, candidates in temperatures.items():
        if candidates:
            column = candidates[0]
            unit = headings.temperature_unit(column) or "celsius"
            usual.append(_numbers(name, in_celsius(as_floats(frame[column]), unit)))
            replaced.append(column)
    if rain:
        unit = "fahrenheit" if headings.is_in_inches(rain) else "celsius"
        usual.append(_numbers(RAIN, rain_in_mm(as_floats(frame[rain]), unit)))
        replaced.append(rain)
    return frame.drop(pl.selectors.by_name(replaced)).with_columns(usual)


def _numbers(name: str, values: np.ndarray) -> pl.Series:
    return pl.Series(name, values, nan_to_null=True)


def _labelled(frame: pl.DataFrame, stem: str) -> pl.DataFrame:
    """The table with columns of its site and its file. Without a site, the file's name serves."""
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
