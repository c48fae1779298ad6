"""Score masks against reference masks, and compare the methods that made them."""

from typing import Any

import numpy as np
import polars as pl

from cropline.methods.segmentation.masks import PASS_IOU, overlap
from cropline.processes.common.imaging.batch import ResultRow
from cropline.processes.steps import Context

SCORES = {"iou": pl.Float64, "dice": pl.Float64}


def add_scores(row: ResultRow, mask: np.ndarray, reference: np.ndarray) -> None:
    row.values.update(zip(SCORES, overlap(mask, reference), strict=True))


def score_methods(table: pl.DataFrame) -> pl.DataFrame:
    """One row for each `method` that has an `iou`, best first."""
    iou = pl.col("iou")
    return (
        table.select("method", *SCORES)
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


def score_outputs(table: pl.DataFrame, scores: pl.DataFrame, context: Context) -> dict[str, Any]:
    if not scores.height:
        return {}
    if not context.wants("iou_plot", "report"):
        return {"scores": scores}
    from cropline.reports.canopy.masks import iou_plot

    return {
        "scores": scores,
        "iou_plot": iou_plot(table.select("method", "iou").drop_nulls(), scores),
    }
