"""Settle what all of a flight's plots share before they are measured: rules, ground and limits."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cropline.methods.plots.flights import Flight
from cropline.methods.plots.heights import with_ground
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.planning import FlightPlan, TrialSetup, plan_flight
from cropline.methods.plots.sensor_reader import SensorReader
from cropline.methods.plots.shade import with_shade
from cropline.methods.plots.thermal import check_limits
from cropline.methods.plots.vegetation_rules import BINS, ThresholdRule
from cropline.methods.plots.water_stress import wet_and_dry
from cropline.progress import Progress, each

# Takes a plan and the number of one of its sensors.
Preparation = Callable[[FlightPlan, int, OpenRasters, Progress], FlightPlan]


def open_flight(
    setup: TrialSetup, flight: Flight, rasters: OpenRasters, progress: Progress
) -> FlightPlan:
    """Settle what depends on the images alone: their bands, units, soil and light."""
    plan = plan_flight(setup, flight, rasters)
    for number, sensor in enumerate(plan.sensors):
        has_soil_rule = sensor.classifier and sensor.classifier.sees_senescence
        # A lone photograph is too small to hold the edge of a cloud's shadow.
        if has_soil_rule and (setup.plots or sensor.grid.crs):
            plan = with_shade(plan, number, rasters, progress)
    return plan


def needs_preparing(plan: FlightPlan) -> bool:
    return bool(_preparations(plan))


def prepare(plan: FlightPlan, rasters: OpenRasters, progress: Progress) -> FlightPlan:
    """Settle what depends on all the plots together, once the outlines are in place."""
    for (settle, number), of_step in each(_preparations(plan), progress):
        plan = settle(plan, number, rasters, of_step)
    return plan


def _preparations(plan: FlightPlan) -> list[tuple[Preparation, int]]:
    steps: list[tuple[Preparation, int]] = []
    for number, sensor in enumerate(plan.sensors):
        rule = sensor.classifier and sensor.classifier.rule
        if isinstance(rule, ThresholdRule) and rule.span:
            steps.append((_with_threshold, number))
    steps += [(with_ground, n) for n, sensor in enumerate(plan.sensors) if sensor.is_surface]
    if plan.setup.options.cwsi:
        steps += [(_with_stress_limits, number) for number in plan.sensors_for("T")]
    return steps


def _with_threshold(
    plan: FlightPlan, number: int, rasters: OpenRasters, progress: Progress
) -> FlightPlan:
    """Fit Otsu's or CfitK-means' threshold, which takes a pass over all plots' pixels."""
    sensor, counts = plan.sensors[number], np.zeros(BINS, int)
    assert sensor.classifier and isinstance(sensor.classifier.rule, ThresholdRule)
    rule = sensor.classifier.rule
    reader = SensorReader(
        plan.with_sensor(number, replace(sensor, classifier=None)), number, rasters
    )
    for group, of_group in each(sensor.groups, progress):
        reader.hold_around(sensor.placed.windows[group.plots])
        for plot, of_plot in each(group.plots.tolist(), of_group):
            for piece in reader.pieces(plot, of_plot):
                values = reader.image(rule.needs, piece.patch).ravel()
                counts += rule.histogram(values[piece.counted])
    classifier = replace(sensor.classifier, rule=rule.fitted(counts))
    return plan.with_sensor(number, replace(sensor, classifier=classifier))


def _with_stress_limits(
    plan: FlightPlan, number: int, rasters: OpenRasters, progress: Progress
) -> FlightPlan:
    wet, dry = wet_and_dry(SensorReader(plan, number, rasters), progress)
    warnings = (*plan.warnings, *check_limits(wet, dry, f"'{plan.flight.name}'"))
    parameters = {**plan.parameters, "Twet": wet, "Tdry": dry}
    return replace(plan, parameters=parameters, warnings=warnings)
