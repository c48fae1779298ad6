"""How far one picture of a field lies from another, by normalised cross-correlation.

Shifts are (columns, rows), in pixels of about 5 cm. A trial repeats itself, so a shift of one row
matches nearly as well as the true one: a match counts only if no other peak comes near it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

REACH = 80  # the furthest shift that is tried
# Sigmas of Gaussians. Detail between the first two is kept, and its contrast is evened out over the
# third.
FINE, COARSE, CONTRAST = 0.8, 14, 20
LEAST_OVERLAP = 0.5  # as a share of the pictures' overlap with no shift
LEAST_CORRELATION = 0.25
LEAST_LEAD = 0.08  # over any other peak, in Fisher's z
PIXELS_PER_SAMPLE = 8  # after smoothing, so many pixels make one independent sample
RIDGE = 12  # a longer peak says nothing about the shift along it
ALIKE = 0.9  # a correlation at which a ridge means that the field itself is even that way
TIE = 0.0005  # the correlation that each pixel of shift costs, so that the shorter wins a tie
NEAR = 8  # how far from the whole trial's shift each area's own is sought


class ImageMatch(NamedTuple):
    shift: np.ndarray  # of the second picture from the first
    correlation: float
    error: float  # how far the areas' own shifts, or the ends of a ridge, lie from the shift


class Spectra(NamedTuple):
    """The Fourier transforms of a picture's detail, of its square, and of where it is known."""

    detail: np.ndarray
    power: np.ndarray
    known: np.ndarray
    shape: tuple[int, int]


def smoothed(picture: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian mean of the known pixels; NaN stays NaN."""
    known = np.isfinite(picture)
    total = cv2.GaussianBlur(np.where(known, picture, 0).astype(np.float32), (0, 0), sigma)
    weight = cv2.GaussianBlur(known.astype(np.float32), (0, 0), sigma)
    return np.where(known, total / np.maximum(weight, 1e-6), np.nan)


def spectra(picture: np.ndarray) -> Spectra:
    detail = smoothed(picture, FINE) - smoothed(picture, COARSE)
    known = np.isfinite(detail)
    if known.any():
        # Contrast is evened out, or a few plots that are still green would outweigh the ripe ones.
        power = smoothed(detail**2, CONTRAST)
        detail /= np.sqrt(power + 0.3 * power[known].mean() + 1e-12)
    detail[~known] = 0
    rows, columns = (fft.next_fast_len(max(n, REACH + 1) + REACH, True) for n in picture.shape)
    planes = (detail, detail**2, known.astype(np.float32))
    detail, power, known = (fft.rfft2(plane, (rows, columns)) for plane in planes)
    return Spectra(detail, power, known, (rows, columns))


def match(first: Sequence[Spectra], second: Sequence[Spectra]) -> ImageMatch | None:
    """The shift between two flights' pictures of the same areas; None if none stands out."""
    sums = np.array([_sums(a, b) for a, b in zip(first, second, strict=True)])
    correlations = _correlations(sums.sum(axis=0))
    overlap = sums[:, -1, REACH, REACH].sum()  # the pixels that both know, with no shift
    best = float(correlations.max())
    if best < LEAST_CORRELATION:
        return None
    lead = max(LEAST_LEAD, 2 * np.sqrt(PIXELS_PER_SAMPLE / max(overlap, 1)))
    level = np.tanh(np.arctanh(min(best, 0.95)) - lead)
    count, peaks = cv2.connectedComponents((correlations >= level).astype(np.uint8))
    if count > 2:  # several peaks, since the background counts as one component
        # Flights that lie exactly one row apart are far rarer than flights that are in place.
        in_place = correlations[REACH, REACH] >= max(level, LEAST_CORRELATION)
        return ImageMatch(np.zeros(2), float(correlations[REACH, REACH]), 0.5) if in_place else None
    shift, spread = _peak(correlations), np.argwhere(peaks)[:, ::-1] - REACH
    if len(spread) > RIDGE:
        along = np.linalg.eigh(np.cov(spread.T))[1][:, -1]
        if (length := float(np.ptp(spread @ along))) > RIDGE:
            if np.ptp(spread @ (along[1], -along[0])) > RIDGE:
                return None
            error = 0.5 if best > ALIKE else length / 2
            return ImageMatch(shift - (shift @ along) * along, best, error)
    if np.abs(shift).max() > REACH - 1:
        return None
    return ImageMatch(shift, best, _disagreement(sums, shift))


def _sums(first: Spectra, second: Spectra) -> np.ndarray:
    """For every shift, over the pixels that both know: the product, both powers and the count."""
    pairs = (
        (first.detail, second.detail),
        (first.power, second.known),
        (first.known, second.power),
        (first.known, second.known),
    )
    shifts = np.ix_(*[np.arange(-REACH, REACH + 1)] * 2)
    return np.array([fft.irfft2(a.conj() * b, first.shape)[shifts] for a, b in pairs])


def _correlations(sums: np.ndarray) -> np.ndarray:
    product, first, second, overlap = sums
    enough = (overlap > max(LEAST_OVERLAP * overlap[REACH, REACH], 100)) & (
        np.minimum(first, second) > 0.01 * overlap
    )
    return np.where(enough, product / np.sqrt(np.where(enough, first * second, 1)), -1)


def _peak(correlations: np.ndarray) -> np.ndarray:
    """The shift with the highest correlation, refined between pixels by a parabola."""
    # Of shifts that match equally well, the least.
    preferred = correlations - TIE * np.hypot(*np.ogrid[-REACH : REACH + 1, -REACH : REACH + 1])
    row, column = np.unravel_index(preferred.argmax(), correlations.shape)
    place = np.array([column, row], float)
    for axis, line in enumerate((correlations[row], correlations[:, column])):
        at = int(place[axis])
        if 0 < at < len(line) - 1 and min(line[at - 1], line[at + 1]) > -1:
            before, top, after = line[at - 1 : at + 2]
            if (bend := before - 2 * top + after) < -4 * TIE:
                place[axis] += np.clip(0.5 * (before - after) / bend, -0.5, 0.5)
    return place - REACH


def _disagreement(sums: np.ndarray, shift: np.ndarray) -> float:
    """The root mean square distance of each area's own shift from the whole trial's.

    It is large where a mosaic is turned or stretched, which no shift can mend.
    """
    rows, columns = np.ogrid[-REACH : REACH + 1, -REACH : REACH + 1]
    near, gaps = np.hypot(columns - shift[0], rows - shift[1]) <= NEAR, []
    for of_area in sums:
        own = np.where(near, _correlations(of_area), -1)
        if own.max() >= LEAST_CORRELATION:
            gaps.append(np.linalg.norm(_peak(own) - shift))
    return max(float(np.sqrt(np.mean(np.square(gaps)))), 0.5) if gaps else 0.5
