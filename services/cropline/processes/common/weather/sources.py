"""Which columns of the weather and satellite tables a recipe's features need."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.cells import blanked
from cropline.formats.tables.spellings import NO_VALUE
from cropline.formats.tables.weather import ghcn
from cropline.formats.tables.weather.stacking import FILE, IN_CELSIUS
from cropline.methods.phenology.features import CHILL, DAY_LENGTH, Formula
from cropline.methods.phenology.recipe import Recipe, TableColumns
from cropline.methods.phenology.weather.headings import LATITUDE, fitting, is_headed_as_rain
from cropline.methods.phenology.weather.table import WeatherTable
from cropline.methods.preparation.ids import unnamed
from cropline.phrases import quoted
from cropline.processes.common.weather.headings import (
    clock_column,
    date_columns,
    measured_column,
    site_column,
    temperature_columns,
    variable_column,
)
from cropline.processes.sources import TableInput


@dataclass(frozen=True)
class WeatherSource:
    """One table, and which of its columns holds what."""

    role: str  # "weather" or "satellite"
    table: TableInput
    site: str | None  # None where one record serves every site
    date: list[str]
    clock: str | None
    columns: dict[str, str]  # the recipe's names, and the table's
    formulas: dict[str, Formula]

    def load(self, recipe: Recipe) -> WeatherTable:
        """The rows, in only the columns that are needed."""
        schema = self.table.schema
        every = [column.name for column in schema.columns]
        wanted = [self.site, *self.date, self.clock, *self.columns.values()]
        if recipe.day_length:
            wanted += fitting(every, LATITUDE)[:1]
        wanted += [name for name in (FILE, IN_CELSIUS) if name in every]
        frame = self.table.load([name for name in wanted if name])
        for name in self.columns.values():
            # A column with a typo stays text, and its "NA" cells must not count as typos too.
            if (cells := frame.get_column(name)).dtype == pl.String:
                is_absent = unnamed(cells).str.to_lowercase().is_in(list(NO_VALUE))
                frame = frame.with_columns(blanked(cells, is_absent))
        return WeatherTable(
            self.role,
            frame,
            self.date,
            self.columns,
            self.formulas,
            self.site,
            self.clock,
            file=FILE if FILE in every else None,
            celsius_rows=IN_CELSIUS if frame.schema.get(IN_CELSIUS) == pl.Boolean else None,
            name=self.table.name,
            is_celsius=schema.read_as.get("temperature_unit") == "celsius",
            from_service=bool(schema.read_as.get("service")),
            from_noaa=schema.read_as.get("service") == ghcn.SERVICE,
        )


def find_sources(
    recipe: Recipe, weather: TableInput, satellite: TableInput | None, features: Collection[str]
) -> list[WeatherSource]:
    """The tables that these features need, the weather always among them."""
    formulas = {name: formula for name, formula in recipe.formulas.items() if name in features}
    imaged = recipe.satellite.variables if recipe.satellite else []
    from_satellite = {
        name: formula for name, formula in formulas.items() if formula.variable in imaged
    }
    others = {name: formula for name, formula in formulas.items() if name not in from_satellite}
    sources = [_source("weather", weather, recipe.weather, recipe, others)]
    if from_satellite and recipe.satellite:
        if satellite is None:
            raise BadInput(f"Give 'satellite' too, for {quoted(list(from_satellite))}.")
        sources.append(_source("satellite", satellite, recipe.satellite, recipe, from_satellite))
    return sources


def _source(
    role: str,
    table: TableInput,
    trained: TableColumns,
    recipe: Recipe,
    formulas: dict[str, Formula],
) -> WeatherSource:
    variables = dict.fromkeys(formula.variable for formula in formulas.values())
    of_temperature = {*recipe.temperatures.names, recipe.heat_variable}
    if recipe.chilling:
        of_temperature.add(CHILL)
    columns: dict[str, str] = {}
    for name in variables:
        if name in of_temperature:
            columns |= _temperatures(table, recipe, name)
        elif name in recipe.rain and len(recipe.rain) == 1:
            columns[name] = measured_column(table, role, _rain_column(table, name))
        elif not (recipe.day_length and name == DAY_LENGTH):
            columns[name] = measured_column(table, role, name)
    dates = date_columns(table, role, trained.date)
    site = site_column(table, role, trained.site, recipe.site)
    return WeatherSource(role, table, site, dates, clock_column(table, dates), columns, formulas)


def _temperatures(table: TableInput, recipe: Recipe, wanted: str) -> dict[str, str]:
    """The columns that training had, or else those that another service heads as temperatures."""
    if wanted in (recipe.tmin, recipe.tmax) and (own := variable_column(table, wanted)):
        return {wanted: measured_column(table, "weather", own)}
    mean, low, high = (variable_column(table, n) for n in (recipe.tmean, recipe.tmin, recipe.tmax))
    if not (mean or (low and high)):
        mean, low, high = temperature_columns(table)
        if low and high and not recipe.tmean:
            mean = None
    elif not (low and high):
        low = high = None
    pairs = zip(recipe.temperatures.names, (mean, low, high), strict=True)
    return {name: measured_column(table, "weather", column) for name, column in pairs if column}


def _rain_column(table: TableInput, name: str) -> str:
    headed = [column.name for column in table.schema.columns if is_headed_as_rain(column.name)]
    return variable_column(table, name) or (headed[0] if len(headed) == 1 else name)
