"""Fit a block's grid to the crop: the whole block, then its parts, rows, columns and plots.

All of it is done on the block straightened, where a step from one plot to the next is 1 each way.
Every place there gets a score for being a plot's centre. Plots move together, by the sum of their
scores, so an unsown plot follows its neighbours.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import ndimage, optimize

from cropline.methods.plots.grid_layouts import Block, GridLayout, Lattice, lattice_of, lengths_in
from cropline.methods.plots.grid_overviews import Overview
from cropline.methods.plots.grid_results import FittedBlock
from cropline.methods.plots.grid_scores import StraightenedBlock
from cropline.methods.plots.rasters import PixelGrid

# How far the corners, a part of the block, a row or column, and a plot may move, in steps:
CORNER_REACH, PART_REACH, LINE_REACH, PLOT_REACH = 0.55, 0.3, 0.25, 0.2
FAR, FAR_M = 0.33, 0.5  # after so long a mean move, the plots may lie on the alleys
# In scores, of which a clear plot has about 1:
LEAST_PATTERN = 0.06  # what the fitted block must gain over one that lies anywhere
PLOT_COST = 2.5  # of moving one plot by a whole step
UNSOWN = 0.25  # a plot with less than this share of the usual crop counts as unsown


def fit_block(overview: Overview, grid: PixelGrid, block: Block, layout: GridLayout) -> FittedBlock:
    """Move a block's plots onto the crop. Its corners are in the coordinates of `grid`."""
    rough = lattice_of(block, layout, rough=True)
    first = StraightenedBlock.of(overview, grid, rough, layout)
    far = np.full(2, FAR)
    if grid.crs:
        steps_m = np.linalg.norm(rough.pitch @ lengths_in(grid.crs, block.corners[0]).T, axis=1)
        far = np.maximum(far, FAR_M / steps_m)

    def settled(signs: tuple[int, int], moves: np.ndarray) -> tuple[Lattice, StraightenedBlock]:
        """Straighten the block again after these moves, and refine its corners."""
        corners = block.corners + moves @ rough.pitch
        lattice = lattice_of(block._replace(corners=corners), layout, rough=True)
        straight = replace(StraightenedBlock.of(overview, grid, lattice, layout), signs=signs)
        corners = corners + _corner_moves(straight, lattice.shares, 0.15)[0] @ lattice.pitch
        lattice = lattice_of(block._replace(corners=corners), layout, rough=True)
        return lattice, replace(StraightenedBlock.of(overview, grid, lattice, layout), signs=signs)

    signs, moves = _first_moves(first, rough.shares, far)
    lattice, straight = settled(signs, moves)
    along, across = (
        sign if gain >= LEAST_PATTERN else 0
        for sign, gain in zip(signs, _gains(straight), strict=True)
    )
    if not (along or across):
        flags = np.full(rough.centres.shape[:2], "no_pattern")
        return FittedBlock(rough.outlines(), np.zeros_like(rough.centres), flags, (0, 0), False)
    if (along, across) != signs:
        signs = along, across
        moves = _corner_moves(replace(first, signs=signs), rough.shares, CORNER_REACH)[0]
        lattice, straight = settled(signs, moves)
    centres, flags = _plot_centres(straight)
    # Half a step further, and each plot would lie on its neighbour.
    moved_far = bool((np.abs(moves.mean(axis=0)) > far + 0.07).any())
    moved_far |= _left_the_crop(flags == "no_crop_seen", moves.mean(axis=0))
    flags = np.where(moved_far, "doubtful", flags)
    for axis, size in enumerate(layout.size):
        if size is not None:
            centres[..., axis] = _kept_apart(centres[..., axis], straight.size[axis], axis)
    moved = lattice.centres + (centres - straight.centres) @ lattice.pitch
    sides = [lattice.along, lattice.across]
    for axis, size in enumerate(layout.size):
        if size is None:
            sides[axis] = sides[axis] * _share_of_cell(centres, straight, axis)[..., None]
    fitted = lattice._replace(centres=moved, along=sides[0], across=sides[1])
    return FittedBlock(fitted.outlines(), moved - rough.centres, flags, signs, moved_far)


