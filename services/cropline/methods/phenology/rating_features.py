"""The weather features of each stage rating."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.methods.phenology import signatures
from cropline.methods.phenology.features import SITE_SEASON
from cropline.methods.phenology.recipe import Recipe
from cropline.methods.phenology.season_starts import refuse_split_seasons, with_starts
from cropline.methods.phenology.stored_weather import StoredWeather
from cropline.methods.phenology.weather.records import WeatherRecords, read_records
from cropline.methods.phenology.weather.sites import SitedTable
from cropline.methods.phenology.weather.table import WeatherTable
from cropline.methods.phenology.weather_features import WeatherFeatures, build_features
from cropline.methods.preparation.table import PreparedTable


@dataclass(frozen=True)
class RatingFeatures:
    recipe: Recipe  # with what the rows have settled: the calendar, the rain, the usable variables
    starts: np.ndarray  # of each rating's season
    dates: np.ndarray
    records: list[WeatherRecords]
    features: WeatherFeatures

    @property
    def sites(self) -> pl.Series:
        return self.records[0].sites.names

    def frame(self) -> pl.DataFrame:
        """For each rating: its site and season, its features, and the recipe's signature."""
        years = pl.Series(self.recipe.calendar.years(self.starts)).cast(pl.String)
        return pl.DataFrame(
            {
                SITE_SEASON: self.sites + "_" + years,
                **self.features.values,
                signatures.COLUMN: pl.repeat(self.recipe.signature, len(years), eager=True),
            }
        )

    def stored_weather(self) -> list[StoredWeather]:
        """Every day of the rated seasons, for each table."""
        dropped = self.features.dropped
        return [
            StoredWeather.of(
                one.sites.weather.names,
                one.sites.shared,
                {name: series for name, series in one.series.items() if name not in dropped},
                one.sites.numbers,
                self.starts,
                self.dates,
            )
            for one in self.records
        ]


def rating_features(
    ratings: PreparedTable,
    dates: np.ndarray,
    recipe: Recipe,
    tables: Sequence[WeatherTable],
    *,
    satellite_site: str | None = None,
    find_rain: bool = False,
    check_new_year: bool = False,
    optional: Collection[str] = (),
) -> RatingFeatures:
    """Degree days and the recipe's other features, on the day of each rating.

    A day that a sum needs and the weather lacks raises `BadInput`, unless the recipe fills gaps.

    Parameters
    ----------
    ratings : A row for each rating, with the recipe's columns of sites and of season starts.
    dates : The day of each rating, as `datetime64[D]`.
    recipe : Which features to make, and how.
    tables : The weather, and then the satellite's table if the recipe has one.
    satellite_site : The ratings' column that pairs them with the satellite's table. By default
        the site.
    find_rain : Tell from the weather which variables are rain, in place of `recipe.rain`.
    check_new_year : Refuse ratings whose season 1 January would cut in two.
    optional : Weather variables to leave out, with a warning, if they lack a needed day.

    Returns
    -------
    A `RatingFeatures`. Its `frame()` has a row for each rating, in °C and mm. Its `recipe` goes
    to `place_ratings`, and its `stored_weather()` to `validate_methods`.
    """
    recipe, starts = with_starts(recipe, ratings, dates)
    site_columns = {"weather": recipe.site, "satellite": satellite_site or recipe.site}
    records = [
        read_records(
            table,
            recipe,
            SitedTable(ratings, site_columns[table.role]),
            recipe.temperature_unit,
            recipe.fill_gaps,
            find_rain=find_rain and table.role == "weather",
        )
        for table in tables
    ]
    if check_new_year:
        refuse_split_seasons(recipe, records[0], dates)
    features = build_features(
        recipe, records, slice(None), starts, dates, recipe.fill_gaps, optional
    )
    recipe = _updated_recipe(recipe, records[0].rain, features.dropped)
    return RatingFeatures(recipe, starts, dates, records, features)


def _updated_recipe(recipe: Recipe, rain: list[str], dropped: list[str]) -> Recipe:
    """With the rain that was found, and without the variables that were left out."""

    def kept(names: list[str]) -> list[str]:
        return [name for name in names if name not in dropped]

    weather = recipe.weather.model_copy(update={"variables": kept(recipe.weather.variables)})
    return recipe.model_copy(
        update={"weather": weather, "sums": kept(recipe.sums), "rain": kept(rain)}
    )
