"""From a row for each observation to a column for each trait or date."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.limits import check_size
from cropline.methods.choices import checks_choices
from cropline.methods.preparation.adjustments import messages
from cropline.methods.preparation.dates import as_dates
from cropline.methods.preparation.labels import Labels
from cropline.methods.preparation.table import PreparedTable
from cropline.methods.reshaping.names import distinct_names, wide_name
from cropline.methods.reshaping.rounds import scoring_rounds
from cropline.phrases import listed_rows, quoted, quoted_cell
from cropline.progress import Progress, each, silent

Repeats = Literal["mean", "first", "last", "by_day"]
Retype = Callable[[str, pl.Series], pl.Series]


class WideTable(NamedTuple):
    frame: pl.DataFrame
    values: list[str]  # the columns that were spread


@checks_choices
def to_wide(
    table: PreparedTable,
    names: list[str],
    ids: list[str],
    values: Sequence[str] = (),
    *,
    repeats: Repeats | None = None,
    timestamp: str | None = None,
    ignored: Collection[str] = (),
    retype: Retype | None = None,
    progress: Progress = silent,
) -> WideTable:
    """Spread a long table's rows into columns.

    Any other column is kept if it has one value for each new row.

    Parameters
    ----------
    table : The long table. What was left out or changed is added to its `notes`.
    names : The columns whose cells name the new columns, such as the trait or the date.
    ids : The columns that name a new row, such as the plot.
    values : The columns to spread. By default all that change within a new row.
    repeats : If a new cell has several values, take their `mean`, the `first` or the `last`.
        `by_day` makes a row for each round of scoring, with its mean. By default `AmbiguousInput`
        asks.
    timestamp : The column of each observation's time, which `by_day` needs.
    ignored : The columns that describe an observation, such as who made it. They are not spread.
    retype : Given a new column's name and its cells of text, returns them in their own type. By
        default text stays text.
    progress : A function `(share, message="")`, which is told the share of the work that is done.

    Returns
    -------
    The wide `frame`, with rows in the order of their first appearance, and the `values` that were
    spread.
    """
    frame = table.frame
    levels = table.units(names)
    table.require_filled(levels.column, levels.blank)
    id_labels = [table.labels(name).blanks_as("") for name in ids]
    rounds = None
    if repeats == "by_day":
        rounds = _rounds(table, timestamp, id_labels, levels)
        id_labels.append(Labels.of(rounds))
    keys = Labels.combined(id_labels).by_first_rows()

    with_role = {*names, *ids, *values}
    others = [name for name in frame.columns if name not in with_role]
    constant = {name for name in others if _is_constant_within(frame[name], keys.codes)}
    changing = [name for name in others if name not in constant and name not in ignored]
    values = list(values or changing)
    if not values:
        raise BadInput(f"No column changes with {quoted(names)}. Name those to spread in 'values'.")
    if dropped := [name for name in changing if name not in values]:
        table.notes.append(f"Left out, since they differ within a new row: {quoted(dropped)}.")
    kept = [frame[name] for name in frame.columns if name in ids or name in constant]
    if rounds is not None:
        kept.append(rounds)
    check_size("the wide table", len(keys.names), len(kept) + len(levels.names) * len(values))
    if repeats is None:
        _refuse_repeats(keys, levels, can_split=bool(timestamp))

    how = "mean" if repeats == "by_day" else repeats
    by_value: list[list[tuple[str, pl.Series]]] = [[] for _ in values]
    chosen = pl.DataFrame([frame[name] for name in values])
    order = np.argsort(levels.codes, kind="stable")
    for rows, _ in each(np.split(order, levels.sizes.cumsum()[:-1]), progress):
        headings = [_heading(frame, names, levels, int(rows[0]), name, values) for name in values]
        cells = _typed(chosen[rows], headings, retype)
        if how == "mean":
            cells = _without_codes(table, cells)
        columns = _spread(cells, keys.codes[rows], len(keys.names), how)
        for new, heading, column in zip(by_value, headings, columns, strict=True):
            if len(values) == 1 or column.count():
                new.append((heading, column))

    kept_columns = _spread(pl.DataFrame(kept), keys.codes, len(keys.names), "first")
    named = list(zip((cells.name for cells in kept), kept_columns, strict=True))
    for new in by_value:
        named += new
    headings = distinct_names([heading for heading, _ in named])
    wide = dict(zip(headings, (column for _, column in named), strict=True))
    return WideTable(pl.DataFrame(wide), values)


def _rounds(
    table: PreparedTable, timestamp: str | None, id_labels: list[Labels], levels: Labels
) -> pl.Series:
    """The first date of each observation's round of scoring."""
    if not timestamp:
        raise BadInput("repeats=by_day needs a column called 'timestamp'.")
    days = as_dates(table.frame[timestamp]).alias("date")
    table.require_filled(timestamp, days.is_null().to_numpy())
    rounds = scoring_rounds(days, Labels.combined([*id_labels, levels]).codes, levels.codes)
    if merged := days.filter(rounds != days).unique().sort().cast(pl.String).to_list():
        table.notes.append(f"Scores of {quoted(merged)} finish a round, and have its first date.")
    return rounds


