"""CSV that follows RFC 4180, which polars can read. It misreads some files that do not."""

import math
import re
from typing import Any

import numpy as np
import polars as pl

from cropline.formats.tables.cells import RawTable, ReadAs
from cropline.formats.tables.header import Heading, TextRow
from cropline.formats.tables.layout import is_all_data
from cropline.formats.tables.numbers import DOUBT
from cropline.formats.tables.numeric_labels import DOTTED, ID_NAME
from cropline.formats.tables.options import Mark
from cropline.formats.tables.scanning import count_byte, find_byte

NEWLINE, RETURN, QUOTE = b'\n\r"'
GAPS = {"NA", "NaN", "nan", "N/A", "#N/A", "n/a", "NULL", "null", ".", "-"}
SURE_DECIMAL = {
    mark: re.compile(rf"(?m)^(?!{doubt})-?[0-9]+[{mark}][0-9]+$") for mark, doubt in DOUBT.items()
}
WORD = re.compile(r"[^-+.,0-9eE\n]")


def is_regular(content: bytes, separator: str) -> bool:
    """Whether each carriage return ends a line, and each quotation mark a cell or another mark."""
    data = np.frombuffer(content, np.uint8)
    for returns in find_byte(content, RETURN):
        if (data.take(returns + 1, mode="clip") != NEWLINE).any():
            return False
    borders = np.zeros(256, bool)
    borders[[NEWLINE, RETURN, QUOTE, ord(separator)]] = True
    inside = 0
    for quotes in find_byte(content, QUOTE):
        # At either end of the file, clipping gives the mark itself.
        beside = np.concatenate([quotes[inside::2] - 1, quotes[1 - inside :: 2] + 1])
        if not borders.take(data.take(beside, mode="clip")).all():
            return False
        inside = (inside + len(quotes)) % 2
    return not inside


def read_grid(content: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """Every cell as text. None if some row is longer than `width`."""
    return _read(content, separator, dict.fromkeys(map(str, range(width)), pl.String()))


def read_plain_table(
    content: bytes, top: list[TextRow], heading: Heading, declared: Mark | None, read_as: ReadAs
) -> RawTable | None:
    """The table as a program writes it, with its columns of decimals parsed as they are read.

    That takes half the time and memory of going through text. None if anything is out of the
    ordinary: the text is then needed, to judge it and to quote it.
    """
    separator, rows = str(read_as["separator"]), heading.first_rows
    if not rows or rows[-1].index != heading.start + len(rows) - 1:
        return None
    decimals, mark, gap = _decimal_columns(heading, declared)
    if not decimals or mark == separator or not all(row.cells[0] for row in rows):
        return None
    schema = {
        name: pl.Float64() if name in decimals else pl.String()
        for name in map(str, range(len(heading.names)))
    }
    gaps = dict.fromkeys(decimals, gap)
    body = _read(
        content, separator, schema, heading.start, decimal_comma=mark == ",", null_values=gaps
    )
    if body is None:
        return None
    tail = content[-10_000:]
    empty_lines = len(tail[len(tail.rstrip(f"\r\n{separator}".encode())) :].splitlines()[1:])
    if empty_lines and not body.to_series().tail(empty_lines).count():
        body = body.head(-empty_lines)
    columns = body.get_columns()
    if not is_all_data(columns[0], heading):
        return None
    if not all(math.isfinite(cells.sum()) for cells in columns if cells.name in decimals):
        return None
    if mark == ",":
        # polars takes a point too, which here may mark thousands. So all must be elsewhere.
        texts = [cells for cells in columns if cells.name not in decimals]
        points = sum("".join(row.cells).count(".") for row in top if row.index < heading.start)
        points += sum(int(cells.str.count_matches(".", literal=True).sum()) for cells in texts)
        if points != count_byte(content, ord(".")):
            return None
    table = heading.table(body, heading.file_rows(body.height), read_as)
    table.habits.add(f"decimal {mark}")
    return table


def _decimal_columns(heading: Heading, declared: Mark | None) -> tuple[set[str], Mark, str]:
    """The columns whose first cells prove a decimal mark, that mark, and what stands in gaps."""
    marks: list[Mark] = [declared] if declared else [".", ","]
    width = len(heading.names)
    full_rows = (row.cells for row in heading.first_rows if len(row.cells) == width)
    columns = zip(heading.names, zip(*full_rows, strict=True), strict=False)
    decimals, gaps = set(), set[str]()
    for n, (name, cells) in enumerate(columns):
        distinct = set(cells)
        text = "\n".join(distinct - GAPS)
        proven = [mark for mark in marks if mark in text and SURE_DECIMAL[mark].search(text)]
        is_id = ID_NAME.fullmatch(" ".join(name.split()))
        may_be_ids = is_id or all(map(DOTTED.match, distinct - GAPS))
        # The first column stays text, since it shows what each row is.
        if n and proven and not may_be_ids and not WORD.search(text):
            marks = proven[:1]
            decimals.add(str(n))
            gaps |= distinct & GAPS
    return decimals, marks[0], max(gaps, default="NA")


def _read(
    content: bytes, separator: str, schema: dict[str, Any], skip: int = 0, **options: Any
) -> pl.DataFrame | None:
    # polars would unpack text that happens to start like a compressed file ("x^").
    guard = b"\n" if content.startswith(b"x") else b""
    try:
        return pl.read_csv(
            guard + content,
            has_header=False,
            skip_rows=len(guard) + skip,
            separator=separator,
            schema=schema,
            missing_columns="insert",
            **options,
        )
    except pl.exceptions.PolarsError:
        return None
