"""`predict` from daily weather: a stage for each field and day."""

from typing import Any

import numpy as np
import polars as pl

from cropline.formats.phenology_models import PhenologyMeta, Recipe
from cropline.methods.phenology.stages import forward_stages
from cropline.processes.columns import renamed_apart
from cropline.processes.common.answers import open_table
from cropline.processes.common.verdicts import stored_without_skill
from cropline.processes.common.weather.building import rising_features
from cropline.processes.predict import phenology
from cropline.processes.predict.declaration import PredictInputs
from cropline.processes.predict.field_days import FieldDays, field_days
from cropline.processes.predict.flags import flag_columns, value_flags
from cropline.processes.predict.kinds import loaded
from cropline.processes.steps import Context, Result
from cropline.reports.content import Report

ROWS_AT_ONCE = 100_000
METHOD = (
    "'stage' is the known code nearest to the highest 'prediction' so far, so it never runs "
    "backwards. Until a field is as far into its season as the earliest rating, it is the "
    "first code."
)


def predict_seasons(inputs: PredictInputs, context: Context) -> Result:
    season, given = inputs.season(inputs.model), open_table(inputs, "fields")
    meta, fields = loaded(inputs.model)[0], given.frame
    fill_gaps = season.recipe.fill_gaps if inputs.fill_gaps is None else inputs.fill_gaps
    days = field_days(
        season, given, inputs.as_of, fill_gaps, dict(zip(meta.features, meta.ranges, strict=True))
    )
    ours = _predicted(inputs, season.recipe, days, context)
    made = pl.DataFrame({n: v for n, v in days.built.values.items() if n in meta.features})
    columns = [*ours, *renamed_apart(made, ours.columns)]
    theirs = renamed_apart(fields[days.field], [column.name for column in columns])
    by_name = dict(zip(fields.columns, theirs, strict=True))
    named = [by_name.pop(name) for name in season.field_id]
    ours = ours.with_columns(field=days.ids.gather(days.field))
    changed = ours.select(pl.struct("field", "stage").is_first_distinct()).to_series()
    stage_dates = pl.DataFrame([*named, *ours.select("stage", "date", "outside_range")])
    outputs: dict[str, Any] = {"stage_dates": stage_dates.filter(changed)}
    if context.wants("stage_curves", "report"):
        from cropline.reports.phenology.stages import through_the_season

        outputs["stage_curves"] = through_the_season(ours, meta.target)
    latest = ours.unique("field", keep="last")
    summary = {
        "model": inputs.model.model_kind,
        "target": meta.target,
        "n_fields": latest.height,
        "n_rows": ours.height,
        "n_outside_range": ours["outside_range"].sum(),
        "n_filled": days.built.filled.height,
        "as_of": str(days.dates.max()),
        "validation": meta.validation,
    }
    report = Report(
        _findings(meta, latest, ours),
        ["stage_curves", "stage_dates"],
        [f"{phenology.method(meta)} {METHOD}"],
    )
    table = pl.DataFrame([*named, *columns, *by_name.values()])
    return Result(summary, table, report, outputs, days.warnings, {"fill_gaps": fill_gaps})


def _predicted(
    inputs: PredictInputs, recipe: Recipe, days: FieldDays, context: Context
) -> pl.DataFrame:
    meta, _, codes = model = loaded(inputs.model)
    features = days.built.values | days.fixed
    values = np.column_stack([features[name] for name in meta.features]).astype(float)
    prediction = np.empty(len(values))
    for first in range(0, len(values), ROWS_AT_ONCE):
        context.progress(0.1 + 0.8 * first / len(values), "Predicting")
        part = slice(first, first + ROWS_AT_ONCE)
        prediction[part] = phenology.estimates(model, values[part])
    rising = np.isin(meta.features, rising_features(recipe))
    below = (values < np.array(meta.ranges)[:, 0])[:, rising]
    early = below.sum(axis=1) == max(rising.sum(), 1)
    flags, outside = value_flags(inputs.needs.features, values, None, np.isfinite(prediction))
    return pl.DataFrame(
        [
            pl.Series("date", days.dates),
            pl.Series("prediction", prediction),
            phenology.stage_column(forward_stages(prediction, codes, days.field, early), codes),
            pl.Series("outside_range", outside),
            *flag_columns(flags, len(values)),
        ]
    )


def _findings(meta: PhenologyMeta, latest: pl.DataFrame, days: pl.DataFrame) -> list[str]:
    def span(column: str, style: str) -> str:
        ends = latest[column].min(), latest[column].max()
        return " to ".join(dict.fromkeys(format(end, style) for end in ends))

    subject = "the field is" if latest.height == 1 else f"the {latest.height:,} fields are"
    findings = [f"As of {span('date', '')}, {subject} at {meta.target} {span('stage', 'g')}."]
    if meta.validation.get("beats_mean") is False:
        findings.insert(0, stored_without_skill(meta.target))
    elif isinstance(rmse := meta.validation.get("rmse"), float):
        findings.append(
            f"In validation, the model was off by {rmse:.3g} {meta.validation.get('unit')}."
        )
    if outside := days["outside_range"].sum():
        findings.append(
            f"On {outside:,} of the {days.height:,} field-days a feature is beyond any in "
            "training ('outside_range'), as it is before the first rating and after the last: the "
            "crop may then be at a stage that the model never saw."
        )
    return findings
