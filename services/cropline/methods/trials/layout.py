"""Where a field's plots lie, and what was sown in them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

ModelName = Literal["auto", "spatial", "blocks"]
LEAST_POSITIONS = 4  # on each axis, for a spatial model that is asked for


@dataclass(frozen=True)
class Layout:
    """Each array has a value for each plot. Codes count from 0."""

    genotypes: np.ndarray  # codes
    reps: np.ndarray | None = None  # codes
    blocks: np.ndarray | None = None  # codes, which may start again in each rep
    rows: np.ndarray | None = None  # positions in the whole field, with any gaps
    columns: np.ndarray | None = None
    checks: tuple[int, ...] = ()  # codes of genotypes

    @property
    def n_genotypes(self) -> int:
        return int(self.genotypes.max()) + 1

    def fewest_positions(self, plots: np.ndarray | slice = slice(None)) -> int:
        """The rows or the columns that these plots lie on, whichever are fewer."""
        if self.rows is None or self.columns is None:
            return 0
        return min(len(np.unique(axis[plots])) for axis in (self.rows, self.columns))


@dataclass(frozen=True)
class FitOptions:
    model: ModelName = "auto"
    row_segments: int | None = None  # of the splines; even. By default, one for two positions
    column_segments: int | None = None
    drop_outliers: bool = False
