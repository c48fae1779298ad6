"""Inputs that name a unit, such as a plot, and the columns in which units are looked for."""

from collections.abc import Collection, Sequence
from typing import Annotated

from pydantic import Field, PlainSerializer

from cropline.formats.tables.schema import TableSchema
from cropline.methods.preparation.repeats import EQUAL_FEATURES, VALUE_OF
from cropline.methods.preparation.validation_units import UnitColumns
from cropline.processes.columns import ColumnOf
from cropline.processes.common.headings import PLANTS, PLOTS, columns_matching

# The provenance gives a single column by its name, as a request may.
UnitNames = Annotated[
    list[str],
    Field(min_length=1, max_length=20),
    PlainSerializer(lambda names: names[0] if len(names) == 1 else names),
]
Unit = Annotated[UnitNames, ColumnOf()]

MOST_DECIMALS = 100  # more unused columns of decimals are a spectrum, and not worth loading

FOLD_GROUP_HELP = (
    "The model is tested on rows that it did not learn from. Rows with the same value in this "
    "column, or in these columns together (such as site and plot), are held out together. "
    "Repeats of one measurement are found without it."
)


def kept_together(units: str) -> str | None:
    """Words for the rows of one unit, where the units are no column's."""
    if units.startswith(VALUE_OF):
        return f"rows of equal {units.removeprefix(VALUE_OF)}"
    return "rows of equal features" if units == EQUAL_FEATURES else None


def id_candidates(
    schema: TableSchema, features: Collection[str], roles: Collection[str | None]
) -> list[str]:
    """The columns that could hold ids. Decimals do so too, as a plot's latitude does."""
    columns = [c for c in schema.columns if c.missing < schema.rows and c.name not in roles]
    decimals = {column.name for column in columns if column.type == "number"}
    others = [column.name for column in columns if column.name not in decimals]
    unused = sorted(decimals.difference(features), key=str.casefold)
    return others + unused if len(unused) <= MOST_DECIMALS else others


def unit_columns(
    schema: TableSchema,
    named: Sequence[str] | None,
    features: Collection[str],
    roles: Collection[str | None],
    wider: Sequence[str] = (),
) -> UnitColumns:
    """Where to look for a table's units, unless they are `named`.

    `roles` are columns such as the target, and `wider` the headings to try before a plot's.
    """
    candidates = id_candidates(schema, features, roles)
    if named:
        return UnitColumns(named, candidates=candidates)
    taken = {*features, *roles}
    usual = columns_matching(schema, *wider, *PLOTS, besides=taken)
    return UnitColumns((), usual, columns_matching(schema, *PLANTS, besides=taken), candidates)
