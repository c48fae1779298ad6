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

from cropline.methods.plots.grid_results import FittedGrid
from cropline.methods.plots.grid_scores import Plane
from cropline.methods.plots.layouts import Block, GridLayout, Lattice, lattice_of, lengths_in
from cropline.methods.plots.overviews import Overview
from cropline.methods.plots.rasters import Grid

# How far the corners, a part of the block, a row or column, and a plot may move, in steps:
CORNER_REACH, PART_REACH, LINE_REACH, PLOT_REACH = 0.55, 0.3, 0.25, 0.2
FAR, FAR_M = 0.33, 0.5  # after so long a mean move, the plots may lie on the alleys
# In scores, of which a clear plot has about 1:
LEAST_PATTERN = 0.06  # what the fitted block must gain over one that lies anywhere
PLOT_COST = 2.5  # of moving one plot by a whole step
UNSOWN = 0.25  # a plot with less than this share of the usual crop counts as unsown


def fit_block(overview: Overview, grid: Grid, block: Block, layout: GridLayout) -> FittedGrid:
    """Move a block's plots onto the crop. Its corners are in the coordinates of `grid`."""
    rough = lattice_of(block, layout, rough=True)
    first = Plane.of(overview, grid, rough, layout)
    far = np.full(2, FAR)
    if grid.crs:
        steps_m = np.linalg.norm(rough.pitch @ lengths_in(grid.crs, block.corners[0]).T, axis=1)
        far = np.maximum(far, FAR_M / steps_m)

    def settled(signs: tuple[int, int], moves: np.ndarray) -> tuple[Lattice, Plane]:
        """Straighten the block again after these moves, and refine its corners."""
        corners = block.corners + moves @ rough.pitch
        lattice = lattice_of(block._replace(corners=corners), layout, rough=True)
        plane = replace(Plane.of(overview, grid, lattice, layout), signs=signs)
        corners = corners + _corner_moves(plane, lattice.shares, 0.15)[0] @ lattice.pitch
        lattice = lattice_of(block._replace(corners=corners), layout, rough=True)
        return lattice, replace(Plane.of(overview, grid, lattice, layout), signs=signs)

    signs, moves = _first_moves(first, rough.shares, far)
    lattice, plane = settled(signs, moves)
    along, across = (
        sign if gain >= LEAST_PATTERN else 0
        for sign, gain in zip(signs, _gains(plane), strict=True)
    )
    if not (along or across):
        flags = np.full(rough.centres.shape[:2], "no_pattern")
        return FittedGrid(rough.outlines(), np.zeros_like(rough.centres), flags, (0, 0), False)
    if (along, across) != signs:
        signs = along, across
        moves = _corner_moves(replace(first, signs=signs), rough.shares, CORNER_REACH)[0]
        lattice, plane = settled(signs, moves)
    centres, flags = _plot_centres(plane)
    # Half a step further, and each plot would lie on its neighbour.
    moved_far = bool((np.abs(moves.mean(axis=0)) > far + 0.07).any())
    moved_far |= _left_the_crop(flags == "no_crop_seen", moves.mean(axis=0))
    flags = np.where(moved_far, "doubtful", flags)
    for axis, size in enumerate(layout.size):
        if size is not None:
            centres[..., axis] = _kept_apart(centres[..., axis], plane.size[axis], axis)
    moved = lattice.centres + (centres - plane.centres) @ lattice.pitch
    sides = [lattice.along, lattice.across]
    for axis, size in enumerate(layout.size):
        if size is None:
            sides[axis] = sides[axis] * _share_of_cell(centres, plane, axis)[..., None]
    fitted = lattice._replace(centres=moved, along=sides[0], across=sides[1])
    return FittedGrid(fitted.outlines(), moved - rough.centres, flags, signs, moved_far)


def _left_the_crop(bare: np.ndarray, moves: np.ndarray) -> bool:
    """Whether the block moved well towards an edge, and now has a wholly bare line there."""
    edges = (bare[:, -1 if moves[0] > 0 else 0], bare[-1 if moves[1] > 0 else 0])
    return any(abs(move) > 0.2 and edge.all() for move, edge in zip(moves, edges, strict=True))


def _first_moves(
    plane: Plane, shares: np.ndarray, far: np.ndarray
) -> tuple[tuple[int, int], np.ndarray]:
    """The `signs` of the alleys, and the corners' moves.

    Alleys are taken as bare, unless that moves the corners far while green alleys fit about as
    well near to where the corners were put.
    """
    moves, score = _corner_moves(plane, shares, CORNER_REACH)
    best = (1, 1), moves
    if (np.abs(moves).mean(axis=0) > far).any():
        least = 0.9 * score
        for signs in ((1, -1), (-1, 1), (-1, -1)):
            moves, score = _corner_moves(replace(plane, signs=signs), shares, CORNER_REACH)
            if score > least and (np.abs(moves).mean(axis=0) < far).all():
                best, least = (signs, moves), score
    return best


