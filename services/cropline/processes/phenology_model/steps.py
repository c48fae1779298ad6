from typing import Any

from cropline.errors import BadInput
from cropline.formats.phenology_models import store_phenology
from cropline.formats.phenology_recipes import load_stored_weather
from cropline.methods.phenology import error_tables, signatures
from cropline.methods.phenology.fitting import fit_model
from cropline.methods.phenology.recipe import Recipe
from cropline.methods.phenology.validation import validate_methods
from cropline.processes.phenology_model import findings, tables
from cropline.processes.phenology_model.declaration import PhenologyModelInputs
from cropline.processes.steps import Context, Result
from cropline.progress import within
from cropline.reports.content import Report

IN_DAYS = ["errors_in_days", "stage_errors", "comparison", "thermal_sums"]
IN_CODES = ["fit", "table"]


def start(inputs: PhenologyModelInputs, context: Context) -> Result:
    rows = inputs.prepare()
    if rows.recipe:
        rows.table.notes += _check_pair(rows.recipe, signatures.signatures_in(rows.table.frame))
    weather = load_stored_weather(inputs.recipe.load()) if inputs.recipe and rows.times else []
    validation = validate_methods(
        rows, weather, inputs.method, inputs.n_trees, inputs.seed, within(context.progress, 0, 0.5)
    )
    by_fold = error_tables.errors_by_fold(validation, len(inputs.mandatory or ()))
    by_method = error_tables.errors_by_method(validation)
    by_stage = error_tables.errors_by_stage(validation)
    stage_errors = None if by_stage is None else error_tables.stage_errors(by_stage, validation)
    scores = tables.scores(validation, by_fold, by_method)
    outputs: dict[str, Any] = {
        "predictions": error_tables.held_out_predictions(validation),
        "comparison": by_method if rows.times and by_method.height else None,
        "stage_errors": stage_errors,
        "thermal_sums": tables.thermal_sums(validation),
    }
    if context.wants("model"):
        model = fit_model(validation, scores, within(context.progress, 0.5, 0.9))
        outputs["model"] = store_phenology(model)
    if context.wants("fit", "errors_in_days", "report"):
        from cropline.reports.phenology.stages import against_ratings, errors_in_days

        if len(rows.samples.codes) > 1:
            held_out = by_fold["held_out"].to_list()
            outputs["fit"] = against_ratings(outputs["predictions"], held_out, inputs.target)
        if by_stage is not None:
            outputs["errors_in_days"] = errors_in_days(by_stage, inputs.target, validation.method)

    read = inputs.features if validation.method == "forest" else []
    fixed = rows.recipe.fixed_features(read) if rows.recipe else None
    # Codes say little of onsets: the dates are what was measured.
    in_days_only = by_stage is not None and scores["records"] == "onsets"
    report = Report(
        findings.findings(inputs, rows, scores, by_method, stage_errors, fixed),
        IN_DAYS if in_days_only else IN_DAYS + IN_CODES,
        [*findings.method_text(validation), *findings.unseen_onsets(validation)],
    )
    summary = {
        "target": inputs.target,
        "features": inputs.features,
        "n_rows": len(rows.samples.rows),
    }
    summary |= scores | {"fixed_features": fixed}
    warnings = [*rows.table.notes, *findings.outlier_warnings(validation)]
    resolved = {name: scores[name] for name in ("fold_group", "records")}
    return Result(summary, by_fold, report, outputs, warnings, resolved)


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
