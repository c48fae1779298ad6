"""Plot ids in the margins of a photograph, where they cover none of the crop."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from cropline.methods.plots.previews import View
from cropline.reports.figures import INK, SMALL, WIDTH, shorten, text_width

LETTERS = 14
STRIP = 0.24  # inches, above and below the photograph
TICK = 0.06  # inches by which a line reaches past the photograph
LINE = 0.15  # inches from one id down to the next
SIGHT_LINES = 200  # along a side, to find the plots that face it


class _Margin(NamedTuple):
    towards: int  # the coordinate that runs towards it: 0 for x, and 1 for y
    rising: bool  # whether that coordinate grows on the way
    horizontal: str  # the alignment of its ids
    vertical: str


MARGINS = (
    _Margin(1, False, "center", "bottom"),  # above the photograph
    _Margin(1, True, "center", "top"),  # below it
    _Margin(0, False, "right", "center"),  # to its left
)


def gutter_for(ids: Sequence[str]) -> float:
    """The inches that ids need to the left of a photograph."""
    longest = max(ids, key=len)
    return text_width(shorten(longest, LETTERS), SMALL) + 2 * TICK


def label_margins(axes: Axes, view: View, ids: Sequence[str]) -> None:
    """Name the outermost plots above, below and to the left, each with a line to its outline."""
    height, width = view.photo.shape[:2]
    size = np.array([width, height])
    inch = size[0] / (axes.get_position().width * WIDTH)
    bounds = shapely.bounds(view.shapes)
    centres = (bounds[:, :2] + bounds[:, 2:]) / 2
    seen = np.flatnonzero(((centres > 0) & (centres < size)).all(axis=1))
    columns, rows = centres[seen].astype(int).T
    if (on_image := view.photo[rows, columns, 3] > 0).any():
        seen = seen[on_image]
    if not len(seen):
        return
    spacing = gutter_for(ids) * inch, LINE * inch  # that ids need, in x and in y
    named, lines = set[int](), []
    for towards, rising, horizontal, vertical in MARGINS:
        along, taken = 1 - towards, list[float]()
        facing = seen[_facing(bounds[seen], towards, rising)].tolist()
        for plot in sorted(facing, key=lambda plot: plot not in (seen[0], seen[-1])):
            place = centres[plot, along]
            if plot in named or any(abs(place - other) < spacing[along] for other in taken):
                continue
            end = centres[plot].copy()
            end[towards] = size[towards] + TICK * inch if rising else -TICK * inch
            text = shorten(ids[plot], LETTERS)
            axes.text(end[0], end[1], text, size=SMALL, ha=horizontal, va=vertical)
            lines.append([_leaving(view.shapes[plot], centres[plot], end), end])
            named.add(plot)
            taken.append(place)
    leaders = LineCollection(np.array(lines).tolist(), colors=INK, linewidths=0.7, clip_on=False)
    axes.add_collection(leaders, autolim=False)


def _facing(bounds: np.ndarray, towards: int, rising: bool) -> np.ndarray:
    """The plots whose middles can be seen from one side, with no other plot in the way."""
    low, high = bounds[:, 1 - towards], bounds[:, 3 - towards]
    depth = -bounds[:, 2 + towards] if rising else bounds[:, towards]

    def first_at(place: float) -> int:
        crossed = np.flatnonzero((low <= place) & (place <= high))
        return int(crossed[depth[crossed].argmin()]) if len(crossed) else -1

    glimpsed = {first_at(place) for place in np.linspace(low.min(), high.max(), SIGHT_LINES)} - {-1}
    return np.array([n for n in sorted(glimpsed) if first_at((low[n] + high[n]) / 2) == n], int)


def _leaving(shape: shapely.Geometry, centre: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Where the line from a plot's centre to its id last crosses its outline."""
    line = shapely.LineString([centre, end])
    points = shapely.get_coordinates(shapely.intersection(shapely.boundary(shape), line))
    return np.asarray(min(points, key=lambda point: abs(point - end).sum(), default=centre))
