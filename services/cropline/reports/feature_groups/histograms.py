"""The errors of all subsets, of those retained, and of those that hold the core."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from cropline.reports.figures import INK, MISSING, PALETTE, WIDTH, picture

RETAINED, CORE = PALETTE[0], PALETTE[1]
MARKS = ((PALETTE[2], "-"), (PALETTE[5], "--"))


@picture
def all_errors(bins: pl.DataFrame, slices: pl.DataFrame, axis: str, complete: bool) -> Figure:
    figure, axes = _canvas(axis, "Subsets" if complete else "Subsets (estimated from a sample)")
    counts, edges = _steps(bins, "all", "count")
    axes.stairs(counts, edges, fill=True, color=MISSING, label="All")
    limits = dict(slices.select("slice", "rmse_limit").iter_rows())
    cut = edges if limits[100] >= edges[-1] else np.minimum(edges, limits[100])
    label = f"Retained: up to {limits[100]:.4g}"
    axes.stairs(counts, cut, fill=True, color=RETAINED, label=label)
    for percent, measure, line in ((10, "M1", "--"), (1, "M2", ":")):
        label = f"{percent}% slice, for {measure}: up to {limits[percent]:.4g}"
        axes.axvline(limits[percent], color=INK, linestyle=line, linewidth=1.2, label=label)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.7g}"))
    return _with_legend(figure)


@picture
def core_errors(bins: pl.DataFrame, axis: str) -> Figure:
    figure, axes = _canvas(axis, "Share of the subsets")
    _shares(axes, bins, "retained", "All retained", fill=True, color=RETAINED, alpha=0.45)
    _shares(axes, bins, "core", "Holding the core", color=CORE, linewidth=2)
    return _with_legend(figure)


@picture
def group_errors(bins: pl.DataFrame, marks: Mapping[str, float | None], axis: str) -> Figure:
    figure, axes = _canvas(axis, "Share of the subsets")
    used = bins.filter(pl.col("count") > 0, subsets="core")
    if used.height:  # the core's subsets often fill only a few of the shared bins
        bins = bins.filter(pl.col("rmse_from").is_between(*used["rmse_from"][[0, -1]]))
        _shares(axes, bins, "core", "Retained, holding the core", fill=True, color=CORE, alpha=0.6)
    else:
        label = "None holds the core; all retained"
        _shares(axes, bins, "retained", label, fill=True, color=RETAINED, alpha=0.45)
    for (name, rmse), (colour, line) in zip(marks.items(), MARKS, strict=True):
        if rmse is None:
            axes.plot([], [], " ", label=f"{name}: not among the scored subsets")
        else:
            axes.axvline(
                rmse, color=colour, linestyle=line, linewidth=2, label=f"{name}: {rmse:.4g}"
            )
    return _with_legend(figure)


def _canvas(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH, 3.2))
    return figure, figure.add_axes((0.09, 0.16, 0.89, 0.72), xlabel=across, ylabel=up)


def _steps(bins: pl.DataFrame, subsets: str, height: str) -> tuple[np.ndarray, np.ndarray]:
    own = bins.filter(subsets=subsets)
    return own[height].to_numpy(), np.r_[own["rmse_from"], own["rmse_to"][-1]]


def _shares(axes: Axes, bins: pl.DataFrame, subsets: str, label: str, **style: Any) -> None:
    count = bins.filter(subsets=subsets)["count"].sum()
    axes.stairs(*_steps(bins, subsets, "share"), label=f"{label} ({count:,.0f})", **style)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _with_legend(figure: Figure) -> Figure:
    figure.legend(loc="upper left", bbox_to_anchor=(0.05, 1), ncols=4, columnspacing=1.2)
    return figure
