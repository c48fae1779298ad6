"""The day on which each rating's sums begin, and refusing 1 January where it cannot be meant."""

from collections.abc import Collection

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.methods.phenology.recipe import Recipe
from cropline.methods.phenology.seasons import (
    LONGEST_SEASON,
    NEW_YEAR,
    across_new_year,
    calendar_for,
    last_occurrence,
    summer_at_new_year,
)
from cropline.methods.phenology.weather.records import WeatherRecords
from cropline.methods.preparation.dates import YEAR_FIRST, as_dates
from cropline.methods.preparation.ids import unnamed
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import listed_rows, quoted

CURE = (
    "Give 'season_start': a month and day such as 07-01, a column of sowing dates, or 01-01 if "
    "that is meant."
)


def is_perennial(recipe: Recipe, ratings: PreparedTable, dates: np.ndarray) -> bool:
    """Whether the column of starts says when trees or vines were planted, years before."""
    if not recipe.start_column or "plant" not in recipe.start_column.lower():
        return False
    planted = ratings.dates([recipe.start_column])
    return bool(((dates - planted).astype(np.int64) > LONGEST_SEASON).all())


def with_starts(
    recipe: Recipe, ratings: PreparedTable, dates: np.ndarray
) -> tuple[Recipe, np.ndarray]:
    """The recipe with the calendar that these ratings need, and each rating's season start."""
    if recipe.start_column is None:
        return recipe, last_occurrence(recipe.doy_start, dates)
    starts = ratings.dates([recipe.start_column])
    days = (dates - starts).astype(np.int64)
    faults = {"before": days < 0, "over two years after": days > LONGEST_SEASON}
    for fault, faulty in faults.items():
        if faulty.any():
            row = faulty.argmax()
            raise BadInput(
                f"'{ratings.name}': the date is {fault} '{recipe.start_column}' in "
                f"{listed_rows(np.flatnonzero(faulty))} ({dates[row]} and {starts[row]}). Correct "
                "or remove the rows, or give another 'season_start', such as 01-01."
            )
    settled = {
        "lead_days": calendar_for(starts, recipe.doy_start).lead_days,
        "season_days": max(recipe.season_days, int(days.max()) + 1),
    }
    return recipe.model_copy(update=settled), starts


def ask_about_earlier_dates(
    ratings: PreparedTable, used: list[str], dates: np.ndarray, misread_dates: Collection[str] = ()
) -> None:
    """A column of dates that precede every rating may be the sowing, whatever it is called.

    `used` are the columns of the ratings' own `dates`. `misread_dates` are the columns that are
    mostly dates, but had to be kept as text.
    """
    choices = []
    for cells in ratings.frame.get_columns():
        if cells.name in used or cells.dtype.is_float() or cells.dtype == pl.Boolean:
            continue
        is_misread = cells.name in misread_dates
        if not (cells.dtype in (pl.Date, pl.Datetime) or is_misread or _begins_with_a_date(cells)):
            continue
        days = (dates - as_dates(cells).to_numpy()) / np.timedelta64(1, "D")
        days = days[~np.isnan(days)]
        # Dates that could not be read cannot be ruled out.
        unread = is_misread and 2 * len(days) < cells.count()
        if unread or (days.any() and days.min() >= 0 and np.median(days) <= LONGEST_SEASON):
            choices.append(Choice(f"Sum from '{cells.name}'", {"season_start": cells.name}))
    if choices:
        names = [choice.inputs["season_start"] for choice in choices]
        choices.append(Choice("Sum from 1 January", {"season_start": NEW_YEAR}))
        raise AmbiguousInput(
            f"'{ratings.name}': the dates in {quoted(names)} may be when each season began. Set "
            f"season_start={names[0]} to sum from there, or a month and day such as 01-01.",
            Question("season_start", choices, table=ratings.name),
        )


def _begins_with_a_date(cells: pl.Series) -> bool:
    """Dates such as 20240420 are read as numbers, and 2024-4-20 as text."""
    return bool(YEAR_FIRST.fullmatch(str(unnamed(cells).drop_nulls().first())))


def refuse_split_seasons(recipe: Recipe, weather: WeatherRecords, dates: np.ndarray) -> None:
    """Refuse sums from 1 January where that day lies within the growing season."""
    sites, numbers = weather.sites.names, weather.sites.numbers
    if (parted := across_new_year(sites.rank("dense").to_numpy(), dates)) is not None:
        raise BadInput(
            f"The ratings run across New Year, as from {parted[0]} to {parted[1]}, so sums from "
            f"1 January would start again in mid-season. {CURE}"
        )
    southern = summer_at_new_year(weather.series[recipe.temperature], numbers, dates)
    if southern.any():
        raise BadInput(
            f"By its temperatures, 1 January is midsummer at '{sites[int(southern.argmax())]}', "
            f"and no day for sums to begin. {CURE}"
        )
