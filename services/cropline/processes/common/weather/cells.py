"""Columns of dates and of ids, in which no cell may be empty."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.errors import BadInput, quoted
from cropline.methods.preparation.ids import id_keys

LISTED_ROWS = 5
ONLY_SITE = "site"  # its name, in a table that has no column of them


def dates_in(cells: pl.Series, role: str) -> np.ndarray:
    _require(cells, cells, role, "is empty")
    if cells.dtype.is_integer():
        digits = cells.alias("").cast(pl.String).str.extract(r"^(\d{8})$")
        dates = digits.str.to_date("%Y%m%d", strict=False)
        _require(dates, cells, role, "holds a number, not a date like 2024-05-31 or 20240531,")
        return dates.to_numpy()
    return cells.cast(pl.Date).to_numpy()


def dates_of(table: pl.DataFrame, columns: Sequence[str], role: str) -> np.ndarray:
    """From one column of dates, or from the year and its day, or the year, month and day."""
    if len(columns) == 1:
        return dates_in(table.get_column(columns[0]), role)
    parts = np.array([numbers_in(table.get_column(name), role) for name in columns], float)
    year, month, day = parts if len(parts) == 3 else (parts[0], np.ones(table.height), parts[1])
    # A day of the year may be negative, for the autumn before.
    faulty = (parts % 1 != 0).any(axis=0) | (np.abs(day) > 366)
    faulty |= (year < 1000) | (year > 9999) | (month < 1) | (month > 12)
    months = np.where(faulty, 0, (year - 1970) * 12 + month - 1).astype(int).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + np.where(faulty, 0, day - 1).astype("timedelta64[D]")
    if len(parts) == 3:
        faulty |= dates.astype("datetime64[M]") != months
    if faulty.any():
        raise BadInput(
            f"'{role}': {quoted(columns)} make no date in {listed_rows(faulty)}. Give the year in "
            "four digits, and a day that it has."
        )
    return dates


def sites_of(table: pl.DataFrame, column: str | None) -> pl.Series:
    if column is None:
        return pl.repeat(ONLY_SITE, table.height, eager=True)
    return table.get_column(column)


def ids_in(cells: pl.Series, role: str) -> pl.Series:
    keys = id_keys(cells)
    _require(keys, cells, role, "is empty")
    return keys.alias("")  # polars reads some names, such as "^a$", as patterns


def numbered_ids(cells: pl.Series, role: str) -> tuple[pl.Series, np.ndarray]:
    """The different ids as they first appear, and each row's number among them."""
    # Daily records repeat an id for hundreds of rows, so each run of it is looked at once.
    lengths, ids = cells.alias("").rle().struct.unnest()
    keys = id_keys(ids)
    if keys.null_count():
        ids_in(cells, role)  # names the rows
    different = keys.unique(maintain_order=True)
    numbers = keys.replace_strict(different, np.arange(len(different), dtype=np.int32))
    return different, np.repeat(numbers.to_numpy(), lengths.to_numpy())


def numbers_in(cells: pl.Series, role: str) -> np.ndarray:
    _require(cells, cells, role, "is empty")
    return cells.to_numpy()


def listed_rows(faulty: np.ndarray) -> str:
    rows = np.flatnonzero(faulty) + 1
    more = f" and {len(rows) - LISTED_ROWS:,} more" if len(rows) > LISTED_ROWS else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:LISTED_ROWS]))}{more}"


def _require(values: pl.Series, cells: pl.Series, role: str, fault: str) -> None:
    if values.null_count():
        rows = listed_rows(values.alias("").is_null().to_numpy())
        raise BadInput(
            f"'{role}': Column '{cells.name}' {fault} in {rows}. Correct or remove them."
        )
