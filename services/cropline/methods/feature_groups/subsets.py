"""Subsets of candidate features, numbered so that a search stores and sends only integers.

A list of subsets is a matrix of `members`: one row each, holding rising candidate numbers and then
PAD.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np
import polars as pl

PAD = -1
SEPARATOR = ";"


@dataclass(frozen=True)
class SubsetSpace:
    """Every subset of the given sizes, numbered by size and then by their members."""

    n_candidates: int
    min_size: int
    max_size: int

    @property
    def sizes(self) -> range:
        return range(self.min_size, self.max_size + 1)

    @property
    def total(self) -> int:
        return sum(comb(self.n_candidates, size) for size in self.sizes)

    def members(self, numbers: np.ndarray) -> np.ndarray:
        members = np.full((len(numbers), self.max_size), PAD, np.int16)
        end = 0
        for size in self.sizes:
            first, end = end, end + comb(self.n_candidates, size)
            rows = np.flatnonzero((numbers >= first) & (numbers < end))
            # Counted from the end, a subset's number is a sum of binomials, one for each member.
            rest = end - 1 - numbers[rows].astype(np.int64)
            for place in range(size):
                steps = np.array(
                    [min(comb(n, size - place), end) for n in range(self.n_candidates)]
                )
                after = np.searchsorted(steps, rest, side="right") - 1
                rest -= steps[after]
                members[rows, place] = self.n_candidates - 1 - after
        return members

    def sample(self, count: int, seed: int) -> np.ndarray:
        """The rising numbers of `count` different subsets, drawn uniformly."""
        drawn = np.random.default_rng(seed).choice(self.total, min(count, self.total), False)
        return np.sort(drawn).astype(np.int32)


def members_of(subsets: Sequence[Sequence[int]]) -> np.ndarray:
    members = np.full((len(subsets), max(map(len, subsets), default=0)), PAD, np.int16)
    for row, subset in zip(members, subsets, strict=True):
        row[: len(subset)] = sorted(subset)
    return members


def sizes_of(members: np.ndarray) -> np.ndarray:
    return np.count_nonzero(members != PAD, axis=1)


def flags_of(members: np.ndarray, n_candidates: int) -> np.ndarray:
    """Subsets x candidates: whether each holds each."""
    flags = np.zeros((len(members), n_candidates + 1), bool)  # PAD lands in the last column
    np.put_along_axis(flags, members, True, axis=1)
    return flags[:, :-1]


def holding(members: np.ndarray, subset: Sequence[int]) -> np.ndarray:
    """Which of `members` hold all of `subset`."""
    return np.isin(members, subset).sum(axis=1) == len(subset)


def joined_names(members: np.ndarray, names: Sequence[str]) -> pl.Series:
    """Each subset's names in alphabetical order, joined by the separator."""
    padded = pl.Series([*sorted(names), None], dtype=pl.String)
    position = np.r_[np.argsort(np.argsort(names)), len(names)].astype(np.int16)  # PAD is last
    places = [padded.gather(place) for place in np.sort(position[members], axis=1).T]
    joined = pl.concat_str(
        places or pl.Series([""] * len(members), dtype=pl.String),
        separator=SEPARATOR,
        ignore_nulls=True,
    )
    return pl.select(joined).to_series()
