import polars as pl

from cropline.errors import BadInput
from cropline.formats.phenology_models import Recipe, store_recipe
from cropline.methods.phenology.features import GDD, SITE_SEASON
from cropline.methods.phenology.seasons import NEW_YEAR
from cropline.phrases import counted, quoted
from cropline.processes.columns import renamed_apart
from cropline.processes.common.answers import open_table
from cropline.processes.common.weather import signatures
from cropline.processes.common.weather.building import Built, build_features
from cropline.processes.phenology_features.declaration import PhenologyFeaturesInputs
from cropline.processes.phenology_features.starts import (
    ROLE,
    is_perennial,
    refuse_split_seasons,
    with_starts,
)
from cropline.processes.steps import Context, Result
from cropline.reports.content import Report


def start(inputs: PhenologyFeaturesInputs, context: Context) -> Result:
    ratings, recipe = open_table(inputs, ROLE), inputs.recipe()
    visits = ratings.frame
    if not visits.height:
        raise BadInput(f"'{ROLE}' has no rows.")
    dates = ratings.dates(inputs.date_columns())
    if not inputs.season_start and is_perennial(recipe, ratings, dates):
        recipe = inputs.model_copy(update={"season_start": NEW_YEAR}).recipe()
    recipe, starts = with_starts(recipe, ratings, dates)
    context.progress(0.1, "Reading the weather")
    records = inputs.records(recipe)
    columns = (recipe.site, inputs.satellite_site or recipe.site)
    ids = [one.site_ids(ratings, name) for one, name in zip(records, columns, strict=False)]
    sites, numbers = ids[0], [one.numbers(keys) for one, keys in zip(records, ids, strict=True)]
    if not (inputs.season_start or recipe.start_column):
        refuse_split_seasons(recipe, records[0], sites, dates)
    context.progress(0.5, "Summing the seasons")
    built = build_features(recipe, records, numbers, starts, dates, inputs.fill_gaps)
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
    shown = ["table", "filled"] if built.filled.height else ["table"]
    return Result(
        summary,
        table,
        Report(_findings(built, seasons), shown, [_method(recipe)]),
        {"recipe": store_recipe(recipe), "filled": built.filled},
        [*ratings.notes, *_warnings(recipe, visits, table, sites.n_unique()), *built.warnings],
        {
            "site": recipe.site,
            "season_start": recipe.season_start or recipe.start_column,
            "variables": recipe.weather.variables,
            **recipe.model_dump(include={"sums", "rain", "tmean", "tmin", "tmax", "doy_start"}),
        },
    )


def _warnings(recipe: Recipe, visits: pl.DataFrame, table: pl.DataFrame, n_sites: int) -> list[str]:
    warnings = []
    names = zip(visits.columns, table.columns, strict=False)
    if renamed := [old for old, new in names if old != new]:
        warnings.append(
            f"Your columns {quoted(renamed)} now end in '_input'; features have the names."
        )
    if recipe.weather.site is None and n_sites > 1:
        warnings.append(f"'weather' has no column of sites, so all {n_sites:,} sites share it.")
    return warnings


def _findings(built: Built, seasons: pl.Series) -> list[str]:
    degree_days = built.values[GDD]
    return [
        f"{len(built.values)} features were added to {counted(len(seasons), 'rating')} from "
        f"{counted(seasons.n_unique(), 'site-season')}, made at {degree_days.min():,.0f} to "
        f"{degree_days.max():,.0f} degree days.",
        "Give the table to 'feature-groups' to choose among the features, then the table and the "
        "recipe to 'phenology-model' to predict stages from weather.",
    ]


def _method(recipe: Recipe) -> str:
    start = recipe.season_start or f"each plot's '{recipe.start_column}'"
    return (
        f"Sums run from {start} to the day of the rating, both included. 'gdd' sums the part of "
        f"{recipe.temperature} that is above {recipe.base_temperature:g} °C. 'doy' is 1 on "
        f"{recipe.doy_start} (month and day) for every plot."
    )
