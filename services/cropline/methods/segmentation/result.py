"""What every segmenter returns."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Segmentation:
    """A mask, and how it was made. What the method does not use is None.

    Attributes
    ----------
    mask : True on the plant, as rows by columns.
    rule : The method, or for "auto" and "colour" the rule that it took.
    signal : What marked the plant: "intensity", "inverted" or "green".
    floor : The value of the signal below which no pixel could be plant.
    threshold : The lowest value of the signal that counted as plant.
    ground_mean, plant_mean : The mean signal of the two clusters of CfitK-means.
    flags : Reasons to look at the mask, each a sentence under a short code.
    """

    mask: np.ndarray
    rule: str
    signal: str | None = None
    floor: float | None = None
    threshold: int | None = None
    ground_mean: float | None = None
    plant_mean: float | None = None
    flags: dict[str, str] = field(default_factory=dict)
