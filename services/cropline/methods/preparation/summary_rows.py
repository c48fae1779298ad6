"""Rows that sum up others, such as a mean for each site or a footer of LSD and CV."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.methods.preparation import totals
from cropline.methods.preparation.footers import Footers
from cropline.methods.preparation.labels import count_within, group_means
from cropline.methods.preparation.statistic_labels import find_statistics, is_bare_spread


@dataclass(frozen=True)
class SummaryRows:
    """Positions, from 0."""

    proven: np.ndarray
    doubtful: np.ndarray


def find_summary_rows(
    columns: Sequence[pl.Series], numbers: Mapping[int, np.ndarray], set_apart: np.ndarray
) -> SummaryRows:
    """The rows that their numbers or labels prove to be no observations, and those in doubt.

    Parameters
    ----------
    columns : The table's, as they were typed.
    numbers : Columns of numbers by position, with NaN where a cell is none.
    set_apart : Whether each row follows an empty one.
    """
    if not numbers:
        return SummaryRows(np.empty(0, int), np.empty(0, int))
    table = _Table(columns, numbers, set_apart)
    proven, doubtful = table.labelled_rows()
    footers = Footers(columns, numbers, table.stats)
    means = footers.means(proven, doubtful)
    proven |= means
    proven |= footers.extremes(proven | doubtful)
    following, unsure = footers.other_statistics(
        proven, doubtful, centres=table.stats.centre | means
    )
    proven, doubtful = proven | following, doubtful | unsure
    return SummaryRows(np.flatnonzero(proven), np.flatnonzero(doubtful & ~proven))


def _runs(marked: np.ndarray) -> np.ndarray:
    """A number from 1 for each stretch of marked rows, and 0 for the other rows."""
    return np.asarray((marked & ~np.r_[False, marked[:-1]]).cumsum() * marked)


class _Table:
    def __init__(
        self, columns: Sequence[pl.Series], numbers: Mapping[int, np.ndarray], set_apart: np.ndarray
    ) -> None:
        self.columns, self.numbers, self.set_apart = columns, numbers, set_apart
        self.height = len(set_apart)
        self.texts = {n: cells for n, cells in enumerate(columns) if cells.dtype == pl.String}
        self.stats = find_statistics(self.texts, self.height)

    def labelled_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Whether each row is proven, and whether it is in doubt, among those with a label."""
        stats, nothing = self.stats, np.zeros(self.height, bool)
        if not stats.major.any() or np.count_nonzero(stats.column < 0) < 2:
            return nothing, nothing.copy()
        after, before = self._minor_beside(step=1), self._minor_beside(step=-1)
        flagged = stats.major | after
        keys, has_own_name = self._keys(~flagged)
        exact, possible = self._by_numbers(~flagged, keys, has_own_name)
        unsure = nothing
        # "N" just above "Mean" is a treatment, unless the mean is of the rows above it.
        if (before := before & ~after).any():
            without, _ = self._by_numbers(~flagged & ~before, keys, has_own_name)
            if without.any() and (
                not exact.any() or self._are_extremes(before, ~flagged & ~before)
            ):
                flagged, exact = flagged | before, without
            elif without.any() or not exact.any():
                unsure = before

        runs = _runs(flagged)
        evidence = exact | (self._by_labels(runs) & ~has_own_name)
        proven = flagged & (group_means(evidence, runs) > 0)
        # One "average" among many ratings may hit the mean by chance.
        proven &= group_means(proven, stats.label) >= 0.5

        plausible = (possible | stats.spread) & ~has_own_name & self._ends_a_block(runs)
        plausible = (group_means(plausible | proven, stats.label) == 1) & stats.major & ~proven
        if 2 * np.count_nonzero(stats.column >= 0) >= self.height and not proven.any():
            plausible = nothing  # as in a table of statistics, or of treatments called Min and Max
        wider = _runs(flagged | unsure)
        proven |= unsure & self._bare_spreads() & (group_means(proven & stats.spread, wider) > 0)
        doubtful = (flagged | unsure) & (group_means(plausible | proven, wider) > 0) & ~proven
        return proven, doubtful

    def _minor_beside(self, step: int) -> np.ndarray:
        """Rows such as Max or R2 that follow a sure statistic, or with a step of -1 lead to one."""
        major, minor, label = (
            each[::step] for each in (self.stats.major, self.stats.minor, self.stats.label)
        )
        rows = np.arange(self.height)
        for _ in range(2):  # again, once labels that also stand among the data are ruled out
            last_other = np.maximum.accumulate(np.where(minor, 0, rows))
            minor = minor & (group_means(minor & major[last_other], label) == 1)
        return np.asarray(minor[::step])

    def _are_extremes(self, marked: np.ndarray, is_data: np.ndarray) -> bool:
        """Whether the marked rows hold only the least and greatest values, as Min and Max do."""
        rows, scope = np.flatnonzero(marked), np.zeros(self.height, int)
        found = totals.compare(list(self.numbers.values()), rows, is_data, scope)
        return bool((found.is_extreme == found.informative).all())

    def _keys(self, is_data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's key, and whether a labelled row has a key that no row of data shares.

        A key is a number for the cells to the left of a column of labels.
        "A, Mean" sums up site A, but "V07, average" is a variety with that rating.
        """
        stats, has_own_name = self.stats, np.zeros(self.height, bool)
        keys = []
        for position in np.unique(stats.column[stats.major]).tolist():
            rows = stats.major & (stats.column == position)
            left = [cells for cells in self.columns[:position] if cells.filter(rows).count()]
            if left:
                key = pl.DataFrame(left).hash_rows().rank("dense").to_numpy().astype(np.int64)
                blank = ~np.any([cells.is_not_null().to_numpy() for cells in left], axis=0)
                has_own_name |= rows & ~blank & ~np.isin(key, key[is_data])
                keys.append(key)
        return np.array(keys), has_own_name

    def _by_numbers(
        self, is_data: np.ndarray, keys: np.ndarray, has_own_name: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether each row holds the means or sums of some rows, and whether it roughly could."""
        stats, claims = self.stats, np.flatnonzero(self.stats.centre)
        exact, possible = np.zeros((2, self.height), bool)
        # Numbers to the left of a label are keys, unless there are no others.
        counts = np.array(list(self.numbers)) > stats.column[claims, None]
        counts[~counts.any(axis=1)] = True
        block = (is_data & ~np.r_[True, is_data[:-1]]).cumsum()
        for scope in (block, np.zeros(self.height, np.int64), *keys):
            found = totals.compare(list(self.numbers.values()), claims, is_data, scope)
            informative = (found.informative & counts).sum(axis=1)
            is_sum, is_mean, as_sum, as_mean = (
                (cells & counts).sum(axis=1)
                for cells in (found.is_sum, found.is_mean, found.could_be_sum, found.could_be_mean)
            )
            # A row of totals gives the means of what cannot be added up, such as heights.
            agreeing = np.where(stats.total[claims], is_sum + is_mean, is_mean)
            exact[claims] |= (3 * agreeing >= 2 * informative) & (agreeing > has_own_name[claims])
            roughly = (2 * as_mean > informative) | (
                stats.total[claims] & (2 * as_sum > informative)
            )
            possible[claims] |= (informative > 0) & (roughly | (is_sum > 0))
        return exact, possible

    def _by_labels(self, runs: np.ndarray) -> np.ndarray:
        """Rows that are plainly no observations, though a model may have adjusted the means."""
        stats = self.stats
        several = count_within(runs, stats.label)[runs] > 1
        ends_table = (runs == runs[-1]) & (runs > 0)
        bare = self._bare_spreads() & (runs > 0)
        return np.asarray(
            ((stats.spread | bare) & several)
            | (stats.spread & ends_table)
            | (stats.centre & stats.is_only & ends_table & self.set_apart)
            # A column of plot numbers has no plot called Mean.
            | (stats.major & np.isin(stats.column, list(self.numbers)))
        )

    def _bare_spreads(self) -> np.ndarray:
        """Rows labelled like CV or SE, in a column that also has a sure statistic."""
        stats, found = self.stats, np.zeros(self.height, bool)
        for position in np.unique(stats.column[stats.major]).tolist():
            rows = np.flatnonzero(stats.minor & (stats.column == position))
            found[rows] = is_bare_spread(self.texts[position].gather(rows))
        return found

    def _ends_a_block(self, runs: np.ndarray) -> np.ndarray:
        """Whether a row's run stands where a summary would, and not among treatments or ratings."""
        stats, flagged = self.stats, runs > 0
        firsts = np.flatnonzero(flagged & ~np.r_[False, flagged[:-1]])
        lasts = np.flatnonzero(flagged & ~np.r_[flagged[1:], False])
        at_an_end = (firsts == 0) | (lasts == self.height - 1)
        above, two_above = np.maximum(firsts - 1, 0), np.maximum(firsts - 2, 0)
        below = np.minimum(lasts + 1, self.height - 1)
        for position, cells in enumerate(self.columns):
            if cells.dtype == pl.String or position < stats.column.max():
                last = cells.gather(above)
                changes = (last == cells.gather(two_above)) & (last != cells.gather(below))
                at_an_end |= changes.fill_null(False).to_numpy()
        replicated = flagged & (stats.label == np.r_[0, stats.label[:-1]])
        for cells in self.columns[: max(stats.column.max(), 0)]:
            replicated &= cells.eq_missing(cells.shift()).to_numpy()
        return np.asarray(stats.is_only | (np.r_[False, at_an_end][runs] & ~replicated))
