"""One of the two tables, made ready to join."""

from collections.abc import Sequence

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.schema import ColumnSchema, TableSchema
from cropline.formats.tables.spellings import without_codes
from cropline.formats.tables.values import read_again
from cropline.methods.preparation.dates import as_dates
from cropline.methods.preparation.ids import id_keys, unnamed
from cropline.phrases import shown

# For sentences, as in "the first table".
IN_WORDS = {"left": "first", "right": "second", "dataset": "plot", "field_book": "field book"}


class Side:
    def __init__(self, label: str, frame: pl.DataFrame, schema: TableSchema) -> None:
        self.label = label
        self.in_words = IN_WORDS.get(label, label)
        self.schema = schema
        self.columns = {cells.name: unnamed(cells) for cells in frame.get_columns()}
        self.key_names: list[str] = []
        self.keys = pl.DataFrame()

    def set_keys(self, names: Sequence[str], by_day: bool) -> None:
        """With `by_day`, the last key is compared as a calendar day."""
        self.key_names = list(names)
        compared = [id_keys(self.columns[name]) for name in names[: -1 if by_day else None]]
        if by_day:
            compared.append(self._days(names[-1]))
        self.keys = pl.DataFrame({str(n): cells for n, cells in enumerate(compared)})

    def gathered(self, rows: pl.Series) -> dict[str, pl.Series]:
        frame = pl.DataFrame([c.alias(str(n)) for n, c in enumerate(self.columns.values())])
        cells = frame.select(pl.all().gather(rows)).get_columns()
        return dict(zip(self.columns, cells, strict=True))

    def key_texts(self, rows: pl.Series | bool = True) -> pl.Series:
        """The keys of the marked rows, as messages show them."""
        parts = pl.all().cast(pl.String).fill_null("(blank)")
        return self.keys.filter(rows).select(key=pl.concat_str(parts, separator=" / "))["key"]

    def find_codes(self, codes: Sequence[str], *, remove: bool) -> dict[str, int]:
        """How many cells of each column, keys apart, are missing-value codes."""
        counts = {}
        for column in self.schema.columns:
            cells = self.columns[column.name]
            if not codes or column.name in self.key_names:
                continue
            cleared = without_codes(cells, codes)
            if found := cleared.null_count() - cells.null_count():
                counts[column.name] = found
                if remove:
                    self.columns[column.name] = _read_again(column, cleared)
        return counts

    def _days(self, name: str) -> pl.Series:
        cells = self.columns[name]
        days = as_dates(cells)
        if days.has_nulls() and len(
            stray := (id_keys(cells).is_not_null() & days.is_null()).arg_true()
        ):
            raise BadInput(
                f"Column '{name}' of '{self.label}' is matched as a date, but has "
                f"{shown(cells[stray[0]])} in row {stray[0] + 1}. Write dates as 2024-05-31, or "
                "leave them out of the keys and set match_dates=false."
            )
        return days


def _read_again(column: ColumnSchema, cells: pl.Series) -> pl.Series:
    """A code such as "dead" may be all that kept a column from being numbers."""
    if not column.meant_as:
        return cells
    return read_again(column.name, cells)
