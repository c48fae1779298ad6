"""The CSV files of NASA POWER and of Daymet, which describe their place above the table."""

import re
from functools import partial

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.weather.service_file import (
    NUMBER,
    ServiceFile,
    blanked_above,
    has_numbers,
    place_in,
)


def read_power(name: str, text: str) -> ServiceFile:
    end = re.search(r"-END HEADER-.*", text)
    if not end:
        raise BadInput(f"'{name}' has no line -END HEADER-. Download it from NASA POWER again.")
    preamble = text[: end.start()]
    code = re.search(rf"(?im)^.{{0,20}}value for missing.{{0,200}}?: *{NUMBER}", preamble)
    found = ServiceFile(
        "NASA POWER",
        blanked_above(text, end.end()),
        missing=[code[1] if code else "-999"],
        constants=place_in(preamble),
        in_celsius="(C)" in preamble,
    )
    if re.search(r"(?m)^PRECTOTCORR.*\(mm/day\)", preamble):
        found.steps.append(_rain_by_the_hour)
    return found


def _rain_by_the_hour(frame: pl.DataFrame) -> pl.DataFrame:
    """Some hourly files give each hour's rain as a daily rate."""
    if "HR" in frame.columns and has_numbers(frame, "PRECTOTCORR"):
        return frame.with_columns(pl.col("PRECTOTCORR") / 24)
    return frame


def read_daymet(name: str, text: str) -> ServiceFile:
    header = re.search(r"(?m)^\W?year\W{1,3}yday", text)
    if not header:
        raise BadInput(
            f"'{name}' has no line that begins year,yday. Download it from Daymet again."
        )
    place = place_in(text[: header.start()])
    found = ServiceFile(
        "Daymet", blanked_above(text, header.start()), missing=["-9999"], constants=place
    )
    found.steps.append(partial(_with_leap_years_whole, found))
    return found


def _with_leap_years_whole(file: ServiceFile, frame: pl.DataFrame) -> pl.DataFrame:
    """Daymet's years all have 365 days, so a leap year lacks 31 December."""
    if not (has_numbers(frame, "year") and has_numbers(frame, "yday")):
        return frame
    last = pl.col("yday") == pl.col("yday").max().over("year")
    added = frame.filter(last, pl.col("year") % 4 == 0, yday=365)
    if not added.height:
        return frame
    file.warnings.append(
        "Daymet has no 31 December in leap years. That day was given the values of 30 December, "
        "with no rain."
    )
    rain = pl.selectors.starts_with("prcp") & pl.selectors.numeric()
    added = added.with_columns(pl.col("yday") + 1, rain * 0)
    return pl.concat([frame, added]).sort("year", "yday", maintain_order=True)
