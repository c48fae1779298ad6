"""Which columns to spread or to stack, by their headings where the sender names none."""

from typing import NamedTuple

from cropline.errors import BadInput
from cropline.formats.tables.usual_headings import DATES
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.table import PreparedTable
from cropline.methods.reshaping.names import split_date
from cropline.phrases import quoted
from cropline.processes.common.headings import columns_matching
from cropline.processes.common.trial_headings import (
    DAYS,
    EVERY_ID,
    FLIGHTS,
    TRAIT_NAMES,
    is_trait_heading,
)
from cropline.processes.reshape_table.declaration import ReshapeInputs

TIMESTAMPS = ("(observation)?timestamp|timetaken",)
TIMES = (*DATES, *DAYS, *FLIGHTS)
# Field Book says these of each observation.
OF_AN_OBSERVATION = (*TIMESTAMPS, "person|collector|number|attached.*|devicename")


class WideRoles(NamedTuple):
    names: list[str]
    ids: list[str]
    values: list[str]
    timestamp: str | None
    ignored: list[str]


def wide_roles(inputs: ReshapeInputs, table: PreparedTable) -> WideRoles:
    schema = inputs.dataset.schema
    taken = {*(inputs.names or ()), *(inputs.values or ()), *(inputs.ids or ())}
    taken |= {column.name for column in schema.columns if column.missing == schema.rows}
    traits = columns_matching(schema, *TRAIT_NAMES, besides=taken)
    dates = columns_matching(schema, *TIMES, besides=taken)
    if not (names := inputs.names or (traits or dates)[:1]):
        raise BadInput(
            "Give 'names', the column whose cells name the new columns, or set to=long. The "
            f"table has {quoted(table.frame.columns)}."
        )
    values = inputs.values or columns_matching(schema, "value", besides=taken)[:1]
    timestamp = next(iter(columns_matching(schema, *TIMESTAMPS, besides=names)), None)
    about_observations = _of_an_observation(inputs, table) if timestamp else []
    taken.update(about_observations)
    is_by_date = bool(set(names) & set(columns_matching(schema, *TIMES)))
    usual = columns_matching(schema, *EVERY_ID, "id" if is_by_date else "id|image", besides=taken)
    usual += traits[:1]
    if not is_by_date:
        usual += [name for name in dates if name not in taken][:1]
    if not (ids := inputs.ids or [name for name in usual if name not in names]):
        raise BadInput(
            "Give 'ids', the columns that name a row of the new table, such as the plot. The table "
            f"has {quoted(table.frame.columns)}."
        )
    clashing = {*names, *(set(ids) & set(values))}
    if twice := [name for name in (*ids, *values) if name in clashing]:
        raise BadInput(f"'{twice[0]}' can be in only one of 'names', 'ids' and 'values'.")
    return WideRoles(
        names, ids, values, timestamp, about_observations + columns_matching(schema, *TIMES)
    )


def _of_an_observation(inputs: ReshapeInputs, table: PreparedTable) -> list[str]:
    """Field Book's `location` is where the phone was, and another program's is the site."""
    schema = inputs.dataset.schema
    places = [
        name
        for name in columns_matching(schema, "location")
        if id_keys(table.frame[name]).str.contains(r"\d\.\d{3}").all()
    ]
    return columns_matching(schema, *OF_AN_OBSERVATION) + places


def stacked_columns(inputs: ReshapeInputs) -> list[str]:
    columns = inputs.dataset.schema.columns
    names = [column.name for column in columns]
    values = inputs.values or [name for name in names if split_date(name)]
    values = values or [
        column.name
        for column in columns
        if (column.holds_numbers or column.meant_as == "number")
        and is_trait_heading(column.name, names)
    ]
    if not values:
        raise BadInput("The table has no column of numbers. Name those to stack in 'values'.")
    return values
