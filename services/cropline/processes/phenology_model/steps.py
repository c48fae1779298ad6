from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.models import StoredModel
from cropline.formats.phenology_models import (
    Dating,
    HeatSumMeta,
    HoldOut,
    PhenologyMeta,
    PhenologyModel,
    store_phenology,
)
from cropline.formats.phenology_recipes import Recipe
from cropline.methods.phenology.comparison import RatedSeasons
from cropline.methods.phenology.stages import decoded, stage_labels, unit_of
from cropline.methods.phenology.thermal_time import MeanDate, ThermalTime
from cropline.methods.phenology.training import baseline_errors, fit_forest
from cropline.phrases import listed
from cropline.processes.common.weather import signatures
from cropline.processes.common.weather.building import fixed_features
from cropline.processes.phenology_model import findings, tables
from cropline.processes.phenology_model.declaration import PhenologyModelInputs
from cropline.processes.phenology_model.rated_rows import RatedRows, Timing
from cropline.processes.phenology_model.rated_seasons import rated_seasons
from cropline.processes.phenology_model.validating import Validated, validate
from cropline.processes.steps import Context, Result
from cropline.progress import Progress, within
from cropline.reports.content import Report

NAMED_GROUPS = 6
SHOWN = ["errors_in_days", "stage_errors", "comparison", "thermal_sums", "fit", "table"]


def start(inputs: PhenologyModelInputs, context: Context) -> Result:
    rows, recipe = inputs.prepare(), inputs.checked_recipe()
    samples, timing = rows.samples, rows.timing
    made_by = signatures.signatures_in(rows.table.frame)
    if recipe:
        rows.table.notes += _check_pair(recipe, made_by)
    seasons = rated_seasons(inputs, rows, recipe) if recipe and timing else None
    validated = validate(inputs, rows, seasons, within(context.progress, 0, 0.5))
    table, compared = _fold_table(inputs, rows, validated), tables.comparison(validated, samples)
    scores = _scores(inputs, rows, validated, table) | tables.scores_of(compared)
    stages = stage_labels(samples.codes, samples.codes, timing.stage_names if timing else None)
    margins = tables.margins_of(validated, seasons) if seasons else {}
    by_stage = tables.errors_by_stage(validated, stages)
    outputs: dict[str, Any] = {
        "predictions": _predictions(inputs, rows, validated),
        "comparison": compared if seasons and compared.height else None,
        "stage_errors": None
        if by_stage is None
        else tables.stage_errors(by_stage, validated, margins),
    }
    fitted = None
    if recipe and seasons and timing and validated.method != "forest":
        fitted = seasons.fit(validated.method, np.arange(len(samples.rows)))
        if isinstance(fitted, ThermalTime):
            varieties = timing.varieties.names if timing.varieties else []
            first_dated = int(not timing.ratings.are_onsets)
            outputs["thermal_sums"] = tables.thermal_sums(
                fitted, stages, varieties, first_dated, recipe
            )
    if context.wants("model"):
        described = {
            "recipe": recipe,
            "signatures": made_by or ([recipe.signature] if recipe else []),
            "validation": scores,
            "margin": validated.forest.skill.margin,
            "dating": _dating(rows, validated, fitted, margins),
        }
        progress = within(context.progress, 0.5, 0.9)
        outputs["model"] = _model(inputs, rows, seasons, fitted, described, progress)
    if context.wants("fit", "errors_in_days", "report"):
        from cropline.reports.phenology.stages import against_ratings, errors_in_days

        if len(samples.codes) > 1:
            held_out = table["held_out"].to_list()
            outputs["fit"] = against_ratings(outputs["predictions"], held_out, inputs.target)
        if by_stage is not None:
            outputs["errors_in_days"] = errors_in_days(by_stage, inputs.target, validated.method)
    read = inputs.features if validated.method == "forest" else []
    fixed = fixed_features(recipe, read) if recipe else None
    summary = {"target": inputs.target, "features": inputs.features, "n_rows": len(samples.rows)}
    report = Report(
        findings.findings(inputs, rows, scores, compared, outputs["stage_errors"], fixed),
        # Codes say little of onsets: the dates are what was measured.
        SHOWN[:-2] if by_stage is not None and scores["records"] == "onsets" else SHOWN,
        [
            *findings.method_text(inputs, rows, validated),
            *findings.unseen_onsets(validated, stages),
        ],
    )
    resolved = {name: scores[name] for name in ("fold_group", "records")}
    summary |= scores | {"fixed_features": fixed}
    warnings = [*rows.table.notes, *findings.wild_record_warnings(rows, validated)]
    return Result(summary, table, report, outputs, warnings, resolved)


