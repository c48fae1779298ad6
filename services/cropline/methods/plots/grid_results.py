"""A grid that is laid out, with what its fit to the crop found. It loads no imaging library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cropline.methods.plots.coordinates import PIXELS
from cropline.methods.plots.grid_layouts import GridLayout, cells_of, lengths_in


class FittedBlock(NamedTuple):
    """One block after its fit. Arrays are (rows, columns, ...), border included."""

    outlines: np.ndarray
    shifts: np.ndarray  # of the centres, from where the given corners put them
    flags: np.ndarray  # "", "no_crop_seen", "doubtful" or "no_pattern"
    signs: tuple[int, int]  # whether the alleys are barer or greener, as in `StraightenedBlock`
    moved_far: bool


@dataclass(frozen=True)
class LaidOutGrid:
    """The outlines of all blocks, before the plots are numbered."""

    layout: GridLayout
    outlines: Sequence[np.ndarray]  # of each block
    image: str | None = None  # the name of the mosaic that they lie on
    fits: Sequence[FittedBlock] = ()  # one for each block, if they were fitted to the crop
    doubts: Sequence[str] = ()  # warnings of counts that the image contradicts

    @classmethod
    def unfitted(cls, layout: GridLayout, image: str | None = None) -> Self:
        """With every plot where the corners put it."""
        return cls(layout, [cells_of(block, layout) for block in layout.blocks], image)

    @property
    def unit(self) -> str:
        return "px" if self.layout.crs == PIXELS else "m"

    def fit_columns(self) -> list[dict[str, np.ndarray]]:
        """For each fitted block, how far its plots moved and their flags, as columns by name."""
        to_length = lengths_in(self.layout.crs, self.layout.blocks[0].corners[0])
        columns = []
        for fit in self.fits:
            x, y = np.moveaxis(fit.shifts @ to_length.T, -1, 0).round(3)
            columns.append(
                {f"shift_x_{self.unit}": x, f"shift_y_{self.unit}": y, "flags": fit.flags}
            )
        return columns
