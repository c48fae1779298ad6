"""Read a sensor's windows: the stored numbers, which are valid, and which are vegetation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count

import numpy as np
from affine import Affine
from rasterio.enums import Resampling

from cropline.methods.indices.program import compile_formulas
from cropline.methods.plots import plot_groups
from cropline.methods.plots.cover import UNKNOWN
from cropline.methods.plots.footprints import footprint
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.layer_reader import LayerReader
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.rasters import PixelGrid, Window
from cropline.methods.plots.resampling import resampled
from cropline.methods.plots.sensors import Layer, aligned_with
from cropline.methods.plots.statistics import PackedPixels
from cropline.methods.soil.rule import GREEN
from cropline.progress import Progress, each, within

KERNEL_TYPES = (np.uint8, np.uint16, np.float32)  # other stored numbers are read as float64


@dataclass(frozen=True)
class Patch:
    """The pixels of one window, in all of a sensor's bands."""

    window: Window
    step: int  # above 1, only every so many rows and columns were read
    stored: np.ndarray  # (bands, pixels)
    valid: np.ndarray  # (rows, columns)


@dataclass(frozen=True)
class PlotPiece:
    """A plot, or a band of rows of a large one. Its arrays are flat, over the patch's pixels."""

    patch: Patch
    inside: np.ndarray
    counted: np.ndarray  # inside and valid
    classes: np.ndarray | None  # SOIL wherever not counted; None if vegetation is not told apart

    @property
    def pixels(self) -> PackedPixels:
        green = None if self.classes is None else self.classes == GREEN
        return PackedPixels.of(self.patch.stored, self.counted, green)


