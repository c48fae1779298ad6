"""Inputs that name columns, and how those names are matched to a table's own."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Any

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.schema import ColumnSchema, TableSchema
from cropline.methods.preparation.column_names import name_key
from cropline.phrases import quoted

MOST_PATTERNS = 200  # each is tried on every column


@dataclass(frozen=True)
class ColumnOf:
    """Marks a `str` or `list[str]` input as naming columns of the table input `table`.

    Steps get the table's own spelling, with patterns expanded. There are two exceptions, which the
    console offers but `checked()` must match itself: the fields of a boundary file, and a column
    that may `also` be in a second table input.
    """

    table: str = "dataset"
    numeric: bool = False
    also: str | None = None

    @property
    def tables(self) -> list[str]:
        return [self.table, self.also] if self.also else [self.table]

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return {**handler(schema), "x-cropline-column-of": self.table}


Column = Annotated[str, ColumnOf()]
NumberColumn = Annotated[str, ColumnOf(numeric=True)]
Columns = Annotated[list[str], ColumnOf()]
NumberColumns = Annotated[list[str], ColumnOf(numeric=True)]


def find_column(schema: TableSchema, name: str, *, numeric: bool = False) -> str:
    """The table's spelling of `name`, without regard to case or outer spaces."""
    matches = _named(schema, name)
    if not matches:
        raise BadInput(f"Column '{name}' is missing; {_suggest(schema, name)}.")
    if len(matches) > 1:
        spellings = quoted([column.name for column in matches])
        raise BadInput(f"Column '{name}' could be {spellings}. Write it in the same case.")
    if numeric:
        require_numbers(matches[0])
    return matches[0].name


def find_columns(schema: TableSchema, names: Sequence[str], *, numeric: bool = False) -> list[str]:
    """The table's spellings of `names`, in order and without repeats.

    Each name is a column, a pattern (`*_median`) or a range (`dT..NDLuv`).
    """
    exact = {column.name for column in schema.columns}
    spellings: dict[str, list[str]] = {}
    for column in schema.columns:
        spellings.setdefault(name_key(column.name), []).append(column.name)
    parts = []
    for name in names:
        if name_key(name) in spellings:
            parts.append(name)
        else:
            parts += name.split(",")  # a list may be typed as one piece of text
    found: dict[str, None] = {}  # an ordered set
    searches = 0
    for name in dict.fromkeys(part for part in parts if part.strip()):
        matches = [name] if name in exact else spellings.get(name_key(name), [])
        if len(matches) != 1:
            searches += 1
            if searches > MOST_PATTERNS:
                raise BadInput(f"There are over {MOST_PATTERNS} patterns and ranges. Use fewer.")
            matches = _expand(schema, name)
        found.update(dict.fromkeys(matches))
    if numeric:
        for column in schema.columns:
            if column.name in found:
                require_numbers(column)
    return list(found)


def require_numbers(column: ColumnSchema) -> None:
    if not column.holds_numbers:
        cause = column.problem or f"It holds {column.type} values. Choose a column of numbers."
        raise column.refusal(f"Column '{column.name}' must hold numbers. {cause}")


def refuse_typos(columns: Sequence[ColumnSchema]) -> None:
    """Raise for a column of numbers that a stray cell has kept as text.

    Otherwise one typo would silently take a trait out of the analysis.
    """
    for column in columns:
        if column.problem and column.meant_as == "number":
            require_numbers(column)


def rename_clashes(columns: pl.DataFrame, ours: Collection[str]) -> list[pl.Series]:
    """A user's columns, with `_input` added to each name that is among `ours`."""
    taken, result = {*ours, *columns.columns}, []
    for column in columns.get_columns():
        name = column.name
        if name in ours:
            while name in taken:
                name += "_input"
            taken.add(name)
        result.append(column.alias(name))
    return result


def _named(schema: TableSchema, name: str) -> list[ColumnSchema]:
    # Tables may hold both 'B' (blue) and 'b' (CIELAB), so the exact spelling wins.
    exact = [column for column in schema.columns if column.name == name.strip()]
    return exact or [c for c in schema.columns if name_key(c.name) == name_key(name)]


def _expand(schema: TableSchema, name: str) -> list[str]:
    every = [column.name for column in schema.columns]
    if _named(schema, name):
        return [find_column(schema, name)]
    if ("*" in name or "?" in name) and len(name) <= 200:
        pattern = name_key(name).replace("[", "[[]")  # brackets hold units, as in "yield [t/ha]"
        if matches := [column for column in every if fnmatchcase(name_key(column), pattern)]:
            return matches
        raise BadInput(f"No column matches '{name}'; {_suggest(schema, name)}.")
    if name.count("..") == 1:
        first, last = sorted(every.index(find_column(schema, end)) for end in name.split(".."))
        return every[first : last + 1]
    return [find_column(schema, name)]


def _suggest(schema: TableSchema, name: str) -> str:
    by_key = {name_key(column.name): column.name for column in schema.columns}
    wanted = name_key(name)[:200]
    close = [key for key in by_key if len(wanted) > 2 and wanted in key]
    close += difflib.get_close_matches(wanted, by_key)
    if close:
        return "found " + quoted([by_key[key] for key in dict.fromkeys(close)][:3])
    return "the table has " + quoted(list(by_key.values()))
