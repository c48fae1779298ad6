"""The log-log lines whose slopes are the fractal dimensions."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cropline.methods.plants.fractals import Fractal
from cropline.methods.plants.names import DIMENSIONS, Dimension
from cropline.reports.figures import BASE, PALETTE, SMALL, WIDTH, picture, shorten

TITLES = {
    "DBCB": "Shape",
    "DBCG": "Grey levels",
    "SFD": "In the frame",
    "Sandbox": "Sandbox",
    "RFD": "Roughness",
}
AXES = {
    "DBCB": ("tile side", "tiles with plant"),
    "DBCG": ("tile side", "grey boxes"),
    "SFD": ("tile side", "tiles with plant"),
    "Sandbox": ("square's side", "plant pixels"),
    "RFD": ("distance", "difference in grey"),
}


@picture
def fractal_lines(plants: Mapping[str, Mapping[Dimension, Fractal]]) -> Figure:
    figure = Figure((WIDTH, 3.6))
    figure.subplots_adjust(left=0.08, right=0.98, bottom=0.28, top=0.87, wspace=0.55)
    for axes, name in zip(figure.subplots(1, len(DIMENSIONS)), DIMENSIONS, strict=True):
        coloured = zip(PALETTE, (fractals[name] for fractals in plants.values()), strict=False)
        drawn = {colour: fractal for colour, fractal in coloured if fractal.value is not None}
        values = [fractal.value for fractal in drawn.values() if fractal.value is not None]
        ends = dict.fromkeys(f"{end(values):.2f}" for end in (min, max) if values)
        # Fixed places spare matplotlib from measuring every label.
        title = name if TITLES[name] == name else f"{TITLES[name]} ({name})"
        axes.set_title(f"{title}\n{' to '.join(ends) or 'undefined'}", y=1, size=BASE)
        axes.set(xlabel=AXES[name][0], ylabel=AXES[name][1], xticks=[], yticks=[])
        axes.xaxis.set_label_coords(0.5, -0.13)
        axes.yaxis.set_label_coords(-0.06, 0.5)
        if drawn:
            _draw(axes, drawn)
    marks = [Line2D([], [], marker="o", ms=3, color=colour) for colour in PALETTE[: len(plants)]]
    figure.legend(
        marks, [shorten(name, 38) for name in plants], loc="lower center", ncols=3, fontsize=SMALL
    )
    return figure


def _draw(axes: Axes, fractals: Mapping[str, Fractal]) -> None:
    """Each colour's points and line, on logarithmic scales that are labelled at their ends."""
    points = [np.log([fractal.lengths, fractal.counts]) for fractal in fractals.values()]
    lines = [np.c_[x, np.polyval(np.polyfit(x, y, 1), x)] for x, y in points]
    axes.add_collection(LineCollection(lines, colors=list(fractals), linewidths=0.9))
    x, y = np.hstack(points)
    colours = np.repeat(list(fractals), [part.shape[1] for part in points])
    axes.scatter(x, y, 12, colours, linewidths=0)
    for axis, values in ((axes.xaxis, x), (axes.yaxis, y)):
        ends = [values.min(), values.max()]
        axis.set_ticks(
            ends, [f"{v:,.{0 if v >= 10 else 1}f}".removesuffix(".0") for v in np.exp(ends)]
        )
