"""Scored subsets from best to worst, the retained list, and its slices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cropline.methods.feature_groups.subsets import PAD, SubsetSpace, holding, sizes_of

RETAINED_PER_THOUSAND = 122  # the paper's share
SLICES = (100, 75, 50, 25, 10, 1)  # per cent of the retained list
M1_SLICE, M2_SLICE = 10, 1
FEWEST = 30  # in the retained list and in each slice


def fewest_subsets(possible: int) -> int:
    """A slice that held most of the `possible` subsets would hold every feature equally often."""
    return min(FEWEST, max(-(-possible // 4), 4))


def slice_size(n_retained: int, percent: int, fewest: int = FEWEST) -> int:
    return max(-(-n_retained * percent // 100), min(fewest, n_retained))


def retained_size(total: int, within_limit: int | None, fewest: int = FEWEST) -> int:
    """`within_limit` counts the subsets at or under the user's RMSE, if there is one."""
    wanted = -(-total * RETAINED_PER_THOUSAND // 1000) if within_limit is None else within_limit
    return max(wanted, min(fewest, total))


@dataclass(frozen=True)
class Ranking:
    """Scored subsets, the best first.

    After a shortcut, only the promising subsets and a uniform sample are listed. The `weight` of
    a sampled one is then the number of subsets that it stands for, so sums of weights estimate
    counts over all subsets.
    """

    names: Sequence[str]
    members: np.ndarray
    rmse: np.ndarray
    weight: np.ndarray
    total: int  # subsets, listed or not
    depth: int  # no slice may be larger
    n_retained: int
    possible: int  # subsets of these sizes; more than `total` if the list was picked elsewhere

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        members: np.ndarray,
        rmse: np.ndarray,
        max_rmse: float | None = None,
        weight: np.ndarray | None = None,
    ) -> Self:
        """Sorted by RMSE, then size, then the features' numbers."""
        sizes = sizes_of(members)
        order = np.lexsort((*members.T[::-1], sizes, rmse))
        weight = np.ones(len(rmse)) if weight is None else weight[order]
        rmse, total = rmse[order], round(weight.sum())
        within = None if max_rmse is None else round(weight[rmse <= max_rmse].sum())
        depth = int(np.count_nonzero(weight <= 1))
        possible = SubsetSpace(len(names), int(sizes.min()), int(sizes.max())).total
        n_retained = retained_size(total, within, fewest_subsets(possible))
        return cls(names, members[order], rmse, weight, total, depth, n_retained, possible)

    @property
    def is_small(self) -> bool:
        """Whether every subset was scored, and they are too few for the usual share to be kept."""
        return len(self.rmse) >= self.possible and retained_size(self.total, None, 0) < FEWEST

    def by_merit(self) -> np.ndarray:
        """The features, by the rising mean error of the listed subsets that hold each."""
        held = self.members != PAD
        features, errors = self.members[held], np.repeat(self.rmse, held.sum(axis=1))
        counts = np.bincount(features, minlength=len(self.names))
        means = np.bincount(features, errors, len(self.names)) / np.maximum(counts, 1)
        return np.argsort(np.where(counts, means, np.inf), kind="stable")

    @property
    def complete(self) -> bool:
        return len(self.rmse) == self.total

    def listed(self, count: int) -> int:
        """How many of the best `count` of all subsets are in the list."""
        return min(int(np.searchsorted(self.weight.cumsum(), count - 0.5)) + 1, len(self.rmse))

    def slice_size(self, percent: int) -> int:
        return slice_size(self.n_retained, percent, fewest_subsets(self.possible))

    def slice(self, percent: int) -> int | None:
        """How many of the first subsets make a slice; None if the search did not go that deep."""
        size = self.slice_size(percent)
        return size if size <= self.depth else None

    def usable_slice(self, percent: int) -> int:
        """The slice, or as much of it as was searched."""
        return self.slice(percent) or self.depth

    def rmse_of(self, subset: Sequence[int]) -> float | None:
        """None if it is not listed."""
        same = holding(self.members, subset) & (sizes_of(self.members) == len(subset))
        return float(self.rmse[same.argmax()]) if same.any() else None

    def recall(self, count: int) -> float:
        """The estimated share of the best `count` of all subsets that were found."""
        return self.listed(count) / count
