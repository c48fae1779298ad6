"""Figures with a mark for each plot."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.special import ndtri

from cropline.reports.figures import (
    DIVERGING,
    MISSING,
    PALETTE,
    SEQUENTIAL,
    SMALL,
    WIDTH,
    panel,
    picture,
    shorten,
    write,
)
from cropline.reports.trials.panels import GREY, MANY_POINTS, panels

MOST_CELLS = 400  # along a side of a map


class FittedField(NamedTuple):
    title: str
    rows: np.ndarray | None
    columns: np.ndarray | None
    values: np.ndarray
    trend: np.ndarray
    fitted: np.ndarray
    outliers: np.ndarray


@picture
def field_maps(traits: Sequence[FittedField]) -> Figure:
    tall, wide = 2.25, WIDTH / 3
    figure = Figure((WIDTH, tall * len(traits) + 0.1))
    for number, trait in enumerate(traits):
        top, (down, across) = number * tall, map(_cells, (trait.rows, trait.columns))
        write(figure, 0.1, top + 0.22, shorten(trait.title, 55), weight="bold")
        spans = f"Rows {_span(trait.rows)} downwards, columns {_span(trait.columns)} to the right"
        write(figure, WIDTH - 0.8, top + 0.22, spans, ha="right", color="#555555")
        maps = {
            "Value": trait.values,
            "Field trend": trait.trend,
            "Residual": trait.values - trait.fitted,
        }
        for place, (name, values) in enumerate(maps.items()):
            cells = np.full((down.max() + 1, across.max() + 1), np.nan)
            cells[down, across] = values
            low, high = np.nanquantile(values, [0.01, 0.99])
            if place:
                high = max(-low, high) or 1
                low = -high
            colours = colormaps[DIVERGING if place else SEQUENTIAL].with_extremes(bad=MISSING)
            axes = panel(figure, place * wide + 0.1, top + 0.48, wide - 0.95, tall - 0.6)
            axes.imshow(cells, colours, vmin=low, vmax=high, aspect="auto", interpolation="none")
            axes.plot(across[trait.outliers], down[trait.outliers], "kx", markersize=6)
            write(figure, place * wide + 0.1, top + 0.42, name)
            bar = panel(figure, (place + 1) * wide - 0.79, top + 0.48, 0.1, tall - 0.6)
            bar.imshow(np.linspace(high, low, 64)[:, None], colours, aspect="auto")
            for end, at in ((high, top + 0.58), (low, top + tall - 0.13)):
                write(figure, (place + 1) * wide - 0.65, at, f"{end:.4g}", size=SMALL)
    return figure


def _span(positions: np.ndarray | None) -> str:
    assert positions is not None
    return f"{positions.min():g} to {positions.max():g}"


def _cells(positions: np.ndarray | None) -> np.ndarray:
    """Positions as places on a map, with the gaps between them."""
    assert positions is not None
    steps = np.diff(np.unique(positions))
    step = max(steps.min(), np.ptp(positions) / MOST_CELLS) if len(steps) else 1
    return np.asarray(np.rint((positions - positions.min()) / step), int)


@picture
def residuals(traits: Sequence[FittedField]) -> Figure:
    """For each trait a normal quantile plot, and beside it the residuals by fitted value."""
    titles = [title for trait in traits for title in (trait.title, "")]
    figure, every = panels(titles, height=1.7, across=4)
    for normal, spread, trait in zip(every[::2], every[1::2], traits, strict=True):
        left, many = trait.values - trait.fitted, len(trait.values) > MANY_POINTS
        ordered = np.sort(left[np.isfinite(left)])
        expected = ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
        normal.plot(expected, expected * ordered.std(), color=GREY, linewidth=0.8)
        normal.plot(expected, ordered, ".", markersize=3, rasterized=many)
        normal.set(xlabel="Normal quantile", ylabel="Residual")
        spread.axhline(0, color=GREY, linewidth=0.8)
        spread.plot(trait.fitted, left, ".", markersize=3, rasterized=many)
        spread.plot(trait.fitted[trait.outliers], left[trait.outliers], "x", color=PALETTE[5])
        spread.set_xlabel("Fitted value")
    return figure
