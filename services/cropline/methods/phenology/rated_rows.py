"""The usable rows of a table of features, each with its site, its season and its stage."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.methods.choices import checks_choices
from cropline.methods.feature_groups.encoding import Encoding
from cropline.methods.feature_groups.samples import SearchSamples
from cropline.methods.phenology.features import DAYS, DOY, GDD, SITE_SEASON
from cropline.methods.phenology.ratings import Ratings, RecordKind, record_kind
from cropline.methods.phenology.recipe import Recipe
from cropline.methods.phenology.seasons import LONGEST_SEASON
from cropline.methods.phenology.stages import stage_labels
from cropline.methods.preparation.dates import dates_from_parts
from cropline.methods.preparation.labels import Labels, group_means
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import listed_rows

FITTING_ROUNDS = 20  # of taking out the seasons' and the stages' effects in turn
SITE_AND_YEAR = r"(?s)^(.+)_([0-9]{4})$"


@dataclass(frozen=True)
class RatingTimes:
    """When each rating was made. A season here is one stand of one variety, from its start."""

    ratings: Ratings
    first_rows: np.ndarray  # a rating of each season
    starts: np.ndarray  # of each season
    first_doy: np.ndarray
    varieties: Labels | None  # of each rating
    stage_names: list[str] | None

    @property
    def doy(self) -> np.ndarray:
        """Each rating's day of the year."""
        return np.asarray(self.ratings.day + self.first_doy[self.ratings.season])


@dataclass(frozen=True)
class RatedRows:
    table: PreparedTable
    samples: SearchSamples
    target: str
    encoding: Encoding
    recipe: Recipe | None
    satellite_site: str | None  # the column that pairs the rows with a satellite's series
    sites: Labels | None  # of each sample; None if the table does not say
    years: Labels | None
    times: RatingTimes | None = None  # None if the stages cannot be dated

    @property
    def stages(self) -> pl.Series:
        """Each stage's code or name, in the order of the season."""
        codes = self.samples.codes
        return stage_labels(codes, codes, self.times.stage_names if self.times else None)


def has_day_columns(recipe: Recipe | None, columns: Collection[str]) -> bool:
    """Whether a table of features still says on which day of which season each row was rated."""
    return recipe is not None and {SITE_SEASON, GDD, *recipe.date_features} <= set(columns)


@checks_choices
def place_ratings(
    table: PreparedTable,
    samples: SearchSamples,
    target: str,
    recipe: Recipe | None,
    *,
    encoding: Encoding = "raw",
    records: RecordKind | None = None,
    variety: str | None = None,
    stands: Sequence[str] = (),
    satellite_site: str | None = None,
    stage_names: list[str] | None = None,
) -> RatedRows:
    """Place each rating in its season, and tell onsets from routine visits.

    Parameters
    ----------
    table : The ratings, with the columns of `RatingFeatures.frame()`.
    samples : Its usable rows, from `feature_groups.samples.training_samples`.
    target : The column of stage codes.
    recipe : The recipe that made the features. Without it, stages cannot be dated.
    encoding : The one that `samples` were made with.
    records : `onsets` or `visits`. By default it is judged from the ratings, and
        `AmbiguousInput` asks if they could be either.
    variety : The column of varieties, which may get dates of their own.
    stands : The columns that tell the plots or plants of one site apart.
    satellite_site : The column that pairs the ratings with the satellite's series.
    stage_names : The name of each code, if `number_named_stages` made the codes.

    Returns
    -------
    A `RatedRows`, for `validate_methods`.
    """
    sites, years = _sites_and_years(table, samples.rows)
    rows = RatedRows(table, samples, target, encoding, recipe, satellite_site, sites, years)
    if recipe is None:
        return rows
    if not (has_day_columns(recipe, table.frame.columns) and sites and years):
        table.notes.append(
            f"The table lacks columns of 'phenology-features' such as '{SITE_SEASON}', so "
            "there is no error in days, and the ratings are taken as routine visits."
        )
        return rows

    starts, day, doy = _season_days(table, samples.rows, recipe, years)
    varieties = table.labels(variety).take(samples.rows) if variety else None
    keys = [sites.codes, years.codes, starts.view(np.int64)]
    keys += [table.labels(name).codes[samples.rows] for name in (*stands, satellite_site) if name]
    if varieties:
        keys.append(varieties.codes)
    _, first, season = np.unique(
        np.column_stack(keys), return_index=True, return_inverse=True, axis=0
    )
    stage = np.unique(samples.target, return_inverse=True)[1]
    ratings = _with_kind(Ratings(season, day, stage, len(samples.codes)), records, target)
    times = RatingTimes(ratings, first, starts[first], (doy - day)[first], varieties, stage_names)
    if ratings.are_onsets:
        samples, times = _in_order_of_dates(samples, times, encoding)
    return replace(rows, samples=samples, times=times)