def _check_pair(recipe: Recipe, made_by: list[str]) -> list[str]:
    """Sums from another day or base would skew every prediction from weather."""
    if other := signatures.first_unknown(made_by, [recipe.signature]):
        raise BadInput(
            f"'dataset' and 'recipe' come from different phenology-features jobs: the table has "
            f"{other}, and the recipe makes {recipe.signature}. Give the recipe of the table's job."
        )
    unchecked = (
        f"The table has lost its column '{signatures.COLUMN}', so it could not be checked that "
        f"its features are {recipe.signature}, as the recipe's are."
    )
    return [] if made_by else [unchecked]


def _fold_table(
    inputs: PhenologyModelInputs, rows: RatedRows, validated: Validated
) -> pl.DataFrame:
    samples, folds, errors = rows.samples, validated.chosen.folds, validated.chosen.errors
    names = [listed(samples.unit_names(folds == k), NAMED_GROUPS) for k in range(errors.height)]
    n_mandatory = len(inputs.mandatory or ())
    baseline = baseline_errors(samples, n_mandatory, folds, inputs.n_trees, inputs.seed)
    return errors.select(
        "fold",
        pl.Series("held_out", names),
        pl.exclude("fold", "plain_mean_rmse"),
        pl.Series("baseline_rmse", baseline),
        "plain_mean_rmse",
    )


def _scores(
    inputs: PhenologyModelInputs, rows: RatedRows, validated: Validated, table: pl.DataFrame
) -> dict[str, Any]:
    samples, skill = rows.samples, validated.chosen.skill
    return {
        "method": validated.method,
        "records": rows.timing and rows.timing.ratings.kind,
        "rmse": validated.chosen.rmse,
        "pooled_rmse": skill.rmse,
        "forest_rmse": validated.forest.rmse,
        "baseline_rmse": table["baseline_rmse"].mean(),
        "plain_mean_rmse": table["plain_mean_rmse"].mean(),
        "beats_mean": skill.beats_mean if len(samples.codes) > 1 else None,
        "unit": unit_of(inputs.target, inputs.target_encoding),
        "fold_group": samples.units and samples.units.column,
        "n_folds": table.height,
    }


def _predictions(
    inputs: PhenologyModelInputs, rows: RatedRows, validated: Validated
) -> pl.DataFrame:
    samples = rows.samples
    return pl.DataFrame(
        {
            "input_row": samples.rows + 1,
            "fold": validated.chosen.folds + 1,
            "observed": decoded(samples.target, samples.codes, inputs.target_encoding),
            "prediction": decoded(
                validated.chosen.estimates, samples.codes, inputs.target_encoding
            ),
        }
    ).sort("input_row")


def _dating(
    rows: RatedRows,
    validated: Validated,
    fitted: ThermalTime | MeanDate | None,
    margins: dict[HoldOut, np.ndarray],
) -> Dating | None:
    if not (rows.timing and rows.sites):
        return None
    differ = fitted and np.ptp(fitted.thresholds, axis=0).any()
    varieties = rows.timing.varieties if differ else None
    sums = fitted.sums if isinstance(fitted, ThermalTime) else []
    return Dating(
        method=validated.method,
        records=rows.timing.ratings.kind,
        stage_names=rows.timing.stage_names,
        variety_column=varieties and varieties.column,
        varieties=varieties.names if varieties else [],
        sums=[HeatSumMeta(**asdict(each)) for each in sums],
        sites=rows.sites.names,
        margins={name: days.tolist() for name, days in margins.items()},
        rated_doy=_rated_doy(rows.timing),
        last_day=int(rows.timing.ratings.day.max()),
    )


def _rated_doy(timing: Timing) -> list[tuple[int, int]]:
    ratings = timing.ratings
    doy = ratings.day + timing.first_doy[ratings.season]
    # By visits, a stage may begin as soon as the one before it was seen.
    behind = 0 if ratings.are_onsets else 1
    by_stage = (doy[np.isin(ratings.stage, (k - behind, k))] for k in range(ratings.n_stages))
    return [(int(own.min()), int(own.max())) for own in by_stage]


def _model(
    inputs: PhenologyModelInputs,
    rows: RatedRows,
    seasons: RatedSeasons | None,
    fitted: ThermalTime | MeanDate | None,
    described: dict[str, Any],
    progress: Progress,
) -> StoredModel:
    progress(0, "Fitting the model")
    samples = rows.samples
    features, target, usual_days = samples.features, samples.target, None
    if seasons and seasons.ratings.are_onsets:
        features, target, usual_days = seasons.forest_rows(np.arange(len(target)))
    every = np.r_[features, samples.features]
    meta = PhenologyMeta(
        target=inputs.target,
        encoding=inputs.target_encoding,
        n_codes=len(samples.codes),
        features=inputs.features,
        ranges=np.c_[every.min(axis=0), every.max(axis=0)].tolist(),
        rows=len(samples.rows),
        **described,
    )
    trees = fit_forest(features, target, inputs.n_trees, inputs.seed, progress)
    thresholds = None
    if fitted and meta.dating:
        thresholds = fitted.thresholds[: len(meta.dating.varieties) + 1]
    return store_phenology(PhenologyModel(meta, trees, samples.codes, usual_days, thresholds))
