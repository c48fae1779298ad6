"""The rows of data in a grid of text: without empty rows, repeated headers and notes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.cells import RawTable, ReadAs
from cropline.formats.tables.header import (
    SPACES,
    TOP_ROWS,
    HeaderBlock,
    TextRow,
    filled_rows,
    find_header,
    heads_values,
    is_value,
    is_words,
    read_header_block,
)

FENCE = "```"  # ends a table that was copied from Markdown
SENTENCE = re.compile(r"\S \S+ \S|: |^[*#]")


def table_in_grid(
    name: str, grid: pl.DataFrame, header_row: int | None, read_as: ReadAs, empty_rows: int = 0
) -> RawTable:
    """Find the header and the data in a grid of the whole file, which starts with `empty_rows`."""
    top = filled_rows(grid.head(empty_rows + TOP_ROWS + (header_row or 0)).rows())
    block = read_header_block(top, find_header(name, top, header_row), grid.width)
    return cut_table(name, grid, block, read_as)


def cut_table(name: str, grid: pl.DataFrame, block: HeaderBlock, read_as: ReadAs) -> RawTable:
    """The rows below the header, without empty rows, repeated headers and closing notes."""
    warnings = [*block.warnings]
    body = grid.slice(block.start)
    file_rows = block.file_rows(body.height)
    first = body.to_series().str.strip_chars(SPACES).fill_null("")
    unwanted = _rows_like(body, first, [""] * grid.width)
    # In a table of words alone, a row may well equal its header.
    has_values = any(is_value(cell) for row in block.first_rows[:3] for cell in row.cells)
    if block.header_row and has_values and len(repeats := _rows_like(body, first, block.names)):
        warnings.append(f"Row {file_rows[repeats[0]]} repeats the header; such rows were left out.")
        unwanted = pl.concat([unwanted, repeats])
    if len(unwanted):
        wanted = pl.repeat(True, body.height, eager=True).scatter(unwanted, False)
        body, file_rows = body.filter(wanted), file_rows.filter(wanted)
        if block.header_row:
            _refuse_second_table(name, body, file_rows)
    end = _end_of_data(body, file_rows, sum(map(bool, block.names)), warnings)
    return replace(block, warnings=warnings).table(body.head(end), file_rows.head(end), read_as)


def is_all_data(first: pl.Series, block: HeaderBlock) -> bool:
    """Whether the first column proves that no row is empty, a header or a note."""
    if len(block.names[0]) > 200:  # too long for a pattern
        return False
    suspect = f"^[{SPACES}]*(?:{pl.escape_regex(block.names[0])}[{SPACES}]*)?$"
    if first.has_nulls() or first.str.contains(suspect).any():
        return False
    return all(cell.strip(SPACES) != FENCE for cell in first.tail(TOP_ROWS).to_list())


def _rows_like(body: pl.DataFrame, first: pl.Series, cells: Sequence[str]) -> pl.Series:
    """The indices of rows that equal `cells`. Nearly always the first column rules out all."""
    found = (first == cells[0]).arg_true()
    for index in range(1, body.width):
        if not len(found):
            break
        column = body.to_series(index)
        if cells[index] or column.count():
            text = column.gather(found).str.strip_chars(SPACES).fill_null("")
            found = found.filter(text == cells[index])
    return found


def _row(body: pl.DataFrame, file_rows: pl.Series, index: int) -> TextRow:
    return TextRow(file_rows[index] - 1, [(cell or "").strip(SPACES) for cell in body.row(index)])


def _refuse_second_table(name: str, body: pl.DataFrame, file_rows: pl.Series) -> None:
    """Raise if an empty row is followed by what looks like another header."""
    for index in (file_rows.diff() > 1).arg_true().head(TOP_ROWS):
        if index + 1 < body.height:
            row, next_row = (_row(body, file_rows, i) for i in (index, index + 1))
            if len(row.filled) > 1 and is_words(row) and heads_values(row, next_row):
                raise BadInput(
                    f"Row {row} of '{name}' looks like the header of a second table. Give each "
                    "table a file or a sheet of its own. If it is data, delete the empty row "
                    "above it."
                )


def _end_of_data(body: pl.DataFrame, file_rows: pl.Series, width: int, warnings: list[str]) -> int:
    """How many rows are left once notes are taken off the bottom."""
    end = body.height
    row = partial(_row, body, file_rows)
    # Notes are lone sentences to the end of the file, set apart by an empty row.
    for index in range(end - 1, max(end - TOP_ROWS, 0), -1):
        last = row(index)
        if width < 2 or len(last.filled) > 1 or is_value(last.filled[0]):
            break
        apart = file_rows[index] > file_rows[index - 1] + 1
        if last.filled[0] == FENCE or (apart and SENTENCE.search(last.filled[0])):
            warnings.append(f"Row {last} and any below it are notes, and were left out.")
            end = index
    return end