def _left_the_crop(bare: np.ndarray, moves: np.ndarray) -> bool:
    """Whether the block moved well towards an edge, and now has a wholly bare line there."""
    edges = (bare[:, -1 if moves[0] > 0 else 0], bare[-1 if moves[1] > 0 else 0])
    return any(abs(move) > 0.2 and edge.all() for move, edge in zip(moves, edges, strict=True))


def _first_moves(
    straight: StraightenedBlock, shares: np.ndarray, far: np.ndarray
) -> tuple[tuple[int, int], np.ndarray]:
    """The `signs` of the alleys, and the corners' moves.

    Alleys are taken as bare, unless that moves the corners far while green alleys fit about as
    well near to where the corners were put.
    """
    moves, score = _corner_moves(straight, shares, CORNER_REACH)
    best = (1, 1), moves
    if (np.abs(moves).mean(axis=0) > far).any():
        least = 0.9 * score
        for signs in ((1, -1), (-1, 1), (-1, -1)):
            moves, score = _corner_moves(replace(straight, signs=signs), shares, CORNER_REACH)
            if score > least and (np.abs(moves).mean(axis=0) < far).all():
                best, least = (signs, moves), score
    return best


def _corner_moves(
    straight: StraightenedBlock, shares: np.ndarray, reach: float
) -> tuple[np.ndarray, float]:
    """The best (4, 2) moves of the corners, by trying them all on each axis; and their score."""
    scores = straight.gap_scores() + straight.evenness_scores()
    chosen = np.ix_(
        *(np.unique(np.linspace(0, n - 1, 14).round().astype(int)) for n in shares.shape[:2])
    )
    centres, (u, v) = straight.centres[chosen].reshape(-1, 2), shares[chosen].reshape(-1, 2).T
    # Each corner's bilinear weight on each of the chosen plots.
    pulls = np.array([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], np.float32)
    moves = np.zeros((4, 2))
    for spread, count in ((reach, 11 if reach > 0.3 else 7), (reach / 4, 5), (reach / 12, 5)):
        tries = np.array(list(product(np.linspace(-spread, spread, count), repeat=4)), np.float32)
        offsets = np.linspace(-spread, spread, 41)
        # For each try and plot: where the nearest offset's score is, in the flattened table.
        nearest = np.rint((tries @ pulls / spread + 1) * 20).astype(np.intp)
        nearest += len(offsets) * np.arange(len(u))
        for axis in np.flatnonzero(straight.signs).tolist():
            table = _scores_along(straight, scores, centres + pulls.T @ moves, axis, offsets)
            # Of fits that are about as good, the one nearest to the corners that were given.
            cost = 0.15 * ((moves[:, axis] + tries) ** 2).mean(axis=1)
            moves[:, axis] += tries[(table.ravel()[nearest].mean(axis=1) - cost).argmax()]
    return moves, float(straight.at(scores, centres + pulls.T @ moves).mean() - scores.mean())


def _scores_along(
    straight: StraightenedBlock,
    scores: np.ndarray,
    centres: np.ndarray,
    axis: int,
    offsets: np.ndarray,
) -> np.ndarray:
    """(..., offsets): each centre's score if it were moved so far along one axis."""
    return straight.at(scores, centres[..., None, :] + offsets[:, None] * np.eye(2)[axis])


