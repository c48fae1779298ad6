"""The one way into a table: its columns as numbers, labels or dates, with every change noted."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from cropline.errors import MOST_CELLS_SHOWN, BadInput, Cell
from cropline.methods.preparation.adjustments import Adjustment, Note
from cropline.methods.preparation.answers import Answers
from cropline.methods.preparation.dates import as_dates, dates_from_parts, seconds_of_day
from cropline.methods.preparation.ids import id_keys, unnamed
from cropline.methods.preparation.labels import Labels, match_labels, usual_spellings
from cropline.methods.preparation.no_data import Verdict, judge_codes
from cropline.phrases import listed, listed_rows, quoted, quoted_cell

SUSPECT_MEANINGS = {"missing": "it stands for no data", "real": "it was measured"}
CASE_MEANINGS = {"ignore": "they are the same", "keep": "they are different"}


def as_floats(cells: pl.Series) -> np.ndarray:
    """NaN for an empty cell. Numbers that were kept as text may have either decimal mark."""
    cells = unnamed(cells)
    if cells.dtype == pl.String:
        cells = cells.str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False).to_numpy()


def _is_missing(code: float, verdict: Verdict, answer: str | None) -> bool:
    if answer == "real":  # whoever vouches for a 999 has not thereby vouched for a -9999
        return verdict == "missing" and code < 0
    return verdict != "real"


class PreparedTable:
    """A table that gives its columns as `numbers`, `labels` or `dates`.

    Where cells have one sensible reading it is taken, and `notes` lists what changed. Where they
    have two, `AmbiguousInput` is raised unless `answers` chooses.

    Parameters
    ----------
    name : What messages call the table, such as "dataset".
    frame : The table, as it was read.
    answers : How to read the cells that are in doubt.
    """

    def __init__(self, name: str, frame: pl.DataFrame, answers: Answers | None = None) -> None:
        self.name = name
        self.frame = frame
        self.answers = answers or Answers()
        self.notes: list[Note] = []

    def numbers(
        self, columns: Sequence[str], seen: Mapping[str, Sequence[float]] | None = None
    ) -> np.ndarray:
        """Rows by columns, with NaN for an empty cell or a code for no data.

        `seen` holds values that are known to be real, by column.
        """
        values = np.empty((self.frame.height, len(columns)), order="F")
        emptied: dict[str, np.ndarray] = {}
        doubtful: dict[str, np.ndarray] = {}
        for cells, column in zip(values.T, columns, strict=True):
            cells[:] = as_floats(self.frame.get_column(column))
            answer = self.answers.about("suspect_values", column)
            missing, unsure = [], []
            for code, verdict in judge_codes(cells, (seen or {}).get(column, ())).items():
                if verdict == "doubtful" and answer is None:
                    unsure.append(code)
                elif _is_missing(code, verdict, answer):
                    missing.append(code)
            if unsure:
                doubtful[column] = np.flatnonzero(np.isin(cells, unsure))
            if missing:
                emptied[column] = np.flatnonzero(np.isin(cells, missing))
                cells[emptied[column]] = np.nan
        if doubtful:
            raise self._ask_about_codes(doubtful)
        self._note_codes(emptied)
        return values

    def labels(self, column: str) -> Labels:
        cells = self.frame.get_column(column)
        typed = Labels.of(cells)
        if cells.dtype != pl.String:
            return typed
        answer = self.answers.about("label_case", column)
        usual = usual_spellings(typed, ignore_case=answer != "keep")
        if usual.n_unique() == len(usual):
            return typed
        if answer is None:
            cased = usual_spellings(typed, ignore_case=False)
            if not cased.equals(usual):
                raise self._ask_about_case(typed, cased, usual)
        return self.respelt(typed, usual)

    def respelt(self, typed: Labels, names: pl.Series) -> Labels:
        """The labels under new `names`, with a note of every cell that changes."""
        old = typed.name_series
        if not (changed := (old != names).to_numpy()).any():
            return typed
        rows = np.flatnonzero(np.r_[changed, False][typed.codes])
        pairs = zip(old.filter(changed), names.filter(changed), strict=True)
        changes = (f"{quoted_cell(was)} as {quoted_cell(now)}" for was, now in pairs)
        message = f"In '{typed.column}', read {listed(changes, total=int(changed.sum()))}."
        was, now = (each.gather(typed.codes[rows]) for each in (old, names))
        self.notes.append(Adjustment(message, "respelt", self.name, rows, typed.column, was, now))
        return typed.renamed(names)

    def units(self, columns: Sequence[str]) -> Labels:
        """The units that these columns name together, such as the plants of each plot."""
        return Labels.combined([self.labels(column) for column in columns])

    def labels_among(self, column: str, known: Sequence[str]) -> Labels:
        """Each label as `known` spells it, or as it is if it is none of those."""
        typed = Labels.of(self.frame.get_column(column))
        if set(typed.names) <= set(known):
            return typed
        return self.respelt(
            typed, match_labels(typed.name_series, known).fill_null(typed.name_series)
        )

    def dates(self, columns: Sequence[str]) -> np.ndarray:
        """From one column of dates, the year and its day, or the year, month and day."""
        for column in columns:
            self.require_filled(column, unnamed(self.frame[column]).is_null().to_numpy())
        if len(columns) == 1:
            days = as_dates(self.frame.get_column(columns[0])).to_numpy()
            fault = f"Column {quoted(columns)} holds no date like 2024-05-31 or 20240531"
        else:
            days = dates_from_parts(np.column_stack([as_floats(self.frame[c]) for c in columns]))
            fault = f"{quoted(columns)} make no date (the year needs four digits)"
        if len(faulty := np.flatnonzero(np.isnat(days))):
            raise BadInput(
                f"'{self.name}': {fault} in {listed_rows(faulty)}. Correct or remove them."
            )
        return days

    def moments(self, columns: Sequence[str], clock: str | None = None) -> np.ndarray:
        """As `dates`, with the time of day if the dates have one or the column `clock` does."""
        days, first = self.dates(columns), self.frame.get_column(columns[0])
        if clock and not np.isnan(seconds := seconds_of_day(self.frame[clock])).any():
            return np.asarray(days + seconds.astype("timedelta64[s]"))
        return first.to_numpy() if first.dtype == pl.Datetime else days

    def require_filled(
        self, column: str, empty: np.ndarray, rows: np.ndarray | None = None
    ) -> None:
        """Refuse the cells that are marked `empty`, among `rows` or else all."""
        if empty.any():
            faulty = np.flatnonzero(empty) if rows is None else np.sort(rows[empty])
            raise BadInput(
                f"'{self.name}': Column '{column}' is empty in {listed_rows(faulty)}. Fill it in, "
                "or remove those rows."
            )

    def _written(self, column: str, rows: np.ndarray) -> pl.Series:
        return id_keys(unnamed(self.frame.get_column(column)).gather(rows))

    def _ask_about_codes(self, doubtful: Mapping[str, np.ndarray]) -> BadInput:
        cells = [
            Cell(column, row + 1, value)
            for column, rows in doubtful.items()
            for row, value in zip(
                rows[:MOST_CELLS_SHOWN].tolist(),
                self._written(column, rows[:MOST_CELLS_SHOWN]),
                strict=True,
            )
        ]
        column, rows = next(iter(doubtful.items()))
        codes = " or ".join(self._written(column, rows).unique(maintain_order=True))
        doubt = (
            f"Column '{column}' has {codes} in {listed_rows(rows)}, which is a usual code for no "
            "data and is unlike the other values."
        )
        return self.answers.ask("suspect_values", self.name, doubt, cells, SUSPECT_MEANINGS)

    def _note_codes(self, emptied: Mapping[str, np.ndarray]) -> None:
        written = {column: self._written(column, rows) for column, rows in emptied.items()}
        places = (
            f"{' or '.join(written[column].unique().sort())} in '{column}' ({listed_rows(rows)})"
            for column, rows in emptied.items()
        )
        message = f"Read as codes for no data: {listed(places, total=len(emptied), joint='; ')}."
        self.notes += [
            Adjustment(message, "no_data_code", self.name, rows, column, written[column])
            for column, rows in emptied.items()
        ]

    def _ask_about_case(self, typed: Labels, cased: pl.Series, usual: pl.Series) -> BadInput:
        first_rows = np.unique(typed.codes, return_index=True)[1][-len(typed.names) :]
        spellings = (
            pl.DataFrame({"row": first_rows + 1, "name": typed.name_series, "usual": usual})
            .filter(cased == typed.name_series)
            .filter(pl.col("usual").is_duplicated())
            .sort("usual", "row")
        )
        cells = [
            Cell(typed.column, row, name)
            for row, name, _ in spellings.head(MOST_CELLS_SHOWN).rows()
        ]
        places = (f"{quoted_cell(cell.value)} (row {cell.row})" for cell in cells)
        doubt = (
            f"Column '{typed.column}' has labels that differ only in letter case: "
            f"{listed(places, 8, total=spellings.height)}."
        )
        return self.answers.ask("label_case", self.name, doubt, cells, CASE_MEANINGS)
