"""The usable rows of a table of features, each with its site, its season and its stage."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.formats.phenology_recipes import Recipe
from cropline.methods.feature_groups.samples import SearchSamples
from cropline.methods.phenology.features import DAYS, DOY, GDD, SITE_SEASON
from cropline.methods.phenology.ratings import Ratings, record_kind
from cropline.methods.phenology.seasons import LONGEST_SEASON
from cropline.methods.preparation.dates import dates_from_parts
from cropline.methods.preparation.labels import Labels, group_means
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import listed_rows
from cropline.processes.common.answers import open_table
from cropline.processes.common.headings import (
    CROP_VARIETIES,
    PLANTS,
    PLOTS,
    headed_columns,
    named_column,
)
from cropline.processes.phenology_model.inputs import ModelInputs

SITE_AND_YEAR = r"(?s)^(.+)_([0-9]{4})$"
STANDS = (*PLOTS, "field|fieldid|parcel|vineyard|orchard")
INDIVIDUALS = (*PLANTS, "(tree|vine|individual)(id|no)?")


@dataclass(frozen=True)
class Timing:
    """When each rating was made. A season here is one stand of one variety, from its start."""

    ratings: Ratings
    first_rows: np.ndarray  # a rating of each season
    starts: np.ndarray  # of each season
    first_doy: np.ndarray
    varieties: Labels | None  # of each rating
    stage_names: list[str] | None


@dataclass(frozen=True)
class RatedRows:
    table: PreparedTable
    samples: SearchSamples
    sites: Labels | None  # of each sample; None if the table does not say
    years: Labels | None
    timing: Timing | None  # None if the stages cannot be dated


def can_date(inputs: ModelInputs) -> bool:
    recipe = inputs.checked_recipe()
    if recipe is None:
        return False
    needed = [SITE_SEASON, DOY, GDD, *([DAYS] if recipe.start_column else [])]
    return set(needed) <= {column.name for column in inputs.dataset.schema.columns}


def read_ratings(inputs: ModelInputs) -> RatedRows:
    table, recipe = open_table(inputs, "dataset"), inputs.checked_recipe()
    stage_names = _number_named_stages(table, inputs)
    samples = inputs.samples_of(
        table, inputs.dataset.schema, inputs.features, inputs.target, one_stage=can_date(inputs)
    )
    sites, years = _sites_and_years(table, samples.rows)
    if not (recipe and can_date(inputs) and sites and years):
        if recipe:
            table.notes.append(
                f"The table lacks columns of 'phenology-features' such as '{SITE_SEASON}', so "
                "there is no error in days, and the ratings are taken as routine visits."
            )
        return RatedRows(table, samples, sites, years, None)
    timing = _timing(inputs, recipe, table, samples, sites, years)
    timing = replace(timing, stage_names=stage_names)
    if timing.ratings.are_onsets:
        samples, timing = _in_order_of_dates(inputs, samples, timing)
    return RatedRows(table, samples, sites, years, timing)


def _number_named_stages(table: PreparedTable, inputs: ModelInputs) -> list[str] | None:
    """Replace names such as "flowering" by 1, 2 and so on, in the order of their mean dates."""
    if inputs.dataset.column(inputs.target).holds_numbers:
        return None
    stages, days = table.labels(inputs.target), np.nan_to_num(table.numbers([DOY])[:, 0])
    named = ~stages.blank
    order = np.argsort(np.bincount(stages.codes[named], days[named]) / stages.sizes, kind="stable")
    numbers = np.r_[np.argsort(order) + 1, np.nan][stages.codes]
    table.frame = table.frame.with_columns(pl.Series(inputs.target, numbers, nan_to_null=True))
    return [stages.names[code] for code in order]


def _sites_and_years(table: PreparedTable, rows: np.ndarray) -> tuple[Labels | None, Labels | None]:
    if SITE_SEASON not in table.frame.columns:
        return None, None
    cells = table.frame[SITE_SEASON].cast(pl.String).gather(rows)
    sites, years = cells.str.extract_groups(SITE_AND_YEAR).struct.unnest().get_columns()
    if years.null_count():
        return None, None
    return Labels.of(sites.alias("site")), Labels.of(years.alias("year"))


def _timing(
    inputs: ModelInputs,
    recipe: Recipe,
    table: PreparedTable,
    samples: SearchSamples,
    sites: Labels,
    years: Labels,
) -> Timing:
    schema, rows = inputs.dataset.schema, samples.rows
    doy = _days(table, DOY, rows, -366)
    day = _days(table, DAYS, rows, 0) if recipe.start_column else _days(table, DOY, rows, 1) - 1
    month_and_day = [np.full(len(rows), int(part)) for part in recipe.doy_start.split("-")]
    year = np.array(years.names, float)[years.codes]
    starts = dates_from_parts(np.column_stack([year, *month_and_day])) + (doy - 1 - day)

    variety = inputs.variety or next(iter(headed_columns(schema, *CROP_VARIETIES)), None)
    varieties = table.labels(variety).take(rows) if variety else None
    stands = headed_columns(schema, *STANDS)[:1]
    stands += headed_columns(schema, *INDIVIDUALS)[:1]
    if recipe.satellite and (parcel := named_column(schema, recipe.satellite.site)):
        stands.append(parcel)
    keys = [sites.codes, years.codes, starts.view(np.int64)]
    keys += [table.labels(name).codes[rows] for name in stands]
    keys += [varieties.codes] if varieties else []
    _, first, season = np.unique(np.column_stack(keys), True, True, axis=0)

    stage = np.unique(samples.target, return_inverse=True)[1]
    ratings = Ratings(season, day, stage, len(samples.codes))
    kind = inputs.records or record_kind(ratings)
    if kind is None:
        raise _ask_about_records()
    if kind == "visits" and ratings.n_stages == 1:
        raise BadInput(f"Visits that all found the same '{inputs.target}' cannot date any stage.")
    ratings = replace(ratings, kind=kind)
    return Timing(ratings, first, starts[first], (doy - day)[first], varieties, None)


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
    inputs: ModelInputs, samples: SearchSamples, timing: Timing
) -> tuple[SearchSamples, Timing]:
    """Codes need not rise through the season: a cherry flowers (61) before its leaves come (11)."""
    ratings = timing.ratings
    days = (ratings.day + timing.first_doy[ratings.season]).astype(float)
    # Stages are compared within each season, since not all were recorded at every site.
    effects = np.zeros(len(days))
    for _ in range(20):
        effects = group_means(days - group_means(days - effects, ratings.season), ratings.stage)
    by_stage = np.bincount(ratings.stage, effects) / np.bincount(ratings.stage)
    order = np.argsort(by_stage.round(6), kind="stable")
    stage = np.argsort(order)[ratings.stage]
    target = stage.astype(float) if inputs.target_encoding == "ordinal" else samples.target
    names = timing.stage_names and [timing.stage_names[number] for number in order]
    return (
        replace(samples, codes=samples.codes[order], target=target),
        replace(timing, ratings=replace(ratings, stage=stage), stage_names=names),
    )
