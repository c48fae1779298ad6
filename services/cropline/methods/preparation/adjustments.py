"""The record of every cell, row and label that was not taken as it was written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

Change = Literal["no_data_code", "respelt", "incomplete_row", "summary_row"]
Cells = pl.Series | str | None  # one for each row, or one for all


@dataclass(frozen=True)
class Adjustment:
    """One kind of change to some rows of a table."""

    message: str  # empty where another warning says it
    change: Change
    table: str
    rows: np.ndarray  # from 0. Summary rows are no rows of the data, and count in the file
    column: Cells = None
    was: Cells = None
    now: Cells = None


Note = str | Adjustment  # a warning, which may have cells behind it


def messages(notes: Iterable[Note]) -> list[str]:
    """Each warning once."""
    texts = (note if isinstance(note, str) else note.message for note in notes)
    return list(dict.fromkeys(filter(None, texts)))


def adjustment_table(adjustments: Sequence[Adjustment]) -> pl.DataFrame:
    return pl.concat(map(_as_rows, adjustments)).unique(maintain_order=True)


def _as_rows(adjustment: Adjustment) -> pl.DataFrame:
    def text(cells: Cells) -> pl.Expr:
        return pl.lit(cells).cast(pl.String)

    number, none = pl.col("number").cast(pl.Int64), pl.lit(None, pl.Int64)
    in_file = adjustment.change == "summary_row"
    return pl.DataFrame({"number": adjustment.rows + 1}).select(
        table=text(adjustment.table),
        input_row=none if in_file else number,
        file_row=number if in_file else none,
        column=text(adjustment.column),
        change=text(adjustment.change),
        was=text(adjustment.was),
        now=text(adjustment.now),
    )
