"""A sensor is the files of one flight that share a grid. Opening it settles how they are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import shapely

from cropline.errors import AmbiguousInput, BadInput
from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import BANDS, Index
from cropline.methods.indices.choosing import AvailableBands
from cropline.methods.plots.borders import fills
from cropline.methods.plots.cells import CellMap
from cropline.methods.plots.coordinates import PIXELS
from cropline.methods.plots.cover import Classifier, choose_classifier
from cropline.methods.plots.flights import FlightImage
from cropline.methods.plots.footprints import edges_of
from cropline.methods.plots.ground import Levelling
from cropline.methods.plots.images import Image, Raster, Rasters
from cropline.methods.plots.options import PlotOptions
from cropline.methods.plots.placing import Placed, Plots, place, shifted
from cropline.methods.plots.rasters import Grid, RasterHeader, Window
from cropline.methods.plots.regions import PlotGroup, groups, sample_windows, sizes, spread_windows
from cropline.methods.plots.roles import assign_roles, only_a_picture
from cropline.methods.plots.units import StoredBand, calibrate
from cropline.methods.plots.validity import valid_pixels
from cropline.methods.plots.vegetation import parse_soil_rule
from cropline.phrases import quoted

# In other bands, such as a map of cover, a plain 0 may well be a measurement.
BORDERED = (*BANDS, "thermal")
SAMPLE_PIXELS, FEW_PIXELS = 60_000, 500
CLIFF = 3  # a model with heights of 0 and none nearer to 0 than this has a fill, not a coast


@dataclass(frozen=True)
class Layer:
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


@dataclass(frozen=True)
class Sensor:
    name: str
    layers: tuple[Layer, ...]
    bands: tuple[Band, ...]  # those of the layers in order, then a surface model's ground
    offer: AvailableBands
    placed: Placed
    edges: Sequence[np.ndarray]
    terrain: Layer | None = None
    levelling: Levelling | None = None
    # Vegetation is by its own classifier, or by a mask, or as the flight's `guide` sensor sees it.
    classifier: Classifier | None = None
    mask: Layer | None = None
    guide: int | None = None
    indices: tuple[Index, ...] = ()
    texture: tuple[str, float, float] | None = None  # a formula, and the range of its levels

    @property
    def grid(self) -> Grid:
        return self.layers[0].header.grid

    @property
    def trial(self) -> Window:
        """The part of the image that has plots."""
        seen = self.placed.windows[sizes(self.placed.windows) > 0]
        return Window.around(seen) if len(seen) else self.grid.window

    @property
    def is_surface(self) -> bool:
        return "surface" in self.offer.roles

    @property
    def ground(self) -> CellMap | None:
        """What is added to the terrain model, or stands in for it."""
        found = self.levelling
        return found.ground if found and found.used else None

    @property
    def groups(self) -> list[PlotGroup]:
        return groups(self.placed.windows, self.grid.window, self.pixel_bytes, self.tiled)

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
        return self.offer.units != "colour" and not BANDS.keys().isdisjoint(self.offer.roles)

    @property
    def selections(self) -> tuple[str, ...]:
        known = self.classifier or self.mask or self.guide is not None
        return ("all", "vegetation") if known else ("all",)


def open_sensor(
    name: str,
    entries: Sequence[FlightImage],
    options: PlotOptions,
    plots: Plots | None,
    rasters: Rasters,
    *,
    surface: bool = False,
) -> tuple[Sensor, list[str]]:
    """The sensor with its bands, units and own vegetation rule; and warnings."""
    opened = [rasters.open(entry.image) for entry in entries]
    grid, names = opened[0].header.grid, [entry.image.name for entry in entries]
    cure = (
        "If they come from different sensors, name those in the column 'sensor' of 'image_table'."
    )
    if not all(grid.matches(raster.header.grid) for raster in opened[1:]):
        raise BadInput(f"{quoted(names)} are bands of one image, but their grids differ. {cure}")
    if pictures := [raster.header.name for raster in opened if raster.header.thermal_picture]:
        raise only_a_picture(pictures[0])
    placed = place(plots or _whole_frame(grid), grid, options.buffers, f"'{names[0]}'")
    # The soil is learnt from the whole image, unless that is nearly all empty.
    choices = [sample_windows(placed.windows) or [Window(0, 0, 1, 1)]]
    if surface or options.rule == "auto" or parse_soil_rule(options.rule):
        choices.insert(0, spread_windows(grid.window))
    for windows in choices:
        layers, found, warnings = _judge(entries, opened, windows, options, surface=surface)
        if found[0].sample.size >= FEW_PIXELS or grid.window.size < SAMPLE_PIXELS:
            break
    measured = [band.role for band in found]
    if len(set(measured)) < len(measured):
        raise BadInput(f"{quoted(names)} are bands of one image, but a role is repeated. {cure}")
    bands, units, noted = calibrate(found)
    raw = any(layer.header.raw_frame for layer in layers)
    offer = AvailableBands(tuple(measured), units, aligned=options.aligned or not raw)
    sample = np.array([band.sample for band in found])
    classifier = choose_classifier(options.rule, offer, bands, options.variant, sample)
    if surface:
        bands, offer = (*bands, Band("terrain")), replace(offer, roles=("surface", "terrain"))
    edges = edges_of(placed.shapes)
    sensor = Sensor(name, tuple(layers), bands, offer, placed, edges, classifier=classifier)
    return sensor, warnings + noted


def _judge(
    entries: Sequence[FlightImage],
    opened: Sequence[Raster],
    windows: Sequence[Window],
    options: PlotOptions,
    *,
    surface: bool,
) -> tuple[list[Layer], list[StoredBand], list[str]]:
    """From a sample: each file's layer, each measured band with its valid numbers, and warnings."""
    layers, samples, valid, warnings = [], [], [], []
    for entry, raster in zip(entries, opened, strict=True):
        header, (stored, shown) = raster.header, _sample(raster, windows)
        if surface:
            layer = _height_layer(entry, raster, "surface", stored, shown)
        else:
            alone = sum(band.colour != "alpha" for band in header.bands) == 1
            given = entry.bands or ("thermal" if alone and entry.stated.unit else None)
            try:
                roles, noted = assign_roles(header, given, stored[-1])
            except AmbiguousInput as error:
                if entry.bands_from:  # so no answer in `bands` would settle it
                    raise BadInput(f"In {entry.bands_from}: {error}") from None
                raise
            warnings += noted
            mosaic = bool(header.grid.crs) if options.plain_border is None else options.plain_border
            bordered = tuple(n for n, role in enumerate(roles) if mosaic and role in BORDERED)
            layer = Layer(entry.image, header, roles, bordered)
        layers.append(layer)
        samples.append(stored)
        valid.append(shown & valid_pixels(stored, layer.roles, header.nodata)[0])
        for fill in fills(stored.dtype) if layer.bordered else ():
            valid[-1] &= (stored[list(layer.bordered)] != fill).any(axis=0)
    seen = np.logical_and.reduce(valid)
    found = [
        StoredBand(
            layer.roles[n],
            layer.header,
            layer.header.bands[n],
            entry.stated,
            stored[n, seen].astype(float),
        )
        for entry, layer, stored in zip(entries, layers, samples, strict=True)
        for n in layer.measured
    ]
    return layers, found, warnings