def _corner_moves(plane: Plane, shares: np.ndarray, reach: float) -> tuple[np.ndarray, float]:
    """The best (4, 2) moves of the corners, by trying them all on each axis; and their score."""
    scores = plane.gap_scores() + plane.evenness_scores()
    chosen = np.ix_(
        *(np.unique(np.linspace(0, n - 1, 14).round().astype(int)) for n in shares.shape[:2])
    )
    centres, (u, v) = plane.centres[chosen].reshape(-1, 2), shares[chosen].reshape(-1, 2).T
    # Each corner's bilinear weight on each of the chosen plots.
    pulls = np.array([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], np.float32)
    moves = np.zeros((4, 2))
    for spread, count in ((reach, 11 if reach > 0.3 else 7), (reach / 4, 5), (reach / 12, 5)):
        tries = np.array(list(product(np.linspace(-spread, spread, count), repeat=4)), np.float32)
        offsets = np.linspace(-spread, spread, 41)
        # For each try and plot: where the nearest offset's score is, in the flattened table.
        nearest = np.rint((tries @ pulls / spread + 1) * 20).astype(np.intp)
        nearest += len(offsets) * np.arange(len(u))
        for axis in np.flatnonzero(plane.signs).tolist():
            table = _scores_along(plane, scores, centres + pulls.T @ moves, axis, offsets)
            # Of fits that are about as good, the one nearest to the corners that were given.
            cost = 0.15 * ((moves[:, axis] + tries) ** 2).mean(axis=1)
            moves[:, axis] += tries[(table.ravel()[nearest].mean(axis=1) - cost).argmax()]
    return moves, float(plane.at(scores, centres + pulls.T @ moves).mean() - scores.mean())


def _scores_along(
    plane: Plane, scores: np.ndarray, centres: np.ndarray, axis: int, offsets: np.ndarray
) -> np.ndarray:
    """(..., offsets): each centre's score if it were moved so far along one axis."""
    return plane.at(scores, centres[..., None, :] + offsets[:, None] * np.eye(2)[axis])


def _gains(plane: Plane) -> list[float]:
    """On each axis, how much better the plots score than they would at any other offset."""
    scores, offsets = plane.gap_scores() + plane.evenness_scores(), np.linspace(-0.5, 0.5, 13)
    curves = [_scores_along(plane, scores, plane.centres, axis, offsets) for axis in (0, 1)]
    # The middle offset is 0. The mean skips the first, which is a whole step from the last.
    gains = [curve[..., len(offsets) // 2] - curve[..., 1:].mean(axis=2) for curve in curves]
    # Less its standard error, since a few plots find some gain in any picture.
    return [float(gain.mean() - gain.std() / np.sqrt(gain.size)) for gain in gains]


def _plot_centres(plane: Plane) -> tuple[np.ndarray, np.ndarray]:
    """Each plot's centre and flag, from a block that fits as a whole."""
    centres, evenness = plane.centres.copy(), plane.evenness_scores()
    crop_in_plot = plane.mean_in_plot(plane.crop)

    def fullness() -> np.ndarray:
        """Each plot's crop as a share of a usual plot's, at most 1."""
        if -1 in plane.signs:
            return np.ones(centres.shape[:2])
        crop = plane.at(crop_in_plot, centres)
        return np.minimum(crop / max(np.quantile(crop, 0.6), 1e-3), 1)

    def move(
        scores: np.ndarray, pool: Callable[[np.ndarray], np.ndarray], reach: float, cost: float
    ) -> np.ndarray:
        """Move all plots by their pooled scores, and tell which would go further than `reach`."""
        offsets, at_limit = np.linspace(-reach, reach, 41), np.zeros(centres.shape[:2], bool)
        full = fullness()
        weights = np.where(full < UNSOWN, 0, full)[..., None]
        for axis in np.flatnonzero(plane.signs).tolist():
            pooled = pool(weights * _scores_along(plane, scores, centres, axis, offsets))
            best = (pooled - cost * offsets**2).argmax(axis=2)
            centres[..., axis] += offsets[best]
            at_limit |= (best == 0) | (best == len(offsets) - 1)
        return at_limit

    def nearby(plots: float) -> Callable[[np.ndarray], np.ndarray]:
        count = 2 * np.pi * plots**2
        return lambda s: count * ndimage.gaussian_filter(s, plots, mode="constant", axes=(0, 1))

    move(plane.gap_scores() + evenness, nearby(2.5), PART_REACH, cost=8)
    sown = fullness() >= UNSOWN
    scores = plane.likeness_scores(centres[sown] if sown.any() else centres[0]) + evenness
    move(scores, nearby(2), LINE_REACH, cost=8)
    move(scores, lambda s: s.sum(axis=1, keepdims=True), LINE_REACH, cost=4)  # whole rows
    move(scores, lambda s: s.sum(axis=0, keepdims=True), LINE_REACH, cost=4)  # whole columns
    before = centres.copy()
    at_limit = move(scores, lambda s: s, PLOT_REACH, cost=PLOT_COST)
    centres[at_limit] = before[at_limit]
    unseen = plane.at(plane.mean_in_plot(plane.known), centres) < 0.5
    flags = np.select([unseen | at_limit, fullness() < UNSOWN], ["doubtful", "no_crop_seen"], "")
    return centres, flags


def _kept_apart(places: np.ndarray, size: float, axis: int) -> np.ndarray:
    """The nearest places on one axis at which plots of this size do not overlap."""
    lines = places.T if axis else places
    # Sides are not quite parallel in a block that is no rectangle.
    least = np.arange(lines.shape[1]) * min(size * 1.01, 1)
    apart = np.array([optimize.isotonic_regression(line - least).x + least for line in lines])
    return apart.T if axis else apart


def _share_of_cell(centres: np.ndarray, plane: Plane, axis: int) -> np.ndarray:
    """The share of its cell that each plot can keep on one axis, and overlap no neighbour.

    It is the same for nearly all, so that the cover of one plot can be compared with another's.
    """
    moves = (centres - plane.centres)[..., axis]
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
