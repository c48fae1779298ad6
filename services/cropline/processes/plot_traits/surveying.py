"""The first pass over a flight. One decoding serves the vegetation threshold and the figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cropline.formats.rasters import Rasters
from cropline.methods.plots import regions
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.vegetation import BINS
from cropline.processes.plot_traits import previewing
from cropline.processes.plot_traits.pixels import Patch, Reader, each, stacked
from cropline.processes.plot_traits.planning import Plan
from cropline.processes.steps import Context
from cropline.progress import Progress

STRIPS_IN_A_TASK = 4


@dataclass(frozen=True)
class Survey:
    sensor: int
    histogram: np.ndarray
    sketch: list[Patch]


def areas(plan: Plan) -> Iterator[tuple[int, Window]]:
    """The sensor and the band of rows of each task."""
    for number, sensor in enumerate(plan.sensors):
        frame = _frame(plan, number)
        if frame or (sensor.rule and sensor.rule.span):
            pixels = STRIPS_IN_A_TASK * regions.HELD_BYTES // sensor.pixel_bytes
            yield from ((number, a) for a in (frame[0] if frame else sensor.trial).strips(pixels))


def survey(plan: Plan, number: int, area: Window, rasters: Rasters, context: Context) -> Survey:
    reader, frame = Reader(plan, number, rasters), _frame(plan, number)
    sensor, counts, patches = reader.sensor, np.zeros(BINS, int), list[Patch]()
    strips = list(area.strips(regions.HELD_BYTES // sensor.pixel_bytes))
    for strip, progress in each(strips, context.progress):
        if frame:
            if not all(layer.header.overviews for layer in sensor.layers):
                reader.hold(strip)
            patches += (
                previewing.packed(p, sensor) for p in previewing.sketch(reader, strip, *frame)
            )
        if sensor.rule and sensor.rule.span:
            counts += _histogram(reader, strip, progress)
    return Survey(number, counts, patches)


def with_thresholds(plan: Plan, surveys: Sequence[Survey]) -> Plan:
    totals = np.zeros((len(plan.sensors), BINS), int)
    for part in surveys:
        totals[part.sensor] += part.histogram
    sensors = [
        replace(sensor, rule=sensor.rule.fitted(counts))
        if sensor.rule and sensor.rule.span
        else sensor
        for sensor, counts in zip(plan.sensors, totals, strict=True)
    ]
    return replace(plan, sensors=tuple(sensors))


def whole_sketch(plan: Plan, surveys: Sequence[Survey]) -> Patch | None:
    frame = _frame(plan, previewing.shown_index(plan)[0])
    return frame and stacked([patch for part in surveys for patch in part.sketch], frame[0])


def _frame(plan: Plan, number: int) -> tuple[Window, int] | None:
    shown = plan.flight.name in plan.job.pictured and number == previewing.shown_index(plan)[0]
    return previewing.frame(plan, plan.sensors[number]) if shown else None


def _histogram(reader: Reader, strip: Window, progress: Progress) -> np.ndarray:
    rule, counts = reader.sensor.rule, np.zeros(BINS, int)
    assert rule
    windows = regions.clipped(reader.sensor.placed.windows, strip)
    plots = np.flatnonzero(regions.sizes(windows))
    if len(plots):
        reader.hold_around(windows[plots])
    for plot, of_plot in each(plots.tolist(), progress):
        for piece in reader.pieces(plot, of_plot, Window(*windows[plot].tolist())):
            counts += rule.histogram(reader.values(rule.needs, piece.patch, piece.picks))
    return counts
