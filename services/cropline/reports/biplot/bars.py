"""Which features matter, by the biplot and by each regression."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cropline.reports.figures import (
    PALETTE,
    SMALL,
    WIDTH,
    panel,
    picture,
    shorten,
    text_width,
    write,
)

MOST_FEATURES = 50
TOP = 0.9  # inches


@picture
def relevance(
    features: Sequence[str], titles: Sequence[str], kinds: Sequence[str], values: np.ndarray
) -> Figure:
    """`values` is subsets x kinds x features, from 0 to 1. The leading features come first."""
    # The forest, where there is one, says best what matters for the target.
    order = np.argsort(-np.nan_to_num(values[:, -1]).sum(axis=0), kind="stable")[:MOST_FEATURES]
    names = [shorten(features[p], 26) for p in order]
    margin = 0.2 + max(text_width(name, SMALL) for name in names)
    row = 0.11 + 0.04 * len(kinds)
    height, step = row * len(order), (WIDTH - margin) / len(titles)
    figure = Figure((WIDTH, TOP + height + 0.3))
    for place, name in enumerate(names):
        top = TOP + (place + 0.5) * row
        write(figure, margin - 0.06, top, name, size=SMALL, ha="right", va="center_baseline")
    thickness = 0.78 / len(kinds)
    for subset, title in enumerate(titles):
        left, width = margin + subset * step, step - 0.2
        write(figure, left, TOP - 0.08, shorten(title, max(9, int(step * 10))), weight="bold")
        axes = panel(figure, left, TOP, width, height)
        axes.set(xlim=(0, 1), ylim=(len(order), 0))
        stripes = _bars(np.arange(0, len(order), 2), 1, np.ones((len(order) + 1) // 2))
        axes.add_collection(PolyCollection(stripes, facecolors="#F3F3F3"), autolim=False)
        rules = [[(x, 0), (x, len(order))] for x in (0, 0.5, 1)]
        axes.add_collection(
            LineCollection(rules, colors="#CCCCCC", lw=0.5, zorder=1, clip_on=False)
        )
        for kind, lengths in enumerate(np.nan_to_num(values[subset][:, order])):
            shapes = _bars(np.arange(len(order)) + 0.11 + kind * thickness, thickness, lengths)
            axes.add_collection(PolyCollection(shapes, facecolors=PALETTE[kind]), autolim=False)
        for x in (0, 0.5, 1) if width > 1 else (0, 1):
            write(figure, left + x * width, TOP + height + 0.16, f"{x:g}", size=SMALL, ha="center")
    note = ""
    if len(order) < len(features):
        note = f"The leading {len(order)} of {len(features):,} features"
    keys = [Patch(color=colour) for colour in PALETTE[: len(kinds)]]
    figure.legend(keys, kinds, loc="upper center", ncols=len(kinds), title=note)
    return figure


def _bars(tops: np.ndarray, thickness: float, lengths: np.ndarray) -> list[np.ndarray]:
    x, y = np.outer(lengths, [0, 1, 1, 0]), np.add.outer(tops, [0, 0, thickness, thickness])
    return list(np.dstack([x, y]))
