"""A batch of trays: where their pots usually lie, and a row for each pot."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.plants.pots import pot_name
from cropline.methods.plants.trays import Tray, find_tray, usual_tray
from cropline.processes.common.imaging.image_loading import (
    BatchItem,
    Flagged,
    LoadedImage,
    load_image,
)
from cropline.processes.common.imaging.segmenting_inputs import SegmentingInputs

POT_COLUMNS = {"pot": pl.String, "pot_row": pl.Int64, "pot_column": pl.Int64}
SAMPLED_IMAGES = 6
COLUMNS_OF_A_ROW = 50  # about as many as any image process gives


def tray_of_batch(
    inputs: SegmentingInputs,
    items: Sequence[BatchItem],
    mask_of: Callable[[LoadedImage], np.ndarray],
) -> Tray | None:
    """The tray's usual place, so that every picture has the same pots under the same names.

    It is found from a sample of the batch. None if the inputs give no `pots`.
    """
    if not inputs.pots:
        return None
    counts = None if inputs.pots == "auto" else (inputs.pots[0], inputs.pots[1])
    if counts == (1, 1):
        return Tray.even(1, 1)
    found, covers = [], []
    for index in np.unique(np.linspace(0, len(items) - 1, SAMPLED_IMAGES).round().astype(int)):
        with suppress(Flagged):
            image = load_image(items[index], inputs)
            mask = mask_of(image)
            if tray := find_tray(image.photo.in_bytes(image.photo.pixels), mask, counts):
                found.append(tray)
                covers.append(float(mask.mean()))
    if not found and counts is None:
        raise BadInput("No plant was found to count the pots by. Give 'pots' as rows and columns.")
    usual = usual_tray(found, covers, counts)
    cells = len(items) * usual.rows.count * usual.columns.count * COLUMNS_OF_A_ROW
    check_limit("max_table_cells", cells, "Cells in a table of every pot of every image")
    return usual


def pot_values(row: int, column: int) -> dict[str, Any]:
    return dict(zip(POT_COLUMNS, (pot_name(row, column), row, column), strict=True))


def blank_rows(tray: Tray | None) -> list[dict[str, Any]]:
    """The values in the rows of an image that cannot be used: the names of its pots, if any."""
    if tray is None:
        return [{}]
    return [pot_values(row + 1, column + 1) for row, column in np.ndindex(tray.counts)]
