"""The top of a table: its header, below any titles and above any units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.cells import RawTable, ReadAs, named_table
from cropline.formats.tables.dates import DATE_LIKE
from cropline.formats.tables.spellings import NO_VALUE
from cropline.phrases import quoted_cell

SPACES = " \t\r\n\0\x1a\u00a0\u3000\ufeff"  # DOS programs end a file with \x1a
TOP_ROWS = 60  # a header further down needs `header_row`
NUMBER = re.compile(r"[-−+]?[.,]?\d[\d.,' \u00a0\u202f]*(?:[eE][-+]?\d+)?")
PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
YEAR = re.compile(r"(?:19|20)[0-9]{2}")
UNIT = re.compile(
    r"[(\[].*[)\]]|[-%‰]|(?:[°º] ?[CFNSEW]?d?|deg(?:rees?)? ?[CF]?|[kmnµμcd]?(?:[gmlLt]|mol)"
    r"|[hkM]?Pa|[kM]?[JW]|K|ha|lbs?|bu|in|ft|s|h|d|days?|ppm|px|pixels?|units?)"
    r"(?:\^?[23²³])?(?:[/ ·][\w^²³⁻¹/ ·-]{1,12})?"
)


@dataclass(frozen=True)
class TextRow:
    """A row's trimmed cells, and its index in the file, from 0."""

    index: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def __str__(self) -> str:
        return f"{self.index + 1} ({quoted_cell(', '.join(self.filled[:20]))})"


