"""Ids besides the keys in which matched rows disagree, which shows a wrong match."""

from typing import NamedTuple

import numpy as np
import polars as pl

from cropline.errors import MOST_CELLS_SHOWN, AmbiguousInput, Cell, Choice, Question
from cropline.methods.joining.keys import KeyPair
from cropline.methods.joining.side import JoinSide
from cropline.methods.preparation.column_names import name_key
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.labels import Labels
from cropline.methods.preparation.repeats import is_designed
from cropline.phrases import listed_rows, quoted, quoted_cell

# Cropline's own notes on how a row was measured, which two of its tables rightly differ in.
OUR_COLUMNS = ("flight", "image", "flags", "reason", "rule", "method", "extractor", "recipe")
FILLED = 0.9  # the share of its cells that an id column has; a column of remarks has fewer


class Disagreement(NamedTuple):
    columns: KeyPair
    rows: pl.Series  # of the left table, which differ from their partners in these columns


def disagreeing_ids(left: JoinSide, right: JoinSide, partners: pl.Series) -> list[Disagreement]:
    right_names = {name_key(name): name for name in right.columns if name not in right.key_names}
    found = []
    for name in _comparable_columns(left):
        other = right_names.get(name_key(name))
        if other is None:
            continue
        is_headed = name in left.id_columns
        if not (is_headed or (_has_type_of_ids(left, name) and _has_type_of_ids(right, other))):
            continue
        ours, theirs = left.columns[name], right.columns[other]
        differs = _lowered(ours) != _lowered(theirs).gather(partners)
        if not differs.any():
            continue
        if is_headed or (_may_be_ids(ours, differs) and _may_be_ids(theirs, differs)):
            found.append(Disagreement((name, other), differs.arg_true()))
    return found or _under_other_headings(left, right, partners)


def _under_other_headings(
    left: JoinSide, right: JoinSide, partners: pl.Series
) -> list[Disagreement]:
    """Find one id under two headings, such as `site` and `location`.

    The sign is that several left rows share a partner, and only some of them agree with it.
    """
    if partners.drop_nulls().is_unique().all():
        return []
    for other in filter(right.holds_text, _comparable_columns(right)):
        offered = _lowered(right.columns[other])
        for name in filter(left.holds_text, _comparable_columns(left)):
            if name_key(name) == name_key(other):
                continue
            cells = left.columns[name]
            if not _lowered(cells.unique()).is_in(offered.implode()).any():
                continue
            differs = _lowered(cells) != offered.gather(partners)
            agreeing = partners.filter(~differs).n_unique()
            is_told_apart = agreeing == partners.drop_nulls().n_unique()
            if differs.any() and is_told_apart and is_designed(Labels.of(cells)):
                return [Disagreement((name, other), differs.arg_true())]
    return []


def _comparable_columns(side: JoinSide) -> list[str]:
    others = (name for name in side.columns if name not in side.key_names)
    return [name for name in others if name_key(name) not in OUR_COLUMNS]


def _has_type_of_ids(side: JoinSide, name: str) -> bool:
    return side.holds_text(name) or side.columns[name].dtype.is_integer()


def _lowered(cells: pl.Series) -> pl.Series:
    return id_keys(cells).str.to_lowercase()


def _may_be_ids(cells: pl.Series, differs: pl.Series) -> bool:
    """Names or numbers of a design, and not remarks, file names or counts that were made twice."""
    if cells.count() < FILLED * len(cells):
        return False
    labels = Labels.of(cells)
    if cells.dtype == pl.String:
        return len(labels.names) < cells.count() or not differs.all()
    return is_designed(labels)


def ask_about_ids(
    left: JoinSide, right: JoinSide, partners: pl.Series, found: list[Disagreement]
) -> AmbiguousInput:
    (name, other), rows = found[0]
    own, offered = left.columns[name], right.columns[other]
    names = quoted([each.columns[0] for each in found])
    cells = [Cell(name, row + 1, str(own[row])) for row in rows.head(MOST_CELLS_SHOWN)]
    choices = [
        Choice(f"Rows match only if they agree in {names} too", {"other_ids": "match"}),
        Choice(f"Join by {quoted(left.key_names)} alone", {"other_ids": "ignore"}),
    ]
    remedy = (
        f"Set other_ids=match to join by {names} too, or other_ids=ignore if the difference does "
        "not matter."
    )
    if len(rows) == partners.count() and not _lowered(own).is_in(_lowered(offered).implode()).any():
        choices = choices[1:]  # no row would match
        remedy = "No row agrees. Set other_ids=ignore if these are the right tables."
    return AmbiguousInput(
        f"Rows that match by {quoted(left.key_names)} disagree in {names}. In the first table that "
        f"is {listed_rows(np.asarray(rows))}: the first has {quoted_cell(own[rows[0]])}, and its "
        f"partner {quoted_cell(offered[partners[rows[0]]])}. {remedy}",
        Question("other_ids", choices, cells, left.label),
    )
