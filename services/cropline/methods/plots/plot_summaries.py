"""Summarise plots' pixels: many whole plots in one task, or a part of a very large one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from cropline.methods.indices.catalogue import BANDS, Index
from cropline.methods.plots import colour_histogram, plot_groups, statistics
from cropline.methods.plots.cover import UNKNOWN
from cropline.methods.plots.options import HEIGHT, PlotOptions
from cropline.methods.plots.planning import FlightPlan
from cropline.methods.plots.rasters import Window
from cropline.methods.plots.sensor_reader import PlotPiece, SensorReader
from cropline.methods.plots.sensors import Sensor
from cropline.methods.plots.statistics import Summariser
from cropline.methods.plots.streaming_quantiles import QuantileSearch, Scan
from cropline.methods.plots.texture import Cooccurrences
from cropline.methods.soil.rule import BROWN, GREEN, OVEREXPOSED, SENESCENT
from cropline.methods.texture.traits import texture_traits
from cropline.progress import Progress, each, silent, within

CLASSES = {
    "vegetation": GREEN,
    "senescent": SENESCENT,
    "brown": BROWN,
    "overexposed": OVEREXPOSED,
    "unjudged": UNKNOWN,
}
COUNTS = ("inside", "valid", "negative", *CLASSES)


@dataclass(frozen=True)
class PlotSummaries:
    """The counts, statistics and texture of some plots, as one sensor saw them."""

    sensor: int
    plots: np.ndarray
    counts: np.ndarray  # (plots, COUNTS)
    descriptions: np.ndarray  # (plots, formulas, selections, numbers)
    texture: np.ndarray  # (plots, pairs and then the traits)
    warnings: set[str]
    search: QuantileSearch | None = None  # for the quantiles of a plot that was measured in parts

    def narrowed(self, scans: Sequence[Scan]) -> "PlotSummaries":
        assert self.search
        search = self.search.narrowed(scans)
        return replace(self, descriptions=search.description[None], search=search)


@dataclass(frozen=True)
class PartSummary:
    """What one pass found in a plot, or in a band of its rows."""

    sensor: int
    plot: int
    counts: np.ndarray
    summary: Any  # a description or, for a large plot with few enough colours, their histogram
    pairs: np.ndarray | None  # co-occurrences
    warnings: set[str]


def sine_and_cosine(index: Index) -> tuple[str, str]:
    """The two formulas from whose means an angle's circular statistics follow."""
    degrees = f"{index.name}*{360 / index.period!r}"
    return f"sind({degrees})", f"sind({degrees} + 90)"


def summariser_for(sensor: Sensor, options: PlotOptions) -> Summariser:
    wants_quantiles = {}
    if "of_means" in options.statistics:
        wants_quantiles = {BANDS[band.role]: False for band in sensor.bands if band.role in BANDS}
    for index in sensor.indices:
        formulas = sine_and_cosine(index) if index.period else (index.formula,)
        wants_quantiles |= dict.fromkeys(formulas, not (index.period or index.is_share))
    probabilities = tuple(dict.fromkeys(quantiles(sensor, options).values()))
    return Summariser(
        tuple(wants_quantiles),
        tuple(wants_quantiles.values()),
        probabilities,
        sensor.bands,
        options.variant,
    )


def quantiles(sensor: Sensor, options: PlotOptions) -> dict[str, float]:
    """The quantiles to compute, by the names that their columns end in."""
    named = {"median": 0.5, "min": 0.0, "max": 1.0}
    percentiles = list(options.percentiles)
    if HEIGHT in sensor.indices:
        percentiles.append(95)  # the canopy's height
    wanted = {
        name: probability for name, probability in named.items() if name in options.statistics
    }
    return wanted | {f"p{percentile:g}": percentile / 100 for percentile in percentiles}


def summarise_plots(reader: SensorReader, plots: np.ndarray, progress: Progress) -> PlotSummaries:
    summariser, rows = summariser_for(reader.sensor, reader.plan.setup.options), []
    for plot, of_plot in each(plots.tolist(), progress):
        window = reader.window_of(plot)
        part = _summarise_window(reader, summariser, plot, window, within(of_plot, 0, 0.5))
        found = part.summary
        if window.size > plot_groups.LARGE_PIXELS:
            again = reader.passes([plot], within(of_plot, 0.5, 1))
            found = _quantile_search(reader.plan, [part]).settled(again)
        rows.append((part.counts, found, _texture([part])))
    counts, descriptions, texture = map(np.array, zip(*rows, strict=True))
    return PlotSummaries(reader.number, plots, counts, descriptions, texture, reader.warnings)


def summarise_part(
    reader: SensorReader, plot: int, window: Window, progress: Progress
) -> PartSummary:
    summariser = summariser_for(reader.sensor, reader.plan.setup.options)
    return _summarise_window(reader, summariser, plot, window, progress)


