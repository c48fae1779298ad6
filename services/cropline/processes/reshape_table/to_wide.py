"""Spread rows into columns."""

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.formats.tables.usual_headings import DATES
from cropline.formats.tables.values import read_again
from cropline.limits import check_size
from cropline.methods.preparation.adjustments import messages
from cropline.methods.preparation.dates import as_dates
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.labels import Labels
from cropline.methods.preparation.table import PreparedTable
from cropline.methods.reshaping import (
    distinct_names,
    is_constant_within,
    scoring_rounds,
    spread,
    wide_name,
)
from cropline.phrases import listed_rows, quoted, shown
from cropline.processes.common.headings import headed_columns
from cropline.processes.common.trial_headings import DAYS, EVERY_ID, FLIGHTS, TRAIT_NAMES
from cropline.processes.reshape_table.declaration import ReshapeInputs
from cropline.progress import Progress, each

STAMPS = ("(observation)?timestamp|timetaken",)
# Field Book says these of each observation.
OF_AN_OBSERVATION = (*STAMPS, "person|collector|number|attached.*|devicename")


def to_wide(
    inputs: ReshapeInputs, table: PreparedTable, progress: Progress
) -> tuple[pl.DataFrame, dict[str, list[str]]]:
    names, ids, values, stamp = _roles(inputs, table)
    frame = table.frame
    levels = table.units(names)
    table.require_filled(levels.column, levels.blank)
    parts = [table.labels(name).blanks_as("") for name in ids]
    days = []
    if inputs.repeats == "by_day":
        if not stamp:
            raise BadInput("repeats=by_day needs a column called 'timestamp'.")
        days = [as_dates(frame[stamp]).alias("date")]
        table.require_filled(stamp, days[0].is_null().to_numpy())
        rounds = scoring_rounds(days[0], Labels.combined([*parts, levels]).codes, levels.codes)
        if merged := days[0].filter(rounds != days[0]).unique().sort().cast(pl.String).to_list():
            table.notes.append(
                f"Scores of {quoted(merged)} finish a round, and have its first date."
            )
        days = [rounds]
        parts.append(Labels.of(rounds))
    keys = Labels.combined(parts).by_first_rows()
    with_role = {*names, *ids, *values}
    others = [name for name in frame.columns if name not in with_role]
    constant = [name for name in others if is_constant_within(frame[name], keys.codes)]
    changing = [name for name in others if name not in constant]
    notes = _of_an_observation(inputs, table) if stamp else []
    notes += headed_columns(inputs.dataset.schema, *DATES, *DAYS, *FLIGHTS)
    changing = [name for name in changing if name not in notes]
    if not (values := values or changing):
        raise BadInput(f"No column changes with {quoted(names)}. Name those to spread in 'values'.")
    if dropped := [name for name in changing if name not in values]:
        table.notes.append(f"Left out, since they differ within a new row: {quoted(dropped)}.")
    staying = {*ids, *constant}
    kept = [frame[name] for name in frame.columns if name in staying] + days
    check_size("the wide table", len(keys.names), len(kept) + len(levels.names) * len(values))
    if inputs.repeats is None:
        _refuse_repeats(keys, levels, can_split=bool(stamp))
    how = "mean" if inputs.repeats == "by_day" else inputs.repeats

    columns = spread(pl.DataFrame(kept), keys.codes, len(keys.names), "first")
    spread_out: dict[tuple[int, int], tuple[str, pl.Series]] = {}
    order = np.argsort(levels.codes, kind="stable")
    chosen = pl.DataFrame([frame[name] for name in values])
    for rows, _ in each(np.split(order, levels.sizes.cumsum()[:-1]), progress):
        level, cells = int(levels.codes[rows[0]]), chosen[rows]
        headings = [_heading(frame, names, levels, int(rows[0]), v, values) for v in values]
        cells = _typed(table, cells, headings, average=how == "mean")
        for n, column in enumerate(spread(cells, keys.codes[rows], len(keys.names), how)):
            spread_out[n, level] = headings[n], column
    new = [spread_out[place] for place in sorted(spread_out)]
    new = [(name, cells) for name, cells in new if len(values) == 1 or cells.count()]
    headings = distinct_names([*(cells.name for cells in kept), *(name for name, _ in new)])
    wide = dict(zip(headings, [*columns, *(cells for _, cells in new)], strict=True))
    return pl.DataFrame(wide), {"names": names, "ids": ids, "values": values}


