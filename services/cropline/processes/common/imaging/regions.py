"""The parts of a picture that each get a row: the whole of it, or every pot."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cropline.methods.plants.counting import shows_several_plants
from cropline.methods.plants.pots import Pot, has_plants_outside
from cropline.methods.plants.trays import Tray
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation
from cropline.methods.segmentation.tissue import non_green_share
from cropline.processes.common.imaging import finder, trays
from cropline.processes.common.imaging.batch import Batch, ResultRow, Schema
from cropline.processes.common.imaging.image_loading import LoadedImage

OPTIONAL_COLUMNS = dict.fromkeys(("non_green_share", "mm_per_pixel"), pl.Float64)
EMPTY = {"empty_pot": "No plant was found in the pot."}
OUTSIDE = {
    "outside_pots": "Plants lie outside the grid, and were not measured. Check the overlay, and "
    "that 'pots' gives the rows before the columns."
}
SHARED = {"shared_pot": "The pot holds several plants, which were measured as one."}
TOUCHING = {"plants_touch": "It touches a neighbour, so a leaf may have gone to the wrong plant."}


@dataclass(frozen=True)
class Region:
    photo: Photo
    mask: np.ndarray
    row: ResultRow  # with its cover and flags
    pot: Pot | None = None


def regions_of(scene: LoadedImage, found: Segmentation, tray: Tray | None) -> list[Region]:
    if tray is None:
        regions = [Region(scene.photo, found.mask, finder.mask_row(scene, found))]
    else:
        pots = trays.pots_of(scene, found.mask, tray)
        if has_plants_outside(found.mask, pots):
            found = replace(found, flags=found.flags | OUTSIDE)
        regions = [_in_pot(scene, found, pot, len(pots) > 1) for pot in pots]
    for region in regions:
        region.row.values["non_green_share"] = non_green_share(region.photo, region.mask)
        region.row.values["mm_per_pixel"] = scene.mm_per_pixel
    return regions


def _in_pot(scene: LoadedImage, found: Segmentation, pot: Pot, has_neighbours: bool) -> Region:
    whole, pixels = scene.photo, int(np.count_nonzero(pot.mask))
    valid = None if whole.valid is None else np.ascontiguousarray(whole.valid[pot.window])
    photo = replace(whole, pixels=np.ascontiguousarray(whole.pixels[pot.window]), valid=valid)
    values = {"cover": pixels / pot.area, "plant_pixels": pixels, "rule": found.rule}
    flags = found.flags | (TOUCHING if pot.touches else {}) | ({} if pixels else EMPTY)
    if pixels and has_neighbours and shows_several_plants(pot.mask):
        flags |= SHARED
    return Region(
        photo, pot.mask, ResultRow(trays.pot_values(pot.row, pot.column) | values, flags), pot
    )


def table_of(batch: Batch, schema: Schema) -> pl.DataFrame:
    """With the columns that only some batches have: of pots, of colour, and of a card's scale."""

    def used(columns: Schema) -> Schema:
        return {
            name: dtype
            for name, dtype in columns.items()
            if any(row.values.get(name) is not None for row in batch.rows)
        }

    return batch.table({**used(trays.POT_COLUMNS), **schema, **used(OPTIONAL_COLUMNS)})
