"""Give the plots of a layout their positions in the whole field, and their ids."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
import shapely

from cropline.errors import BadInput
from cropline.methods.plots.field_maps import ids_at
from cropline.methods.plots.grid_layouts import (
    Block,
    GridLayout,
    Numbering,
    areas_m2,
    without_border,
)
from cropline.methods.plots.placing import Plots


def field_positions(layout: GridLayout) -> list[np.ndarray]:
    """For each block, its plots' (rows, columns, 2) positions, as row and column from 1.

    Blocks are placed by where they lie along the first one's axes. A road takes no position.
    """
    first = layout.blocks[0]
    border_columns, border_rows = layout.border
    places = np.array([first.rows + 2 * border_rows, first.columns + 2 * border_columns])
    cell = _axes(first) / places[:, None]
    placed: list[tuple[np.ndarray, np.ndarray]] = []  # each block's first position, and its counts
    for number, block in enumerate(layout.blocks, 1):
        turned = _axes(block) @ np.linalg.inv(_axes(first))
        (a, b), (c, d) = turned
        if min(a, d) <= 0 or abs(b * c) > a * d:
            raise BadInput(
                f"The corners of block {number} do not run as the first block's do. Start each "
                "block at the same side of the field, and go round it the same way."
            )
        start = np.rint((block.corners[0] - first.corners[0]) @ np.linalg.inv(cell)).astype(int)
        counts = np.array([block.rows, block.columns])
        for other, theirs in placed:
            shared = np.minimum(start + counts, other + theirs) - np.maximum(start, other)
            if (shared > 0).all():
                if shared.min() > 1 or (shared == np.minimum(counts, theirs)).all():
                    raise BadInput(f"Block {number} lies on an earlier block. Check its corners.")
                axis = shared.argmin()  # rounding has put two rows or columns in one position
                start[axis] += 1 if start[axis] > other[axis] else -1
        placed.append((start, counts))
    positions = [
        start + np.moveaxis(np.indices(counts.tolist()), 0, -1) for start, counts in placed
    ]
    for axis in (0, 1):
        used = np.unique(np.concatenate([block[..., axis].ravel() for block in positions]))
        for of_block in positions:
            of_block[..., axis] = used.searchsorted(of_block[..., axis]) + 1
    return positions


def _axes(block: Block) -> np.ndarray:
    """The block's mean depth and mean width, as vectors."""
    first, along, opposite, across = block.corners
    return np.array([across - first + opposite - along, along - first + opposite - across]) / 2


def numbering_order(rows: int, columns: int, numbering: Numbering, start_corner: int) -> np.ndarray:
    """A block's places, counted row by row from 0, in the order in which they are numbered."""
    places = np.arange(rows * columns).reshape(rows, columns)
    if start_corner in (2, 3):
        places = places[:, ::-1]
    if start_corner in (3, 4):
        places = places[::-1]
    places = np.array(places.T if numbering.endswith("columns") else places)
    if numbering.startswith("serpentine"):
        places[1::2] = places[1::2, ::-1].copy()
    return places.ravel()


def numbered(
    layout: GridLayout,
    outlines: Sequence[np.ndarray],
    numbering: Numbering = "rows",
    start_corner: int = 1,
    first_plot: int = 1,
    field_map: np.ndarray | None = None,
    extra_columns: Sequence[Mapping[str, np.ndarray]] = (),
) -> Plots:
    """The plots in the order of their numbers, block by block.

    Parameters
    ----------
    outlines : For each block, (rows, columns, 4, x and y), border included.
    field_map : Cells of text that lie as the plots do. They give the ids; an empty one is no plot.
    extra_columns : For each block, further columns of the table, each as (rows, columns).
    """
    frames, rings = [], []
    for number, positions in enumerate(field_positions(layout)):
        order = numbering_order(len(positions), positions.shape[1], numbering, start_corner)
        rings.append(without_border(outlines[number], layout).reshape(-1, 4, 2)[order])
        row, column = positions.reshape(-1, 2)[order].T
        centres = rings[-1].mean(axis=1)
        columns = {"row": row, "column": column, "x": centres[:, 0], "y": centres[:, 1]}
        columns["area_m2"] = areas_m2(shapely.polygons(rings[-1]), centres, layout.crs)
        if len(layout.blocks) > 1:
            columns["block"] = np.full(len(order), number + 1)
        if extra_columns:
            for name, values in extra_columns[number].items():
                columns[name] = without_border(values, layout).ravel()[order]
        frames.append(pl.DataFrame(columns))
    table, shapes = pl.concat(frames), shapely.orient_polygons(shapely.polygons(np.vstack(rings)))
    if field_map is None:
        ids = pl.Series(first_plot + np.arange(table.height)).cast(pl.String)
    else:
        mapped = ids_at(field_map, table["row"].to_numpy(), table["column"].to_numpy())
        ids = pl.Series(mapped, dtype=pl.String)
    table = table.insert_column(0, ids.alias("plot")).fill_nan(None)
    kept = ids.is_not_null()
    return Plots(shapes[kept.to_numpy()], table.filter(kept), layout.crs)