class SensorReader:
    """Reads the sensor with this number in a flight's plan."""

    def __init__(self, plan: FlightPlan, number: int, rasters: OpenRasters) -> None:
        self.plan, self.number, self.rasters = plan, number, rasters
        self.sensor = plan.sensors[number]
        self.warnings: set[str] = set()  # about pixels that were left out though not marked
        self._layers = [self._open(layer) for layer in self.sensor.layers]

    def hold(self, window: Window) -> None:
        """Decode a window of every file once, for many reads inside it."""
        for file in self._layers:
            file.raster.hold(window)
        for other in (self.sensor.mask, self.sensor.terrain):
            if other and _same_pixels(self.sensor.grid, other.header.grid):
                self.rasters.open(other.image).hold(window)

    def hold_around(self, windows: np.ndarray) -> None:
        if region := plot_groups.region_to_hold(windows, self.sensor.tiled):
            self.hold(region)

    def windows(self, whole: Window, progress: Progress) -> Iterator[Window]:
        """A window as it is or, if it is large, in bands of rows."""
        if whole.size <= plot_groups.LARGE_PIXELS:
            progress(0)
            if whole.size:
                yield whole
            return
        strips = list(whole.strips(plot_groups.HELD_BYTES // self.sensor.pixel_bytes))
        for strip, of_strip in each(strips, progress):
            self.hold(strip)
            for piece, _ in each(list(strip.strips(plot_groups.PIECE_PIXELS)), of_strip):
                yield piece

    def window_of(self, plot: int) -> Window:
        return Window(*self.sensor.placed.windows[plot].tolist())

    def pieces(
        self, plot: int, progress: Progress, part: Window | None = None
    ) -> Iterator[PlotPiece]:
        """The pixels of a plot, or of a `part` of its window, in pieces of a bounded size."""
        for window in self.windows(part or self.window_of(plot), progress):
            patch, inside = self.patch(window), footprint(self.sensor.edges[plot], window).ravel()
            counted, classes = inside & patch.valid.ravel(), None
            if "vegetation" in self.sensor.selections:
                classes = self.classes(patch) * counted.view(np.uint8)
            yield PlotPiece(patch, inside, counted, classes)

    def thinned(self, window: Window, step: int) -> Iterator[Patch]:
        """Every `step`-th row and column of a window, in bands of rows."""
        for strip in window.strips(plot_groups.HELD_BYTES // self.sensor.pixel_bytes):
            top = strip.top + (window.top - strip.top) % step
            if top < strip.bottom:
                yield self.patch(strip._replace(top=top), step)

    def patch(self, window: Window, step: int = 1) -> Patch:
        planes, valid = list[np.ndarray](), np.ones(window.thinned_shape(step), bool)
        for file in self._layers:
            bands, in_file = file.read(window, step)
            valid &= in_file
            for number in file.layer.measured:
                if (band := self.sensor.bands[len(planes)]).role == "thermal":
                    valid = file.without_zero_kelvin(bands[number], band, valid)
                planes.append(bands[number])
        if self.sensor.is_surface:
            planes.append(self._ground(window, step))
            valid &= ~np.isnan(planes[-1])
        stored = np.array(planes)
        if stored.dtype not in KERNEL_TYPES:
            stored = stored.astype(float, copy=False)
        return Patch(window, step, stored.reshape(len(stored), -1), valid)

    def image(
        self, formula: str, patch: Patch, parameters: Mapping[str, float] | None = None
    ) -> np.ndarray:
        """The formula's values as (rows, columns), with NaN where a pixel is not valid."""
        if parameters is None:
            # Outside the plots there is no air temperature of a plot's own, so all get the median.
            parameters = {name: np.nanmedian(of) for name, of in self.plan.parameters.items()}
        program = compile_formulas((formula,), self.sensor.bands, self.plan.setup.options.variant)
        values = program.run(patch.stored, None, parameters).reshape(patch.valid.shape)
        values[~patch.valid] = np.nan
        return values

    def vegetation(self, patch: Patch) -> np.ndarray:
        """1 or 0 as (rows, columns), or NaN where that is not known."""
        classes = self.classes(patch).reshape(patch.valid.shape)
        return np.where(patch.valid & (classes != UNKNOWN), classes == GREEN, np.nan)

    def classes(self, patch: Patch) -> np.ndarray:
        """What each pixel is, in the classes of `soil` or UNKNOWN. Invalid pixels may have any."""
        sensor, options = self.sensor, self.plan.setup.options
        if sensor.classifier:
            return sensor.classifier.classify(
                patch.stored, sensor.bands, options.variant, patch.window, patch.step
            )
        mask = sensor.mask
        read, grid = (
            (self._open(mask).vegetation, mask.header.grid) if mask else self._borrowed_vegetation
        )
        fraction = self._laid_over(read, grid, patch.window, patch.step, Resampling.average).ravel()
        # Rounding must not decide a pixel that is exactly half covered.
        classes = (fraction > options.mask_fraction + 1e-9) * np.uint8(GREEN)
        classes[np.isnan(fraction)] = UNKNOWN
        return classes

    def passes(
        self, plots: Sequence[int], progress: Progress
    ) -> Callable[[], Iterator[PackedPixels]]:
        """A function that reads the plots' pixels again each time that it is called.

        The number of passes is not known, so each fills half of the progress that is left.
        """
        numbers = count()

        def again() -> Iterator[PackedPixels]:
            left = 0.5 ** next(numbers)
            for plot, of_plot in each(plots, within(progress, 1 - left, 1 - left / 2)):
                for piece in self.pieces(plot, of_plot):
                    yield piece.pixels

        return again

    def _ground(self, window: Window, step: int) -> np.ndarray:
        terrain, fitted = self.sensor.terrain, self.sensor.ground
        heights = fitted.at(window, step) if fitted else np.zeros(window.thinned_shape(step))
        if terrain:
            read, grid = self._open(terrain).heights, terrain.header.grid
            heights += self._laid_over(read, grid, window, step, Resampling.bilinear)
        return heights

    def _open(self, layer: Layer) -> LayerReader:
        return LayerReader(layer, self.rasters, self.warnings)

    def _laid_over(
        self,
        read: Callable[[Window], np.ndarray],
        source: PixelGrid,
        window: Window,
        step: int,
        method: Resampling,
    ) -> np.ndarray:
        """What `read` gives on the grid `source`, on the pixels of this sensor's window."""
        if _same_pixels(self.sensor.grid, source):
            return read(window)[::step, ::step]
        part = self.sensor.grid.part(window)
        target = PixelGrid(
            *window.thinned_shape(step), part.transform @ Affine.scale(step), part.crs
        )
        return resampled(read, source, target, method)

    @cached_property
    def _borrowed_vegetation(self) -> tuple[Callable[[Window], np.ndarray], PixelGrid]:
        """For the sensor whose vegetation this one borrows: a function to read it, and its grid."""
        assert self.sensor.vegetation_sensor is not None
        other = SensorReader(self.plan, self.sensor.vegetation_sensor, self.rasters)

        def read(window: Window) -> np.ndarray:
            return other.vegetation(other.patch(window))

        return read, aligned_with(self.sensor, other.sensor.layers[0]).header.grid


_same_pixels = lru_cache(maxsize=16)(PixelGrid.matches)
