"""Figures of growth stages: how they are recognised, where they lie, and their levels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cropline.methods.growth.model import Levels
from cropline.methods.growth.names import CLASSIFIERS
from cropline.reports.figures import (
    INK,
    MISSING,
    PALETTE,
    SEQUENTIAL,
    SMALL,
    WIDTH,
    picture,
    shorten,
)

MOST_POINTS = 5000
MOST_LABELLED = 15  # stages whose cells still have room for a number
LETTERS = 20
CLASSIFIER_WORDS = {
    "net": "Neural\nnetwork",
    "svm": "Support\nvectors",
    "knn": "Nearest\nneighbours",
    "tree": "Decision\ntree",
}


@dataclass(frozen=True)
class StageColours:
    """Each row's stage, for colouring points."""

    codes: np.ndarray
    names: Sequence[str]

    @property
    def colours(self) -> np.ndarray:
        if len(self.names) <= len(PALETTE):
            return to_rgba_array(PALETTE[: len(self.names)])
        return colormaps[SEQUENTIAL](np.linspace(0, 1, len(self.names)))  # stages have an order

    def scatter(self, axes: Axes, *coordinates: np.ndarray, **options: object) -> None:
        # Shuffled, so that no stage hides the others by being drawn last.
        shown = np.random.default_rng(0).permutation(len(self.codes))[:MOST_POINTS]
        options |= {"c": self.colours[self.codes[shown]], "s": 22 if len(shown) < 300 else 9}
        axes.scatter(*(c[shown] for c in coordinates), alpha=0.7, lw=0, rasterized=True, **options)  # type: ignore[arg-type]

    def legend(self, figure: Figure) -> None:
        """In the figure's bottom half inch. Of many stages, evenly spaced ones are named."""
        if len(self.names) > 1:
            named = np.linspace(0, len(self.names) - 1, min(len(self.names), 12)).astype(int)
            marks = [Line2D([], [], ls="", marker="o", color=self.colours[i]) for i in named]
            names = [shorten(self.names[i], LETTERS) for i in named]
            gaps = {"borderaxespad": 0, "handletextpad": 0, "columnspacing": 0.5}
            figure.legend(marks, names, loc="lower center", ncols=6, fontsize=SMALL, **gaps)


