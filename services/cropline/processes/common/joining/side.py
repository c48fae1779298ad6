"""One of the two tables, made ready to join."""

from collections.abc import Sequence

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.cells import named_table, shown
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.schema import ColumnSchema
from cropline.formats.tables.spellings import without_codes
from cropline.formats.tables.values import read_values
from cropline.methods.preparation.ids import id_keys
from cropline.processes.sources import TableInput


class Side:
    def __init__(
        self, label: str, table: TableInput, keys: Sequence[ColumnSchema], by_day: bool
    ) -> None:
        """With `by_day`, the last key is compared as a calendar day."""
        self.label = label
        self.schema = table.schema
        # The series are nameless, since polars takes a name such as ^a$ for a pattern.
        self.columns = {cells.name: cells.alias("") for cells in table.load().get_columns()}
        self.key_names = [key.name for key in keys]
        compared = [
            id_keys(self.columns[name]) for name in self.key_names[: -1 if by_day else None]
        ]
        if by_day:
            compared.append(self._days(self.key_names[-1]))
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
        if cells.dtype.is_temporal():
            return cells.dt.date()
        # Flights are often named by their day, which a table then holds as a number.
        text = id_keys(cells).str.replace(r"^([12][0-9]{3})([0-9]{2})([0-9]{2})$", "$1-$2-$3")
        days = text.str.to_date("%Y-%m-%d", strict=False)
        if len(stray := (text.is_not_null() & days.is_null()).arg_true()):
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
    # As from a file whose habits are unknown, so that 1.234 stays in doubt.
    table = named_table([cells], [column.name], {"format": "csv", "separator": ";"})
    return read_values(table, TableOptions())[0].values.alias("")
