"""The wet and dry temperatures between which a flight's water stress is measured."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from cropline.methods.plots import statistics
from cropline.methods.plots.sensor_reader import SensorReader
from cropline.methods.plots.statistics import Summariser
from cropline.methods.plots.streaming_quantiles import QuantileSearch
from cropline.methods.plots.thermal import WET_AND_DRY_QUANTILES, baseline_limits
from cropline.progress import Progress


def wet_and_dry(reader: SensorReader, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """CWSI's two limits, for each plot."""
    plan = reader.plan
    options, weather, ids = plan.setup.options, plan.flight.weather, plan.setup.ids
    if options.cwsi == "baseline":
        humidity = weather.humidity or options.humidity
        intercept, slope = options.baseline_intercept, options.baseline_slope
        assert humidity and intercept is not None and slope is not None
        return baseline_limits(
            plan.parameters["Ta"], humidity, intercept, slope, options.dry_offset
        )
    if options.cwsi == "statistical":
        pooled = _pooled(reader, range(len(ids)), WET_AND_DRY_QUANTILES, progress)[-1]
        wet, dry = (
            statistics.quantile(pooled, WET_AND_DRY_QUANTILES, p) for p in WET_AND_DRY_QUANTILES
        )
        return np.full(len(ids), wet), np.full(len(ids), dry)

    def reference(
        of_flight: float | None, of_trial: float | None, polygons: Sequence[str]
    ) -> np.ndarray:
        given = of_trial if of_flight is None else of_flight
        if given is not None:
            return np.full(len(ids), given)
        plots = ids.is_in(polygons).arg_true().to_list()
        return np.full(len(ids), statistics.mean(_pooled(reader, plots, (), progress)[0]))

    return (
        reference(weather.wet_temperature, options.wet_temperature, options.wet_plots),
        reference(weather.dry_temperature, options.dry_temperature, options.dry_plots),
    )


def _pooled(
    reader: SensorReader, plots: Sequence[int], probabilities: tuple[float, ...], progress: Progress
) -> np.ndarray:
    """The temperatures of several plots together, for each selection of pixels."""
    summariser = Summariser(("T",), (True,), probabilities, reader.sensor.bands)
    again = reader.passes(plots, progress)
    parts = (summariser.describe(pixels, {}) for pixels in again())
    merged = reduce(statistics.merge, parts, summariser.blank(len(reader.sensor.selections)))
    return QuantileSearch.begin(summariser, {}, merged).settled(again)[0]
