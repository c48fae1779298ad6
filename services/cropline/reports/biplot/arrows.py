"""Arrows whose labels stand in a ring around them, so that no two labels can overlap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from scipy.optimize import isotonic_regression

from cropline.reports.figures import INK, SMALL

LINE = 1.2 * SMALL / 72  # inches from one label to the next


@dataclass(frozen=True)
class Ring:
    """Axes of equal scales, with labels at `radius` from (0, 0)."""

    axes: Axes
    radius: float
    inch: float  # the length of an inch on the axes

    def arrows(self, origin: np.ndarray, tips: np.ndarray) -> None:
        length = np.linalg.norm(tips - origin, axis=1, keepdims=True)
        along = (tips - origin) * (0.07 * self.inch / np.maximum(length, 0.07 * self.inch))
        across = along[:, ::-1] * [0.32, -0.32]
        shafts = np.stack([np.broadcast_to(origin, tips.shape), tips - along], axis=1)
        heads = np.stack([tips, tips - along + across, tips - along - across], axis=1)
        self.axes.add_collection(LineCollection(list(shafts), colors=INK, linewidths=0.8))
        self.axes.add_collection(PolyCollection(list(heads), facecolors=INK, zorder=2))

    def labels(
        self, tips: np.ndarray, names: Sequence[str], styles: Sequence[dict[str, Any]]
    ) -> None:
        """Each with a faint line to its tip."""
        places = ring_places(tips, self.radius, LINE * self.inch)
        leaders = list(np.stack([tips, places], axis=1))
        self.axes.add_collection(LineCollection(leaders, colors="#00000050", linewidths=0.4))
        for (x, y), name, style in zip(places, names, styles, strict=True):
            x += np.sign(x) * 0.02 * self.inch
            side = "left" if x > 0 else "right"
            self.axes.text(x, y, name, ha=side, va="center_baseline", size=SMALL, **style)


def ring_places(tips: np.ndarray, radius: float, line: float) -> np.ndarray:
    """Points on the ring in the tips' directions, moved up or down until `line` apart."""
    angles = np.arctan2(tips[:, 1], tips[:, 0])
    # Where one side has no room for all its labels, the steepest cross over.
    room = int(2 * radius / line) + 1
    by_side = np.argsort(np.cos(angles), kind="stable")
    split = int(np.clip((tips[:, 0] < 0).sum(), len(tips) - room, room))
    places = np.empty_like(tips)
    for side, members in ((-1, by_side[:split]), (1, by_side[split:])):
        if len(members):
            members = members[np.argsort(np.sin(angles[members]), kind="stable")]
            steps = line * np.arange(len(members))
            lowest = isotonic_regression(radius * np.sin(angles[members]) - steps).x
            y = np.clip(lowest, -radius, radius - steps[-1]) + steps
            places[members] = np.c_[side * np.sqrt((1.03 * radius) ** 2 - y**2), y]
    return places
