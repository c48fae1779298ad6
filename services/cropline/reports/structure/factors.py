"""Figures of a factor analysis."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cropline.methods.structure.factors import Factors
from cropline.reports.figures import PALETTE, SMALL, picture
from cropline.reports.structure.rows import rows_figure, show_matrix

MOST_EIGENVALUES = 60
MOST_FACTORS = 14


@picture
def scree(factors: Factors) -> Figure:
    values, kept = factors.eigenvalues[:MOST_EIGENVALUES], factors.loadings.shape[1]
    numbers = np.arange(len(values)) + 1
    figure = Figure((8, 3))
    axes = figure.add_axes((0.09, 0.17, 0.89, 0.79))
    axes.axhline(1, color="#BBBBBB", linestyle=":", linewidth=1)
    axes.plot(numbers, values, "o-", color=PALETTE[0], markerfacecolor="white")
    axes.plot(numbers[:kept], values[:kept], "o", color=PALETTE[0], label="Kept as a factor")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Component", ylabel="Variance held (eigenvalue)")
    axes.legend(loc="upper right")
    return figure


@picture
def loadings(names: list[str], factors: Factors) -> Figure:
    """Traits are grouped under the factor that they load on most."""
    values = factors.loadings[:, :MOST_FACTORS]
    order = np.lexsort((-np.abs(values).max(axis=1), np.abs(values).argmax(axis=1)))
    count = values.shape[1]
    figure, axes = rows_figure(
        [names[i] for i in order], top=0.5, bottom=0.1, width=0.9 * count, right=1
    )
    show_matrix(axes, values[order], "Loading")
    shares = enumerate(factors.variance_shares[:count], 1)
    word = "Factor " if count <= 9 else ""  # more leave no room for it
    axes.set_xticks(range(count), [f"{word}{k}\n{share:.0%}" for k, share in shares], size=SMALL)
    axes.tick_params(labeltop=True, labelbottom=False)
    return figure
