"""A mosaic as a pyramid of map tiles, on its own pixels.

At zoom 0 one tile holds it all, and each zoom after that is twice as fine, up to the mosaic itself.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.preview_parts import drawn_bands, photo_of
from cropline.methods.plots.previews import stretch_of
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.sensor_reader import SensorReader
from cropline.progress import Progress, each

SIDE = 512
HELD_BYTES = 200_000_000  # of a striped file's whole rows
TASK_PIXELS = 20_000_000
SPECKS = 0.001  # a tile with no more than this share of empty pixels need not be transparent
JPEG_QUALITY = 85


class Tile(NamedTuple):
    zoom: int
    x: int  # from the left
    y: int  # from the top

    @property
    def quarters(self) -> list["Tile"]:
        return [Tile(self.zoom + 1, 2 * self.x + x, 2 * self.y + y) for y in (0, 1) for x in (0, 1)]


# A tile's BGRA pixels, or None if it shows nothing.
Drawing = Callable[[Tile], np.ndarray | None]
# Takes a tile, a file's suffix and its bytes.
Saving = Callable[[Tile, str, bytes], None]


@dataclass(frozen=True)
class Pyramid:
    whole: Window

    @property
    def max_zoom(self) -> int:
        return max(math.ceil(math.log2(max(self.whole.shape) / SIDE)), 0)

    def span(self, zoom: int) -> int:
        """A tile's side, in the mosaic's pixels."""
        return SIDE << (self.max_zoom - zoom)

    def counts(self, zoom: int) -> tuple[int, int]:
        """The number of tiles down, and across."""
        return self.whole.thinned_shape(self.span(zoom))

    def window(self, tile: Tile) -> Window:
        span = self.span(tile.zoom)
        top, left = tile.y * span, tile.x * span
        return Window(top, left, top + span, left + span).within(self.whole)


def tile_batches(plan: FlightPlan) -> list[list[Tile]]:
    """The tiles of one zoom, in a batch for each task. A task also makes all their finer tiles."""
    sensor = plan.sensors[0]
    pyramid = Pyramid(sensor.grid.window)
    zoom, row_bytes = max(pyramid.max_zoom - 2, 0), sensor.grid.width * sensor.pixel_bytes
    while (
        not sensor.tiled and zoom < pyramid.max_zoom and pyramid.span(zoom) * row_bytes > HELD_BYTES
    ):
        zoom += 1
    down, across = pyramid.counts(zoom)
    rows = max(TASK_PIXELS // (pyramid.span(zoom) * sensor.grid.width), 1)
    if sensor.layers[0].header.whole:
        rows = down
    return [
        [Tile(zoom, x, y) for y in range(top, min(top + rows, down)) for x in range(across)]
        for top in range(0, down, rows)
    ]


def find_stretch(plan: FlightPlan) -> np.ndarray | None:
    """The contrast stretch that all tiles share, from a few lines across the mosaic."""
    sensor = plan.sensors[0]
    if sensor.available.units == "colour":
        return None
    height, width = sensor.grid.height, sensor.grid.width
    with OpenRasters() as rasters:
        reader, patches = SensorReader(plan, 0, rasters), []
        for top in np.unique(((np.arange(9) + 0.5) / 9 * height).astype(int)).tolist():
            lines = Window(top, 0, min(top + 16, height), width)
            patches.append(reader.patch(lines, 1 + width // 4000))
    bands = np.concatenate([drawn_bands(sensor, patch) for patch in patches], axis=1)
    return stretch_of(bands, np.vstack([patch.valid for patch in patches]))


def cut_tiles(
    plan: FlightPlan,
    tiles: list[Tile],
    stretch: np.ndarray | None,
    save: Saving,
    progress: Progress,
) -> None:
    """Save these tiles, and all the finer tiles of the same ground."""
    sensor = plan.sensors[0]
    pyramid = Pyramid(sensor.grid.window)

    def read(tile: Tile) -> np.ndarray | None:
        window = pyramid.window(tile)
        if not window.size or not (patch := reader.patch(window)).valid.any():
            return None
        pixels = photo_of(sensor, drawn_bands(sensor, patch), patch.valid, stretch)
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA)
        below, beside = SIDE - window.shape[0], SIDE - window.shape[1]
        pixels = cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_CONSTANT)
        save(tile, *encode(pixels))
        return pixels

    with OpenRasters() as rasters:
        reader = SensorReader(plan, 0, rasters)
        for tile, _ in each(tiles, progress):
            held = pyramid.window(tile)
            reader.hold(held if sensor.tiled else held._replace(left=0, right=sensor.grid.width))
            build(tile, pyramid.max_zoom, read, save)


def build(tile: Tile, finest: int, draw: Drawing, save: Saving) -> np.ndarray | None:
    """A tile from those that `draw` gives at the zoom `finest`. It and all between are saved."""
    if tile.zoom == finest:
        return draw(tile)
    pixels, half = None, SIDE // 2
    for quarter in tile.quarters:
        if (finer := build(quarter, finest, draw, save)) is not None:
            pixels = np.zeros_like(finer) if pixels is None else pixels
            top, left = quarter.y % 2 * half, quarter.x % 2 * half
            small = cv2.resize(finer, (half, half), interpolation=cv2.INTER_AREA)
            pixels[top : top + half, left : left + half] = small
    if pixels is not None:
        save(tile, *encode(pixels))
    return pixels


def encode(pixels: np.ndarray) -> tuple[str, bytes]:
    """A file's suffix and bytes. JPEG is far smaller and quicker, but has no transparency."""
    if cv2.mean(pixels)[3] >= 255 * (1 - SPECKS):
        suffix, options = "jpg", [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
    else:
        suffix, options = "png", []
    return suffix, cv2.imencode(f".{suffix}", pixels, options)[1].tobytes()


def decode(content: bytes) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    assert pixels is not None
    return pixels if pixels.shape[2] == 4 else cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)
