"""Plot traits over time, and against a trait measured on the ground."""

import datetime
import math
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import dates
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cropline.methods.plots.seasons import correlations
from cropline.reports.figures import BASE, INK, PALETTE, WIDTH, colours, picture, shorten
from cropline.reports.plots.words import in_words

MOST_NAMED = 12
MOST_LINES = 1000


@picture
def time_course_figure(
    flown: Sequence[datetime.date],
    traits: Mapping[str, np.ndarray],
    group: str,
    labels: np.ndarray | None,
) -> Figure:
    """Each trait is (flights, plots). With `labels`, a line is the mean of a group of plots."""
    figure, all_days = Figure(figsize=(WIDTH, 4.5)), dates.date2num(flown)
    names = [] if labels is None else list(dict.fromkeys(labels))
    named = 0 < len(names) <= MOST_NAMED
    figure.subplots_adjust(
        left=0.06, right=0.79 if named else 0.97, bottom=0.18, top=0.89, wspace=0.25
    )
    panels = figure.subplots(1, len(traits), squeeze=False)[0]
    for axes, (trait, values) in zip(panels, traits.items(), strict=True):
        measured = ~np.isnan(values).all(axis=1)  # a thermal flight must not cut the cover's lines
        days, values = all_days[measured], values[measured]
        lines = (
            np.array([_mean(values[:, labels == name]) for name in names]) if names else values.T
        )
        if named:
            for line, name, colour in zip(lines, names, colours(len(names)), strict=True):
                axes.plot(
                    days, line, "o-", color=colour, markersize=3, label=" " + shorten(name, 22)
                )
        else:
            lines = lines[~np.isnan(lines).all(axis=1)]
            lines = lines[:: math.ceil(len(lines) / MOST_LINES)]
            points = np.stack(np.broadcast_arrays(days, lines), axis=-1)
            alpha = float(np.clip(12 / len(lines), 0.05, 0.6))
            each = f"each {shorten(group, 22)}"
            axes.add_collection(
                LineCollection(
                    list(points), color=PALETTE[0], linewidth=0.9, alpha=alpha, label=each
                )
            )
            axes.plot(days, _mean(values), "o-", color=INK, markersize=4, label="mean")
        ticks = np.unique(
            np.linspace(all_days[0], all_days[-1], 5 if len(traits) < 3 else 3).round()
        )
        if len(days) <= len(ticks) and np.diff(days).min(initial=np.inf) > np.ptp(all_days) / 8:
            ticks = days
        form = "%d %b" if flown[0].year == flown[-1].year else "%d %b\n%Y"
        axes.set_xticks(ticks, [day.strftime(form) for day in dates.num2date(ticks)])
        letters = (85 if named else 105) // len(traits)
        axes.set_title(textwrap.fill(shorten(in_words(trait), 2 * letters - 8), letters))
    if named:
        panels[-1].legend(
            title=shorten(group, 22), loc="upper left", bbox_to_anchor=(1, 1), handlelength=1.2
        )
    else:
        figure.legend(*panels[-1].get_legend_handles_labels(), loc="lower center", ncols=2)
    return figure


@picture
def field_trait_figure(
    column: str, trait: str, flights: Mapping[str, tuple[np.ndarray, np.ndarray]]
) -> Figure:
    columns = min(len(flights), 4)
    rows = math.ceil(len(flights) / columns)
    height = 3.2 * rows + (1.2 if columns < 3 else 0.2)
    figure = Figure(figsize=(WIDTH, height))
    side = 0.28 if columns == 1 else 0
    figure.subplots_adjust(
        0.07 + side, 0.55 / height, 0.98 - side, 1 - 0.5 / height, wspace=0.25, hspace=0.52
    )
    for n, (flight, (x, y)) in enumerate(flights.items()):
        axes = figure.add_subplot(rows, columns, n + 1)
        (count,), (r,) = correlations(x[:, None], y)
        axes.scatter(x, y, s=12, alpha=0.7, linewidths=0, rasterized=len(x) > MOST_LINES)
        strength = "" if np.isnan(r) else f", r = {r:.2f}"
        axes.set_title(f"{shorten(flight, 24)}\nn = {count:,}{strength}", size=BASE)
        axes.set(
            xlabel=shorten(in_words(column), 30), ylabel="" if n % columns else shorten(trait, 34)
        )
        axes.locator_params(nbins=4)
    return figure


def _mean(values: np.ndarray) -> np.ndarray:
    known = np.count_nonzero(~np.isnan(values), axis=1)
    return np.nansum(values, axis=1) / np.where(known, known, np.nan)
