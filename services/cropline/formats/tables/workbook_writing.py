"""XLSX out. Text is written as text, which a spreadsheet never evaluates."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter
from xlsxwriter.worksheet import Worksheet

from cropline.errors import BadInput

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_575, 16_384, 32_767
LONGEST_INTEGER = 10**15  # a spreadsheet would round a longer id
# Earlier days are off by one in Excel, which takes 1900 for a leap year.
FIRST_DAY = date(1900, 3, 1)
DATE_FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss"}


class _Unrounded(float):
    """XlsxWriter formats numbers to 16 digits, and a float may need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


def write_workbook(names: list[str], columns: Sequence[pl.Series], stream: BinaryIO) -> None:
    _check_fit(columns)
    options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    with xlsxwriter.Workbook(stream, options) as workbook:
        sheet = workbook.add_worksheet("table")
        sheet.freeze_panes(1, 0)
        bold = workbook.add_format({"bold": True})
        dates = {kind: workbook.add_format({"num_format": f}) for kind, f in DATE_FORMATS.items()}
        styles = [dates.get(type(cells.dtype)) for cells in columns]
        for column, (name, cells) in enumerate(zip(names, columns, strict=True)):
            least = 19 if cells.dtype == pl.Datetime else 11
            sheet.set_column(column, column, min(max(len(name) + 2, least), 40))
            sheet.write_string(0, column, name, bold)
        for row, values in enumerate(pl.DataFrame(columns).iter_rows(), 1):
            for column, value in enumerate(values):
                if value is not None:
                    _write_cell(sheet, row, column, value, styles[column])


def _write_cell(sheet: Worksheet, row: int, column: int, value: Any, style: Any) -> None:
    if isinstance(value, float):
        sheet.write_number(row, column, _Unrounded(value))
    elif isinstance(value, str) or _would_change(value):
        sheet.write_string(row, column, str(value))
    else:
        sheet.write(row, column, value, style)


def _would_change(value: Any) -> bool:
    """Whether a spreadsheet would alter the value, so that it must be written as text."""
    if isinstance(value, date):
        return (value.date() if isinstance(value, datetime) else value) < FIRST_DAY
    return isinstance(value, int) and abs(value) >= LONGEST_INTEGER


def _check_fit(columns: Sequence[pl.Series]) -> None:
    height = len(columns[0]) if columns else 0
    long_text = any(
        (cells.str.len_chars() > MAX_CHARACTERS).any()
        for cells in columns
        if cells.dtype == pl.String
    )
    if height > MAX_ROWS or len(columns) > MAX_COLUMNS or long_text:
        raise BadInput(
            f"This table does not fit a sheet, which holds {MAX_ROWS:,} rows, {MAX_COLUMNS:,} "
            f"columns and {MAX_CHARACTERS:,} characters in a cell. Ask for CSV or Parquet."
        )
