"""`predict` from daily weather: a stage for each field and day, and the date of each stage."""

from typing import Any

import numpy as np
import polars as pl

from cropline.methods.phenology.field_days import FieldDays
from cropline.methods.phenology.field_stages import FieldStages, predict_stages
from cropline.methods.phenology.model import PhenologyMeta, PhenologyModel
from cropline.methods.phenology.stage_dates import at_new_sites, stage_dates
from cropline.methods.phenology.stages import METHOD_NAMES, stage_labels
from cropline.phrases import counted, quoted, with_and
from cropline.processes.columns import rename_clashes
from cropline.processes.common.answers import open_table
from cropline.processes.common.verdicts import stored_without_skill
from cropline.processes.predict.declaration import PredictInputs
from cropline.processes.predict.flags import flag_columns, value_flags
from cropline.processes.predict.kinds import Flag, loaded
from cropline.processes.predict.season_inputs import SeasonColumns
from cropline.processes.steps import Context, Result
from cropline.progress import within
from cropline.reports.content import Report

METHOD = (
    "Each date has a 95% interval, from the model's errors on held-out ratings. A forecast "
    "runs on from the last day through each earlier year's weather at the site: its date is the "
    "median of those years, and its interval includes their spread."
)
FEW_YEARS = 5
OLD_MODEL = (
    "This model has no errors in days, so its dates have no intervals. If it was trained on the "
    "days on which stages began, its dates are too early. Train it again from 'phenology-features' "
    "on."
)


def predict_seasons(inputs: PredictInputs, context: Context) -> Result:
    season, given = inputs.season_columns(inputs.model), open_table(inputs, "fields")
    model: PhenologyModel = loaded(inputs.model)
    meta, fields = model.meta, given.frame
    days = inputs.field_days(season, given)
    context.progress(0.1, "Predicting")
    looks_ahead = inputs.forecast and context.wants("stage_dates", "stage_curves", "report")
    stages = predict_stages(model, days, looks_ahead, within(context.progress, 0.3, 0.9))
    daily = _daily_columns(inputs, model, season, days, stages)
    made = pl.DataFrame({n: v for n, v in days.features.values.items() if n in season.features})
    columns = [*daily, *rename_clashes(made, daily.columns)]
    dates = stage_dates(model, days, stages, daily["outside_range"].to_numpy())
    taken = [*dates.drop("row").columns, *(column.name for column in columns)]
    ids = pl.DataFrame(rename_clashes(fields[season.field_id], taken))
    others = rename_clashes(fields.drop(pl.selectors.by_name(season.field_id)), taken)
    outputs: dict[str, Any] = {
        "stage_dates": pl.DataFrame([*ids[dates["row"]], *dates.drop("row")])
    }
    if context.wants("stage_curves", "report"):
        from cropline.reports.phenology.timelines import stage_timelines

        named = dates.with_columns(field=days.ids.gather(dates["row"]))
        last_days = days.starts + days.lengths - 1
        outputs["stage_curves"] = (
            stage_timelines(named, meta.target, last_days.max()) if dates.height else None
        )
    latest = daily[days.lengths.cumsum()[days.lengths > 0] - 1]
    summary = {
        "model": inputs.model.model_kind,
        "method": meta.method,
        "target": meta.target,
        "n_fields": latest.height,
        "n_rows": daily.height,
        "n_outside_range": daily["outside_range"].sum(),
        "n_filled": days.features.filled.height,
        "n_forecasts": dates["forecast"].sum(),
        "as_of": str(latest["date"].max()),
        "validation": meta.validation,
    }
    report = Report(
        _findings(meta, latest, dates, days),
        ["stage_curves", "stage_dates"],
        [f"Stages are dated by {METHOD_NAMES[meta.method]}, from {meta.rows:,} ratings. {METHOD}"],
    )
    table = pl.DataFrame([*ids[days.field], *columns, *(c.gather(days.field) for c in others)])
    warnings = [*days.warnings, *_interval_warnings(model, days)]
    if unusual := days.ids.gather(dates.filter("outside_range")["row"].unique().sort()).to_list():
        warnings.append(
            f"Some dates of {quoted(unusual)} lie beyond what the model was trained on "
            "('outside_range'), and may be off by more than their intervals say."
        )
    if looks_ahead:
        warnings += _forecast_warnings(days, stages)
    return Result(summary, table, report, outputs, warnings, {"fill_gaps": season.fill_gaps})


