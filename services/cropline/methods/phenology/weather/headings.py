"""What the headings of a weather table say: each column's part, and its unit."""

import re
from collections.abc import Iterable

from cropline.methods.phenology.units import Unit
from cropline.methods.preparation.column_names import name_key

# Patterns are for headings in lower case, with only their letters and digits, and no unit.
STATIONS = ("stationsid|locationid|insi",)  # as DWD, Open-Meteo and DSSAT head them
DAY_NAMES = ("time", "day")  # taken only if they hold dates
DATE_PARTS = (
    ("year", "month|mo", "day|dy|dayofmonth"),
    ("year", "doy|yday|dayofyear"),
    ("year", "day"),
)
CLOCK = "time|hr|hour"
LATITUDE = "lat(itude)?"
AIR = "(air|(air)?(t|temp(erature)?))c?(2m)?"
MEAN = f"{AIR}(mean|avg)|(mean|avg|average){AIR}|tmk"
LOWEST = f"{AIR}(min|low?)|(min|minimum|low?){AIR}|tnk"
HIGHEST = f"{AIR}(max|hi|high)|(max|maximum|hi|high){AIR}|txk"
PLAIN_TEMPERATURE = "t2m|(air|outside|outdoor)?temp(erature)?(2m|out)?|tttu|tt10"
RAIN = re.compile(
    r"precip|(?<![a-z])(rain|prec(?![a-z]))|prcp|prectot|pluie|lluvia|niederschlag"
    r"|^(rr|tp|ppt|rsk|r1|rws_10)$"
)
NOT_AN_AMOUNT = re.compile(r"probab|hours|rate|attributes")
# Codes and marks of quality, which are numbers but measure nothing.
QUALITY = re.compile(
    r"^qn(_\w+)?$|(^|[\W_])(q[ac]|qual(ity)?|[mqs]?flags?|attributes|status|code)($|[\W_\d])"
    r"|^(rskf|rs_ind|wrtr|wt\d\d|weathercode.*|is_day.*)$"
)

# A HOBO logger adds its serial number after the unit.
_ENDING = r"(?:[\s_]*[(\[]\s*(?:{0})\s*[)\]]|[\s_,]+(?:{0}))(?: \(LGR .*)?$"
_DEGREES = r"(?:[°º]|o|deg(?:rees?)?[._]?)?\s?"
TEMPERATURE_UNITS: dict[Unit, re.Pattern[str]] = {
    "tenths": re.compile(_ENDING.format(rf"(?:0[.,]1|1/10|tenths(?: of)?)\s?{_DEGREES}c?"), re.I),
    "celsius": re.compile(_ENDING.format(f"{_DEGREES}c(?:elsius)?") + "|°c$", re.I),
    "fahrenheit": re.compile(_ENDING.format(f"{_DEGREES}f(?:ahrenheit)?") + "|°f$", re.I),
    "kelvin": re.compile(r"\s*[(\[](k|kelvin)[)\]]$", re.I),
}
INCHES = re.compile(_ENDING.format("in|inch|inches"), re.I)


def temperature_unit(heading: str) -> Unit | None:
    return next((unit for unit, end in TEMPERATURE_UNITS.items() if end.search(heading)), None)


def is_in_inches(heading: str) -> bool:
    return bool(INCHES.search(heading)) and is_headed_as_rain(heading)


def is_headed_as_rain(heading: str) -> bool:
    return bool(RAIN.search(key := name_key(heading))) and not NOT_AN_AMOUNT.search(key)


def without_unit(heading: str) -> str:
    unit = temperature_unit(heading)
    return (TEMPERATURE_UNITS[unit] if unit else INCHES).sub("", heading) or heading


def weather_key(heading: str) -> str:
    return re.sub(r"[\W_]", "", name_key(without_unit(heading)))


def fitting(headings: Iterable[str], *patterns: str) -> list[str]:
    """The headings that fit the first pattern that any does."""
    keys = {heading: weather_key(heading) for heading in headings}
    found = ([name for name, key in keys.items() if re.fullmatch(each, key)] for each in patterns)
    return next(filter(None, found), [])
