"""A graph of features, in its two layouts side by side."""

from collections.abc import Collection

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from cropline.methods.feature_groups.graphs import LAYOUTS
from cropline.reports.figures import (
    LARGE,
    SEQUENTIAL,
    SMALL,
    WIDTH,
    panel,
    picture,
    shorten,
    text_width,
    write,
)

MOST_NODES = 40
SIDE, HEIGHT = 5.3, 4.9  # inches, of one panel
MARGIN = np.array([0.6, 0.3])
LINE = 0.15  # inches, of one label
DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])


@picture
def feature_network(nodes: pl.DataFrame, edges: pl.DataFrame, core: Collection[str]) -> Figure:
    """`nodes` come strongest first. Those without an edge are listed, since they have no place."""
    figure = Figure(figsize=(WIDTH, HEIGHT + 0.95))
    linked = nodes.filter(pl.col("degree") > 0)
    shown = linked.head(MOST_NODES) if linked.height else nodes.head(MOST_NODES)
    for side, (layout, title) in enumerate(LAYOUTS.items()):
        left = 0.15 + side * (SIDE + 0.15)
        write(figure, left, 0.22, f"Layout {side + 1} ({title})", weight="bold", size=LARGE)
        dots = _draw(panel(figure, left, 0.3, SIDE, HEIGHT), shown, edges, layout, core)
    scale = panel(figure, WIDTH - 2.5, HEIGHT + 0.5, 2.2, 0.11)
    scale.set_axis_on()
    figure.colorbar(dots, scale, orientation="horizontal").ax.locator_params(nbins=5)
    write(figure, WIDTH - 2.6, HEIGHT + 0.6, "Influence (PageRank)", ha="right")
    if left_out := nodes["feature"][shown.height :].to_list():
        why = "Weaker, and not drawn" if linked.height > MOST_NODES else "Without an edge"
        listed = shorten(", ".join(left_out), 56)
        write(figure, 0.15, HEIGHT + 0.6, f"{why} ({len(left_out)}): {listed}", size=SMALL)
    return figure


def _draw(
    axes: Axes, nodes: pl.DataFrame, edges: pl.DataFrame, layout: str, core: Collection[str]
) -> PathCollection:
    names, size = nodes["feature"].to_list(), np.array([SIDE, HEIGHT])
    places = nodes.select(f"{layout}_x", f"{layout}_y").to_numpy()
    spans = np.ptp(places, axis=0)
    spans[spans == 0] = 1
    places = MARGIN + (size - 2 * MARGIN) * (places - places.min(axis=0)) / spans
    where = dict(zip(names, places, strict=True))
    # The heaviest come last, and so lie on top.
    drawn = edges.filter(pl.col("source").is_in(names), pl.col("target").is_in(names)).reverse()
    if drawn.height:
        weights = drawn["weight"].to_numpy() / drawn["weight"][-1]
        shades = np.c_[np.full((len(drawn), 3), 0.45), 0.08 + 0.7 * np.sqrt(weights)]
        lines = [(where[source], where[target]) for source, target, _ in drawn.iter_rows()]
        axes.add_collection(
            LineCollection(lines, linewidths=0.3 + 3 * weights, colors=shades, zorder=1)
        )
    strength = nodes["weighted_degree"].to_numpy()
    areas = 18 + 330 * strength / (strength.max() or 1)
    pagerank = nodes["pagerank"].to_numpy()
    dots = axes.scatter(
        places[:, 0],
        places[:, 1],
        s=areas,
        c=pagerank,
        cmap=SEQUENTIAL,
        norm=Normalize(0, pagerank.max()),
        edgecolors="white",
        zorder=2,
    )
    labels = [shorten(name, 22) for name in names]
    halves = np.array([(text_width(label, SMALL) / 2, LINE / 2) for label in labels])
    centres = _label_places(places, np.sqrt(areas) / 144, halves, size)
    far = (np.abs(centres - places) > halves + 0.2).any(axis=1)
    ends = np.clip(places, centres - halves, centres + halves)
    axes.add_collection(
        LineCollection(np.stack([places, ends], 1)[far], linewidths=0.6, colors="black", zorder=1.5)
    )
    backing = {"boxstyle": "square,pad=0.05", "color": "white", "alpha": 0.75, "linewidth": 0}
    for name, label, (x, y) in zip(names, labels, centres, strict=True):
        weight = "bold" if name in core else "normal"
        axes.text(x, y, label, size=SMALL, weight=weight, ha="center", va="center", bbox=backing)
    axes.set(xlim=(0, SIDE), ylim=(0, HEIGHT))
    return dots


def _label_places(
    places: np.ndarray, radii: np.ndarray, halves: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """Each label goes in turn to the nearest spot where it covers least. All in inches."""
    centres, extents = list(places), [np.full(2, radius) for radius in radii]
    reach = np.repeat([0.02, 0.12, 0.25, 0.45, 0.7], len(DIRECTIONS))
    directions = np.tile(DIRECTIONS, (5, 1))
    for place, radius, half in zip(places, radii, halves, strict=True):
        away = (radius + reach) / np.linalg.norm(directions, axis=1)
        spots = np.clip(place + directions * (half + away[:, None]), half, size - half)
        overlap = half + np.array(extents) - np.abs(spots[:, None] - np.array(centres))
        covered = overlap.clip(0).prod(axis=2).sum(axis=1)
        centres.append(spots[(covered + 0.002 * reach).argmin()])
        extents.append(half)
    return np.array(centres[len(places) :])
