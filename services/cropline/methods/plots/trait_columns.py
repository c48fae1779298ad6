"""Gather the results of a flight's sensors into its columns, flags and warnings."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cropline.methods.indices.choosing import by_reason
from cropline.methods.plots.flight_warnings import sensor_warnings, shift_warnings
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.plot_summaries import (
    PlotSummaries,
)
from cropline.methods.plots.sensor_results import SensorResults
from cropline.methods.plots.traits import ColumnKey, FlightTraits


def flight_traits(plan: FlightPlan, summaries: Sequence[PlotSummaries]) -> FlightTraits:
    columns: dict[ColumnKey, np.ndarray] = {}
    flags: dict[str, np.ndarray] = {}
    records, warnings, unmeasured = [], [*plan.warnings, *shift_warnings(plan)], set()
    for number, sensor in enumerate(plan.sensors):
        results = SensorResults(plan, sensor, [part for part in summaries if part.sensor == number])
        prefix = sensor.name if plan.setup.prefix_sensor_names and not sensor.is_surface else ""
        # Beside other sensors, a surface model adds its heights and no more.
        counts = {} if sensor.is_surface and number else results.counts()
        found = {ColumnKey(name): values for name, values in counts.items()} | results.indices()
        columns |= {column._replace(sensor=prefix): values for column, values in found.items()}
        unmeasured |= {ColumnKey(name, sensor=prefix) for name in results.unmeasured()}
        label = f"{sensor.name}:" if len(plan.sensors) > 1 and sensor.name else ""
        flags |= {label + flag: raised for flag, raised in results.flags(found).items()}
        flags |= sensor.placed.flags
        records.append(results.record())
        warnings += sensor_warnings(results)
    is_doubtful = bool(plan.shift and plan.shift.is_doubtful)
    flags["position_doubtful"] = np.full(len(plan.setup.ids), is_doubtful)
    names, raised = np.array(list(flags)), np.column_stack(list(flags.values()))
    return FlightTraits(
        columns=_shared(tuple(columns)),
        values=np.column_stack(list(columns.values())),
        flags=[";".join(names[row]) or None for row in raised],
        sensors=records,
        formulas={index.name: index.formula for sensor in plan.sensors for index in sensor.indices},
        not_computed=by_reason(plan.left_out),
        warnings=warnings,
        crs=plan.sensors[0].grid.crs,
        unmeasured=frozenset(unmeasured),
    )


@lru_cache(maxsize=16)
def _shared(columns: tuple[ColumnKey, ...]) -> tuple[ColumnKey, ...]:
    """One object for equal columns, so that a batch of flights is pickled with one copy."""
    return columns
