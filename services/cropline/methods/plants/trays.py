"""Where the pots of a tray lie in a picture from above."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

SIDE = 320  # of the reduced picture in which the pots are looked for
MOST_POTS = 32  # along one side, when they are counted
NARROWEST_POT = 7  # pixels of the reduced picture
OVERHANG = 0.3  # how much of an outer pot may lie beyond the frame
LEAST_SPAN = 0.35  # of the frame, which the tray must fill along one side
ANGLES = np.arange(-8, 8.1, 1)  # degrees
CLEAR_POT = 0.35  # of the clearest pots' contrast, for another row or column to count
RIM_DIP = 0.2  # of the range of a profile
SAME_PLACE = 0.75  # of the best fit's score, for the series' usual place to be kept


@dataclass(frozen=True)
class GridAxis:
    """The pots along one side. `start` and `pitch` are shares of the picture's length there."""

    count: int
    start: float
    pitch: float
    score: float = 0


@dataclass(frozen=True)
class Tray:
    rows: GridAxis
    columns: GridAxis
    angle: float = 0  # degrees about the picture's centre

    @classmethod
    def even(cls, n_rows: int, n_columns: int) -> Self:
        return cls(GridAxis(n_rows, 0, 1 / n_rows), GridAxis(n_columns, 0, 1 / n_columns))

    @property
    def counts(self) -> tuple[int, int]:
        return self.rows.count, self.columns.count

    def to_pots(self, shape: tuple[int, int]) -> np.ndarray:
        """The affine matrix from a pixel's column and row to the tray's, in pots."""
        height, width = shape
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), self.angle, 1)
        for side, axis, length in ((0, self.columns, width), (1, self.rows, height)):
            matrix[side, 2] += 0.5 - axis.start * length
            matrix[side] /= axis.pitch * length
        return matrix


def find_tray(
    pixels: np.ndarray, mask: np.ndarray, counts: tuple[int, int] | None, usual: Tray | None = None
) -> Tray | None:
    """Locate a tray's pots, by fitting an even grid to the plants and the soil around them.

    Parameters
    ----------
    pixels : The picture from above, in 8 bits, grey or RGB.
    mask : True on the plants.
    counts : The rows and columns of pots, or None to count them.
    usual : Where the tray lies in the rest of the series. It is kept if it fits about as well.

    Returns
    -------
    The grid, for `split_into_pots`, or None if there is no plant to go by.
    """
    scale = min(SIDE / max(mask.shape), 1)
    size = [max(round(scale * side), 1) for side in mask.shape[::-1]]
    plant = cv2.resize(mask.view(np.uint8) * np.uint8(255), size, interpolation=cv2.INTER_AREA)
    if not plant.any():
        return None
    likeness = _pot_likeness(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), plant)
    blurred = cv2.blur(likeness, (3, 3))  # turning blurs a picture, which must not count against it
    # Of equally sharp angles, the smallest wins.
    angle = max(sorted(ANGLES.tolist(), key=abs), key=lambda angle: _sharpness(blurred, angle))
    fits = []
    for side, profile in enumerate(map(_without_bench, _profiles(likeness, angle))):
        if usual:
            near = (usual.rows, usual.columns)[side]
            best, kept = _fit(profile, near.count), _fit(profile, near.count, near)
            fits.append(kept if kept.score >= SAME_PLACE * best.score else best)
        else:
            fits.append(_fit(profile, counts[side]) if counts else _count(profile))
    return Tray(fits[0], fits[1], angle)


def usual_tray(
    trays: Sequence[Tray], covers: Sequence[float], counts: tuple[int, int] | None
) -> Tray:
    """The typical one of the trays found in a series, from each picture's tray and plant cover.

    Without `counts` of rows and columns, the commonest are taken, which needs at least one tray.
    """
    # Seedlings say little about where the pots are.
    grown = [tray for tray, cover in zip(trays, covers, strict=True) if cover >= max(covers) / 5]
    counts = counts or Counter(tray.counts for tray in grown).most_common(1)[0][0]
    alike = [tray for tray in grown if tray.counts == counts]
    if not alike:
        return Tray.even(*counts)
    places = np.array(
        [[t.rows.start, t.rows.pitch, t.columns.start, t.columns.pitch] for t in alike]
    )
    distances = np.abs(places - np.median(places, axis=0)).sum(axis=1)
    return alike[int(distances.argmin())]


