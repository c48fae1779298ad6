"""Measure the plant in every image of a batch, from its given mask or by segmenting it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.result import Segmentation
from cropline.processes.common.imaging import finder, pictures
from cropline.processes.common.imaging.batch import Batch, Row, for_each_image
from cropline.processes.common.imaging.scenes import Scene, items_of
from cropline.processes.common.imaging.segmenting_inputs import PlantImageInputs
from cropline.processes.steps import Context, Round, Step


@dataclass(frozen=True)
class Plant:
    """The region of interest is the frame of both the photo and the mask, which is not empty."""

    name: str
    photo: Photo
    mask: np.ndarray


def measure_plants(
    inputs: PlantImageInputs,
    measure: Callable[[Plant], Row],
    then: Callable[[Batch, Context], Step],
    message: str,
    *,
    seconds_per_megapixel: float = 0,
    until: float = 0.9,
) -> Round[list[Row]]:
    """Each row also gets `cover`, `plant_pixels` and `rule`. `measure` may raise Flagged."""
    items = items_of(inputs)
    shown = pictures.shown_images(len(items))
    work = partial(_measure, inputs, finder.Finder.of(inputs), shown, measure)
    cost = seconds_per_megapixel + finder.seconds_per_megapixel([inputs.method])
    return for_each_image(
        inputs, items, work, then, message, seconds_per_megapixel=cost, until=until
    )


def mask_outputs(batch: Batch) -> dict[str, Any]:
    """The outputs of MASK_OUTPUTS; None for those that were not made."""
    return {"gallery": pictures.gallery(batch)} | {n: batch.files(n) for n in ("masks", "overlays")}


def _measure(
    inputs: PlantImageInputs,
    plants: finder.Finder,
    shown: frozenset[int],
    measure: Callable[[Plant], Row],
    scene: Scene,
    context: Context,
) -> list[Row]:
    if inputs.masks:
        found = Segmentation(scene.given_mask(inputs.invert_masks), finder.GIVEN)
    else:
        found = plants.find(scene, inputs.method)
    row = finder.mask_row(scene, found)
    if row.values["plant_pixels"]:
        measured = measure(Plant(scene.item.file.name, scene.photo, found.mask))
        row = Row(row.values | measured.values, row.flags | measured.flags, extra=measured.extra)
    if inputs.save_masks and context.wants("masks"):
        row.files["masks"] = pictures.keep_mask(scene, found.mask, context)
    if pictures.wants_overlays(inputs, context):
        row.files["overlays"] = pictures.keep_overlay(scene, found.mask, context)
    if scene.item.index in shown:
        row.preview = pictures.preview(scene, found.mask, context)
    return [row]
