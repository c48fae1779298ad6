"""Figures with a mark for each genotype."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cropline.methods.trials.ranking import NORMAL_95
from cropline.reports.figures import PALETTE, SMALL, picture, shorten
from cropline.reports.trials.panels import GREY, MANY_POINTS, name_points, panels

MOST_RANKED, MOST_CHECKS = 25, 6
NAMED = 5
MOST_CURVES = 300


class RankedGenotypes(NamedTuple):
    """Genotypes, the best first."""

    title: str
    names: list[str]
    means: np.ndarray
    errors: np.ndarray
    is_check: np.ndarray


class Scatter(NamedTuple):
    title: str
    x: np.ndarray
    y: np.ndarray


class GrowthCurves(NamedTuple):
    """One trait's curves, the best genotype first."""

    title: str
    names: list[str]
    days: np.ndarray
    means: np.ndarray  # (genotypes, days)
    grid: np.ndarray
    curves: np.ndarray  # (genotypes, grid)


@picture
def ranking(traits: Sequence[RankedGenotypes]) -> Figure:
    """The best of many genotypes, and any checks below them."""
    shown = [
        np.union1d(np.arange(len(t.names))[:MOST_RANKED], np.flatnonzero(t.is_check)[:MOST_CHECKS])
        for t in traits
    ]
    height = max(0.16 * max(map(len, shown)), 1.2)
    figure, every = panels([trait.title for trait in traits], height, left=1.45)
    for axes, trait, places in zip(every, traits, shown, strict=True):
        rows, means = np.arange(len(places)), trait.means[places]
        margins = NORMAL_95 * trait.errors[places]
        inks = np.where(trait.is_check[places], PALETTE[1], PALETTE[0])
        axes.axvline(trait.means.mean(), color=GREY, linewidth=0.8, linestyle="--")
        axes.hlines(rows, means - margins, means + margins, list(inks), linewidth=1.2)
        axes.scatter(means, rows, 12, list(inks), zorder=3)
        axes.set(yticks=[], ylim=(len(rows) - 0.4, -0.6))
        axes.set_xlabel(f"Dashed: the mean of all {len(trait.names):,}", size=SMALL)
        for row, place in enumerate(places):
            label, beside = shorten(trait.names[place], 16), axes.get_yaxis_transform()
            axes.text(-0.02, row, label, transform=beside, ha="right", va="center", size=SMALL)
    return figure


@picture
def scatters(
    point_sets: Sequence[Scatter], x_label: str, y_label: str, *, diagonal: bool
) -> Figure:
    """With the 1:1 line, or else the line of least squares."""
    figure, every = panels([points.title for points in point_sets])
    for axes, (_, x, y) in zip(every, point_sets, strict=True):
        x, y = np.array([x, y])[:, np.isfinite(x + y)]
        axes.scatter(x, y, 12, alpha=0.7, linewidths=0, rasterized=len(x) > MANY_POINTS)
        ends = np.array([x.min(), x.max()])
        line = ends if diagonal else np.polynomial.Polynomial.fit(x, y, 1)(ends)
        axes.plot(ends, line, color=GREY, linewidth=0.8, linestyle="--")
        axes.set(xlabel=x_label, ylabel=shorten(y_label, 32))
    return figure


@picture
def stress(
    point_sets: Sequence[Scatter], leaders: Sequence[dict[int, str]], control: str
) -> Figure:
    """`leaders` names some points of each set."""
    figure, every = panels([points.title for points in point_sets], height=3.6, across=2)
    for axes, (_, x, y), named in zip(every, point_sets, leaders, strict=True):
        axes.scatter(x, y, 14, alpha=0.6, linewidths=0, rasterized=len(x) > MANY_POINTS)
        axes.scatter(x[list(named)], y[list(named)], 22, PALETTE[1])
        axes.axvline(x.mean(), color=GREY, linewidth=0.6)
        axes.axhline(y.mean(), color=GREY, linewidth=0.6)
        ends = [x.min(), x.max()]
        axes.plot(ends, ends, color=GREY, linewidth=0.8, linestyle="--")
        axes.set(xlabel=f"Under '{shorten(control, 30)}'", ylabel="Under the stress")
        name_points(axes, [(x[n], y[n]) for n in named], list(named.values()))
    return figure


@picture
def growth(traits: Sequence[GrowthCurves]) -> Figure:
    figure, every = panels([trait.title for trait in traits], height=2.6, across=2)
    for axes, trait in zip(every, traits, strict=True):
        some = trait.curves[:: len(trait.curves) // MOST_CURVES + 1]
        lines = [np.column_stack([trait.grid, curve]) for curve in some]
        axes.add_collection(
            LineCollection(lines, colors="#C8C8C8", linewidths=0.6, rasterized=True)
        )
        for n, name in enumerate(trait.names[:NAMED]):
            axes.plot(trait.grid, trait.curves[n], color=PALETTE[n], label=f" {shorten(name, 16)}")
            axes.plot(trait.days, trait.means[n], "o", color=PALETTE[n], markersize=3)
        axes.legend(fontsize=SMALL, handlelength=1, labelspacing=0.2)
        axes.set_xlabel("Day")
    return figure
