"""Ids as text that can be compared, however each table stored them."""

from collections.abc import Sequence

import polars as pl

# Anything but the commonest characters, which are no spaces and are already normalised.
RARE_CHARACTER = "[^ -~\\u00a1-\\u024f\\u0400-\\u0482\\u4e00-\\u9fff]"
UNTIDY = rf"^$|^ | $|{RARE_CHARACTER}|\.0+$"


def unnamed(cells: pl.Series) -> pl.Series:
    """Safe to compute on: polars takes a name such as ^a$ for a pattern, and finds no column."""
    return cells.alias("")


def id_keys(ids: pl.Series) -> pl.Series:
    """Trimmed text, so that 101, 101.0, "101.0" and " 101" are all "101". Blank ids are null.

    Case and leading zeros count: "007" is not "7". Nor is "1.10" (row 1, column 10) "1.1".
    The result has no name.
    """
    ids = unnamed(ids)
    if ids.dtype.is_integer():
        return ids.cast(pl.String)
    if ids.dtype == pl.String and not ids.str.contains(UNTIDY).any():
        return ids
    cells = pl.first().fill_nan(None) if ids.dtype.is_float() else pl.first()
    keys = cells.cast(pl.String).str.strip_chars().str.normalize("NFC")
    keys = keys.str.replace_all("[\u00a0\u202f]", " ")  # no-break spaces, from pasted text
    keys = keys.str.replace(r"^(-?[0-9]+)\.0+$", "$1").replace("", None)
    return ids.to_frame().select(keys).to_series()


def copies_of_ids(columns: Sequence[pl.Series], ids: Sequence[pl.Series]) -> list[str]:
    """The names of the columns that equal one of the `ids` wherever both are filled in."""
    keys = [id_keys(cells) for cells in ids]
    copies = []
    for cells in columns:
        own = id_keys(cells)
        if own.n_unique() > 2 and any((own == key).drop_nulls().mean() == 1 for key in keys):
            copies.append(cells.name)
    return copies
