"""Statistics in the last rows of a table or of each site, under a label of any language or none."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from cropline.methods.preparation import totals
from cropline.methods.preparation.labels import group_means
from cropline.methods.preparation.repeats import CHANCE
from cropline.methods.preparation.statistic_labels import Statistics, is_bare_spread

FOOTER_ROWS = 12
FEWEST_ROWS = 3  # that a footer sums up
KEY_COLUMNS = 6
FIRST_ROWS = 300  # enough to see that a column changes from row to row


def _block_starts(columns: Sequence[pl.Series]) -> list[np.ndarray]:
    """The first rows of the stretches that share a site, then a site and a year, and so on."""
    height, found = len(columns[0]), list[np.ndarray]()
    changes = pl.repeat(False, height, eager=True).scatter(0, True)
    for cells in [each for each in columns if not each.dtype.is_float()][:KEY_COLUMNS]:
        if 3 * _changes(cells.head(FIRST_ROWS)).sum() > 2 * min(height, FIRST_ROWS):
            continue
        starts = (finer := changes | _changes(cells)).arg_true().cast(pl.Int64).to_numpy()
        sizes = np.diff(starts, append=height)
        # A short stretch, such as a mean with a label in this column, ends the one before it.
        if 2 * sizes[sizes >= FEWEST_ROWS].sum() < height:
            continue
        changes, starts = finer, np.r_[0, starts[sizes >= FEWEST_ROWS][1:]]
        if len(starts) > (len(found[-1]) if found else 1):
            found.append(starts)
    return found


def _changes(cells: pl.Series) -> pl.Series:
    filled = cells.forward_fill() if cells.has_nulls() else cells
    return filled.ne_missing(filled.shift())


def _in_most_columns(cells: np.ndarray, informative: np.ndarray) -> np.ndarray:
    return np.asarray(2 * cells.sum(axis=1) > informative.sum(axis=1))


class Footers:
    """Finds summary rows by their numbers. Its masks have a value for each row of the table."""

    def __init__(
        self, columns: Sequence[pl.Series], numbers: Mapping[int, np.ndarray], stats: Statistics
    ) -> None:
        self.numbers, self.stats, self.height = numbers, stats, len(columns[0])
        self.columns = columns
        self.texts = [cells for cells in columns if cells.dtype == pl.String]
        self.block_starts = _block_starts(columns)

    def means(self, proven: np.ndarray, doubtful: np.ndarray) -> np.ndarray:
        """Rows that hold the means or sums of those above, in their block or in the whole table."""
        found = np.zeros(self.height, bool)
        for starts in reversed(self.block_starts):
            found |= self._block_means(starts, proven | found)
        rows = np.arange(max(self.height - FOOTER_ROWS, FEWEST_ROWS), self.height)
        numbers = self._numbers_without(proven | doubtful | found)
        if len(rows) and len(numbers) > 1:
            found[rows] |= totals.chance_of_summing_up(numbers, rows) < CHANCE
        return found

    def extremes(self, flagged: np.ndarray) -> np.ndarray:
        """Rows called Min, Max or Median, if all rows of that name hold it in every column."""
        stats, found = self.stats, np.zeros(self.height, bool)
        order = (stats.extreme | stats.median) & ~flagged
        if not len(rows := np.flatnonzero(order)):
            return found
        for starts in (np.zeros(1, int), *self.block_starts):
            seen = totals.compare(
                self._numbers_without(), rows, ~flagged & ~order, self._blocks(starts)
            )
            agrees = np.where(stats.median[rows, None], seen.is_median, seen.is_extreme).sum(axis=1)
            found[rows] |= (agrees == seen.informative.sum(axis=1)) & (agrees > 1)
        return found & ~np.isin(stats.label, stats.label[order & ~found])

    def other_statistics(
        self, proven: np.ndarray, doubtful: np.ndarray, centres: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows that follow a statistic, with a label of their own and numbers unlike those above.

        The first are proven, since their label has tiny numbers in one block after another.
        `centres` marks the rows that may hold means or sums.
        """
        flagged = proven | doubtful
        sure, unsure = np.zeros((2, self.height), bool)
        if self.block_starts and flagged.any():
            starts = self.block_starts[-1]
            blocks = self._blocks(starts)
            rows = np.flatnonzero(self._in_footer(flagged, starts) & ~proven)
            seen, labels = self._compare(rows, flagged, blocks)
            unsure[rows] = _in_most_columns(
                seen.informative & ~seen.could_be_mean, seen.informative
            ) & (labels > 0)
            is_tiny = (
                _in_most_columns(seen.is_tiny, seen.informative)
                & self._in_footer(proven, starts)[rows]
            )
            recurs = (np.bincount(labels)[labels] > 1) & ~np.isin(labels, labels[~is_tiny])
            sure[rows] = unsure[rows] & recurs
        return sure, unsure | self._end_of_table(flagged | unsure, centres)

    def _end_of_table(self, flagged: np.ndarray, centres: np.ndarray) -> np.ndarray:
        found = np.zeros(self.height, bool)
        last_centre = np.flatnonzero(centres & flagged).max(initial=2)
        last_blocks = (starts[-1] for starts in self.block_starts)
        first = max(self.height - FOOTER_ROWS, last_centre, *last_blocks)
        begun = flagged[first:].copy()
        for cells in self.texts:
            begun |= is_bare_spread(cells.slice(first))
        if not begun.any():
            return found
        start = first + int(begun.argmax())
        rows = start + np.flatnonzero(~flagged[start:])
        seen, labels = self._compare(rows, flagged, np.zeros(self.height, int))
        if flagged[start]:
            found[rows] = _in_most_columns(
                seen.informative & ~seen.could_be_mean, seen.informative
            ) & (labels > 0)
        else:  # a region called SE may do worst too, but not by far
            found[rows] = (_in_most_columns(seen.is_far, seen.informative) & (labels > 0)).all()
        return found

    def _block_means(self, starts: np.ndarray, proven: np.ndarray) -> np.ndarray:
        """Means with such a label, or that stand equally far from the end of most blocks."""
        found, ends = np.zeros(self.height, bool), np.r_[starts[1:], self.height]
        is_open = np.add.reduceat(proven & self.stats.centre, starts) == 0
        is_open &= ends - starts > FEWEST_ROWS
        starts, ends, numbers = starts[is_open], ends[is_open], self._numbers_without(proven)
        chances, misses = np.full((len(starts), FOOTER_ROWS), np.nan), 0
        for block, (start, end) in enumerate(zip(starts, ends, strict=True)):
            rows = np.arange(max(end - FOOTER_ROWS, start + FEWEST_ROWS), end)
            chance = totals.chance_of_summing_up([x[start:end] for x in numbers], rows - start)
            chances[block, end - 1 - rows] = chance
            found[rows] = (chance < 1) & self.stats.centre[rows]
            misses += not (chance < 1).any()
            if misses > 1 + block / 3:
                break
        agreeing = chances < 1
        # Twice each chance, since some blocks may fail to agree.
        together = np.where(agreeing, 2 * chances, 1).prod(axis=0) * FOOTER_ROWS
        in_most = (agreeing.sum(axis=0) > 1) & (3 * agreeing.sum(axis=0) >= 2 * len(starts))
        for from_end in np.flatnonzero(in_most & (together < CHANCE)):
            rows = ends[agreeing[:, from_end]] - 1 - from_end
            found[rows] |= self._stand_out(rows, proven)
        # One "average" among many ratings may hit the mean by chance.
        labels = self.stats.label
        is_usual = group_means(found | proven, labels) >= 0.5
        return np.asarray(found & ((labels == 0) | is_usual))

    def _stand_out(self, rows: np.ndarray, proven: np.ndarray) -> bool:
        """Whether the rows have a label or a blank that no others have, and unequal numbers.

        Numbers alone are not enough: month 3 is the sum of months 0, 1 and 2 in every block.
        """
        is_data = ~proven
        is_data[rows] = False
        is_marked = self._new_labels(rows, is_data) > 0
        for cells in self.columns:
            if not cells.filter(is_data).has_nulls():
                is_marked |= cells.gather(rows).is_null().to_numpy()
        claims = np.nan_to_num([values[rows] for values in self._numbers_without()])
        return bool(is_marked.all()) and 2 * np.unique(claims, axis=1).shape[1] > len(rows)

    def _numbers_without(self, rows: np.ndarray | None = None) -> list[np.ndarray]:
        """The columns of numbers, empty in those rows. The first column may number the rows."""
        numbers = [values for position, values in self.numbers.items() if position]
        if rows is None or not rows.any():
            return numbers
        return [np.where(rows, np.nan, values) for values in numbers]

    def _blocks(self, starts: np.ndarray) -> np.ndarray:
        return np.repeat(np.arange(len(starts)), np.diff(starts, append=self.height))

    def _in_footer(self, marked: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Whether each row is in its block's footer, from the first marked row of that."""
        blocks, rows = self._blocks(starts), np.arange(self.height)
        first = np.maximum(starts + 2, np.r_[starts[1:], self.height] - FOOTER_ROWS)[blocks]
        return np.asarray(np.maximum.accumulate(np.where(marked, rows, -1)) >= first)

    def _compare(
        self, rows: np.ndarray, flagged: np.ndarray, blocks: np.ndarray
    ) -> tuple[totals.Comparison, np.ndarray]:
        """Those rows against the others, and their labels."""
        is_data = ~flagged
        is_data[rows] = False
        seen = totals.compare(list(self.numbers.values()), rows, is_data, blocks)
        return seen, self._new_labels(rows, is_data)

    def _new_labels(self, rows: np.ndarray, is_data: np.ndarray) -> np.ndarray:
        """A number for each row's first label that no row of data has; 0 where there is none."""
        labels = np.zeros(len(rows), np.int64)
        for cells in self.texts:
            own = cells.gather(rows)
            is_new = (~own.is_in(cells.filter(is_data).implode())).fill_null(False).to_numpy()
            numbered = own.rank("dense").fill_null(0).to_numpy() + labels.max(initial=0)
            labels = np.where(is_new & (labels == 0), numbered, labels)
        return labels
