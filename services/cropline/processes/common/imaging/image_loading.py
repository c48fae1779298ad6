"""One image of a batch: read, cut to its region of interest, and paired with its mask."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.images import read_image, read_mask
from cropline.methods.segmentation.cards import Card, find_card
from cropline.methods.segmentation.masks import Window
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.roi import polygon_window, rectangle_window
from cropline.prefetching import in_memory_if_small
from cropline.processes.common.imaging.inputs import ReadingInputs
from cropline.processes.common.imaging.pairing import output_stems, pair_masks

IS_MASK = "is_a_mask"
MORE_PAGES = {
    "more_pages": "The file is a stack, of which only the first image was used. Save each as a "
    "file of its own to use the others."
}


class Flagged(Exception):
    """One image cannot be used. Its row gives the reason, and the batch goes on."""

    def __init__(self, code: str, reason: str) -> None:
        self.flags = {code: reason}


@contextmanager
def flagged_as(code: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise Flagged(code, str(error)) from None


@dataclass(frozen=True)
class BatchItem:
    """An image of a batch before it is read, with the mask that pairs with it."""

    index: int  # in the batch
    file: File
    mask: File | None
    stem: str  # of its output files

    def in_memory_if_small(self) -> "BatchItem":
        return replace(
            self,
            file=in_memory_if_small(self.file),
            mask=self.mask and in_memory_if_small(self.mask),
        )


def batch_items(inputs: ReadingInputs) -> list[BatchItem]:
    assert inputs.images
    files, (name, masks) = inputs.images.files, inputs.given_masks
    paired = pair_masks(files, masks.files, name) if masks else [None] * len(files)
    stems = output_stems([file.name for file in files])
    return [BatchItem(i, *parts) for i, parts in enumerate(zip(files, paired, stems, strict=True))]


@dataclass(frozen=True)
class LoadedImage:
    item: BatchItem
    photo: Photo  # the region of interest alone
    window: Window  # where that lies in the image
    shape: tuple[int, ...]  # of the whole image
    flags: dict[str, str]  # for each of its rows
    uncut: Photo  # the whole image as it came, since a card may lie outside the region
    card_spacing_mm: float | None = None

    @cached_property
    def card(self) -> Card | None:
        return find_card(self.uncut)

    @property
    def mm_per_pixel(self) -> float | None:
        """The scale that the colour card gives, if its spacing was given."""
        if self.card_spacing_mm and self.card:
            return self.card_spacing_mm / self.card.spacing
        return None

    def refuse_mask(self) -> None:
        if self.uncut.is_mask:
            raise Flagged(IS_MASK, "The image is a mask, all black and white. Give the photograph.")

    def given_mask(self, invert: bool) -> np.ndarray:
        """The mask that came with the image, within the region of interest."""
        file = self.item.mask
        if file is None:
            raise Flagged("no_mask", f"No mask has the stem of '{self.item.file.name}'.")
        with flagged_as("unreadable_mask"):
            mask = read_mask(file)
        if mask.shape != self.shape:
            raise Flagged(
                "mask_size",
                f"The mask '{file.name}' has the wrong size: {mask.shape[1]} × {mask.shape[0]} "
                f"pixels, where the upright image has {self.shape[1]} × {self.shape[0]}.",
            )
        mask = np.ascontiguousarray(mask[self.window])
        return self.photo.only_valid(~mask if invert else mask)

    def whole(self, part: np.ndarray) -> np.ndarray:
        """An array over the region of interest, set in a blank image of the original size."""
        if part.shape[:2] == self.shape:
            return part
        result = np.zeros(self.shape + part.shape[2:], part.dtype)
        result[self.window] = part
        return result


def load_image(item: BatchItem, inputs: ReadingInputs) -> LoadedImage:
    with flagged_as("unreadable"):
        decoded = read_image(item.file)
    shape = decoded.pixels.shape[:2]
    if inputs.roi_polygon:
        window, inside = polygon_window(inputs.roi_polygon, shape)
    else:
        window, inside = rectangle_window(*(inputs.roi or (0, 0, shape[1], shape[0]))), None
    with flagged_as("unknown_scale"):
        uncut = Photo.of(decoded.pixels, decoded.valid, inputs.full_scale)
    photo = uncut.cropped(window, inside)
    if not photo.n_valid:
        raise Flagged(
            "no_valid_pixels",
            f"All {shape[1]} × {shape[0]} pixels are transparent or outside the region given.",
        )
    flags = MORE_PAGES if decoded.more_pages else {}
    image = LoadedImage(item, photo, window, shape, flags, uncut, inputs.card_spacing_mm)
    if not (inputs.card_spacing_mm or inputs.correct_colours):
        return image
    if image.card is None:
        raise Flagged("no_card", "No colour card of 24 chips was found, whole and in focus.")
    if not inputs.correct_colours:
        return image
    if image.card.is_spoilt:
        raise Flagged(
            "spoilt_card",
            "The card shows glare or shadow, or is overexposed, so it cannot correct the colours. "
            "Leave out 'correct_colours', or photograph it again.",
        )
    return replace(image, photo=image.card.corrected(photo))
