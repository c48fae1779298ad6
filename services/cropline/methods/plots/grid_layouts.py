"""A regular layout of plots from the four corners of each block of a trial."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import shapely

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.plots.coordinates import PIXELS, find_crs, to_metres, why_impossible

SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])  # (along a row, across the rows)
SIZES = ("plot_width", "plot_length")
SIZE_TOLERANCE = 1.02  # clicked corners are a little off, and a plot may be meant to fill its cell
ROUGH_PLOTS = 0.7  # by which rough corners may fall short, at both ends together

Numbering = Literal["rows", "serpentine", "columns", "serpentine-columns"]


class Block(NamedTuple):
    # The first row's start and end, the opposite corner, and the remaining one.
    corners: np.ndarray
    rows: int  # of plots, without any border; 0 until they are counted on the image
    columns: int


@dataclass(frozen=True)
class GridLayout:
    """The blocks of a trial, and how the plots lie within each.

    Pairs are (along a row, across the rows). Lengths are metres, or pixels if `crs` is "pixels".
    """

    blocks: Sequence[Block]
    crs: str
    size: tuple[float | None, float | None] = (None, None)  # None fills the cell
    border: tuple[int, int] = (0, 0)  # columns and rows at each edge, inside the corners
    track_every: tuple[int | None, int | None] = (None, None)  # columns and rows of plots
    track_width: float = 0.0  # which a wheel track adds to the alley


class Lattice(NamedTuple):
    """The places of one block, border included. Each array is (rows, columns, x and y)."""

    centres: np.ndarray
    along: np.ndarray  # a plot's side that runs with the row
    across: np.ndarray
    pitch: np.ndarray  # (2, x and y): the usual step to the next column, and to the next row
    shares: np.ndarray  # of the way from the first corner, along and across

    def outlines(self) -> np.ndarray:
        """(rows, columns, 4, x and y)."""
        sides = np.stack([self.along, self.across], axis=2)
        return self.centres[:, :, None] + (SQUARE - 0.5) @ sides


def check_plot_count(counts: Iterable[tuple[int, int]], border: tuple[int, int]) -> None:
    """Refuse too large a grid. `counts` are each block's rows and columns."""
    border_columns, border_rows = border
    places = sum(
        (rows + 2 * border_rows) * (columns + 2 * border_columns) for rows, columns in counts
    )
    check_limit("max_plots", places, "Plots in the grid")


def check_corners(corners: np.ndarray, crs: str) -> None:
    if crs != PIXELS and (cause := why_impossible(corners, crs) or _in_degrees(corners, crs)):
        raise BadInput(f"'corners': {cause} Check them against 'crs'.")
    sides = np.roll(corners, -1, axis=0) - corners
    turns = _cross(sides, np.roll(sides, -1, axis=0))
    if not ((turns > 0).all() or (turns < 0).all()):
        raise BadInput(
            "The corners cross, or do not span a convex field. Give them in order around it: the "
            "first plot's corner, the other end of the first row, the opposite corner, the last."
        )


def _in_degrees(corners: np.ndarray, crs: str) -> str | None:
    like_degrees = np.abs(corners).max() <= 180 and np.ptp(corners, axis=0).max() < 0.2
    if like_degrees and not find_crs(crs).is_geographic:
        return (
            "They look like longitude and latitude, but the coordinate system is projected. "
            "For degrees, 'crs' is 'EPSG:4326'."
        )
    return None


def lengths_in(crs: str, point: np.ndarray) -> np.ndarray:
    """The matrix that turns a step in the CRS into the layout's unit of length, near a point."""
    return np.eye(2) if crs == PIXELS else to_metres(point[None], crs)[0]


class _Spacing(NamedTuple):
    """The plots along one axis, as shares of the block's span."""

    centre: np.ndarray
    size: np.ndarray
    pitch: np.ndarray


