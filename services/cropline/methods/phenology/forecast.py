"""Look ahead from the last day of weather, by running on through each earlier year's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from cropline.methods.phenology.date_errors import student_factor
from cropline.methods.phenology.series import SPAN, DatedSeries

MOST_YEARS = 30  # the length of a climate normal; older years were colder
DAYS_IN_A_YEAR = 365.2425


@dataclass(frozen=True)
class Forecast:
    """Seasons x stages, in days from each season's start."""

    day: np.ndarray  # NaN if no year could tell; infinite if most years never get there
    spread: np.ndarray  # half of the 95% interval that the weather alone leaves; NaN from one year
    n_years: np.ndarray
    always_reached: np.ndarray  # whether every year got there


def observed(
    series: Mapping[str, DatedSeries], firsts: np.ndarray, lengths: np.ndarray, n_days: int
) -> dict[str, np.ndarray]:
    """Seasons x days of each variable, with NaN after a season's first `lengths` days.

    `firsts` are the site-days on which the seasons start.
    """
    days = np.arange(n_days)
    past = days < lengths[:, None]
    keys = (firsts[:, None] + days)[past]
    found = {name: np.full(past.shape, np.nan) for name in series}
    for name, values in found.items():
        values[past] = series[name].on(keys)
    return found


def years_back(series: Mapping[str, DatedSeries], todays: np.ndarray) -> Iterator[int]:
    """How many days back each earlier year lies, as far as some site's record reaches."""
    sites = todays - todays % SPAN
    reach = min(
        (todays - one.keys.take(np.searchsorted(one.keys, sites), mode="clip")).max()
        for one in series.values()
    )
    shifts = (round(DAYS_IN_A_YEAR * years) for years in range(1, MOST_YEARS + 1))
    return (shift for shift in shifts if shift <= reach + 1)


def continued(
    so_far: Mapping[str, np.ndarray],
    series: Mapping[str, DatedSeries],
    firsts: np.ndarray,
    lengths: np.ndarray,
    shift: int,
) -> dict[str, np.ndarray]:
    """The days that `observed` gave, followed by the weather of `shift` days earlier."""
    found = {}
    for name, values in so_far.items():
        days = np.arange(values.shape[1])
        # Weather after the last day may be in the table, but was not known on that day.
        ahead = (days >= lengths[:, None]) & (days - shift < lengths[:, None])
        found[name] = values.copy()
        found[name][ahead] = series[name].on((firsts[:, None] + days - shift)[ahead])
    return found


def forecast_of(onsets: np.ndarray, follow_weather: bool = True) -> Forecast:
    """From the onsets in each earlier year, as years x seasons x stages."""
    n_years, reached = (~np.isnan(onsets)).sum(axis=0), np.isfinite(onsets)
    ordered = np.sort(onsets, axis=0)
    middle = np.maximum([(n_years - 1) // 2, n_years // 2], 0)
    day = np.ceil(np.take_along_axis(ordered, middle, axis=0).mean(axis=0))
    n = reached.sum(axis=0)
    if not follow_weather:
        return Forecast(day, np.zeros(day.shape), np.zeros_like(n), n == n_years)
    with np.errstate(invalid="ignore", divide="ignore"):
        squares = np.where(reached, onsets - day, 0) ** 2
        # The interval of one more draw from the years' distribution.
        spread = student_factor(n - 1) * np.sqrt(squares.sum(axis=0) / (n - 1) * (1 + 1 / n))
    return Forecast(day, spread, n_years, n == n_years)