def _daily_columns(
    inputs: PredictInputs,
    model: PhenologyModel,
    season: SeasonColumns,
    days: FieldDays,
    stages: FieldStages,
) -> pl.DataFrame:
    known = days.features.values | {name: v[days.field] for name, v in days.fixed.items()}
    features = [each for each in inputs.needs.features if each.name in season.features]
    flags: list[Flag] = []
    outside = np.zeros(len(days.field), bool)
    if features:
        values = np.column_stack([known[each.name] for each in features]).astype(float)
        flags, outside = value_flags(features, values, None, np.isfinite(stages.prediction))
    before_first = stages.stage < 0
    codes = np.where(before_first, np.nan, model.codes[stages.stage])
    return pl.DataFrame(
        [
            pl.Series("date", days.dates),
            pl.Series("prediction", np.where(before_first, np.nan, stages.prediction)),
            stage_labels(codes, model.codes, model.meta.stage_names),
            pl.Series("outside_range", outside),
            *flag_columns(flags, len(outside)),
        ]
    )


def _findings(
    meta: PhenologyMeta, latest: pl.DataFrame, dates: pl.DataFrame, days: FieldDays
) -> list[str]:
    def span(cells: pl.Series) -> str:
        return " to ".join(dict.fromkeys(str(end) for end in (cells.min(), cells.max())))

    subject = "the field is" if latest.height == 1 else f"the {latest.height:,} fields are"
    reached = latest["stage"].drop_nulls()
    states = ["before the first stage"] if len(reached) < latest.height else []
    if len(reached):
        named = reached.dtype == pl.String
        states.append(
            f"at {meta.target} "
            f"{quoted(reached.unique().sort().to_list()) if named else span(reached)}"
        )
    findings = [f"As of {span(latest['date'])}, {subject} {' or '.join(states)}."]
    if (coming := dates.filter("forecast").sort("date", "row", maintain_order=True)).height:
        first = coming.row(0, named=True)
        interval = f" ({first['lower']} to {first['upper']})" if first["upper"] else ""
        findings.append(
            f"The next stage to come is {first['stage']} in '{days.ids[first['row']]}', forecast "
            f"for {first['date']}{interval}."
        )
    if meta.validation.get("beats_mean") is False:
        return [stored_without_skill(meta.target), *findings]
    errors = [
        f"{scores['mae_days']:.1f} days {words}"
        for name, words in (("new_season", "in a new season"), ("new_site", "at a new site"))
        if isinstance(scores := meta.validation.get(name), dict)
        and isinstance(scores.get("mae_days"), float)
    ]
    if errors:
        findings.append(f"In validation, dates from known weather were off by {with_and(errors)}.")
    elif isinstance(rmse := meta.validation.get("rmse"), float):
        findings.append(
            f"In validation, the model was off by {rmse:.3g} {meta.validation.get('unit')}."
        )
    return findings


def _interval_warnings(model: PhenologyModel, days: FieldDays) -> list[str]:
    if model.meta.dating is None:
        return [OLD_MODEL]
    margins, new = model.meta.dating.margins, at_new_sites(model, days)
    if not margins:
        return ["No season or site could be held out in training, so the dates have no intervals."]
    if "new_season" not in margins:
        return ["The model was trained on one season, so its intervals leave out how years differ."]
    if "new_site" not in margins and new.any() and not days.records[0].sites.shared:
        sites = days.records[0].sites.names.filter(new).unique().sort().to_list()
        return [
            f"The model was trained at one site, so at {quoted(sites)} its intervals are too "
            "narrow."
        ]
    return []


def _forecast_warnings(days: FieldDays, stages: FieldStages) -> list[str]:
    coming, ahead = np.isnan(stages.onsets), stages.ahead
    unknown = coming & np.isnan(ahead.day) if ahead else coming
    warnings = []
    if names := days.ids.filter(unknown.any(axis=1)).to_list():
        warnings.append(
            f"Stages to come are not forecast for {quoted(names)}. Add earlier years of their "
            "sites to 'weather', in the same file or another."
        )
    if ahead and (names := days.ids.filter((coming & np.isinf(ahead.day)).any(axis=1)).to_list()):
        warnings.append(f"In most earlier years, {quoted(names)} would not reach the last stage.")
    if ahead and (few := coming & (ahead.n_years > 0) & (ahead.n_years < FEW_YEARS)).any():
        warnings.append(
            "Some forecasts rest on only "
            f"{counted(int(ahead.n_years[few].min()), 'earlier year')}. Their intervals are wide, "
            "and one year gives none."
        )
    return warnings
