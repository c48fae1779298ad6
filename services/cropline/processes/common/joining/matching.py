"""Which row of the right table belongs to each row of the left."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cropline.errors import NAMED_CELLS, Cell
from cropline.methods.joining import partner_rows
from cropline.methods.preparation.adjustments import Adjustment, Note
from cropline.methods.preparation.answers import Answers
from cropline.methods.preparation.labels import match_labels
from cropline.methods.preparation.table import CASE_MEANINGS
from cropline.phrases import listed_rows, shown
from cropline.processes.common.joining.keys import Join, holds_dates
from cropline.processes.common.joining.mismatches import (
    no_match,
    refuse_lost_zeros,
    refuse_repeats,
    refuse_unseen_only,
)
from cropline.processes.common.joining.other_ids import ask_about_ids, disagreeing_ids
from cropline.processes.common.joining.side import Side


@dataclass(frozen=True)
class RowMatch:
    join: Join
    left: Side
    right: Side
    partners: pl.Series  # for each left row, its right one or null
    used: pl.Series  # whether each right row is a partner
    notes: list[Note]


def match_rows(left: Side, right: Side, join: Join, answers: Answers) -> RowMatch:
    """Refuses a join that matches nothing or would multiply rows."""
    left.set_keys([ours.name for ours, _ in join.keys], join.by_day)
    right.set_keys([theirs.name for _, theirs in join.keys], join.by_day)
    refuse_lost_zeros(left, right)
    partners, notes = partner_rows(left.keys, right.keys, join.max_days), list[Note]()
    if partners.has_nulls() and (notes := _respell_keys(left, right, partners, answers)):
        partners = partner_rows(left.keys, right.keys, join.max_days)
    if join.other_ids != "ignore" and (found := disagreeing_ids(left, right, partners)):
        if join.other_ids is None:
            raise ask_about_ids(left, right, partners, found)
        keys = [*(pair for pair, _ in found), *join.keys]
        return match_rows(left, right, replace(join, keys=keys), answers)
    used = pl.repeat(False, right.keys.height, eager=True).scatter(partners.drop_nulls(), True)
    if not used.any():
        raise no_match(left, right, holds_dates(join.keys[-1]))
    refuse_unseen_only(left, right, partners.is_not_null(), used)
    refuse_repeats(right, used)
    return RowMatch(join, left, right, partners, used, notes)


def _respell_keys(left: Side, right: Side, partners: pl.Series, answers: Answers) -> list[Note]:
    """Spell left keys as the right table does, where only case keeps them from a partner."""
    notes: list[Note] = []
    lonely = partners.is_null().arg_true()
    for position, name in enumerate(left.key_names):
        keys, answer = left.keys.to_series(position), answers.about("label_case", name)
        if left.columns[name].dtype != pl.String or keys.dtype != pl.String or answer == "keep":
            continue
        was = keys.gather(lonely)
        now = match_labels(was, right.keys.to_series(position).drop_nulls().unique().to_list())
        changed = (was != now).fill_null(False)
        if not changed.any():
            continue
        rows, was, now = lonely.filter(changed).to_numpy(), was.filter(changed), now.filter(changed)
        where = f"{shown(was[0])} where the {right.in_words} table has {shown(now[0])}"
        if answer is None:
            cells = [Cell(name, row + 1, keys[row]) for row in rows[:NAMED_CELLS].tolist()]
            doubt = f"The key '{name}' has {where}, and the like in {listed_rows(rows)}."
            raise answers.ask("label_case", left.label, doubt, cells, CASE_MEANINGS)
        left.keys = left.keys.with_columns(keys.clone().scatter(rows, now))
        message = f"Keys were matched in any letter case, such as {where}, in {listed_rows(rows)}."
        notes.append(Adjustment(message, "respelt", left.label, np.asarray(rows), name, was, now))
    return notes
