"""CSV and TSV: from UTF-8 text to columns of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables import regular_csv
from cropline.formats.tables.cells import RawTable, ReadAs, check_density, is_empty, text_grid
from cropline.formats.tables.dialect import TOP_BYTES, find_separator, split_lines, top_lines
from cropline.formats.tables.header import (
    TOP_ROWS,
    TextRow,
    filled_rows,
    find_header,
    read_header_block,
)
from cropline.formats.tables.layout import cut_table
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.scanning import count_byte
from cropline.formats.tables.spellings import FORMULA_START
from cropline.limits import check_size
from cropline.phrases import quoted_cell

SEPARATOR_LINE = re.compile(rb'"?sep=([,;\t| ])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
BATCH_CELLS = 200_000
ESCAPED_HEADER = re.compile(f"^'(?={FORMULA_START})")


def read_delimited(name: str, content: bytes, options: TableOptions) -> RawTable:
    if b"\n" not in content:
        content = content.replace(b"\r", b"\n")
    separator: str | None = options.separator
    if declared := SEPARATOR_LINE.match(content):
        separator = separator or declared[1].decode()
        content = content[declared.end() :]  # its line stays, empty, so rows keep their numbers
    lines = top_lines(content, TOP_ROWS + (options.header_row or 0))
    if lines and "\0" in lines[0]:
        raise BadInput(
            f"The first line of '{name}' is not text. If the file is a table, name its 'encoding' "
            "(such as utf-16-le), or save it as UTF-8."
        )
    try:
        separator = separator or find_separator(name, lines)
        top = filled_rows(split_lines(name, lines, separator))
    except csv.Error as error:
        raise _unreadable(name, len(lines), error) from None
    header = find_header(name, top, options.header_row)
    if header:
        names = [ESCAPED_HEADER.sub("", cell) for cell in header.cells]
        # R's write.table numbers its rows, and leaves that column out of the header.
        widths_below = {len(row.cells) for row in top[1:]}
        if re.match(rb'".*\n"1"', content) and widths_below == {len(names) + 1}:
            names.insert(0, "")
        header = TextRow(header.index, names)

    read_as: ReadAs = {"format": "csv", "separator": separator}
    width = max(len(row.cells) for row in top)
    height = count_byte(content, ord("\n"))
    check_size(name, height, width)
    check_density(name, height, width, len(content))
    grid = None
    if separator != " " and regular_csv.is_regular(content, separator):
        if header and len(header.cells) == width and not options.needs_text:
            block = read_header_block(top, header, width)
            if table := regular_csv.read_plain_table(content, top, block, options.decimal, read_as):
                return table
        grid = regular_csv.read_grid(content, separator, width)
    if grid is None:
        grid = _grid_by_rows(name, content, separator)
    if header:
        _refuse_long_rows(name, grid, header, separator)
    return cut_table(name, grid, read_header_block(top, header, grid.width), read_as)


def _grid_by_rows(name: str, content: bytes, separator: str) -> pl.DataFrame:
    """The slower way, for files typed by hand: 5" pots, a space before a quote, mixed line ends."""
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    reader = csv.reader(
        _short_enough(name, lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    parts, batch = [], []
    height, width = 0, 1
    line = 1  # where the next row begins
    try:
        for row in reader:
            batch.append(row)
            height += 1
            width = max(width, len(row))
            line = reader.line_num + 1
            if len(batch) * width >= BATCH_CELLS:
                check_size(name, height, width)
                parts.append(text_grid(batch))
                batch = []
    except csv.Error as error:
        raise _unreadable(name, line, error) from None
    check_size(name, height, width)
    check_density(name, height, width, len(content))
    return pl.concat([*parts, text_grid(batch)], how="diagonal")


def _short_enough(name: str, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if len(line) > TOP_BYTES:
            raise BadInput(f"'{name}' has a line of {len(line):,} characters, so it is no table.")
        yield line


def _unreadable(name: str, line: int, error: csv.Error) -> BadInput:
    if "field limit" in str(error):
        return BadInput(
            f"'{name}' has a cell of over {csv.field_size_limit():,} characters near line {line}. "
            'Look for a quotation mark (") that is never closed.'
        )
    return BadInput(
        f"Line {line} of '{name}' has a quotation mark (\") that is never closed, or text after "
        'the closing one. Close it, or write a mark inside a quoted cell twice ("").'
    )


def _refuse_long_rows(name: str, grid: pl.DataFrame, header: TextRow, separator: str) -> None:
    """Raise for a row with a surplus cell, which may have pushed others out of their columns."""
    for cells in grid.slice(header.index + 1).get_columns()[len(header.cells) :]:
        if not is_empty(cells):
            index = cells.str.contains(r"\S").arg_true()[0]
            raise BadInput(
                f"Row {header.index + index + 2} of '{name}' has more cells than the "
                f"{len(header.cells)} of the header in row {header.index + 1}: "
                f"{quoted_cell(cells[index])} is under no column. Put quotes around cells that "
                f"hold {separator!r}, or name the column, or set 'separator' or 'header_row'."
            )
