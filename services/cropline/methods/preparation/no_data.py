"""Numbers such as -9999 that loggers and people write for "not measured"."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.errors import quoted

CODES = (-99, -99.9, -999, -999.9, -9999, -32768, -99999, 999, 999.9, 9999, 99999)
FAR = 3  # times the range of the column's other values
FEWEST_OTHERS = 5


def without_likely_codes(
    table: pl.DataFrame, names: Sequence[str]
) -> tuple[pl.DataFrame, list[str]]:
    """The table with such cells emptied in the named number columns, and a warning if any were."""
    emptied, found = [], set[float]()
    for column in map(table.get_column, dict.fromkeys(names)):
        if (cells := _coded(column.cast(pl.Float64).to_numpy())).size:
            found.update(column.to_numpy()[cells])
            emptied.append(column.clone().scatter(cells, None))
    if not emptied:
        return table, []
    return table.with_columns(emptied), [
        f"Cells of {' or '.join(f'{code:g}' for code in sorted(found))} in "
        f"{quoted([column.name for column in emptied])} lie far from every other value, and were "
        "read as codes for no data."
    ]


def _coded(values: np.ndarray) -> np.ndarray:
    """The rows whose value is a usual code and cannot belong with the others."""
    suspect = np.isin(values, CODES)
    rows = np.flatnonzero(suspect)
    if not rows.size or len(others := values[np.isfinite(values) & ~suspect]) < FEWEST_OTHERS:
        return rows[:0]
    low, high, codes = others.min(), others.max(), values[rows]
    far = (np.maximum(low - codes, codes - high) > FAR * (high - low)) & (high > low)
    far &= (codes < 0) | (codes > 2 * high)  # air pressure may well be 999 among 1010 to 1013
    return np.asarray(rows[far | ((codes < 0) & (low >= 0))])
