"""Settle what all of a flight's plots share before they are measured: rules, ground and limits."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cropline.methods.plots.flights import Flight
from cropline.methods.plots.heights import with_ground
from cropline.methods.plots.images import Rasters
from cropline.methods.plots.pixels import Reader
from cropline.methods.plots.planning import FlightPlan, TrialSetup, plan_flight
from cropline.methods.plots.shade import with_shade
from cropline.methods.plots.thermal import check_limits
from cropline.methods.plots.vegetation import BINS, Rule
from cropline.methods.plots.water_stress import wet_and_dry
from cropline.progress import Progress, each

# Takes a plan and the number of one of its sensors.
Preparation = Callable[[FlightPlan, int, Rasters, Progress], FlightPlan]


def open_flight(
    job: TrialSetup, flight: Flight, rasters: Rasters, progress: Progress
) -> FlightPlan:
    """Settle what depends on the images alone: their bands, units, soil and light."""
    plan = plan_flight(job, flight, rasters)
    for number, sensor in enumerate(plan.sensors):
        has_soil_rule = sensor.classifier and sensor.classifier.sees_senescence
        # A lone photograph is too small to hold the edge of a cloud's shadow.
        if has_soil_rule and (job.plots or sensor.grid.crs):
            plan = with_shade(plan, number, rasters, progress)
    return plan


def needs_preparing(plan: FlightPlan) -> bool:
    return bool(_preparations(plan))


def prepare(plan: FlightPlan, rasters: Rasters, progress: Progress) -> FlightPlan:
    """Settle what depends on all the plots together, once the outlines are in place."""
    for (settle, number), of_step in each(_preparations(plan), progress):
        plan = settle(plan, number, rasters, of_step)
    return plan


def _preparations(plan: FlightPlan) -> list[tuple[Preparation, int]]:
    steps: list[tuple[Preparation, int]] = []
    for number, sensor in enumerate(plan.sensors):
        rule = sensor.classifier and sensor.classifier.rule
        if isinstance(rule, Rule) and rule.span:
            steps.append((_with_threshold, number))
    steps += [(with_ground, n) for n, sensor in enumerate(plan.sensors) if sensor.is_surface]
    if plan.job.options.cwsi:
        steps += [(_with_stress_limits, number) for number in plan.able("T")]
    return steps


def _with_threshold(
    plan: FlightPlan, number: int, rasters: Rasters, progress: Progress
) -> FlightPlan:
    """Fit Otsu's or CfitK-means' threshold, which takes a pass over all plots' pixels."""
    sensor, counts = plan.sensors[number], np.zeros(BINS, int)
    assert sensor.classifier and isinstance(sensor.classifier.rule, Rule)
    rule = sensor.classifier.rule
    reader = Reader(plan.with_sensor(number, replace(sensor, classifier=None)), number, rasters)
    for group, of_group in each(sensor.groups, progress):
        reader.hold_around(sensor.placed.windows[group.plots])
        for plot, of_plot in each(group.plots.tolist(), of_group):
            for piece in reader.pieces(plot, of_plot):
                values = reader.image(rule.needs, piece.patch).ravel()
                counts += rule.histogram(values[piece.counted])
    classifier = replace(sensor.classifier, rule=rule.fitted(counts))
    return plan.with_sensor(number, replace(sensor, classifier=classifier))


def _with_stress_limits(
    plan: FlightPlan, number: int, rasters: Rasters, progress: Progress
) -> FlightPlan:
    wet, dry = wet_and_dry(Reader(plan, number, rasters), progress)
    warnings = (*plan.warnings, *check_limits(wet, dry, f"'{plan.flight.name}'"))
    parameters = {**plan.parameters, "Twet": wet, "Tdry": dry}
    return replace(plan, parameters=parameters, warnings=warnings)
