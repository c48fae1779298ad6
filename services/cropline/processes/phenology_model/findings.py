"""What the report of `phenology-model` says in words."""

from typing import Any

import polars as pl

from cropline.methods.phenology.rated_rows import RatedRows
from cropline.methods.phenology.stages import METHOD_NAMES
from cropline.methods.phenology.validation import Validation
from cropline.phrases import counted, listed_rows, quoted, with_and
from cropline.processes.common.stage_inputs import held_out
from cropline.processes.common.verdicts import not_recommended
from cropline.processes.phenology_model.inputs import ModelInputs

SITUATIONS = {"new_season": "in a new season", "new_site": "at a new site"}
UNTESTED = {"new_season": "no year could be held out", "new_site": "no site could be held out"}
RECORDS = {
    "onsets": "The ratings were read as the days on which stages began",
    "visits": "The ratings were read as routine visits",
}
NAMED_STAGES, UNSEEN_DAYS = 6, 7


def findings(
    inputs: ModelInputs,
    rows: RatedRows,
    scores: dict[str, Any],
    compared: pl.DataFrame,
    by_stage: pl.DataFrame | None,
    fixed: list[str] | None,
) -> list[str]:
    error, plain = f"{scores['rmse']:.3g} {scores['unit']}", f"{scores['plain_mean_rmse']:.3g}"
    subject = f"Validated {held_out(rows.samples)}, the model"
    if scores["beats_mean"] is False:
        cure = "Try other features, or rate more sites over more of the season."
        return [not_recommended(subject, inputs.target, error, plain), cure]
    if by_stage is not None:
        found = [_in_days(scores, by_stage), _choice(inputs, scores, compared)]
    else:
        found = [f"{subject} is off by {error} (RMSE), where the plain mean is off by {plain}."]
        held = [f"{scores[n]['rmse']:.3g} {words}" for n, words in SITUATIONS.items() if scores[n]]
        if held:
            found.append(f"It is off by {with_and(held)}.")
    if fixed is None:
        use = "a table of these features; for dates from daily weather, train it with 'recipe'"
    else:
        use = "daily weather and a table of fields"
        if fixed:
            use += f" that has {quoted(fixed)}"
    return [*found, f"Use this model in 'predict', with {use}."]


def _in_days(scores: dict[str, Any], by_stage: pl.DataFrame) -> str:
    errors, unknown = list[str](), ""
    for name, situation in SITUATIONS.items():
        stages = by_stage.filter(held_out=name).select("stage", "mae").rows()
        if not stages:
            unknown = f"; {situation} it is not known, since {UNTESTED[name]}"
            continue
        each = ", ".join(f"{stage}: {days:.1f}" for stage, days in stages)
        detail = f" (by stage, {each})" if not errors and 1 < len(stages) <= NAMED_STAGES else ""
        errors.append(f"{scores[name]['mae_days']:.1f} days {situation}{detail}")
    return f"On average, a stage's date is off by {with_and(errors)}{unknown}."


def _choice(inputs: ModelInputs, scores: dict[str, Any], compared: pl.DataFrame) -> str:
    by_method = (
        compared.group_by("method").agg(pl.col("mae_days").mean()).sort("mae_days", "method")
    )
    errors, method = dict(by_method.rows()), scores["method"]
    listing = with_and([f"{days:.1f} for {METHOD_NAMES[name]}" for name, days in errors.items()])
    why = "as you chose" if inputs.method != "auto" else "as the best"
    if inputs.method == "auto" and errors["mean-date"] < errors[method]:
        why = "since one season's mean date would not hold in another year"
    return (
        f"{RECORDS[scores['records']]}; the mean error in days is {listing}, and "
        f"{METHOD_NAMES[method]} was stored, {why}."
    )


def unseen_onsets(validation: Validation) -> list[str]:
    results = [each.results[validation.method] for each in validation.comparisons.values()]
    first = next((result.errors for result in results if result.errors), None)
    if first is None or first.unseen.max() <= UNSEEN_DAYS:
        return []
    unseen = validation.rows.stages.filter(first.unseen > UNSEEN_DAYS).cast(pl.String).to_list()
    return [
        f"Hardly any visit fell near the beginning of {quoted(unseen)}, so those dates could be "
        f"off by up to {first.unseen.max():.0f} days. Their intervals include that."
    ]


def outlier_warnings(validation: Validation) -> list[str]:
    comparison = next(iter(validation.comparisons.values()), None)
    if comparison is None:
        return []
    outliers = comparison.results[validation.method].outliers()
    if not outliers.any():
        return []
    rows = sorted(validation.rows.samples.rows[outliers])
    return [
        f"Far from the predicted date: {listed_rows(rows)}. Check them for a wrong date or stage, "
        "since they widen every interval."
    ]


def method_text(validation: Validation) -> list[str]:
    rows = validation.rows
    sentences = [
        f"The forest has {validation.n_trees} extremely randomised trees on "
        f"{with_and(rows.samples.names)}.",
        f"The overall error (RMSE) is the mean of {validation.chosen.errors.height} folds, "
        f"validated {held_out(rows.samples)}.",
    ]
    for name, comparison in validation.comparisons.items():
        groups = counted(comparison.n_groups, "year" if name == "new_season" else "site")
        sentences.append(f"For the error {SITUATIONS[name]}, each of {groups} was held out whole.")
    sentences.append(f"The stored model was then fitted to all {len(rows.samples.rows):,} rows.")
    paragraphs = [" ".join(sentences)]
    if rows.times:
        paragraphs.append(
            "Thermal time begins each stage at a sum of degree days, with the base temperature and "
            "the start that date the ratings best. The mean date begins it on the same day every "
            "year."
        )
    if rows.times and not rows.times.ratings.are_onsets:
        paragraphs.append(
            "Visits do not show the day on which a stage began. Its error is the number of days on "
            "which the ratings and the model disagree whether it has begun, where each visit "
            "stands for the days around it. With few seasons, that is rough for any one stage."
        )
    return paragraphs
