"""Dated values for each site, read on any day: as recorded, interpolated, or named as a gap."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

SPAN = 1 << 24  # more days than any two dates lie apart
LONGEST_FILLED = 3  # days in a row, in a daily series
LONGEST_HELD = 16  # days before the first or after the last image: one revisit of MODIS or Landsat

SeriesKind = Literal["daily", "rain", "sparse"]


def site_days(sites: np.ndarray, dates: np.ndarray) -> np.ndarray:
    """One integer for a site's number and a date, which sorts by both and counts in days."""
    return sites * np.int64(SPAN) + dates.view(np.int64) + SPAN // 2


def consecutive_days(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Runs of site-days, one after another."""
    return np.repeat(firsts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())


def site_and_date(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return keys // SPAN, (keys % SPAN - SPAN // 2).astype("datetime64[D]")


@dataclass(frozen=True)
class SeriesValues:
    values: np.ndarray  # NaN in a gap
    filled: np.ndarray  # true where a gap was filled on request


@dataclass(frozen=True)
class DatedSeries:
    keys: np.ndarray  # rising site-days that have a value
    values: np.ndarray
    kind: SeriesKind = "daily"
    longest_sparse_gap: int = 0

    @classmethod
    def of(
        cls, keys: np.ndarray, values: np.ndarray, kind: SeriesKind = "daily", gap: int = 0
    ) -> Self:
        """`keys` rise; `values` are NaN where there is none."""
        known = ~np.isnan(values)
        if known.all():
            return cls(keys, values, kind, gap)
        return cls(keys[known], values[known], kind, gap)

    def on(self, keys: np.ndarray) -> np.ndarray:
        """The values on site-days of any shape, with short gaps filled and NaN in the others."""
        flat = keys.ravel()
        return self.read(flat, np.searchsorted(self.keys, flat), True).values.reshape(keys.shape)

    def read(self, keys: np.ndarray, after: np.ndarray, fill_gaps: bool) -> SeriesValues:
        """`after` is where `keys` would be sorted in among the series' own."""
        filled = np.zeros(len(keys), bool)
        if len(self.keys) and (self.keys.take(after, mode="clip") == keys).all():
            return SeriesValues(self.values[after], filled)
        # Two far-off ends give every day a neighbour on each side.
        days = np.r_[-SPAN, self.keys, max(keys.max(), self.keys.max(initial=0)) + SPAN]
        known, after = np.r_[np.nan, self.values, np.nan], after + 1
        values, absent = known[after], np.flatnonzero(days[after] != keys)
        after, wanted = after[absent], keys[absent]
        since, until = wanted - days[after - 1], days[after] - wanted
        earlier, later, gap = known[after - 1], known[after], since + until - 1
        between = earlier + (later - earlier) * since / (since + until)
        if self.kind == "sparse":
            at_an_end = gap > SPAN // 2
            filled[absent] = fill_gaps & at_an_end & (np.minimum(since, until) <= LONGEST_HELD)
            guess = np.where(at_an_end, np.where(since < until, earlier, later), between)
            usable = filled[absent] | (gap <= self.longest_sparse_gap)
        else:
            usable = filled[absent] = fill_gaps & (gap <= LONGEST_FILLED)
            guess = np.zeros(len(absent)) if self.kind == "rain" else between
        values[absent] = np.where(usable, guess, np.nan)
        return SeriesValues(values, filled)


def last_days(series: DatedSeries, sites: np.ndarray) -> np.ndarray:
    """Each site's last date with a value; NaT if it has none."""
    keys = np.r_[-SPAN, series.keys]
    site, date = site_and_date(keys[np.searchsorted(keys, (sites + 1) * SPAN) - 1])
    return np.where(site == sites, date, np.datetime64("NaT", "D"))
