"""Bring temperatures to °C and rain to mm, and ask where the unit is in doubt."""

from collections.abc import Mapping

import numpy as np

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.methods.phenology.recipe import Recipe, TemperatureNames
from cropline.methods.phenology.series import site_and_date
from cropline.methods.phenology.units import (
    COLDEST,
    HOTTEST,
    Unit,
    doubt_of_celsius,
    in_celsius,
    never_thaws,
    rain_in_mm,
)
from cropline.methods.phenology.weather import headings
from cropline.methods.phenology.weather.cleaning import daily_values
from cropline.methods.phenology.weather.readings import Readings
from cropline.methods.phenology.weather.table import WeatherTable

FAHRENHEIT_OFFSET = 25  # the same warmth is over 30 higher in °F
UNIT_NAMES: dict[Unit, str] = {"fahrenheit": "°F", "tenths": "tenths of a °C", "celsius": "°C"}


def to_metric(
    source: WeatherTable,
    recipe: Recipe,
    values: dict[str, np.ndarray],
    readings: Readings,
    sites: list[str],
    stated_unit: Unit | None,
    celsius_rows: np.ndarray,
) -> list[str]:
    """Convert `values` in place, and give warnings. The `celsius_rows` are in °C already."""
    names, warnings = recipe.temperatures, []
    unstated = {}
    for name, column in source.columns.items():
        unit = headings.temperature_unit(column)
        # Any variable may end in _f or _c, so only a temperature's ending counts as its unit.
        if unit and (name in names.names or "°" in column):
            values[name] = in_celsius(values[name], unit)
            if unit != "celsius":
                warnings.append(f"'{column}' was converted to °C.")
            if stated_unit not in (None, unit) and name in names.names:
                warnings.append(f"'{column}' states its unit, so 'temperature_unit' was not used.")
        elif headings.is_in_inches(column):
            values[name] = rain_in_mm(values[name], "fahrenheit")
            warnings.append(f"'{column}' was converted to mm.")
        elif name in names.names and not source.is_celsius:
            unstated[name] = (
                np.where(celsius_rows, np.nan, values[name]) if celsius_rows.any() else values[name]
            )
    if not unstated:
        return warnings
    extremes = _extremes_by_site(unstated, names, readings, sites)
    as_in_training = all(source.columns[name] == name for name in unstated)
    unit = stated_unit or _unit_of(
        source, extremes, recipe.temperature_unit if as_in_training else None
    )
    if unit == "celsius":
        return warnings
    if unit == "fahrenheit" and (site := _site_in_celsius(extremes)) is not None:
        raise BadInput(
            f"'{source.role}': read as °F, the temperatures{_at(source, site)} are implausibly "
            "cold. If the units differ between sites, give a file for each, with the unit in its "
            "headings."
        )
    for name in unstated:
        values[name] = np.where(celsius_rows, values[name], in_celsius(values[name], unit))
    warnings.append(f"Temperatures were converted from {UNIT_NAMES[unit]} to °C.")
    if source.from_noaa:
        for name, column in source.columns.items():
            if column == "PRCP":
                values[name] = rain_in_mm(values[name], unit)
                warnings.append("'PRCP' was converted to mm.")
    return warnings


Extremes = Mapping[str, tuple[np.ndarray, np.ndarray]]  # each site's daily minima and maxima


def _extremes_by_site(
    values: Mapping[str, np.ndarray], names: TemperatureNames, readings: Readings, sites: list[str]
) -> Extremes:
    days = daily_values(readings, values, names, ())
    low, high = np.fmin.reduce(list(days.values())), np.fmax.reduce(list(days.values()))
    cuts = np.searchsorted(site_and_date(readings.keys)[0], np.arange(1, len(sites)))
    pairs = zip(np.split(low, cuts), np.split(high, cuts), strict=True)
    return dict(zip(sites, pairs, strict=True))


def _unit_of(source: WeatherTable, extremes: Extremes, in_training: Unit | None) -> Unit:
    """The unit of temperatures that state none. Asks where more than one is possible."""
    if in_training == "celsius":
        return in_training
    site, doubt = _first_doubt(source, extremes)
    if doubt is None and in_training is None:
        return "celsius"
    every = np.concatenate([end for ends in extremes.values() for end in ends])
    every = every[~np.isnan(every)]
    possible = [unit for unit in UNIT_NAMES if _is_possible(every, unit)]
    if doubt and in_training in possible:
        return in_training
    cause = f"the temperatures{_at(source, site)} {doubt}, which is implausible as °C"
    if doubt is None:
        trained = UNIT_NAMES[in_training or "celsius"]
        cause = f"training had temperatures in {trained}, and these could be in °C"
    if not possible:
        raise BadInput(f"'{source.role}': {cause}. Give them in °C, or head them with their unit.")
    cure = " or ".join(f"temperature_unit={unit}" for unit in possible)
    choices = [Choice(f"They are in {UNIT_NAMES[u]}", {"temperature_unit": u}) for u in possible]
    raise AmbiguousInput(
        f"'{source.role}': {cause}. Give {cure}.",
        Question("temperature_unit", choices, table=source.role),
    )


def _first_doubt(source: WeatherTable, extremes: Extremes) -> tuple[str, str | None]:
    """The first site whose temperatures are implausible as °C, and why."""
    for site, (low, high) in extremes.items():
        if doubt := doubt_of_celsius(low, high):
            return site, doubt
    if source.from_noaa and _are_whole(extremes):
        return next(iter(extremes)), "are whole numbers in a file from NOAA"
    return "", None


def _site_in_celsius(extremes: Extremes) -> str | None:
    """A site that would never thaw in °F, or that passes for °C and lies far below the others."""
    highs = {site: high for site, (_, high) in extremes.items() if not np.isnan(high).all()}
    warmest = max((np.nanmean(high) for high in highs.values()), default=0)
    for site, high in highs.items():
        is_apart = warmest - np.nanmean(high) > FAHRENHEIT_OFFSET and not doubt_of_celsius(
            *extremes[site]
        )
        if is_apart or never_thaws(in_celsius(high, "fahrenheit")):
            return site
    return None


def _are_whole(extremes: Extremes) -> bool:
    return not any(np.nan_to_num(end % 1).any() for ends in extremes.values() for end in ends)


def _is_possible(values: np.ndarray, unit: Unit) -> bool:
    if unit == "tenths" and (values % 1).any():
        return False
    converted = in_celsius(values, unit)
    return bool(np.mean((converted < COLDEST) | (converted > HOTTEST)) < 0.01)


def _at(source: WeatherTable, site: str) -> str:
    return f" at '{site}'" if source.site else ""
