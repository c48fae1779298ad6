"""Id columns that both tables have, that are no keys, and that say a match is wrong."""

import numpy as np
import polars as pl

from cropline.errors import NAMED_CELLS, AmbiguousInput, Cell, Choice, Question
from cropline.formats.tables.schema import ColumnSchema
from cropline.methods.preparation.column_names import name_key
from cropline.methods.preparation.ids import id_keys
from cropline.methods.preparation.labels import Labels
from cropline.methods.preparation.repeats import is_designed
from cropline.phrases import listed_rows, quoted, shown
from cropline.processes.common.headings import is_id_heading
from cropline.processes.common.joining.keys import KeyPair
from cropline.processes.common.joining.side import Side

# Cropline's own notes on how a row was measured, which two of its tables rightly differ in.
OUR_COLUMNS = ("flight", "image", "flags", "reason", "rule", "method", "extractor", "recipe")
FILLED = 0.9  # the share of its cells that an id column has; a column of remarks has fewer


def disagreeing_ids(
    left: Side, right: Side, partners: pl.Series
) -> list[tuple[KeyPair, pl.Series]]:
    """Each such pair of columns, with the left rows that differ from their partners in it."""
    theirs = {name_key(c.name): c for c in right.schema.columns if c.name not in right.key_names}
    found = []
    for ours in left.schema.columns:
        other = theirs.get(name_key(ours.name))
        if other is None or ours.name in left.key_names or name_key(ours.name) in OUR_COLUMNS:
            continue
        is_headed = is_id_heading(ours)
        if not is_headed and not {ours.type, other.type} <= {"text", "integer"}:
            continue
        own, offered = _lowered(left.columns[ours.name]), _lowered(right.columns[other.name])
        differs = own != offered.gather(partners)
        if differs.any() and (
            is_headed
            or all(
                _may_be_ids(s.columns[c.name], differs) for s, c in ((left, ours), (right, other))
            )
        ):
            found.append(((ours, other), differs.arg_true()))
    return found or _under_other_headings(left, right, partners)


def _under_other_headings(
    left: Side, right: Side, partners: pl.Series
) -> list[tuple[KeyPair, pl.Series]]:
    """Such as `site` and `location`: of the left rows with one partner, only some agree with it."""
    if partners.drop_nulls().is_unique().all():
        return []
    for other in _text_columns(right):
        offered = _lowered(right.columns[other.name])
        for ours in _text_columns(left):
            if name_key(ours.name) == name_key(other.name):
                continue
            cells = left.columns[ours.name]
            if not _lowered(cells.unique()).is_in(offered.implode()).any():
                continue
            differs = _lowered(cells) != offered.gather(partners)
            agreeing = partners.filter(~differs).n_unique()
            is_told_apart = agreeing == partners.drop_nulls().n_unique()
            if differs.any() and is_told_apart and is_designed(Labels.of(cells)):
                return [((ours, other), differs.arg_true())]
    return []


def _text_columns(side: Side) -> list[ColumnSchema]:
    columns = (c for c in side.schema.columns if c.name not in side.key_names)
    return [c for c in columns if c.type == "text" and name_key(c.name) not in OUR_COLUMNS]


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
    left: Side, right: Side, partners: pl.Series, found: list[tuple[KeyPair, pl.Series]]
) -> AmbiguousInput:
    (ours, other), rows = found[0]
    own, offered = left.columns[ours.name], right.columns[other.name]
    names = quoted([pair[0].name for pair, _ in found])
    cells = [Cell(ours.name, row + 1, str(own[row])) for row in rows.head(NAMED_CELLS)]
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
        f"is {listed_rows(np.asarray(rows))}: the first has {shown(own[rows[0]])}, and its partner "
        f"{shown(offered[partners[rows[0]]])}. {remedy}",
        Question("other_ids", choices, cells, left.label),
    )
