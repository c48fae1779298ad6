"""Read the ratings and their weather, and make each rating's features."""

from dataclasses import dataclass

import numpy as np

from cropline.errors import BadInput
from cropline.formats.phenology_recipes import Recipe
from cropline.methods.phenology.seasons import NEW_YEAR
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.common.answers import open_table
from cropline.processes.common.weather.building import Built, build_features
from cropline.processes.common.weather.records import WeatherRecords, read_records
from cropline.processes.common.weather.sites import Places
from cropline.processes.common.weather.sources import find_sources
from cropline.processes.phenology_features.inputs import WeatherFeatureInputs
from cropline.processes.phenology_features.recipes import rating_dates, recipe_of
from cropline.processes.phenology_features.starts import (
    ROLE,
    ask_about_earlier_dates,
    is_perennial,
    refuse_split_seasons,
    with_starts,
)


@dataclass(frozen=True)
class RatedWeather:
    ratings: PreparedTable
    recipe: Recipe
    starts: np.ndarray
    dates: np.ndarray
    records: list[WeatherRecords]
    built: Built


def read_rated_weather(inputs: WeatherFeatureInputs) -> RatedWeather:
    ratings, recipe = open_table(inputs, ROLE), recipe_of(inputs)
    if not ratings.frame.height:
        raise BadInput(f"'{ROLE}' has no rows.")
    dates = ratings.dates(rating_dates(inputs))
    if not inputs.season_start and is_perennial(recipe, ratings, dates):
        recipe = recipe_of(inputs.model_copy(update={"season_start": NEW_YEAR}))
    by_default = not (inputs.season_start or recipe.start_column)
    if by_default:
        ask_about_earlier_dates(inputs.observations, ratings, rating_dates(inputs), dates)
    recipe, starts = with_starts(recipe, ratings, dates)
    sources = find_sources(recipe, inputs.weather, inputs.satellite, recipe.formulas)
    columns = (recipe.site, inputs.satellite_site or recipe.site)
    records = [
        read_records(
            source,
            recipe,
            Places(ratings, column),
            inputs.temperature_unit,
            inputs.fill_gaps,
            find_rain=inputs.rain is None and source.role == "weather",
        )
        for source, column in zip(sources, columns, strict=False)
    ]
    if by_default:
        refuse_split_seasons(recipe, records[0], dates)
    # A service's file holds whatever its station measures, and the sender chose none of it.
    unchosen = sources[0].service and inputs.variables is None and inputs.sums is None
    optional = [
        n for n in recipe.weather.variables if unchosen and n not in recipe.heat_temperatures
    ]
    built = build_features(recipe, records, slice(None), starts, dates, inputs.fill_gaps, optional)
    recipe = _settled(recipe, records[0].rain, built.dropped)
    return RatedWeather(ratings, recipe, starts, dates, records, built)


def _settled(recipe: Recipe, rain: list[str], dropped: list[str]) -> Recipe:
    def kept(names: list[str]) -> list[str]:
        return [name for name in names if name not in dropped]

    weather = recipe.weather.model_copy(update={"variables": kept(recipe.weather.variables)})
    return recipe.model_copy(
        update={"weather": weather, "sums": kept(recipe.sums), "rain": kept(rain)}
    )