@dataclass(frozen=True)
class HeaderBlock:
    """What the top of a file says about its table: the column names, and where the data begins."""

    names: list[str]
    header_row: int  # from 1; 0 if there is none
    first_rows: list[TextRow]  # of data
    start: int  # the index of the row where the data may begin
    warnings: list[str]

    def file_rows(self, height: int) -> pl.Series:
        return pl.int_range(self.start + 1, self.start + 1 + height, eager=True)

    def table(self, body: pl.DataFrame, file_rows: pl.Series, read_as: ReadAs) -> RawTable:
        read_as = read_as | {"header_row": self.header_row}
        table = named_table(body.get_columns(), self.names, read_as)
        table.warnings = self.warnings + table.warnings
        table.file_rows = file_rows
        return table


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date."""
    return bool(NUMBER.fullmatch(cell) or DATE_LIKE.match(cell))


def filled_rows(rows: Sequence[Sequence[str | None]]) -> list[TextRow]:
    cleaned = (
        TextRow(i, [c.strip(SPACES) if c else "" for c in row]) for i, row in enumerate(rows)
    )
    return [row for row in cleaned if any(row.cells)]


def find_header(name: str, top: list[TextRow], header_row: int | None) -> TextRow | None:
    """The row of column names among the first filled rows; None if the sender says it has none."""
    if not top:
        raise BadInput(f"'{name}' is empty: it has no cells. Check that it was saved.")
    if header_row == 0:
        return None
    if header_row is not None:
        if chosen := [row for row in top if row.index == header_row - 1]:
            return chosen[0]
        raise BadInput(f"'header_row' is {header_row}, but that row of '{name}' is empty.")
    at = _likeliest_header(top)
    header, below = top[at], top[at + 1 :]
    only_values = all(map(is_value, header.filled)) and header.cells[0]
    if only_values or (_holds_measurements(header) and not _differs_from_data(header, below)):
        holds = "only values" if only_values else "mostly numbers"
        raise BadInput(
            f"'{name}' has no column names: row {header} holds {holds}. Add a header, or "
            f"send header_row=0 to number the columns, or header_row={header.index + 1} if these "
            "are their names."
        )
    return header


def _likeliest_header(top: list[TextRow]) -> int:
    """The position in `top` of the first row that is wide enough, or of a better one below it."""
    widths = [len(row.cells) - row.cells.count("") for row in top]
    usual = median_high(widths)
    # Titles are narrow. A header may be too, where it leaves a first column unnamed.
    at = next(
        i for i, row in enumerate(top) if 2 * widths[i] > usual or _has_unnamed_index(row, usual)
    )
    for below in range(at + 1, len(top) - 1):
        if _is_better_header(top, widths, at, below):
            at = below
        elif widths[below] > 2 and widths[below] >= widths[at]:
            break
    return at


def read_header_block(top: list[TextRow], header: TextRow | None, width: int) -> HeaderBlock:
    warnings = []
    start = header_row = header.index + 1 if header else 0
    names = header.cells if header else [f"column_{n + 1}" for n in range(width)]
    if above := [row for row in top if row.index < start - 1]:
        warnings.append(
            f"The column names were taken from row {start}, and what is above was left out, from "
            f"row {above[0]} on. The option 'header_row' chooses another row."
        )
    if header and 2 * sum(map(is_value, header.filled)) >= len(header.filled):
        warnings.append(
            f"Row {header} was taken for the column names. If it is data, add a header or send "
            "header_row=0."
        )
    below = [row for row in top if row.index >= start]
    if header and len(below) > 1 and _holds_units(below[0], below[1]):
        warnings.append(f"Row {below[0]} holds units, and was left out.")
        start = below.pop(0).index + 1
    return HeaderBlock((names + [""] * width)[:width], header_row, below, start, warnings)


def _has_unnamed_index(row: TextRow, usual: int) -> bool:
    """Whether the row heads one column beside an unnamed index, as pandas writes a series."""
    return usual == 2 and not row.cells[0] and len(row.cells) == 2


def _holds_measurements(row: TextRow) -> bool:
    """Whether the row is mostly numbers that are unlikely to name columns.

    Numbers that do are years, or run in order as wavelengths, doses and days do.
    """
    numbers = [cell.replace(",", ".") for cell in row.filled if PLAIN_NUMBER.fullmatch(cell)]
    if 2 * len(numbers) < len(row.filled):
        return False
    values = [float(number) for number in numbers if not YEAR.fullmatch(number)]
    # One series may be repeated for several traits.
    series = list(dict.fromkeys(values))
    return series not in (sorted(series), sorted(series, reverse=True))


def _differs_from_data(row: TextRow, below: list[TextRow]) -> bool:
    """Whether a row of whole numbers, such as bands or plots, still looks like a header.

    It does if most numbers below them have decimals, or if its first cell is a word above values,
    as "date" is.
    """
    if not below or not all(cell.isdigit() for cell in row.filled if is_value(cell)):
        return False
    pairs = [pair for other in below for pair in zip(row.cells, other.cells, strict=False)]
    numbers = [cell for name, cell in pairs if name.isdigit() and is_value(cell)]
    if 2 * sum(cell.lstrip("-").isdigit() for cell in numbers) < len(numbers):
        return True
    first = TextRow(row.index, row.cells[:1])
    return is_words(first) and all(heads_values(first, other) for other in below)


def _is_better_header(top: list[TextRow], widths: list[int], at: int, below: int) -> bool:
    """Whether `below` is the header, and `at` a title, an export's details or column groups."""
    row = top[below]
    if widths[below] < widths[at] or not is_words(row):
        return False
    over_values = heads_values(row, top[below + 1])
    first = top[at].filled[0]
    if widths[below] == widths[at]:
        is_detail = widths[at] <= 2 and (first.endswith(":") or first.startswith("# "))
        is_groups = below == at + 1 and 2 * len(set(top[at].filled)) <= len(set(row.filled))
        is_title = widths[at] == 1 and " " in first and row.index > top[at].index + 1
        return over_values and (is_detail or is_groups or (is_title and below == at + 1))
    if max(widths[at:below]) >= widths[below] or (below > at + 1 and widths[at] > 2):
        return False
    return over_values or (row.index > top[below - 1].index + 1 and bool(top[at].cells[0]))


def is_words(row: TextRow) -> bool:
    return not any(cell.lower() in NO_VALUE or is_value(cell) for cell in row.filled)


def heads_values(row: TextRow, next_row: TextRow) -> bool:
    """Whether some filled cell of `row` has a number or a date below it."""
    return any(a and is_value(b) for a, b in zip(row.cells, next_row.cells, strict=False))


def _holds_units(row: TextRow, next_row: TextRow) -> bool:
    if not all(map(UNIT.fullmatch, row.filled)):
        return False
    # Beside a treatment called "h", a dash is a missing value.
    units = [cell.strip("-") for cell in row.cells]
    return heads_values(TextRow(row.index, units) if any(units) else row, next_row)
