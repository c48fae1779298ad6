"""Read a sensor's windows: the stored numbers, which are valid, and which are vegetation."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from typing import TypeVar

import numpy as np
from affine import Affine
from rasterio.enums import Resampling

from cropline.formats.rasters import Rasters
from cropline.methods.indices.program import compile_formulas
from cropline.methods.plots import regions
from cropline.methods.plots.footprints import footprint
from cropline.methods.plots.rasters import Grid, Window
from cropline.methods.plots.resampling import resampled
from cropline.methods.plots.statistics import Pixels
from cropline.processes.plot_traits.layers import LayerReader
from cropline.processes.plot_traits.planning import Plan
from cropline.processes.plot_traits.sensors import Layer, beside
from cropline.progress import Progress, within

Item = TypeVar("Item")


@dataclass(frozen=True)
class Patch:
    window: Window
    step: int  # above 1, only every so many rows and columns were read
    stored: np.ndarray  # (bands, pixels), as float64
    valid: np.ndarray  # (rows, columns)

    def spread(self, picks: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The picked pixels' values as an image, with NaN elsewhere."""
        image = np.full(self.valid.size, np.nan)
        image[picks] = values
        return image.reshape(self.valid.shape)


def stacked(patches: Sequence[Patch], window: Window) -> Patch:
    """Bands of rows as one patch."""
    stored = np.hstack([patch.stored for patch in patches])
    return Patch(window, patches[0].step, stored, np.vstack([patch.valid for patch in patches]))


@dataclass(frozen=True)
class Piece:
    """A plot, or a band of rows of a large one."""

    patch: Patch
    inside: np.ndarray
    picks: np.ndarray  # the valid pixels in the plot


def each(items: Collection[Item], progress: Progress) -> Iterator[tuple[Item, Progress]]:
    """The items, each with its equal share of the progress."""
    for done, item in enumerate(items):
        progress(done / len(items))
        yield item, within(progress, done / len(items), (done + 1) / len(items))


