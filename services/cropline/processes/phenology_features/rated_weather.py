"""Open the ratings and their weather, and settle where each season starts."""

from cropline.errors import BadInput
from cropline.methods.phenology.rating_features import RatingFeatures, rating_features
from cropline.methods.phenology.season_starts import ask_about_earlier_dates, is_perennial
from cropline.methods.phenology.seasons import NEW_YEAR
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.common.answers import open_table
from cropline.processes.common.weather.sources import find_sources
from cropline.processes.phenology_features.inputs import WeatherFeatureInputs
from cropline.processes.phenology_features.recipes import rating_dates, recipe_of


def read_rated_weather(inputs: WeatherFeatureInputs) -> tuple[PreparedTable, RatingFeatures]:
    ratings, recipe = open_table(inputs, "observations"), recipe_of(inputs)
    if not ratings.frame.height:
        raise BadInput("'observations' has no rows.")
    dates = ratings.dates(rating_dates(inputs))
    if not inputs.season_start and is_perennial(recipe, ratings, dates):
        recipe = recipe_of(inputs.model_copy(update={"season_start": NEW_YEAR}))
    starts_by_default = not (inputs.season_start or recipe.start_column)
    if starts_by_default:
        misread = [c.name for c in inputs.observations.schema.columns if c.meant_as == "date"]
        ask_about_earlier_dates(ratings, rating_dates(inputs), dates, misread)
    sources = find_sources(recipe, inputs.weather, inputs.satellite, recipe.formulas)
    tables = [source.load(recipe) for source in sources]
    optional = []
    # A service's file holds whatever its station measures, and the sender chose none of it.
    if tables[0].from_service and inputs.variables is None and inputs.sums is None:
        optional = [n for n in recipe.weather.variables if n not in recipe.heat_temperatures]
    return ratings, rating_features(
        ratings,
        dates,
        recipe,
        tables,
        satellite_site=inputs.satellite_site,
        find_rain=inputs.rain is None,
        check_new_year=starts_by_default,
        optional=optional,
    )
