"""How well a stage model did on the ratings that it had not seen."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from cropline.methods.phenology.stages import METHOD_NAMES
from cropline.reports.figures import INK, SMALL, WIDTH, colours, picture, shorten

MOST_BARS, MOST_LABELS = 8, 32
METHOD_COLOURS = ("#999999", *colours(2))


@picture
def against_ratings(predictions: pl.DataFrame, folds: list[str], target: str) -> Figure:
    figure = Figure(figsize=(WIDTH, 4.6))
    axes = figure.add_axes((0.22, 0.11, 0.36, 0.86))
    for number, (name, colour) in enumerate(zip(folds, colours(len(folds)), strict=True), 1):
        own = predictions.filter(fold=number)
        style: dict[str, Any] = {
            "color": colour,
            "alpha": 0.6,
            "markeredgewidth": 0,
            "rasterized": own.height > 1000,
        }
        label = f"{number}: {shorten(name, 40)}" if name else str(number)
        axes.plot(own["observed"], own["prediction"], "o", markersize=4.5, label=label, **style)
    ends = np.array([predictions["observed"].min(), predictions["observed"].max()])
    axes.plot(ends, ends, color=INK, linewidth=0.8)
    axes.set(xlabel=f"Observed {shorten(target, 40)}", ylabel="Predicted while held out")
    axes.legend(title="Fold", loc="upper left", bbox_to_anchor=(1.03, 1), alignment="left")
    return figure


@picture
def errors_in_days(errors: pl.DataFrame, target: str, stored: str) -> Figure:
    """`errors` has a row for each `held_out`, `method` and `stage`, with `position` and `mae`."""
    panels = errors.partition_by("held_out", maintain_order=True)
    figure = Figure(figsize=(WIDTH, 3.8), layout="constrained")
    every = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, own in zip(every, panels, strict=True):
        stages = own.unique("position").sort("position")
        for number, (method, name) in enumerate(METHOD_NAMES.items()):
            rows, label = own.filter(method=method), name.capitalize()
            places = stages["position"].search_sorted(rows["position"]).to_numpy()
            if method == stored:
                label += " (stored)"
            style = {"color": METHOD_COLOURS[number], "label": label}
            if stages.height > MOST_BARS:
                axes.plot(places, rows["mae"], marker="o", markersize=3, **style)
            else:
                bars = axes.bar(places + 0.27 * (number - 1), rows["mae"], 0.25, **style)
                upright = 90 if stages.height * len(panels) > 9 else 0  # narrow bars
                axes.bar_label(bars, fmt="%.1f", fontsize=SMALL, rotation=upright, padding=2)
        ticks = range(0, stages.height, stages.height * len(panels) // MOST_LABELS + 1)
        axes.set_xticks(ticks, [shorten(str(stages["stage"][tick]), 14) for tick in ticks])
        axes.set(
            title=own["held_out"][0].replace("_", " ").capitalize(), xlabel=shorten(target, 40)
        )
    every[0].set_ylabel("Mean absolute error, in days")
    every[0].set_ylim(0, 1.08 * every[0].get_ylim()[1])
    figure.legend(*every[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure
