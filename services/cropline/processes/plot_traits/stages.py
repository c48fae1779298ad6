"""The stages of measuring one flight: the tasks of each, and what is kept of their results."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from cropline.formats.rasters import Rasters
from cropline.methods.plots import regions
from cropline.methods.plots.narrowing import Scan
from cropline.methods.plots.previews import Preview
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.thermal import check_limits
from cropline.processes.plot_traits import exports, measuring, previewing, stress, surveying
from cropline.processes.plot_traits.describing import flight_traits
from cropline.processes.plot_traits.measuring import Part, Tallies
from cropline.processes.plot_traits.pixels import Patch
from cropline.processes.plot_traits.planning import Plan
from cropline.processes.plot_traits.traits import Traits
from cropline.processes.steps import Context

MEASURED = 0.92  # the job's progress once only the figures are left

Task = Callable[[Rasters, Context], Any]


@dataclass(frozen=True)
class Underway:
    plan: Plan
    sketch: Patch | None = None
    tallies: Sequence[Tallies] = ()
    files: Sequence[exports.KeptFile] = ()
    preview: Preview | None = None

    def finished(self) -> Traits:
        traits = flight_traits(self.plan, self.tallies)
        return replace(traits, files=self.files, preview=self.preview)


@dataclass(frozen=True)
class Stage:
    message: str
    share: float  # of the progress that is left
    tasks: Callable[[Underway, Context], list[Task]]
    gather: Callable[[Underway, list[Any]], Underway]  # called only if there were tasks
    repeated: bool = False  # for as long as it has tasks

    def end(self, done: float) -> float:
        """The progress after one round of it."""
        return done + self.share * (MEASURED - done)


def _survey_tasks(flight: Underway, context: Context) -> list[Task]:
    return [partial(surveying.survey, flight.plan, *area) for area in surveying.areas(flight.plan)]


def _surveyed(flight: Underway, surveys: list[surveying.Survey]) -> Underway:
    plan = surveying.with_thresholds(flight.plan, surveys)
    return Underway(plan, surveying.whole_sketch(plan, surveys))


def _limit_tasks(flight: Underway, context: Context) -> list[Task]:
    plan = flight.plan
    return [partial(stress.wet_and_dry, plan)] if plan.job.inputs.cwsi and plan.able("T") else []


def _with_limits(flight: Underway, found: list[tuple[np.ndarray, np.ndarray]]) -> Underway:
    plan, (wet, dry) = flight.plan, found[0]
    warnings = (*plan.warnings, *check_limits(wet, dry, f"'{plan.flight.name}'"))
    parameters = {**plan.parameters, "Twet": wet, "Tdry": dry}
    return replace(flight, plan=replace(plan, parameters=parameters, warnings=warnings))


def _measuring_tasks(flight: Underway, context: Context) -> list[Task]:
    plan, inputs, tasks = flight.plan, flight.plan.job.inputs, list[Task]()
    for number, sensor in enumerate(plan.sensors):
        if inputs.save_rasters and context.wants("rasters"):
            tasks.append(partial(exports.write_rasters, plan, number))
        for plots in regions.groups(sensor.placed.windows, sensor.pixel_bytes, sensor.tiled):
            plot = int(plots[0])
            if len(parts := _parts(plan, number, plot)) > 1:
                tasks += (partial(measuring.measure_part, plan, number, plot, p) for p in parts)
            else:
                tasks.append(partial(measuring.measure, plan, number, plots))
            if inputs.save_cutouts and context.wants("cutouts"):
                tasks.append(partial(exports.write_cutouts, plan, number, plots))
    if flight.sketch:
        tasks.append(partial(previewing.make_preview, plan, flight.sketch))
    return tasks


def _measured(flight: Underway, results: list[Any]) -> Underway:
    by_plot = defaultdict(list)
    for part in results:
        if isinstance(part, Part):
            by_plot[part.sensor, part.plot].append(part)
    tallies = [result for result in results if isinstance(result, Tallies)]
    tallies += (measuring.joined(flight.plan, parts) for parts in by_plot.values())
    files = [kept for result in results if isinstance(result, list) for kept in result]
    preview = next((result for result in results if isinstance(result, Preview)), None)
    return Underway(flight.plan, None, tallies, files, preview)


def _narrowing_tasks(flight: Underway, context: Context) -> list[Task]:
    return [
        partial(measuring.scan_part, flight.plan, tallies, part)
        for tallies in flight.tallies
        for part in _to_scan(flight.plan, tallies)
    ]


def _narrowed(flight: Underway, scans: list[Scan]) -> Underway:
    left = iter(scans)
    own = (list(islice(left, len(_to_scan(flight.plan, t)))) for t in flight.tallies)
    tallies = [
        t.narrowed(found) if found else t for t, found in zip(flight.tallies, own, strict=True)
    ]
    return replace(flight, tallies=tallies)


def _to_scan(plan: Plan, tallies: Tallies) -> list[Window]:
    sought = tallies.search and tallies.search.sought
    return _parts(plan, tallies.sensor, tallies.plots[0]) if sought else []


def _parts(plan: Plan, sensor: int, plot: int) -> list[Window]:
    return regions.parts(Window(*plan.sensors[sensor].placed.windows[plot].tolist()))


STAGES = (
    Stage("Looking over the flights", 0.3, _survey_tasks, _surveyed),
    Stage("Finding the wet and dry temperatures", 0.1, _limit_tasks, _with_limits),
    Stage("Measuring plots", 0.85, _measuring_tasks, _measured),
    Stage("Finding the medians of large plots", 0.5, _narrowing_tasks, _narrowed, repeated=True),
)
