"""A sensor is the files of one flight that share a grid. Opening it settles how they are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
import shapely

from cropline.errors import AmbiguousInput, BadInput
from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import BANDS, Index
from cropline.methods.indices.choosing import AvailableBands
from cropline.methods.plots.band_roles import assign_roles, thermal_picture_error
from cropline.methods.plots.borders import fill_values
from cropline.methods.plots.cells import CellMap
from cropline.methods.plots.coordinates import PIXELS
from cropline.methods.plots.cover import Classifier, choose_classifier
from cropline.methods.plots.flights import FlightImage
from cropline.methods.plots.footprints import edges_of
from cropline.methods.plots.ground import Levelling
from cropline.methods.plots.images import Image, OpenRasters, Raster
from cropline.methods.plots.options import PlotOptions
from cropline.methods.plots.placing import PlacedPlots, Plots, place, shifted
from cropline.methods.plots.plot_groups import PlotGroup, group_plots, window_sizes
from cropline.methods.plots.rasters import PixelGrid, RasterHeader, Window
from cropline.methods.plots.sampling import (
    SAMPLE_PIXELS,
    read_sample,
    sample_windows,
    spread_windows,
)
from cropline.methods.plots.units import StoredBand, calibrate
from cropline.methods.plots.validity import valid_pixels
from cropline.methods.plots.vegetation_rules import parse_soil_rule
from cropline.phrases import quoted

# The bands that may have an unmarked border. In others, such as a map of cover,
# a plain 0 may well be a measurement.
BORDERED = (*BANDS, "thermal")
FEW_PIXELS = 500  # a sample of the whole image with fewer valid ones is taken again from the plots
CLIFF = 3  # if a model's other heights are all further than this from 0, its zeros are nodata


@dataclass(frozen=True)
class Layer:
    """One file of a sensor, and how its bands are read."""

    image: Image
    header: RasterHeader
    roles: tuple[str, ...]
    bordered: tuple[int, ...] = ()  # the bands in which to look for an unmarked border
    nodata_is_ground: bool = False  # in a mask that has no 0 to say so
    zero_is_empty: bool = False  # in a model of heights that does not declare it
    conversion: Band | None = None  # from such a model's stored numbers to heights

    @property
    def measured(self) -> list[int]:
        return [n for n, role in enumerate(self.roles) if role not in ("alpha", "ignore")]


class TextureSource(NamedTuple):
    formula: str
    low: float  # the range of its values that the grey levels span
    high: float


@dataclass(frozen=True)
class Sensor:
    """One camera's or height model's view of the plots, on one flight."""

    name: str
    layers: tuple[Layer, ...]
    bands: tuple[Band, ...]  # those of the layers in order, then a surface model's ground
    available: AvailableBands
    placed: PlacedPlots
    edges: Sequence[np.ndarray]  # of each plot, for `footprint`
    terrain: Layer | None = None
    levelling: Levelling | None = None
    # Vegetation comes from one of these three: its own rule, a mask, or another sensor by number.
    classifier: Classifier | None = None
    mask: Layer | None = None
    vegetation_sensor: int | None = None
    indices: tuple[Index, ...] = ()
    texture: TextureSource | None = None

    @property
    def grid(self) -> PixelGrid:
        return self.layers[0].header.grid

    @property
    def trial_window(self) -> Window:
        """The part of the image that has plots."""
        seen = self.placed.windows[window_sizes(self.placed.windows) > 0]
        return Window.around(seen) if len(seen) else self.grid.window

    @property
    def is_surface(self) -> bool:
        return "surface" in self.available.roles

    @property
    def is_optical(self) -> bool:
        return not BANDS.keys().isdisjoint(self.available.roles)

    @property
    def ground(self) -> CellMap | None:
        """What is added to the terrain model, or stands in for it."""
        found = self.levelling
        return found.ground if found and found.used else None

    @property
    def groups(self) -> list[PlotGroup]:
        return group_plots(self.placed.windows, self.grid.window, self.pixel_bytes, self.tiled)

    def shifted(self, pixels: np.ndarray) -> "Sensor":
        """With its outlines moved by so many columns and rows."""
        placed = shifted(self.placed, self.grid, pixels)
        return replace(self, placed=placed, edges=edges_of(placed.shapes))

    @property
    def tiled(self) -> bool:
        return all(layer.header.tiled for layer in self.layers)

    @property
    def pixel_bytes(self) -> int:
        layers = filter(None, (*self.layers, self.mask, self.terrain))
        return sum(layer.header.pixel_bytes for layer in layers)

    @property
    def counts_negatives(self) -> bool:
        return self.is_optical and self.available.units != "colour"

    @property
    def selections(self) -> tuple[str, ...]:
        """The sets of pixels that each index is summarised over."""
        known = self.classifier or self.mask or self.vegetation_sensor is not None
        return ("all", "vegetation") if known else ("all",)


def open_sensor(
    name: str,
    images: Sequence[FlightImage],
    options: PlotOptions,
    plots: Plots | None,
    rasters: OpenRasters,
    *,
    surface: bool = False,
) -> tuple[Sensor, list[str]]:
    """The sensor with its bands, units and own vegetation rule; and warnings."""
    opened = [rasters.open(given.image) for given in images]
    grid, names = opened[0].header.grid, [given.image.name for given in images]
    cure = (
        "If they come from different sensors, name those in the column 'sensor' of 'image_table'."
    )
    if not all(grid.matches(raster.header.grid) for raster in opened[1:]):
        raise BadInput(f"{quoted(names)} are bands of one image, but their grids differ. {cure}")
    if pictures := [raster.header.name for raster in opened if raster.header.thermal_picture]:
        raise thermal_picture_error(pictures[0])
    placed = place(plots or _whole_frame(grid), grid, options.buffers, f"'{names[0]}'")
    # The soil is learnt from the whole image, unless that is nearly all empty.
    choices = [sample_windows(placed.windows) or [Window(0, 0, 1, 1)]]
    if surface or options.rule == "auto" or parse_soil_rule(options.rule):
        choices.insert(0, spread_windows(grid.window))
    for windows in choices:
        layers, found, warnings = _inspect_sample(images, opened, windows, options, surface=surface)
        if found[0].sample.size >= FEW_PIXELS or grid.window.size < SAMPLE_PIXELS:
            break
    measured = [band.role for band in found]
    if len(set(measured)) < len(measured):
        raise BadInput(f"{quoted(names)} are bands of one image, but a role is repeated. {cure}")
    bands, units, noted = calibrate(found)
    raw = any(layer.header.raw_frame for layer in layers)
    available = AvailableBands(tuple(measured), units, aligned=options.aligned or not raw)
    sample = np.array([band.sample for band in found])
    classifier = choose_classifier(options.rule, available, bands, options.variant, sample)
    if surface:
        bands = (*bands, Band("terrain"))
        available = replace(available, roles=("surface", "terrain"))
    edges = edges_of(placed.shapes)
    sensor = Sensor(name, tuple(layers), bands, available, placed, edges, classifier=classifier)
    return sensor, warnings + noted


def _inspect_sample(
    images: Sequence[FlightImage],
    opened: Sequence[Raster],
    windows: Sequence[Window],
    options: PlotOptions,
    *,
    surface: bool,
) -> tuple[list[Layer], list[StoredBand], list[str]]:
    """From a sample: each file's layer, each measured band with its valid numbers, and warnings."""
    layers, samples, valid, warnings = [], [], [], []
    for given, raster in zip(images, opened, strict=True):
        header = raster.header
        stored, shown = read_sample(raster, windows)
        if surface:
            layer = _height_layer(given, raster, "surface", stored, shown)
        else:
            alone = sum(band.colour != "alpha" for band in header.bands) == 1
            band_map = given.bands or ("thermal" if alone and given.stated.unit else None)
            try:
                roles, noted = assign_roles(header, band_map, stored[-1])
            except AmbiguousInput as error:
                if given.bands_from:  # so no answer in `bands` would settle it
                    raise BadInput(f"In {given.bands_from}: {error}") from None
                raise
            warnings += noted
            mosaic = bool(header.grid.crs) if options.plain_border is None else options.plain_border
            bordered = tuple(n for n, role in enumerate(roles) if mosaic and role in BORDERED)
            layer = Layer(given.image, header, roles, bordered)
        layers.append(layer)
        samples.append(stored)
        valid.append(shown & valid_pixels(stored, layer.roles, header.nodata)[0])
        if layer.bordered:
            for fill in fill_values(stored.dtype):
                valid[-1] &= (stored[list(layer.bordered)] != fill).any(axis=0)
    seen = np.logical_and.reduce(valid)
    found = [
        StoredBand(
            layer.roles[n],
            layer.header,
            layer.header.bands[n],
            given.stated,
            stored[n, seen].astype(float),
        )
        for given, layer, stored in zip(images, layers, samples, strict=True)
        for n in layer.measured
    ]
    return layers, found, warnings