def _pot_likeness(pixels: np.ndarray, plant: np.ndarray) -> np.ndarray:
    """High on plants, and on ground of the colours that lie close to them, as in an empty pot."""
    leaf = (plant > 0).view(np.uint8)
    fringe = cv2.dilate(leaf, np.ones((3, 3), np.uint8))
    beside = cv2.dilate(leaf, np.ones((5, 5), np.uint8)) > fringe
    colours = np.atleast_3d(cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab) if pixels.ndim == 3 else pixels)
    steps = np.array([32, 4, 4])[: colours.shape[2]]
    bins = np.ravel_multi_index(tuple(np.moveaxis(colours // steps, 2, 0)), 256 // steps)
    near, far = (
        np.bincount(bins[part], minlength=bins.max() + 1) / max(part.sum(), 1)
        for part in (beside, leaf == 0)
    )
    soil = (near / (near + far + 1e-4))[bins]
    return np.maximum(soil, plant / 255 * 1.2).astype(np.float32)


def _profiles(likeness: np.ndarray, angle: float) -> list[np.ndarray]:
    """The mean of each row and of each column, once the picture is turned by `angle`."""
    height, width = likeness.shape
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1)
    upright = cv2.warpAffine(likeness, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return [upright.mean(axis=1), upright.mean(axis=0)]


def _without_bench(profile: np.ndarray) -> np.ndarray:
    """The profile, with the bench around the tray raised to the level of the rims.

    Otherwise a small tray on a wide bench would stand out as one pot.
    """
    inside = np.flatnonzero(profile >= profile.min() + np.ptp(profile) / 2)
    lowest = profile[inside[0] : inside[-1] + 1].min()
    return np.asarray(np.maximum(profile, lowest))


def _sharpness(likeness: np.ndarray, angle: float) -> float:
    return float(sum(profile.var() for profile in _profiles(likeness, angle)))


def _count(profile: np.ndarray) -> GridAxis:
    most = min(len(profile) // NARROWEST_POT, MOST_POTS)
    fits = [_fit(profile, count) for count in range(2, most + 1)]
    if not (fits := [axis for axis in fits if _has_rims(profile, axis)]):
        return _fit(profile, 1)
    clearest = max(axis.score / (axis.count * axis.pitch) for axis in fits)
    return max(fits, key=lambda axis: axis.score - CLEAR_POT * clearest * axis.count * axis.pitch)


def _has_rims(profile: np.ndarray, axis: GridAxis) -> bool:
    """Whether the profile dips between most pairs of pots."""

    def around(places: np.ndarray) -> np.ndarray:
        shares = axis.start + axis.pitch * (places[:, None] + np.linspace(-0.15, 0.15, 9))
        return np.interp(shares * len(profile) - 0.5, np.arange(len(profile)), profile)

    middles = around(np.arange(axis.count) + 0.5).mean(axis=1)
    dips = np.minimum(middles[1:], middles[:-1]) - around(np.arange(1, axis.count)).min(axis=1)
    return bool(np.median(dips) > RIM_DIP * np.ptp(profile))


def _fit(profile: np.ndarray, count: int, near: GridAxis | None = None) -> GridAxis:
    """The `count` evenly spaced pots whose middles stand out most from their rims.

    The score is how well the profile matches a cosine that peaks in the middle of each pot.
    """
    length = len(profile)
    fits = []
    for pitch, starts in _candidates(length, count, near):
        wave = np.exp(-2j * np.pi * (np.arange(length) + 0.5) / pitch)
        sums = np.r_[0, ((profile - profile.mean()) * wave).cumsum()]
        first, end = (
            np.rint(edge).clip(0, length).astype(int) for edge in (starts, starts + count * pitch)
        )
        scores = -np.real((sums[end] - sums[first]) * np.exp(2j * np.pi * starts / pitch)) / length
        if len(scores) and scores.max() > 0:
            start = starts[scores.argmax()] / length
            fits.append(GridAxis(count, start, pitch / length, float(scores.max())))
    if not fits:
        return replace(near, score=0) if near else GridAxis(count, 0, 1 / count)
    fits.sort(key=lambda axis: -axis.score)
    return next((axis for axis in fits if count == 1 or _has_rims(profile, axis)), fits[0])


def _candidates(
    length: int, count: int, near: GridAxis | None
) -> Iterator[tuple[float, np.ndarray]]:
    """Each pitch to try, with the starts to try for it, in pixels."""
    if near:
        pitch = near.pitch * length
        yield pitch, near.start * length + pitch * np.linspace(-0.3, 0.3, 25)
        return
    widest = length / max(count - 2 * OVERHANG, 1)
    narrowest = max(widest * LEAST_SPAN / 2, min(NARROWEST_POT, widest))
    for pitch in np.geomspace(narrowest, widest, 40 + 6 * count):
        yield pitch, np.arange(-OVERHANG * pitch, length - (count - OVERHANG) * pitch + 1, 0.5)
