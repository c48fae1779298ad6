"""From columns of text to typed columns. A column changes type only if every cell does."""

import re
from collections.abc import Sequence

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables import dates, numbers
from cropline.formats.tables.cells import ColumnReading, RawTable, blanked, named_table
from cropline.formats.tables.numeric_labels import are_numeric_labels
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.spellings import (
    FAILED_VALUE,
    FORMULA_START,
    NO_VALUE,
    without_codes,
)
from cropline.methods.preparation.column_names import name_key
from cropline.methods.preparation.ids import RARE_CHARACTER
from cropline.phrases import quoted, quoted_cell

SAMPLED_CELLS = 50
NUMBER_LIKE = re.compile(r"[-−–+<>~≈$€£ ]*[.,]?\d")
ABSENT = NO_VALUE | FAILED_VALUE
BOOLEANS = ("true", "false")
SPREADSHEET_DAYS = (25_569, 60_000)  # 1970 to 2064, as a spreadsheet counts days
# What R and Python write for no value. In a text column they are kept, and the sender is told.
MAYBE_MISSING = r"^(?:NA|#?N/A|NaN|nan|NULL|null)$"
UNTIDY = f"^$|^[ '=]| $|{RARE_CHARACTER}"


def read_values(table: RawTable, options: TableOptions) -> list[ColumnReading]:
    """Decide each column's type. The series are still named by their positions."""
    return _Reader(table, options).read()


