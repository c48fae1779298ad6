"""The one fold splitter: shuffled rows, or whole groups held out together."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from cropline.errors import BadInput


def shuffled_folds(n_rows: int, n_folds: int, seed: int) -> np.ndarray:
    """Each row's fold, from 0. The same folds as scikit-learn's `KFold(shuffle=True)`."""
    n_folds = _possible(n_folds, n_rows, "rows")
    sizes = n_rows // n_folds + (np.arange(n_folds) < n_rows % n_folds)
    folds = np.empty(n_rows, np.int64)
    folds[np.random.RandomState(seed).permutation(n_rows)] = np.repeat(np.arange(n_folds), sizes)
    return folds


def grouped_folds(groups: pl.Series | np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each row's fold, from 0, with equal `groups` values in one fold, whatever the row order.

    With fewer groups than folds, each group is a fold.
    """
    groups = pl.Series(groups)
    named = f" in '{groups.name}'" if groups.name else ""
    groups = groups.alias("")  # polars would read a name such as "^a$" as a pattern
    if missing := (groups.fill_nan(None) if groups.dtype.is_float() else groups).null_count():
        raise BadInput(
            f"{missing:,} rows have no value{named}, so they belong to no validation group. "
            "Fill them in, or remove those rows."
        )
    group_of_row = groups.rank("dense").to_numpy().astype(np.int64) - 1
    sizes = np.bincount(group_of_row)
    loads = np.zeros(_possible(n_folds, len(sizes), f"different values{named}"), np.int64)
    # A random order, not largest first: another seed must give other folds.
    fold_of_group = np.empty(len(sizes), np.int64)
    for group in np.random.RandomState(seed).permutation(len(sizes)):
        fold_of_group[group] = lightest = loads.argmin()
        loads[lightest] += sizes[group]
    return fold_of_group[group_of_row]


def splits(folds: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The training rows and the held-out rows of each fold in turn."""
    for fold in np.unique(folds):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def _possible(n_folds: int, available: int, what: str) -> int:
    if available < 2:
        raise BadInput(f"Cross-validation needs at least 2 {what}; found {available}.")
    return min(n_folds, available)
