"""The dataset and its field book as one table, whose cells are each read in their own table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.formats.tables.usual_headings import DATES
from cropline.methods.joining.keys import Join
from cropline.methods.joining.matching import match_rows
from cropline.methods.joining.mismatches import near_misses, sample_keys
from cropline.methods.joining.result import unmatched_keys
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.dates import as_dates
from cropline.methods.preparation.ids import id_keys, unnamed
from cropline.methods.preparation.labels import BLANK, Labels, is_function_of, spelling_keys
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import counted, quoted, quoted_cell
from cropline.processes.common.answers import answers_of, open_table
from cropline.processes.common.headings import columns_matching
from cropline.processes.common.joining import join_side
from cropline.processes.common.trial_headings import ENVIRONMENT_KINDS, PLANT_IDS, PLOT_IDS
from cropline.processes.sources import TableInput
from cropline.processes.trial_analysis.inputs import TrialInputs
from cropline.processes.trial_analysis.roles import Roles


class JoinedTables:
    """Gives any column of either table, with a value for each row of the dataset."""

    def __init__(self, inputs: TrialInputs, roles: Roles) -> None:
        self.dataset, self.book = open_table(inputs, "dataset"), None
        self.rows, self.warnings = self.dataset.frame.height, list[Note]()
        self.plot = roles.plots if inputs.plot else self._most_detailed(roles.plots)
        self._own = {c.name for c in inputs.dataset.schema.columns if c.missing < self.rows}
        self._in_book, self.book_keys = roles.in_book, set[str]()
        if inputs.field_book:
            self.book = open_table(inputs, "field_book")
            self.partners = self._join(inputs, inputs.field_book, self.book, roles)

    @property
    def notes(self) -> list[Note]:
        return [*self.warnings, *self.dataset.notes, *(self.book.notes if self.book else ())]

    def numbers(self, columns: Sequence[str]) -> np.ndarray:
        is_own = np.array(list(map(self.is_own, columns)))
        own = self.dataset.numbers(
            [name for name, ours in zip(columns, is_own, strict=True) if ours]
        )
        if self.book is None or is_own.all():
            return own
        theirs = [self._in_book[c] for c, ours in zip(columns, is_own, strict=True) if not ours]
        looked_up = np.vstack([self.book.numbers(theirs), np.full(len(theirs), np.nan)])
        values = np.empty((self.rows, len(columns)), order="F")
        values[:, is_own], values[:, ~is_own] = own, looked_up[self.partners]
        return values

    def labels(self, column: str) -> Labels:
        """From the dataset if it has the column, and otherwise from the field book."""
        if self.is_own(column):
            return self.dataset.labels(column)
        return self.book_labels(column)

    def cells(self, column: str) -> pl.Series:
        """The column as it was read, with no rule applied."""
        if self.book is None or self.is_own(column):
            return unnamed(self.dataset.frame[column])
        rows = pl.Series(self.partners).replace(-1, None)
        return unnamed(self.book.frame[self._in_book[column]]).gather(rows)

    def labels_as_typed(self, column: str) -> Labels:
        """The labels, with no question asked about their spelling."""
        return Labels.of(self.cells(column))

    def is_own(self, column: str) -> bool:
        return column in self._own or column not in self._in_book

    def design_labels(self, column: str) -> Labels:
        """From the field book if it has the column, since a grid may count from another corner."""
        if column not in self._in_book or (theirs := self.book_labels(column)).blank.all():
            return self.labels(column)
        if column in self._own and len(self._disagreeing(column)):
            self.warnings.append(
                f"The tables differ in '{column}', and the field book's was used. Check that both "
                "number the plots from the same corner."
            )
        return theirs

    def genotypes(self, column: str) -> Labels:
        """The labels of a genotype column, on which the two tables must agree."""
        is_in_both = column in self._own and column in self._in_book
        if is_in_both and len(rows := self._disagreeing(column)):
            ours = self.labels(column).texts()[int(rows[0])]
            theirs = self.book_labels(column).texts()[int(rows[0])]
            raise BadInput(
                f"The tables differ in '{column}' in {counted(len(rows), 'row')}: row "
                f"{rows[0] + 1} of the table has {quoted_cell(ours)}, and the field book "
                f"{quoted_cell(theirs)} for that plot. Check that both number the plots alike, or "
                "remove the column from one."
            )
        return self.labels(column)

    def book_labels(self, column: str) -> Labels:
        assert self.book
        labels = self.book.labels(self._in_book[column])
        codes = np.append(labels.codes, BLANK)[self.partners]
        return replace(labels, codes=codes).take(slice(None))

    def _disagreeing(self, column: str) -> np.ndarray:
        both = (self.dataset.labels(column), self.book_labels(column))
        ours, theirs = (spelling_keys(labels.texts(), ignore_case=True) for labels in both)
        return (ours != theirs).arg_true().to_numpy()

    def _most_detailed(self, columns: list[str]) -> list[str]:
        """The one with the most values. Beside `plot_id`, `plot` may only count along a range."""
        return sorted(columns, key=lambda name: -self.dataset.frame[name].n_unique())[:1]

    def _join(
        self, inputs: TrialInputs, source: TableInput, book: PreparedTable, roles: Roles
    ) -> np.ndarray:
        """For each row of the dataset, its row of the book, or -1."""
        wider = [*roles.environment, *roles.treatment]
        names = {n: self._in_book[n] for n in wider if n in self._own and n in self._in_book}
        names |= self._plot_keys(inputs, source, roles)
        keys = list(names.items())
        self.book_keys = set(names.values())
        sides = (
            join_side("dataset", self.dataset.frame, inputs.dataset.schema),
            join_side("field_book", book.frame, source.schema),
        )
        if (
            columns_matching(source.schema, *DATES)
            and book.frame.select(pl.selectors.by_name(self.book_keys)).is_duplicated().any()
        ):
            raise BadInput(
                "The field book has several dates for a plot. Join such notes to the table with "
                "'join-tables', keeping the rows of both (full), or make them a row for each "
                "plot with 'reshape-table'."
            )
        match = match_rows(*sides, Join(keys, other_ids="ignore"), answers_of(inputs))
        ours, theirs = (keys.unique(maintain_order=True) for keys in unmatched_keys(match).values())
        self.warnings += match.notes
        for lonely, where in ((ours, "the field book"), (theirs, "the table of plots")):
            if len(lonely):
                self.warnings.append(
                    f"Not in {where}: {counted(len(lonely), 'plot')}, like {sample_keys(lonely)}."
                )
        self.warnings += filter(None, [near_misses(ours, theirs)])
        return match.partners.cast(pl.Int64).fill_null(-1).to_numpy()

    def _plot_keys(self, inputs: TrialInputs, source: TableInput, roles: Roles) -> dict[str, str]:
        if inputs.field_book_plot:
            return {self.plot[-1]: inputs.field_book_plot}
        assert self.book
        ids = id_keys(self.cells(self.plot[-1])).implode()
        shared = {
            c.name: id_keys(c).unique().is_in(ids).sum() for c in self.book.frame.get_columns()
        }
        found = columns_matching(source.schema, *PLOT_IDS, *PLANT_IDS)
        matching = [name for name in found if shared[name]]
        if len(self.plot) == len(matching) == 1:
            return {self.plot[0]: matching[0]}
        for name in [*self.plot[::-1], *roles.plots]:
            if name in self._in_book and name in self._own:
                return {
                    own: self._in_book[own]
                    for own in [*self.plot, name]
                    if own in self._in_book and own in self._own
                }
        if len(found) == 1:
            return {self.plot[-1]: found[0]}
        likely = sorted(filter(shared.get, shared), key=lambda name: -shared[name])[:4]
        message = (
            f"Give 'field_book_plot', the field book's column for the table's '{self.plot[-1]}'. "
            f"It has {quoted(self.book.frame.columns)}."
        )
        choices = [Choice(f"It is '{name}'", {"field_book_plot": name}) for name in likely]
        if likely:
            raise AmbiguousInput(message, Question("field_book_plot", choices))
        raise BadInput(message)


def check_book(
    inputs: TrialInputs, roles: Roles, tables: JoinedTables, *splits: Labels | None
) -> None:
    """Refuse a book that would give one field the plan of another."""
    if tables.book is None:
        return
    joined = tables.partners >= 0
    for fields in filter(None, splits):
        if is_function_of(fields.codes[joined], tables.partners[joined]):
            continue
        cause = f"One row of the field book would serve that plot in several '{fields.column}'"
        if copied := [name for name in roles.traits if not tables.is_own(name)]:
            raise BadInput(f"{cause}, and copy its {quoted(copied)}. Add that column to the book.")
        if not inputs.same_layout:
            raise AmbiguousInput(
                f"{cause}. Add that column to the book, or if all were sown to one plan, set "
                "same_layout=true.",
                Question("same_layout", [Choice("All have one plan", {"same_layout": True})]),
            )
    _check_positions(inputs, roles, tables, *splits)
    for name in columns_matching(roles.schema, *ENVIRONMENT_KINDS[-1]):
        years = set(tables.cells(name).drop_nulls().cast(pl.String))
        days = as_dates(tables.cells(roles.dates[0])).drop_nulls().unique() if roles.dates else ()
        flown = {str(day.year) for day in days}
        if flown and not tables.is_own(name) and not any(y in " ".join(years) for y in flown):
            tables.warnings.append(
                f"The field book's '{name}' is {quoted(sorted(years))}, and the dates are in "
                f"{quoted(sorted(flown))}. Check that it is this trial's book."
            )


def _check_positions(
    inputs: TrialInputs, roles: Roles, tables: JoinedTables, *splits: Labels | None
) -> None:
    """A grid may be turned or mirrored against the book, but its lines must stay lines."""
    drawn = columns_matching(inputs.dataset.schema, "row|column", besides=inputs.exclude or ())
    booked = [roles.design[role] for role in ("row", "column") if role in roles.design]
    if len(drawn) < 2 or not all(name in roles.in_book for name in booked):
        return
    joined = tables.partners >= 0
    fields = [part.blanks_as("") for part in splits if part]
    lines = [Labels.combined([*fields, tables.labels_as_typed(name)]).codes for name in drawn]
    for name in booked:
        theirs = tables.book_labels(name).codes
        if not any(is_function_of(theirs[joined], codes[joined]) for codes in lines):
            raise BadInput(
                f"Plots that share a row or a column in the table do not share one '{name}' in "
                "the field book, so the two number the plots differently, as in a serpentine. "
                "Draw the grid again with the book's 'numbering' or a 'field_map'. If the ids are "
                f"right, name {quoted(drawn)} in 'exclude'."
            )
