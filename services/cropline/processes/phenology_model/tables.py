"""The tables and scores of `phenology-model`."""

from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from cropline.formats.phenology_models import HoldOut
from cropline.formats.phenology_recipes import Recipe
from cropline.methods.feature_groups.samples import SearchSamples
from cropline.methods.phenology.comparison import RatedSeasons
from cropline.methods.phenology.thermal_time import ThermalTime, fit_mean_date
from cropline.methods.phenology.training import HeldOutError
from cropline.processes.phenology_model.validating import Validated

ANY_VARIETY = "(any)"


def margins_of(validated: Validated, seasons: RatedSeasons) -> dict[HoldOut, np.ndarray]:
    usual_days = None
    if not seasons.ratings.are_onsets:
        usual_days = fit_mean_date(seasons.days, seasons.ratings).thresholds[0]
    return {
        name: errors.margins(trial.n_groups, usual_days)
        for name, trial in validated.trials.items()
        if (errors := trial.results[validated.method].errors)
    }


def comparison(validated: Validated, samples: SearchSamples) -> pl.DataFrame:
    rows = [
        {
            "held_out": name,
            "method": method,
            "stored": method == validated.method,
            "mae_days": result.errors and result.errors.mae,
            "rmse_days": result.errors and result.errors.rmse,
            "rmse": HeldOutError.of(samples, trial.folds, result.estimates).rmse,
        }
        for name, trial in validated.trials.items()
        for method, result in trial.results.items()
    ]
    texts = {"held_out": pl.String, "method": pl.String, "stored": pl.Boolean}
    return pl.DataFrame(rows, texts | dict.fromkeys(["mae_days", "rmse_days", "rmse"], pl.Float64))


def scores_of(compared: pl.DataFrame) -> dict[str, dict[str, Any] | None]:
    """The stored method's errors, for each way of holding out; None where there was only one."""
    stored = compared.filter("stored").drop("method", "stored")
    found = stored.rows_by_key("held_out", named=True, unique=True)
    return {name: found.get(name) for name in ("new_season", "new_site")}


def errors_by_stage(validated: Validated, stages: pl.Series) -> pl.DataFrame | None:
    """For every method; `position` is the stage's place in the season."""
    frames = []
    for name, trial in validated.trials.items():
        for method, result in trial.results.items():
            if errors := result.errors:
                cases = np.maximum(errors.cases, 1)
                frame = pl.DataFrame(
                    {
                        "stage": stages,
                        "held_out": name,
                        "method": method,
                        "position": np.arange(len(stages)),
                        "n": errors.cases.astype(np.int64),
                        "mae": errors.absolute / cases,
                        "rmse": np.sqrt(errors.squared / cases),
                        "bias": errors.signed / cases,
                    }
                )
                frames.append(frame.filter(pl.col("n") > 0))
    return pl.concat(frames) if frames else None


def stage_errors(
    by_stage: pl.DataFrame, validated: Validated, margins: dict[HoldOut, np.ndarray]
) -> pl.DataFrame:
    stored = by_stage.filter(method=validated.method).sort("position", maintain_order=True)
    margin = [margins[name][stage] for name, stage in stored.select("held_out", "position").rows()]
    yardstick = by_stage.filter(method="mean-date").select("stage", "held_out", mean_date_mae="mae")
    return (
        stored.drop("method", "position")
        .with_columns(margin=pl.Series(margin))
        .join(yardstick, on=["stage", "held_out"], how="left", maintain_order="left")
    )


def _month_and_day(recipe: Recipe, doy: int | None) -> str | None:
    """In a year with no leap day."""
    if doy is None:
        return recipe.season_start or recipe.start_column
    return f"{date.fromisoformat(f'2001-{recipe.doy_start}') + timedelta(doy - 1):%m-%d}"


def thermal_sums(
    model: ThermalTime, stages: pl.Series, varieties: list[str], first_dated: int, recipe: Recipe
) -> pl.DataFrame:
    """Varieties are listed only if the ratings tell them apart."""
    names = [ANY_VARIETY, *varieties] if np.ptp(model.thresholds, axis=0).any() else [ANY_VARIETY]
    common = pl.DataFrame(
        {
            "stage": stages,
            "base_temperature": [float(each.base) for each in model.sums],
            "start": [_month_and_day(recipe, each.start) for each in model.sums],
            "start_doy": pl.Series([each.start for each in model.sums], dtype=pl.Int64),
        }
    )
    return pl.concat(
        common.select(pl.lit(name).alias("variety"), pl.all(), degree_days=sums)[first_dated:]
        for name, sums in zip(names, model.thresholds, strict=False)
    )
