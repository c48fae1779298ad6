"""Why a row has no prediction, or one to doubt: as columns of the table, and as warnings."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import polars as pl

from cropline.phrases import listed_rows
from cropline.processes.predict.kinds import Feature, Flag

LISTED_FLAGS = 12


def value_flags(
    features: Sequence[Feature], values: np.ndarray, used: np.ndarray | None, answered: np.ndarray
) -> tuple[list[Flag], np.ndarray]:
    """The flags that apply to any row, and whether each row is outside the training range."""
    low, high, positive = np.array([(f.low, f.high, f.positive) for f in features]).T
    read = True if used is None else used
    missing, not_positive = np.isnan(values) & read, (values <= 0) & (positive > 0) & read
    outside = ((values < low) | (values > high)) & read
    unexplained = ~answered & ~(missing | not_positive).any(axis=1)
    blank = np.isnan(values).all(axis=1) & (len(features) > 1)  # as an image without a plant is
    faults = [
        (
            "missing_value",
            missing & ~blank[:, None],
            "'{0.name}' is empty, so there is no prediction.",
        ),
        ("not_positive", not_positive, "'{0.name}' is not positive, so there is no prediction."),
        (
            "outside_range",
            outside & ~not_positive,
            "'{0.name}' is outside its training range of {0.low:.6g} to {0.high:.6g}.",
        ),
    ]
    flags = [
        Flag(code, reason.format(features[j]), cells[:, j])
        for code, cells, reason in faults
        for j in np.flatnonzero(cells.any(axis=0)).tolist()
    ]
    whole_rows = [
        Flag("missing_value", "Every trait is empty, so there is no prediction.", blank),
        Flag("no_prediction", "The estimate is too large to hold.", unexplained),
    ]
    return flags + [flag for flag in whole_rows if flag.rows.any()], outside.any(axis=1)


def flag_columns(
    flags: Sequence[Flag], rows: int, earlier: Sequence[pl.Series] = ()
) -> list[pl.Series]:
    """`flags` and `reason`, which follow on from the `earlier` pair if there is one."""
    if not flags:
        return list(earlier) or [
            pl.Series(n, [None] * rows, pl.String) for n in ("flags", "reason")
        ]
    # Rows share a few combinations of flags, so each combination is spelled out once.
    applies = np.array([flag.rows for flag in flags]).T
    packed = np.ascontiguousarray(np.packbits(applies, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, examples, picked = np.unique(keys, return_index=True, return_inverse=True)
    sets = [list(compress(flags, applies[row])) for row in examples]
    codes = [";".join(dict.fromkeys(flag.code for flag in found)) or None for found in sets]
    reasons = [" ".join(flag.reason for flag in found) or None for found in sets]
    ours = [
        pl.Series(n, t, pl.String).gather(picked)
        for n, t in (("flags", codes), ("reason", reasons))
    ]
    if not earlier:
        return ours
    return [
        pl.select(pl.concat_str(before, after, separator=gap, ignore_nulls=True))
        .to_series()
        .replace("", None)
        for before, after, gap in zip(earlier, ours, (";", " "), strict=True)
    ]


def flag_warnings(flags: Sequence[Flag]) -> list[str]:
    lines = [
        f"In {listed_rows(np.flatnonzero(flag.rows))}: {flag.reason}"
        for flag in flags[:LISTED_FLAGS]
    ]
    if len(flags) > LISTED_FLAGS:
        lines.append("The column 'reason' has more.")
    return lines
