"""From the tables to the trial's fields."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.values import SPREADSHEET_DAYS
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.controls import find_control
from cropline.methods.preparation.dates import as_dates
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.labels import Labels, is_function_of
from cropline.methods.preparation.table import as_floats
from cropline.methods.trials.calendar import (
    SowingDates,
    TrialCalendar,
    earliest_sowing_dates,
    given_sowing_dates,
)
from cropline.methods.trials.fields import Field, TrialColumns, split_fields
from cropline.methods.trials.genotypes import (
    genotype_codes,
    marked_checks,
    with_one_spelling,
    without_genotypes,
)
from cropline.methods.trials.hidden_design import are_complete, separates_trials
from cropline.methods.trials.layout import LEAST_POSITIONS
from cropline.phrases import listed_rows, quoted
from cropline.processes.common.trial_headings import is_trait_heading
from cropline.processes.trial_analysis.field_book import JoinedTables, check_book
from cropline.processes.trial_analysis.inputs import TrialInputs
from cropline.processes.trial_analysis.questions import (
    ask_about_design,
    ask_about_entries,
)
from cropline.processes.trial_analysis.reading_notes import reading_notes
from cropline.processes.trial_analysis.roles import Roles, find_roles
from cropline.processes.trial_analysis.split_plots import with_subplots_levelled


@dataclass(frozen=True)
class Trial:
    fields: list[Field]
    columns: TrialColumns
    roles: Roles
    calendar: TrialCalendar
    control: str | None
    notes: list[Note]

    @property
    def dates(self) -> pl.Series:
        return self.calendar.dates


def read_trial(inputs: TrialInputs) -> Trial:
    roles = find_roles(inputs)
    tables = JoinedTables(inputs, roles)
    genotypes = _genotypes(inputs, roles, tables)
    environments = _split_by(tables, roles.environment, genotypes, bool(inputs.environment))
    treatments = _split_by(tables, roles.treatment, genotypes, bool(inputs.treatment))
    ask_about_entries(inputs, roles, tables, environments)
    roles = _with_complete_blocks_as_reps(roles, tables, genotypes, [environments, treatments])
    design = {role: tables.design_labels(name) for role, name in roles.design.items()}
    positions = {r: as_floats(design[r].texts()) for r in design if r in ("row", "column")}
    plots = _plots(tables, genotypes, design, bool(roles.dates))
    units = Labels.combined([part for part in (environments, treatments, plots) if part])
    dates, date_values = _dates(inputs, roles, tables, units)
    roles = _with_final_traits(inputs, roles, tables, is_dated=bool(dates))
    check_book(inputs, roles, tables, environments, treatments)
    checks = _checks(inputs, roles, tables, genotypes)
    columns = TrialColumns(
        plots, genotypes, dates, environments, treatments, design, positions, checks
    )
    if inputs.repeats == "mean":
        roles, values = with_subplots_levelled(roles, tables, columns)
    else:
        values = tables.numbers(roles.traits)
    fields = split_fields(columns, roles.traits, values, inputs.repeats == "mean")
    ask_about_design(inputs, roles, tables, columns, fields)
    fewest = min(field.layout.fewest_positions() for field in fields)
    if inputs.model == "spatial" and fewest < LEAST_POSITIONS:
        raise BadInput(
            f"The spatial model needs {LEAST_POSITIONS} rows and {LEAST_POSITIONS} columns in each "
            "field, counted over the whole of it. Leave 'model' out."
        )
    control = None
    if treatments and len((sown := treatments.take(~genotypes.blank)).names) > 1:
        control = find_control(sown, inputs.control)
    notes = [*tables.notes, *reading_notes(inputs, roles, tables, columns, fields)]
    calendar = TrialCalendar.of(date_values, fields)
    if date_values.dtype == pl.Date and len(date_values):
        calendar = calendar.sown_on(_sowing_dates(inputs, roles, tables, fields))
    return Trial(fields, columns, roles, calendar, control, notes)


def _genotypes(inputs: TrialInputs, roles: Roles, tables: JoinedTables) -> Labels:
    genotypes = Labels.combined([tables.genotypes(column) for column in roles.genotype])
    genotypes = with_one_spelling(tables.dataset, genotypes, inputs.genotype_spelling)
    if inputs.exclude_genotypes:
        genotypes = without_genotypes(genotypes, inputs.exclude_genotypes)
    if genotypes.blank.all():
        raise BadInput(f"No plot has a genotype in {quoted(roles.genotype)}.")
    return genotypes


def _with_complete_blocks_as_reps(
    roles: Roles, tables: JoinedTables, genotypes: Labels, splits: list[Labels | None]
) -> Roles:
    """A complete block is a replicate by another name, and gets the textbook's errors as one."""
    if "rep" in roles.design or "block" not in roles.design:
        return roles
    parts = [labels for labels in splits if labels]
    fields = Labels.combined(parts) if parts else None
    if not are_complete(tables.design_labels(roles.design["block"]), genotypes, fields):
        return roles
    design = {"rep" if role == "block" else role: name for role, name in roles.design.items()}
    return replace(roles, design=design)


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
    inputs: TrialInputs, roles: Roles, tables: JoinedTables, fields: list[Field]
) -> SowingDates:
    if inputs.sowing_date is not None:
        return given_sowing_dates(inputs.sowing_date, fields)
    if roles.sowing_column:
        return earliest_sowing_dates(as_dates(tables.cells(roles.sowing_column)), fields)
    return {}


def _split_by(
    tables: JoinedTables, columns: list[str], genotypes: Labels, were_named: bool
) -> Labels | None:
    """The environments or the treatments. A column that was not named must separate trials."""
    parts, sown = list[Labels](), ~genotypes.blank
    for labels in map(tables.labels, columns):
        if not were_named:
            adds_nothing = any(part.lies_within(labels) for part in parts)
            if adds_nothing or not separates_trials(labels, genotypes):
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
    names = inputs.checks or []
    # A name that is both a column and a genotype means the genotype.
    if roles.check_column and names[0] not in genotypes.names:
        return marked_checks(tables.labels(roles.check_column), roles.check_column, genotypes)
    return genotype_codes("checks", names, genotypes)
