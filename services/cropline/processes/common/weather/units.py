"""Bring temperatures to °C and rain to mm, and ask where the unit is in doubt."""

from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.formats.phenology_recipes import Recipe
from cropline.formats.tables.weather import ghcn, headings
from cropline.methods.phenology.cleaning import Temperatures, daily_values
from cropline.methods.phenology.readings import Readings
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
from cropline.processes.common.weather.sources import WeatherSource

TemperatureUnit = Annotated[
    Literal["celsius", "fahrenheit", "tenths"] | None,
    Field(
        title="Unit of the temperatures",
        description="Needed only where neither the weather's headings nor its format states it. "
        "`tenths` are of a °C. By default °C, if the values are plausible.",
    ),
]
APART = 25  # the same warmth is over 30 higher in °F
MEANINGS: dict[Unit, str] = {"fahrenheit": "°F", "tenths": "tenths of a °C", "celsius": "°C"}


def to_metric(
    source: WeatherSource,
    recipe: Recipe,
    values: dict[str, np.ndarray],
    readings: Readings,
    sites: list[str],
    answer: Unit | None,
    known_rows: np.ndarray,
) -> list[str]:
    """Convert `values` in place, and give warnings. The `known_rows` are in °C already."""
    names, warnings = recipe.temperatures, []
    is_metric = source.table.schema.read_as.get("temperature_unit") == "celsius"
    unstated = {}
    for name, column in source.columns.items():
        unit = headings.temperature_unit(column)
        # Any variable may end in _f or _c, so only a temperature's ending counts as its unit.
        if unit and (name in names.names or "°" in column):
            values[name] = in_celsius(values[name], unit)
            if unit != "celsius":
                warnings.append(f"'{column}' was converted to °C.")
            if answer not in (None, unit) and name in names.names:
                warnings.append(f"'{column}' states its unit, so 'temperature_unit' was not used.")
        elif headings.is_in_inches(column):
            values[name] = rain_in_mm(values[name], "fahrenheit")
            warnings.append(f"'{column}' was converted to mm.")
        elif name in names.names and not is_metric:
            unstated[name] = (
                np.where(known_rows, np.nan, values[name]) if known_rows.any() else values[name]
            )
    if not unstated:
        return warnings
    extremes = _extremes_by_site(unstated, names, readings, sites)
    as_in_training = all(source.columns[name] == name for name in unstated)
    unit = answer or _unit_of(source, extremes, recipe.temperature_unit if as_in_training else None)
    if unit == "celsius":
        return warnings
    if unit == "fahrenheit" and (site := _site_in_celsius(extremes)) is not None:
        raise BadInput(
            f"'{source.role}': read as °F, the temperatures{_at(source, site)} are implausibly "
            "cold. If the units differ between sites, give a file for each, with the unit in its "
            "headings."
        )
    for name in unstated:
        values[name] = np.where(known_rows, values[name], in_celsius(values[name], unit))
    warnings.append(f"Temperatures were converted from {MEANINGS[unit]} to °C.")
    if source.service == ghcn.SERVICE:
        for name in (name for name, column in source.columns.items() if column == "PRCP"):
            values[name] = rain_in_mm(values[name], unit)
            warnings.append("'PRCP' was converted to mm.")
    return warnings


Extremes = Mapping[str, tuple[np.ndarray, np.ndarray]]


def _extremes_by_site(
    values: Mapping[str, np.ndarray], names: Temperatures, readings: Readings, sites: list[str]
) -> Extremes:
    days = daily_values(readings, values, names, ())
    low, high = (ufunc.reduce(list(days.values())) for ufunc in (np.fmin, np.fmax))
    cuts = np.searchsorted(site_and_date(readings.keys)[0], np.arange(1, len(sites)))
    return dict(
        zip(sites, zip(np.split(low, cuts), np.split(high, cuts), strict=True), strict=True)
    )


def _unit_of(source: WeatherSource, extremes: Extremes, in_training: Unit | None) -> Unit:
    if in_training == "celsius":
        return in_training
    doubts = ((site, doubt_of_celsius(*ends)) for site, ends in extremes.items())
    site, doubt = next((pair for pair in doubts if pair[1]), ("", None))
    if doubt is None and source.service == ghcn.SERVICE and _are_whole(extremes):
        site, doubt = next(iter(extremes)), "are whole numbers in a file from NOAA"
    if doubt is None and in_training is None:
        return "celsius"
    every = np.concatenate([end for ends in extremes.values() for end in ends])
    every = every[~np.isnan(every)]
    possible = [unit for unit in MEANINGS if _is_possible(every, unit)]
    if doubt and in_training in possible:
        return in_training
    cause = f"the temperatures{_at(source, site)} {doubt}, which is implausible as °C"
    if doubt is None:
        trained = MEANINGS[in_training or "celsius"]
        cause = f"training had temperatures in {trained}, and these could be in °C"
    if not possible:
        raise BadInput(f"'{source.role}': {cause}. Give them in °C, or head them with their unit.")
    cure = " or ".join(f"temperature_unit={unit}" for unit in possible)
    choices = [Choice(f"They are in {MEANINGS[u]}", {"temperature_unit": u}) for u in possible]
    raise AmbiguousInput(
        f"'{source.role}': {cause}. Give {cure}.",
        Question("temperature_unit", choices, table=source.role),
    )


def _site_in_celsius(extremes: Extremes) -> str | None:
    """One that never thaws in °F, or that passes for °C and lies far below the others."""
    highs = {site: high for site, (_, high) in extremes.items() if not np.isnan(high).all()}
    warmest = max((np.nanmean(high) for high in highs.values()), default=0)
    for site, high in highs.items():
        is_apart = warmest - np.nanmean(high) > APART and not doubt_of_celsius(*extremes[site])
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


def _at(source: WeatherSource, site: str) -> str:
    return f" at '{site}'" if source.site else ""
