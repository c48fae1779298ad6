"""The table with a row for each index and selection of pixels."""

from collections import defaultdict

import numpy as np
import polars as pl

from cropline.methods.plots.traits import ColumnKey

LONG_NAMES = ("sensor", "index", "pixels")


def long_table(described: pl.DataFrame, numbers: dict[ColumnKey, pl.Series]) -> pl.DataFrame:
    """Each row of `described` once for every index and selection of pixels, with its statistics."""
    blocks = defaultdict(list)
    for column, values in numbers.items():
        if column.statistic:
            blocks[column.sensor or None, column.trait, column.pixels].append(
                values.alias(column.statistic)
            )
    if not blocks:
        return described
    labels = pl.DataFrame(list(blocks), dict.fromkeys(LONG_NAMES, pl.String), orient="row")
    stacked = pl.concat([pl.DataFrame(block) for block in blocks.values()], how="diagonal")
    # `stacked` runs block by block, and the result runs row by row.
    row, block = np.divmod(np.arange(stacked.height), len(blocks))
    if not labels["sensor"].count():
        labels = labels.drop("sensor")
    return described[row].hstack(labels[block]).hstack(stacked[block * described.height + row])
