"""The one table writer. No text that it writes can run as a formula."""

import codecs
import io
import math
from collections.abc import Iterator
from typing import Literal

import polars as pl

from cropline.formats.tables.cells import blanked
from cropline.formats.tables.spellings import FORMULA_START

TableFormat = Literal["csv", "json", "parquet", "xlsx"]

CELLS_PER_PIECE = 500_000
SIGNED_NUMBER = r"^[-+][0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?$"


def write_table(frame: pl.DataFrame, table_format: TableFormat) -> bytes:
    return b"".join(table_pieces(frame, table_format))


def table_pieces(frame: pl.DataFrame, table_format: TableFormat) -> Iterator[bytes]:
    """The file in pieces, to save memory: text is several times the size of its table."""
    content = io.BytesIO()
    if table_format == "parquet":
        # zstd takes as long as parsing the same table from CSV.
        frame.write_parquet(content, compression="snappy", statistics=False)
    elif table_format == "xlsx":
        # Imported here, since workers write only Parquet.
        from cropline.formats.tables.workbook_writing import write_workbook

        write_workbook(frame.columns, flat_columns(frame), content)
    else:
        return _json(frame) if table_format == "json" else _csv(frame)
    return iter([content.getvalue()])


def _slices(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return frame.iter_slices(max(CELLS_PER_PIECE // max(frame.width, 1), 1))


def _json(frame: pl.DataFrame) -> Iterator[bytes]:
    yield b'{"rows":['
    for number, rows in enumerate(_slices(frame)):
        yield (b"," if number else b"") + rows.write_json()[1:-1].encode()
    yield b"]}"


def _csv(frame: pl.DataFrame) -> Iterator[bytes]:
    if not frame.width:
        return
    # With one column there is no comma to show that a semicolon is only text.
    quoting: Literal["non_numeric", "necessary"] = "necessary" if frame.width > 1 else "non_numeric"
    names, columns = _escape_formulas(pl.Series(frame.columns)), flat_columns(frame)
    texts = [names, *(cells for cells in columns if cells.dtype == pl.String)]
    is_beyond_ascii = any((text.str.len_bytes() != text.str.len_chars()).any() for text in texts)
    safe = [_escape_formulas(cells) if cells.dtype == pl.String else cells for cells in columns]
    frame = pl.DataFrame([cells.alias(name) for cells, name in zip(safe, names, strict=True)])
    header = frame.clear().write_csv(quote_style=quoting).encode()
    # Without the byte-order mark, Excel reads UTF-8 as the local code page.
    yield codecs.BOM_UTF8 + header if is_beyond_ascii else header
    for rows in _slices(frame):
        content = io.BytesIO()
        rows.write_csv(content, include_header=False, quote_style=quoting)
        yield content.getvalue()


def _escape_formulas(text: pl.Series) -> pl.Series:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    risky = text.str.contains(f"^{FORMULA_START}")
    if not risky.any():
        return text
    risky &= ~text.str.contains(SIGNED_NUMBER)
    return ("'" + text).zip_with(risky.fill_null(False), text)


def flat_columns(frame: pl.DataFrame) -> list[pl.Series]:
    # Named by position, since polars takes a name such as ^a$ for a pattern.
    return [_flat(cells.alias(str(n))) for n, cells in enumerate(frame.get_columns())]


def _flat(cells: pl.Series) -> pl.Series:
    """As numbers, dates, booleans or text, with no NaN or infinity."""
    dtype = cells.dtype
    if dtype.is_float():
        return cells if math.isfinite(cells.sum()) else blanked(cells, ~cells.is_finite())
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Datetime):
        return cells
    if isinstance(dtype, pl.List | pl.Array):
        return cells.cast(pl.List(pl.String)).list.join(";")
    return cells.dt.to_string("iso") if dtype == pl.Duration else cells.cast(pl.String)
