"""Correlations between features, and with the target."""

from collections.abc import Sequence
from math import ceil

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from cropline.reports.figures import (
    DIVERGING,
    LARGE,
    MISSING,
    SEQUENTIAL,
    SMALL,
    SMALL_LINE,
    WIDTH,
    panel,
    picture,
    shorten,
    text_width,
    write,
)

MOST_NAMES = 50  # along one side; with more features, evenly spaced ones are named
NAME_LENGTH = 26
GAP = 0.15  # inches
COLOUR_BAR = 0.6


@picture
def correlations(
    features: Sequence[str],
    titles: Sequence[str],
    matrices: Sequence[np.ndarray],
) -> Figure:
    """Pearson's correlations above those of the arrows, in as many bands as keep names legible."""
    order = _clustered_order(matrices[0][0])
    ordered = [features[p] for p in order]
    margin = _room_for(_spaced_names(ordered, len(ordered)))
    fitting = int((WIDTH - margin) / (len(ordered) * SMALL_LINE + GAP))
    across = min(len(titles), int(np.clip(fitting, 2, 5)))
    side = min((WIDTH - margin) / across - GAP, max(3.2, len(ordered) * SMALL_LINE), 7)
    names = _spaced_names(ordered, int(side / SMALL_LINE + 0.5))
    band = 2 * (side + 0.3) + margin
    figure = Figure((WIDTH, COLOUR_BAR + ceil(len(titles) / across) * band))
    for index, (title, pair) in enumerate(zip(titles, matrices, strict=True)):
        row, column = divmod(index, across)
        left = margin + column * (side + GAP)
        for level, (kind, matrix) in enumerate(zip(("Pearson", "arrows"), pair, strict=True)):
            top = COLOUR_BAR + row * band + level * (side + 0.3) + 0.3
            heading = f"{shorten(title, max(9, int(side * 10.5) - 9))}: {kind}"
            write(figure, left, top - 0.07, heading, weight="bold")
            image = _cells(figure, left, top, side, side, abs(matrix[np.ix_(order, order)]), 0)
            if column == 0:
                _row_names(figure, left, top, side, names)
        _column_names(figure, left, top + side, side, names)
    _colour_bar(figure, image, margin, "Absolute correlation")
    return figure


@picture
def feature_target(
    features: Sequence[str],
    about: str,
    titles: Sequence[str],
    levels: Sequence[str],
    values: np.ndarray,
) -> Figure:
    """`values` is (Pearson, biplot) x subsets x features x levels."""
    names = _spaced_names(features)
    margin, height = _room_for(names), max(len(names) * 0.15, 1.2)
    single = len(levels) == 1
    side_by_side = len(titles) * len(levels) <= 24 and len(titles) <= 5
    block = (WIDTH - margin - 0.1) / (2 if side_by_side else 1)
    step = (block - 0.25 if side_by_side else block) / len(titles)
    columns = _spaced_names(levels, max(1, int((step - 0.06) / SMALL_LINE)))
    band = 0.55 + height + (0.1 if single else _room_for(columns))
    figure = Figure((WIDTH, COLOUR_BAR + band * (1 if side_by_side else 2)))
    for index, kind in enumerate(("Pearson's correlation", "Agreement of arrows (cosine)")):
        start, top = margin, COLOUR_BAR + 0.55
        if side_by_side:
            start += index * block
        else:
            top += index * band
        write(figure, start, top - 0.3, kind, weight="bold", size=LARGE)
        if index == 0 or not side_by_side:
            _row_names(figure, start, top, height, names)
        for subset, title in enumerate(titles):
            left, width = start + subset * step, step - 0.06
            write(figure, left, top - 0.07, shorten(title, max(9, int(width * 13))), size=SMALL)
            image = _cells(figure, left, top, width, height, values[index, subset], -1)
            if not single:
                _column_names(figure, left, top + height, width, columns)
    _colour_bar(figure, image, margin, f"Correlation with {shorten(about, 60)}")
    return figure


def _clustered_order(correlation: np.ndarray) -> np.ndarray:
    """An order that shows blocks. Very many features, such as a spectrum, keep their own."""
    if len(correlation) > MOST_NAMES:
        return np.arange(len(correlation))
    distance = squareform(1 - np.nan_to_num(abs(correlation)), checks=False)
    return np.asarray(leaves_list(linkage(distance, "average")))


def _spaced_names(names: Sequence[str], most: int = MOST_NAMES) -> list[tuple[float, str]]:
    """Names with their places along a side, from 0 to 1."""
    shown = range(0, len(names), ceil(len(names) / most))
    return [((k + 0.5) / len(names), shorten(names[k], NAME_LENGTH)) for k in shown]


def _room_for(names: Sequence[tuple[float, str]]) -> float:
    return 0.15 + max(text_width(name, SMALL) for _, name in names)


def _cells(
    figure: Figure,
    left: float,
    top: float,
    width: float,
    height: float,
    values: np.ndarray,
    low: int,
) -> AxesImage:
    scale = matplotlib.colormaps[DIVERGING if low else SEQUENTIAL].with_extremes(bad=MISSING)
    axes = panel(figure, left, top, width, height)
    return axes.imshow(values, scale, vmin=low, vmax=1, aspect="auto", interpolation="none")


def _row_names(
    figure: Figure,
    left: float,
    top: float,
    height: float,
    names: list[tuple[float, str]],
) -> None:
    for place, name in names:
        write(
            figure,
            left - 0.04,
            top + place * height,
            name,
            size=SMALL,
            ha="right",
            va="center_baseline",
        )


def _column_names(
    figure: Figure,
    left: float,
    top: float,
    width: float,
    names: list[tuple[float, str]],
) -> None:
    style = {"ha": "right", "va": "center_baseline", "rotation": 90, "rotation_mode": "anchor"}
    for place, name in names:
        write(figure, left + place * width, top + 0.04, name, size=SMALL, **style)


def _colour_bar(figure: Figure, image: AxesImage, left: float, label: str) -> None:
    axes = panel(figure, left, 0.17, 2.5, 0.13)
    axes.set_axis_on()
    figure.colorbar(image, axes, orientation="horizontal", ticks=np.linspace(*image.get_clim(), 5))
    write(figure, left + 2.7, 0.28, label)
