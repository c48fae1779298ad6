"""The wet and dry temperatures between which a flight's water stress is measured."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from cropline.formats.rasters import Rasters
from cropline.methods.plots import statistics
from cropline.methods.plots.narrowing import Search
from cropline.methods.plots.statistics import Summariser
from cropline.methods.plots.thermal import WET_AND_DRY_SHARES, baseline_limits
from cropline.processes.plot_traits.pixels import Reader
from cropline.processes.plot_traits.planning import Plan
from cropline.processes.steps import Context
from cropline.progress import Progress


def wet_and_dry(plan: Plan, rasters: Rasters, context: Context) -> tuple[np.ndarray, np.ndarray]:
    """CWSI's two limits, for each plot."""
    inputs, weather, ids = plan.job.inputs, plan.flight.weather, plan.job.ids
    reader = Reader(plan, plan.able("T")[0], rasters)
    if inputs.cwsi == "baseline":
        humidity = weather.humidity or inputs.humidity
        intercept, slope = inputs.baseline_intercept, inputs.baseline_slope
        assert humidity and intercept is not None and slope is not None
        return baseline_limits(plan.parameters["Ta"], humidity, intercept, slope, inputs.dry_offset)
    if inputs.cwsi == "statistical":
        pooled = _pooled(reader, range(len(ids)), WET_AND_DRY_SHARES, context.progress)[-1]
        limits = [statistics.quantile(pooled, WET_AND_DRY_SHARES, p) for p in WET_AND_DRY_SHARES]
    else:
        limits = []
        for given, polygons in (
            ((weather.wet_temperature, inputs.wet_temperature), inputs.wet_plots),
            ((weather.dry_temperature, inputs.dry_temperature), inputs.dry_plots),
        ):
            limit: Any = next((number for number in given if number is not None), None)
            if limit is None:
                plots = ids.is_in(polygons).arg_true().to_list()
                limit = statistics.mean(_pooled(reader, plots, (), context.progress)[0])
            limits.append(limit)
    return np.full(len(ids), limits[0]), np.full(len(ids), limits[1])


def _pooled(
    reader: Reader, plots: Sequence[int], shares: tuple[float, ...], progress: Progress
) -> np.ndarray:
    """The temperatures of several plots together, for each selection of pixels."""
    summariser = Summariser(("T",), (True,), shares, reader.sensor.bands)
    again = reader.passes(plots, progress)
    parts = (summariser.describe(pixels, {}) for pixels in again())
    merged = reduce(statistics.merge, parts, summariser.blank(len(reader.sensor.selections)))
    return Search.begin(summariser, {}, merged).settled(again)[0]
