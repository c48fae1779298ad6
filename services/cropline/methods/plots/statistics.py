"""Exact statistics of formulas over a plot's pixels.

They are kept in a "description": an array of (formulas, selections, numbers). The selections are
all pixels and, if it is known, the vegetation. The numbers are the count, the mean, the sum of
squared deviations, and the two values around each quantile. `mean`, `deviation` and `quantile`
read the statistics from it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from cropline.methods.indices import interpreter
from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import Variant
from cropline.methods.indices.program import Program, compile_formulas
from cropline.methods.indices.simd import WIDTH, append_flagged
from cropline.methods.plots import one_pass
from cropline.methods.plots.one_pass import COUNT, MEAN, QUANTILES, SQUARES

HELD_VALUES = 4_000_000  # of indices, at one time


class PackedPixels(NamedTuple):
    """The pixels that count in a plot, side by side so that they can be read quickly."""

    stored: np.ndarray  # (bands, pixels), with the vegetation first
    ends: np.ndarray  # the sizes of the selections: all pixels, then (if known) the vegetation

    @classmethod
    def of(
        cls, stored: np.ndarray, counted: np.ndarray, vegetation: np.ndarray | None = None
    ) -> "PackedPixels":
        """Copy the pixels that count out of a window.

        Parameters
        ----------
        stored : The window's numbers, (bands, pixels), as uint8, uint16, float32 or float64.
        counted : For each pixel, whether it is valid and in the plot. Others may hold anything.
        vegetation : For each pixel, whether it is counted and is vegetation, if that is known.
        """
        if vegetation is None:
            groups, ends = counted[None].copy(), [np.count_nonzero(counted)]
        else:
            groups = np.array([counted & vegetation, counted & ~vegetation])
            ends = [np.count_nonzero(counted), np.count_nonzero(groups[0])]
        if groups.dtype != bool or groups.shape[1:] != stored.shape[1:]:
            raise ValueError("The masks must hold one boolean for each stored pixel.")
        source = interpreter.readable(stored)
        size = len(stored) * ends[0]
        packed = np.empty(size + WIDTH, source.dtype)
        _pack(source, groups, packed)
        return cls(packed[:size].reshape(len(stored), ends[0]), np.array(ends))


@njit(cache=True)
def _pack(stored: np.ndarray, groups: np.ndarray, packed: np.ndarray) -> None:
    """Write each band's pixels of one group after another. `packed` has a vector to spare."""
    count, pixels = 0, stored.shape[1]
    whole = pixels - pixels % WIDTH
    for band in range(len(stored)):
        for group in range(len(groups)):
            numbers, flags = stored[band], groups[group]
            for start in range(0, whole, WIDTH):
                count = append_flagged(packed, count, numbers, flags, start)
            for i in range(whole, pixels):
                packed[count] = numbers[i]
                count += flags[i]


@dataclass(frozen=True)
class Summariser:
    """Describes pixels by a fixed set of formulas and quantiles."""

    formulas: tuple[str, ...]
    wants_quantiles: tuple[bool, ...]  # whether each formula gets quantiles
    probabilities: tuple[float, ...]  # of the quantiles, from 0 to 1
    bands: tuple[Band, ...]
    variant: Variant = "standard"

    def blank(self, selections: int) -> np.ndarray:
        """The description of no pixels."""
        shape = len(self.formulas), selections, QUANTILES + 2 * len(self.probabilities)
        description = np.full(shape, np.nan)
        description[..., :QUANTILES] = 0
        return description

    def describe(self, pixels: PackedPixels, parameters: Mapping[str, float]) -> np.ndarray:
        """The description of these pixels. `parameters` are the formulas' named numbers."""
        out = self.blank(len(pixels.ends))
        probabilities = np.array(self.probabilities, float)
        wants_quantiles = np.array(self.wants_quantiles, bool)
        brackets = max(probabilities.size * pixels.ends.size, 1)  # of each formula
        capacity = one_pass.usual_capacity(pixels.stored.shape[1])
        for rows, program in self._programs(self.formulas, brackets * capacity):
            part = out[rows]
            # Ties can fill a bracket beyond the usual, and get the memory that is left over.
            max_capacity = max(HELD_VALUES // (len(part) * brackets), capacity)
            one_pass.describe(
                program,
                parameters,
                *pixels,
                probabilities,
                wants_quantiles[rows],
                max_capacity,
                part,
            )
        return out

    def values(
        self, formulas: tuple[str, ...], pixels: PackedPixels, parameters: Mapping[str, float]
    ) -> Iterator[np.ndarray]:
        """A row of values for each formula, as many rows at a time as can be held."""
        for _, program in self._programs(formulas, pixels.stored.shape[1]):
            yield program.run(pixels.stored, None, parameters)

    def _programs(self, formulas: tuple[str, ...], held: int) -> Iterator[tuple[slice, Program]]:
        """Groups of the formulas that fit in memory, if `held` values are held for each."""
        size = max(HELD_VALUES // max(held, 1), 1)
        size = 1 << (size.bit_length() - 1)  # few different groups, so that programs are reused
        for start in range(0, len(formulas), size):
            rows = slice(start, start + size)
            yield rows, compile_formulas(formulas[rows], self.bands, self.variant)


def merge(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The description of two pieces together, with only limits in the place of each quantile."""
    both, count = np.empty_like(first), first[..., COUNT] + second[..., COUNT]
    share, gap = second[..., COUNT] / np.maximum(count, 1), second[..., MEAN] - first[..., MEAN]
    both[..., COUNT], both[..., MEAN] = count, first[..., MEAN] + share * gap
    with np.errstate(over="ignore", invalid="ignore"):
        between = first[..., COUNT] * share * gap * gap
        both[..., SQUARES] = first[..., SQUARES] + second[..., SQUARES] + between
    # A quantile of the whole lies between the least and the greatest of its pieces'.
    both[..., QUANTILES::2] = np.fmin(first, second)[..., QUANTILES::2]
    both[..., QUANTILES + 1 :: 2] = np.fmax(first, second)[..., QUANTILES + 1 :: 2]
    return both


def mean(description: np.ndarray) -> np.ndarray:
    return np.where(description[..., COUNT] > 0, description[..., MEAN], np.nan)


def deviation(description: np.ndarray) -> np.ndarray:
    """The standard deviation, with divisor n."""
    count = description[..., COUNT]
    return np.sqrt(description[..., SQUARES] / np.where(count > 0, count, np.nan))


def quantile(
    description: np.ndarray, probabilities: Sequence[float], probability: float
) -> np.ndarray:
    """Linear interpolation at rank `probability` x (n - 1)."""
    at = QUANTILES + 2 * probabilities.index(probability)
    lower, upper = description[..., at], description[..., at + 1]
    return lower + (upper - lower) * (probability * (description[..., COUNT] - 1) % 1)


def circular(
    sines: np.ndarray, cosines: np.ndarray, period: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of angles, from their mean sine and cosine."""
    length = np.hypot(sines, cosines)
    # Equal angles have no spread, though their sines and cosines are rounded.
    length = np.select([length < 1e-9, length > 1 - 1e-13], [np.nan, 1], length)
    unit = period / (2 * np.pi)
    # Twice, since the remainder of a tiny negative angle rounds up to a whole turn.
    angle = np.where(np.isnan(length), np.nan, np.arctan2(sines, cosines) * unit % period % period)
    return angle, np.sqrt(np.abs(2 * np.log(length))) * unit
