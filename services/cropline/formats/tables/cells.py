"""A table while it is being read: named columns of cells, and where in the file each row was."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

import polars as pl

from cropline.errors import Cell, Choice, Question, TooLarge
from cropline.limits import check_limit
from cropline.phrases import listed, quoted_cell

ReadAs = dict[str, str | int | list[str]]  # how a file was understood: its format, sheet and so on

LISTED_CELLS = 3
SMALL_CELLS = 10_000_000


@dataclass
class RawTable:
    """A table's columns as the file has them, before their types are decided.

    The series are named by position, since polars takes a name such as ^a$ for a pattern.
    """

    columns: list[pl.Series]
    names: dict[str, str]  # from each series' name to the name of its column
    read_as: ReadAs
    warnings: list[str] = field(default_factory=list)
    file_rows: pl.Series | None = None  # each row's number, as a spreadsheet would show it
    # XLSX and JSON store numbers, whose point is a decimal point wherever the sender lives. These
    # are the cells like 1.234 that they hold as text instead. None if the format has only text.
    ambiguous_texts: list[str] | None = None
    conventions: set[str] = field(default_factory=set)  # proven by columns that are already typed

    def name_of(self, cells: pl.Series) -> str:
        return self.names[cells.name]

    def place(self, index: int) -> str:
        if self.file_rows is None:
            return f"row {index + 1}"
        return f"row {self.file_rows[index]} of the file (data row {index + 1})"

    def quote_cells(self, cells: pl.Series, marked: pl.Series, most: int = LISTED_CELLS) -> str:
        """The first few marked cells with their rows, for a message."""
        found = marked.arg_true()
        places = (f"{quoted_cell(cells[row])} in {self.place(row)}" for row in found)
        return listed(places, most, total=len(found))

    def question(
        self, option: str, meanings: dict[str, str], cells: pl.Series, marked: pl.Series
    ) -> Question:
        """Ask which value of a table option is meant, and show the first marked cells."""
        rows = marked.arg_true().head(LISTED_CELLS)
        return Question(
            option,
            [Choice(meaning, {option: value}) for value, meaning in meanings.items()],
            [Cell(self.name_of(cells), row + 1, cells[row]) for row in rows],
            with_file=True,
        )


@dataclass
class ColumnReading:
    """One column with its type decided, and what there is to say about it."""

    values: pl.Series
    meant_as: Literal["number", "date"] | None = None  # what most cells are, if it stays text
    problem: str | None = None  # why it stays text
    warnings: list[str] = field(default_factory=list)
    # What this column proves about the file's way of writing: "decimal ,", "thousands .", "dmy" and
    # so on. These can settle another column that is ambiguous.
    conventions: set[str] = field(default_factory=set)
    is_ambiguous: bool = False  # so it is read again, with the other columns' conventions
    question: Question | None = None  # whose answer would settle the problem
    mostly_numbers: bool = False  # in a column that stays text


def check_density(name: str, rows: int, columns: int, stored: int) -> None:
    """Refuse a huge table that is nearly all empty, since empty cells take memory too."""
    if rows * columns > max(SMALL_CELLS, 100 * stored):
        raise TooLarge(
            f"'{name}' spans {rows:,} rows and {columns:,} columns, but over 99% of that is empty. "
            "Delete any stray cells far below or beside the table."
        )


def check_text(name: str, columns: Sequence[pl.Series]) -> None:
    """Limit the text in all cells: a file may store once a long string that many rows repeat."""
    texts = (cells for cells in columns if cells.dtype == pl.String)
    size = sum(int(cells.str.len_bytes().cast(pl.Int64).sum()) for cells in texts)
    check_limit("max_dataset_bytes", size, f"Bytes of text in '{name}'")


def blanked(cells: pl.Series, marked: pl.Series) -> pl.Series:
    """The cells, with null in place of the marked ones."""
    return cells.clone().scatter(marked.arg_true(), None)


def named_table(columns: Sequence[pl.Series], headers: Sequence[str], read_as: ReadAs) -> RawTable:
    """The columns under distinct names. Those with no name and no values are left out."""
    headers = [unicodedata.normalize("NFC", " ".join(header.split())) for header in headers]
    taken = set(headers)
    copies: dict[str, int] = {}
    table = RawTable([], {}, read_as)
    for position, (cells, header) in enumerate(zip(columns, headers, strict=True), 1):
        cells = cells.alias(str(position))
        if not header and is_empty(cells):
            continue
        name = stem = header or f"column_{position}"
        while name in copies or (name != header and name in taken):
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem}_{copies[stem]}"
        copies[name] = 1
        if name != header:
            cause = f"repeats {quoted_cell(header)}" if header else "has no name"
            table.warnings.append(
                f"Column {position} {cause}, so it is called {quoted_cell(name)}."
            )
        table.columns.append(cells)
        table.names[cells.name] = name
    return table


def is_empty(cells: pl.Series) -> bool:
    if cells.null_count() == len(cells):
        return True
    return cells.dtype == pl.String and not cells.str.contains(r"\S").any()


def text_grid(rows: Sequence[Sequence[str | None]]) -> pl.DataFrame:
    """Rows of any length, as columns of text."""
    columns = list(zip_longest(*rows)) or [(None,) * len(rows)]
    return pl.DataFrame([pl.Series(str(n), cells, pl.String) for n, cells in enumerate(columns)])
