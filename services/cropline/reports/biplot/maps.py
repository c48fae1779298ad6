"""The classical and the local biplot, coloured by cluster or by the target."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.ndimage import gaussian_filter

from cropline.methods.biplot.local_pca import Biplot
from cropline.methods.biplot.scaling import minmax
from cropline.reports.biplot.arrows import LINE, Ring
from cropline.reports.figures import (
    LARGE,
    SMALL,
    WIDTH,
    colours,
    panel,
    picture,
    shorten,
    text_width,
    write,
)

MOST_POINTS = 12_000  # more would only hide one another
LEADING = 3  # features of a cluster that are set in bold, and drawn on the whole map
NAME_LENGTH = 26
HEADING = 0.55  # inches
MOST_TIMES = 6
TIME_COLOURS = ["#000000", "#D7191C", "#D000D0", "#FF7F00", "#8B4513", "#7F7F7F"]  # off viridis


class Colouring(NamedTuple):
    name: str
    values: np.ndarray | None


class Times(NamedTuple):
    name: str
    levels: list[str]
    codes: np.ndarray


class _Panels:
    """Panels with room for a ring of labels: in two columns, or in one if names are long."""

    def __init__(self, features: Sequence[str], n_panels: int, max_arrows: int) -> None:
        self.names = [shorten(name, NAME_LENGTH) for name in features]
        self.max_arrows = max_arrows
        least = max(1.45, min(max_arrows, len(features)) * LINE / 3.8)  # that holds the labels
        margin = 0.02 + max(text_width(f"{name} (1)", SMALL) for name in self.names)
        self.columns, self.radius = 2, min((WIDTH / 4 - margin) / 1.03, max(least, 1.8))
        if self.radius < least:
            self.columns, self.radius = 1, max(least, 2.0)
        self.width = WIDTH / self.columns
        self.height = HEADING + 2 * self.radius + 0.35
        self.figure = Figure((WIDTH, ceil(n_panels / self.columns) * self.height))

    def ring(self, title: str, note: str, reach: float) -> Ring:
        """The next panel, with its labels at `reach` from (0, 0)."""
        row, column = divmod(len(self.figure.axes), self.columns)
        left, top = column * self.width, row * self.height
        _heading(self.figure, left + 0.15, top, title, note)
        inch, size = reach / self.radius, np.array([self.width, self.height - HEADING])
        axes = panel(self.figure, left, top + HEADING, *size)
        x, y = size / 2 * inch
        axes.set(xlim=(-x, x), ylim=(-y, y))
        return Ring(axes, reach, inch)

    def add_arrows(self, ring: Ring, local: Biplot, longest: float) -> None:
        drawn = local.most_relevant(self.max_arrows)
        tips = _resized(local.arrows, longest)[drawn]
        styles = [{"weight": "bold"} if k < LEADING else {} for k in range(len(drawn))]
        ring.arrows(np.zeros(2), tips)
        ring.labels(tips, [self.names[p] for p in drawn], styles)


class _Cluster(NamedTuple):
    rows: np.ndarray
    centre: np.ndarray
    longest: float  # its longest arrow: twice its root-mean-square radius
    colour: str
    local: Biplot | None


@picture
def biplots(
    features: Sequence[str],
    points: np.ndarray,
    cluster: np.ndarray,
    fitted: Sequence[Biplot | None],
    titles: Sequence[str],
    max_arrows: int,
) -> Figure:
    """Both maps, then a close-up of each cluster with a title. Both lists start with all rows."""
    panels = _Panels(features, len(titles) + 1, max_arrows)
    palette = colours(len(fitted) - 1)
    point_colours = to_rgba_array(palette)[cluster - 1]
    clusters = []
    for number, (colour, local) in enumerate(zip(palette, fitted[1:], strict=True), 1):
        rows = cluster == number
        own = points[rows]
        longest = 2 * np.sqrt(own.var(axis=0).sum())
        clusters.append(_Cluster(rows, own.mean(axis=0), longest, colour, local))

    _classical(panels, fitted[0], point_colours)
    _overview(panels, points, point_colours, clusters, len(titles) - 1)
    for title, each in zip(titles[1:], clusters, strict=False):
        note = "no arrows"
        if each.local:
            note = f"{_explains(each.local).lower()}; fit to the map {each.local.fit:.2f}"
        reach = max(1.12 * each.longest, 0.05)
        ring = panels.ring(title, f"{each.rows.sum():,} samples; {note}", reach)
        _scatter(ring.axes, points[each.rows] - each.centre, point_colours[each.rows], 0.4)
        if each.local:
            panels.add_arrows(ring, each.local, each.longest)
    return panels.figure


def _classical(panels: _Panels, classical: Biplot | None, point_colours: np.ndarray) -> None:
    if classical is None:
        panels.ring("Classical biplot", "The features vary in one direction only", 1)
        return
    scores, note = minmax(classical.scores), _explains(classical)
    if panels.max_arrows < len(panels.names):
        note += f"; the {panels.max_arrows} most relevant features"
    ring = panels.ring("Classical biplot", note, _radius_around(scores))
    _scatter(ring.axes, scores, point_colours, 0.45)
    panels.add_arrows(ring, classical, 0.85 * ring.radius)


def _overview(
    panels: _Panels,
    points: np.ndarray,
    point_colours: np.ndarray,
    clusters: list[_Cluster],
    with_arrows: int,
) -> None:
    fans, names, styles = [], [], []
    for number, each in enumerate(clusters[:with_arrows], 1):
        if each.local:
            drawn = each.local.most_relevant(min(LEADING, panels.max_arrows))
            ends = each.centre + _resized(each.local.arrows, each.longest)[drawn]
            fans.append((each.centre, ends))
            names += [f"{panels.names[p]} ({number})" for p in drawn]
            styles += [{"color": to_hex(0.7 * to_rgba_array(each.colour)[0, :3])}] * len(drawn)
    tips = np.vstack([np.empty((0, 2)), *(ends for _, ends in fans)])
    note = "Each cluster's most relevant features" + _sampling_note(points)
    ring = panels.ring("Local biplot", note, _radius_around(np.vstack([points, tips])))
    _scatter(ring.axes, points, point_colours, 0.45)
    for centre, ends in fans:
        ring.arrows(centre, ends)
    ring.labels(tips, names, styles)
    for number, each in enumerate(clusters, 1):
        badge = {"boxstyle": "circle,pad=0.2", "fc": "white", "ec": each.colour, "lw": 1.5}
        x, y = each.centre
        ring.axes.text(x, y, str(number), ha="center", va="center", weight="bold", bbox=badge)


@picture
def target_maps(
    points: np.ndarray, classical: Biplot | None, target: Colouring, times: Times | None
) -> Figure:
    side = 4.6
    figure = Figure((WIDTH, HEADING + side + (0.75 if times else 0.15)))
    maps = {"Classical biplot": minmax(classical.scores)} if classical else {}
    periods = _periods(times) if times else []
    for place, (title, xy) in enumerate((maps | {"Local biplot": points}).items()):
        left = 0.15 + place * (side + 0.3)
        _heading(figure, left, 0, title, f"{len(xy):,} samples{_sampling_note(xy)}")
        axes = panel(figure, left, HEADING, side, side)
        axes.set(xlim=(-1.12, 1.12), ylim=(-1.12, 1.12))
        grey = np.full((len(xy), 3), 0.7)
        dots = _scatter(axes, xy, grey if target.values is None else target.values, 1)
        for (_, rows), colour in zip(periods, TIME_COLOURS, strict=False):
            _outline(axes, xy[rows], colour)
    if target.values is not None:
        dots.set_clim(target.values.min(), target.values.max())
        scale = panel(figure, 2 * side + 0.7, HEADING + 0.5, 0.16, side - 1)
        scale.set_axis_on()
        figure.colorbar(dots, scale, label=shorten(target.name, 44))
    if times:
        keys = [Line2D([], [], color=colour) for colour in TIME_COLOURS[: len(periods)]]
        labels, title = [label for label, _ in periods], shorten(times.name, 50)
        figure.legend(
            keys, labels, title=title, loc="lower center", ncols=len(keys), fontsize=SMALL
        )
    return figure


def _heading(figure: Figure, left: float, top: float, title: str, note: str) -> None:
    write(figure, left, top + 0.24, shorten(title, 50), weight="bold", size=LARGE)
    write(figure, left, top + 0.43, note, size=SMALL, color="#555555")


def _explains(local: Biplot) -> str:
    return "Axes hold {:.0%} + {:.0%} of the variance".format(*local.explained)


def _sampling_note(points: np.ndarray) -> str:
    return f"; {MOST_POINTS:,} random samples are drawn" if len(points) > MOST_POINTS else ""


def _radius_around(points: np.ndarray) -> float:
    return 1.02 * float(np.linalg.norm(points, axis=1).max())


def _resized(arrows: np.ndarray, longest: float) -> np.ndarray:
    return np.asarray(arrows * longest / (np.linalg.norm(arrows, axis=1).max() or 1))


def _scatter(
    axes: Axes, points: np.ndarray, point_colours: np.ndarray, alpha: float
) -> PathCollection:
    # In random order, so that the table's last rows do not always lie on top.
    drawn = np.random.default_rng(0).permutation(len(points))[:MOST_POINTS]
    size = float(np.clip(16_000 / len(drawn), 3, 24))
    x, y = points[drawn].T
    return axes.scatter(x, y, size, point_colours[drawn], alpha=alpha, lw=0, rasterized=True)


def _periods(times: Times) -> list[tuple[str, np.ndarray]]:
    """Each time and its rows. Too many to tell apart are joined into consecutive periods."""
    periods = []
    for codes in np.array_split(np.arange(len(times.levels)), min(len(times.levels), MOST_TIMES)):
        ends = dict.fromkeys(shorten(times.levels[code], 16) for code in codes[[0, -1]])
        periods.append(("\nto ".join(ends), (times.codes >= codes[0]) & (times.codes <= codes[-1])))
    return periods


def _outline(axes: Axes, points: np.ndarray, colour: str) -> None:
    """The contours of a kernel density that enclose a quarter, a half and three quarters."""
    if len(points) < 5:
        return
    edges = np.linspace(-1.2, 1.2, 121)
    counts = np.histogram2d(points[:, 0], points[:, 1], bins=(edges, edges))[0]
    bandwidth = points.std(axis=0) * len(points) ** (-1 / 6) / (edges[1] - edges[0])  # Scott's rule
    density = gaussian_filter(counts, np.maximum(bandwidth, 1), mode="constant")
    cells = tuple(np.digitize(points, edges).T - 1)
    levels = np.unique(np.quantile(density[cells], [0.25, 0.5, 0.75]))
    middles = (edges[1:] + edges[:-1]) / 2
    axes.contour(middles, middles, density.T, levels, colors=colour, linewidths=0.9)
