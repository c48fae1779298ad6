"""The figure of traits as stress indicators."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cropline.methods.structure.effects import largest_effects_first
from cropline.reports.figures import colours, picture, shorten
from cropline.reports.structure.rows import rows_figure

MOST_TRAITS = 40
MOST_TREATMENTS = 4


@picture
def indicator_plot(indicators: pl.DataFrame, control: str, significant: float) -> Figure:
    """The strongest traits and treatments; the table has them all."""
    strongest = largest_effects_first(indicators)
    traits = strongest["trait"].unique(maintain_order=True).head(MOST_TRAITS).to_list()
    treatments = strongest["treatment"].unique(maintain_order=True).head(MOST_TREATMENTS).to_list()
    figure, axes = rows_figure(traits, top=0.4, bottom=0.55)
    axes.axvline(0, color="#666666", linewidth=1)
    axes.hlines(
        range(len(traits)), 0, 1, "#EEEEEE", linewidth=0.8, transform=axes.get_yaxis_transform()
    )
    palette = colours(len(treatments))
    for index, (treatment, ink) in enumerate(zip(treatments, palette, strict=True)):
        own = indicators.filter(pl.col("trait").is_in(traits), treatment=treatment)
        shift = (index - (len(treatments) - 1) / 2) * 0.8 / len(treatments)
        rows = np.array([traits.index(trait) for trait in own["trait"]]) + shift
        axes.hlines(rows, own["lower"].to_numpy(), own["upper"].to_numpy(), ink, linewidth=1.3)
        faces = np.where(own["p_adjusted"].to_numpy() < significant, ink, "white")
        size = 30 / len(treatments)
        axes.scatter(own["effect_size"].to_numpy(), rows, size, faces, edgecolors=ink, zorder=3)
    axes.legend(
        [Line2D([], [], color=ink, marker="o") for ink in palette],
        [f" {shorten(treatment, min(24, 64 // len(treatments)))}" for treatment in treatments],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=len(treatments),
    )
    axes.set_xlabel(f"Difference from '{shorten(control, 30)}', in standard deviations (Hedges' g)")
    axes.spines["left"].set_visible(False)
    return figure
