"""Which columns two tables are joined by, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cropline.errors import BadInput
from cropline.formats.tables.schema import ColumnSchema, TableSchema
from cropline.methods.preparation.column_names import name_key

KeyPair = tuple[ColumnSchema, ColumnSchema]
How = Literal["left", "inner", "right", "full"]
OtherIds = Literal["match", "ignore"]


@dataclass(frozen=True)
class Join:
    keys: list[KeyPair]  # each left key with its right one. If any are dates, the last pair is
    how: How = "left"
    max_days: int = 0
    other_ids: OtherIds | None = None

    @property
    def by_day(self) -> bool:
        """Whether the last key is compared as a calendar day."""
        both_timed = all(column.type == "datetime" for column in self.keys[-1])
        return bool(self.max_days) or (holds_dates(self.keys[-1]) and not both_timed)


def holds_dates(pair: KeyPair) -> bool:
    return any(column.holds_dates or column.meant_as == "date" for column in pair)


def key_pairs(
    left: TableSchema,
    right: TableSchema,
    names: Sequence[tuple[str, str]],
    *,
    match_dates: bool = True,
    max_days: int = 0,
) -> list[KeyPair]:
    """The named keys, and with `match_dates` the column `date` too, if both tables have one."""
    ours, theirs = ({column.name: column for column in table.columns} for table in (left, right))
    keys = sorted(((ours[one], theirs[other]) for one, other in names), key=holds_dates)
    left_date, right_date = _date_column(left), _date_column(right)
    if match_dates and left_date and right_date and not holds_dates(keys[-1]):
        is_free = all(one != left_date.name and other != right_date.name for one, other in names)
        if is_free and (max_days or holds_dates((left_date, right_date))):
            keys.append((left_date, right_date))
    for side, column in zip(("left", "right"), keys[-1], strict=True):
        if column.meant_as == "date":
            raise column.refusal(f"Column '{column.name}' of '{side}' is a key. {column.problem}")
    if max_days and len(keys) == 1 and not holds_dates(keys[0]):
        raise BadInput(
            "'max_days' needs a date among the keys. Add each table's date column to 'on', "
            "or to 'left_on' and 'right_on'."
        )
    return keys


def _date_column(schema: TableSchema) -> ColumnSchema | None:
    dates = (c for c in schema.columns if name_key(c.name) == "date" and c.missing < schema.rows)
    return next(dates, None)
