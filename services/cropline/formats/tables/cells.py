"""A table on its way in: named columns of cells, and where in the file each row was."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING, Literal

import polars as pl

from cropline.errors import Cell, Choice, Question, TooLarge
from cropline.limits import check_limit
from cropline.phrases import listed, shown

if TYPE_CHECKING:
    from cropline.formats.tables.weather.service_file import ServiceFile

ReadAs = dict[str, str | int | list[str]]

LISTED_CELLS = 3
SMALL_CELLS = 10_000_000


@dataclass
class RawTable:
    """The series are named by position, since polars takes a name such as ^a$ for a pattern."""

    columns: list[pl.Series]
    names: dict[str, str]  # the sender's name for each
    read_as: ReadAs
    warnings: list[str] = field(default_factory=list)
    file_rows: pl.Series | None = None  # as a spreadsheet numbers them
    # Where a format stores numbers, their point is a decimal point whatever the sender's habit.
    # These are the cells like 1.234 that it holds as text instead; None if all cells are text.
    typed_doubts: list[str] | None = None
    habits: set[str] = field(default_factory=set)  # proven by the columns that are already typed
    service: "ServiceFile | None" = None  # if the file is in a weather service's format

    def name_of(self, cells: pl.Series) -> str:
        return self.names[cells.name]

    def place(self, index: int) -> str:
        if self.file_rows is None:
            return f"row {index + 1}"
        return f"row {self.file_rows[index]} of the file (data row {index + 1})"

    def point_at(self, cells: pl.Series, marked: pl.Series, most: int = LISTED_CELLS) -> str:
        """The first few marked cells, for a message."""
        found = marked.arg_true()
        places = (f"{shown(cells[row])} in {self.place(row)}" for row in found)
        return listed(places, most, total=len(found))

    def question(
        self, option: str, meanings: dict[str, str], cells: pl.Series, marked: pl.Series
    ) -> Question:
        """Which value of a table option is meant, about the first marked cells."""
        rows = marked.arg_true().head(LISTED_CELLS)
        return Question(
            option,
            [Choice(meaning, {option: value}) for value, meaning in meanings.items()],
            [Cell(self.name_of(cells), row + 1, cells[row]) for row in rows],
            with_file=True,
        )


@dataclass
class ColumnReading:
    """What was made of one column."""

    values: pl.Series
    meant_as: Literal["number", "date"] | None = None
    problem: str | None = None
    warnings: list[str] = field(default_factory=list)
    # Habits that this column proves ("decimal ,", "dmy"), which can settle another's doubt.
    habits: set[str] = field(default_factory=set)
    in_doubt: bool = False
    question: Question | None = None  # whose answer would settle the problem
    mostly_numbers: bool = False  # in a column that stays text


def check_density(name: str, rows: int, columns: int, stored: int) -> None:
    """Empty cells cost memory too, so a file that stores few may not span very many."""
    if rows * columns > max(SMALL_CELLS, 100 * stored):
        raise TooLarge(
            f"'{name}' spans {rows:,} rows and {columns:,} columns, but over 99% of that is empty. "
            "Delete any stray cells far below or beside the table."
        )


def check_text(name: str, columns: Sequence[pl.Series]) -> None:
    """A long string is stored once however many rows have it, but is written out for each."""
    texts = (cells for cells in columns if cells.dtype == pl.String)
    size = sum(int(cells.str.len_bytes().cast(pl.Int64).sum()) for cells in texts)
    check_limit("max_dataset_bytes", size, f"Bytes of text in '{name}'")


def blanked(cells: pl.Series, marked: pl.Series) -> pl.Series:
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
            cause = f"repeats {shown(header)}" if header else "has no name"
            table.warnings.append(f"Column {position} {cause}, so it is called {shown(name)}.")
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