def _typed(cells: pl.DataFrame, headings: list[str], retype: Retype | None) -> pl.DataFrame:
    """One column of text may hold numbers for one trait, and words for another."""
    return pl.DataFrame(
        {
            heading: retype(heading, column) if retype and column.dtype == pl.String else column
            for heading, column in zip(headings, cells.get_columns(), strict=True)
        }
    )


def _without_codes(table: PreparedTable, cells: pl.DataFrame) -> pl.DataFrame:
    """Empty the codes for no data, which would be hidden in a mean."""
    part = PreparedTable(table.name, cells, table.answers)
    names = [column.name for column in cells.get_columns() if column.dtype.is_numeric()]
    cleared = zip(names, part.numbers(names).T, strict=True)
    table.notes += [f"Before the means: {note}" for note in messages(part.notes)]
    return cells.with_columns(pl.Series(name, values).fill_nan(None) for name, values in cleared)


def _spread(
    cells: pl.DataFrame, keys: np.ndarray, n_keys: int, repeats: Repeats | None
) -> list[pl.Series]:
    """Each column with a row for each key from 0 to `n_keys`, and empty where `keys` lack it.

    Of a key's several rows, empty cells never count. `mean` takes the last of those that are text.
    """
    cells = pl.DataFrame([column.alias(str(n)) for n, column in enumerate(cells.get_columns())])
    if len(np.unique(keys)) < len(keys):
        filled = pl.all().exclude("key").drop_nulls()
        merged = [filled.first() if repeats == "first" else filled.last()]
        if repeats == "mean":
            merged = [
                pl.col(name).mean() if dtype.is_numeric() else pl.col(name).drop_nulls().last()
                for name, dtype in cells.schema.items()
            ]
        cells = cells.with_columns(key=keys).group_by("key").agg(merged)
        keys = cells.drop_in_place("key").to_numpy()
    rows = pl.repeat(None, n_keys, dtype=pl.UInt32, eager=True).scatter(keys, np.arange(len(keys)))
    return cells.select(pl.all().gather(rows)).get_columns()


def _is_constant_within(cells: pl.Series, keys: np.ndarray) -> bool:
    """An empty cell counts as a value, so that a trait of only one date keeps that date."""
    pairs = pl.DataFrame({"key": keys, "value": cells})
    return pairs.n_unique() == pairs["key"].n_unique()


def _heading(
    frame: pl.DataFrame, names: list[str], levels: Labels, row: int, value: str, values: list[str]
) -> str:
    heading = None if len(values) == 1 and value.casefold() == "value" else value
    for name in names:
        is_respelt = len(names) == 1 and frame[name].dtype == pl.String
        level = levels.names[levels.codes[row]] if is_respelt else frame[name][row]
        heading = wide_name(heading, name, level)
    return str(heading)


def _refuse_repeats(keys: Labels, levels: Labels, *, can_split: bool) -> None:
    places = pl.Series(keys.codes * len(levels.names) + levels.codes)
    if not len(twice := places.is_duplicated().arg_true()):
        return
    rows = (places == places[twice[0]]).arg_true().to_list()
    answers = {"mean": "Average them", "last": "Keep the last", "first": "Keep the first"}
    if can_split:
        answers = {"by_day": "Make a row for each day, with its mean"} | answers
    raise AmbiguousInput(
        f"{quoted_cell(keys.names[keys.codes[rows[0]]])} has {len(rows)} values for "
        f"{quoted_cell(levels.names[levels.codes[rows[0]]])} ({listed_rows(rows)}). Give 'repeats' "
        f"as {quoted(list(answers))}, or add the column that tells them apart to 'ids'.",
        Question("repeats", [Choice(words, {"repeats": key}) for key, words in answers.items()]),
    )
