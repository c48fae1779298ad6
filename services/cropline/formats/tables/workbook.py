"""XLSX: from the chosen sheet to a grid of cells."""

from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import fastexcel
import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.files import MemoryFile
from cropline.formats.archives import open_zip
from cropline.formats.tables.cells import RawTable
from cropline.formats.tables.layout import table_in_grid
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.schema import name_key
from cropline.formats.tables.workbook_survey import Sheet, Survey, Surveyor, position
from cropline.phrases import quoted, shown


def read_workbook(name: str, content: bytes, options: TableOptions) -> RawTable:
    try:
        with open_zip(MemoryFile(name, content)) as archive:
            surveyor = Surveyor(name, archive)
            sheet, survey = _choose(name, surveyor, options.sheet)
            archive.check_sizes()
        grid = _grid(content, sheet, survey)
    except BadInput:
        raise
    except (fastexcel.FastExcelError, ParseError, ExpatError, LookupError, ValueError) as error:
        cause = shown(str(error).partition("\n")[0])
        raise BadInput(f"'{name}' is a damaged workbook ({cause}). Save it again.") from None
    names = [each.name for each in surveyor.sheets]
    table = table_in_grid(
        f"{name}, sheet {sheet.name}",
        grid,
        options.header_row,
        {"format": "xlsx", "sheet": sheet.name, "sheets": names},
        empty_rows=min(survey.first_row, 10_000),
    )
    table.typed_doubts = survey.typed_doubts
    if options.sheet is None and len(names) > 1:
        table.warnings.append(
            f"Sheet {shown(sheet.name)} was read. The option 'sheet' chooses among {quoted(names)}."
        )
    for cells, what in (
        (survey.errors, "errors such as #DIV/0!"),
        (survey.uncalculated, "formulas that were never calculated (open and save the workbook)"),
    ):
        if cells:
            table.warnings.append(
                f"Cells with {what} were read as no value, such as {quoted(cells[:5])}."
            )
    return table


def _choose(name: str, surveyor: Surveyor, wanted: str | None) -> tuple[Sheet, Survey]:
    sheets = surveyor.sheets
    if wanted is not None:
        by_number = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        choices = by_number | {name_key(sheet.name): sheet for sheet in sheets}
        if (sheet := choices.get(name_key(wanted))) is None:
            names = quoted([sheet.name for sheet in sheets])
            raise BadInput(f"'{name}' has no sheet {shown(wanted)}. It has {names}.")
        return sheet, surveyor.survey(sheet)
    # The first sheet that could hold a table: covers and notes have one column.
    seen = []
    for sheet in [sheet for sheet in sheets if sheet.visible] or sheets:
        survey = surveyor.survey(sheet)
        if survey.rows > survey.first_row and survey.columns > survey.first_column:
            return sheet, survey
        seen.append((sheet, survey))
    return max(seen, key=lambda pair: pair[1].rows)


def _grid(content: bytes, sheet: Sheet, survey: Survey) -> pl.DataFrame:
    if not survey.rows:
        return pl.DataFrame()
    reader = fastexcel.read_excel(content)

    def load(dtype: fastexcel.DType) -> pl.DataFrame:
        loaded = reader.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes=dtype)
        names = [str(column.absolute_index) for column in loaded.selected_columns]
        frame = pl.DataFrame(loaded)
        frame.columns = names
        return frame

    grid = load("string").select(
        # Every date comes with a time, and every time of day with a date.
        pl.all().str.replace(r"^(?:1899-12-31 ([0-9:.]+)|([0-9-]{10}) 00:00:00)$", "${1}${2}")
    )
    if survey.has_long_decimals:
        # As text, numbers are rounded to nine decimals.
        columns = []
        for text, exact in zip(grid, load("float"), strict=True):
            rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
            columns.append(exact.cast(pl.String).zip_with(rounded, text) if rounded.any() else text)
        grid = pl.DataFrame(columns)
    return _with_merged_cells(grid, survey.merged)


def _with_merged_cells(grid: pl.DataFrame, merged: list[str]) -> pl.DataFrame:
    """A genotype merged down over its plots belongs to each of them."""
    spans: dict[str, list[tuple[int, int]]] = {}
    for area in merged:
        (top, column), (bottom, _) = map(position, area.split(":"))
        if top < bottom and top <= grid.height and str(column - 1) in grid.schema:
            spans.setdefault(str(column - 1), []).append((top - 1, bottom - 1))
    for name, pairs in spans.items():
        tops, bottoms = np.array(sorted(pairs)).T
        rows = np.arange(grid.height)
        span = np.searchsorted(tops, rows, side="right") - 1
        source = np.where((span >= 0) & (rows <= bottoms[span]), tops[span], rows)
        grid = grid.with_columns(grid[name].fill_null(grid[name].gather(source)))
    return grid
