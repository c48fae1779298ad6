"""The names of a wide table's columns."""

import datetime
import re
from collections.abc import Collection, Sequence

from cropline.methods.preparation.dates import dates_in_text

DATED = re.compile(r"(.+?)[_ .-]+(?:(\d{4}[-_.]\d\d[-_.]\d\d|\d{8})|day(-?\d+(?:\.\d+)?))")


def wide_name(trait: str | None, heading: str, level: object) -> str:
    """Such as `cover_2025-07-01`. A number keeps its heading: `cover_day42`."""
    if isinstance(level, int | float) and not isinstance(level, bool):
        level = f"{heading}{level:.12g}"
    return f"{trait}_{level}" if trait else str(level)


def split_date(name: str) -> tuple[str, datetime.date | float] | None:
    """The trait, and the date or the day, of a name that ends in one.

    Parameters
    ----------
    name : A heading such as `cover_2025-07-01`, `cover_20250701` or `cover_day42`.

    Returns
    -------
    The trait with its date or its number of days. None if the name ends in neither.
    """
    if not (found := DATED.fullmatch(name)):
        return None
    trait, date_text, day = found.groups()
    if day:
        return trait, float(day)
    return next(((trait, date) for date in dates_in_text(date_text)), None)


def distinct_names(names: Sequence[str], taken: Collection[str] = ()) -> list[str]:
    """The names, with a number after any that is taken or is a repeat."""
    used, distinct = set(taken), []
    for name in names:
        free, copy = name, 1
        while free in used:
            copy += 1
            free = f"{name}_{copy}"
        used.add(free)
        distinct.append(free)
    return distinct
