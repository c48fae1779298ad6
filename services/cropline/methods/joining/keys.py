"""Which columns two tables are joined by, and how."""

from dataclasses import dataclass
from typing import Literal

from cropline.methods.choices import checks_choices

KeyPair = tuple[str, str]  # a column of the left table, and its partner in the right one
JoinKind = Literal["left", "inner", "right", "full"]
OtherIds = Literal["match", "ignore"]


@checks_choices
@dataclass(frozen=True)
class Join:
    """How the rows of two tables are to be matched.

    Attributes
    ----------
    keys : Pairs of a left column and a right one, which must agree. A pair of dates comes last.
    how : Keep every `left` row, only the rows that match (`inner`), every `right` row, or every
        row of both (`full`).
    max_days : Take the nearest date within this many days, the earlier one on a tie.
    other_ids : What to do if matched rows disagree in another id, such as the site: `match` by
        that id too, or `ignore` it. By default `AmbiguousInput` asks.
    """

    keys: list[KeyPair]
    how: JoinKind = "left"
    max_days: int = 0
    other_ids: OtherIds | None = None
