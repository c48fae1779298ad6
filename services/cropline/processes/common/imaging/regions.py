"""The parts of a picture that each get a row: the whole of it, or every pot."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cropline.methods.plants.counting import shows_several_plants
from cropline.methods.plants.pots import Pot, find_pots, has_plants_outside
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


def regions_of(image: LoadedImage, found: Segmentation, tray: Tray | None) -> list[Region]:
    if tray is None:
        regions = [Region(image.photo, found.mask, finder.mask_row(image, found))]
    else:
        pots = find_pots(image.photo, found.mask, tray)
        if has_plants_outside(found.mask, pots):
            found = replace(found, flags=found.flags | OUTSIDE)
        regions = [_in_pot(image, found, pot, len(pots) > 1) for pot in pots]
    for region in regions:
        region.row.values["non_green_share"] = non_green_share(region.photo, region.mask)
        region.row.values["mm_per_pixel"] = image.mm_per_pixel
    return regions


def _in_pot(image: LoadedImage, found: Segmentation, pot: Pot, has_neighbours: bool) -> Region:
    pixels = int(np.count_nonzero(pot.mask))
    values = trays.pot_values(pot.row, pot.column)
    values |= {"cover": pixels / pot.area, "plant_pixels": pixels, "rule": found.rule}
    flags = dict(found.flags)
    if pot.touches:
        flags |= TOUCHING
    if not pixels:
        flags |= EMPTY
    elif has_neighbours and shows_several_plants(pot.mask):
        flags |= SHARED
    return Region(image.photo.cropped(pot.window), pot.mask, ResultRow(values, flags), pot)


def region_table(batch: Batch, schema: Schema) -> pl.DataFrame:
    """The batch's table, with the columns of pots, colour and scale wherever any row has them."""

    def used(columns: Schema) -> Schema:
        return {
            name: dtype
            for name, dtype in columns.items()
            if any(row.values.get(name) is not None for row in batch.rows)
        }

    return batch.table({**used(trays.POT_COLUMNS), **schema, **used(OPTIONAL_COLUMNS)})
