"""Segment the images of a batch as its inputs ask."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from cropline.methods.segmentation.curve import Curve, paper_floor
from cropline.methods.segmentation.masks import drop_strays
from cropline.methods.segmentation.names import WITH_FLOOR, MethodName
from cropline.methods.segmentation.result import Segmentation
from cropline.methods.segmentation.segment import segment
from cropline.processes.common.imaging.batch import ResultRow
from cropline.processes.common.imaging.image_loading import Flagged, LoadedImage, flagged_as
from cropline.processes.common.imaging.segmenting_inputs import SegmentingInputs

if TYPE_CHECKING:
    from cropline.methods.segmentation.learned import Segmenter

GIVEN = "given"  # the rule of a mask that came with its image
# The other methods take 0.005.
SECONDS_PER_MEGAPIXEL = {"model": 0.25, "watershed": 0.15, "auto": 0.05, "edges": 0.02}


@dataclass(frozen=True)
class PlantFinder:
    inputs: SegmentingInputs
    segmenter: "Segmenter | None"
    curve: Curve | None
    positions: Sequence[float | None]

    @classmethod
    def of(cls, inputs: SegmentingInputs) -> Self:
        segmenter = None
        if inputs.mask_model and inputs.has_segmenter:
            from cropline.formats.segmenter_models import load_segmenter

            segmenter = load_segmenter(inputs.mask_model.load())
        positions = inputs.positions(inputs.position) if inputs.floor in ("curve", "paper") else []
        return cls(inputs, segmenter, inputs.curve, positions)

    def find(self, image: LoadedImage, method: MethodName) -> Segmentation:
        inputs = self.inputs
        image.refuse_mask()
        by_colour = method in ("auto", "colour") and inputs.signal in ("auto", "green")
        if by_colour and inputs.full_scale is None and image.photo.lacks_top_bits:
            raise Flagged(
                "unknown_scale",
                f"The 16-bit colours reach only {image.photo.pixels.max():,}, too dark to tell a "
                "plant by. Give the value of white as 'full_scale': 4095 for 12-bit data.",
            )
        floor, flags = self._floor(image) if method in WITH_FLOOR else (None, {})
        with flagged_as("wrong_kind"):
            found = segment(
                image.photo,
                method,
                signal=inputs.signal,
                floor=floor,
                min_area=inputs.min_area,
                edge_operator=inputs.edge_operator,
                model=self.segmenter,
            )
        if inputs.leave_out_card and method in ("auto", "colour", "model") and image.card:
            image.card.clear(found.mask, image.window)
        if inputs.min_share and not inputs.pots:  # a seedling is no speck beside a large neighbour
            drop_strays(found.mask, inputs.min_share)
        return replace(found, flags=found.flags | flags)

    def _floor(self, image: LoadedImage) -> tuple[float | None, dict[str, str]]:
        if not self.positions:
            return self.inputs.threshold, {}
        photo, curve, position = image.photo, self.curve, self.positions[image.item.index]
        if position is None:
            raise Flagged("no_position", f"'image_table' gives no '{self.inputs.position}' for it.")
        if curve is None:
            if photo.choose_signal(self.inputs.signal) != "intensity":
                raise Flagged(
                    "wrong_kind",
                    "The published curve is for fluorescence, and the image is in colour. "
                    "Use the floor 'auto', or the signal 'intensity'.",
                )
            return paper_floor(position, photo.full_scale), {}
        flags = {}
        if not curve.first <= position <= curve.last:
            flags["position_clamped"] = (
                f"The position is outside the curve's range of {curve.first:g} to {curve.last:g}, "
                "so the floor at the nearer end was used."
            )
        return curve.floor(position, photo.full_scale), flags


def seconds_per_megapixel(methods: Sequence[str]) -> float:
    return sum(SECONDS_PER_MEGAPIXEL.get(method, 0.005) for method in methods)


def mask_row(image: LoadedImage, found: Segmentation) -> ResultRow:
    """The start of an image's row: its cover, and how the mask was made."""
    pixels = int(np.count_nonzero(found.mask))
    values = {"cover": pixels / image.photo.n_valid, "plant_pixels": pixels, "rule": found.rule}
    if pixels:
        return ResultRow(values, dict(found.flags))
    cause = (
        "The mask is empty."
        if found.rule == GIVEN
        else f"The rule '{found.rule}' found no plant, so the mask is empty."
    )
    return ResultRow(values, found.flags | {"no_plant": cause})
