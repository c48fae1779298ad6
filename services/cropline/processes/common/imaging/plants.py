"""Measure the plant in every image of a batch, from its given mask or by segmenting it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cropline.methods.plants.trays import Tray
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation
from cropline.processes.common.imaging import finder, pictures, trays
from cropline.processes.common.imaging.batch import Batch, ResultRow, for_each_image
from cropline.processes.common.imaging.image_loading import Flagged, LoadedImage, batch_items
from cropline.processes.common.imaging.regions import Region, regions_of
from cropline.processes.common.imaging.segmenting_inputs import PlantImageInputs
from cropline.processes.steps import Context, Round, Step


@dataclass(frozen=True)
class Plant:
    """A plant to measure. Its photo and its mask, never empty, are cut to the region or the pot."""

    photo: Photo
    mask: np.ndarray
    mm_per_pixel: float | None  # by the colour card
    in_pot: bool


def measure_plants(
    inputs: PlantImageInputs,
    measure: Callable[[Plant], ResultRow],
    then: Callable[[Batch, Context], Step],
    message: str,
    *,
    seconds_per_megapixel: float = 0,
    until: float = 0.9,
    needs_photos: bool = False,
) -> Round[list[ResultRow]]:
    """Each row also gets `cover`, `plant_pixels` and `rule`. `measure` may raise Flagged.

    Unless it `needs_photos`, ready masks may stand in for their own images.
    """
    items = batch_items(inputs)
    shown = pictures.shown_images(len(items))
    find = partial(_find, inputs, finder.PlantFinder.of(inputs), needs_photos)
    tray = trays.tray_of_batch(inputs, items, lambda image: find(image).mask)
    work = partial(_measure, inputs, find, tray, shown, measure)
    cost = seconds_per_megapixel + finder.seconds_per_megapixel([inputs.method])
    return for_each_image(
        inputs,
        items,
        work,
        then,
        message,
        seconds_per_megapixel=cost,
        blanks=trays.blank_rows(tray),
        until=until,
    )


def mask_outputs(batch: Batch) -> dict[str, Any]:
    """The outputs of MASK_OUTPUTS; None for those that were not made."""
    files = {name: batch.files(name) for name in ("masks", "overlays")}
    return {"gallery": pictures.gallery(batch), "flagged": batch.flagged_table(), **files}


def _find(
    inputs: PlantImageInputs,
    plant_finder: finder.PlantFinder,
    needs_photos: bool,
    image: LoadedImage,
) -> Segmentation:
    if not inputs.masks:
        return plant_finder.find(image, inputs.method)
    if needs_photos:
        image.refuse_mask()
    return Segmentation(image.given_mask(inputs.invert_masks), finder.GIVEN)


def _measure(
    inputs: PlantImageInputs,
    find: Callable[[LoadedImage], Segmentation],
    tray: Tray | None,
    shown: frozenset[int],
    measure: Callable[[Plant], ResultRow],
    image: LoadedImage,
    context: Context,
) -> list[ResultRow]:
    try:
        found = find(image)
    except Flagged as problem:
        rows = [ResultRow(values, problem.flags) for values in trays.blank_rows(tray)]
        pictures.add_pictures(inputs, image, None, (), rows, False, context)
        return rows
    regions = regions_of(image, found, tray)
    rows = [_measured_row(measure, image, region) for region in regions]
    if inputs.save_masks and context.wants("masks"):
        rows[0].files["masks"] = pictures.keep_mask(image, found.mask, context)
    pots = [region.pot for region in regions if region.pot]
    pictures.add_pictures(inputs, image, found.mask, pots, rows, image.item.index in shown, context)
    return rows


def _measured_row(
    measure: Callable[[Plant], ResultRow], image: LoadedImage, region: Region
) -> ResultRow:
    row = region.row
    if not row.values["plant_pixels"]:
        return row
    plant = Plant(region.photo, region.mask, image.mm_per_pixel, in_pot=region.pot is not None)
    try:
        measured = measure(plant)
    except Flagged as problem:
        kept = {name: row.values.get(name) for name in ("rule", *trays.POT_COLUMNS)}
        return ResultRow(kept, row.flags | problem.flags)
    return ResultRow(row.values | measured.values, row.flags | measured.flags, extra=measured.extra)
