"""Carry how a table's features were made through downloads and edits, to catch a wrong pairing."""

from collections.abc import Collection

import polars as pl

from cropline.methods.phenology.recipe import SIGNATURE_PREFIX
from cropline.methods.preparation.column_names import name_key

COLUMN = "recipe"


def signatures_in(table: pl.DataFrame) -> list[str]:
    """Those that a table of features names. A user's own column of that name has none."""
    columns = [table.get_column(name) for name in table.columns if name_key(name) == COLUMN]
    texts = {text for cells in columns if cells.dtype == pl.String for text in cells.unique()}
    return sorted(text for text in texts if text and text.startswith(SIGNATURE_PREFIX))


def first_unknown(signatures: Collection[str], known: Collection[str]) -> str | None:
    keys = {text.casefold() for text in known}
    return next((text for text in signatures if text.casefold() not in keys), None)
