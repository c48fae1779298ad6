"""The groups' errors side by side, and the correlations among the features."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.figure import Figure

from cropline.reports.figures import (
    DIVERGING,
    INK,
    MISSING,
    PALETTE,
    SMALL,
    WIDTH,
    panel,
    picture,
    shorten,
    text_width,
)

MOST_FEATURES = 40
MOST_WITH_NUMBERS = 14
FAR = 2.0  # times the range of the groups: a baseline further off than that is only named


@picture
def group_boxes(comparison: pl.DataFrame, axis: str) -> Figure:
    groups = comparison.filter(pl.col("features") != "")
    baseline = comparison.filter(group="baseline")["rmse"].item()
    figure = Figure(figsize=(WIDTH, 0.95 + 0.42 * groups.height))
    axes = panel(figure, 2.6, 0.4, WIDTH - 2.85, 0.42 * groups.height)
    axes.set_axis_on()
    boxes = [
        {
            "label": f"{name} ({how})",
            "whislo": low,
            "q1": q1,
            "med": median,
            "q3": q3,
            "whishi": high,
        }
        for name, how, low, q1, median, q3, high in groups.select(
            "group", "chosen_by", "min", "q1", "median", "q3", "max"
        ).iter_rows()
    ]
    drawn = axes.bxp(
        boxes,
        orientation="horizontal",
        showfliers=False,
        patch_artist=True,
        widths=0.55,
        medianprops={"color": INK},
    )
    for box, name in zip(drawn["boxes"], groups["group"], strict=True):
        box.set_facecolor(
            {"G1": PALETTE[4], "G2": PALETTE[4], "core": PALETTE[1]}.get(name, MISSING)
        )
    if not groups["holdout_rmse"].null_count():
        rows = np.arange(1, groups.height + 1)
        axes.plot(
            groups["holdout_rmse"], rows, "D", color=PALETTE[5], label="Rows kept out of the search"
        )
    low, high = axes.dataLim.intervalx
    label = f"Mandatory features only: {baseline:.3g}"
    if low - FAR * (high - low) <= baseline <= high + FAR * (high - low):
        axes.axvline(baseline, color=INK, linestyle=":", label=label)
    else:
        axes.plot([], [], " ", label=f"{label} (off the scale)")
    axes.invert_yaxis()
    axes.set_xlabel(axis)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0.2)
    return figure


@picture
def correlation_map(pairs: pl.DataFrame, names: Sequence[str]) -> Figure:
    """`pairs` holds a whole matrix, row by row. The first of `names` are drawn, in their order."""
    every = pairs["feature"].unique(maintain_order=True).to_list()
    order = [every.index(name) for name in names[:MOST_FEATURES]]
    matrix = pairs["r"].to_numpy().reshape(len(every), -1)[np.ix_(order, order)]
    labels = [shorten(every[k], 24) for k in order]
    room = 0.3 + max(text_width(label, SMALL) for label in labels)
    side = min(0.5 * len(order), 7.0)
    figure = Figure(figsize=(WIDTH, side + room + 0.2))
    left = max(room, (WIDTH - side) / 2)
    axes, scale = (
        panel(figure, left, 0.15, side, side),
        panel(figure, left + side + 0.2, 0.15, 0.14, min(side, 2.5)),
    )
    axes.set_axis_on()
    scale.set_axis_on()
    shades = colormaps[DIVERGING].with_extremes(bad=MISSING)
    image = axes.imshow(matrix, cmap=shades, vmin=-1, vmax=1, interpolation="none")
    axes.set_xticks(range(len(order)), labels, rotation=90, size=SMALL)
    axes.set_yticks(range(len(order)), labels, size=SMALL)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if len(order) <= MOST_WITH_NUMBERS:
        below_diagonal = np.tri(len(order), k=-1, dtype=bool)
        for row, column in np.argwhere(below_diagonal & np.isfinite(matrix)):
            r = matrix[row, column]
            colour = "white" if abs(r) > 0.6 else INK
            axes.text(column, row, f"{r:z.2f}", ha="center", va="center", size=SMALL, color=colour)
    figure.colorbar(image, scale, label="Pearson's r", ticks=[-1, -0.5, 0, 0.5, 1])
    return figure
