"""Columns of labels that people typed, such as treatments, stages and plots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from cropline.methods.preparation.ids import id_keys, unnamed

BLANK = -1


@dataclass(frozen=True)
class Labels:
    """The rows of a table, sorted into named groups."""

    column: str  # several that name a unit together are joined by " + "
    names: list[str]  # in the order of the column's values
    codes: np.ndarray  # each row's place in `names`, or BLANK

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        """Each cell as `id_keys` spells it."""
        column, cells = cells.name, unnamed(cells)
        different = cells.drop_nulls().unique().sort()
        if cells.dtype == pl.String:
            places = cells.cast(pl.Enum(different)).to_physical()
        else:
            places = cells.rank("dense") - 1
        codes = places.cast(pl.Int64).fill_null(BLANK).to_numpy()
        return cls(column, [], codes).renamed(id_keys(different), sort=cells.dtype == pl.String)

    @classmethod
    def combined(cls, parts: Sequence[Self]) -> Self:
        """A group for each combination, as of plot and plant. It is blank where any part is."""
        if len(parts) == 1:
            return parts[0]
        stacked = np.column_stack([part.codes for part in parts])
        filled = (stacked != BLANK).all(axis=1)
        ranks = np.zeros(filled.sum(), np.int64)
        for part in parts:
            _, first, ranks = np.unique(
                ranks * len(part.names) + part.codes[filled], return_index=True, return_inverse=True
            )
        names = [
            " / ".join(part.names[code] for part, code in zip(parts, row, strict=True))
            for row in stacked[filled][first].tolist()
        ]
        codes = np.full(len(stacked), BLANK)
        codes[filled] = ranks
        return cls(" + ".join(part.column for part in parts), names, codes)

    @property
    def blank(self) -> np.ndarray:
        return np.asarray(self.codes == BLANK)

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes[~self.blank], minlength=len(self.names))

    def take(self, rows: np.ndarray | slice) -> Self:
        """Those rows, with only the names that they have."""
        codes = self.codes[rows]
        present = np.bincount(codes[codes != BLANK], minlength=len(self.names)) > 0
        renumbered = np.r_[present.cumsum() - 1, BLANK][codes]
        return replace(
            self, names=[self.names[c] for c in np.flatnonzero(present)], codes=renumbered
        )

    def renamed(self, names: pl.Series, *, sort: bool = True) -> Self:
        """With a new name for each group. Groups of one name merge, and a null makes one blank."""
        merged = names.drop_nulls().unique(maintain_order=True)
        merged = merged.sort() if sort else merged
        if merged.equals(names):
            return replace(self, names=names.to_list())
        places = names.cast(pl.Enum(merged)).to_physical().cast(pl.Int64).fill_null(BLANK)
        codes = np.r_[places.to_numpy(), BLANK][self.codes]
        return replace(self, names=merged.to_list(), codes=codes)

    @property
    def name_series(self) -> pl.Series:
        return pl.Series(self.names, dtype=pl.String)

    def lies_within(self, wider: "Labels") -> bool:
        """Whether all the rows of each group are in one group of `wider`."""
        return is_function_of(wider.codes, self.codes)

    def blanks_as(self, name: str) -> Self:
        """With the blank rows as one more group."""
        if not self.blank.any():
            return self
        codes = np.where(self.blank, len(self.names), self.codes)
        return replace(self, names=[*self.names, name], codes=codes)

    def by_first_rows(self) -> Self:
        """Numbered as they first occur, so that the same groups under other names are equal."""
        order = np.argsort(np.unique(self.codes, return_index=True)[1])
        names = [self.names[code] for code in order.tolist()]
        return replace(self, names=names, codes=np.argsort(order)[self.codes])

    def texts(self) -> pl.Series:
        """Each row's label, or null."""
        names = pl.Series([*self.names, None], dtype=pl.String)
        return names.gather(np.where(self.blank, len(self.names), self.codes))


def count_pairs(first: np.ndarray, second: np.ndarray) -> int:
    """How many different pairs two columns of codes hold."""
    return pl.Series(first * (second.max(initial=0) + 2) + second).n_unique()


def pair_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A code from 0 for each different pair. `second` may hold blanks."""
    from_zero = second - BLANK
    pairs = first * (from_zero.max() + 1) + from_zero
    return np.asarray(np.unique(pairs, return_inverse=True)[1])


def is_function_of(levels: np.ndarray, groups: np.ndarray) -> bool:
    """Whether each group has only one level."""
    return count_pairs(groups, levels) == pl.Series(groups).n_unique()


def count_within(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each group, by its number, how many different codes its rows hold. Takes no blanks."""
    span = codes.max(initial=0) + 1
    return np.bincount(np.unique(groups * span + codes) // span)


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row, its group's mean. For marks, that is the share of the group that has one."""
    return np.asarray(np.bincount(groups, values)[groups] / np.bincount(groups)[groups])


def spelling_keys(labels: pl.Series, *, ignore_case: bool) -> pl.Series:
    """Equal for labels that differ only in spaces, a final full stop or the form of a letter."""
    key = pl.first().str.normalize("NFKC").str.replace_all(r"\s+", " ").str.strip_chars_end(".")
    return labels.to_frame().select(key.str.to_lowercase() if ignore_case else key).to_series()


def usual_spellings(labels: Labels, *, ignore_case: bool) -> pl.Series:
    """For each name, the commonest of the names that are spelt like it."""
    return commonest_names(labels, spelling_keys(labels.name_series, ignore_case=ignore_case))


def commonest_names(labels: Labels, keys: pl.Series) -> pl.Series:
    """For each name, the commonest of the names that share its key."""
    names = labels.name_series
    if keys.n_unique() == len(keys):
        return names
    commonest = pl.col("name").sort_by("size", "name", descending=[True, False]).first()
    spellings = pl.DataFrame({"name": names, "size": labels.sizes, "key": keys})
    return spellings.select(commonest.over("key")).to_series()


def match_labels(labels: pl.Series, known: Sequence[str]) -> pl.Series:
    """Each label as another table or a model spells it, where only one of `known` can be meant.

    The others are null. The reader makes the number 50 of "50%", so that sign does not count.
    """
    names = pl.Series(known, dtype=pl.String)
    exact = labels.replace_strict(names, names, default=None, return_dtype=pl.String)
    if exact.null_count() == labels.null_count():
        return exact
    wanted, offered = (
        spelling_keys(side, ignore_case=True).str.strip_chars_end("% ") for side in (labels, names)
    )
    single = offered.is_unique()
    alike = wanted.replace_strict(
        offered.filter(single), names.filter(single), default=None, return_dtype=pl.String
    )
    return exact.fill_null(alike)
