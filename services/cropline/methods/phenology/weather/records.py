"""Weather and satellite tables, read into daily series as a recipe says."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.phenology.degree_days import chilling, day_length
from cropline.methods.phenology.features import CHILL, DAY_LENGTH
from cropline.methods.phenology.recipe import Recipe
from cropline.methods.phenology.series import DatedSeries, SeriesKind, site_and_date, site_days
from cropline.methods.phenology.units import Unit
from cropline.methods.phenology.weather import headings
from cropline.methods.phenology.weather.cleaning import (
    Fault,
    complete_means,
    daily_values,
    find_faults,
    stuck_sensor,
)
from cropline.methods.phenology.weather.conversion import to_metric
from cropline.methods.phenology.weather.faults import WeatherFaults
from cropline.methods.phenology.weather.rain import is_rain
from cropline.methods.phenology.weather.readings import Readings
from cropline.methods.phenology.weather.sites import SitedTable, SitePairing, pair_sites
from cropline.methods.phenology.weather.table import WeatherTable
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import counted, quoted

RAIN_SAMPLE = 20_000  # rows; more say nothing new about a column


@dataclass(frozen=True)
class WeatherRecords:
    """One table as a daily series of each variable, paired with the ratings or fields."""

    source: WeatherTable
    sites: SitePairing
    series: dict[str, DatedSeries]
    rain: list[str]
    from_logger: bool
    faults: WeatherFaults
    notes: list[Note]


def read_records(
    source: WeatherTable,
    recipe: Recipe,
    sited: SitedTable,
    unit: Unit | None,
    fill_gaps: bool,
    find_rain: bool = False,
) -> WeatherRecords:
    """With `find_rain`, the data says which variables are rain, and not the recipe."""
    if not source.frame.height:
        raise BadInput(f"'{source.role}' has no rows.")
    table = PreparedTable(source.role, source.frame, sited.table.answers)
    moments = table.moments(source.date, source.clock)
    dates = moments.astype("datetime64[D]")
    sites = pair_sites(source, table, dates, sited)
    if source.file and (copies := _copied_rows(source, source.file, sites, moments)).any():
        table.frame, moments, dates = table.frame.filter(~copies), moments[~copies], dates[~copies]
        sites = replace(sites, weather=replace(sites.weather, codes=sites.weather.codes[~copies]))

    site_names, site_codes = sites.weather.names, sites.weather.codes
    readings = Readings.of(site_codes, moments, fill_gaps)
    faults = WeatherFaults(source, site_names, site_days(site_codes, dates))
    faults.add(_repeats(source, readings))
    values = {name: faults.numbers(table, name, column) for name, column in source.columns.items()}
    celsius_rows = _marked_rows(table.frame, source.celsius_rows)
    table.notes += to_metric(source, recipe, values, readings, site_names, unit, celsius_rows)
    rain = _rain_variables(source, recipe, values, readings) if find_rain else recipe.rain
    for fault in find_faults(values, recipe.temperatures, rain):
        faults.add(fault)
    faults.add(stuck_sensor(values, recipe.temperatures, readings.order, faults.keys))
    # A sparse series is interpolated over a faulty day, which therefore counts wherever it lies.
    if source.role == "satellite" or values.keys() & set(recipe.sparse):
        faults.refuse()
    faults.empty_cells(values)

    days = daily_values(readings, values, recipe.temperatures, rain)
    n_estimated_means = complete_means(days, recipe.temperatures)
    table.notes += _warnings(source, recipe, readings, n_estimated_means)
    _add_from_extremes(days, source, recipe)
    if recipe.day_length and DAY_LENGTH in source.variables:
        site, date = site_and_date(readings.keys)
        days[DAY_LENGTH] = day_length(_latitudes(table, sited, sites)[site], date)
    series = _series(days, readings.keys, source, recipe, rain)
    from_logger = bool(readings.from_logger.any())
    return WeatherRecords(source, sites, series, rain, from_logger, faults, table.notes)


def _marked_rows(frame: pl.DataFrame, column: str | None) -> np.ndarray:
    if column is None:
        return np.zeros(frame.height, bool)
    return frame[column].fill_null(False).to_numpy()


def _copied_rows(
    source: WeatherTable, file_column: str, sites: SitePairing, moments: np.ndarray
) -> np.ndarray:
    """The rows that an earlier file has too, as where two downloads of a station overlap."""
    content = [source.frame.get_column(name) for name in source.columns.values()]
    content += [pl.Series(sites.weather.codes), pl.Series(moments.view(np.int64))]
    by_position = {str(number): cells for number, cells in enumerate(content)}
    rows = pl.DataFrame({"file": source.frame[file_column], **by_position})
    first_file = pl.col("file").first().over(list(by_position))
    return rows.select(pl.col("file") != first_file).to_series().fill_null(False).to_numpy()


def _repeats(source: WeatherTable, readings: Readings) -> Fault:
    cure = (
        "Give one row for each site and day, or readings at least every 6 hours with their times."
    )
    if not source.site:
        cure += " If there are several sites, head their column 'site'."
    return Fault(np.sort(readings.repeated), [], "a second row", cure)


def _rain_variables(
    source: WeatherTable, recipe: Recipe, values: dict[str, np.ndarray], readings: Readings
) -> list[str]:
    return [
        name
        for name, cells in values.items()
        if name not in (*recipe.temperatures.names, *recipe.sparse)
        and is_rain(
            cells[readings.order][:RAIN_SAMPLE], headings.is_headed_as_rain(source.columns[name])
        )
    ]


def _warnings(
    source: WeatherTable, recipe: Recipe, readings: Readings, n_estimated_means: int
) -> list[str]:
    warnings = []
    if logged := int(readings.from_logger.sum()):
        rule = "over a quarter of them" if readings.lenient else "any of them"
        warnings.append(
            f"The readings of '{source.role}' were combined into {counted(logged, 'day')}. A day "
            f"that lacks {rule} counts as missing."
        )
    if n_estimated_means and recipe.tmean:
        middle = f"({recipe.temperatures.low} + {recipe.temperatures.high}) / 2"
        warnings.append(
            f"Days with no '{recipe.tmean}', which took {middle}: {n_estimated_means:,}."
        )
    others = [
        column
        for name, column in source.columns.items()
        if headings.weather_key(column) != headings.weather_key(name)
    ]
    if others:
        warnings.append(f"The weather is headed otherwise than in training; read {quoted(others)}.")
    return warnings


def _add_from_extremes(days: dict[str, np.ndarray], source: WeatherTable, recipe: Recipe) -> None:
    """Add the capped temperature and the chill to `days`, if they are wanted."""
    lacking, names = set(source.variables) - days.keys() - {DAY_LENGTH}, recipe.temperatures
    if not lacking:
        return
    if not {names.low, names.high} <= days.keys():
        raise BadInput(
            f"{quoted(sorted(lacking))} cannot be made from daily means. Give weather with 'tmin' "
            "and 'tmax', or with hourly readings."
        )
    low, high = days[names.low], days[names.high]
    if recipe.heat_variable in lacking:
        capped = np.clip([low, high], recipe.base_temperature, recipe.upper_temperature)
        days[recipe.heat_variable] = capped.mean(axis=0)
    if recipe.chilling and CHILL in lacking:
        days[CHILL] = chilling(low, high, recipe.chilling)


def _series(
    days: dict[str, np.ndarray],
    keys: np.ndarray,
    source: WeatherTable,
    recipe: Recipe,
    rain: Collection[str],
) -> dict[str, DatedSeries]:
    wanted = source.variables
    if not wanted:  # a model of the date alone still needs to know how far the weather goes
        return {source.date[0]: DatedSeries(keys, np.zeros(len(keys)))}
    if recipe.heat_variable in wanted:
        wanted += [*recipe.heat_temperatures, recipe.temperature]
    return {
        name: DatedSeries.of(
            keys, days[name], _kind(name, source, recipe, rain), recipe.max_sparse_gap
        )
        for name in dict.fromkeys(wanted)
    }


def _latitudes(weather: PreparedTable, sited: SitedTable, sites: SitePairing) -> np.ndarray:
    """Of each of the weather's sites: from the ratings or fields, or else from the weather."""
    found = np.full(len(sites.weather.names), np.nan)
    for table, numbers in ((weather, sites.weather.codes), (sited.table, sites.numbers)):
        for column in headings.fitting(table.frame.columns, headings.LATITUDE)[:1]:
            degrees = table.numbers([column])[:, 0]
            known = np.abs(degrees) <= 90
            counts = np.bincount(numbers[known], minlength=len(found))
            totals = np.bincount(numbers[known], degrees[known], len(found))
            found = np.where(counts, totals / np.maximum(counts, 1), found)
    if len(unknown := sites.names.filter(np.isnan(found[sites.numbers])).unique().sort()):
        raise BadInput(
            f"'day_length' needs the latitude of {quoted(unknown.to_list())}. Add a column "
            f"'latitude', in degrees, to '{sited.table.name}' or to 'weather'."
        )
    return found


def _kind(variable: str, source: WeatherTable, recipe: Recipe, rain: Collection[str]) -> SeriesKind:
    if source.role == "satellite" or variable in recipe.sparse:
        return "sparse"
    return "rain" if variable in rain else "daily"
