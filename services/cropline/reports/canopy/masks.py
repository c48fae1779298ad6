"""Figures of masks on their images, and of how well they match their references."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from cropline.files import MemoryFile
from cropline.formats.images import read_image
from cropline.methods.segmentation.scores import PASS_IOU
from cropline.reports.figures import INK, PALETTE, SMALL, WIDTH, panel, picture, shorten

Tile = tuple[str, str, bytes | None]  # a title, a caption and a JPEG

GAP = 0.08  # inches
TEXT = 0.4


@picture
def gallery(tiles: Sequence[Tile], columns: int) -> Figure:
    """Tiles in rows, all on one Axes for speed."""
    columns = min(columns, len(tiles))
    side = min(WIDTH / columns, 3.6) - GAP
    images = {
        index: read_image(MemoryFile("preview", jpeg)).pixels
        for index, (*_, jpeg) in enumerate(tiles)
        if jpeg
    }
    row_heights = np.zeros(math.ceil(len(tiles) / columns))
    for index, image in images.items():
        row, aspect = index // columns, image.shape[0] / image.shape[1]
        row_heights[row] = max(row_heights[row], side * min(aspect, 1.2))
    tops = np.r_[0, np.cumsum(row_heights + TEXT + GAP)]
    width, height = columns * (side + GAP), tops[-1]
    figure = Figure((width, height))
    axes = panel(figure, 0, 0, width, height)
    letters = int(side * 12.5)
    for index, (title, caption, _) in enumerate(tiles):
        left = GAP / 2 + index % columns * (side + GAP)
        top = tops[index // columns] + TEXT
        text = f"{shorten(title, letters)}\n{shorten(caption, letters)}"
        axes.text(left, top - 0.04, text, fontsize=SMALL, va="bottom")
        if index in images:
            image = images[index]
            inches = min(side / image.shape[1], row_heights[index // columns] / image.shape[0])
            extent = left, left + image.shape[1] * inches, top + image.shape[0] * inches, top
            axes.imshow(image, extent=extent, aspect="auto", interpolation="none")
    axes.set(xlim=(0, width), ylim=(height, 0))
    return figure


@picture
def iou_plot(images: pl.DataFrame, scores: pl.DataFrame) -> Figure:
    height = 0.75 + 0.45 * scores.height
    figure = Figure((WIDTH, height))
    axes = figure.add_axes((0.19, 0.55 / height, 0.79, 1 - 0.65 / height))
    values = [images.filter(method=method)["iou"].to_numpy() for method in scores["method"]]
    axes.axvline(PASS_IOU, color="#BBBBBB", linestyle=":", linewidth=1)
    axes.boxplot(
        values,
        orientation="horizontal",
        tick_labels=[
            f"{m} (mean {iou:.2f})" for m, iou in scores.select("method", "mean_iou").rows()
        ],
        widths=0.6,
        showfliers=False,
        medianprops={"color": INK, "linewidth": 2},
    )
    rows = np.repeat(np.arange(len(values)) + 1, [len(part) for part in values])
    jitter = (np.arange(len(rows)) * 0.618 % 1 - 0.5) * 0.4
    many = len(rows) > 1000
    axes.scatter(
        np.concatenate(values),
        rows + jitter,
        4 if many else 16,
        PALETTE[0],
        alpha=0.7,
        linewidths=0,
        rasterized=many,
    )
    axes.set(
        xlim=(-0.01, 1.01),
        ylim=(len(values) + 0.5, 0.5),
        xlabel="Overlap with the reference mask (intersection over union; 1 is perfect)",
    )
    return figure
