"""CSV that follows RFC 4180, which polars can read. It misreads some files that do not."""

import math
import re
from typing import Any

import numpy as np
import polars as pl

from cropline.formats.tables.cells import RawTable, ReadAs
from cropline.formats.tables.header import HeaderBlock, TextRow
from cropline.formats.tables.layout import is_all_data
from cropline.formats.tables.numbers import AMBIGUOUS
from cropline.formats.tables.numeric_labels import DOTTED, ID_NAME
from cropline.formats.tables.options import Mark
from cropline.formats.tables.scanning import count_byte, find_byte

NEWLINE, RETURN, QUOTE = b'\n\r"'
GAPS = {"NA", "NaN", "nan", "N/A", "#N/A", "n/a", "NULL", "null", ".", "-"}
SURE_DECIMAL = {
    mark: re.compile(rf"(?m)^(?!{ambiguous})-?[0-9]+[{mark}][0-9]+$")
    for mark, ambiguous in AMBIGUOUS.items()
}
WORD = re.compile(r"[^-+.,0-9eE\n]")


def is_regular(content: bytes, separator: str) -> bool:
    """Whether the file follows RFC 4180 in its line ends and quotes.

    Every carriage return must come before a newline, and every quotation mark must open a cell,
    close one, or be doubled.
    """
    data = np.frombuffer(content, np.uint8)
    for returns in find_byte(content, RETURN):
        if (data.take(returns + 1, mode="clip") != NEWLINE).any():
            return False
    borders = np.zeros(256, bool)
    borders[[NEWLINE, RETURN, QUOTE, ord(separator)]] = True
    inside = 0  # 1 if the blocks so far end inside a quoted cell
    for quotes in find_byte(content, QUOTE):
        # The bytes before opening marks and after closing ones. At either end of the file, clipping
        # gives the mark itself.
        beside = np.concatenate([quotes[inside::2] - 1, quotes[1 - inside :: 2] + 1])
        if not borders.take(data.take(beside, mode="clip")).all():
            return False
        inside = (inside + len(quotes)) % 2
    return not inside


def read_grid(content: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """Every cell as text. None if some row is longer than `width`."""
    return _read(content, separator, dict.fromkeys(map(str, range(width)), pl.String()))


def read_plain_table(
    content: bytes, top: list[TextRow], block: HeaderBlock, declared: Mark | None, read_as: ReadAs
) -> RawTable | None:
    """The fast path for a table that a program wrote: decimals are parsed as they are read.

    That takes half the time and memory of going through text. None if anything is out of the
    ordinary: the text is then needed, to judge it and to quote it.
    """
    separator, rows = str(read_as["separator"]), block.first_rows
    if not rows or rows[-1].index != block.start + len(rows) - 1:
        return None
    decimals, mark, gap = _decimal_columns(block, declared)
    if not decimals or mark == separator or not all(row.cells[0] for row in rows):
        return None
    schema = {
        name: pl.Float64() if name in decimals else pl.String()
        for name in map(str, range(len(block.names)))
    }
    gaps = dict.fromkeys(decimals, gap)
    body = _read(
        content, separator, schema, block.start, decimal_comma=mark == ",", null_values=gaps
    )
    if body is None:
        return None
    empty_lines = _empty_lines_at_end(content, separator)
    if empty_lines and not body.to_series().tail(empty_lines).count():
        body = body.head(-empty_lines)
    columns = body.get_columns()
    if not is_all_data(columns[0], block):
        return None
    if not all(math.isfinite(cells.sum()) for cells in columns if cells.name in decimals):
        return None
    if mark == ",":
        # polars also takes a point for a decimal mark, though here it may mark thousands. So every
        # point in the file must be in the header or in a column of text.
        texts = [cells for cells in columns if cells.name not in decimals]
        points = sum("".join(row.cells).count(".") for row in top if row.index < block.start)
        points += sum(int(cells.str.count_matches(".", literal=True).sum()) for cells in texts)
        if points != count_byte(content, ord(".")):
            return None
    table = block.table(body, block.file_rows(body.height), read_as)
    table.conventions.add(f"decimal {mark}")
    return table


def _empty_lines_at_end(content: bytes, separator: str) -> int:
    """How many of the last lines hold nothing but separators."""
    tail = content[-10_000:]
    end_of_data = len(tail.rstrip(f"\r\n{separator}".encode()))
    lines = tail[end_of_data:].splitlines()
    return max(len(lines) - 1, 0)  # the first is only the end of the last row


def _decimal_columns(block: HeaderBlock, declared: Mark | None) -> tuple[set[str], Mark, str]:
    """The columns whose first cells prove a decimal mark, that mark, and what stands in gaps."""
    marks: list[Mark] = [declared] if declared else [".", ","]
    width = len(block.names)
    full_rows = (row.cells for row in block.first_rows if len(row.cells) == width)
    columns = zip(block.names, zip(*full_rows, strict=True), strict=False)
    decimals, gaps = set(), set[str]()
    for n, (name, cells) in enumerate(columns):
        distinct = set(cells)
        text = "\n".join(distinct - GAPS)
        proven = [mark for mark in marks if mark in text and SURE_DECIMAL[mark].search(text)]
        is_id = ID_NAME.fullmatch(" ".join(name.split()))
        may_be_ids = is_id or all(map(DOTTED.match, distinct - GAPS))
        # The first column stays text, since it shows what each row is.
        if n > 0 and proven and not may_be_ids and not WORD.search(text):
            marks = proven[:1]
            decimals.add(str(n))
            gaps |= distinct & GAPS
    return decimals, marks[0], max(gaps, default="NA")


def _read(
    content: bytes, separator: str, schema: dict[str, Any], skip: int = 0, **options: Any
) -> pl.DataFrame | None:
    # polars would unpack text that happens to start like a compressed file ("x^").
    prefix = b"\n" if content.startswith(b"x") else b""
    try:
        return pl.read_csv(
            prefix + content,
            has_header=False,
            skip_rows=len(prefix) + skip,
            separator=separator,
            schema=schema,
            missing_columns="insert",
            **options,
        )
    except pl.exceptions.PolarsError:
        return None
