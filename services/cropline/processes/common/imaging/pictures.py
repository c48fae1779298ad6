"""The pictures of a batch's masks: files to download, and previews for the gallery."""

import numpy as np

from cropline.files import File
from cropline.formats.images import encode_jpeg
from cropline.formats.png import encode_png
from cropline.processes.common.imaging.batch import Batch, Row
from cropline.processes.common.imaging.scenes import Scene
from cropline.processes.common.imaging.segmenting_inputs import (
    OVERLAYS_BY_DEFAULT,
    SegmentingInputs,
)
from cropline.processes.steps import Context
from cropline.reports.canopy.overlays import overlay
from cropline.reports.content import Picture

PREVIEW_SIDE = 360
OVERLAY_SIDE = 1600


def keep_mask(scene: Scene, mask: np.ndarray, context: Context, folder: str = "") -> File:
    return context.keep(f"{folder}{scene.item.stem}.png", encode_png(scene.whole(mask)))


def keep_overlay(scene: Scene, mask: np.ndarray, context: Context, folder: str = "") -> File:
    picture = encode_jpeg(overlay(scene.photo, mask, OVERLAY_SIDE))
    return context.keep(f"{folder}{scene.item.stem}.jpg", picture)


def preview(scene: Scene, mask: np.ndarray | None, context: Context) -> bytes | None:
    wanted = context.wants("gallery", "report")
    return encode_jpeg(overlay(scene.photo, mask, PREVIEW_SIDE)) if wanted else None


def wants_overlays(inputs: SegmentingInputs, context: Context) -> bool:
    few = len(inputs.images.files) <= OVERLAYS_BY_DEFAULT
    return context.wants("overlays") and (
        few if inputs.save_overlays is None else inputs.save_overlays
    )


def shown_images(count: int, *, compared: bool = False) -> frozenset[int]:
    """The indices for the gallery, evenly spaced through a batch."""
    most = 4 if compared else 12
    return frozenset(np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist())


def gallery(batch: Batch, methods: int = 1) -> Picture | None:
    """With several methods, the `extra` of an image's first row is its own preview, and whether
    that shows a reference mask."""
    if not any(row.preview for row in batch.rows):
        return None
    from cropline.reports.canopy import masks

    if methods == 1:
        return masks.gallery(
            [(batch.name(r), _caption(r), r.preview) for r in batch.rows if r.preview], 4
        )
    columns = methods + 1 if methods < 6 else methods // 2 + 1
    tiles: list[masks.Tile] = []
    for first in range(0, len(batch.rows), methods):
        rows = batch.rows[first : first + methods]
        if rows[0].extra:
            own, has_reference = rows[0].extra
            tiles.append((batch.name(rows[0]), "reference mask" if has_reference else "", own))
            tiles += [(row.values["method"], _caption(row), row.preview) for row in rows]
            tiles += [("", "", None)] * (-len(tiles) % columns)
    return masks.gallery(tiles, columns)


def _caption(row: Row) -> str:
    numbers = {"iou": "IoU {:.2f}", "cover": "cover {:.1%}"}
    known = [text.format(row.values[name]) for name, text in numbers.items() if name in row.values]
    return ", ".join([*known[: 1 if row.flags else 2], *row.flags])
