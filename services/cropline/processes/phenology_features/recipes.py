"""From the inputs of `phenology-features` to its recipe, by the tables' headings alone."""

import re
from collections import Counter

from cropline.errors import BadInput
from cropline.formats.tables.schema import ColumnSchema, TableSchema
from cropline.methods.phenology.degree_days import Cutoff
from cropline.methods.phenology.features import CHILL, DAY_LENGTH, sum_name
from cropline.methods.phenology.recipe import Recipe, month_day
from cropline.methods.phenology.seasons import NEW_YEAR
from cropline.methods.preparation.column_names import name_key
from cropline.phrases import quoted
from cropline.processes.columns import find_columns
from cropline.processes.common.headings import require_column
from cropline.processes.common.weather.headings import (
    clock_column,
    date_column,
    date_columns,
    site_column,
    start_column,
    temperature_columns,
)
from cropline.processes.phenology_features.inputs import WeatherFeatureInputs
from cropline.processes.phenology_features.variables import OUR_NAMES, metric_name, table_columns

COPIED_INPUTS = {
    *("base_temperature", "upper_temperature", "chilling", "day_length", "temperature_unit"),
    *("max_sparse_gap", "fill_gaps"),
}


def rating_dates(inputs: WeatherFeatureInputs) -> list[str]:
    return date_columns(inputs.observations, "observations", inputs.date)


def recipe_of(inputs: WeatherFeatureInputs) -> Recipe:
    """The tables' rows have yet to settle the rain, `lead_days` and `season_days`."""
    if inputs.upper_temperature is not None and inputs.upper_temperature <= inputs.base_temperature:
        raise BadInput("'upper_temperature' must lie above 'base_temperature'. Both are in °C.")
    common, column = _start(inputs)
    columns = temperature_columns(inputs.weather, inputs.tmean, inputs.tmin, inputs.tmax)
    tmean, tmin, tmax = temperatures = [name and metric_name(name, True) for name in columns]
    station = site_column(inputs.weather, "weather", inputs.weather_site, inputs.site, "site")
    site = site_column(inputs.observations, "observations", inputs.site, "site", station)
    days = date_columns(inputs.weather, "weather", inputs.weather_date, inputs.date)
    weather = table_columns(inputs.weather, station, days, inputs.variables, columns)
    satellite = None
    if inputs.satellite:
        if satellite_site := inputs.satellite_site:
            satellite_site = require_column(inputs.satellite, "satellite", satellite_site)
        satellite = table_columns(
            inputs.satellite,
            satellite_site or site_column(inputs.satellite, "satellite", site),
            date_columns(inputs.satellite, "satellite", inputs.date, inputs.weather_date),
            inputs.satellite_variables,
        )
    variables = weather.variables + (satellite.variables if satellite else [])
    recipe = Recipe(
        site=site,
        season_start=common,
        start_column=column,
        doy_start=common or inputs.doy_start or NEW_YEAR,
        lead_days=0,
        season_days=366,
        weather=weather,
        tmean=tmean,
        tmin=tmin,
        tmax=tmax,
        satellite=satellite,
        sums=_sums(inputs, variables, temperatures),
        rain=[metric_name(name) for name in inputs.rain or ()],
        sparse=[metric_name(name) for name in inputs.sparse],
        cutoff=_cutoff(inputs, days, bool(tmin and tmax)),
        **inputs.model_dump(include=COPIED_INPUTS),
    )
    _refuse_equal_names(recipe)
    return recipe


def _start(inputs: WeatherFeatureInputs) -> tuple[str | None, str | None]:
    """The common month and day, or else the column."""
    cure = "Or give 'season_start', such as 01-01."
    start = (
        inputs.season_start or start_column(inputs.observations, "observations", cure) or NEW_YEAR
    )
    if not re.fullmatch(r"[\d\s./-]+", start):
        return None, date_column(inputs.observations, "season_start", start)
    try:
        common = month_day(start)
    except ValueError as error:
        raise BadInput(f"'season_start': {error}, or name a column of dates.") from None
    if inputs.doy_start not in (None, common):
        raise BadInput("'doy_start' goes with a column of starts. Here 'season_start' is day 1.")
    return common, None


def _cutoff(inputs: WeatherFeatureInputs, days: list[str], has_extremes: bool) -> Cutoff:
    if inputs.cutoff or inputs.upper_temperature is None:
        return inputs.cutoff or "mean"
    timed = inputs.weather.column(days[0]).type == "datetime" or clock_column(inputs.weather, days)
    return "extremes" if has_extremes or timed else "mean"


def _sums(
    inputs: WeatherFeatureInputs, variables: list[str], temperatures: list[str | None]
) -> list[str]:
    if inputs.sums is None:
        keys = {"tmean", *(name_key(name) for name in temperatures if name)}
        return [name for name in variables if name_key(name) not in keys]
    columns = [ColumnSchema(name=name, type="number", missing=0) for name in variables]
    try:
        return find_columns(
            TableSchema(rows=0, columns=columns), list(map(metric_name, inputs.sums))
        )
    except BadInput as error:
        raise BadInput(f"'sums' must be among the variables. {error}") from None


def _refuse_equal_names(recipe: Recipe) -> None:
    names = [*OUR_NAMES, *recipe.variables, *map(sum_name, recipe.sums)]
    if recipe.chilling:
        names.append(CHILL)
    if recipe.day_length:
        names.append(DAY_LENGTH)
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise BadInput(
            f"Two features would be called {quoted(twice)}. Rename the column, or leave it out of "
            "'variables' or 'satellite_variables'."
        )
