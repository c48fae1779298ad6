"""Score masks against reference masks, and compare the methods that made them."""

import numpy as np
import polars as pl

PASS_IOU = 0.5


def overlap(mask: np.ndarray, reference: np.ndarray) -> tuple[float, float]:
    """How well two masks agree.

    Parameters
    ----------
    mask, reference : Boolean arrays of one shape, True on the plant.

    Returns
    -------
    The intersection over union (IoU) and the Dice coefficient, from 0 to 1. Both are 1 for two
    empty masks.
    """
    shared = np.count_nonzero(mask & reference)
    total = np.count_nonzero(mask) + np.count_nonzero(reference)
    if not total:
        return 1.0, 1.0
    return float(shared / (total - shared)), float(2 * shared / total)


def score_methods(table: pl.DataFrame) -> pl.DataFrame:
    """One row for each `method` that has an `iou`, best first."""
    iou = pl.col("iou")
    return (
        table.select("method", "iou", "dice")
        .drop_nulls()
        .group_by("method", maintain_order=True)
        .agg(
            n=pl.len().cast(pl.Int64),
            mean_iou=iou.mean(),
            median_iou=iou.median(),
            q1_iou=iou.quantile(0.25, "linear"),
            q3_iou=iou.quantile(0.75, "linear"),
            pass_rate=(iou > PASS_IOU).mean(),
            mean_dice=pl.col("dice").mean(),
        )
        .sort("mean_iou", descending=True, maintain_order=True)
    )
