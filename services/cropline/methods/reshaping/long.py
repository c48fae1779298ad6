"""Stack columns: by the dates that their names end in, or else as `trait` and `value`."""

import datetime
from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.limits import check_size
from cropline.methods.preparation.ids import unnamed
from cropline.methods.reshaping.names import distinct_names, split_date
from cropline.phrases import quoted

Stacks = dict[str, list[pl.Series | None]]  # by new column, its cells for each level


def to_long(frame: pl.DataFrame, values: Sequence[str]) -> pl.DataFrame:
    """Stack some columns of a wide table into rows, and repeat the others.

    Parameters
    ----------
    frame : The wide table.
    values : The columns to stack.

    Returns
    -------
    If every name in `values` ends in a date or a day, as `cover_2025-07-01` does, a table with a
    column `date` or `day` and one for each trait. Otherwise one with `trait` and `value`.
    """
    if all(map(split_date, values)):
        levels, stacks = _by_date(frame, values)
    else:
        levels, stacks = pl.Series("trait", values), {"value": [frame[name] for name in values]}
    stacked_names = set(values)
    kept = [cells for cells in frame.get_columns() if cells.name not in stacked_names]
    check_size("the long table", frame.height * len(levels), len(kept) + 1 + len(stacks))
    rows, level = np.divmod(np.arange(frame.height * len(levels)), len(levels))
    long = [unnamed(cells).gather(rows) for cells in kept] + [levels.gather(level)]
    for parts in stacks.values():
        empty = pl.repeat(None, frame.height, eager=True)
        frames = [pl.DataFrame({"cells": empty if part is None else part}) for part in parts]
        stacked = pl.concat(frames, how="vertical_relaxed").to_series()
        long.append(stacked.gather(level * frame.height + rows))
    names = distinct_names([*(cells.name for cells in kept), levels.name, *stacks])
    return pl.DataFrame(dict(zip(names, long, strict=True)))


def _by_date(frame: pl.DataFrame, values: Sequence[str]) -> tuple[pl.Series, Stacks]:
    places: dict[tuple[str, datetime.date | float], str] = {}
    for name in values:
        place = split_date(name)
        if place and places.setdefault(place, name) != name:
            raise BadInput(f"{quoted([places[place], name])} are one trait and date. Remove one.")
    if len({type(when) for _, when in places}) > 1:
        raise BadInput("Some columns end in a date and some in a day. Name one kind in 'values'.")
    dates = sorted({when for _, when in places})
    stacks: Stacks = {
        trait: [frame[places[trait, when]] if (trait, when) in places else None for when in dates]
        for trait in dict.fromkeys(trait for trait, _ in places)
    }
    if isinstance(dates[0], datetime.date):
        return pl.Series("date", dates), stacks
    days = pl.Series("day", dates)
    are_whole = (days % 1 == 0).all()
    return days.cast(pl.Int64) if are_whole else days, stacks
