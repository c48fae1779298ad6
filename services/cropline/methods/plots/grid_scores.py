"""A block straightened, and how well each place on it would do as a plot's centre."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy import ndimage

from cropline.methods.plots.grid_layouts import GridLayout, Lattice
from cropline.methods.plots.grid_overviews import Overview, straightened
from cropline.methods.plots.rasters import PixelGrid

# In steps from plot to plot:
USUAL_CROP = 0.7  # of a cell, where no plot size is given
LEAST_GAP = 0.16  # between plots, over which soil is looked for
# In scores, of which a clear plot has about 1:
EVENNESS = 0.5  # for holding one genotype, and not halves of two


@dataclass(frozen=True)
class StraightenedBlock:
    """A block straightened, with `side` pixels from one plot to the next."""

    crop: np.ndarray  # these three are as in `Overview`
    toned: np.ndarray
    known: np.ndarray
    centres: np.ndarray  # (rows, columns, 2), in steps from the first pixel
    size: np.ndarray  # of a plot's crop, in steps
    side: int
    # Along a row and across the rows: 1 where the alleys are barer than the plots, -1 where they
    # are greener, as grass is beside a ripe crop, and 0 where no plots can be seen.
    signs: tuple[int, int] = (1, 1)

    @classmethod
    def of(cls, overview: Overview, grid: PixelGrid, lattice: Lattice, layout: GridLayout) -> Self:
        side = 24 if lattice.centres[..., 0].size < 4000 else 16
        to_steps = np.linalg.inv(lattice.pitch)
        centres = (lattice.centres - lattice.centres[0, 0]) @ to_steps
        start = centres.min(axis=(0, 1)) - 1.5
        columns, rows = (
            np.ceil((centres.max(axis=(0, 1)) - start + 1.5) * side).astype(int).tolist()
        )
        origin = lattice.centres[0, 0] + start @ lattice.pitch
        first, *ends = grid.to_pixels(origin + np.vstack([(0, 0), lattice.pitch]))
        planes = straightened(overview, first, (np.array(ends) - first) / side, (rows, columns))
        sides = np.diag(np.mean([lattice.along, lattice.across], axis=(1, 2)) @ to_steps)
        size = np.where([given is None for given in layout.size], USUAL_CROP, np.minimum(sides, 1))
        return cls(*planes, centres - start, size, side)

    def at(self, scores: np.ndarray, places: np.ndarray) -> np.ndarray:
        pixels = np.moveaxis(places * self.side, -1, 0)[::-1]
        # Cubic, since with linear interpolation the best score always lies on a pixel's centre.
        return ndimage.map_coordinates(scores, pixels, order=3, mode="nearest", prefilter=False)

    def mean_in_plot(self, values: np.ndarray) -> np.ndarray:
        return cv2.sepFilter2D(values, -1, self._box(0), self._box(1))

    def gap_scores(self) -> np.ndarray:
        """High where a plot would hold crop, and the gaps around it soil."""
        crop = self._filled_crop()
        along = cv2.sepFilter2D(crop, -1, self._contrast(0), self._box(1))
        across = cv2.sepFilter2D(crop, -1, self._box(0), self._contrast(1))
        return self.signs[0] * along + self.signs[1] * across

    def evenness_scores(self) -> np.ndarray:
        """Below 0, by how much the tone of the crop would vary inside a plot."""
        weight, toned = (
            cv2.GaussianBlur(v, (0, 0), self.side / 12) for v in (self.crop, self.toned)
        )
        tone = toned / np.maximum(weight, 1e-3)
        tone -= toned.sum() / max(weight.sum(), 1e-3)
        # Tones are in units of the least visible change. The 4 keeps noise from counting.
        overall = (weight * tone**2).sum() / max(weight.sum(), 1e-3) + 4
        mass, first, second = (self.mean_in_plot(weight * tone**power) for power in (0, 1, 2))
        return -EVENNESS * (second - first**2 / np.maximum(mass, 1e-3)) / overall

    def likeness_scores(self, centres: np.ndarray) -> np.ndarray:
        """How like the mean of the plots at these (plots, 2) centres each place looks."""
        crop = self._filled_crop()
        reach = np.arange(-self.side // 2, self.side // 2 + 1) / self.side
        around = np.stack(np.meshgrid(reach, reach), axis=-1)
        usual = self.at(crop, centres[:: len(centres) // 400 + 1, None, None] + around).mean(axis=0)
        # A lopsided pattern would carry all the plots off to one side.
        usual = usual + usual[::-1] + usual[:, ::-1] + usual[::-1, ::-1]
        usual = usual / 4 - usual.mean() / 4
        # An even canopy has no pattern, and its noise must not be made into one.
        power = max((usual**2).sum(), 0.02 * usual.size)
        return cv2.filter2D(crop, -1, (usual / power).astype(np.float32))

    def _filled_crop(self) -> np.ndarray:
        """The crop, with its mean wherever the image is empty, so that those parts are neutral."""
        return self.crop + (1 - self.known) * (self.crop.sum() / max(self.known.sum(), 1))

    def _band(self, middle: float, width: float) -> np.ndarray:
        """A filter that takes the mean over `width` steps, at `middle` steps to either side."""
        distances = np.abs(np.arange(-self.side, self.side + 1)) - middle * self.side
        weights = np.clip(width * self.side / 2 + 0.5 - np.abs(distances), 0, 1)
        return weights / weights.sum()

    def _box(self, axis: int) -> np.ndarray:
        return self._band(0, self.size[axis])

    def _contrast(self, axis: int) -> np.ndarray:
        gaps = self._band(0.5, max(1 - self.size[axis], LEAST_GAP))
        # A crop that is narrower than its plot would fit anywhere in it, so it is centred.
        steps = np.arange(-self.side, self.side + 1) / self.side
        wave = np.cos(2 * np.pi * steps) * (np.abs(steps) < 0.5)
        return self._box(axis) - gaps + (wave - wave.sum() * self._band(0, 1)) / self.side
