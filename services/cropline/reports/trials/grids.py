"""Tables of coloured cells: heritability, and genotypes by environment."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from cropline.reports.figures import (
    DIVERGING,
    MISSING,
    SEQUENTIAL,
    SMALL,
    picture,
    shorten,
    text_width,
)
from cropline.reports.structure.rows import colour_bar, rows_figure

MOST_NUMBERS = 350  # written into the cells


@picture
def heritability(
    traits: Sequence[str], headings: Sequence[str], values: np.ndarray, misleading: np.ndarray
) -> Figure:
    figure, axes = _grid(traits, headings)
    axes.imshow(
        misleading, colormaps["gray_r"], vmin=0, vmax=5, aspect="auto", interpolation="none"
    )
    image = _cells(axes, np.where(misleading, np.nan, values), SEQUENTIAL, 0, 1)
    if values.size <= MOST_NUMBERS and len(headings) <= 20:
        for row, column in np.argwhere(np.isfinite(values)):
            value = values[row, column]
            ink = "black" if value > 0.55 or misleading[row, column] else "white"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", size=SMALL, color=ink)
    colour_bar(axes, image, "Heritability")
    return figure


@picture
def environments(
    trait: str, genotypes: Sequence[str], names: Sequence[str], deviations: np.ndarray
) -> Figure:
    figure, axes = _grid(genotypes, names)
    axes.set_facecolor(MISSING)
    reach = float(np.nanquantile(np.abs(deviations), 0.99)) or 1
    label = f"{shorten(trait, 20)}, centred"
    colour_bar(axes, _cells(axes, deviations, DIVERGING, -reach, reach), label)
    return figure


def _grid(rows: Sequence[str], headings: Sequence[str]) -> tuple[Figure, Axes]:
    labels = [shorten(heading, 30) for heading in headings]
    room = 0.72 * max(text_width(label, SMALL) for label in labels) + 0.3
    figure, axes = rows_figure(rows, top=room, bottom=0.15, width=0.62 * len(labels), right=1.4)
    for column in range(0, len(labels), len(labels) // 36 + 1):
        above = axes.get_xaxis_transform()
        axes.text(
            column, 1.005, labels[column], transform=above, rotation=45, size=SMALL, va="bottom"
        )
    axes.set_xticks([])
    axes.spines[:].set_visible(False)
    return figure, axes


def _cells(axes: Axes, values: np.ndarray, colours: str, low: float, high: float) -> AxesImage:
    return axes.imshow(values, colours, vmin=low, vmax=high, aspect="auto", interpolation="none")
