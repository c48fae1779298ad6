import polars as pl

from cropline.formats.phenology_recipes import store_recipe
from cropline.methods.phenology.features import GDD, SITE_SEASON
from cropline.methods.phenology.recipe import Recipe
from cropline.methods.phenology.seasons import NEW_YEAR
from cropline.methods.phenology.weather_features import WeatherFeatures
from cropline.phrases import counted, quoted
from cropline.processes.columns import rename_clashes
from cropline.processes.phenology_features.declaration import PhenologyFeaturesInputs
from cropline.processes.steps import Context, Result
from cropline.reports.content import Report


def start(inputs: PhenologyFeaturesInputs, context: Context) -> Result:
    context.progress(0.1, "Reading the weather")
    ratings, rated = inputs.prepare()
    recipe, features, added = rated.recipe, rated.features, rated.frame()
    table = pl.DataFrame([*rename_clashes(ratings.frame, added.columns), *added])
    seasons = added[SITE_SEASON]
    summary = {
        "n_observations": table.height,
        "n_sites": rated.sites.n_unique(),
        "n_site_seasons": seasons.n_unique(),
        "features": list(features.values),
        "n_filled": features.filled.height,
    }
    stored = store_recipe(recipe, rated.stored_weather()) if context.wants("recipe") else None
    shown = ["table", "filled"] if features.filled.height else ["table"]
    return Result(
        summary,
        table,
        Report(_findings(features, seasons, recipe), shown, [_method(recipe)]),
        {"recipe": stored, "filled": features.filled},
        [*ratings.notes, *_warnings(recipe, ratings.frame, table), *features.warnings],
        {
            "site": recipe.site,
            "season_start": recipe.season_start or recipe.start_column,
            "variables": recipe.weather.variables,
            **recipe.model_dump(
                include={"sums", "rain", "tmean", "tmin", "tmax", "doy_start", "cutoff"}
            ),
        },
    )


def _warnings(recipe: Recipe, ratings: pl.DataFrame, table: pl.DataFrame) -> list[str]:
    warnings = []
    names = zip(ratings.columns, table.columns, strict=False)
    if renamed := [old for old, new in names if old != new]:
        warnings.append(
            f"Your columns {quoted(renamed)} now end in '_input'; features have the names."
        )
    if recipe.chilling and recipe.season_start == NEW_YEAR:
        warnings.append("'chill' is summed from 1 January. For the whole winter, start in autumn.")
    return warnings


def _findings(features: WeatherFeatures, seasons: pl.Series, recipe: Recipe) -> list[str]:
    degree_days = features.values[GDD]
    return [
        f"{len(features.values)} features were added to {counted(len(seasons), 'rating')} from "
        f"{counted(seasons.n_unique(), 'site-season')}, made at {degree_days.min():,.0f} to "
        f"{degree_days.max():,.0f} degree days of {recipe.heat_variable}.",
        "Use the table in 'feature-groups' to choose among the features, and then the table and "
        "the recipe in 'phenology-model'.",
    ]


def _method(recipe: Recipe) -> str:
    start = recipe.season_start or f"each plot's '{recipe.start_column}'"
    upper = (
        "" if recipe.upper_temperature is None else f" and below {recipe.upper_temperature:g} °C"
    )
    return (
        f"Sums run from {start} to the day of the rating, both included. Degree days ('gdd') "
        f"sum the part of {recipe.heat_variable} that is above {recipe.base_temperature:g} "
        f"°C{upper}. The day of the year ('doy') is 1 on {recipe.doy_start} (month and day) for "
        "every plot."
    )
