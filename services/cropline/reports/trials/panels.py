"""A figure with a panel for each of a few traits."""

import textwrap
from collections.abc import Sequence
from math import ceil

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cropline.reports.figures import BASE, SMALL, WIDTH, shorten

ACROSS = 3
GREY = "#888888"
MANY_POINTS = 1500  # more are drawn as pixels, which keeps an SVG small


def panels(
    titles: Sequence[str], height: float = 2.5, left: float = 0.85, across: int = ACROSS
) -> tuple[Figure, list[Axes]]:
    """Sizes are in inches. Placing the panels here is far quicker than a layout engine."""
    across = min(across, len(titles))
    wide, tall = min(WIDTH / across, 5.5), height + 1.1
    figure = Figure((wide * across, tall * ceil(len(titles) / across)))
    whole_width, whole_height = figure.get_size_inches()
    found = []
    for number, title in enumerate(titles):
        row, column = divmod(number, across)
        x, y = (column * wide + left) / whole_width, 1 - ((row + 1) * tall - 0.55) / whole_height
        axes = figure.add_axes((x, y, (wide - left - 0.15) / whole_width, height / whole_height))
        letters = int((wide - left) * 11.5)
        axes.set_title(textwrap.fill(shorten(title, 2 * letters - 8), letters), size=BASE, y=1)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.yaxis.set_major_locator(MaxNLocator(4))
        found.append(axes)
    return figure, found


def name_points(axes: Axes, points: Sequence[tuple[float, float]], names: Sequence[str]) -> None:
    """Labels to the left of the points, each moved clear of those before it."""
    axes.autoscale_view()
    low, high = axes.get_ylim()
    line, taken = 12 * (high - low) * axes.figure.dpi / 72 / axes.bbox.height, list[float]()
    for (x, y), name in sorted(zip(points, names, strict=True), key=lambda pair: -pair[0][1]):
        taken.append(min(y, taken[-1] - line) if taken else y)
        axes.annotate(
            shorten(name, 18),
            (x, y),
            (x - 0.06 * (axes.get_xlim()[1] - axes.get_xlim()[0]), taken[-1]),
            ha="right",
            va="center",
            size=SMALL,
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 0.5},
            arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.6, "relpos": (1, 0.5)},
        )
