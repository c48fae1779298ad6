"""The daily weather of the rated seasons, kept so that a model can be fitted to every day."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from cropline.methods.phenology.season_days import held_over_gaps
from cropline.methods.phenology.series import DatedSeries, consecutive_days, site_days

DAYS_AFTER = 60  # a model may still date a stage this long after a season's last rating


@dataclass(frozen=True)
class StoredWeather:
    sites: list[str]
    shared: bool  # the one site serves every rating
    firsts: np.ndarray  # the site-days that begin each run of kept days, rising
    lengths: np.ndarray
    variables: list[str]
    values: np.ndarray  # variables x the days of all runs, with no gaps

    @classmethod
    def of(
        cls,
        sites: list[str],
        shared: bool,
        series: Mapping[str, DatedSeries],
        numbers: np.ndarray,
        starts: np.ndarray,
        dates: np.ndarray,
    ) -> Self:
        """For ratings at these sites' `numbers`, with these season starts and dates."""
        firsts = site_days(numbers, starts)
        order = np.argsort(firsts)
        firsts = firsts[order]
        ends = np.maximum.accumulate(site_days(numbers, dates)[order]) + DAYS_AFTER + 1
        begins = np.r_[True, firsts[1:] > ends[:-1]]
        firsts, ends = firsts[begins], ends[np.r_[begins[1:], True]]
        keys = consecutive_days(firsts, ends - firsts)
        values = np.empty((len(series), len(keys)), np.float32)
        for row, one in zip(values, series.values(), strict=True):
            read = one.on(keys)
            row[:] = np.nan_to_num(read if one.kind == "rain" else held_over_gaps(read))
        return cls(sites, shared, firsts, ends - firsts, list(series), values)

    def daily(
        self,
        wanted: Collection[str],
        sites: list[str],
        starts: np.ndarray,
        lengths: np.ndarray,
        n_days: int,
    ) -> dict[str, np.ndarray]:
        """Seasons x days of each `wanted` variable. Empty unless all `lengths` were kept."""
        numbers = {site: number for number, site in enumerate(self.sites)}
        if self.shared:
            numbers = dict.fromkeys(sites, 0)
        if not numbers.keys() >= set(sites):
            return {}
        firsts = site_days(np.array([numbers[site] for site in sites]), starts)
        run = np.searchsorted(self.firsts, firsts, "right") - 1
        skipped = firsts - self.firsts[run]
        if (run < 0).any() or (skipped + lengths > self.lengths[run]).any():
            return {}
        ends = self.lengths.cumsum()[run]
        places = (ends - self.lengths[run] + skipped)[:, None] + np.arange(n_days)
        places = np.minimum(places, ends[:, None] - 1)
        pairs = zip(self.variables, self.values, strict=True)
        return {name: row[places].astype(float) for name, row in pairs if name in wanted}
