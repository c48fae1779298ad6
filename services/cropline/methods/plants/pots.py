"""Give every part of a tray's mask to the plant that it grows from."""

from dataclasses import dataclass
from string import ascii_uppercase

import cv2
import numpy as np

from cropline.methods.plants.trays import Tray, find_tray
from cropline.methods.segmentation.masks import Window, widened
from cropline.methods.segmentation.photo import Photo

# Distances, as shares of the width of a pot:
CORE = 0.22  # from a pot's centre; a plant that grows there has some part this near
OFF_CENTRE = 0.27  # a part whose middle is further out is a neighbour's leaf
STALK = 0.12  # the longest gap to a leaf whose stalk was missed
WORKING_SIDE = 96  # pixels of a pot, at which touching plants are parted
CELL_CORNERS = np.array([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]])  # x, y and 1, in pots


@dataclass(frozen=True)
class Pot:
    row: int  # from 1 at the top
    column: int  # from 1 at the left
    corners: np.ndarray  # of its cell, as columns and rows of the picture
    window: Window  # which holds the cell and the whole plant
    mask: np.ndarray  # within the window
    touches: bool  # whether its plant meets a neighbour, so that the line between them is a guess

    @property
    def area(self) -> float:
        return float(cv2.contourArea(self.corners.astype(np.float32)))


def pot_name(row: int, column: int) -> str:
    """Such as A1 and AB12, as on a plate."""
    first, last = divmod(row - 1, len(ascii_uppercase))
    prefix = ascii_uppercase[first - 1] if first else ""
    return f"{prefix}{ascii_uppercase[last]}{column}"


def find_pots(photo: Photo, mask: np.ndarray, usual: Tray) -> list[Pot]:
    """The pots in one picture of a series, whose tray may have moved a little from `usual`."""
    if usual.counts == (1, 1):
        height, width = mask.shape
        corners = np.array([[0, 0], [width, 0], [width, height], [0, height]])
        return [Pot(1, 1, corners, (slice(0, height), slice(0, width)), mask, touches=False)]
    tray = find_tray(photo.in_bytes(photo.pixels), mask, usual.counts, usual)
    return split_into_pots(mask, tray or usual)


def split_into_pots(mask: np.ndarray, tray: Tray) -> list[Pot]:
    """Give each part of a tray's mask to the plant that it grows from, also where it overhangs.

    Parameters
    ----------
    mask : True on the plants.
    tray : The grid of pots, from `find_tray`.

    Returns
    -------
    Every pot, row by row. Each has its `row` and `column` from 1, a `window` of the picture, its
    plant's `mask` within that, and whether the plant `touches` a neighbour. A piece that lies
    beside the tray belongs to none.
    """
    n_rows, n_columns = tray.counts
    to_pots = tray.to_pots(mask.shape)
    to_pixels = cv2.invertAffineTransform(to_pots)
    step = max(int(np.hypot(*to_pixels[:, 0]) / WORKING_SIDE), 1)
    small = _any_in_blocks(mask, step)
    owners, touching = _owners(small, to_pots * (step, step, 1), tray.counts)
    found = []
    for number, (row, column) in enumerate(np.ndindex(n_rows, n_columns), 1):
        corners = (CELL_CORNERS + np.array([column, row, 0])) @ to_pixels.T
        own = (owners == number).view(np.uint8)
        points = corners / step
        if own.any():
            left, top, width, height = cv2.boundingRect(own)
            points = np.r_[points, [[left, top], [left + width, top + height]]]
        low = np.clip(points.min(axis=0), 0, small.shape[::-1]).astype(int)
        high = np.clip(points.max(axis=0), 0, small.shape[::-1]).astype(int)
        blocks = widened((slice(low[1], high[1]), slice(low[0], high[0])), 1)
        rows, columns = (slice(part.start * step, part.stop * step) for part in blocks)
        part = mask[rows, columns]
        enlarged = own[blocks].repeat(step, 0).repeat(step, 1).view(bool)
        part = part & enlarged[: part.shape[0], : part.shape[1]]
        found.append(Pot(row + 1, column + 1, corners, (rows, columns), part, number in touching))
    return found


