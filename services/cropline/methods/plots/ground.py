"""The bare ground around the plots, as a surface model shows it. Heights are in metres."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cropline.methods.plots.cells import CellMap, by_cell, smooth_over_gaps
from cropline.methods.plots.rasters import Window

ROUGHNESS = 0.08  # bare ground lies within this of a smooth surface
LOW_SHARE = 0.1  # of a cell's points; the ground is sought at this quantile
FEWEST_POINTS = 12
# The shares of the cells that may lie under a first plane. The lower is tried first, and gets
# beneath a crop. The higher passes over a ditch.
PLANE_SHARES = 0.04, 0.25
CROP_CELLS = 7  # a canopy outside the outlines that is narrower than this is passed under
SMOOTHING_CELLS = 1.5

# "level": plots and surroundings are one even surface, which may be soil or a closed canopy.
# "green": the flight's other images show that what was taken as the ground is vegetation.
GroundStatus = Literal["bare", "level", "green", "not_found"]


class Ground(NamedTuple):
    heights: CellMap
    seen: np.ndarray  # the cells that have bare ground
    rough: np.ndarray  # those whose lowest points lie off the surface


@dataclass(frozen=True)
class Levelling:
    """The outcome of the search for a flight's ground."""

    status: GroundStatus
    used: bool = True  # False where the terrain model is as likely to be right as this is
    ground: CellMap | None = None  # above the terrain model, if there is one
    offset: float | None = None  # of the ground from that model, in the middle of the trial
    tilt: float | None = None  # rise over run
    doubtful: np.ndarray | bool = False  # for all plots or for each: its ground may be wrong


def fit_ground(
    heights: np.ndarray, window: Window, step: int, points_per_cell: int, *, plane: bool
) -> Ground | None:
    """The lowest smooth surface that many points lie on; None if there is no such surface.

    Parameters
    ----------
    heights : At every `step`-th row and column of `window`, with NaN inside the plots.
    points_per_cell : Along a side of a cell, which should be about a metre wide.
    plane : Fit only an offset and a tilt, as is enough where a terrain model was subtracted.
    """
    if np.count_nonzero(np.isfinite(heights)) < FEWEST_POINTS:
        return None

    def above(surface: np.ndarray) -> np.ndarray:
        """Each cell's points, as heights above a surface."""
        under = CellMap.over(surface, window, step, points_per_cell).at(window, step)
        return by_cell(heights - under, points_per_cell)

    for share in PLANE_SHARES:
        surface = np.zeros(window.thinned_shape(step * points_per_cell))
        for _ in range(2):  # the second time, the slope within a cell no longer hides its ground
            surface += _lower_plane(_low_points(above(surface)), share)
        if share != PLANE_SHARES[-1] and not _is_widespread(_low_points(above(surface))):
            continue
        if not plane:
            surface += _lower_hills(_low_points(above(surface)))
        # The lowest points lie in the furrows, so the surface now rises to the middle of the soil.
        for _ in range(4):
            gaps = above(surface)
            on_it = np.abs(gaps) < ROUGHNESS
            counts = on_it.sum(axis=2)
            means = np.where(on_it, gaps, 0).sum(axis=2) / np.maximum(counts, 1)
            if counts.any():
                surface += (
                    _plane(means, counts)
                    if plane
                    else smooth_over_gaps(means, counts, SMOOTHING_CELLS)
                )
        if _is_soil(gaps):
            rough = np.abs(np.nan_to_num(_low_points(gaps))) > ROUGHNESS
            return Ground(CellMap.over(surface, window, step, points_per_cell), counts > 0, rough)
    return None


def _is_soil(gaps: np.ndarray) -> bool:
    """Whether points at these heights above a surface show it to be soil.

    Most points of soil lie close to the surface and few just under it, while leaves are spread out.
    """
    under, on, over = (np.sum(np.abs(gaps - 2 * ROUGHNESS * n) < ROUGHNESS) for n in (-1, 0, 1))
    return bool(on >= max(FEWEST_POINTS, 1.5 * over, 3 * under))


def _low_points(cells: np.ndarray) -> np.ndarray:
    """The LOW_SHARE quantile of each cell's points."""
    ranks = (LOW_SHARE * np.isfinite(cells).sum(axis=2, keepdims=True)).astype(int)
    return np.take_along_axis(np.sort(cells), ranks, axis=2)[..., 0]  # NaN sorts last


def _plane(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By weighted least squares. Ground that was seen only along a line gives no tilt across it."""
    places = np.indices(values.shape).reshape(2, -1).T
    weights = weights.ravel() / weights.sum()
    places = places - weights @ places
    level = weights @ values.ravel()
    spread = (places.T * weights) @ places
    inverse = np.linalg.pinv(spread, rcond=1e-4) if spread.max() > 0.05 else np.zeros((2, 2))
    slopes = inverse @ (places.T @ (weights * values.ravel()))
    return (level + places @ slopes).reshape(values.shape)


def _is_widespread(low: np.ndarray) -> bool:
    """Whether the cells at a height of 0 lie all over, as alleys do and a ditch does not."""
    every, level = np.argwhere(np.isfinite(low)), np.argwhere(np.abs(low) < ROUGHNESS / 2)
    if len(level) < max(0.1 * len(every), 3):
        return False
    # The least eigenvalue is the spread of the cells in their narrowest direction.
    of_level, of_all = (np.linalg.eigvalsh(np.cov(cells.T))[0] for cells in (level, every))
    return bool(of_level > 0.15 * of_all)


def _lower_plane(low: np.ndarray, share: float) -> np.ndarray:
    """The plane that has this share of the cells under it, by quantile regression."""
    known, values = np.isfinite(low), np.nan_to_num(low)
    weights = known.astype(float)
    for _ in range(40):
        plane = _plane(values, weights)
        gaps = values - plane
        weights = known * np.where(gaps > 0, share, 1 - share) / np.maximum(np.abs(gaps), 0.005)
    return plane


def _lower_hills(low: np.ndarray) -> np.ndarray:
    """A smooth surface through the lowest cells, which passes under narrow patches of crop."""
    from scipy import ndimage

    known, values = np.isfinite(low), np.nan_to_num(low)
    floor = ndimage.minimum_filter(np.where(known, low, np.inf), CROP_CELLS)
    floor = ndimage.maximum_filter(np.where(np.isfinite(floor), floor, -np.inf), CROP_CELLS)
    bare, surface = known & (values - floor < ROUGHNESS), np.zeros(low.shape)
    for _ in range(6):  # climbs the hills whose tops the filter cut off
        if bare.any():
            surface += smooth_over_gaps(values - surface, bare, SMOOTHING_CELLS)
        bare = known & (np.abs(values - surface) < ROUGHNESS)
    return surface
