"""The one fold splitter: shuffled rows, whole units, or units and times both held out."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cropline.errors import BadInput

ENOUGH_TESTED = 1000  # rows, beyond which more fits hardly steady an error


class Split(NamedTuple):
    """Positions of rows."""

    training: np.ndarray
    held_out: np.ndarray


def make_folds(n_rows: int, units: np.ndarray | None, n_folds: int, seed: int) -> np.ndarray:
    """Deal rows into folds for cross-validation.

    Parameters
    ----------
    n_rows : The number of rows.
    units : A number for each row's unit, whose rows then share a fold. None shuffles the rows.
    n_folds : The number of folds. With fewer units than that, each unit is a fold.
    seed : For the shuffling.

    Returns
    -------
    Each row's fold, from 0.
    """
    if units is None:
        return shuffled_folds(n_rows, n_folds, seed)
    return grouped_folds(units, n_folds, seed)


def shuffled_folds(n_rows: int, n_folds: int, seed: int) -> np.ndarray:
    """The same folds as scikit-learn's `KFold(shuffle=True)`."""
    n_folds = _possible(n_folds, n_rows, "rows")
    sizes = n_rows // n_folds + (np.arange(n_folds) < n_rows % n_folds)
    folds = np.empty(n_rows, np.int64)
    folds[np.random.RandomState(seed).permutation(n_rows)] = np.repeat(np.arange(n_folds), sizes)
    return folds


def grouped_folds(units: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Folds of whole units and nearly equal size, whatever the order of the rows."""
    _, unit_of_row, sizes = np.unique(units, return_inverse=True, return_counts=True)
    loads = [(0, fold) for fold in range(_possible(n_folds, len(sizes), "groups of rows"))]
    fold_of_unit = np.empty(len(sizes), np.int64)
    # A random order, not largest first: another seed must give other folds.
    order = np.random.RandomState(seed).permutation(len(sizes))
    for unit, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        load, smallest_fold = loads[0]
        fold_of_unit[unit] = smallest_fold
        heapq.heapreplace(loads, (load + size, smallest_fold))
    return fold_of_unit[unit_of_row]


def splits(folds: np.ndarray) -> Iterator[Split]:
    for fold in np.unique(folds):
        yield Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))


def crossed_splits(unit_folds: np.ndarray, time_folds: np.ndarray) -> Iterator[list[Split]]:
    """For each fold of times, splits that train on other times and on other units too.

    Each fold of units needs a fit of its own, so a large table tests only some at each time.
    """
    n_unit_folds = unit_folds.max() + 1
    tested = int(np.ceil(n_unit_folds * ENOUGH_TESTED / len(unit_folds)))
    for time in np.unique(time_folds):
        now = time_folds == time
        crossed = [
            Split(np.flatnonzero(~now & ~these), np.flatnonzero(now & these))
            for these in (unit_folds == fold for fold in np.roll(np.arange(n_unit_folds), -time))
        ]
        usable = [split for split in crossed if len(split.held_out) and len(split.training) > 1]
        if usable:
            yield usable[:tested]


def _possible(n_folds: int, available: int, what: str) -> int:
    if available < 2:
        raise BadInput(f"Cross-validation needs at least 2 {what}; found {available}.")
    return min(n_folds, available)
