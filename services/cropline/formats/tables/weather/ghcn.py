"""NOAA's daily station records (GHCN), in each form that it serves. All come out in °C and mm."""

import io
import re
from functools import partial

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.weather.service_file import ServiceFile, has_numbers
from cropline.methods.phenology.units import COLDEST, HOTTEST, Unit, in_celsius, rain_in_mm

SERVICE = "NOAA GHCN"
STATION = "[A-Z]{2}[0-9A-Z][0-9A-Z-]{8}"
TEMPERATURES = ("TMAX", "TMIN", "TAVG", "TOBS")
ELEMENTS = ("PRCP", "SNOW", "SNWD", *TEMPERATURES)
NO_VALUE = "-9999"
FIRST_VALUE, VALUE_WIDTH, DAY_WIDTH = 21, 5, 8  # in a line of a .dly file
TOP = 20_000  # characters


def read_wide(name: str, text: str) -> ServiceFile:
    """A column for each element. The file does not name its units, but its spelling shows them."""
    found = ServiceFile(SERVICE, text, missing=[NO_VALUE], in_celsius=False)
    padded = bool(re.search(r'," +-?\d+"', text[:TOP]))
    quoted = bool(re.search(r',"-?\d+"', text[:TOP]))
    found.steps = [partial(_without_failed, found), partial(_in_metric, found, padded, quoted)]
    return found


def _without_failed(file: ServiceFile, frame: pl.DataFrame) -> pl.DataFrame:
    """Empty the values that failed a quality check, which the second of their attributes names."""
    n_failed = 0
    for name in frame.columns:
        if frame.schema.get(attributes := f"{name}_ATTRIBUTES") == pl.String:
            failed = frame[attributes].str.contains(r"^[^,]*,[A-Z]").fill_null(False)
            frame = frame.with_columns(frame[name].clone().scatter(failed.arg_true(), None))
            n_failed += int(failed.sum())
    _note_failed(file, n_failed)
    return frame


def _note_failed(file: ServiceFile, count: int) -> None:
    if count:
        file.warnings.append(f"Values that failed NOAA's quality checks were emptied: {count:,}.")


def _in_metric(file: ServiceFile, padded: bool, quoted: bool, frame: pl.DataFrame) -> pl.DataFrame:
    """Convert to °C and mm, if the way that the numbers are written shows their unit.

    Tenths of a degree are padded with spaces, °F are whole numbers in quotes, and °C have a
    decimal. A spreadsheet drops the padding and the quotes, and then nothing is converted.
    """
    names = [name for name in TEMPERATURES if has_numbers(frame, name) and frame[name].count()]
    if not names:
        return frame
    whole = all(frame.schema[name].is_integer() for name in names)
    as_fahrenheit = in_celsius(frame[names].to_numpy().astype(float), "fahrenheit")
    possible = not ((as_fahrenheit < COLDEST) | (as_fahrenheit > HOTTEST)).any()
    file.in_celsius = not whole
    if whole and (padded or (quoted and possible)):
        return _converted(file, "tenths" if padded else "fahrenheit", frame)
    return frame


def _converted(file: ServiceFile, unit: Unit, frame: pl.DataFrame) -> pl.DataFrame:
    for name in (*TEMPERATURES, "PRCP"):
        if has_numbers(frame, name):
            convert = rain_in_mm if name == "PRCP" else in_celsius
            values = convert(frame[name].cast(float).to_numpy(), unit)
            frame = frame.with_columns(pl.Series(name, values, nan_to_null=True))
    was = "°F and inches" if unit == "fahrenheit" else "tenths"
    file.warnings.append(f"Temperatures and PRCP were in {was}, and are now in °C and mm.")
    file.in_celsius = True
    return frame


def read_long(name: str, text: str) -> ServiceFile:
    """A line for each element and day, as in the files by station and by year."""
    names = ["STATION", "DATE", "element", "value", "measurement", "quality", "source", "time"]
    try:
        lines = pl.read_csv(
            io.StringIO(text),
            has_header=False,
            schema=dict.fromkeys(names, pl.String),
            truncate_ragged_lines=True,
            quote_char=None,
        )
    except pl.exceptions.PolarsError:
        raise BadInput(f"'{name}' is not a whole GHCN file. Download it again.") from None
    return _from_elements(lines)


def read_dly(name: str, text: str) -> ServiceFile:
    """A line of fixed width for each element and month, with a place for 31 days."""
    line, day = pl.col("line"), pl.col("day")
    start = FIRST_VALUE + DAY_WIDTH * (day - 1)
    months = pl.DataFrame({"line": text.splitlines()})
    days = months.filter(line.str.slice(17, 4).is_in(ELEMENTS)).join(
        pl.DataFrame({"day": range(1, 32)}), how="cross"
    )
    lines = days.select(
        STATION=line.str.slice(0, 11),
        DATE=line.str.slice(11, 6) + day.cast(pl.String).str.zfill(2),
        element=line.str.slice(17, 4),
        value=line.str.slice(start, VALUE_WIDTH).str.strip_chars(),
        quality=line.str.slice(start + VALUE_WIDTH + 1, 1),
    )
    return _from_elements(lines)


def _from_elements(lines: pl.DataFrame) -> ServiceFile:
    lines = lines.filter(pl.col("element").is_in(ELEMENTS), ~pl.col("value").is_in([NO_VALUE, ""]))
    passed = lines.filter(pl.col("quality").fill_null("").str.strip_chars() == "")
    date = pl.col("DATE").str.replace(r"^(\d{4})(\d\d)(\d\d)$", "${1}-${2}-${3}")
    days = passed.with_columns(date).pivot(
        "element", index=["STATION", "DATE"], values="value", aggregate_function="first"
    )
    found = ServiceFile(SERVICE, days.sort("STATION", "DATE").write_csv())
    _note_failed(found, lines.height - passed.height)
    found.steps.append(partial(_converted, found, "tenths"))
    return found
