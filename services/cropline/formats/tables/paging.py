"""A page of a stored table's rows, for showing."""

from typing import NamedTuple

import polars as pl

from cropline.files import File
from cropline.formats.tables.stored import scan_stored


class TablePage(NamedTuple):
    rows: list[tuple[object, ...]]
    total: int  # rows that match the search


def read_page(file: File, offset: int, rows: int, columns: int, search: str = "") -> TablePage:
    """Of the first `columns`. A `search` keeps the rows that have all its words in labels."""
    table = scan_stored(file)
    schema = table.collect_schema()
    shown = schema.names()[:columns]
    # Plots and varieties may be numbered, but a digit would be found in every measurement.
    labels = [pl.nth(place) for place, name in enumerate(shown) if not schema[name].is_float()]
    table = table.select(pl.nth(range(len(shown))))
    for word in search.lower().split():
        holds = [
            label.cast(pl.String).str.to_lowercase().str.contains(word, literal=True)
            for label in labels
        ]
        table = table.filter(pl.any_horizontal(False, *holds))
    total = table.select(pl.len()).collect().item()
    return TablePage(table.slice(offset, rows).collect().rows(), total)
