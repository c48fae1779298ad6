"""Which columns of the weather and satellite tables a recipe's features need. Loads no rows."""

from collections.abc import Collection
from dataclasses import dataclass

from cropline.errors import BadInput
from cropline.formats.phenology_recipes import Recipe, Record
from cropline.formats.tables.weather.headings import is_headed_as_rain
from cropline.methods.phenology.features import CHILL, DAY_LENGTH, Formula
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

    @property
    def service(self) -> str | None:
        """The weather service whose format the file had."""
        return str(self.table.schema.read_as.get("service", "")) or None


def find_sources(
    recipe: Recipe, weather: TableInput, satellite: TableInput | None, features: Collection[str]
) -> list[WeatherSource]:
    """The tables that these features need, the weather always among them."""
    formulas = {name: formula for name, formula in recipe.formulas.items() if name in features}
    seen = recipe.satellite.variables if recipe.satellite else []
    from_space = {name: formula for name, formula in formulas.items() if formula.variable in seen}
    others = {name: formula for name, formula in formulas.items() if name not in from_space}
    sources = [_source("weather", weather, recipe.weather, recipe, others)]
    if from_space and recipe.satellite:
        if satellite is None:
            raise BadInput(f"Give 'satellite' too, for {quoted(list(from_space))}.")
        sources.append(_source("satellite", satellite, recipe.satellite, recipe, from_space))
    return sources


def _source(
    role: str, table: TableInput, record: Record, recipe: Recipe, formulas: dict[str, Formula]
) -> WeatherSource:
    variables = dict.fromkeys(formula.variable for formula in formulas.values())
    of_temperature = {*recipe.temperatures.names, recipe.heat_variable}
    of_temperature |= {CHILL} if recipe.chilling else set()
    columns: dict[str, str] = {}
    for name in variables:
        if name in of_temperature:
            columns |= _temperatures(table, recipe, name)
        elif name in recipe.rain and len(recipe.rain) == 1:
            columns[name] = measured_column(table, role, _rain_column(table, name))
        elif not (recipe.day_length and name == DAY_LENGTH):
            columns[name] = measured_column(table, role, name)
    dates = date_columns(table, role, record.date)
    site = site_column(table, role, record.site, recipe.site)
    return WeatherSource(role, table, site, dates, clock_column(table, dates), columns, formulas)


def _temperatures(table: TableInput, recipe: Recipe, wanted: str) -> dict[str, str]:
    """The columns that training had, or else those that another service heads as temperatures."""
    names = recipe.temperatures
    found = [variable_column(table, name) for name in (recipe.tmean, recipe.tmin, recipe.tmax)]
    if wanted in (recipe.tmin, recipe.tmax) and (own := variable_column(table, wanted)):
        return {wanted: measured_column(table, "weather", own)}
    if not (found[0] or all(found[1:])):
        found = temperature_columns(table)
        if not recipe.tmean and all(found[1:]):
            found[0] = None
    elif not all(found[1:]):
        found[1:] = None, None
    pairs = zip(names.names, found, strict=True)
    return {name: measured_column(table, "weather", column) for name, column in pairs if column}


def _rain_column(table: TableInput, name: str) -> str:
    headed = [column.name for column in table.schema.columns if is_headed_as_rain(column.name)]
    return variable_column(table, name) or (headed[0] if len(headed) == 1 else name)
