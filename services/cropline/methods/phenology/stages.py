"""The ways to date stages, and how estimates become stage codes and names again."""

from typing import Literal

import numpy as np
import polars as pl

from cropline.methods.phenology.ratings import RecordKind

DatingMethod = Literal["mean-date", "thermal-time", "forest"]  # the simpler wins a tie
METHOD_NAMES = {
    "mean-date": "the mean date",
    "thermal-time": "thermal time",
    "forest": "the forest",
}


def nearest_codes(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """NaN stays NaN, and a value halfway between two codes gets the earlier."""
    nearest = codes[np.searchsorted((codes[:-1] + codes[1:]) / 2, values)]
    return np.where(np.isnan(values), np.nan, nearest)


def stage_labels(stages: np.ndarray, codes: np.ndarray, names: list[str] | None) -> pl.Series:
    """Codes as the sender wrote them: by their names, or as whole numbers if they all are."""
    column = pl.Series("stage", stages, nan_to_null=True)
    if names:
        return column.replace_strict(codes, names, default=None, return_dtype=pl.String)
    return column.cast(pl.Int64, strict=False) if (codes % 1 == 0).all() else column


def stage_values(positions: np.ndarray, codes: np.ndarray, kind: RecordKind) -> np.ndarray:
    """Positions in a season on the scale of the codes.

    An onset record marks the beginning of its stage, and a visit on average the middle.
    """
    if kind == "visits":
        positions = positions - 0.5
    return np.interp(positions, np.arange(len(codes)), codes)
