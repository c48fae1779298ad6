"""Temperatures in other units, and how to tell that they cannot be in °C."""

from typing import Literal

import numpy as np

Unit = Literal["celsius", "fahrenheit", "tenths", "kelvin"]  # tenths are of a °C

COLDEST, HOTTEST = -90, 60  # °C: beyond any air temperature on record
SCORCHING_MAXIMUM, SCORCHING_MEAN, SCORCHING_SEASON = 50, 41, 34  # °C
# A winter near 30 °F has the numbers of a warm climate in °C, but changes more from day to day.
WARM, UNSTEADY = 22, 4
FAR_FROM_FREEZING = 25  # no month has days this far on both sides of 0 °C
WIDE_RANGE = 15  # in one day; records in °F are mostly whole numbers, and those in °C seldom
HOT_WEEK, WEEKS_OF_SPRING = 30, 12  # where weeks get this hot, none was freezing so shortly before
FEWEST_DAYS, RARE = 3, 0.01  # fewer odd days than this are faults, and say nothing of the unit
HALF_A_YEAR = 240  # days, with some to spare, so that a record this long holds warm ones


def in_celsius(values: np.ndarray, unit: Unit) -> np.ndarray:
    match unit:
        case "fahrenheit":
            return (values - 32) / 1.8
        case "tenths":
            return values / 10
        case "kelvin":
            return values - 273.15
    return values


def rain_in_mm(values: np.ndarray, unit: Unit) -> np.ndarray:
    """From the unit that goes with a unit of temperature: inches with °F, and tenths of a mm."""
    return values * {"fahrenheit": 25.4, "tenths": 0.1}.get(unit, 1)


def doubt_of_celsius(low: np.ndarray, high: np.ndarray) -> str | None:
    """Why one site's daily extremes, in the order of their dates, are implausible as °C.

    Where there is only a mean, give it as both.
    """
    known = ~np.isnan(low + high)
    low, high = low[known], high[known]
    mean, often = (low + high) / 2, max(FEWEST_DAYS, RARE * len(low))
    if len(low) < FEWEST_DAYS:
        return None
    if (high > SCORCHING_MAXIMUM).sum() >= often or (mean > SCORCHING_MEAN).sum() >= often:
        return f"reach {high.max():g}"
    if (low < COLDEST).sum() >= often:
        return f"fall to {low.min():g}"
    are_rounded = all((np.rint(end) == end).all() for end in (low, high)) and np.ptp(mean) > 0
    if are_rounded and np.median(high - low) >= WIDE_RANGE:
        return f"are whole numbers, and span {np.median(high - low):g} on a usual day"
    is_mostly_cool = np.count_nonzero(mean > WARM) < len(mean) / 2
    if is_mostly_cool and mean.max() <= HOT_WEEK and low.min() >= -FAR_FROM_FREEZING:
        return None
    usual, change = np.median(mean), np.sqrt(np.mean(np.diff(mean) ** 2))
    if usual > SCORCHING_SEASON:
        return f"are {usual:.0f} on a usual day"
    if usual > WARM and change > UNSTEADY:
        return f"are {usual:.0f} on a usual day, and change by {change:.0f} from day to day"
    if _has_a_steep_spring(mean):
        return f"change by over {HOT_WEEK} within a spring or an autumn"
    month = np.arange(len(low)) // 30
    hot, cold = (np.bincount(month, side > FAR_FROM_FREEZING) for side in (high, -low))
    if (np.minimum(hot, cold) >= FEWEST_DAYS).any():
        return f"run from below -{FAR_FROM_FREEZING} to above {FAR_FROM_FREEZING} within a month"
    return None


def _has_a_steep_spring(mean: np.ndarray) -> bool:
    weeks = mean[: len(mean) // 7 * 7].reshape(-1, 7).mean(axis=1)
    for week in np.flatnonzero(weeks > HOT_WEEK):
        nearby = weeks[max(week - WEEKS_OF_SPRING, 0) : week + WEEKS_OF_SPRING]
        if weeks[week] - nearby.min() > HOT_WEEK:
            return True
    return False


def never_thaws(high: np.ndarray) -> bool:
    """Whether a long record stays as cold as one in °C does when it is taken for °F."""
    known = high[~np.isnan(high)]
    return len(known) >= HALF_A_YEAR and bool(np.quantile(known, 0.9) < 2)
