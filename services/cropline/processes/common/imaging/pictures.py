"""The pictures of a batch's masks: files to download, and previews for the gallery."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cropline.files import File
from cropline.formats.images import encode_jpeg
from cropline.formats.png import encode_png
from cropline.methods.plants.pots import Pot
from cropline.processes.common.imaging.batch import SHOWN_FLAGGED, Batch, ResultRow
from cropline.processes.common.imaging.image_loading import LoadedImage
from cropline.processes.common.imaging.segmenting_inputs import (
    OVERLAYS_BY_DEFAULT,
    SegmentingInputs,
)
from cropline.processes.steps import Context
from cropline.reports.canopy.overlays import overlay
from cropline.reports.content import Picture

PREVIEW_SIDE = 360
OVERLAY_SIDE = 1600


class ReferencePreview(NamedTuple):
    """The tile that comes before the methods' own, where several are compared."""

    jpeg: bytes | None
    has_mask: bool  # without a reference mask, it shows the bare image


def keep_mask(image: LoadedImage, mask: np.ndarray, context: Context, folder: str = "") -> File:
    return context.keep(f"{folder}{image.item.stem}.png", encode_png(image.whole(mask)))


def preview(
    image: LoadedImage, mask: np.ndarray | None, context: Context, pots: Sequence[Pot] = ()
) -> bytes | None:
    wanted = context.wants("gallery", "report")
    return encode_jpeg(overlay(image.photo, mask, PREVIEW_SIDE, pots)) if wanted else None


def add_pictures(
    inputs: SegmentingInputs,
    image: LoadedImage,
    mask: np.ndarray | None,
    pots: Sequence[Pot],
    rows: Sequence[ResultRow],
    in_sample: bool,
    context: Context,
) -> None:
    """Give the first of an image's rows its overlay and its preview. A flagged image gets both."""
    flagged = bool(image.flags) or any(row.flags for row in rows)
    by_default = flagged or len(inputs.images.files) <= OVERLAYS_BY_DEFAULT
    wanted = by_default if inputs.save_overlays is None else inputs.save_overlays
    if wanted and context.wants("overlays"):
        picture = encode_jpeg(overlay(image.photo, mask, OVERLAY_SIDE, pots))
        rows[0].files["overlays"] = context.keep(f"{image.item.stem}.jpg", picture)
    if flagged or in_sample:
        rows[0].preview = preview(image, mask, context, pots)


def shown_images(count: int, *, compared: bool = False) -> frozenset[int]:
    """The indices for the gallery, evenly spaced through a batch."""
    most = 4 if compared else 12
    return frozenset(np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist())


def gallery(batch: Batch, methods: int = 1) -> Picture | None:
    """The flagged images' previews, and then the sampled ones.

    With several methods, the `extra` of an image's first row must be its `ReferencePreview`.
    """
    if not any(row.preview for row in batch.rows):
        return None
    from cropline.reports.canopy import masks

    by_image = [list(rows) for _, rows in groupby(batch.rows, lambda row: row.index)]
    flagged = [rows for rows in by_image if rows[0].preview and any(row.flags for row in rows)]
    others = [rows for rows in by_image if rows[0].preview and not any(row.flags for row in rows)]
    shown = flagged[:SHOWN_FLAGGED] + others
    if methods == 1:
        tiles = [(batch.name(rows[0]), _caption(rows), rows[0].preview) for rows in shown]
        return masks.gallery(tiles, 4)
    columns = methods + 1 if methods < 6 else methods // 2 + 1
    tiles = []
    for rows in shown:
        if reference := rows[0].extra:
            caption = "reference mask" if reference.has_mask else ""
            tiles.append((batch.name(rows[0]), caption, reference.jpeg))
            for method, group in groupby(rows, lambda row: row.values["method"]):
                its_rows = list(group)
                tiles.append((method, _caption(its_rows), its_rows[0].preview))
            tiles += [("", "", None)] * (-len(tiles) % columns)
    return masks.gallery(tiles, columns) if tiles else None


def _caption(rows: Sequence[ResultRow]) -> str:
    flags = list(dict.fromkeys(code for row in rows for code in row.flags))
    numbers, first = {"iou": "IoU {:.2f}", "cover": "cover {:.1%}"}, rows[0].values
    known = [text.format(first[name]) for name, text in numbers.items() if name in first]
    if len(rows) > 1:
        planted = sum(bool(row.values.get("plant_pixels")) for row in rows)
        known = [f"{planted} of {len(rows)} pots"]
    # There is room for about two items, and flags matter most.
    room = max(2 - len(flags), 0)
    return ", ".join([*known[:room], *flags])
