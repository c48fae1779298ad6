"""Data frames that a caller in Python gives in place of a file."""

from typing import Any

import polars as pl


def as_polars(frame: Any) -> pl.DataFrame:
    """A polars or pandas frame. A pandas index that has a name becomes a column."""
    if isinstance(frame, pl.DataFrame):
        return frame
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if any(frame.index.names):
        frame = frame.reset_index()
    # By way of lists, since pandas' own text columns convert only with pyarrow.
    plain = frame.astype(object).where(frame.notna(), None)
    return pl.DataFrame(
        [pl.Series(str(name), cells.tolist(), strict=False) for name, cells in plain.items()]
    )
