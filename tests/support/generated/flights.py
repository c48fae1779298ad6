"""Generated trials whose cover, position and height are known."""

from dataclasses import dataclass

import cv2
import numpy as np
from affine import Affine

from cropline.methods.plots.engine import measure_plots
from cropline.methods.plots.images import ArrayImage
from tests.support.generated.rasters import LEFT, TOP, UTM, box

PIXEL = 0.04
PLOT, ALLEY, MARGIN = (1.2, 3.0), (0.4, 0.8), 2.0  # metres down and across


def blotches(rng, shape, size):
    blurred = cv2.GaussianBlur(rng.normal(size=shape).astype(np.float32), (0, 0), size)
    return blurred / blurred.std()


@dataclass(frozen=True)
class Field:
    rows: int = 4
    columns: int = 3
    seed: int = 0

    @property
    def shape(self):
        counts = np.array([self.rows, self.columns])
        return tuple(np.rint((counts * np.add(PLOT, ALLEY) + 2 * MARGIN) / PIXEL).astype(int))

    @property
    def corners(self):
        """The top and left of each plot, in metres."""
        places = np.array(list(np.ndindex(self.rows, self.columns)))
        return MARGIN + places * np.add(PLOT, ALLEY)

    @property
    def plots(self):
        return {
            str(n): box(left, top, left + PLOT[1], top + PLOT[0])
            for n, (top, left) in enumerate(self.corners)
        }

    @property
    def windows(self):
        starts = np.rint(self.corners / PIXEL).astype(int)
        high, wide = np.rint(np.array(PLOT) / PIXEL).astype(int)
        return [np.s_[top : top + high, left : left + wide] for top, left in starts]

    def each(self, values):
        """One value for each plot, repeating those that are given."""
        return [values[n % len(values)] for n in range(self.rows * self.columns)]

    def plants(self, covers):
        """Which plot's leaves are in each pixel; -1 on soil. Plants grow where they stood."""
        vigour = blotches(np.random.default_rng(self.seed), self.shape, 2.5)
        owner = np.full(self.shape, -1)
        for n, (window, cover) in enumerate(zip(self.windows, self.each(covers), strict=True)):
            if cover:
                owner[window][vigour[window] >= np.quantile(vigour[window], 1 - cover)] = n
        return owner

    def bands(self, covers, leaves, soil, *, noise=2.5, day=0):
        """(bands, rows, columns) as floats, with clods, shade and a sensor's noise."""
        rng = np.random.default_rng([self.seed, day])
        values = np.array([*self.each(leaves), soil], float)[self.plants(covers)]
        values *= 1 + 0.08 * blotches(rng, self.shape, 1.2)[..., None]
        return np.moveaxis(values + rng.normal(0, noise, values.shape), -1, 0)

    def photo(self, covers, leaves, soil, *, light=1, **options):
        bands = self.bands(covers, leaves, soil, **options) * light
        return bands.round().clip(1, 255).astype(np.uint8)

    def surface(self, heights, ground=0.0, *, day=0):
        rng = np.random.default_rng([self.seed, day])
        crop = np.array([*self.each(heights), 0])[self.plants([1])]
        return (crop + ground + 0.01 * blotches(rng, self.shape, 2)).astype(np.float32)

    def metres(self):
        """Each pixel's distance down and across."""
        return np.indices(self.shape) * PIXEL


def image(pixels, east=0.0, north=0.0, name="image"):
    return ArrayImage(pixels, Affine(PIXEL, 0, LEFT + east, 0, -PIXEL, TOP + north), UTM, name=name)


def measured(pixels, field, **options):
    return measure_plots(image(pixels), field.plots, **{"indices": []} | options)
