"""From the tables to the trial's fields."""

import datetime
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.values import SPREADSHEET_DAYS
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.controls import find_control
from cropline.methods.preparation.dates import as_dates
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.labels import Labels, count_within, is_function_of, match_labels
from cropline.methods.preparation.table import as_floats
from cropline.methods.trials.fields import Field, TrialColumns, split_fields
from cropline.methods.trials.layout import LEAST_POSITIONS
from cropline.phrases import listed_rows, quoted
from cropline.processes.common.trial_headings import is_trait_heading
from cropline.processes.trial_analysis.field_book import JoinedTables, check_book
from cropline.processes.trial_analysis.inputs import TrialInputs
from cropline.processes.trial_analysis.questions import (
    ask_about_design,
    ask_about_entries,
    with_one_spelling,
)
from cropline.processes.trial_analysis.reading_notes import reading_notes
from cropline.processes.trial_analysis.roles import Roles, find_roles

CHECK_MARKS = ["1", "true", "yes", "y", "x", "check", "control", "c"]


@dataclass(frozen=True)
class Trial:
    fields: list[Field]
    records: TrialColumns
    roles: Roles
    dates: pl.Series  # by their codes: dates, numbers of days, or names
    control: str | None
    origins: dict[str | None, datetime.date]  # each environment's sowing date, if known
    notes: list[Note]

    def days(self, field: Field) -> np.ndarray | None:
        """Each date as a day of that field's curves. None if the dates are only names."""
        if self.dates.dtype != pl.Date:
            return as_floats(self.dates) if self.dates.dtype.is_numeric() else None
        origin = self.origins.get(field.environment) or self.first_date(field.environment)
        return (self.dates - origin).dt.total_days().to_numpy() * 1.0

    def first_date(self, environment: str | None) -> Any:
        alike = (field for field in self.fields if field.environment == environment)
        return self.dates[min((s.date for f in alike for s in f.series if s.date >= 0), default=0)]


def read_trial(inputs: TrialInputs) -> Trial:
    roles = find_roles(inputs)
    tables = JoinedTables(inputs, roles)
    genotypes = _genotypes(inputs, roles, tables)
    environments = _split_by(tables, roles.environment, genotypes, bool(inputs.environment))
    treatments = _split_by(tables, roles.treatment, genotypes, bool(inputs.treatment))
    ask_about_entries(inputs, roles, tables, environments)
    design = {role: tables.design_labels(name) for role, name in roles.design.items()}
    positions = {r: as_floats(design[r].texts()) for r in design if r in ("row", "column")}
    plots = _plots(tables, genotypes, design, bool(roles.dates))
    units = Labels.combined([part for part in (environments, treatments, plots) if part])
    dates, date_values = _dates(inputs, roles, tables, units)
    roles = _with_final_traits(inputs, roles, tables, is_dated=bool(dates))
    check_book(inputs, roles, tables, environments, treatments)
    checks = _checks(inputs, roles, tables, genotypes)
    records = TrialColumns(
        plots, genotypes, dates, environments, treatments, design, positions, checks
    )
    values = tables.numbers(roles.traits)
    fields = split_fields(records, roles.traits, values, inputs.repeats == "mean")
    ask_about_design(inputs, roles, tables, records, fields)
    fewest = min(field.layout.fewest_positions() for field in fields)
    if inputs.model == "spatial" and fewest < LEAST_POSITIONS:
        raise BadInput(
            f"The spatial model needs {LEAST_POSITIONS} rows and {LEAST_POSITIONS} columns in each "
            "field. Leave 'model' out."
        )
    control = None
    if treatments and len((sown := treatments.take(~genotypes.blank)).names) > 1:
        control = find_control(sown, inputs.control)
    notes = [*tables.notes, *reading_notes(inputs, roles, tables, records)]
    trial = Trial(fields, records, roles, date_values, control, {}, notes)
    return replace(trial, origins=_sowing_dates(inputs, trial, tables))


def _genotypes(inputs: TrialInputs, roles: Roles, tables: JoinedTables) -> Labels:
    genotypes = Labels.combined([tables.genotypes(column) for column in roles.genotype])
    genotypes = with_one_spelling(inputs, tables, genotypes)
    if inputs.exclude_genotypes:
        unwanted = _codes_of("exclude_genotypes", inputs.exclude_genotypes, genotypes)
        genotypes = genotypes.renamed(genotypes.name_series.scatter(unwanted, None), sort=False)
    if genotypes.blank.all():
        raise BadInput(f"No plot has a genotype in {quoted(roles.genotype)}.")
    return genotypes


def _with_final_traits(
    inputs: TrialInputs, roles: Roles, tables: JoinedTables, *, is_dated: bool
) -> Roles:
    """The field book's id is no trait, and days that are no series of dates may be one."""
    keys = {name for name, theirs in roles.in_book.items() if theirs in tables.book_keys}
    traits, spare = [name for name in roles.traits if name not in keys], roles.spare - keys
    if roles.dates and not is_dated:
        column = inputs.dataset.column(roles.dates[0])
        spare |= {column.name}
        if column.holds_numbers and inputs.traits is None and is_trait_heading(column.name):
            traits.append(column.name)
    return replace(roles, traits=traits, spare=spare)


