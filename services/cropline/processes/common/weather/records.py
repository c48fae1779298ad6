"""Weather and satellite tables, read into daily series as a recipe says."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.phenology_recipes import Recipe
from cropline.formats.tables.weather import headings
from cropline.formats.tables.weather.stacking import FILE, IN_CELSIUS
from cropline.methods.phenology.cleaning import (
    Fault,
    complete_means,
    daily_values,
    find_faults,
    stuck_sensor,
)
from cropline.methods.phenology.degree_days import chilling, day_length
from cropline.methods.phenology.features import CHILL, DAY_LENGTH
from cropline.methods.phenology.rain import is_rain
from cropline.methods.phenology.readings import Readings
from cropline.methods.phenology.series import DatedSeries, Kind, site_and_date, site_days
from cropline.methods.phenology.units import Unit
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import counted, quoted
from cropline.processes.common.weather.faults import Faults
from cropline.processes.common.weather.sites import Places, Sites, pair_sites
from cropline.processes.common.weather.sources import WeatherSource
from cropline.processes.common.weather.units import to_metric

RAIN_SAMPLE = 20_000  # rows; more say nothing new about a column


@dataclass(frozen=True)
class WeatherRecords:
    source: WeatherSource
    sites: Sites
    series: dict[str, DatedSeries]
    rain: list[str]
    from_logger: bool
    faults: Faults
    notes: list[Note]


def read_records(
    source: WeatherSource,
    recipe: Recipe,
    places: Places,
    unit: Unit | None,
    fill_gaps: bool,
    find_rain: bool = False,
) -> WeatherRecords:
    """With `find_rain`, the data says which variables are rain, and not the recipe."""
    table = _opened(source, recipe, places)
    moments = table.moments(source.date, source.clock)
    dates = moments.astype("datetime64[D]")
    sites = pair_sites(source, table, dates, places)
    if FILE in table.frame.columns and (copies := _copies(table, source, sites, moments)).any():
        table.frame, moments, dates = table.frame.filter(~copies), moments[~copies], dates[~copies]
        sites = replace(sites, weather=replace(sites.weather, codes=sites.weather.codes[~copies]))
    site_names, site_codes = sites.weather.names, sites.weather.codes
    readings = Readings.of(site_codes, moments, fill_gaps)
    faults = Faults(source, site_names, site_days(site_codes, dates))
    faults.add(_repeats(source, readings))
    values = {name: faults.numbers(table, name, c) for name, c in source.columns.items()}
    table.notes += to_metric(source, recipe, values, readings, site_names, unit, _in_celsius(table))
    rain = _rain(source, recipe, values, readings) if find_rain else recipe.rain
    for fault in find_faults(values, recipe.temperatures, rain):
        faults.add(fault)
    faults.add(stuck_sensor(values, recipe.temperatures, readings.order, faults.keys))
    # A sparse series is interpolated over a faulty day, which therefore counts wherever it lies.
    if source.role == "satellite" or values.keys() & set(recipe.sparse):
        faults.refuse()
    faults.empty_cells(values)

    days = daily_values(readings, values, recipe.temperatures, rain)
    table.notes += _add_temperatures(days, source, recipe, readings)
    wanted = dict.fromkeys(formula.variable for formula in source.formulas.values())
    if recipe.day_length and DAY_LENGTH in wanted:
        site, date = site_and_date(readings.keys)
        days[DAY_LENGTH] = day_length(_latitudes(table, places, sites)[site], date)
    if recipe.heat_variable in wanted:
        wanted |= dict.fromkeys([*recipe.heat_temperatures, recipe.temperature])
    series = {
        name: DatedSeries.of(
            readings.keys, days[name], _kind(name, source, recipe, rain), recipe.max_sparse_gap
        )
        for name in wanted
    }
    # A model of the date alone still needs to know how far the weather goes.
    any_row = {source.date[0]: DatedSeries(readings.keys, np.zeros(len(readings.keys)))}
    from_logger = bool(readings.from_logger.any())
    return WeatherRecords(source, sites, series or any_row, rain, from_logger, faults, table.notes)


def _opened(source: WeatherSource, recipe: Recipe, places: Places) -> PreparedTable:
    every = [column.name for column in source.table.schema.columns]
    columns = [source.site, *source.date, source.clock, *source.columns.values()]
    columns += headings.fitting(every, headings.LATITUDE)[:1] if recipe.day_length else []
    columns += [name for name in (FILE, IN_CELSIUS) if name in every]
    frame = source.table.load([name for name in columns if name])
    if not frame.height:
        raise BadInput(f"'{source.role}' has no rows.")
    return PreparedTable(source.role, frame, places.table.answers)


def _in_celsius(table: PreparedTable) -> np.ndarray:
    """The rows that came from a file which stated its unit, among others that did not."""
    if table.frame.schema.get(IN_CELSIUS) != pl.Boolean:
        return np.zeros(table.frame.height, bool)
    return table.frame[IN_CELSIUS].fill_null(False).to_numpy()


def _copies(
    table: PreparedTable, source: WeatherSource, sites: Sites, moments: np.ndarray
) -> np.ndarray:
    """The rows that an earlier file has too, as where two downloads of a station overlap."""
    cells = [table.frame.get_column(name) for name in (FILE, *source.columns.values())]
    cells += [pl.Series(sites.weather.codes), pl.Series(moments.view(np.int64))]
    rows = pl.DataFrame({str(number): each for number, each in enumerate(cells)})
    file = pl.first()
    return (
        rows.select(file != file.first().over(rows.columns[1:]))
        .to_series()
        .fill_null(False)
        .to_numpy()
    )


def _repeats(source: WeatherSource, readings: Readings) -> Fault:
    cure = (
        "Give one row for each site and day, or readings at least every 6 hours with their times."
    )
    if not source.site:
        cure += " If there are several sites, head their column 'site'."
    return Fault(np.sort(readings.repeated), [], "a second row", cure)


def _rain(
    source: WeatherSource, recipe: Recipe, values: dict[str, np.ndarray], readings: Readings
) -> list[str]:
    return [
        name
        for name, cells in values.items()
        if name not in (*recipe.temperatures.names, *recipe.sparse)
        and is_rain(
            cells[readings.order][:RAIN_SAMPLE], headings.is_headed_as_rain(source.columns[name])
        )
    ]


def _add_temperatures(
    days: dict[str, np.ndarray], source: WeatherSource, recipe: Recipe, readings: Readings
) -> list[str]:
    """Add the variables that follow from the temperatures, and give warnings."""
    names, warnings = recipe.temperatures, []
    if logged := int(readings.from_logger.sum()):
        rule = "over a quarter of them" if readings.lenient else "any of them"
        warnings.append(
            f"The readings of '{source.role}' were combined into {counted(logged, 'day')}. A day "
            f"that lacks {rule} counts as missing."
        )
    if (count := complete_means(days, names)) and recipe.tmean:
        middle = f"({names.low} + {names.high}) / 2"
        warnings.append(f"Days with no '{recipe.tmean}', which took {middle}: {count:,}.")
    columns = source.columns.items()
    if others := [
        c for name, c in columns if headings.weather_key(c) != headings.weather_key(name)
    ]:
        warnings.append(f"The weather is headed otherwise than in training; read {quoted(others)}.")
    wanted = {formula.variable for formula in source.formulas.values()}
    if not (lacking := wanted - days.keys() - {DAY_LENGTH}):
        return warnings
    if not {names.low, names.high} <= days.keys():
        raise BadInput(
            f"{quoted(sorted(lacking))} cannot be made from daily means. Give weather with 'tmin' "
            "and 'tmax', or with hourly readings."
        )
    extremes = np.array([days[names.low], days[names.high]])
    if recipe.heat_variable in lacking:
        held = np.clip(extremes, recipe.base_temperature, recipe.upper_temperature)
        days[recipe.heat_variable] = held.mean(axis=0)
    if recipe.chilling and CHILL in lacking:
        days[CHILL] = chilling(extremes[0], extremes[1], recipe.chilling)
    return warnings


def _latitudes(weather: PreparedTable, places: Places, sites: Sites) -> np.ndarray:
    """Of each of the weather's sites: from the ratings or fields, or else from the weather."""
    found = np.full(len(sites.weather.names), np.nan)
    for table, numbers in ((weather, sites.weather.codes), (places.table, sites.numbers)):
        for column in headings.fitting(table.frame.columns, headings.LATITUDE)[:1]:
            degrees = table.numbers([column])[:, 0]
            known = np.abs(degrees) <= 90
            counts = np.bincount(numbers[known], minlength=len(found))
            totals = np.bincount(numbers[known], degrees[known], len(found))
            found = np.where(counts, totals / np.maximum(counts, 1), found)
    if len(unknown := sites.names.filter(np.isnan(found[sites.numbers])).unique().sort()):
        raise BadInput(
            f"'day_length' needs the latitude of {quoted(unknown.to_list())}. Add a column "
            f"'latitude', in degrees, to '{places.table.name}' or to 'weather'."
        )
    return found


def _kind(variable: str, source: WeatherSource, recipe: Recipe, rain: Collection[str]) -> Kind:
    if source.role == "satellite" or variable in recipe.sparse:
        return "sparse"
    return "rain" if variable in rain else "daily"
