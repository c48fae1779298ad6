"""Pieces of messages and findings: lists, counts and quotations."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

LISTED_ITEMS = 12
LISTED_ROWS = 5
LONGEST_QUOTATION = 60
URL = re.compile(r"://(?:[^/\s]*@)?(?P<host>[^/?#;\s'\"]*)[^\s'\"]*")  # from the end of its scheme


def listed(
    items: Iterable[str], most: int = LISTED_ITEMS, *, total: int | None = None, joint: str = ", "
) -> str:
    """Such as "a, b, c and 4 more". If their `total` is given, only `most` items are read."""
    if total is None:
        items = list(items)
        total = len(items)
    text = joint.join(islice(items, most))
    return f"{text} and {total - most:,} more" if total > most else text


def quoted(names: Sequence[str]) -> str:
    """Such as "'a', 'b' and 4 more"."""
    return listed((f"'{name}'" for name in names), total=len(names))


def with_and(items: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def listed_rows(marked: Iterable[int]) -> str:
    """Such as "rows 3, 8", from the rows' positions, which count from 0."""
    rows = list(marked)
    numbers = listed((str(row + 1) for row in rows), LISTED_ROWS, total=len(rows))
    return f"row {numbers}" if len(rows) == 1 else f"rows {numbers}"


def counted(n: int, one: str, many: str | None = None) -> str:
    """Such as "1 plot" and "1,200 plots"."""
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def quoted_cell(cell: object) -> str:
    """A cell in quotation marks, cut short if it is long."""
    text = str(cell)
    if len(text) > LONGEST_QUOTATION:
        text = f"{text[: LONGEST_QUOTATION - 3]}..."
    return f"'{text}'"


def redacted_repr(value: object) -> str:
    """A refused value as it was given. A link may hold a secret, so only its host is shown."""
    text = repr(value)[:2000]
    return URL.sub(r"://\g<host>/…", text)[:80]


def first_warnings(sentences: Sequence[str], most: int) -> list[str]:
    """The first `most` warnings, and then a sentence that counts the rest."""
    if len(sentences) <= most:
        return list(sentences)
    return [*sentences[:most], f"There are {len(sentences) - most:,} more warnings."]