def number_named_stages(table: PreparedTable, target: str) -> list[str]:
    """Replace names such as "flowering" by 1, 2 and so on, in the order of their mean dates."""
    stages, days = table.labels(target), np.nan_to_num(table.numbers([DOY])[:, 0])
    named = ~stages.blank
    order = np.argsort(np.bincount(stages.codes[named], days[named]) / stages.sizes, kind="stable")
    numbers = np.r_[np.argsort(order) + 1, np.nan][stages.codes]
    table.frame = table.frame.with_columns(pl.Series(target, numbers, nan_to_null=True))
    return [stages.names[code] for code in order]


def _sites_and_years(table: PreparedTable, rows: np.ndarray) -> tuple[Labels | None, Labels | None]:
    if SITE_SEASON not in table.frame.columns:
        return None, None
    cells = table.frame[SITE_SEASON].cast(pl.String).gather(rows)
    sites, years = cells.str.extract_groups(SITE_AND_YEAR).struct.unnest().get_columns()
    if years.null_count():
        return None, None
    return Labels.of(sites.alias("site")), Labels.of(years.alias("year"))


def _season_days(
    table: PreparedTable, rows: np.ndarray, recipe: Recipe, years: Labels
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each rating's season start, its day counted from that start, and its day of the year."""
    doy = _days(table, DOY, rows, -366)
    day = _days(table, DAYS, rows, 0) if recipe.start_column else _days(table, DOY, rows, 1) - 1
    month_and_day = [np.full(len(rows), int(part)) for part in recipe.doy_start.split("-")]
    year = np.array(years.names, float)[years.codes]
    starts = dates_from_parts(np.column_stack([year, *month_and_day])) + (doy - 1 - day)
    return starts, day, doy


def _with_kind(ratings: Ratings, given: RecordKind | None, target: str) -> Ratings:
    kind = given or record_kind(ratings)
    if kind is None:
        raise _ask_about_records()
    if kind == "visits" and ratings.n_stages == 1:
        raise BadInput(f"Visits that all found the same '{target}' cannot date any stage.")
    return replace(ratings, kind=kind)


def _days(table: PreparedTable, column: str, rows: np.ndarray, least: int) -> np.ndarray:
    days = table.numbers([column])[rows, 0]
    if (faulty := ~((days >= least) & (days <= LONGEST_SEASON + 366))).any():
        raise BadInput(
            f"'dataset': '{column}' is no day of a season in {listed_rows(np.sort(rows[faulty]))}. "
            "Give the table as 'phenology-features' made it."
        )
    return days.astype(np.int64)


def _ask_about_records() -> AmbiguousInput:
    choices = [
        Choice("Each date is the day on which its stage began", {"records": "onsets"}),
        Choice("Each date is a visit, and the stage is what was seen", {"records": "visits"}),
    ]
    return AmbiguousInput(
        "The ratings could be the days on which stages began, or what routine visits found, and "
        "the two date a stage weeks apart. Set records=onsets or records=visits.",
        Question("records", choices, table="dataset"),
    )


def _in_order_of_dates(
    samples: SearchSamples, times: RatingTimes, encoding: Encoding
) -> tuple[SearchSamples, RatingTimes]:
    """Codes need not rise through the season: a cherry flowers (61) before its leaves come (11)."""
    ratings = times.ratings
    days = times.doy.astype(float)
    # Stages are compared within each season, since not all were recorded at every site.
    effects = np.zeros(len(days))
    for _ in range(FITTING_ROUNDS):
        effects = group_means(days - group_means(days - effects, ratings.season), ratings.stage)
    by_stage = np.bincount(ratings.stage, effects) / np.bincount(ratings.stage)
    order = np.argsort(by_stage.round(6), kind="stable")
    stage = np.argsort(order)[ratings.stage]
    target = stage.astype(float) if encoding == "ordinal" else samples.target
    names = times.stage_names and [times.stage_names[number] for number in order]
    return (
        replace(samples, codes=samples.codes[order], target=target),
        replace(times, ratings=replace(ratings, stage=stage), stage_names=names),
    )
