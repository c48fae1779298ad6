"""Figures of texture traits."""

import math
import textwrap

import numpy as np
import polars as pl
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from cropline.methods.texture.names import TRAIT_TITLES
from cropline.reports.figures import PALETTE, SMALL, WIDTH, picture

COLUMNS = 4


@picture
def distributions(traits: pl.DataFrame) -> Figure:
    """A small histogram of each column, all on one Axes for speed."""
    rows = math.ceil(traits.width / COLUMNS)
    figure = Figure((WIDTH, 1.4 * rows))
    axes = figure.add_axes((0.01, 0, 0.99, 1))
    axes.set(xlim=(0, COLUMNS), ylim=(rows, 0))
    axes.set_axis_off()
    bins = int(np.clip(2 * np.sqrt(traits.height), 5, 30))
    shapes = []
    for index, column in enumerate(traits.get_columns()):
        top, left = divmod(index, COLUMNS)
        values = column.to_numpy()
        low, high = values.min(), values.max()
        counts, edges = np.histogram((values - low) / ((high - low) or 1), bins, (0, 1))
        heights = np.r_[0, np.repeat(counts / counts.max(), 2), 0]
        shapes.append(np.c_[left + 0.86 * np.repeat(edges, 2), top + 0.8 - 0.48 * heights])
        title = TRAIT_TITLES.get(column.name)
        title = textwrap.fill(f"{column.name}: {title}" if title else column.name, 30)
        axes.text(left, top + 0.28, title, weight="bold", size=SMALL)
        axes.text(left, top + 0.92, f"{low:.4g}", fontsize=SMALL)
        axes.text(left + 0.86, top + 0.92, f"{high:.4g}", fontsize=SMALL, ha="right")
    axes.add_collection(PolyCollection(shapes, color=PALETTE[0], linewidth=0.6))
    return figure
