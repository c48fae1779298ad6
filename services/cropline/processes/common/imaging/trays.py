"""A batch of trays: where their pots usually lie, and a row for each pot."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.plants.pots import Pot, pot_name, split_into_pots
from cropline.methods.plants.trays import Tray, find_tray
from cropline.processes.common.imaging.image_loading import Flagged, Item, LoadedImage, read_scene
from cropline.processes.common.imaging.segmenting_inputs import SegmentingInputs

POT_COLUMNS = {"pot": pl.String, "pot_row": pl.Int64, "pot_column": pl.Int64}
SAMPLED_IMAGES = 6
COLUMNS_OF_A_ROW = 50  # about as many as any image process gives


def usual_tray(
    inputs: SegmentingInputs, items: Sequence[Item], mask_of: Callable[[LoadedImage], np.ndarray]
) -> Tray | None:
    """From a sample of the batch, so that every picture has the same pots under the same names."""
    if not inputs.pots:
        return None
    counts = None if inputs.pots == "auto" else (inputs.pots[0], inputs.pots[1])
    if counts == (1, 1):
        return Tray.even(1, 1)
    found, covers = [], []
    for index in np.unique(np.linspace(0, len(items) - 1, SAMPLED_IMAGES).round().astype(int)):
        with suppress(Flagged):
            scene = read_scene(items[index], inputs)
            mask = mask_of(scene)
            if tray := find_tray(scene.photo.in_bytes(scene.photo.pixels), mask, counts):
                found.append(tray)
                covers.append(mask.mean())
    if not found and counts is None:
        raise BadInput("No plant was found to count the pots by. Give 'pots' as rows and columns.")
    # Seedlings say little about where the pots are.
    found = [tray for tray, cover in zip(found, covers, strict=True) if cover >= max(covers) / 5]
    counts = counts or Counter(tray.counts for tray in found).most_common(1)[0][0]
    cells = len(items) * counts[0] * counts[1] * COLUMNS_OF_A_ROW
    check_limit("max_table_cells", cells, "Cells in a table of every pot of every image")
    alike = [tray for tray in found if tray.counts == counts]
    return Tray.usual(alike) if alike else Tray.even(*counts)


def pots_of(scene: LoadedImage, mask: np.ndarray, usual: Tray) -> list[Pot]:
    if usual.counts == (1, 1):
        height, width = mask.shape
        corners = np.array([[0, 0], [width, 0], [width, height], [0, height]])
        return [Pot(1, 1, corners, (slice(0, height), slice(0, width)), mask, False)]
    pixels = scene.photo.in_bytes(scene.photo.pixels)
    return split_into_pots(mask, find_tray(pixels, mask, usual.counts, usual) or usual)


def pot_values(row: int, column: int) -> dict[str, Any]:
    return dict(zip(POT_COLUMNS, (pot_name(row, column), row, column), strict=True))


def blank_rows(tray: Tray | None) -> list[dict[str, Any]]:
    """Those of an image that cannot be used."""
    if tray is None:
        return [{}]
    return [pot_values(row + 1, column + 1) for row, column in np.ndindex(tray.counts)]