def _sowing_dates(
    inputs: TrialInputs, trial: Trial, tables: JoinedTables
) -> dict[str | None, datetime.date]:
    given, column = inputs.sowing_date, trial.roles.sowing_column
    if trial.dates.dtype != pl.Date or not len(trial.dates):
        return {}
    found: dict[str | None, datetime.date] = {}
    if isinstance(given, dict):
        names = pl.Series([field.environment or "" for field in trial.fields])
        for name, key in zip(names, match_labels(names, list(given)), strict=True):
            if key is None:
                raise BadInput(f"'sowing_date' has no date for the environment '{name}'.")
            found[name] = given[key]
    elif given:
        found = dict.fromkeys((field.environment for field in trial.fields), given)
    elif column:
        sown = as_dates(tables.cells(column))
        for field in trial.fields:
            if not len(days := sown.gather(field.rows).drop_nulls().sort()):
                return {}
            found[field.environment] = min(days[0], found.get(field.environment, days[0]))
    for name, day in found.items():
        if abs((trial.first_date(name) - day).days) > 365:
            raise BadInput(
                f"The sowing date {day} is over a year from the dates of '{name or 'the trial'}'. "
                "Give each environment its own 'sowing_date', or add a column of sowing dates."
            )
    return found


def _split_by(
    tables: JoinedTables, columns: list[str], genotypes: Labels, were_named: bool
) -> Labels | None:
    """A column that was only found by its heading counts if it makes several trials."""
    parts, sown = list[Labels](), ~genotypes.blank
    for labels in map(tables.labels, columns):
        known = sown & ~labels.blank
        sizes = count_within(labels.codes[known], genotypes.codes[known])
        makes_trials = np.count_nonzero(sizes) > 1 and np.median(sizes[sizes > 0]) > 1
        if not were_named and (not makes_trials or any(p.lies_within(labels) for p in parts)):
            continue
        if len(empty := np.flatnonzero(sown & labels.blank)):
            raise BadInput(
                f"Column '{labels.column}' is empty in {listed_rows(empty)}. Fill it in, or name "
                "the column in 'exclude'."
            )
        parts.append(labels)
    return Labels.combined(parts) if parts else None


def _plots(
    tables: JoinedTables, genotypes: Labels, design: dict[str, Labels], is_dated: bool
) -> Labels:
    """With no id, a plot is known over the dates by its place. Otherwise each row is one."""
    parts = [tables.labels(column) for column in tables.plot]
    if not parts and is_dated and design.keys() >= {"row", "column"}:
        parts = [design["row"], design["column"]]
    elif not parts and is_dated and design:
        parts = [genotypes, *design.values()]
    for labels in parts:
        tables.dataset.require_filled(labels.column, labels.blank & ~genotypes.blank)
    return Labels.combined(parts or [Labels.of(pl.Series("", np.arange(tables.rows) + 1))])


def _dates(
    inputs: TrialInputs, roles: Roles, tables: JoinedTables, plots: Labels
) -> tuple[Labels | None, pl.Series]:
    if roles.dates:
        column = inputs.dataset.column(roles.dates[0])
        if column.meant_as:
            raise column.refusal(f"Column '{column.name}' holds the dates. {column.problem}")
        cells = tables.dataset.frame[column.name]
        if (days := as_dates(cells)).count() == id_keys(cells).count():
            cells = days.alias(column.name)
        elif cells.dtype.is_numeric() and cells.is_between(*SPREADSHEET_DAYS).all():
            raise BadInput(
                f"Column '{column.name}' holds numbers such as {cells.drop_nulls()[0]}, which look "
                "like a spreadsheet's day numbers. Format them as dates, and save the file again."
            )
        dates, has_ids = Labels.of(cells), bool(tables.plot or roles.design)
        is_series = not is_function_of(dates.codes, plots.codes)
        # Where every plot has one date, that is a note such as the day of harvest.
        if inputs.date or is_series or not has_ids:
            if inputs.sowing_date and cells.dtype != pl.Date:
                raise BadInput(f"'sowing_date' needs dates, and '{column.name}' holds none.")
            first_rows = np.unique(dates.codes, return_index=True)[1][-len(dates.names) :]
            return dates, cells.gather(first_rows).alias("date")
    return None, pl.Series("date", dtype=pl.Date)


def _checks(
    inputs: TrialInputs, roles: Roles, tables: JoinedTables, genotypes: Labels
) -> list[int]:
    if not (column := roles.check_column) or (inputs.checks or [""])[0] in genotypes.names:
        return _codes_of("checks", inputs.checks or [], genotypes)
    marks = tables.labels(column).texts().str.to_lowercase().is_in(CHECK_MARKS)
    marked = genotypes.codes[marks.fill_null(False).to_numpy() & ~genotypes.blank]
    if not len(marked):
        raise BadInput(f"'checks': '{column}' marks no plot with 1, yes or check.")
    return list(np.unique(marked).tolist())


def _codes_of(role: str, given: list[str], genotypes: Labels) -> list[int]:
    codes = {name: code for code, name in enumerate(genotypes.names)}
    typed = [name for text in given for name in ([text] if text in codes else text.split(","))]
    names = match_labels(id_keys(pl.Series(typed, dtype=pl.String)), genotypes.names)
    if unknown := [text for text, name in zip(typed, names, strict=True) if name is None]:
        raise BadInput(
            f"'{role}' names {quoted(unknown)}, which no plot has. The genotypes are "
            f"{quoted(genotypes.names)}."
        )
    return [codes[name] for name in names]
