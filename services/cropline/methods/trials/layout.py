"""Where a field's plots lie, and what was sown in them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cropline.methods.choices import checks_choices

ModelName = Literal["auto", "spatial", "blocks"]
LEAST_POSITIONS = 4  # on each axis, for a spatial model that is asked for


@dataclass(frozen=True)
class Layout:
    """The plan of one field. Each array has a value for each plot, and codes count from 0.

    Attributes
    ----------
    genotypes : The code of each plot's genotype.
    reps : The code of its complete replicate.
    blocks : The code of its block. The codes may start again in each replicate.
    rows, columns : Its position in the whole field, with any gaps kept. The spatial model needs
        both.
    checks : The codes of the check genotypes, which do not count in the genetic variance.
    positions_restart : Whether each replicate counts its rows and columns anew. They are then
        nested in the replicates, and the model is not spatial.
    """

    genotypes: np.ndarray
    reps: np.ndarray | None = None
    blocks: np.ndarray | None = None
    rows: np.ndarray | None = None
    columns: np.ndarray | None = None
    checks: tuple[int, ...] = ()
    positions_restart: bool = False

    @property
    def n_genotypes(self) -> int:
        return int(self.genotypes.max()) + 1

    def fewest_positions(self, plots: np.ndarray | slice = slice(None)) -> int:
        """The number of rows or of columns that these plots lie on, whichever is smaller.

        It is 0 where the plots' places in the whole field are not known.
        """
        if self.rows is None or self.columns is None or self.positions_restart:
            return 0
        return min(len(np.unique(axis[plots])) for axis in (self.rows, self.columns))


@checks_choices
@dataclass(frozen=True)
class FitOptions:
    """Which model to fit, and what to do with outliers.

    Attributes
    ----------
    model : `spatial` fits a smooth trend over the field, and `blocks` only the design. `auto` is
        spatial from 60 plots on 5 rows and 5 columns.
    row_segments, column_segments : The number of spline segments along each axis, which must be
        even. By default one for every two positions, up to 20.
    drop_outliers : Leave out the plots that are flagged, and fit once more.
    """

    model: ModelName = "auto"
    row_segments: int | None = None
    column_segments: int | None = None
    drop_outliers: bool = False
