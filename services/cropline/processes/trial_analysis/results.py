"""The outputs, summary and report of a trial analysis, but for its figures."""

from collections.abc import Callable
from typing import Any

import polars as pl

from cropline.phrases import counted, with_and
from cropline.processes.steps import Context, Result
from cropline.processes.trial_analysis.findings import findings, warnings
from cropline.processes.trial_analysis.inputs import TrialInputs
from cropline.processes.trial_analysis.outcome import TrialOutcome
from cropline.processes.trial_analysis.tables import Tables
from cropline.reports.content import Picture, Report

MOST_PLOT_ROWS, MOST_PLOT_ROWS_ALONE = 1_000_000, 8_000_000  # beside a report, and without one
SHOWN = [
    "heritability",
    "ranking",
    "table",
    "environments",
    "across",
    "stress",
    "tolerance",
    "prediction",
    "predictors",
    "growth",
    "field_maps",
    "outliers",
    "correction",
    "residuals",
    "traits",
]


def result(
    inputs: TrialInputs, outcome: TrialOutcome, figures: dict[str, Picture], context: Context
) -> Result:
    tables, trial, trial_columns = Tables(outcome), outcome.trial, outcome.trial.columns
    notes = [*trial.notes, *warnings(outcome)]
    # The report shows the first rows of a table, so the trait that matters most comes first.
    ordered = list(dict.fromkeys([*outcome.featured[:1], *tables.measured])) or outcome.analyses
    by_plot = ordered
    most = MOST_PLOT_ROWS if context.wants("report") else MOST_PLOT_ROWS_ALONE
    if context.wants("plots") and sum(len(analysis.values) for analysis in ordered) > most:
        by_plot = outcome.featured or ordered[:1]
        notes.append(
            f"'plots' would have over {most:,} rows, so it holds only the leading traits. "
            f"'corrected' and 'outliers' have all. A job with no report among its 'outputs' gives "
            f"up to {MOST_PLOT_ROWS_ALONE:,} rows."
        )
    makers: dict[str, Callable[[], pl.DataFrame | None]] = {
        "traits": tables.traits,
        "blues": tables.blues,
        "corrected": tables.corrected,
        "predictors": tables.predictors,
        "outliers": tables.outliers,
        "across": tables.across,
        "tolerance": tables.tolerance,
        "curves": tables.curves,
        "plots": lambda: tables.plots(by_plot),
        "components": tables.components,
    }
    outputs = {
        name: make()
        for name, make in makers.items()
        if context.wants(name) or (name in SHOWN and context.wants("report"))
    }
    fitted = [analysis for analysis in outcome.analyses if analysis.fit.model]
    summary: dict[str, Any] = {
        "n_plots": sum(len(field.rows) for field in trial.fields),
        "n_genotypes": len(trial_columns.genotypes.names),
        "n_fields": len(trial.fields),
        "n_dates": len(trial.dates),
        "n_traits": len(trial.roles.traits),
        "n_fitted": len(fitted),
        "n_skipped": len(outcome.analyses) - len(fitted),
        "control": trial.control,
    }
    used = {
        "plot": trial_columns.plots,
        "genotype": trial_columns.genotypes,
        "date": trial_columns.dates,
    }
    used |= {
        "environment": trial_columns.environments,
        "treatment": trial_columns.treatments,
        **trial_columns.design,
    }
    columns = {role: labels.column for role, labels in used.items() if labels and labels.column}
    summary["columns"] = columns
    resolved = {**columns, "traits": trial.roles.traits, "control": trial.control}
    # The heritability of a single trait is one number, which the findings have given already.
    shown = SHOWN if len(fitted) > 1 else [name for name in SHOWN if name != "heritability"]
    report = Report(findings(outcome), shown, _method(outcome, columns))
    return Result(summary, tables.genotypes(ordered), report, outputs | figures, notes, resolved)


def _method(outcome: TrialOutcome, columns: dict[str, str]) -> list[str]:
    roles = "; ".join(f"{role} from '{name}'" for role, name in columns.items())
    paragraphs = [f"The columns were read as follows: {roles}."]
    for model in ("spatial", "blocks"):
        if fitted := [analysis.fit for analysis in outcome.analyses if analysis.fit.model == model]:
            terms = {part.term for fit in fitted for part in fit.components}
            parts = ["genotypes", "fixed reps"] if "rep" in columns else ["genotypes"]
            parts += [f"random {term}s" for term in ("row", "column", "block") if term in terms]
            if model == "spatial":
                parts.append("a smooth surface over the field (PS-ANOVA, as in SpATS)")
            paragraphs.append(
                f"In {counted(len(fitted), 'analysis', 'analyses')} the model has "
                f"{with_and(parts)}. It was fitted by REML twice: with genotypes random for the "
                "BLUPs and the heritability, and with them fixed for the BLUEs and the outliers."
            )
    if any(outcome.curves):
        start = "the sowing date" if outcome.trial.calendar.sowing_dates else "the first date"
        origin = f" Day 0 is {start}." if outcome.trial.dates.dtype == pl.Date else ""
        paragraphs.append(
            "Each plot has its own curve: straight lines through 3 or 4 dates, a shape-preserving "
            f"cubic through 5 to 9, and a P-spline through more.{origin}"
        )
    return paragraphs
