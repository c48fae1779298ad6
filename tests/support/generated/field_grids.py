"""Generated trials that are turned, bent, patchy, weedy or partly unsown, with their true plots."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from tests.support.generated.flights import blotches
from tests.support.generated.rasters import LEFT, TOP, write_raster

PIXEL = 0.03
SOIL, GRASS = np.array([[150, 122, 96], [88, 135, 58]])


@dataclass(frozen=True)
class Sown:
    """Lengths are metres: along a row, then across the rows."""

    rows: int = 14
    columns: int = 8
    size: tuple = (2.4, 1.0)
    alley: tuple = (0.8, 0.45)
    turn: float = 0.0  # degrees
    bend: float = 0.0  # in steps from plot to plot
    wander: float = 0.02  # of each row and plot
    patchy: float = 0.0  # the share of the crop that is missing
    weeds: float = 0.0  # the share of the ground under them
    unsown: float = 0.0
    crop_rows: int = 1  # in a plot
    track: tuple = (0, 0.0)  # after every so many columns, and how wide
    ripe_on_grass: bool = False  # the alleys between the rows are sown with grass
    seed: int = 0

    def draw(self, path):
        """Write the mosaic. Gives its corners and each plot's centre, in map coordinates."""
        rng, pitch = np.random.default_rng(self.seed), np.add(self.size, self.alley)
        row, column = np.indices((self.rows, self.columns))
        straight = np.stack([column, row], axis=-1) * pitch
        straight[..., 0] += column // self.track[0] * self.track[1] if self.track[0] else 0
        centres = straight + rng.normal(0, self.wander, straight.shape)
        centres += rng.normal(0, self.wander, (self.rows, 1, 2))
        centres[..., 1] += self.bend * pitch[1] * np.sin(np.pi * column / max(self.columns - 1, 1))
        centres[..., 0] += self.bend * pitch[0] * np.sin(np.pi * row / max(self.rows - 1, 1)) / 2
        square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
        corners = straight[[0, 0, -1, -1], [0, -1, -1, 0]] + square * self.size
        cos, sin = np.cos(np.radians(self.turn)), np.sin(np.radians(self.turn))
        turn = np.array([[cos, sin], [-sin, cos]])
        origin = (corners @ turn).min(axis=0) - 3
        shape = tuple(
            np.ceil(((corners @ turn).max(axis=0) + 3 - origin) / PIXEL).astype(int)[::-1]
        )
        owner = np.zeros(shape, np.int32)
        sown = rng.random(row.shape) >= self.unsown
        middles = (np.arange(self.crop_rows) + 0.5) / self.crop_rows - 0.5
        width = 1 if self.crop_rows == 1 else 0.6 / self.crop_rows
        for number, centre in enumerate(centres[sown], 1):
            for middle in middles:
                ring = centre + (square * (1, width) + (0, middle)) * self.size
                ring = np.rint(((ring @ turn - origin) / PIXEL - 0.5) * 16).astype(np.int32)
                cv2.fillConvexPoly(owner, ring, (number,), shift=4)
        gaps = blotches(rng, shape, 10)
        plant = (
            (owner > 0)
            & (gaps >= np.quantile(gaps, self.patchy))
            & (blotches(rng, shape, 1.5) > -1.2)
        )
        weed = blotches(rng, shape, 3)
        plant |= weed > np.quantile(weed, 1 - self.weeds)
        leaves = rng.uniform((40, 0, 35), (130, 0, 75), (sown.sum() + 1, 3))
        leaves[:, 1] = leaves[:, 0] * 0.6 + 85
        ground = SOIL
        if self.ripe_on_grass:
            leaves[:] = 190, 165, 100
            points = np.stack(np.indices(shape)[::-1], axis=-1) * PIXEL + origin
            apart = ((points @ turn.T)[..., 1] / pitch[1] + 0.5) % 1 - 0.5
            ground = np.where((np.abs(apart) * pitch[1] > self.size[1] / 2)[..., None], GRASS, SOIL)
        colours = (
            np.where(plant[..., None], leaves[owner], ground)
            * (1 + 0.08 * blotches(rng, shape, 1))[..., None]
        )
        pixels = (colours + rng.normal(0, 2.5, colours.shape)).clip(1, 255).astype(np.uint8)
        write_raster(path, np.moveaxis(pixels, -1, 0), pixel=PIXEL)
        return [
            (points @ turn - origin) * (1, -1) + (LEFT, TOP) for points in (corners, centres)
        ], sown


def roughly(corners, counts, seed, share=0.25):
    """Each corner off by this share of a plot both ways, to one side or the other."""
    corners = np.asarray(corners, float)
    steps = (corners[[1, 3]] - corners[0]) / np.array(counts)[::-1, None]
    signs = np.random.default_rng(seed).choice([-1, 1], (4, 2))
    return (corners + share * signs @ steps).tolist()


def centres_of(found):
    table = found["table"].sort("row", "column")
    return table.select("x", "y").to_numpy().reshape(table["row"].max(), -1, 2)


def shapes_of(geojson):
    return shapely.get_parts(shapely.from_geojson(geojson))