@picture
def recognition(confusion: pl.DataFrame, classifiers: pl.DataFrame | None) -> Figure:
    names = [shorten(name, LETTERS) for name in confusion["stage"].unique(maintain_order=True)]
    counts = confusion["n"].to_numpy().reshape(len(names), -1)
    compared = classifiers is not None and classifiers.height > 0
    height = max(4.2, 0.18 * len(names) + 2)
    figure = Figure((WIDTH if compared else 6.5, height), layout="constrained")
    axes = figure.add_subplot(1, 2 if compared else 1, 1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    _heat_map(axes, shares, counts if len(names) <= MOST_LABELLED else None, "{:,}", names, names)
    axes.set(title="Plants by stage", xlabel="Predicted stage", ylabel="True stage")
    if sum(map(len, names)) > 40:
        axes.tick_params("x", labelrotation=90)
    if classifiers is not None and compared:
        sets = [shorten(s, 30) for s in classifiers["features"].gather_every(len(CLASSIFIERS))]
        accuracy = classifiers["accuracy"].to_numpy().reshape(len(sets), -1)
        axes = figure.add_subplot(1, 2, 2)
        # Ten points of accuracy at least span the colours, so that noise does not look like a win.
        shades = 1 - (accuracy.max() - accuracy) / max(np.ptp(accuracy), 0.1)
        _heat_map(
            axes, shades, accuracy, "{:.1%}", sets, [CLASSIFIER_WORDS[c] for c in CLASSIFIERS]
        )
        axes.set(title="Accuracy by feature set and classifier")
    return figure


@picture
def embedding(
    names: Sequence[str], values: np.ndarray, coordinates: pl.DataFrame, stages: StageColours
) -> Figure:
    figure = Figure((WIDTH, 4.3))
    # Of many dimensions, the three that differ most between stages.
    between = [np.bincount(stages.codes, column) / np.bincount(stages.codes) for column in values.T]
    spread = np.array([means[stages.codes].std() for means in between])
    separation = spread / np.maximum(values.std(axis=0), 1e-300)
    shown = np.sort(np.argsort(-separation, kind="stable")[:3])
    labels = {f"{a}label": shorten(names[j], LETTERS) for a, j in zip("xyz", shown, strict=False)}
    if len(shown) == 3:
        axes = figure.add_axes((0, 0.17, 0.28, 0.76), projection="3d")
        stages.scatter(axes, *values[:, shown].T, depthshade=False)
        axes.tick_params(labelsize=SMALL)
        upright = cast(Any, axes).zaxis  # whose numbers may be long
        upright.set_tick_params(pad=7)
        upright.set_rotate_label(True)
        upright.labelpad = 13
    else:
        axes = figure.add_axes((0.07, 0.22, 0.26, 0.7))
        stages.scatter(axes, *values[:, shown].T)
    axes.set(title="Dimensions", **labels)
    axes.locator_params(nbins=4)
    for left, prefix, title in (
        (0.42, "pc", "Principal components"),
        (0.745, "lle", "Locally linear embedding"),
    ):
        if f"{prefix}1" in coordinates.columns:
            axes = figure.add_axes((left, 0.22, 0.245, 0.7), title=title)
            stages.scatter(axes, *(coordinates[f"{prefix}{k}"].to_numpy() for k in (1, 2)))
            axes.set(xlabel="Coordinate 1", ylabel="Coordinate 2")
            axes.locator_params(nbins=4)
    stages.legend(figure)
    return figure


@picture
def levels(name: str, values: np.ndarray, mixtures: Levels, stages: StageColours) -> Figure:
    columns = min(len(stages.names), 4)
    rows = math.ceil(len(stages.names) / columns)
    width, height = min(WIDTH, 5.5 * columns), 2.6 * rows + 0.4
    figure = Figure((width, height))
    margins = {"left": 0.65 / width, "bottom": 0.85 / height, "top": 1 - 0.3 / height}
    figure.subplots_adjust(right=0.99, hspace=0.5, **margins)
    edges = np.histogram_bin_edges(values, int(np.clip(2 * np.sqrt(len(values) / rows), 8, 50)))
    grid, curves = np.linspace(edges[0], edges[-1], 400), {}
    for stage, title in enumerate(stages.names):
        axes = figure.add_subplot(rows, columns, stage + 1, title=shorten(title, 24))
        counts, _ = np.histogram(values[stages.codes == stage], edges)
        axes.stairs(counts, edges, fill=True, color=MISSING)
        for level in np.flatnonzero(mixtures.weights[stage]):
            mean, variance = mixtures.means[stage, level], mixtures.variances[stage, level]
            density = np.exp(-((grid - mean) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
            plants = mixtures.weights[stage, level] * counts.sum() * (edges[1] - edges[0])
            [curve] = axes.plot(grid, plants * density, color=PALETTE[level])
            curves[f"Level {level + 1}"] = curve
        axes.set(ylim=(0, 1.2 * counts.max()), xlabel=shorten(name, 30))
        axes.set_ylabel("" if stage % columns else "Plants")
        axes.locator_params(nbins=5)
    figure.legend(list(curves.values()), list(curves), loc="lower center", ncols=len(curves))
    return figure


def _heat_map(
    axes: Axes,
    shades: np.ndarray,
    numbers: np.ndarray | None,
    style: str,
    rows: Sequence[str],
    columns: Sequence[str],
) -> None:
    axes.imshow(shades, cmap="Blues", vmin=0, vmax=1.15, aspect="auto", interpolation="nearest")
    axes.set_xticks(range(len(columns)), columns)
    axes.set_yticks(range(len(rows)), rows)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if numbers is not None:
        for i, j in product(*map(range, shades.shape)):
            colour, text = "white" if shades[i, j] > 0.65 else INK, style.format(numbers[i, j])
            axes.text(
                j, i, text, color=colour, size=SMALL, ha="center", va="center", in_layout=False
            )
