"""A plant cut out of its frame, with the sums that all of its traits share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from cropline.errors import BadInput


@dataclass(frozen=True)
class Silhouette:
    """A plant cut out of its frame. Make one with `Silhouette.cut(mask, grey=None)`.

    That takes the whole frame's mask and its 8-bit grey image, and gives None for an empty mask.

    Attributes
    ----------
    mask : 1 on the plant and 0 elsewhere, cut to the plant's bounding box.
    grey : The grey values in that box, from 0 to 255, and 0 outside the plant.
    corner : The box's first row and column in the frame.
    frame : The frame's height and width, in pixels.
    """

    mask: np.ndarray
    grey: np.ndarray
    corner: tuple[int, int]
    frame: tuple[int, int]

    @classmethod
    def cut(cls, mask: np.ndarray, grey: np.ndarray | None = None) -> Self | None:
        """None for an empty mask. Without `grey`, the plant is white."""
        if mask.ndim != 2:
            raise BadInput(f"A mask has rows and columns only; got shape {mask.shape}.")
        if grey is not None and (grey.shape != mask.shape or grey.dtype != np.uint8):
            raise BadInput(f"The grey image must have 8 bits and the mask's shape, {mask.shape}.")
        plant = mask.astype(bool, copy=False)
        rows = np.flatnonzero(plant.any(axis=1))
        if not rows.size:
            return None
        down = slice(rows[0], rows[-1] + 1)
        columns = np.flatnonzero(plant[down].any(axis=0))
        box = down, slice(columns[0], columns[-1] + 1)
        inside = np.minimum(plant[box].view(np.uint8), 1, order="C")
        shades = inside * (np.uint8(255) if grey is None else grey[box])
        return cls(inside, shades, (int(rows[0]), int(columns[0])), mask.shape)

    @property
    def longer_side(self) -> int:
        return max(self.mask.shape)

    @property
    def touches_frame(self) -> bool:
        return any(
            start == 0 or start + length == end
            for start, length, end in zip(self.corner, self.mask.shape, self.frame, strict=True)
        )

    @cached_property
    def pixels(self) -> np.ndarray:
        """The plant's positions in the flattened box, in row order."""
        return np.flatnonzero(self.mask.view(bool))

    @cached_property
    def integral(self) -> np.ndarray:
        """At [i, j], the plant pixels above row i and left of column j."""
        return cv2.integral(self.mask)

    def tile_counts(self, size: int, *, in_frame: bool = False) -> np.ndarray:
        """Plant pixels per tile. Tiles start at the corner of the box, or else of the frame."""
        rows, columns = (
            np.arange(-(start % size) if in_frame else 0, length + size, size).clip(0, length)
            for start, length in zip(self.corner, self.mask.shape, strict=True)
        )
        corners = self.integral[rows].take(columns, axis=1)
        strips = corners[1:] - corners[:-1]
        return strips[:, 1:] - strips[:, :-1]
