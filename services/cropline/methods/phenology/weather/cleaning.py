"""Weather rows as daily series, in which a faulty day is a gap whose cause is remembered."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cropline.methods.phenology.recipe import TemperatureNames
from cropline.methods.phenology.units import COLDEST, HOTTEST
from cropline.methods.phenology.weather.readings import Readings, Statistic

STUCK_DAYS = 10
# A record with fewer different values, such as whole degrees in the tropics, does repeat itself.
FEWEST_DISTINCT = 30


@dataclass(frozen=True)
class Fault:
    rows: np.ndarray  # of the table, from 0
    variables: Sequence[str]  # whose values in those rows cannot be used
    cause: str  # follows "has"
    cure: str


def find_faults(
    values: Mapping[str, np.ndarray], names: TemperatureNames, rain: Collection[str]
) -> Iterator[Fault]:
    """Temperatures are in °C. One that is wrong casts doubt on the others of its row."""
    temperatures = [name for name in names.names if name in values]
    for name, cells in values.items():
        if name in temperatures:
            rows = np.flatnonzero((cells < COLDEST) | (cells > HOTTEST))
            cause = f"a '{name}' outside {COLDEST} to {HOTTEST}"
            yield Fault(rows, temperatures, cause, "Give temperatures in °C.")
        elif name in rain:
            rows = np.flatnonzero(cells < 0)
            yield Fault(rows, [name], f"a negative '{name}'", "Correct or empty the cell.")
    if names.low in values and names.high in values:
        rows = np.flatnonzero(values[names.low] > values[names.high])
        cause = f"'{names.low}' above '{names.high}'"
        yield Fault(rows, temperatures, cause, "Correct or empty the cells.")


def stuck_sensor(
    values: Mapping[str, np.ndarray],
    names: TemperatureNames,
    order: np.ndarray | slice,
    keys: np.ndarray,
) -> Fault:
    """Rows in which no temperature changes for days on end, in a record that otherwise varies.

    `keys` are the rows' site-days, and `order` sorts the rows by site and time.
    """
    temperatures = [name for name in names.names if name in values]
    rows, days = np.arange(len(keys))[order], keys[order]
    same = np.diff(days) <= 1
    for name in temperatures:
        same &= np.diff(values[name][order]) == 0
    firsts, lasts = np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2).T
    long = days[lasts] - days[firsts] + 1 >= STUCK_DAYS
    stuck = [rows[first : last + 1] for first, last in zip(firsts[long], lasts[long], strict=True)]
    if not (stuck and temperatures) or len(np.unique(values[temperatures[0]])) < FEWEST_DISTINCT:
        stuck = [rows[:0]]
    cause = f"the same temperature for {STUCK_DAYS} days or more, as from a stuck sensor"
    return Fault(
        np.sort(np.concatenate(stuck)), temperatures, cause, "Give other weather for them."
    )


def daily_values(
    readings: Readings,
    values: Mapping[str, np.ndarray],
    names: TemperatureNames,
    rain: Collection[str],
) -> dict[str, np.ndarray]:
    """Each variable on each day. A logger's readings give the day's extremes too."""
    statistics: dict[str, Statistic] = {names.low: "min", names.high: "max"}
    days = {
        name: readings.daily(cells, "sum" if name in rain else statistics.get(name, "mean"))
        for name, cells in values.items()
    }
    if names.mean in values and (logged := readings.from_logger).any():
        for name, statistic in statistics.items():
            extreme = np.where(logged, readings.daily(values[names.mean], statistic), np.nan)
            days[name] = (
                np.where(np.isnan(days[name]), extreme, days[name]) if name in days else extreme
            )
    return days


def complete_means(days: dict[str, np.ndarray], names: TemperatureNames) -> int:
    """Give each day with no mean the middle of its extremes, and count those days."""
    if names.low not in days or names.high not in days:
        return 0
    middle = (days[names.low] + days[names.high]) / 2
    mean = days.get(names.mean, np.full(len(middle), np.nan))
    days[names.mean] = np.where(np.isnan(mean), middle, mean)
    return int(np.count_nonzero(np.isnan(mean) & ~np.isnan(middle)))
