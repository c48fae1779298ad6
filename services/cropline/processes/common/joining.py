"""From uploaded tables and their schemas to the sides and keys of a join."""

from collections.abc import Sequence

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.schema import ColumnSchema, TableSchema
from cropline.methods.joining.keys import KeyPair
from cropline.methods.joining.side import JoinSide
from cropline.methods.preparation.column_names import name_key
from cropline.processes.common.headings import is_id_heading


def join_side(label: str, frame: pl.DataFrame, schema: TableSchema) -> JoinSide:
    return JoinSide(
        label,
        frame,
        id_columns=[column.name for column in schema.columns if is_id_heading(column)],
        misread_dates=[column.name for column in schema.columns if column.meant_as == "date"],
    )


def key_pairs(
    left: TableSchema,
    right: TableSchema,
    names: Sequence[tuple[str, str]],
    *,
    match_dates: bool = True,
    max_days: int = 0,
) -> list[KeyPair]:
    """The named keys, and with `match_dates` the column `date` too, if both tables have one."""
    left_columns = {column.name: column for column in left.columns}
    right_columns = {column.name: column for column in right.columns}
    keys = [(left_columns[one], right_columns[other]) for one, other in names]
    keys.sort(key=_holds_dates)
    left_date, right_date = _date_column(left), _date_column(right)
    if match_dates and left_date and right_date and not _holds_dates(keys[-1]):
        is_free = all(one != left_date.name and other != right_date.name for one, other in names)
        if is_free and (max_days or _holds_dates((left_date, right_date))):
            keys.append((left_date, right_date))
    for side, column in zip(("left", "right"), keys[-1], strict=True):
        if column.meant_as == "date":
            raise column.refusal(f"Column '{column.name}' of '{side}' is a key. {column.problem}")
    if max_days and len(keys) == 1 and not _holds_dates(keys[0]):
        raise BadInput(
            "'max_days' needs a date among the keys. Add each table's date column to 'on', "
            "or to 'left_on' and 'right_on'."
        )
    return [(ours.name, theirs.name) for ours, theirs in keys]


def _date_column(schema: TableSchema) -> ColumnSchema | None:
    dates = (c for c in schema.columns if name_key(c.name) == "date" and c.missing < schema.rows)
    return next(dates, None)


def _holds_dates(pair: tuple[ColumnSchema, ColumnSchema]) -> bool:
    return any(column.holds_dates or column.meant_as == "date" for column in pair)
