"""Stack columns: by the dates that their names end in, or else as `trait` and `value`."""

import datetime

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.limits import check_size
from cropline.methods.preparation.ids import unnamed
from cropline.methods.preparation.table import PreparedTable
from cropline.methods.reshaping import distinct_names, split_date
from cropline.phrases import quoted
from cropline.processes.common.trial_headings import is_trait_heading
from cropline.processes.reshape_table.declaration import ReshapeInputs

Stacks = dict[str, list[pl.Series | None]]  # by new column, its cells for each level


def to_long(
    inputs: ReshapeInputs, table: PreparedTable
) -> tuple[pl.DataFrame, dict[str, list[str]]]:
    frame, columns = table.frame, inputs.dataset.schema.columns
    values = inputs.values or [name for name in frame.columns if split_date(name)]
    values = values or [
        column.name
        for column in columns
        if (column.holds_numbers or column.meant_as == "number")
        and is_trait_heading(column.name, frame.columns)
    ]
    if not values:
        raise BadInput("The table has no column of numbers. Name those to stack in 'values'.")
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
    return pl.DataFrame(dict(zip(names, long, strict=True))), {"values": values}


def _by_date(frame: pl.DataFrame, values: list[str]) -> tuple[pl.Series, Stacks]:
    places: dict[tuple[str, datetime.date | float], str] = {}
    for name in values:
        if (place := split_date(name)) and places.setdefault(place, name) != name:
            raise BadInput(f"{quoted([places[place], name])} are one trait and date. Remove one.")
    if len({type(when) for _, when in places}) > 1:
        raise BadInput("Some columns end in a date and some in a day. Name one kind in 'values'.")
    dates = sorted({when for _, when in places})
    stacks: Stacks = {
        trait: [frame[places[trait, when]] if (trait, when) in places else None for when in dates]
        for trait in dict.fromkeys(trait for trait, _ in places)
    }
    levels = pl.Series("date", dates)
    if levels.dtype != pl.Date:
        levels = (levels if (levels % 1 > 0).any() else levels.cast(pl.Int64)).alias("day")
    return levels, stacks