def with_terrain(sensor: Sensor, given: FlightImage, rasters: OpenRasters) -> Sensor:
    raster = rasters.open(given.image)
    sample = read_sample(raster, spread_windows(raster.header.grid.window))
    terrain = _height_layer(given, raster, "terrain", *sample)
    return replace(sensor, terrain=aligned_with(sensor, terrain))


def _height_layer(
    given: FlightImage, raster: Raster, role: str, stored: np.ndarray, shown: np.ndarray
) -> Layer:
    header = raster.header
    if len(header.bands) > 2:
        raise BadInput(f"A {role} model has one band, but '{header.name}' has {len(header.bands)}.")
    roles = (role, *("alpha" if band.colour == "alpha" else "ignore" for band in header.bands[1:]))
    band = StoredBand(role, header, header.bands[0], given.stated, np.empty(0)).given or Band(role)
    heights = stored[0, shown & valid_pixels(stored, roles, header.nodata)[0]].astype(float)
    gaps = np.abs(heights[heights != 0]) * band.scale
    cliff = bool(gaps.size and np.quantile(gaps, 0.01) > CLIFF)
    return Layer(given.image, header, roles, zero_is_empty=cliff, conversion=band)


def open_mask(given: FlightImage, rasters: OpenRasters) -> Layer:
    raster = rasters.open(given.image)
    header, count = raster.header, len(raster.header.bands)
    has_alpha = count in (2, 4)
    roles = ("mask",) * (count - 1) + ("alpha" if has_alpha else "mask",)
    stored, shown = read_sample(raster, spread_windows(header.grid.window))
    shades = np.unique((stored[:-1] if has_alpha else stored).max(axis=0))
    shades = shades[shades != header.nodata]
    classes = header.dtype.kind != "f" and not header.lossy and len(shades) > 1
    if classes and shades[0] > 0 and shown.all() and stored[-1].all():
        raise BadInput(
            f"The mask '{header.name}' has several values and none is 0, so its background is "
            "unknown. Save it with vegetation as 1 and all else as 0."
        )
    return Layer(given.image, header, roles, nodata_is_ground=0 not in shades)


def aligned_with(sensor: Sensor, layer: Layer) -> Layer:
    """A layer that can be laid over the sensor. A plain one of the same size takes its grid."""
    ours, theirs = sensor.grid, layer.header.grid
    if theirs.transform.is_identity and theirs.window == ours.window:
        return replace(layer, header=replace(layer.header, grid=ours))
    if (
        bool(ours.crs) != bool(theirs.crs)
        or ours.transform.is_identity
        or theirs.transform.is_identity
    ):
        raise BadInput(
            f"'{layer.image.name}' ({theirs.width} x {theirs.height}) cannot be laid over "
            f"'{sensor.layers[0].image.name}' ({ours.width} x {ours.height}). "
            "Both must be georeferenced, or be of one size."
        )
    return layer


def _whole_frame(grid: PixelGrid) -> Plots:
    return Plots(np.array([shapely.box(0, 0, grid.width, grid.height)]), pl.DataFrame(), PIXELS)
