"""A curve through each plot's values over the season, and the features that are read from it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator, make_interp_spline

from cropline.methods.mixed.search import scan_ratio
from cropline.methods.trials.names import FEATURES, FEWEST_DATES
from cropline.methods.trials.splines import MOST_SEGMENTS, basis

STEP = 0.1  # days
MOST_POINTS = 20_000  # the step grows where "days" are something far finer
BATCH_POINTS = 1_000_000
CUBIC_DATES, SPLINE_DATES = 5, 10
COMMON = 0.8  # of the plots have a value on the dates between which the area is taken
TIE = 1e-9
FLAGS = ("short_series", "before_first_flight", "not_reached", "peak_at_end")


class Curves(NamedTuple):
    """Each has a row for each plot."""

    n_dates: np.ndarray
    features: np.ndarray  # in the order of FEATURES; NaN where there is none
    flags: np.ndarray  # in the order of FLAGS


def method_for(dates: int) -> str | None:
    if dates < FEWEST_DATES:
        return None
    if dates < CUBIC_DATES:
        return "linear"
    return "pchip" if dates < SPLINE_DATES else "spline"


def curve_features(days: np.ndarray, values: np.ndarray, level: float | None = None) -> Curves:
    """Fit a curve through each plot's values, and read its peak, area, rate and timing.

    The curve is straight lines through 3 or 4 dates, a shape-preserving cubic through 5 to 9, and a
    P-spline through more. It never runs beyond the plot's own first and last date.

    Parameters
    ----------
    days : The days of the measurements, rising, such as days after sowing.
    values : Plots by days, with NaN where a plot has none.
    level : The value whose first crossing is dated. By default, half way up to the plot's peak.

    Returns
    -------
    `Curves`, with a row for each plot. The columns of `features` are `max`, `day_of_max`, `auc`,
    `max_rate` (per day), `day_of_max_rate`, `day_to_level` and `senescence_onset`. Those of `flags`
    are `short_series`, `before_first_flight`, `not_reached` and `peak_at_end`.
    """
    known = np.isfinite(values)
    features = np.full((len(values), len(FEATURES)), np.nan)
    flags = np.zeros((len(values), len(FLAGS)), bool)
    flags[:, FLAGS.index("short_series")] = True  # until the plot has an area
    common = days[known.sum(axis=0) >= COMMON * known.any(axis=1).sum()]
    patterns, pattern_of = np.unique(known, axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        if not (method := method_for(pattern.sum())):
            continue
        grid, alike = grid_over(days[pattern]), np.flatnonzero(pattern_of == number)
        batches = math.ceil(len(alike) * len(grid) / BATCH_POINTS)
        for plots in np.array_split(alike, batches):
            curves = curves_through(days[pattern], values[np.ix_(plots, pattern)], grid)
            features[plots], flags[plots] = _read_features(
                grid, curves, common, level, method == "linear"
            )
    return Curves(known.sum(axis=1), features, flags)


def grid_over(days: np.ndarray) -> np.ndarray:
    steps = np.clip(round((days[-1] - days[0]) / STEP), 10, MOST_POINTS)
    return np.linspace(days[0], days[-1], steps + 1)


def curves_through(days: np.ndarray, values: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """(plots, grid), from (plots, days) with no gaps."""
    match method_for(len(days)):
        case "spline":
            return _smoothed(days, values, grid)
        case "pchip":  # an ordinary spline would swing cover below 0 and above 1
            return np.ascontiguousarray(PchipInterpolator(days, values, axis=1)(grid))
    return np.asarray(values @ make_interp_spline(days, np.eye(len(days)), k=1)(grid).T)


def _smoothed(days: np.ndarray, values: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """P-splines, each plot's as smooth as REML finds it.

    With one random term, one decomposition makes the equations diagonal for every plot and ratio.
    """
    segments = min(MOST_SEGMENTS, len(days) // 2)
    at_days, at_grid = (basis(points, days[0], days[-1], segments) for points in (days, grid))
    x, x_grid = (np.column_stack([np.ones(len(b.line)), b.line]) for b in (at_days, at_grid))
    to_line = np.linalg.pinv(x)
    directions, singular, rotation = np.linalg.svd(
        at_days.smooth - x @ to_line @ at_days.smooth, False
    )
    residuals = values - values @ to_line.T @ x.T
    projected = residuals @ directions
    rest = ((residuals - projected @ directions.T) ** 2).sum(axis=1) + 1e-14 * (residuals**2).sum(
        axis=1
    )

    def deviance(ratios: np.ndarray) -> np.ndarray:
        spread = 1 + ratios[..., None] * singular**2
        squares = (
            rest[:, None] + (projected[:, None] ** 2 / spread).sum(axis=2) + np.finfo(float).tiny
        )
        return np.asarray((len(days) - 2) * np.log(squares) + np.log(spread).sum(axis=2))

    ratios = scan_ratio(deviance, len(values))[:, None]
    coefficients = (projected * ratios * singular / (1 + ratios * singular**2)) @ rotation
    lines = (values - coefficients @ at_days.smooth.T) @ to_line.T
    return np.asarray(lines @ x_grid.T + coefficients @ at_grid.smooth.T)


def _read_features(
    grid: np.ndarray, curves: np.ndarray, common: np.ndarray, level: float | None, straight: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The features and the flags of curves on one grid."""
    top, bottom, points = curves.max(axis=1), curves.min(axis=1), np.arange(len(grid))
    slack = TIE * (top - bottom) + 1e-13 * np.abs(top)
    peak = (curves >= (top - slack)[:, None]).argmax(axis=1)
    rates = np.diff(curves, axis=1) / (grid[1] - grid[0])
    fastest = rates.max(axis=1)
    tied = fastest - TIE * np.maximum(fastest, -rates.min(axis=1))
    steepest = (rates >= tied[:, None]).argmax(axis=1)

    before_peak = points <= peak[:, None]
    if level is None:
        levels = (curves.min(axis=1, where=before_peak, initial=np.inf) + top) / 2
    else:
        levels = np.full(len(curves), level)
    too_early = curves[:, 0] >= levels - slack
    reached = np.where(
        too_early, np.nan, _crossing(grid, curves, levels, curves >= levels[:, None])
    )
    faded = top - 0.1 * (top - bottom) - slack
    onset = _crossing(grid, curves, faded, (curves < faded[:, None]) & ~before_peak)

    spans = len(common) > 1 and grid[0] <= common[0] and grid[-1] >= common[-1]
    nothing = np.full(len(curves), np.nan)
    features = {
        "max": top,
        "day_of_max": grid[peak].round(9),
        "auc": curves @ _trapezoid_weights(grid, common[0], common[-1]) if spans else nothing,
        "max_rate": fastest,
        "day_of_max_rate": nothing if straight else ((grid[1:] + grid[:-1]) / 2)[steepest].round(9),
        "day_to_level": reached,
        "senescence_onset": nothing if straight else onset,
    }
    not_reached = (np.isnan(reached) & ~too_early) | (np.isnan(onset) & (not straight))
    flags = [np.full(len(curves), not spans), too_early, not_reached, peak == len(grid) - 1]
    return np.column_stack([features[name] for name in FEATURES]), np.column_stack(flags)


def _crossing(
    grid: np.ndarray, curves: np.ndarray, levels: np.ndarray, beyond: np.ndarray
) -> np.ndarray:
    """The day on which each curve passes its level into the first point that is `beyond` it."""
    first, days = beyond.argmax(axis=1), np.full(len(curves), np.nan)
    plots = np.flatnonzero(first)
    before, after = curves[plots, first[plots] - 1], curves[plots, first[plots]]
    share = (after - levels[plots]) / (after - before)
    days[plots] = grid[first[plots]] - share * (grid[1] - grid[0])
    return days


def _trapezoid_weights(grid: np.ndarray, start: float, end: float) -> np.ndarray:
    halves = np.diff(np.clip(grid, start, end)) / 2
    return np.append(halves, 0) + np.append(0, halves)