def lattice_of(block: Block, layout: GridLayout, *, rough: bool = False) -> Lattice:
    """Where a block's plots lie: the outermost touch the corners, and the alleys share the rest.

    With `rough`, the corners may lie a little too close together for plots of the given size.
    """
    check_corners(block.corners, layout.crs)
    origin = block.corners[0]
    _, along, opposite, across = block.corners - origin
    to_length = lengths_in(layout.crs, block.corners.mean(axis=0))
    counts = np.array([block.columns, block.rows]) + 2 * np.array(layout.border)

    def spans(shares: np.ndarray) -> list[np.ndarray]:
        """The block's whole width and whole depth through each place."""
        u, v = shares[..., :1], shares[..., 1:]
        return [
            (1 - v) * along + v * (opposite - across),
            (1 - u) * across + u * (opposite - along),
        ]

    places = np.stack(np.meshgrid(*map(np.arange, counts)), axis=-1)
    shares = (places + 0.5) / counts
    # A block need not be a rectangle, so its width at a plot depends on where that lies.
    for _ in range(3):
        lengths = [np.linalg.norm(span @ to_length.T, axis=-1) for span in spans(shares)]
        spacings = [_spacing(places[..., n], lengths[n], n, layout, rough) for n in (0, 1)]
        shares = np.stack([spacing.centre for spacing in spacings], axis=-1)
    u, v, whole = shares[..., :1], shares[..., 1:], spans(shares)
    sides = [whole[axis] * spacings[axis].size[..., None] for axis in (0, 1)]
    steps = [whole[axis] * spacings[axis].pitch[..., None] for axis in (0, 1)]
    centres = origin + u * (1 - v) * along + u * v * opposite + (1 - u) * v * across
    return Lattice(centres, sides[0], sides[1], np.mean(steps, axis=(1, 2)), shares)


def _spacing(
    place: np.ndarray, span: np.ndarray, axis: int, layout: GridLayout, rough: bool
) -> _Spacing:
    count, border, every = int(place.max()) + 1, layout.border[axis], layout.track_every[axis]
    plots_before = np.clip(place - border, 0, count - 2 * border - 1)
    tracks = plots_before // every * layout.track_width if every else np.zeros(place.shape)
    free = span - tracks.max()
    if free.min() <= 0:
        raise BadInput("The wheel tracks leave no room for plots. Check 'track_width'.")
    given = layout.size[axis]
    size = free / count if given is None else np.full(span.shape, given)
    must_fit = count - ROUGH_PLOTS if rough else count
    if (size * must_fit > free * SIZE_TOLERANCE).any():
        unit = "pixels" if layout.crs == PIXELS else "m"
        raise BadInput(
            f"'{SIZES[axis]}' is {given:g} {unit}, but the smallest cell has only "
            f"{free.min() / count:.3g} {unit} that way. Width runs along the first row; check "
            "'rows', 'columns' and the corners."
        )
    if layout.crs == PIXELS and given and given < min(20, free.min() / count / 5):
        raise BadInput(
            f"'{SIZES[axis]}' is {given:g}, which looks like metres. With no coordinate system it "
            f"is in pixels, of which a cell has {free.min() / count:.0f} that way."
        )
    if count == 1:
        return _Spacing(np.full(span.shape, 0.5), size / span, np.ones(span.shape))
    pitch = (free - size) / (count - 1)
    return _Spacing((size / 2 + place * pitch + tracks) / span, size / span, pitch / span)


def cells_of(block: Block, layout: GridLayout) -> np.ndarray:
    """Each place's outline, as (rows, columns, 4, x and y)."""
    if any(layout.size) or any(layout.track_every):
        return lattice_of(block, layout).outlines()
    # Cells that fill the block share their corners exactly, whatever its shape.
    check_corners(block.corners, layout.crs)
    counts = np.array([block.columns, block.rows]) + 2 * np.array(layout.border)
    places = np.stack(np.meshgrid(*map(np.arange, counts)), axis=-1)
    u, v = np.moveaxis((places[:, :, None] + SQUARE) / counts, -1, 0)[..., None]
    _, along, opposite, across = block.corners - block.corners[0]
    return block.corners[0] + u * (1 - v) * along + u * v * opposite + (1 - u) * v * across


def without_border(values: np.ndarray, layout: GridLayout) -> np.ndarray:
    columns, rows = layout.border
    return values[rows : len(values) - rows, columns : values.shape[1] - columns]


def areas_m2(shapes: np.ndarray, centres: np.ndarray, crs: str) -> np.ndarray:
    if crs == PIXELS:
        return np.full(len(shapes), np.nan)
    metres = to_metres(centres, crs)
    return shapely.area(shapes) * np.abs(_cross(metres[:, 0], metres[:, 1]))


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]
