"""The day on which each rating's sums begin, and refusing 1 January where it cannot be meant."""

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.phenology_models import Recipe
from cropline.methods.phenology.seasons import (
    LONGEST_SEASON,
    across_new_year,
    calendar_for,
    last_occurrence,
    summer_at_new_year,
)
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import listed_rows
from cropline.processes.common.weather.records import Records

ROLE = "observations"
CURE = (
    "Give 'season_start': a month and day such as 07-01, a column of sowing dates, or 01-01 if "
    "that is meant."
)


def is_perennial(recipe: Recipe, visits: PreparedTable, dates: np.ndarray) -> bool:
    """Whether the column of starts says when trees or vines were planted, years before."""
    if not recipe.start_column or "plant" not in recipe.start_column.lower():
        return False
    planted = visits.dates([recipe.start_column])
    return bool(((dates - planted).astype(np.int64) > LONGEST_SEASON).all())


def with_starts(
    recipe: Recipe, visits: PreparedTable, dates: np.ndarray
) -> tuple[Recipe, np.ndarray]:
    if recipe.start_column is None:
        return recipe, last_occurrence(recipe.doy_start, dates)
    starts = visits.dates([recipe.start_column])
    days = (dates - starts).astype(np.int64)
    faults = {"before": days < 0, "over two years after": days > LONGEST_SEASON}
    for fault, faulty in faults.items():
        if faulty.any():
            row = faulty.argmax()
            raise BadInput(
                f"'{ROLE}': the date is {fault} '{recipe.start_column}' in "
                f"{listed_rows(np.flatnonzero(faulty))} ({dates[row]} and {starts[row]}). Correct "
                "or remove the rows, or give another 'season_start', such as 01-01."
            )
    settled = {
        "lead_days": calendar_for(starts, recipe.doy_start).lead_days,
        "season_days": max(recipe.season_days, int(days.max()) + 1),
    }
    return recipe.model_copy(update=settled), starts


def refuse_split_seasons(
    recipe: Recipe, weather: Records, sites: pl.Series, dates: np.ndarray
) -> None:
    numbers = weather.numbers(sites)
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
