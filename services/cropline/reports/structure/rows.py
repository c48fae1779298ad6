"""The layout of figures that give each trait a labelled row."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from cropline.reports.figures import DIVERGING, SMALL, WIDTH, shorten, text_width

ROW = 0.2  # inches
TALLEST = 12.5
MOST_LABELS = 80  # beyond this, rows get thinner and only some are named
MOST_NUMBERS = 150  # written into the cells of a matrix


def labelled(names: Sequence[str]) -> tuple[range, list[str], float]:
    """The places that get a label, those labels, and the inches that they need."""
    places = range(0, len(names), ceil(len(names) / MOST_LABELS))
    labels = [shorten(names[place], 36) for place in places]
    return places, labels, max(text_width(label, SMALL) for label in labels) + 0.25


def rows_figure(
    names: Sequence[str], *, top: float, bottom: float, width: float = WIDTH, right: float = 0.3
) -> tuple[Figure, Axes]:
    """Row k of the Axes is at y = k, from the top. Sizes are in inches."""
    places, labels, left = labelled(names)
    tall = min(max(ROW * len(places), 1.2), TALLEST)
    height, width = top + tall + bottom, min(width, WIDTH - left - right)
    figure = Figure((max(left + width + right, 5), height))
    across = figure.get_figwidth()
    axes = figure.add_axes((left / across, bottom / height, width / across, tall / height))
    axes.set_yticks([])
    axes.set_ylim(len(names) - 0.5, -0.5)
    beside = axes.get_yaxis_transform()
    for place, label in zip(places, labels, strict=True):  # a third of the cost of ticks
        axes.text(
            -0.06 / width, place, label, transform=beside, ha="right", va="center", size=SMALL
        )
    return figure, axes


def show_matrix(axes: Axes, values: np.ndarray, label: str) -> None:
    """Values from -1 to 1, with a colour bar to their right."""
    image = axes.imshow(
        values, cmap=DIVERGING, vmin=-1, vmax=1, aspect="auto", interpolation="none"
    )
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    if values.size <= MOST_NUMBERS and values.shape[1] <= 14:
        for (row, column), value in np.ndenumerate(values):
            ink = "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, f"{value:z.2f}", ha="center", va="center", size=SMALL, color=ink)
    colour_bar(axes, image, label, ticks=[-1, 0, 1])


def colour_bar(
    axes: Axes, image: AxesImage, label: str, ticks: Sequence[float] | None = None
) -> None:
    """To the right of the first rows."""
    box, (across, down) = axes.get_position(), np.divide(axes.figure.bbox.size, axes.figure.dpi)
    tall = min(box.height, 2 / down)
    bar = axes.figure.add_axes((box.x1 + 0.15 / across, box.y1 - tall, 0.14 / across, tall))
    axes.figure.colorbar(image, cax=bar, ticks=ticks, label=label)
