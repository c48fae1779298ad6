"""Values on the day of a visit, and sums from the season's start to that day, both included."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cropline.methods.phenology.degree_days import degree_days
from cropline.methods.phenology.series import SPAN, DatedSeries, consecutive_days, site_days

GDD, DOY, DAYS, SITE_SEASON = "gdd", "doy", "days_since_start", "site_season"
CHILL, DAY_LENGTH = "chill", "day_length"


def sum_name(variable: str) -> str:
    return f"{variable}_cum"


@dataclass(frozen=True)
class Formula:
    """A feature: one variable's value on the day, or its sum over the season so far."""

    variable: str
    summed: bool = False
    base: float | None = None  # of degree days
    upper: float | None = None

    def daily(self, values: np.ndarray) -> np.ndarray:
        """What each day adds to the sum."""
        return values if self.base is None else degree_days(values[None], self.base, self.upper)


@dataclass(frozen=True)
class FeatureValues:
    values: dict[str, np.ndarray]  # for each visit; NaN if a day that it needs is missing
    missing: dict[str, np.ndarray]  # for each variable, the site-days that are needed and missing
    filled: dict[str, tuple[np.ndarray, np.ndarray]]  # the site-days filled, and their values


def visit_features(
    series: Mapping[str, DatedSeries],
    formulas: Mapping[str, Formula],
    sites: np.ndarray,
    starts: np.ndarray,
    dates: np.ndarray,
    fill_gaps: bool = False,
) -> FeatureValues:
    """Each visit has a site's number, its season's start, and a date on or after that start."""
    visits, firsts = site_days(sites, dates), site_days(sites, starts)
    # Visits share seasons, so each season is summed once, as far as its last visit.
    seasons, season_of = np.unique(firsts, return_inverse=True)
    lengths = np.zeros(len(seasons), np.int64)
    np.maximum.at(lengths, season_of, visits - firsts + 1)
    offsets = lengths.cumsum() - lengths
    every_day = consecutive_days(seasons, lengths)
    places = offsets[season_of] + visits - firsts
    spans = list(map(slice, offsets.tolist(), (offsets + lengths).tolist()))
    found = FeatureValues({}, {}, {})
    searched: dict[tuple[int, bool], np.ndarray] = {}
    for variable in dict.fromkeys(formula.variable for formula in formulas.values()):
        own = {name: formula for name, formula in formulas.items() if formula.variable == variable}
        is_summed = any(formula.summed for formula in own.values())
        keys = every_day if is_summed else visits
        # Searching is the slowest step, and variables with no empty cell share their days.
        search = id(series[variable].keys), is_summed
        if search not in searched:
            searched[search] = np.searchsorted(series[variable].keys, keys)
        reading = series[variable].read(keys, searched[search], fill_gaps)
        found.missing[variable] = np.unique(keys[np.isnan(reading.values)])
        filled, first = np.unique(keys[reading.filled], return_index=True)
        found.filled[variable] = filled, reading.values[reading.filled][first]
        for name, formula in own.items():
            values = formula.daily(reading.values)
            if formula.summed:
                values = np.concatenate([np.add.accumulate(values[span]) for span in spans])
            found.values[name] = values[places] if is_summed else values
    return found


def day_ranges(keys: np.ndarray) -> np.ndarray:
    """The first and last of each run of days in a row, among rising site-days."""
    breaks = np.diff(keys, prepend=-SPAN, append=-SPAN) != 1
    return np.c_[keys[breaks[:-1]], keys[breaks[1:]]]