def _roles(
    inputs: ReshapeInputs, table: PreparedTable
) -> tuple[list[str], list[str], list[str], str | None]:
    """The columns of names, ids and values, and that of the time of each observation."""
    schema = inputs.dataset.schema
    taken = {*(inputs.names or ()), *(inputs.values or ()), *(inputs.ids or ())}
    taken |= {column.name for column in schema.columns if column.missing == schema.rows}
    traits = headed_columns(schema, *TRAIT_NAMES, besides=taken)
    dates = headed_columns(schema, *DATES, *DAYS, *FLIGHTS, besides=taken)
    if not (names := inputs.names or (traits or dates)[:1]):
        raise BadInput(
            "Give 'names', the column whose cells name the new columns, or set to=long. The "
            f"table has {quoted(table.frame.columns)}."
        )
    values = inputs.values or headed_columns(schema, "value", besides=taken)[:1]
    stamp = next(iter(headed_columns(schema, *STAMPS, besides=names)), None)
    if stamp:
        taken |= set(_of_an_observation(inputs, table))
    is_by_date = bool(set(names) & set(headed_columns(schema, *DATES, *DAYS, *FLIGHTS)))
    usual = headed_columns(schema, *EVERY_ID, "id" if is_by_date else "id|image", besides=taken)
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
    return names, ids, values, stamp


def _of_an_observation(inputs: ReshapeInputs, table: PreparedTable) -> list[str]:
    """Field Book's `location` is where the phone was, and another program's is the site."""
    schema = inputs.dataset.schema
    places = [
        name
        for name in headed_columns(schema, "location")
        if id_keys(table.frame[name]).str.contains(r"\d\.\d{3}").all()
    ]
    return headed_columns(schema, *OF_AN_OBSERVATION) + places


def _heading(
    frame: pl.DataFrame, names: list[str], levels: Labels, row: int, value: str, values: list[str]
) -> str:
    heading = None if len(values) == 1 and value.casefold() == "value" else value
    for name in names:
        is_respelt = len(names) == 1 and frame[name].dtype == pl.String
        level = levels.names[levels.codes[row]] if is_respelt else frame[name][row]
        heading = wide_name(heading, name, level)
    return str(heading)


def _typed(
    table: PreparedTable, cells: pl.DataFrame, headings: list[str], *, average: bool
) -> pl.DataFrame:
    """One column of text may hold numbers for one trait, and words for another."""
    columns = [
        read_again(heading, column) if column.dtype == pl.String else column
        for heading, column in zip(headings, cells.get_columns(), strict=True)
    ]
    typed = pl.DataFrame(dict(zip(headings, columns, strict=True)))
    if average:  # a code for no data would be lost in a mean
        own = PreparedTable(table.name, typed, table.answers)
        numbers = [column.name for column in typed.get_columns() if column.dtype.is_numeric()]
        cleared = own.numbers(numbers).T
        typed = typed.with_columns(
            pl.Series(n, c).fill_nan(None) for n, c in zip(numbers, cleared, strict=True)
        )
        table.notes += [f"Before the means: {note}" for note in messages(own.notes)]
    return typed


def _refuse_repeats(keys: Labels, levels: Labels, *, can_split: bool) -> None:
    places = pl.Series(keys.codes * len(levels.names) + levels.codes)
    if not len(twice := places.is_duplicated().arg_true()):
        return
    rows = (places == places[twice[0]]).arg_true().to_list()
    answers = {"mean": "Average them", "last": "Keep the last", "first": "Keep the first"}
    if can_split:
        answers = {"by_day": "Make a row for each day, with its mean"} | answers
    raise AmbiguousInput(
        f"{shown(keys.names[keys.codes[rows[0]]])} has {len(rows)} values for "
        f"{shown(levels.names[levels.codes[rows[0]]])} ({listed_rows(rows)}). Give 'repeats' as "
        f"{quoted(list(answers))}, or add the column that tells them apart to 'ids'.",
        Question("repeats", [Choice(words, {"repeats": key}) for key, words in answers.items()]),
    )
