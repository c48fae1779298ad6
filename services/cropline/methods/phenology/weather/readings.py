"""From a table's rows to days: a logger's readings are combined, and repeats are found."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from cropline.methods.phenology.series import site_days

Statistic = Literal["mean", "sum", "min", "max"]

HOUR, DAY = 3600, 86400  # seconds
REPEAT_SLOT = 1 << 24  # the slot of a repeated reading, which no whole day has
COARSE_STEPS = (2, 3, 4, 6)  # hours between readings that still describe a day
# The hourly slots that a day of such readings fills, for each step and first hour.
COARSE_DAYS = [
    sum(1 << h for h in range(n, 24, step)) for step in COARSE_STEPS for n in range(step)
]
MOST_OF_A_DAY = 0.75
CLOCK_CHANGE_MONTHS = (3, 4, 9, 10, 11)
CLOCK_CHANGE_HOURS = (0, 1, 2, 3)


@dataclass(frozen=True)
class Readings:
    """Which rows make each day. A day is split into slots, each of which needs a reading."""

    order: np.ndarray | slice  # of the rows, by site and time
    keys: np.ndarray  # each day's site-day, rising
    repeated: np.ndarray  # the rows that repeat an earlier one's site and time
    firsts: np.ndarray | None = None  # each day's first sorted row; None if every row is a day
    slots: np.ndarray | None = None  # of each sorted row, as one bit
    needed: np.ndarray | None = None  # each day's slots, as bits
    lenient: bool = False  # a day may lack a quarter of its slots

    @classmethod
    def of(cls, sites: np.ndarray, moments: np.ndarray, lenient: bool = False) -> Self:
        """`sites` are numbers, and `moments` any `datetime64`."""
        keys = site_days(sites, moments.astype("datetime64[D]"))
        if (keys[1:] > keys[:-1]).all():
            return cls(slice(None), keys, np.zeros(0, np.int64))
        seconds = moments.astype("datetime64[s]").astype(np.int64) % DAY
        times = keys * DAY + seconds
        order = np.argsort(times, kind="stable")
        keys, times, sites, seconds = keys[order], times[order], sites[order], seconds[order]
        new_day = np.r_[True, np.diff(keys) > 0]
        if new_day.all():
            return cls(order, keys, np.zeros(0, np.int64))
        slot_hours = _slot_hours(sites, times)[sites]
        hours, firsts = seconds // HOUR, np.flatnonzero(new_day)
        changes = _may_change_clocks(moments[order]) & (slot_hours == 1)
        twice = np.r_[False, np.diff(times) == 0] & ~(changes & np.isin(hours, CLOCK_CHANGE_HOURS))
        repeated = np.where(slot_hours == 24, ~new_day, twice)
        slots = 1 << (hours // slot_hours)
        needed = (1 << (24 // slot_hours[firsts])) - 1
        # When clocks go forward, one early hour of a Sunday does not exist.
        present = np.bitwise_or.reduceat(slots, firsts)
        absent = needed & ~present
        skipped = changes[firsts] & np.isin(absent, [1 << hour for hour in CLOCK_CHANGE_HOURS])
        # A logger may have been set to a coarser step for a time.
        skipped |= (slot_hours[firsts] == 1) & np.isin(present, COARSE_DAYS)
        slots[repeated] = REPEAT_SLOT
        needed = np.where(skipped, needed - absent, needed)
        return cls(order, keys[firsts], order[repeated], firsts, slots, needed, lenient)

    @property
    def from_logger(self) -> np.ndarray:
        """Whether each day is made of several readings."""
        return np.zeros(len(self.keys), bool) if self.needed is None else self.needed > 1

    def daily(self, values: np.ndarray, statistic: Statistic) -> np.ndarray:
        """One value for each of `keys`, from one for each row. An incomplete day gets NaN."""
        values = values[self.order]
        if self.firsts is None:
            return values
        known = ~np.isnan(values)
        assert self.slots is not None and self.needed is not None
        present = np.bitwise_or.reduceat(self.slots * known, self.firsts)
        whole = present == self.needed
        if self.lenient:
            share = np.bitwise_count(present) / np.bitwise_count(self.needed)
            whole = (share >= MOST_OF_A_DAY) & (present < REPEAT_SLOT)
        if statistic in ("min", "max"):
            days = (np.fmin if statistic == "min" else np.fmax).reduceat(values, self.firsts)
        else:
            days = np.add.reduceat(np.where(known, values, 0), self.firsts)
        if statistic == "mean":
            days = days / np.maximum(np.add.reduceat(known, self.firsts), 1)
        return np.where(whole, days, np.nan)


def _slot_hours(sites: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each site: 1 for hourly or finer readings, and 24 where each row is meant as a day."""
    found = np.full(sites.max() + 1, 24)
    firsts = np.flatnonzero(np.r_[True, np.diff(sites) > 0])
    for site, own in zip(sites[firsts], np.split(times, firsts[1:]), strict=True):
        steps = np.diff(own)
        usual = np.quantile(steps[steps > 0], 0.25) / HOUR if steps.any() else 24
        if usual < 1.1 or round(usual) in COARSE_STEPS:
            found[site] = max(round(usual), 1)
    return found


def _may_change_clocks(moments: np.ndarray) -> np.ndarray:
    days = moments.astype("datetime64[D]")
    months = days.astype("datetime64[M]").astype(np.int64) % 12 + 1
    return np.is_busday(days, weekmask="Sun") & np.isin(months, CLOCK_CHANGE_MONTHS)