def has_plants_outside(mask: np.ndarray, pots: list[Pot]) -> bool:
    """Whether what belongs to no pot would make half of a usual plant."""
    areas = [area for pot in pots if (area := np.count_nonzero(pot.mask))]
    return bool(np.count_nonzero(mask) - sum(areas) > np.median(areas or 0) / 2)


def _any_in_blocks(mask: np.ndarray, step: int) -> np.ndarray:
    grown = cv2.dilate(mask.view(np.uint8), np.ones((step, step), np.uint8), anchor=(0, 0))
    return np.ascontiguousarray(grown[::step, ::step])


def _owners(
    mask: np.ndarray, to_pots: np.ndarray, counts: tuple[int, int]
) -> tuple[np.ndarray, set[int]]:
    """Each pixel's pot, from 1, and the pots whose plants touch another."""
    from scipy.ndimage import distance_transform_edt
    from skimage.segmentation import watershed

    rows, columns = np.nonzero(mask)
    places = (np.c_[columns, rows, np.ones(len(rows))] @ to_pots.T)[:, ::-1]
    cells = np.floor(places).astype(np.int64)
    in_tray = ((cells >= 0) & (cells < counts)).all(axis=1)
    pot, offsets = np.where(in_tray, cells @ (counts[1], 1) + 1, 0), places - cells - 0.5
    n_pieces, pieces = cv2.connectedComponents(mask)

    def grown_from(is_seed: np.ndarray) -> np.ndarray:
        """Each pixel goes to the seed that is nearest along the plant."""
        seeds = np.zeros(mask.shape, np.int32)
        seeds[rows[is_seed], columns[is_seed]] = pot[is_seed]
        return np.asarray(watershed(np.zeros(mask.shape), seeds, 2, mask=mask))

    in_core = (np.hypot(*offsets.T) < CORE) & in_tray
    owner = grown_from(in_core)[rows, columns]
    # A long leaf may reach the middle of the next pot, but does not surround it.
    _, part = np.unique(
        pieces[rows, columns].astype(np.int64) * (pot.max(initial=0) + 1) + owner,
        return_inverse=True,
    )
    from_own = places - np.c_[np.divmod(owner - 1, counts[1])] - 0.5
    middles = np.hypot(*(np.bincount(part, axis) / np.bincount(part) for axis in from_own.T))
    owners = grown_from(in_core & (middles[part] < OFF_CENTRE))
    touching = _touching(owners)

    # A piece that reaches no pot's centre goes to a plant close by, or else to the pot that holds
    # most of it.
    loose = owners[rows, columns] == 0
    if loose.any():
        piece = pieces[rows, columns][loose]
        given = np.zeros(n_pieces, np.int32)
        pairs, pixels = np.unique(np.c_[piece, pot[loose]], axis=0, return_counts=True)
        pair_pieces, pair_pots = pairs[np.argsort(pixels, kind="stable")].T
        given[pair_pieces] = pair_pots  # the last to be written has the most pixels
        if owners.any():
            gaps, nearest = distance_transform_edt(owners == 0, return_indices=True)
            gaps, neighbours = gaps[rows, columns][loose], owners[*nearest][rows, columns][loose]
            order = np.argsort(-gaps, kind="stable")
            order = order[gaps[order] * np.hypot(*to_pots[0, :2]) < STALK]
            given[piece[order]] = neighbours[order]  # the last to be written is the nearest
        owners[rows[loose], columns[loose]] = given[piece]
    return owners, touching


def _touching(owners: np.ndarray) -> set[int]:
    found: set[int] = set()
    for one, other in ((owners[1:], owners[:-1]), (owners[:, 1:], owners[:, :-1])):
        meet = (one != other) & (one > 0) & (other > 0)
        found.update(one[meet].tolist(), other[meet].tolist())
    return found