def join_parts(plan: FlightPlan, parts: Sequence[PartSummary]) -> PlotSummaries:
    """Join all the parts of one large plot."""
    search, counts = _quantile_search(plan, parts), np.sum([part.counts for part in parts], axis=0)
    warnings = {warning for part in parts for warning in part.warnings}
    return PlotSummaries(
        sensor=parts[0].sensor,
        plots=np.array([parts[0].plot]),
        counts=counts[None],
        descriptions=search.description[None],
        texture=_texture(parts)[None],
        warnings=warnings,
        search=search,
    )


def scan_part(
    reader: SensorReader, summaries: PlotSummaries, window: Window, progress: Progress
) -> Scan:
    """A further pass over one part of a plot whose quantiles are still sought."""
    assert summaries.search
    plot = int(summaries.plots[0])
    pieces = (piece.pixels for piece in reader.pieces(plot, progress, window))
    return summaries.search.scan(pieces, len(plot_groups.parts(reader.window_of(plot))))


def _summarise_window(
    reader: SensorReader, summariser: Summariser, plot: int, window: Window, progress: Progress
) -> PartSummary:
    sensor, whole = reader.sensor, reader.window_of(plot)
    parameters, counts = reader.plan.parameters_of(plot), np.zeros(len(COUNTS), int)
    by_colour = whole.size > plot_groups.LARGE_PIXELS and colour_histogram.countable(sensor.bands)
    counter = colour_histogram.ColourCounter(sensor.bands) if by_colour else None
    pairs = None
    if sensor.texture:
        levels = reader.plan.setup.options.texture_levels
        pairs = Cooccurrences(sensor.texture.low, sensor.texture.high, levels)
        above = window._replace(top=window.top - 1, bottom=window.top).within(whole)
        for piece in reader.pieces(plot, silent, above):
            pairs.start_below(_texture_image(reader, piece, parameters))
    merged: Any = None
    for piece in reader.pieces(plot, progress, window):
        pixels = piece.pixels
        counts += _counts(sensor, piece)
        if counter:
            counter.add(pixels)
        else:
            described = summariser.describe(pixels, parameters)
            merged = described if merged is None else statistics.merge(merged, described)
        if pairs:
            pairs.add(_texture_image(reader, piece, parameters))
    summary = counter.histogram() if counter else merged
    matrices = pairs.counts if pairs else None
    return PartSummary(reader.number, plot, counts, summary, matrices, reader.warnings)


def _quantile_search(plan: FlightPlan, parts: Sequence[PartSummary]) -> QuantileSearch:
    sensor, parameters = plan.sensors[parts[0].sensor], plan.parameters_of(parts[0].plot)
    summariser, summaries = summariser_for(sensor, plan.setup.options), [p.summary for p in parts]
    if not colour_histogram.countable(sensor.bands):
        return QuantileSearch.begin(summariser, parameters, reduce(statistics.merge, summaries))
    colours = reduce(colour_histogram.merge, summaries)
    exact = colour_histogram.describe(colours, summariser, len(sensor.selections), parameters)
    return QuantileSearch(summariser, parameters, exact, sought={})


def _counts(sensor: Sensor, piece: PlotPiece) -> list[int]:
    """In the order of COUNTS."""
    inside, valid = int(np.count_nonzero(piece.inside)), int(np.count_nonzero(piece.counted))
    classes = np.empty(0) if piece.classes is None else piece.classes
    by_class = [int(np.count_nonzero(classes == code)) for code in CLASSES.values()]
    return [inside, valid, _negatives(sensor, piece), *by_class]


def _texture_image(
    reader: SensorReader, piece: PlotPiece, parameters: Mapping[str, float]
) -> np.ndarray:
    assert reader.sensor.texture
    only_plants = reader.plan.setup.options.texture_pixels == "vegetation"
    selected = np.asarray(piece.classes == GREEN) if only_plants else piece.counted
    values = reader.image(reader.sensor.texture.formula, piece.patch, parameters)
    values[~selected.reshape(values.shape)] = np.nan
    return values


def _texture(parts: Sequence[PartSummary]) -> np.ndarray:
    matrices = [part.pairs for part in parts if part.pairs is not None]
    if not matrices:
        return np.empty(0)
    pairs = np.sum(matrices, axis=0)
    return np.r_[pairs.sum(), texture_traits(pairs)]


def _negatives(sensor: Sensor, piece: PlotPiece) -> int:
    """The pixels with a reflectance below 0 in some band."""
    below = np.zeros(1, bool)
    for band, stored in zip(sensor.bands, piece.patch.stored, strict=True):
        if sensor.counts_negatives and band.role in BANDS and (band.offset < 0 or not band.levels):
            zero = -band.offset / band.scale
            if not stored.min() >= zero:
                below = below | (stored < zero)
    return int(np.count_nonzero(below & piece.counted)) if below.any() else 0
