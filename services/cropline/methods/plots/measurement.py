"""One flight's measuring, as tasks that may run anywhere and in any order."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from cropline.methods.plots import measuring, regions, sketches
from cropline.methods.plots.images import Rasters
from cropline.methods.plots.measuring import Part, Tallies
from cropline.methods.plots.pixels import Reader
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.previews import Preview
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.sketches import Sketched
from cropline.methods.plots.trait_columns import flight_traits
from cropline.methods.plots.traits import Traits
from cropline.progress import Progress, each, within

SMALL_PIXELS = 4_000_000  # a flight with no more than this is not worth sharing among tasks

Task = Callable[[Rasters, Progress], list[Any]]


def suits_one_task(plan: FlightPlan) -> bool:
    """Whether the flight is best measured by the task that has it open."""
    if any(layer.header.whole for sensor in plan.sensors for layer in sensor.layers):
        return True  # every further task would decode it all again
    pixels = sum(sensor.trial.size for sensor in plan.sensors)
    return pixels <= SMALL_PIXELS and len(plan.job.ids) <= regions.GROUP_PLOTS


@dataclass(frozen=True)
class Measurement:
    """A flight that is being measured.

    Run its `tasks`, hand their results to `updated`, and repeat until there are no tasks. The first
    round decodes and measures. Only the quantiles of a very large plot need more rounds.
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
        contributions = [item for item in found if isinstance(item, Sketched)]
        preview = sketches.make_preview(self.plan, contributions) if contributions else None
        return Measurement(self.plan, whole, preview)

    def traits(self) -> Traits:
        return replace(flight_traits(self.plan, self.tallies or ()), preview=self.preview)

    def run_here(self, rasters: Rasters, progress: Progress) -> Traits:
        """Run all the rounds in this process."""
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
            elif len(group.plots) or sketches.preview_extent(plan, number):
                tasks.append(partial(_measure_group, plan, number, group))
        return tasks

    def _to_scan(self, tallies: Tallies) -> list[Window]:
        """The parts of a large plot that must be read again for its quantiles."""
        sought = tallies.search and tallies.search.sought
        return _parts(self.plan, tallies.sensor, tallies.plots[0]) if sought else []


def _parts(plan: FlightPlan, number: int, plot: int) -> list[Window]:
    return regions.parts(Window(*plan.sensors[number].placed.windows[plot].tolist()))


def _measure_group(
    plan: FlightPlan, number: int, group: regions.PlotGroup, rasters: Rasters, progress: Progress
) -> list[Tallies | Sketched]:
    reader, extent = Reader(plan, number, rasters), sketches.preview_extent(plan, number)
    windows, found = reader.sensor.placed.windows[group.plots], list[Tallies | Sketched]()
    # One decoding serves the plots and the figures, unless the cell is mostly other ground.
    cell = group.cell.within(extent.window) if extent else regions.NOWHERE
    both = Window.around(np.vstack([windows, [cell]]))
    if cell.size and both.size * reader.sensor.pixel_bytes <= 1.5 * regions.HELD_BYTES:
        reader.hold(both)
    else:
        reader.hold_around(windows)
    if len(group.plots):
        found.append(measuring.measure(reader, group.plots, progress))
    if extent:
        found.append(sketches.read_contribution(reader, cell, group.plots))
    return found


def _measure_part(
    plan: FlightPlan, number: int, plot: int, window: Window, rasters: Rasters, progress: Progress
) -> list[Part]:
    return [measuring.measure_part(Reader(plan, number, rasters), int(plot), window, progress)]


def _scan_part(
    plan: FlightPlan, tallies: Tallies, window: Window, rasters: Rasters, progress: Progress
) -> list[Any]:
    return [measuring.scan_part(Reader(plan, tallies.sensor, rasters), tallies, window, progress)]
