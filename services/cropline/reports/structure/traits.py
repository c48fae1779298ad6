"""Figures of how traits correlate and cluster."""

from collections.abc import Mapping
from itertools import pairwise
from math import ceil

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from cropline.methods.structure.linkage import Dendrogram
from cropline.methods.structure.names import Linkage
from cropline.reports.figures import SMALL, SMALL_LINE, colours, picture
from cropline.reports.structure.rows import MOST_LABELS, labelled, rows_figure, show_matrix

JOINING = "#888888"  # of the branches between clusters
MOST_CELLS = 600  # along a side; a figure has no pixels for more


@picture
def heatmap(names: list[str], r: np.ndarray, order: list[int], method: str) -> Figure:
    order = order[:: ceil(len(order) / MOST_CELLS)]
    ordered = [names[index] for index in order]
    places, labels, room = labelled(ordered)
    width = (0.5 if len(names) <= 12 else 0.28) * len(names)
    figure, axes = rows_figure(ordered, top=0.15, bottom=room, width=max(width, 2), right=1)
    show_matrix(axes, r[np.ix_(order, order)], f"{method.title()}'s correlation")
    axes.set_xticks([])
    inches = axes.get_position().width * figure.get_figwidth()
    step = ceil(len(places) * SMALL_LINE / inches)
    for place, label in zip(places[::step], labels[::step], strict=True):
        axes.text(
            place, len(order) - 0.5, f"{label} ", rotation=90, ha="center", va="top", size=SMALL
        )
    return figure


@picture
def dendrogram(
    names: list[str], tree: Dendrogram, clusters: np.ndarray, linkage: Linkage
) -> Figure:
    order, palette = tree.order(), colours(clusters.max())
    figure, axes = rows_figure([names[index] for index in order], top=0.1, bottom=0.55)
    rows, heights = np.argsort(order).astype(float), np.zeros(len(names))
    branches, inks = [], []
    for stage, ((a, b), height) in enumerate(zip(tree.merges, tree.coefficients, strict=True)):
        branches.append(
            [(heights[a], rows[a]), (height, rows[a]), (height, rows[b]), (heights[b], rows[b])]
        )
        inks.append(palette[clusters[a] - 1] if stage < len(names) - clusters.max() else JOINING)
        rows[a], heights[a] = (rows[a] + rows[b]) / 2, height
    axes.add_collection(LineCollection(branches, colors=inks, linewidths=1.4, clip_on=False))
    dots = [palette[clusters[index] - 1] for index in order]
    size = 14 if len(names) <= MOST_LABELS else 2
    axes.scatter(np.zeros(len(names)), range(len(names)), size, dots, clip_on=False, zorder=3)
    # Texture traits nearly repeat one another, and would all join at the left edge.
    axes.set_xscale("function", functions=(lambda x: np.sqrt(np.abs(x)), np.square))
    highest = max(max(tree.coefficients), 1e-6)
    axes.set_xticks([float(f"{highest * (k / 5) ** 2:.2g}") for k in range(6)])
    axes.set(
        xlim=(0, highest * 1.06),
        xlabel=f"Distance at which traits join ('{linkage}' linkage, square-root scale)",
    )
    axes.spines["left"].set_visible(False)
    return figure


@picture
def groups(names: list[str], clusters: Mapping[Linkage, np.ndarray], order: list[int]) -> Figure:
    """A column for each linkage, the chosen one first."""
    numbers = np.column_stack(list(clusters.values()))[order]
    figure, axes = rows_figure([names[index] for index in order], top=0.35, bottom=0.1, width=5.6)
    cells = to_rgba_array(colours(numbers.max()))[numbers - 1]
    cells[..., :3] = 0.4 + 0.6 * cells[..., :3]
    axes.imshow(cells, aspect="auto", interpolation="none")
    axes.vlines(np.arange(1, len(clusters)) - 0.5, -0.5, len(names) - 0.5, "white", linewidth=4)
    for column, run in enumerate(numbers.T):
        edges = np.flatnonzero(np.diff(run, prepend=0, append=0))
        for start, end in pairwise(edges):
            if (end - start) * MOST_LABELS >= len(names):
                axes.text(
                    column, (start + end - 1) / 2, run[start], ha="center", va="center", size=SMALL
                )
    axes.set_xticks(range(len(clusters)), list(clusters))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    return figure
