"""Evidence that rows repeat one measurement or one unit, whatever the columns are called."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
import polars as pl

from cropline.methods.preparation.ids import unnamed
from cropline.methods.preparation.labels import Labels, count_pairs, count_within, usual_spellings

REPEAT_SHARE = 0.05  # the share of rows that must repeat another for it to matter
FEWEST_UNITS = 5
PAIRED_COLUMNS = 8
FEW_CLASSES = 10
LONGEST_SCALE = 20  # steps, as from 0 to 100 in fives
CHANCE = 1e-4
# These stand for a column's name, where the units are the rows' own values.
VALUE_OF, EQUAL_FEATURES = "value of ", "set of feature values"


@dataclass(frozen=True)
class UnitCandidate:
    """A column that may say which unit each row is of."""

    labels: Labels
    is_id: bool  # rather than a date, a count or another whole-number trait

    @classmethod
    def of(cls, cells: pl.Series, rows: np.ndarray) -> Self | None:
        """None unless the column's values repeat in those rows.

        A column of decimals, or one that is mostly empty, must repeat them about equally often.
        """
        # An id may be written on the first of its rows alone.
        is_sparse = 2 * cells.null_count() >= len(cells)
        filled = cells.forward_fill() if is_sparse and cells[0] is not None else cells
        taken = unnamed(filled).gather(rows)
        n_different = taken.n_unique()
        if 2 * taken.null_count() >= len(rows) or not 1 < n_different < len(rows):
            return None
        if cells.dtype.is_float() and 2 * n_different > len(rows):
            return None
        labels, is_text = replace(Labels.of(taken), column=cells.name), cells.dtype == pl.String
        if is_text:  # to merge spellings only holds more rows together, so nothing need be asked
            labels = labels.renamed(labels.name_series.str.replace(r"^0+([0-9]+)$", "$1"))
            labels = labels.renamed(usual_spellings(labels, ignore_case=True))
        if not labels.names or ((is_sparse or cells.dtype.is_float()) and not is_designed(labels)):
            return None
        return cls(labels, is_text or (cells.dtype.is_numeric() and is_designed(labels)))


def likeliest_first(candidates: Sequence[UnitCandidate]) -> list[UnitCandidate]:
    """Ids before other columns, and among those the ones with the most groups."""
    return sorted(candidates, key=lambda each: (not each.is_id, -len(each.labels.names)))


def is_designed(labels: Labels) -> bool:
    """Whether the groups are of nearly one size, as a trial's are and a count's values are not."""
    return _are_even(labels.sizes)


def _are_even(sizes: np.ndarray) -> bool:
    # By chance alone, the variance of the sizes would equal their mean.
    return bool(
        np.median(sizes) > 1 and sizes.var() <= max(0.3, 0.02 * sizes.mean()) * sizes.mean()
    )


def repeats_enough(labels: Labels) -> bool:
    return len(labels.names) <= (1 - REPEAT_SHARE) * int(labels.sizes.sum())


def is_score(values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether these different values, rising, are classes such as scores of 1 to 9.

    `counts` says how many rows have each. A model that never saw a whole class could not give it.
    """
    if len(values) < 3:
        return True
    steps = np.abs(values) / np.diff(values).min()
    if steps.max() < LONGEST_SCALE + 0.5 and np.allclose(steps, steps.round(), atol=0.05):
        return True
    if len(values) <= FEW_CLASSES and may_be_codes(values):  # such as 1, 5, 10, 25 and 50 per cent
        return True
    # A few values hold most rows, and not in the equal numbers that a few plots would have.
    return (
        bool(counts.sum() ** 2 < FEW_CLASSES * (counts**2).sum())
        and not _are_even(counts)
        and not _is_floor(counts).any()
    )


