"""The rows that have every value, in an order that does not depend on the table's."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.columns import is_constant
from cropline.methods.preparation.adjustments import Adjustment
from cropline.methods.preparation.labels import Labels
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import listed, listed_rows, quoted

MAX_ROW_LOSS = 0.5
LARGEST = 1e100  # sums of squares of anything larger could overflow


@dataclass(frozen=True)
class CompleteRows:
    rows: np.ndarray  # positions in the table, from 0
    features: list[str]
    values: np.ndarray  # rows x features
    target: np.ndarray | None
    without_target: np.ndarray  # positions of the rows that were left out
    without_feature: np.ndarray
    constant: list[str]  # the features that were left out


def complete_rows(
    table: PreparedTable,
    features: Sequence[str],
    target: str | None = None,
    *,
    optional: Collection[str] = (),
    labels: Sequence[Labels] = (),
    max_loss: float = MAX_ROW_LOSS,
) -> CompleteRows:
    """The rows that an analysis can use, sorted by their values.

    Folds and forests draw rows by their position, so sorting makes the table's order of no account.

    Parameters
    ----------
    table : The table. What is left out is added to its `notes`.
    features : The columns of numbers that each row needs.
    target : The column to predict, if there is one.
    optional : The features to leave out if they never vary. Their gaps then cost no rows.
    labels : Columns of labels that each row needs too.
    max_loss : Refuse if gaps cost more than this share of the rows that have a target.

    Returns
    -------
    `CompleteRows`, with the `rows` (positions in the table, from 0), the `features` that were kept,
    their `values` as rows by features, and the `target`.
    """
    if not table.frame.height:
        raise BadInput(f"'{table.name}' has no rows.")
    numbers = table.numbers([*features, target] if target else features)
    _refuse_huge(numbers, [*features, str(target)])
    numbers[np.isinf(numbers)] = np.nan
    has_target = ~np.isnan(numbers[:, -1]) if target else np.ones(len(numbers), bool)
    values = numbers[:, : len(features)]
    is_optional = np.array([name in optional for name in features], bool)
    used = ~(is_optional & is_constant(values))

    names = [name for name, is_used in zip(features, used, strict=True) if is_used]
    gaps = np.column_stack([np.isnan(values)[:, used], *(column.blank for column in labels)])
    gaps &= has_target[:, None]
    without_target, without_feature = np.flatnonzero(~has_target), np.flatnonzero(gaps.any(axis=1))
    if len(without_target):
        message = f"Rows left out for having no '{target}': {len(without_target):,}."
        table.notes.append(
            Adjustment(message, "incomplete_row", table.name, without_target, target)
        )
    if len(without_feature):
        names += [column.column for column in labels]
        _note_gaps(table, gaps, names, int(has_target.sum()), max_loss)
    rows = np.flatnonzero(has_target & ~gaps.any(axis=1))

    if len(rows):
        used &= ~(is_optional & is_constant(values[rows]))
    kept = [name for name, is_used in zip(features, used, strict=True) if is_used]
    constant = [name for name, is_used in zip(features, used, strict=True) if not is_used]
    if constant:
        table.notes.append(f"Left out for being empty or constant: {quoted(constant)}.")
    keys = [*numbers[:, len(features) :].T, *values.T[used], *(each.codes for each in labels)]
    rows = rows[sorted_rows([key[rows] for key in keys])]
    values = np.ascontiguousarray(values[rows][:, used])
    outcome = numbers[rows, -1] if target else None
    if outcome is not None and len(rows) and not is_constant(outcome):
        _refuse_copy(values, outcome, kept, str(target))
    return CompleteRows(rows, kept, values, outcome, without_target, without_feature, constant)


def sorted_rows(keys: Sequence[np.ndarray]) -> np.ndarray | slice:
    """By the first key, and then by the next where that ties."""
    if not keys:
        return slice(None)
    frame = pl.DataFrame({str(number): key for number, key in enumerate(keys)})
    return frame.select(pl.arg_sort_by(frame.columns, maintain_order=True)).to_series().to_numpy()


def _note_gaps(
    table: PreparedTable, gaps: np.ndarray, names: Sequence[str], usable: int, max_loss: float
) -> None:
    rows, counts = np.flatnonzero(gaps.any(axis=1)), gaps.sum(axis=0)
    emptiest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    where = listed([f"'{names[column]}' ({counts[column]:,})" for column in emptiest], 8)
    if len(rows) > max_loss * usable:
        raise BadInput(
            f"Empty cells would cost {len(rows):,} of {usable:,} rows ({len(rows) / usable:.0%}), "
            f"and the rest may not stand for the trial. They are in {where}. Leave those columns "
            "out, or raise 'max_row_loss' to accept the loss."
        )
    message = f"Rows left out for empty cells: {len(rows):,} ({listed_rows(rows)}), in {where}."
    first_empty = pl.Series(names).gather(gaps[rows].argmax(axis=1))
    table.notes.append(Adjustment(message, "incomplete_row", table.name, rows, first_empty))


def _refuse_huge(numbers: np.ndarray, names: Sequence[str]) -> None:
    if (huge := np.isfinite(numbers) & (abs(numbers) > LARGEST)).any():
        row, column = np.argwhere(huge)[0]
        raise BadInput(
            f"Column '{names[column]}' holds {numbers[row, column]:g} in row {row + 1}, which is "
            "too large to be a measurement. Empty the cell if it stands for no data."
        )


def _refuse_copy(values: np.ndarray, target: np.ndarray, features: list[str], name: str) -> None:
    if (copies := (values == target[:, None]).all(axis=0)).any():
        raise BadInput(
            f"Column '{features[copies.argmax()]}' is identical to the target '{name}', so every "
            "model would look perfect. Leave it out."
        )
