"""Inputs that name a unit, such as a plot, and the columns in which units are looked for."""

from collections.abc import Collection, Sequence
from typing import Annotated

from pydantic import Field, PlainSerializer

from cropline.formats.tables.schema import TableSchema
from cropline.methods.preparation.validation_units import UnitColumns
from cropline.processes.columns import ColumnOf
from cropline.processes.common.headings import PLANTS, PLOTS, headed_columns

# The provenance gives a single column by its name, as a request may.
UnitNames = Annotated[
    list[str],
    Field(min_length=1, max_length=20),
    PlainSerializer(lambda names: names[0] if len(names) == 1 else names),
]
Unit = Annotated[UnitNames, ColumnOf()]

FOLD_GROUP_HELP = (
    "The column whose rows must share a validation fold, or several that name such a unit "
    "together, as site and plot do. Repeats of one measurement are found and held out without it."
)


def id_candidates(schema: TableSchema, besides: Collection[str | None]) -> list[str]:
    """The columns that could hold ids: all but those of decimals and those that are empty."""
    return [
        column.name
        for column in schema.columns
        if column.type != "number" and column.missing < schema.rows and column.name not in besides
    ]


def unit_columns(
    schema: TableSchema,
    named: Sequence[str] | None,
    features: Collection[str],
    roles: Collection[str | None],
    wider: Sequence[str] = (),
) -> UnitColumns:
    """`roles` are columns such as the target, and `wider` the headings to try before a plot's."""
    candidates = id_candidates(schema, roles)
    if named:
        return UnitColumns(named, candidates=candidates)
    taken = {*features, *roles}
    usual = headed_columns(schema, *wider, *PLOTS, besides=taken)
    return UnitColumns((), usual, headed_columns(schema, *PLANTS, besides=taken), candidates)