def _is_floor(counts: np.ndarray) -> np.ndarray:
    """Whether each value is a floor, such as no disease, among values that are far rarer."""
    return np.asarray(
        (counts > 0.1 * counts.sum())
        & (counts > 5 * np.median(counts))
        & (len(counts) > LONGEST_SCALE)
    )


def may_be_codes(values: np.ndarray) -> bool:
    """Whole numbers up to 100, as growth stages and estimated percentages are."""
    return bool((values % 1 == 0).all() and values[0] >= 0 and values[-1] <= 100)


def shared_values(target: np.ndarray, name: str, groups: Labels | None = None) -> Labels | None:
    """The rows that share a value of a measured target.

    Equal values also come about by chance. To hold those out together costs nothing, unless it
    would chain the given `groups` into one, so across groups nearly every value must recur.
    """
    values, codes, counts = np.unique(target, return_inverse=True, return_counts=True)
    if is_score(values, counts):
        return None
    if groups is not None:
        recurring = count_within(codes, groups.codes) > 1
        is_sparse = 2 * len(values) * np.diff(values).min() < np.ptp(values)
        if may_be_codes(values) or not is_sparse or recurring.mean() < 0.9:
            return None
    # Rows at a floor have nothing else in common, so each is a unit of its own.
    at_floor = _is_floor(counts)[codes]
    codes = np.where(at_floor, len(values) + np.arange(len(target)), codes)
    _, first, codes = np.unique(codes, return_index=True, return_inverse=True)
    if len(first) > (1 - REPEAT_SHARE) * len(target):
        return None
    return Labels(VALUE_OF + name, [f"{value:g}" for value in target[first].tolist()], codes)


def constant_groups(
    target: np.ndarray, candidates: Sequence[UnitCandidate], groups: Labels | None = None
) -> Iterator[Labels]:
    """Columns, or else pairs of them, within whose groups the target is constant beyond chance.

    With `groups`, only those whose repeats lie across them.
    """
    _, codes, counts = np.unique(target, return_inverse=True, return_counts=True)
    if len(counts) > (1 - REPEAT_SHARE) * len(target):
        return
    log_coincidence = np.log(((counts / len(target)) ** 2).sum())

    def is_constant_within(labels: Labels) -> bool:
        filled, n_units = ~labels.blank, len(labels.names)
        if n_units < FEWEST_UNITS or count_pairs(labels.codes[filled], codes[filled]) > n_units:
            return False
        if groups is None:
            pieces, least = int(filled.sum()), REPEAT_SHARE
        else:
            pieces, least = count_pairs(labels.codes[filled], groups.codes[filled]), 0.25
        repeats = pieces - n_units
        return bool(repeats >= least * pieces and repeats * log_coincidence < np.log(CHANCE))

    single = [each.labels for each in candidates if each.is_id or groups is None]
    found = list(filter(is_constant_within, single))
    yield from found
    if not found and groups is None:  # plot 101 may be in every site
        likeliest = [each.labels for each in likeliest_first(candidates)[:PAIRED_COLUMNS]]
        for pair in combinations(likeliest, 2):
            possible = len(counts) <= count_pairs(pair[0].codes, pair[1].codes) < len(target)
            if possible and is_constant_within(both := Labels.combined(pair)):
                yield both


def equal_rows(features: np.ndarray) -> Labels | None:
    """Rows with the same value of every feature."""
    if not features.shape[1]:
        return None
    # Hashed, since sorting whole rows is slow. One column without repeats settles it sooner.
    if pl.Series(features[:, 0]).n_unique() > (1 - REPEAT_SHARE) * len(features):
        return None
    hashes = pl.from_numpy(features, orient="row").hash_rows().to_numpy()
    _, first, codes = np.unique(hashes, return_index=True, return_inverse=True)
    if len(first) > (1 - REPEAT_SHARE) * len(features):
        return None
    # A hash differs from one release of polars to the next.
    return Labels(EQUAL_FEATURES, [str(row + 1) for row in first], codes).by_first_rows()
