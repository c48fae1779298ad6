"""One flight's measuring, as tasks that may run anywhere and in any order."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from cropline.methods.plots import plot_groups, plot_summaries, preview_parts
from cropline.methods.plots.images import OpenRasters
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.plot_summaries import PartSummary, PlotSummaries
from cropline.methods.plots.preview_parts import PreviewContribution
from cropline.methods.plots.previews import Preview
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.sensor_reader import SensorReader
from cropline.methods.plots.trait_columns import flight_traits
from cropline.methods.plots.traits import FlightTraits
from cropline.progress import Progress, each, within

SMALL_PIXELS = 4_000_000  # a flight with no more than this is not worth sharing among tasks

Task = Callable[[OpenRasters, Progress], list[Any]]


def suits_one_task(plan: FlightPlan) -> bool:
    """Whether the flight is best measured by the task that has it open."""
    if any(layer.header.whole for sensor in plan.sensors for layer in sensor.layers):
        return True  # every further task would decode it all again
    pixels = sum(sensor.trial_window.size for sensor in plan.sensors)
    return pixels <= SMALL_PIXELS and len(plan.setup.ids) <= plot_groups.GROUP_PLOTS


@dataclass(frozen=True)
class Measurement:
    """A flight that is being measured.

    Run its `tasks`, hand their results to `updated`, and repeat until there are no tasks. The first
    round decodes and measures. Only the quantiles of a very large plot need more rounds.
    """

    plan: FlightPlan
    summaries: Sequence[PlotSummaries] | None = None
    preview: Preview | None = None

    def tasks(self) -> list[Task]:
        if self.summaries is None:
            return [task for n in range(len(self.plan.sensors)) for task in self._first_tasks(n)]
        return [
            partial(_scan_part, self.plan, summaries, part)
            for summaries in self.summaries
            for part in self._to_scan(summaries)
        ]

    def updated(self, results: Sequence[list[Any]]) -> "Measurement":
        found = [item for result in results for item in result]
        if self.summaries is not None:
            scans, narrowed = iter(found), []
            for summaries in self.summaries:
                own = list(islice(scans, len(self._to_scan(summaries))))
                narrowed.append(summaries.narrowed(own) if own else summaries)
            return replace(self, summaries=narrowed)
        by_plot = defaultdict(list)
        for part in (item for item in found if isinstance(item, PartSummary)):
            by_plot[part.sensor, part.plot].append(part)
        whole = [item for item in found if isinstance(item, PlotSummaries)]
        whole += [plot_summaries.join_parts(self.plan, parts) for parts in by_plot.values()]
        contributions = [item for item in found if isinstance(item, PreviewContribution)]
        preview = preview_parts.make_preview(self.plan, contributions) if contributions else None
        return Measurement(self.plan, whole, preview)

    def traits(self) -> FlightTraits:
        return replace(flight_traits(self.plan, self.summaries or ()), preview=self.preview)

    def run_here(self, rasters: OpenRasters, progress: Progress) -> FlightTraits:
        """Run all the rounds in this process."""
        measurement, done = self, 0.0
        while tasks := measurement.tasks():
            end = done + 0.8 * (1 - done)
            running = each(tasks, within(progress, done, end))
            measurement = measurement.updated([task(rasters, of_task) for task, of_task in running])
            done = end
        return measurement.traits()

    def _first_tasks(self, number: int) -> list[Task]:
        plan, tasks = self.plan, list[Task]()
        for group in plan.sensors[number].groups:
            parts = _parts(plan, number, group.plots[0]) if len(group.plots) else []
            if len(parts) > 1:
                tasks += [partial(_measure_part, plan, number, group.plots[0], p) for p in parts]
            elif len(group.plots) or preview_parts.preview_extent(plan, number):
                tasks.append(partial(_measure_group, plan, number, group))
        return tasks

    def _to_scan(self, summaries: PlotSummaries) -> list[Window]:
        """The parts of a large plot that must be read again for its quantiles."""
        sought = summaries.search and summaries.search.sought
        return _parts(self.plan, summaries.sensor, summaries.plots[0]) if sought else []


def _parts(plan: FlightPlan, number: int, plot: int) -> list[Window]:
    return plot_groups.parts(Window(*plan.sensors[number].placed.windows[plot].tolist()))


def _measure_group(
    plan: FlightPlan,
    number: int,
    group: plot_groups.PlotGroup,
    rasters: OpenRasters,
    progress: Progress,
) -> list[PlotSummaries | PreviewContribution]:
    reader = SensorReader(plan, number, rasters)
    extent = preview_parts.preview_extent(plan, number)
    windows = reader.sensor.placed.windows[group.plots]
    # One decoding serves the plots and the figures, unless the cell is mostly other ground.
    cell = group.cell.within(extent.window) if extent else plot_groups.NOWHERE
    both = Window.around(np.vstack([windows, [cell]]))
    if cell.size and both.size * reader.sensor.pixel_bytes <= 1.5 * plot_groups.HELD_BYTES:
        reader.hold(both)
    else:
        reader.hold_around(windows)
    found: list[PlotSummaries | PreviewContribution] = []
    if len(group.plots):
        found.append(plot_summaries.summarise_plots(reader, group.plots, progress))
    if extent:
        found.append(preview_parts.read_contribution(reader, cell, group.plots))
    return found


def _measure_part(
    plan: FlightPlan,
    number: int,
    plot: int,
    window: Window,
    rasters: OpenRasters,
    progress: Progress,
) -> list[PartSummary]:
    reader = SensorReader(plan, number, rasters)
    return [plot_summaries.summarise_part(reader, int(plot), window, progress)]


def _scan_part(
    plan: FlightPlan,
    summaries: PlotSummaries,
    window: Window,
    rasters: OpenRasters,
    progress: Progress,
) -> list[Any]:
    reader = SensorReader(plan, summaries.sensor, rasters)
    return [plot_summaries.scan_part(reader, summaries, window, progress)]
