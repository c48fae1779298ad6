"""The columns and outputs that show how well masks match their reference masks."""

from typing import Any

import numpy as np
import polars as pl

from cropline.methods.segmentation.scores import overlap
from cropline.processes.common.imaging.batch import ResultRow
from cropline.processes.steps import Context

SCORES = {"iou": pl.Float64, "dice": pl.Float64}


def add_scores(row: ResultRow, mask: np.ndarray, reference: np.ndarray) -> None:
    row.values["iou"], row.values["dice"] = overlap(mask, reference)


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
