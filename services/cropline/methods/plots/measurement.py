"""One flight's measuring, as tasks that may run anywhere and in any order."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from cropline.methods.plots import measuring, regions, sketches
from cropline.methods.plots.flights import Flight
from cropline.methods.plots.heights import with_ground
from cropline.methods.plots.images import Rasters
from cropline.methods.plots.measuring import Part, Tallies
from cropline.methods.plots.pixels import Reader
from cropline.methods.plots.planning import FlightPlan, TrialSetup, plan_flight
from cropline.methods.plots.previews import Preview
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.shade import with_shade
from cropline.methods.plots.sketches import Sketched
from cropline.methods.plots.thermal import check_limits
from cropline.methods.plots.trait_columns import flight_traits
from cropline.methods.plots.traits import Traits
from cropline.methods.plots.vegetation import BINS, Rule
from cropline.methods.plots.water_stress import wet_and_dry
from cropline.progress import Progress, each, within

Task = Callable[[Rasters, Progress], list[Any]]
Preparation = Callable[
    [FlightPlan, int, Rasters, Progress], FlightPlan
]  # of the sensor with that number


def open_flight(
    job: TrialSetup, flight: Flight, rasters: Rasters, progress: Progress
) -> FlightPlan:
    """Settle what depends on the images alone: their bands, units, soil and light."""
    plan = plan_flight(job, flight, rasters)
    for number, sensor in enumerate(plan.sensors):
        # A lone photograph is too small to hold the edge of a cloud's shadow.
        if (
            sensor.classifier
            and sensor.classifier.sees_senescence
            and (job.plots or sensor.grid.crs)
        ):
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
    """Otsu's method and CfitK-means are defined on all plots' pixels, so they read those first."""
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


@dataclass(frozen=True)
class Measurement:
    """Run its `tasks`, hand their results to `updated`, and repeat until there are none.

    The first round decodes and measures. Only the quantiles of a very large plot need more.
    """

    plan: FlightPlan
    tallies: Sequence[Tallies] | None = None
    preview: Preview | None = None

    def tasks(self) -> list[Task]:
        if self.tallies is None:
            return [task for n in range(len(self.plan.sensors)) for task in self._first_tasks(n)]
        return [
            partial(_scan_part, self.plan, tallies, part)
            for tallies in self.tallies
            for part in self._to_scan(tallies)
        ]

    def updated(self, results: Sequence[list[Any]]) -> "Measurement":
        found = [item for result in results for item in result]
        if self.tallies is not None:
            scans, narrowed = iter(found), []
            for tallies in self.tallies:
                own = list(islice(scans, len(self._to_scan(tallies))))
                narrowed.append(tallies.narrowed(own) if own else tallies)
            return replace(self, tallies=narrowed)
        by_plot = defaultdict(list)
        for part in (item for item in found if isinstance(item, Part)):
            by_plot[part.sensor, part.plot].append(part)
        whole = [item for item in found if isinstance(item, Tallies)]
        whole += [measuring.joined(self.plan, parts) for parts in by_plot.values()]
        sketched = [item for item in found if isinstance(item, Sketched)]
        return Measurement(
            self.plan, whole, sketches.make_preview(self.plan, sketched) if sketched else None
        )

    def traits(self) -> Traits:
        return replace(flight_traits(self.plan, self.tallies or ()), preview=self.preview)

    def run_here(self, rasters: Rasters, progress: Progress) -> Traits:
        measurement, done = self, 0.0
        while tasks := measurement.tasks():
            end = done + 0.8 * (1 - done)
            shares = each(tasks, within(progress, done, end))
            measurement = measurement.updated([task(rasters, share) for task, share in shares])
            done = end
        return measurement.traits()

    def _first_tasks(self, number: int) -> list[Task]:
        plan, tasks = self.plan, list[Task]()
        for group in plan.sensors[number].groups:
            parts = _parts(plan, number, group.plots[0]) if len(group.plots) else []
            if len(parts) > 1:
                tasks += [partial(_measure_part, plan, number, group.plots[0], p) for p in parts]
            elif len(group.plots) or sketches.frame(plan, number):
                tasks.append(partial(_measure_group, plan, number, group))
        return tasks

    def _to_scan(self, tallies: Tallies) -> list[Window]:
        sought = tallies.search and tallies.search.sought
        return _parts(self.plan, tallies.sensor, tallies.plots[0]) if sought else []


def _parts(plan: FlightPlan, number: int, plot: int) -> list[Window]:
    return regions.parts(Window(*plan.sensors[number].placed.windows[plot].tolist()))


def _measure_group(
    plan: FlightPlan, number: int, group: regions.PlotGroup, rasters: Rasters, progress: Progress
) -> list[Tallies | Sketched]:
    reader, frame = Reader(plan, number, rasters), sketches.frame(plan, number)
    windows, found = reader.sensor.placed.windows[group.plots], list[Tallies | Sketched]()
    # One decoding serves the plots and the figures, unless the cell is mostly other ground.
    cell = group.cell.within(frame[0]) if frame else regions.NOWHERE
    both = Window.around(np.vstack([windows, [cell]]))
    if cell.size and both.size * reader.sensor.pixel_bytes <= 1.5 * regions.HELD_BYTES:
        reader.hold(both)
    else:
        reader.hold_around(windows)
    if len(group.plots):
        found.append(measuring.measure(reader, group.plots, progress))
    if frame:
        found.append(sketches.sketch(reader, cell, group.plots))
    return found


def _measure_part(
    plan: FlightPlan, number: int, plot: int, window: Window, rasters: Rasters, progress: Progress
) -> list[Part]:
    return [measuring.measure_part(Reader(plan, number, rasters), int(plot), window, progress)]


def _scan_part(
    plan: FlightPlan, tallies: Tallies, window: Window, rasters: Rasters, progress: Progress
) -> list[Any]:
    return [measuring.scan_part(Reader(plan, tallies.sensor, rasters), tallies, window, progress)]
