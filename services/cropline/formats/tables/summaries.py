"""Taking a table's rows of means and other statistics out, or asking whether to."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.errors import MOST_CELLS_SHOWN, AmbiguousInput, Cell, Choice, Question
from cropline.formats.tables.cells import ColumnReading, RawTable
from cropline.formats.tables.numbers import OTHER_MARK, as_plain_numbers
from cropline.formats.tables.options import SummaryAnswer
from cropline.methods.preparation.summary_rows import find_summary_rows
from cropline.methods.preparation.table import as_floats
from cropline.phrases import listed, quoted_cell

COMPARED_COLUMNS = 20


def leave_out_summaries(
    name: str, table: RawTable, readings: Sequence[ColumnReading], answer: SummaryAnswer | None
) -> list[int]:
    """Take such rows out of `table`, and give their numbers in the file."""
    if answer == "none":
        return []
    columns, height = [reading.values for reading in readings], len(table.columns[0])
    file_rows = np.arange(1, height + 1) if table.file_rows is None else table.file_rows.to_numpy()
    set_apart = np.diff(file_rows, prepend=file_rows[0]) > 1
    found = find_summary_rows(columns, _numbers(readings), set_apart)
    if len(found.doubtful) and answer is None:
        raise _ask(name, table, columns, found.doubtful)
    rows = np.union1d(found.proven, found.doubtful) if answer == "drop" else found.proven
    if not len(rows):
        return []
    places = (
        f"{file_rows[row]} ({quoted_cell(_row_preview(columns, row))})" for row in rows.tolist()
    )
    table.warnings.append(
        "These rows of the file sum up others, and were left out: "
        f"{listed(places, total=len(rows))}. The option summary_rows=none keeps every row."
    )
    wanted = pl.repeat(True, height, eager=True).scatter(rows, False)
    table.columns = [cells.filter(wanted) for cells in table.columns]
    table.file_rows = pl.Series(file_rows).filter(wanted)
    return list(file_rows[rows].tolist())


def _numbers(readings: Sequence[ColumnReading]) -> dict[int, np.ndarray]:
    """The first columns of numbers, with those that a cell such as "Mean" or "ns" keeps as text."""
    found: dict[int, np.ndarray] = {}
    for position, reading in enumerate(readings):
        cells = reading.values
        if cells.dtype.is_numeric():
            found[position] = as_floats(cells)
        elif reading.mostly_numbers:
            bare = cells.str.strip_chars_end("% ")
            either = [
                as_plain_numbers(bare, mark).cast(pl.Float64, strict=False) for mark in OTHER_MARK
            ]
            found[position] = as_floats(max(either, key=pl.Series.count))
        if len(found) == COMPARED_COLUMNS:
            break
    return found


def _row_preview(columns: Sequence[pl.Series], row: int) -> str:
    """A row's first cells, to show it by in a message."""
    cells = (column[row] for column in columns[:6])
    return ", ".join(str(cell).strip() for cell in cells if cell is not None)


def _ask(
    name: str, table: RawTable, columns: Sequence[pl.Series], rows: np.ndarray
) -> AmbiguousInput:
    first = table.name_of(table.columns[0])
    cells = [
        Cell(first, row + 1, _row_preview(columns, row)) for row in rows[:MOST_CELLS_SHOWN].tolist()
    ]
    places = (f"{quoted_cell(cell.value)} in {table.place(cell.row - 1)}" for cell in cells)
    choices = [
        Choice("They sum up other rows: leave them out", {"summary_rows": "drop"}),
        Choice("They are observations: keep them", {"summary_rows": "keep"}),
    ]
    return AmbiguousInput(
        f"'{name}' has rows that look like means or other statistics, but the numbers do not "
        f"prove it: {listed(places, 5, total=len(rows))}. Send the table with the option "
        "summary_rows=drop to leave them out, or summary_rows=keep if they are observations.",
        Question("summary_rows", choices, cells, with_file=True),
    )