class _Reader:
    def __init__(self, table: RawTable, options: TableOptions) -> None:
        self.table = table
        self.options = options
        self.format = table.read_as["format"]
        self.text_columns = self._chosen("text_columns", options.text_columns)
        self.number_columns = self._chosen("number_columns", options.number_columns)
        self.conventions: set[str] = set()
        self.is_second_pass = False

    def read(self) -> list[ColumnReading]:
        """Read each column alone, and then the ambiguous ones again, with what the rest proved."""
        columns = [self._without_codes(cells) for cells in self.table.columns]
        readings = [self._column(cells) for cells in columns]
        self.conventions.update(
            self.table.conventions, *(reading.conventions for reading in readings)
        )
        between_commas = self.table.read_as.get("separator", ",") == ","
        if between_commas and not self.conventions & {"decimal ,", "thousands ."}:
            self.conventions.add("decimal .")
        self.is_second_pass = True
        for index, cells in enumerate(columns):
            if readings[index].is_ambiguous:
                readings[index] = self._column(cells)
            # Again, since a code may be spelt in several ways: -9999 and -9999,0.
            readings[index].values = self._without_codes(readings[index].values)
        return readings

    def _chosen(self, option: str, names: Sequence[str]) -> set[str]:
        """The positional names of the columns that an option lists."""
        if not names:
            return set()
        exact = {name: position for position, name in self.table.names.items()}
        spellings = {name_key(name): position for name, position in exact.items()}
        if unknown := [name for name in names if name_key(name) not in spellings]:
            raise BadInput(
                f"'{option}' names {quoted_cell(unknown[0])}, but the table has no such column. "
                f"It has {quoted(list(exact))}."
            )
        return {exact.get(name, spellings[name_key(name)]) for name in names}

    def _without_codes(self, cells: pl.Series) -> pl.Series:
        return without_codes(cells, self.options.missing) if self.options.missing else cells

    def _column(self, cells: pl.Series) -> ColumnReading:
        if cells.name in self.text_columns:
            return ColumnReading(self._tidy(cells.cast(pl.String)))
        if self.format == "parquet":
            return self._parquet_column(cells)
        if cells.dtype != pl.String:
            return ColumnReading(cells, warnings=self._day_number_warnings(cells))
        reading = self._fast_path(cells)
        if reading is None:
            untidy = cells
            cells = self._tidy(untidy)
            if cells is not untidy:
                reading = self._fast_path(cells)
        if reading is None:
            reading = self._general_path(cells)
        return self._as_labels(cells, reading) or reading

    def _as_labels(self, cells: pl.Series, typed: ColumnReading) -> ColumnReading | None:
        """The column as text, if its type would make two cells equal, or a name a date."""
        if typed.values.dtype == pl.Date or typed.meant_as == "date":
            return dates.may_be_names(cells, self.table, self.options.date_order)
        may_lose = typed.values.dtype == pl.Float64 or typed.values.count() < cells.count()
        if not typed.values.dtype.is_numeric() or not may_lose or cells.name in self.number_columns:
            return None
        if not are_numeric_labels(cells):
            return None
        gaps = cells.str.to_lowercase().is_in(list(NO_VALUE))
        return ColumnReading(
            blanked(cells, gaps), conventions=typed.conventions, mostly_numbers=True
        )

    def _fast_path(self, cells: pl.Series) -> ColumnReading | None:
        """Read a column as programs write them. None leaves it to `_general_path`."""
        if not cells.count():
            return ColumnReading(cells.cast(pl.Float64))
        first = cells[0] or cells.drop_nulls()[0]
        if not self.options.date_order and (days := dates.plain_dates(cells, first)) is not None:
            return ColumnReading(days)
        plain = numbers.plain_numbers(cells, first)
        if plain is None or (plain.may_be_ids and self._as_ids(cells, first)):
            return None
        mark = plain.mark
        reading = ColumnReading(plain.values, warnings=self._day_number_warnings(plain.values))
        # In a format that stores numbers a point is a decimal point, unless it was typed as text.
        if mark is None or (mark == "." and self.table.ambiguous_texts == []):
            return reading
        if self.options.decimal:
            return reading if mark == self.options.decimal else None
        if plain.is_proven:
            reading.conventions.add(f"decimal {mark}")
        elif not self.is_second_pass:
            reading.is_ambiguous = True
        elif f"decimal {mark}" not in self.conventions or f"thousands {mark}" in self.conventions:
            return None
        return reading

    def _general_path(self, cells: pl.Series) -> ColumnReading:
        """Read a column as people type them: with gaps, stray words and any spelling."""
        filled = cells.drop_nulls()
        sample = filled.gather_every(len(filled) // SAMPLED_CELLS + 1).to_list()
        words = [cell for cell in map(str.lower, sample) if cell not in ABSENT]
        if words and not any(
            NUMBER_LIKE.match(w) or w in BOOLEANS or dates.DATE_LIKE.match(w) for w in words
        ):
            return self._with_na_warning(ColumnReading(cells))

        lower = cells.str.to_lowercase()
        present = blanked(cells, lower.is_in(list(ABSENT)))
        if not present.count() and lower.drop_nulls().is_in(["nan", "null", "#n/a"]).all():
            return ColumnReading(present.cast(pl.Float64))
        reading = (self._typed(present, words) if present.count() else None) or ColumnReading(cells)
        if reading.values.dtype == pl.String:
            reading.values = cells
            return self._with_na_warning(reading)
        if (failed := lower.is_in(list(FAILED_VALUE))).any():
            reading.warnings.append(
                f"Column '{self.table.name_of(cells)}' has "
                f"{self.table.quote_cells(cells, failed)}, read as no value. To keep such cells, "
                "name the column in 'text_columns'."
            )
        return reading

    def _typed(self, cells: pl.Series, sample: list[str]) -> ColumnReading | None:
        if all(word in BOOLEANS for word in sample):
            lower = cells.str.to_lowercase()
            if lower.is_in(BOOLEANS).all():
                return ColumnReading(lower == "true")
        may_be_dates = not sample or any(map(dates.DATE_LIKE.match, sample))
        if may_be_dates and (found := self._dates(cells)):
            return found
        decimal = self.options.decimal
        if (as_text := self.table.ambiguous_texts) is not None:
            stored_as_number = cells.str.contains(numbers.AMBIGUOUS["."]) & ~cells.is_in(as_text)
            if stored_as_number.any():
                decimal = "."
        reading = numbers.read_numbers(cells, self.table, decimal, self.conventions)
        if reading is None:
            return None
        return self._as_ids(cells, cells[0] or "") or reading

    def _dates(self, cells: pl.Series) -> ColumnReading | None:
        return dates.read_dates(cells, self.table, self.options.date_order, self.conventions)

    def _as_ids(self, cells: pl.Series, first: str) -> ColumnReading | None:
        if cells.name in self.number_columns:
            return None
        return numbers.as_ids(cells, first, self.table)

    def _day_number_warnings(self, values: pl.Series) -> list[str]:
        """A warning if a column called "date" seems to hold a spreadsheet's day numbers."""
        name = self.table.name_of(values)
        if name_key(name) != "date" or not values.cast(float).is_between(*SPREADSHEET_DAYS).all():
            return []
        return [
            f"Column '{name}' was read as numbers, such as {values.drop_nulls()[0]}. If these are "
            "a spreadsheet's day numbers, format them as dates and save the file again."
        ]

    def _parquet_column(self, cells: pl.Series) -> ColumnReading:
        """Parquet's types stand, except for dates, which many programs leave as text."""
        is_text = cells.dtype == pl.String and cells.count()
        if is_text and dates.DATE_LIKE.match(cells.drop_nulls()[0]):
            reading = self._dates(cells) or ColumnReading(cells)
            return self._as_labels(cells, reading) or reading
        return ColumnReading(cells)

    def _tidy(self, cells: pl.Series) -> pl.Series:
        """Trimmed, also of the NULs of fixed-width exports, and null where nothing is left."""
        if not cells.str.contains(UNTIDY).any():
            return cells
        text = pl.first().str.strip_chars().str.strip_chars("\0\ufeff\u200b ").str.normalize("NFC")
        if self.format == "csv":
            text = text.str.replace(r'^="([0-9]+)"$', "${1}")  # keeps 007 from Excel
            text = text.str.replace(f"^'({FORMULA_START})", "${1}")
        cells = cells.to_frame().select(text).to_series()
        return blanked(cells, cells == "")

    def _with_na_warning(self, reading: ColumnReading) -> ColumnReading:
        """The reading, with a warning if its text includes such cells as NA."""
        cells = reading.values
        if not reading.meant_as and (kept := cells.str.contains(MAYBE_MISSING)).any():
            reading.warnings.append(
                f"Text column '{self.table.name_of(cells)}' has "
                f"{self.table.quote_cells(cells, kept, 1)}, kept as text. If it means no value, "
                "name it in the option 'missing'."
            )
        return reading


def read_again(name: str, cells: pl.Series) -> pl.Series:
    """Decide anew the type of a column of text, as after some of its cells have been removed."""
    # As from a file whose conventions are unknown, so that 1.234 stays ambiguous.
    table = named_table([cells], [name], {"format": "csv", "separator": ";"})
    return read_values(table, TableOptions())[0].values.alias("")
