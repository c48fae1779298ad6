"""Go through plots' pixels for their statistics: many plots in a task, or a part of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from cropline.formats.rasters import Rasters
from cropline.methods.indices.catalogue import BANDS, Index
from cropline.methods.plots import census, regions, statistics
from cropline.methods.plots.narrowing import Scan, Search
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.statistics import Pixels, Summariser
from cropline.methods.plots.texture import Cooccurrences
from cropline.methods.texture.traits import texture_traits
from cropline.processes.plot_traits.inputs import HEIGHT, PlotTraitsInputs
from cropline.processes.plot_traits.pixels import Piece, Reader, each
from cropline.processes.plot_traits.planning import Plan
from cropline.processes.plot_traits.sensors import Sensor
from cropline.processes.steps import Context
from cropline.progress import Progress, silent, within

COUNTS = ("inside", "valid", "vegetation", "unjudged", "negative")


@dataclass(frozen=True)
class Tallies:
    """Of some plots, as one sensor saw them."""

    sensor: int
    plots: np.ndarray
    counts: np.ndarray  # (plots, COUNTS)
    descriptions: np.ndarray  # (plots, formulas, selections, numbers)
    texture: np.ndarray  # (plots, pairs and then the traits)
    warnings: set[str]
    search: Search | None = None  # for the quantiles of a plot that was measured in parts

    def narrowed(self, scans: Sequence[Scan]) -> "Tallies":
        assert self.search
        search = self.search.narrowed(scans)
        return replace(self, descriptions=search.description[None], search=search)


@dataclass(frozen=True)
class Part:
    """Of a plot, or of a band of its rows."""

    sensor: int
    plot: int
    counts: np.ndarray
    summary: Any  # a description or, for a large plot with few enough colours, their census
    pairs: np.ndarray | None  # co-occurrences
    warnings: set[str]


def sine_and_cosine(index: Index) -> tuple[str, str]:
    degrees = f"{index.name}*{360 / index.turn!r}"
    return f"sind({degrees})", f"sind({degrees} + 90)"


def summariser_for(sensor: Sensor, inputs: PlotTraitsInputs) -> Summariser:
    ranked = {}
    if "of_means" in inputs.statistics:
        ranked = {BANDS[band.role]: False for band in sensor.bands if band.role in BANDS}
    for index in sensor.indices:
        formulas = sine_and_cosine(index) if index.turn else (index.formula,)
        ranked |= dict.fromkeys(formulas, not (index.turn or index.share))
    shares = tuple(dict.fromkeys(quantiles(sensor, inputs).values()))
    return Summariser(tuple(ranked), tuple(ranked.values()), shares, sensor.bands, inputs.variant)


def quantiles(sensor: Sensor, inputs: PlotTraitsInputs) -> dict[str, float]:
    named = {"median": 0.5, "min": 0.0, "max": 1.0}
    percentiles = [*inputs.percentiles, *[95] * (HEIGHT in sensor.indices)]
    wanted = {name: share for name, share in named.items() if name in inputs.statistics}
    return wanted | {f"p{percentile:g}": percentile / 100 for percentile in percentiles}


def measure(
    plan: Plan, number: int, plots: np.ndarray, rasters: Rasters, context: Context
) -> Tallies:
    reader, rows = Reader(plan, number, rasters), []
    summariser = summariser_for(reader.sensor, plan.job.inputs)
    reader.hold_around(reader.sensor.placed.windows[plots])
    for plot, progress in each(plots.tolist(), context.progress):
        window = reader.window_of(plot)
        part = _go_through(reader, summariser, plot, window, within(progress, 0, 0.5))
        found = part.summary
        if window.size > regions.LARGE_PIXELS:
            again = reader.passes([plot], within(progress, 0.5, 1))
            found = _search(plan, [part]).settled(again)
        rows.append((part.counts, found, _texture([part])))
    counts, descriptions, texture = map(np.array, zip(*rows, strict=True))
    return Tallies(number, plots, counts, descriptions, texture, reader.warnings)


def measure_part(
    plan: Plan, number: int, plot: int, window: Window, rasters: Rasters, context: Context
) -> Part:
    reader = Reader(plan, number, rasters)
    summariser = summariser_for(reader.sensor, plan.job.inputs)
    return _go_through(reader, summariser, plot, window, context.progress)


def joined(plan: Plan, parts: Sequence[Part]) -> Tallies:
    """Of the one plot that these are all the parts of."""
    search, counts = _search(plan, parts), np.sum([part.counts for part in parts], axis=0)
    warnings = {warning for part in parts for warning in part.warnings}
    rows = (np.array([row]) for row in (parts[0].plot, counts, search.description, _texture(parts)))
    plots, counts, descriptions, texture = rows
    return Tallies(parts[0].sensor, plots, counts, descriptions, texture, warnings, search)


def scan_part(
    plan: Plan, tallies: Tallies, window: Window, rasters: Rasters, context: Context
) -> Scan:
    """A further pass over one part of a plot whose quantiles are still sought."""
    assert tallies.search
    reader, plot = Reader(plan, tallies.sensor, rasters), int(tallies.plots[0])
    pieces = (reader.pixels(piece)[0] for piece in reader.pieces(plot, context.progress, window))
    return tallies.search.scan(pieces, len(regions.parts(reader.window_of(plot))))


def _go_through(
    reader: Reader, summariser: Summariser, plot: int, window: Window, progress: Progress
) -> Part:
    sensor, whole = reader.sensor, reader.window_of(plot)
    parameters, counts = reader.plan.parameters_of(plot), np.zeros(len(COUNTS), int)
    counted = whole.size > regions.LARGE_PIXELS and census.countable(sensor.bands)
    counter = census.ColourCounter(sensor.bands) if counted else None
    pairs = None
    if sensor.texture:
        pairs = Cooccurrences(*sensor.texture[1:], reader.plan.job.inputs.texture_levels)
        above = window._replace(top=window.top - 1, bottom=window.top).within(whole)
        for piece in reader.pieces(plot, silent, above):
            pairs.start_below(_textured(reader, piece, reader.pixels(piece)[0], parameters))
    merged: Any = None
    for piece in reader.pieces(plot, progress, window):
        pixels, unjudged = reader.pixels(piece)
        inside, negative = np.count_nonzero(piece.inside), _negatives(sensor, piece)
        counts += inside, pixels.ends[0], pixels.ends[-1], unjudged, negative
        if counter:
            counter.add(pixels)
        else:
            described = summariser.describe(pixels, parameters)
            merged = described if merged is None else statistics.merge(merged, described)
        if pairs:
            pairs.add(_textured(reader, piece, pixels, parameters))
    summary, matrices = counter.census() if counter else merged, pairs.counts if pairs else None
    return Part(reader.number, plot, counts, summary, matrices, reader.warnings)


def _search(plan: Plan, parts: Sequence[Part]) -> Search:
    sensor, parameters = plan.sensors[parts[0].sensor], plan.parameters_of(parts[0].plot)
    summariser, summaries = summariser_for(sensor, plan.job.inputs), [p.summary for p in parts]
    if not census.countable(sensor.bands):
        return Search.begin(summariser, parameters, reduce(statistics.merge, summaries))
    colours = reduce(census.merge, summaries)
    exact = census.describe(colours, summariser, len(sensor.selections), parameters)
    return Search(summariser, parameters, exact, sought={})


def _textured(
    reader: Reader, piece: Piece, pixels: Pixels, parameters: Mapping[str, float]
) -> np.ndarray:
    assert reader.sensor.texture
    only_plants = reader.plan.job.inputs.texture_pixels == "vegetation"
    picks = pixels.picks[: pixels.ends[-1 if only_plants else 0]]
    values = reader.values(reader.sensor.texture[0], piece.patch, picks, parameters)
    return piece.patch.spread(picks, values)


def _texture(parts: Sequence[Part]) -> np.ndarray:
    matrices = [part.pairs for part in parts if part.pairs is not None]
    if not matrices:
        return np.empty(0)
    pairs = np.sum(matrices, axis=0)
    return np.r_[pairs.sum(), texture_traits(pairs)]


def _negatives(sensor: Sensor, piece: Piece) -> int:
    """The pixels with a reflectance below 0 in some band."""
    below = np.zeros(1, bool)
    for band, stored in zip(sensor.bands, piece.patch.stored, strict=True):
        if sensor.counts_negatives and band.role in BANDS and (band.offset < 0 or not band.levels):
            below = below | (stored < -band.offset / band.scale)
    return int(np.count_nonzero(below[piece.picks])) if below.any() else 0