def with_terrain(sensor: Sensor, entry: FlightImage, rasters: Rasters) -> Sensor:
    raster = rasters.open(entry.image)
    sample = _sample(raster, spread_windows(raster.header.grid.window))
    return replace(sensor, terrain=beside(sensor, _height_layer(entry, raster, "terrain", *sample)))


def _height_layer(
    entry: FlightImage, raster: Raster, role: str, stored: np.ndarray, shown: np.ndarray
) -> Layer:
    header = raster.header
    if len(header.bands) > 2:
        raise BadInput(f"A {role} model has one band, but '{header.name}' has {len(header.bands)}.")
    roles = (role, *("alpha" if band.colour == "alpha" else "ignore" for band in header.bands[1:]))
    band = StoredBand(role, header, header.bands[0], entry.stated, np.empty(0)).given or Band(role)
    heights = stored[0, shown & valid_pixels(stored, roles, header.nodata)[0]].astype(float)
    gaps = np.abs(heights[heights != 0]) * band.scale
    cliff = bool(gaps.size and np.quantile(gaps, 0.01) > CLIFF)
    return Layer(entry.image, header, roles, zero_is_empty=cliff, conversion=band)


def open_mask(entry: FlightImage, rasters: Rasters) -> Layer:
    raster = rasters.open(entry.image)
    header, count = raster.header, len(raster.header.bands)
    roles = ("mask",) * (count - 1) + ("alpha" if count in (2, 4) else "mask",)
    stored, shown = _sample(raster, spread_windows(header.grid.window))
    shades = np.unique(stored[: count - (roles[-1] == "alpha")].max(axis=0))
    shades = shades[shades != header.nodata]
    classes = header.dtype.kind != "f" and not header.lossy and len(shades) > 1
    if classes and shades[0] > 0 and shown.all() and stored[-1].all():
        raise BadInput(
            f"The mask '{header.name}' has several values and none is 0, so its background is "
            "unknown. Save it with vegetation as 1 and all else as 0."
        )
    return Layer(entry.image, header, roles, nodata_is_ground=0 not in shades)


def beside(sensor: Sensor, layer: Layer) -> Layer:
    """The layer, once it is known where it lies on the sensor's grid."""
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


def _whole_frame(grid: Grid) -> Plots:
    return Plots(np.array([shapely.box(0, 0, grid.width, grid.height)]), pl.DataFrame(), PIXELS)


def _sample(raster: Raster, windows: Sequence[Window]) -> tuple[np.ndarray, np.ndarray]:
    parts = [raster.read(window) for window in windows]
    stored = np.hstack([values.reshape(len(values), -1) for values, _ in parts])
    shown = [np.ones(v[0].size, bool) if mask is None else mask.ravel() for v, mask in parts]
    picks = slice(None) if stored.shape[1] <= SAMPLE_PIXELS else _scattered(stored.shape[1])
    return stored[:, picks], np.concatenate(shown)[picks]


def _scattered(size: int) -> np.ndarray:
    """Steps of the golden ratio, which cannot fall in with the rhythm of crop rows."""
    return np.sort(np.arange(SAMPLE_PIXELS) * 0.6180339887498949 % 1 * size).astype(np.intp)
