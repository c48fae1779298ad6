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
from cropline.processes.common.imaging.image_loading import Flagged, LoadedImage, items_of
from cropline.processes.common.imaging.regions import regions_of
from cropline.processes.common.imaging.segmenting_inputs import PlantImageInputs
from cropline.processes.steps import Context, Round, Step


@dataclass(frozen=True)
class Plant:
    """The photo and the mask, which is not empty, are cut to the region of interest or the pot."""

    name: str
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
    items = items_of(inputs)
    shown = pictures.shown_images(len(items))
    find = partial(_find, inputs, finder.Finder.of(inputs), needs_photos)
    tray = trays.usual_tray(inputs, items, lambda scene: find(scene).mask)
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
    inputs: PlantImageInputs, plants: finder.Finder, needs_photos: bool, scene: LoadedImage
) -> Segmentation:
    if not inputs.masks:
        return plants.find(scene, inputs.method)
    if needs_photos:
        scene.refuse_mask()
    return Segmentation(scene.given_mask(inputs.invert_masks), finder.GIVEN)


def _measure(
    inputs: PlantImageInputs,
    find: Callable[[LoadedImage], Segmentation],
    tray: Tray | None,
    shown: frozenset[int],
    measure: Callable[[Plant], ResultRow],
    scene: LoadedImage,
    context: Context,
) -> list[ResultRow]:
    try:
        found = find(scene)
    except Flagged as problem:
        rows = [ResultRow(values, problem.flags) for values in trays.blank_rows(tray)]
        pictures.add_pictures(inputs, scene, None, (), rows, False, context)
        return rows
    regions, rows = regions_of(scene, found, tray), []
    for region in regions:
        row, in_pot = region.row, region.pot is not None
        if row.values["plant_pixels"]:
            try:
                own = measure(
                    Plant(
                        scene.item.file.name, region.photo, region.mask, scene.mm_per_pixel, in_pot
                    )
                )
                row = ResultRow(row.values | own.values, row.flags | own.flags, extra=own.extra)
            except Flagged as problem:
                kept = {name: row.values.get(name) for name in ("rule", *trays.POT_COLUMNS)}
                row = ResultRow(kept, row.flags | problem.flags)
        rows.append(row)
    if inputs.save_masks and context.wants("masks"):
        rows[0].files["masks"] = pictures.keep_mask(scene, found.mask, context)
    pots = [region.pot for region in regions if region.pot]
    pictures.add_pictures(inputs, scene, found.mask, pots, rows, scene.item.index in shown, context)
    return rows
