"""A sensor is the files of one flight that share a grid. Opening it settles how they are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import shapely

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.rasters import Raster, Rasters
from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import BANDS, Index
from cropline.methods.indices.choosing import Offer
from cropline.methods.indices.program import compile_formulas
from cropline.methods.plots.borders import fills
from cropline.methods.plots.coordinates import PIXELS
from cropline.methods.plots.footprints import edges_of
from cropline.methods.plots.placing import Placed, Plots, place
from cropline.methods.plots.rasters import Grid, Header, Window
from cropline.methods.plots.regions import sample_windows, sizes
from cropline.methods.plots.roles import assign_roles, only_a_picture
from cropline.methods.plots.units import StoredBand, calibrate
from cropline.methods.plots.validity import valid_pixels
from cropline.methods.plots.vegetation import Rule, rule_for
from cropline.phrases import quoted
from cropline.processes.plot_traits.flights import Entry
from cropline.processes.plot_traits.inputs import PlotTraitsInputs

# In other bands, such as a map of cover, a plain 0 may well be a measurement.
BORDERED = (*BANDS, "thermal")


@dataclass(frozen=True)
class Layer:
    file: File
    header: Header
    roles: tuple[str, ...]
    bordered: tuple[int, ...] = ()  # the bands in which to look for an unmarked border
    nodata_is_ground: bool = False  # in a mask that has no 0 to say so

    @property
    def measured(self) -> list[int]:
        return [n for n, role in enumerate(self.roles) if role not in ("alpha", "ignore")]


@dataclass(frozen=True)
class Sensor:
    name: str
    layers: tuple[Layer, ...]
    bands: tuple[Band, ...]  # those of the layers in order, then any terrain's
    offer: Offer
    placed: Placed
    edges: Sequence[np.ndarray]
    terrain: Layer | None = None
    # Vegetation is by its own rule, or by a mask, or as the flight's `guide` sensor sees it.
    rule: Rule | None = None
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
        known = self.rule or self.mask or self.guide is not None
        return ("all", "vegetation") if known else ("all",)


def open_sensor(
    name: str,
    entries: Sequence[Entry],
    inputs: PlotTraitsInputs,
    plots: Plots | None,
    rasters: Rasters,
) -> tuple[Sensor, list[str]]:
    """The sensor with its bands, units and own vegetation rule; and warnings."""
    opened = [rasters.open(entry.file) for entry in entries]
    grid, names = opened[0].header.grid, [entry.file.name for entry in entries]
    cure = (
        "If they come from different sensors, name those in the column 'sensor' of 'image_table'."
    )
    if not all(grid.matches(raster.header.grid) for raster in opened[1:]):
        raise BadInput(f"{quoted(names)} are bands of one image, but their grids differ. {cure}")
    if pictures := [raster.header.name for raster in opened if raster.header.thermal_picture]:
        raise only_a_picture(pictures[0])
    placed = place(plots or _whole_frame(grid), grid, inputs.buffer, f"'{names[0]}'")
    windows = sample_windows(placed.windows) or [Window(0, 0, 1, 1)]
    layers, samples, valid, warnings = [], [], [], []
    for entry, raster in zip(entries, opened, strict=True):
        stored, shown = _sample(raster, windows)
        if entry.row.role == "surface":
            roles = single_band(raster.header, "surface")
        else:
            alone = sum(band.colour != "alpha" for band in raster.header.bands) == 1
            given = entry.bands or ("thermal" if alone and entry.stated.unit else None)
            roles, noted = assign_roles(raster.header, given, stored[-1])
            warnings += noted
        mosaic = bool(grid.crs) if inputs.plain_border is None else inputs.plain_border
        bordered = tuple(n for n, role in enumerate(roles) if mosaic and role in BORDERED)
        layers.append(Layer(entry.file, raster.header, roles, bordered))
        samples.append(stored)
        valid.append(shown & valid_pixels(stored, roles, raster.header.nodata)[0])
        for fill in fills(stored.dtype) if bordered else ():
            valid[-1] &= (stored[list(bordered)] != fill).any(axis=0)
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
    measured = [band.role for band in found]
    if len(set(measured)) < len(measured):
        raise BadInput(f"{quoted(names)} are bands of one image, but a role is repeated. {cure}")
    bands, units, noted = calibrate(found)
    raw = any(layer.header.raw_frame for layer in layers)
    offer = Offer(tuple(measured), units, aligned=inputs.aligned or not raw)
    rule = rule_for(inputs.rule, offer)
    if rule and rule.method != "fixed" and not offer.obstacle(rule.needs):
        sample = np.array([band.sample for band in found])
        rule = rule.spanning(compile_formulas((rule.needs,), bands, inputs.variant).run(sample)[0])
    sensor = Sensor(name, tuple(layers), bands, offer, placed, edges_of(placed.shapes), rule=rule)
    return sensor, warnings + noted


def with_terrain(sensor: Sensor, entry: Entry, rasters: Rasters) -> Sensor:
    header = rasters.open(entry.file).header
    layer = beside(sensor, Layer(entry.file, header, single_band(header, "terrain")))
    given = StoredBand("terrain", header, header.bands[0], entry.stated, np.empty(0)).given
    band = replace(given, levels=0) if given else Band("terrain")
    offer = replace(sensor.offer, roles=("surface", "terrain"))
    return replace(sensor, terrain=layer, bands=(*sensor.bands, band), offer=offer)


def open_mask(entry: Entry, rasters: Rasters) -> Layer:
    raster = rasters.open(entry.file)
    header, count = raster.header, len(raster.header.bands)
    roles = ("mask",) * (count - 1) + ("alpha" if count in (2, 4) else "mask",)
    stored, shown = _sample(raster, sample_windows(np.array([header.grid.window])))
    shades = np.unique(stored[: count - (roles[-1] == "alpha")].max(axis=0))
    shades = shades[shades != header.nodata]
    classes = header.dtype.kind != "f" and not header.lossy and len(shades) > 1
    if classes and shades[0] > 0 and shown.all() and stored[-1].all():
        raise BadInput(
            f"The mask '{header.name}' has several values and none is 0, so its background is "
            "unknown. Save it with vegetation as 1 and all else as 0."
        )
    return Layer(entry.file, header, roles, nodata_is_ground=0 not in shades)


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
            f"'{layer.file.name}' ({theirs.width} x {theirs.height}) cannot be laid over "
            f"'{sensor.layers[0].file.name}' ({ours.width} x {ours.height}). "
            "Both must be georeferenced, or be of one size."
        )
    return layer


def single_band(header: Header, role: str) -> tuple[str, ...]:
    if len(header.bands) > 2:
        raise BadInput(f"A {role} model has one band, but '{header.name}' has {len(header.bands)}.")
    return (role, *("alpha" if band.colour == "alpha" else "ignore" for band in header.bands[1:]))


def _whole_frame(grid: Grid) -> Plots:
    return Plots(np.array([shapely.box(0, 0, grid.width, grid.height)]), pl.DataFrame(), PIXELS)


def _sample(raster: Raster, windows: Sequence[Window]) -> tuple[np.ndarray, np.ndarray]:
    parts = [raster.read(window) for window in windows]
    stored = np.hstack([values.reshape(len(values), -1) for values, _ in parts])
    shown = [np.ones(v[0].size, bool) if mask is None else mask.ravel() for v, mask in parts]
    return stored, np.concatenate(shown)
