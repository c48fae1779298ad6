"""One of the two tables, made ready to join."""

from collections.abc import Collection, Sequence

import polars as pl

from cropline.errors import BadInput
from cropline.methods.preparation.dates import as_dates
from cropline.methods.preparation.ids import id_keys, unnamed
from cropline.phrases import quoted_cell

# For sentences, as in "the first table".
IN_WORDS = {"left": "first", "right": "second", "dataset": "plot", "field_book": "field book"}


class JoinSide:
    """One of the two tables. `match_rows` sets its keys, so use it for one join only.

    Parameters
    ----------
    label : `left` or `right`, or another name for it in messages.
    frame : Its rows.
    id_columns : The columns that are headed like ids, such as the site or the block. Matched rows
        must agree in any that both tables have, whether or not it is a key.
    misread_dates : The columns that are mostly dates, but had to be kept as text.
    """

    def __init__(
        self,
        label: str,
        frame: pl.DataFrame,
        id_columns: Collection[str] = (),
        misread_dates: Collection[str] = (),
    ) -> None:
        self.label = label
        self.in_words = IN_WORDS.get(label, label)
        self.id_columns = id_columns
        self.misread_dates = misread_dates
        self.columns = {cells.name: unnamed(cells) for cells in frame.get_columns()}
        self.key_names: list[str] = []
        self.keys = pl.DataFrame()

    def set_keys(self, names: Sequence[str], by_day: bool) -> None:
        """With `by_day`, the last key is compared as a calendar day."""
        self.key_names = list(names)
        ids = names[:-1] if by_day else names
        compared = [id_keys(self.columns[name]) for name in ids]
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

    def holds_dates(self, name: str) -> bool:
        return self.columns[name].dtype in (pl.Date, pl.Datetime) or name in self.misread_dates

    def holds_text(self, name: str) -> bool:
        dtype = self.columns[name].dtype
        return not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Datetime))

    def _days(self, name: str) -> pl.Series:
        cells = self.columns[name]
        days = as_dates(cells)
        if not days.has_nulls():
            return days
        stray = (id_keys(cells).is_not_null() & days.is_null()).arg_true()
        if len(stray):
            raise BadInput(
                f"Column '{name}' of '{self.label}' is matched as a date, but has "
                f"{quoted_cell(cells[stray[0]])} in row {stray[0] + 1}. Write dates as 2024-05-31, "
                "or leave them out of the keys and set match_dates=false."
            )
        return days
