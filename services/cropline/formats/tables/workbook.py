"""XLSX: from the chosen sheet to a grid of cells."""

from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.files import MemoryFile
from cropline.formats.archives import open_zip
from cropline.formats.tables.cells import RawTable, ReadAs, check_density, check_text
from cropline.formats.tables.layout import table_in_grid
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.workbook_parts import Sheet, SheetDetails, WorkbookParts
from cropline.limits import check_size
from cropline.methods.preparation.column_names import name_key
from cropline.phrases import quoted, quoted_cell

MOST_EMPTY_ROWS = 10_000  # above a table


def read_workbook(name: str, content: bytes, options: TableOptions) -> RawTable:
    try:
        with open_zip(MemoryFile(name, content)) as archive:
            archive.check_sizes()
            parts = WorkbookParts(name, archive)
            sheets, reader = parts.sheets(), fastexcel.read_excel(content)
            sheet, grid = _choose(name, reader, sheets, options.sheet)
            details = parts.details(sheet)
        empty_rows = _empty_rows(grid)
        grid = _as_displayed(name, reader, sheet, grid, details)
    except BadInput:
        raise
    except (fastexcel.FastExcelError, ParseError, LookupError, ValueError) as error:
        cause = quoted_cell(str(error).partition("\n")[0])
        raise BadInput(f"'{name}' is a damaged workbook ({cause}). Save it again.") from None
    names = [each.name for each in sheets]
    read_as: ReadAs = {"format": "xlsx", "sheet": sheet.name, "sheets": names}
    try:
        table = table_in_grid(
            f"{name}, sheet {sheet.name}", grid, options.header_row, read_as, empty_rows
        )
    except BadInput as error:
        others = [other for other in names if other != sheet.name]
        if options.sheet is not None or not others or type(error) is not BadInput:
            raise
        choices = [Choice(f"Read the sheet '{other}'", {"sheet": other}) for other in others[:20]]
        message = (
            f"{error} If the table is on another sheet, set the option 'sheet' to {quoted(others)}."
        )
        raise AmbiguousInput(message, Question("sheet", choices, with_file=True)) from None
    table.ambiguous_texts = details.ambiguous_texts
    if options.sheet is None and len(names) > 1:
        table.warnings.append(
            f"Sheet {quoted_cell(sheet.name)} was read. The option 'sheet' chooses among "
            f"{quoted(names)}."
        )
    for cells, what in (
        (details.errors, "errors such as #DIV/0!"),
        (details.uncalculated, "formulas that were never calculated (open and save the workbook)"),
    ):
        if cells:
            table.warnings.append(
                f"Cells with {what} were read as no value, such as {quoted(cells[:5])}."
            )
    return table


def _choose(
    name: str, reader: fastexcel.ExcelReader, sheets: list[Sheet], wanted: str | None
) -> tuple[Sheet, pl.DataFrame]:
    """The sheet to read, and its cells as text."""
    if wanted is not None:
        by_number = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        choices = by_number | {name_key(sheet.name): sheet for sheet in sheets}
        if (sheet := choices.get(name_key(wanted))) is None:
            names = quoted([sheet.name for sheet in sheets])
            raise BadInput(f"'{name}' has no sheet {quoted_cell(wanted)}. It has {names}.")
        return sheet, _load(name, reader, sheet, "string")
    # The first sheet that could hold a table: covers and notes have one column.
    seen = []
    for sheet in [sheet for sheet in sheets if sheet.visible] or sheets:
        grid = _load(name, reader, sheet, "string")
        if grid.width > 1 and grid.height > _empty_rows(grid) + 1:
            return sheet, grid
        seen.append((sheet, grid))
    return max(seen, key=lambda sheet_and_grid: sheet_and_grid[1].height)


def _load(
    name: str, reader: fastexcel.ExcelReader, sheet: Sheet, dtype: fastexcel.DType
) -> pl.DataFrame:
    """From the sheet's first row. Columns are named by their position in the sheet."""
    loaded = reader.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes=dtype)
    check_size(name, loaded.height, loaded.width)
    grid = pl.DataFrame(loaded)
    grid.columns = [str(column.absolute_index) for column in loaded.selected_columns]
    return grid


def _empty_rows(grid: pl.DataFrame) -> int:
    """How many rows are above the first cell that holds anything."""
    if not grid.width:
        return 0
    filled = grid.head(MOST_EMPTY_ROWS).select(pl.any_horizontal(pl.all().is_not_null()))
    return int(filled.to_numpy().argmax())


def _as_displayed(
    name: str,
    reader: fastexcel.ExcelReader,
    sheet: Sheet,
    grid: pl.DataFrame,
    details: SheetDetails,
) -> pl.DataFrame:
    """The cells as the sheet shows them, where the loader's text differs from that."""
    check_density(name, grid.height, grid.width, sum(cells.count() for cells in grid))
    check_text(name, grid.get_columns())
    grid = grid.select(
        # Every date comes with a time, and every time of day with a date.
        pl.all().str.replace(r"^(?:1899-12-31 ([0-9:.]+)|([0-9-]{10}) 00:00:00)$", "${1}${2}")
    )
    if details.has_long_decimals:
        # As text, numbers are rounded to nine decimals.
        columns = []
        for text, exact in zip(grid, _load(name, reader, sheet, "float"), strict=True):
            rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
            columns.append(exact.cast(pl.String).zip_with(rounded, text) if rounded.any() else text)
        grid = pl.DataFrame(columns)
    return _with_merged_cells(grid, details.merged)


def _with_merged_cells(grid: pl.DataFrame, merged: list[str]) -> pl.DataFrame:
    """Copy a cell that is merged downwards, such as a genotype over its plots, to each row."""
    spans: dict[str, list[tuple[int, int]]] = {}
    for area in merged:
        (top, column), (bottom, _) = map(xl_cell_to_rowcol, area.split(":"))
        if top < bottom and top < grid.height and str(column) in grid.schema:
            spans.setdefault(str(column), []).append((top, bottom))
    for name, pairs in spans.items():
        tops, bottoms = np.array(sorted(pairs)).T
        rows = np.arange(grid.height)
        span = np.searchsorted(tops, rows, side="right") - 1
        source = np.where((span >= 0) & (rows <= bottoms[span]), tops[span], rows)
        grid = grid.with_columns(grid[name].fill_null(grid[name].gather(source)))
    return grid
