from typing import Any

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.phenology_models import PhenologyMeta, Recipe, store_phenology
from cropline.methods.feature_groups.samples import Samples
from cropline.methods.phenology.stages import decoded, unit_of
from cropline.methods.phenology.training import fit_forest, validate
from cropline.phrases import listed, quoted, with_and
from cropline.processes.common.headings import named_column
from cropline.processes.common.stage_inputs import held_out
from cropline.processes.common.verdicts import not_recommended
from cropline.processes.common.weather import signatures
from cropline.processes.common.weather.building import fixed_features
from cropline.processes.phenology_model.declaration import PhenologyModelInputs
from cropline.processes.steps import Context, Result
from cropline.progress import within
from cropline.reports.content import Report

NAMED_GROUPS = 6


def start(inputs: PhenologyModelInputs, context: Context) -> Result:
    samples, warnings = inputs.prepare()
    recipe, column = inputs.checked_recipe(), named_column(inputs.dataset.schema, signatures.COLUMN)
    made_by = signatures.signatures_in(inputs.dataset.load([column])) if column else []
    if recipe:
        warnings += _check_pair(recipe, made_by)
    context.progress(0, "Validating")
    n_mandatory, watching = len(inputs.mandatory or ()), within(context.progress, 0, 0.2)
    validation = validate(samples, n_mandatory, inputs.n_trees, inputs.seed, watching)
    folds = range(validation.errors.height)
    names = [listed(samples.unit_names(validation.folds == k), NAMED_GROUPS) for k in folds]
    table = validation.errors.insert_column(1, pl.Series("held_out", names))
    observed = decoded(samples.target, samples.codes, inputs.target_encoding)
    predicted = decoded(validation.estimates, samples.codes, inputs.target_encoding)
    predictions = pl.DataFrame(
        {
            "input_row": samples.rows + 1,
            "fold": validation.folds + 1,
            "observed": observed,
            "prediction": predicted,
        }
    ).sort("input_row")
    scores = {
        "rmse": table["rmse"].mean(),
        "pooled_rmse": validation.skill.rmse,
        "baseline_rmse": table["baseline_rmse"].mean(),
        "plain_mean_rmse": table["plain_mean_rmse"].mean(),
        "beats_mean": validation.skill.beats_mean,
        "unit": unit_of(inputs.target, inputs.target_encoding),
        "fold_group": samples.units and samples.units.column,
        "n_folds": table.height,
    }
    outputs: dict[str, Any] = {"predictions": predictions}
    if context.wants("model"):
        context.progress(0.2, "Fitting the model")
        trees = fit_forest(samples, inputs.n_trees, inputs.seed, within(context.progress, 0.2, 0.9))
        meta = PhenologyMeta(
            target=inputs.target,
            encoding=inputs.target_encoding,
            n_codes=len(samples.codes),
            features=inputs.features,
            ranges=np.c_[samples.features.min(axis=0), samples.features.max(axis=0)].tolist(),
            recipe=recipe,
            signatures=made_by or ([recipe.signature] if recipe else []),
            rows=len(samples.rows),
            validation=scores,
            margin=validation.skill.margin,
        )
        outputs["model"] = store_phenology(meta, trees, samples.codes)
    if context.wants("fit", "report"):
        from cropline.reports.phenology.stages import against_ratings

        outputs["fit"] = against_ratings(predictions, names, inputs.target)
    summary = {"target": inputs.target, "features": inputs.features, "n_rows": len(samples.rows)}
    summary |= scores | {"fixed_features": recipe and fixed_features(recipe, inputs.features)}
    method = (
        f"{inputs.n_trees} extremely randomised trees on {', '.join(inputs.features)}. The error "
        f"is the mean RMSE of {table.height} folds. The stored model was then fitted to all "
        f"{len(samples.rows):,} rows."
    )
    report = Report(_findings(inputs, samples, table, scores, recipe), ["fit", "table"], [method])
    return Result(summary, table, report, outputs, warnings, {"fold_group": scores["fold_group"]})


def _check_pair(recipe: Recipe, made_by: list[str]) -> list[str]:
    """Sums from another day or base would skew every prediction from weather."""
    if other := signatures.first_stranger(made_by, [recipe.signature]):
        raise BadInput(
            f"'dataset' and 'recipe' come from different phenology-features jobs: the table has "
            f"{other}, and the recipe makes {recipe.signature}. Give the recipe of the table's job."
        )
    unchecked = (
        f"The table has lost its column '{signatures.COLUMN}', so it could not be checked that "
        f"its features are {recipe.signature}, as the recipe's are."
    )
    return [] if made_by else [unchecked]


def _findings(
    inputs: PhenologyModelInputs,
    samples: Samples,
    table: pl.DataFrame,
    scores: dict[str, Any],
    recipe: Recipe | None,
) -> list[str]:
    error, plain = f"{scores['rmse']:.3g} {scores['unit']}", f"{scores['plain_mean_rmse']:.3g}"
    if not scores["beats_mean"]:
        subject = f"Validated {held_out(samples)}, the model"
        cure = "Try other features, or rate more sites over more of the season."
        return [not_recommended(subject, inputs.target, error, plain), cure]
    errors, baselines = table["rmse"].to_numpy(), f"The plain mean would be off by {plain}"
    if inputs.mandatory:
        baselines += f", and {with_and(inputs.mandatory)} alone by {scores['baseline_rmse']:.3g}"
    findings = [
        f"Validated {held_out(samples)}, the model is off by {error} (RMSE), from "
        f"{errors.min():.3g} in the best fold to {errors.max():.3g} in the worst. {baselines}."
    ]
    if recipe is None:
        use = "a table of these features; to predict from daily weather, train it with 'recipe'"
    elif fixed := fixed_features(recipe, inputs.features):
        use = f"daily weather and a table of fields that has {quoted(fixed)}"
    else:
        use = "daily weather and a table of fields"
    return [*findings, f"Give the model to 'predict' with {use}."]
