"""Figures of a growth model's errors."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.special import ndtri

from cropline.methods.growth.names import HEADLINE, MODELS
from cropline.reports.figures import INK, PALETTE, WIDTH, picture, shorten
from cropline.reports.growth.stages import StageColours

MOST_QUANTILES = 1000


@picture
def fit(
    predictions: pl.DataFrame, scores: pl.DataFrame, label: str, stages: StageColours
) -> Figure:
    models = ("regression", "mixed_true_stage", HEADLINE)
    rrmse, label = dict(scores.select("model", "rrmse").rows()), shorten(label, 30)
    observed = predictions["observed"].to_numpy()
    # One wild estimate must not squeeze the rest into a corner.
    highest = predictions.select(models).to_numpy().max()
    top = 1.04 * np.clip(highest, observed.max(), 2 * observed.max())
    figure = Figure((WIDTH, 4.3))
    figure.subplots_adjust(left=0.08, right=0.985, bottom=0.23, top=0.92, wspace=0.2)
    for axes, model in zip(figure.subplots(1, len(models)), models, strict=True):
        axes.plot([0, top], [0, top], color=INK, lw=0.8)
        stages.scatter(axes, predictions[model].to_numpy(), observed)
        axes.set(title=MODELS[model], xlabel=f"Predicted {label}", xlim=(0, top), ylim=(0, top))
        axes.text(0.04, 0.94, f"Typical error {rrmse[model]:.1%}", transform=axes.transAxes)
        axes.locator_params(nbins=5)
    figure.axes[0].set_ylabel(f"Observed {label}")
    stages.legend(figure)
    return figure


@picture
def residuals(predictions: pl.DataFrame) -> Figure:
    figure = Figure((WIDTH, 3.4))
    boxes = figure.add_axes((0.125, 0.15, 0.32, 0.75), title="Errors on held-out plants")
    errors = predictions.select(list(MODELS)).to_numpy() / predictions.select("observed").to_numpy()
    boxes.axvline(0, color=INK, lw=0.8)
    boxes.boxplot(
        errors - 1,
        orientation="horizontal",
        tick_labels=[name.replace(", ", ",\n") for name in MODELS.values()],
        widths=0.55,
        medianprops={"color": PALETTE[0], "lw": 2},
        flierprops={"marker": ".", "ms": 3, "alpha": 0.4, "rasterized": True},
    )
    boxes.invert_yaxis()
    boxes.set_xlabel("Predicted less observed, as a share of observed")
    boxes.xaxis.set_major_formatter(PercentFormatter(1))
    boxes.locator_params("x", nbins=5)
    rows = predictions.height
    normal = ndtri((np.arange(rows) + 0.5) / rows)
    # Evenly spaced along the axis, which keeps the tails of a long table.
    wanted = np.linspace(normal[0], normal[-1], MOST_QUANTILES)
    shown = np.unique(np.searchsorted(normal, wanted)) if rows > MOST_QUANTILES else slice(None)
    for left, model, title in ((0.53, "regression", "regression"), (0.79, "mixed", "mixed model")):
        ordered = np.sort(predictions[f"residual_{model}"].to_numpy())
        axes = figure.add_axes((left, 0.15, 0.2, 0.75), title=f"Residuals: {title}")
        axes.plot(normal[[0, -1]], normal[[0, -1]] * ordered.std(), color=INK, lw=0.8)
        axes.plot(normal[shown], ordered[shown], ".", ms=4, color=PALETTE[0], rasterized=True)
        axes.set(
            xlabel="Normal quantile", ylabel="Residual (log scale)" if model == "regression" else ""
        )
        axes.locator_params(nbins=5)
    return figure