def _gains(straight: StraightenedBlock) -> list[float]:
    """On each axis, how much better the plots score than they would at any other offset."""
    scores, offsets = straight.gap_scores() + straight.evenness_scores(), np.linspace(-0.5, 0.5, 13)
    curves = [_scores_along(straight, scores, straight.centres, axis, offsets) for axis in (0, 1)]
    # The middle offset is 0. The mean skips the first, which is a whole step from the last.
    gains = [curve[..., len(offsets) // 2] - curve[..., 1:].mean(axis=2) for curve in curves]
    # Less its standard error, since a few plots find some gain in any picture.
    return [float(gain.mean() - gain.std() / np.sqrt(gain.size)) for gain in gains]


def _plot_centres(straight: StraightenedBlock) -> tuple[np.ndarray, np.ndarray]:
    """Each plot's centre and flag, from a block that fits as a whole."""
    centres, evenness = straight.centres.copy(), straight.evenness_scores()
    crop_in_plot = straight.mean_in_plot(straight.crop)

    def fullness() -> np.ndarray:
        """Each plot's crop as a share of a usual plot's, at most 1."""
        if -1 in straight.signs:
            return np.ones(centres.shape[:2])
        crop = straight.at(crop_in_plot, centres)
        return np.minimum(crop / max(np.quantile(crop, 0.6), 1e-3), 1)

    def move(
        scores: np.ndarray, pool: Callable[[np.ndarray], np.ndarray], reach: float, cost: float
    ) -> np.ndarray:
        """Move all plots by their pooled scores, and tell which would go further than `reach`."""
        offsets, at_limit = np.linspace(-reach, reach, 41), np.zeros(centres.shape[:2], bool)
        full = fullness()
        weights = np.where(full < UNSOWN, 0, full)[..., None]
        for axis in np.flatnonzero(straight.signs).tolist():
            pooled = pool(weights * _scores_along(straight, scores, centres, axis, offsets))
            best = (pooled - cost * offsets**2).argmax(axis=2)
            centres[..., axis] += offsets[best]
            at_limit |= (best == 0) | (best == len(offsets) - 1)
        return at_limit

    def nearby(plots: float) -> Callable[[np.ndarray], np.ndarray]:
        count = 2 * np.pi * plots**2
        return lambda s: count * ndimage.gaussian_filter(s, plots, mode="constant", axes=(0, 1))

    move(straight.gap_scores() + evenness, nearby(2.5), PART_REACH, cost=8)
    sown = fullness() >= UNSOWN
    scores = straight.likeness_scores(centres[sown] if sown.any() else centres[0]) + evenness
    move(scores, nearby(2), LINE_REACH, cost=8)
    move(scores, lambda s: s.sum(axis=1, keepdims=True), LINE_REACH, cost=4)  # whole rows
    move(scores, lambda s: s.sum(axis=0, keepdims=True), LINE_REACH, cost=4)  # whole columns
    before = centres.copy()
    at_limit = move(scores, lambda s: s, PLOT_REACH, cost=PLOT_COST)
    centres[at_limit] = before[at_limit]
    unseen = straight.at(straight.mean_in_plot(straight.known), centres) < 0.5
    flags = np.select([unseen | at_limit, fullness() < UNSOWN], ["doubtful", "no_crop_seen"], "")
    return centres, flags


def _kept_apart(places: np.ndarray, size: float, axis: int) -> np.ndarray:
    """The nearest places on one axis at which plots of this size do not overlap."""
    lines = places.T if axis else places
    # Sides are not quite parallel in a block that is no rectangle.
    least = np.arange(lines.shape[1]) * min(size * 1.01, 1)
    apart = np.array([optimize.isotonic_regression(line - least).x + least for line in lines])
    return apart.T if axis else apart


def _share_of_cell(centres: np.ndarray, straight: StraightenedBlock, axis: int) -> np.ndarray:
    """The share of its cell that each plot can keep on one axis, and overlap no neighbour.

    It is the same for nearly all, so that the cover of one plot can be compared with another's.
    """
    moves = (centres - straight.centres)[..., axis]
    moves = moves if axis else moves.T  # so that the neighbours in question lie in the next row
    beside = np.pad(moves, [(0, 0), (1, 1)], mode="edge")
    room = np.ones(moves.shape)
    # Plots that meet at a corner are kept apart across the rows.
    for start in (0, 1, 2) if axis else (1,):
        others = beside[:, start : start + moves.shape[1]]
        room[:-1] = np.minimum(room[:-1], 1 + others[1:] - moves[:-1])
        room[1:] = np.minimum(room[1:], 1 + moves[1:] - others[:-1])
    room = np.clip(np.minimum(room, np.quantile(room, 0.2)), 0.3, 1) * 0.995
    return room if axis else room.T
