import polars as pl

from cropline.formats.phenology_recipes import Recipe, store_recipe
from cropline.methods.phenology.features import GDD, SITE_SEASON
from cropline.methods.phenology.kept_weather import KeptWeather
from cropline.methods.phenology.seasons import NEW_YEAR
from cropline.phrases import counted, quoted
from cropline.processes.columns import renamed_apart
from cropline.processes.common.weather import signatures
from cropline.processes.common.weather.building import Built
from cropline.processes.phenology_features.declaration import PhenologyFeaturesInputs
from cropline.processes.phenology_features.rated_weather import RatedWeather
from cropline.processes.steps import Context, Result
from cropline.reports.content import Report


def start(inputs: PhenologyFeaturesInputs, context: Context) -> Result:
    context.progress(0.1, "Reading the weather")
    rated = inputs.prepare()
    recipe, built, starts, visits = rated.recipe, rated.built, rated.starts, rated.ratings.frame
    sites = rated.records[0].sites.names
    seasons = sites + "_" + pl.Series(recipe.calendar.years(starts)).cast(pl.String)
    ours = [seasons.alias(SITE_SEASON), *(pl.Series(n, v) for n, v in built.values.items())]
    ours.append(pl.repeat(recipe.signature, visits.height, eager=True).alias(signatures.COLUMN))
    table = pl.DataFrame([*renamed_apart(visits, [column.name for column in ours]), *ours])
    summary = {
        "n_observations": table.height,
        "n_sites": sites.n_unique(),
        "n_site_seasons": seasons.n_unique(),
        "features": list(built.values),
        "n_filled": built.filled.height,
    }
    stored = store_recipe(recipe, _kept(rated)) if context.wants("recipe") else None
    shown = ["table", "filled"] if built.filled.height else ["table"]
    return Result(
        summary,
        table,
        Report(_findings(built, seasons, recipe), shown, [_method(recipe)]),
        {"recipe": stored, "filled": built.filled},
        [*rated.ratings.notes, *_warnings(rated, table), *built.warnings],
        {
            "site": recipe.site,
            "season_start": recipe.season_start or recipe.start_column,
            "variables": recipe.weather.variables,
            **recipe.model_dump(
                include={"sums", "rain", "tmean", "tmin", "tmax", "doy_start", "cutoff"}
            ),
        },
    )


def _kept(rated: RatedWeather) -> list[KeptWeather]:
    unused = set(rated.built.dropped)
    return [
        KeptWeather.of(
            one.sites.weather.names,
            one.sites.shared,
            {name: series for name, series in one.series.items() if name not in unused},
            one.sites.numbers,
            rated.starts,
            rated.dates,
        )
        for one in rated.records
    ]


def _warnings(rated: RatedWeather, table: pl.DataFrame) -> list[str]:
    warnings = []
    names = zip(rated.ratings.frame.columns, table.columns, strict=False)
    if renamed := [old for old, new in names if old != new]:
        warnings.append(
            f"Your columns {quoted(renamed)} now end in '_input'; features have the names."
        )
    if rated.recipe.chilling and rated.recipe.season_start == NEW_YEAR:
        warnings.append("'chill' is summed from 1 January. For the whole winter, start in autumn.")
    return warnings


def _findings(built: Built, seasons: pl.Series, recipe: Recipe) -> list[str]:
    degree_days = built.values[GDD]
    return [
        f"{len(built.values)} features were added to {counted(len(seasons), 'rating')} from "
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
        "sum the part of "
        f"{recipe.heat_variable} that is above {recipe.base_temperature:g} °C{upper}. "
        "The day of the year ('doy') is 1 "
        f"on {recipe.doy_start} (month and day) for every plot."
    )
