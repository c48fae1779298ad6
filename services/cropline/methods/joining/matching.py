"""Which row of the right table belongs to each row of the left."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cropline.errors import MOST_CELLS_SHOWN, Cell
from cropline.methods.joining.file_names import drop_folders
from cropline.methods.joining.keys import Join
from cropline.methods.joining.mismatches import (
    no_match,
    refuse_lost_zeros,
    refuse_repeats,
    refuse_unimaged_only,
)
from cropline.methods.joining.other_ids import ask_about_ids, disagreeing_ids
from cropline.methods.joining.partners import partner_rows
from cropline.methods.joining.side import JoinSide
from cropline.methods.preparation.adjustments import Adjustment, Note
from cropline.methods.preparation.answers import Answers
from cropline.methods.preparation.labels import match_labels
from cropline.methods.preparation.table import CASE_MEANINGS
from cropline.phrases import listed_rows, quoted_cell


@dataclass(frozen=True)
class RowMatch:
    join: Join
    left: JoinSide
    right: JoinSide
    partners: pl.Series  # for each left row, its right one or null
    used: pl.Series  # whether each right row is a partner
    notes: list[Note]


def match_rows(
    left: JoinSide, right: JoinSide, join: Join, answers: Answers | None = None
) -> RowMatch:
    """Find the right table's row for each row of the left.

    Ids match however they are typed, so `101`, `101.0` and `" 101"` are one. A join that matches
    nothing, or that would multiply rows, raises `BadInput` with the cause.

    Parameters
    ----------
    left : The table to add columns to.
    right : The table to look up, with at most one row for each key that is used.
    join : The keys, and the rules for dates and other ids.
    answers : Whether keys that differ only in letter case are the same. By default
        `AmbiguousInput` asks.

    Returns
    -------
    A `RowMatch`, for `joined_table`. Its `partners` give each left row's right row, or null.
    """
    answers = answers or Answers()
    last_left, last_right = join.keys[-1]
    is_dated = left.holds_dates(last_left) or right.holds_dates(last_right)
    both_timed = all(
        cells.dtype == pl.Datetime for cells in (left.columns[last_left], right.columns[last_right])
    )
    by_day = bool(join.max_days) or (is_dated and not both_timed)
    left.set_keys([name for name, _ in join.keys], by_day)
    right.set_keys([name for _, name in join.keys], by_day)
    refuse_lost_zeros(left, right)
    partners, notes = partner_rows(left.keys, right.keys, join.max_days), list[Note]()
    if partners.has_nulls() and (dropped := drop_folders(left, right) + drop_folders(right, left)):
        partners = partner_rows(left.keys, right.keys, join.max_days)
        notes += dropped
    if partners.has_nulls() and (respelt := _respell_keys(left, right, partners, answers)):
        partners = partner_rows(left.keys, right.keys, join.max_days)
        notes += respelt
    if join.other_ids != "ignore" and (found := disagreeing_ids(left, right, partners)):
        if join.other_ids is None:
            raise ask_about_ids(left, right, partners, found)
        keys = [*(each.columns for each in found), *join.keys]
        return match_rows(left, right, replace(join, keys=keys), answers)
    used = pl.repeat(False, right.keys.height, eager=True).scatter(partners.drop_nulls(), True)
    if not used.any():
        raise no_match(left, right, is_dated)
    refuse_unimaged_only(left, right, partners.is_not_null(), used)
    refuse_repeats(right, used)
    return RowMatch(join, left, right, partners, used, notes)


def _respell_keys(
    left: JoinSide, right: JoinSide, partners: pl.Series, answers: Answers
) -> list[Note]:
    """Spell left keys as the right table does, where only case keeps them from a partner."""
    notes: list[Note] = []
    unmatched = partners.is_null().arg_true()
    for position, name in enumerate(left.key_names):
        keys, answer = left.keys.to_series(position), answers.about("label_case", name)
        if left.columns[name].dtype != pl.String or keys.dtype != pl.String or answer == "keep":
            continue
        was = keys.gather(unmatched)
        now = match_labels(was, right.keys.to_series(position).drop_nulls().unique().to_list())
        changed = (was != now).fill_null(False)
        if not changed.any():
            continue
        rows, was, now = (
            unmatched.filter(changed).to_numpy(),
            was.filter(changed),
            now.filter(changed),
        )
        where = f"{quoted_cell(was[0])} where the {right.in_words} table has {quoted_cell(now[0])}"
        if answer is None:
            cells = [Cell(name, row + 1, keys[row]) for row in rows[:MOST_CELLS_SHOWN].tolist()]
            doubt = f"The key '{name}' has {where}, and the like in {listed_rows(rows)}."
            raise answers.ask("label_case", left.label, doubt, cells, CASE_MEANINGS)
        left.keys = left.keys.with_columns(keys.clone().scatter(rows, now))
        message = f"Keys were matched in any letter case, such as {where}, in {listed_rows(rows)}."
        notes.append(Adjustment(message, "respelt", left.label, np.asarray(rows), name, was, now))
    return notes
