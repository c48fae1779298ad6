"""Carry how a table's features were made through downloads and edits, to catch a wrong pairing."""

from collections.abc import Collection

import polars as pl

from cropline.formats.phenology_models import SIGNED

COLUMN = "recipe"


def signatures_in(table: pl.DataFrame) -> list[str]:
    """Those that a table of features names. A user's own column of that name has none."""
    cells = table.get_column(COLUMN, default=None)
    if cells is None or cells.dtype != pl.String:
        return []
    return sorted(text for text in cells.drop_nulls().unique() if text.startswith(SIGNED))


def first_stranger(signatures: Collection[str], known: Collection[str]) -> str | None:
    keys = {text.casefold() for text in known}
    return next((text for text in signatures if text.casefold() not in keys), None)
