"""The scores in the summary of `phenology-model`, and its table of thermal sums."""

from datetime import date, timedelta
from typing import Any

import polars as pl

from cropline.methods.feature_groups.encoding import unit_of
from cropline.methods.phenology.recipe import Recipe
from cropline.methods.phenology.thermal_time import ThermalTime
from cropline.methods.phenology.thresholds import varieties_differ
from cropline.methods.phenology.validation import Validation

ANY_VARIETY_NAME = "(any)"


def scores(
    validation: Validation, by_fold: pl.DataFrame, by_method: pl.DataFrame
) -> dict[str, Any]:
    rows, skill = validation.rows, validation.chosen.skill
    stored = by_method.filter("stored").drop("method", "stored")
    by_hold_out = stored.rows_by_key("held_out", named=True, unique=True)
    return {
        "method": validation.method,
        "records": rows.times and rows.times.ratings.kind,
        "rmse": validation.chosen.rmse,
        "pooled_rmse": skill.rmse,
        "forest_rmse": validation.forest.rmse,
        "baseline_rmse": by_fold["baseline_rmse"].mean(),
        "plain_mean_rmse": by_fold["plain_mean_rmse"].mean(),
        "beats_mean": skill.beats_mean if len(rows.samples.codes) > 1 else None,
        "unit": unit_of(rows.target, rows.encoding),
        "fold_group": rows.samples.units and rows.samples.units.column,
        "n_folds": by_fold.height,
        "new_season": by_hold_out.get("new_season"),
        "new_site": by_hold_out.get("new_site"),
    }


def _month_and_day(recipe: Recipe, doy: int | None) -> str | None:
    """In a year with no leap day."""
    if doy is None:
        return recipe.season_start or recipe.start_column
    return f"{date.fromisoformat(f'2001-{recipe.doy_start}') + timedelta(doy - 1):%m-%d}"


def thermal_sums(validation: Validation) -> pl.DataFrame | None:
    """Varieties are listed only if the ratings tell them apart."""
    model, recipe, times = validation.fitted, validation.rows.recipe, validation.rows.times
    if not (isinstance(model, ThermalTime) and recipe and times):
        return None
    names = [ANY_VARIETY_NAME]
    if times.varieties and varieties_differ(model.thresholds):
        names += times.varieties.names
    first_dated = times.ratings.first_dated_stage
    common = pl.DataFrame(
        {
            "stage": validation.rows.stages,
            "base_temperature": [float(each.base) for each in model.sums],
            "start": [_month_and_day(recipe, each.start) for each in model.sums],
            "start_doy": pl.Series([each.start for each in model.sums], dtype=pl.Int64),
        }
    )
    return pl.concat(
        common.select(pl.lit(name).alias("variety"), pl.all(), degree_days=sums)[first_dated:]
        for name, sums in zip(names, model.thresholds, strict=False)
    )