class Reader:
    def __init__(self, plan: Plan, number: int, rasters: Rasters) -> None:
        self.plan, self.number, self.rasters = plan, number, rasters
        self.sensor = plan.sensors[number]
        self.warnings: set[str] = set()  # of what was left out, though its file does not mark it
        self._layers = [self._open(layer) for layer in self.sensor.layers]

    def hold(self, window: Window) -> None:
        for file in self._layers:
            file.raster.hold(window)
        for other in (self.sensor.mask, self.sensor.terrain):
            if other and _same_pixels(self.sensor.grid, other.header.grid):
                self.rasters.open(other.file).hold(window)

    def hold_around(self, windows: np.ndarray) -> None:
        if region := regions.region_to_hold(windows, self.sensor.tiled):
            self.hold(region)

    def windows(self, whole: Window, progress: Progress) -> Iterator[Window]:
        """A window as it is or, if it is large, in bands of rows."""
        if whole.size <= regions.LARGE_PIXELS:
            progress(0)
            yield from [whole] * bool(whole.size)
            return
        for held, share in each(
            [*whole.strips(regions.HELD_BYTES // self.sensor.pixel_bytes)], progress
        ):
            self.hold(held)
            yield from (part for part, _ in each([*held.strips(regions.PIECE_PIXELS)], share))

    def window_of(self, plot: int) -> Window:
        return Window(*self.sensor.placed.windows[plot].tolist())

    def pieces(self, plot: int, progress: Progress, part: Window | None = None) -> Iterator[Piece]:
        """Of the whole plot, or of a part of its window."""
        for window in self.windows(part or self.window_of(plot), progress):
            patch, inside = self.patch(window), footprint(self.sensor.edges[plot], window)
            yield Piece(patch, inside, np.flatnonzero(inside & patch.valid))

    def patch(self, window: Window, step: int = 1) -> Patch:
        shape = window.thinned_shape(step)
        stored, valid = np.empty((len(self.sensor.bands), *shape)), np.ones(shape, bool)
        rows = zip(stored, self.sensor.bands, strict=True)
        for file in self._layers:
            bands, in_file = file.read(window, step)
            valid &= in_file
            for band in file.layer.measured:
                row, conversion = next(rows)
                row[:] = bands[band]
                if conversion.role == "thermal":
                    valid = file.without_zero_kelvin(row, conversion, valid)
        if terrain := self.sensor.terrain:
            grid = terrain.header.grid
            stored[-1] = self._laid_over(
                self._open(terrain).heights, grid, window, step, Resampling.bilinear
            )
            valid &= ~np.isnan(stored[-1])
        return Patch(window, step, stored.reshape(len(stored), -1), valid)

    def values(
        self,
        formula: str,
        patch: Patch,
        picks: np.ndarray,
        parameters: Mapping[str, float] | None = None,
    ) -> np.ndarray:
        program = compile_formulas((formula,), self.sensor.bands, self.plan.job.inputs.variant)
        return program.run(patch.stored, picks, parameters)[0]

    def image(self, formula: str, patch: Patch) -> np.ndarray:
        """The formula's values, or with none the vegetation, in all the valid pixels."""
        picks = np.flatnonzero(patch.valid)
        if not formula:
            return patch.spread(picks, self.vegetation(patch, picks))
        # Outside the plots there is no air temperature of a plot's own, so all get the median.
        typical = {name: np.nanmedian(values) for name, values in self.plan.parameters.items()}
        return patch.spread(picks, self.values(formula, patch, picks, typical))

    def vegetation(self, patch: Patch, picks: np.ndarray) -> np.ndarray:
        """For each pick 1 or 0, or NaN where a mask does not say."""
        sensor = self.sensor
        if sensor.rule:
            return (self.values(sensor.rule.formula, patch, picks) > 0).astype(np.float32)
        mask = sensor.mask
        read, grid = (self._open(mask).vegetation, mask.header.grid) if mask else self._guide
        fraction = self._laid_over(read, grid, patch.window, patch.step, Resampling.average)
        fraction = fraction.ravel()[picks]
        # Rounding must not decide a pixel that is exactly half covered.
        above = fraction > self.plan.job.inputs.mask_fraction + 1e-9
        return np.where(np.isnan(fraction), np.nan, above)

    def passes(self, plots: Sequence[int], progress: Progress) -> Callable[[], Iterator[Pixels]]:
        """Reads the plots anew at each call. Each pass fills half of the progress that is left."""
        numbers = count()

        def again() -> Iterator[Pixels]:
            left = 0.5 ** next(numbers)
            for plot, of_plot in each(plots, within(progress, 1 - left, 1 - left / 2)):
                for piece in self.pieces(plot, of_plot):
                    yield self.pixels(piece)[0]

        return again

    def pixels(self, piece: Piece) -> tuple[Pixels, int]:
        """Ready for statistics; and the number that a mask says nothing about."""
        stored, picks = piece.patch.stored, piece.picks
        if len(self.sensor.selections) == 1:
            return Pixels(stored, picks, np.array([picks.size])), 0
        vegetation = self.vegetation(piece.patch, picks)
        plants = vegetation == 1
        first, rest = picks[np.flatnonzero(plants)], picks[np.flatnonzero(~plants)]
        pixels = Pixels(stored, np.concatenate([first, rest]), np.array([picks.size, first.size]))
        return pixels, int(np.count_nonzero(np.isnan(vegetation)))

    def _open(self, layer: Layer) -> LayerReader:
        return LayerReader(layer, self.rasters, self.warnings)

    def _laid_over(
        self,
        read: Callable[[Window], np.ndarray],
        source: Grid,
        window: Window,
        step: int,
        method: Resampling,
    ) -> np.ndarray:
        if step == 1 and _same_pixels(self.sensor.grid, source):
            return read(window)
        part = self.sensor.grid.part(window)
        target = Grid(*window.thinned_shape(step), part.transform @ Affine.scale(step), part.crs)
        return resampled(read, source, target, method)

    @cached_property
    def _guide(self) -> tuple[Callable[[Window], np.ndarray], Grid]:
        assert self.sensor.guide is not None
        guide = Reader(self.plan, self.sensor.guide, self.rasters)

        def read(window: Window) -> np.ndarray:
            return guide.image("", guide.patch(window))

        return read, beside(self.sensor, guide.sensor.layers[0]).header.grid


_same_pixels = lru_cache(maxsize=16)(Grid.matches)
