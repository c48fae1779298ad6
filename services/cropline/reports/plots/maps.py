"""Maps of a trial: a panel for each flight."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.path import Path

from cropline.methods.plots.previews import Preview, View
from cropline.methods.soil.rule import SENESCENT
from cropline.reports.figures import (
    MISSING,
    PALETTE,
    SEQUENTIAL,
    SMALL,
    WIDTH,
    panel,
    picture,
    shorten,
    text_width,
    write,
)
from cropline.reports.plots.ids import STRIP, gutter_for, label_margins
from cropline.reports.plots.words import in_words

MARGIN, GAP, TITLE, BAR = 0.15, 0.15, 0.3, 0.75  # inches
TALLEST = 7.0
MOST_IDS, SOME_IDS = 80, 24  # text is slow to draw, so a larger trial shows only some
MOST_PATHS = 200  # in an SVG; more are drawn as pixels
OUTLINE, FLAGGED = "#00E5FF", "#FF8C00"
HALF_BLUE = np.array([0, 25, 127, 128], np.uint8)
HALF_MAGENTA = np.array([105, 0, 95, 128], np.uint8)


@picture
def alignment_figure(views: Mapping[str, View], ids: Sequence[str] = ()) -> Figure:
    """The outlines on each photograph. The first panel has the ids in its margins."""
    figure, panels = _panels(
        {title: view.photo.shape[:2] for title, view in views.items()}, ids=ids
    )
    for axes, view in zip(panels, views.values(), strict=True):
        _image(axes, view.photo, view.shapes, OUTLINE)
    if ids:
        label_margins(panels[0], next(iter(views.values())), ids)
    return figure


@picture
def fitted_layout_figure(title: str, view: View, ids: Sequence[str], flagged: np.ndarray) -> Figure:
    figure, (axes,) = _panels({title: view.photo.shape[:2]}, ids=ids)
    _image(axes, view.photo, view.shapes[~flagged], OUTLINE)
    if flagged.any():
        _plots(axes, view.shapes[flagged], facecolors="none", edgecolors=FLAGGED)
    label_margins(axes, view, ids)
    return figure


@picture
def vegetation_figure(previews: Mapping[str, Preview]) -> Figure:
    figure, panels = _panels({name: preview.values.shape for name, preview in previews.items()})
    for axes, preview in zip(panels, previews.values(), strict=True):
        photo, classes = preview.view.photo, np.asarray(preview.classes)[..., None]
        tinted = np.where(classes == SENESCENT, photo // 2 + HALF_BLUE, photo)
        tinted = np.where(
            (classes < SENESCENT) & (photo[..., 3:] > 0), photo // 2 + HALF_MAGENTA, tinted
        )
        _image(axes, tinted, preview.view.shapes, "white")
    return figure


@picture
def index_figure(previews: Mapping[str, Preview]) -> Figure:
    figure, panels = _panels({name: p.values.shape for name, p in previews.items()}, bar=True)
    values = np.concatenate([preview.values.ravel() for preview in previews.values()])
    colours = _colour_bar(figure, values, 2, next(iter(previews.values())).index)
    for axes, preview in zip(panels, previews.values(), strict=True):
        _image(axes, colours.to_rgba(preview.values, bytes=True), preview.view.shapes, "white")
    return figure


@picture
def field_figure(shapes: np.ndarray, column: str, values: Mapping[str, np.ndarray]) -> Figure:
    """Plots coloured by their values, over the part of the field in which some have one."""
    known = np.isfinite(list(values.values())).any(axis=0)
    left, top, right, bottom = shapely.total_bounds(shapes[known] if known.any() else shapes)
    inside = shapely.intersects(shapely.envelope(shapes), shapely.box(left, top, right, bottom))
    shapes, values = shapes[inside], {name: each[inside] for name, each in values.items()}
    shapes = shapely.transform(shapes, lambda points: points - (left, top))
    figure, panels = _panels(dict.fromkeys(values, (bottom - top, right - left)), bar=True)
    colours = _colour_bar(figure, np.concatenate(list(values.values())), 0, in_words(column))
    colours.set_cmap(colours.get_cmap().with_extremes(bad=MISSING))
    for axes, of_flight in zip(panels, values.values(), strict=True):
        _plots(axes, shapes, facecolors=colours.to_rgba(of_flight), edgecolors="none")
    return figure


@picture
def layout_figure(
    shapes: np.ndarray, ids: Sequence[str], corners: np.ndarray, metres: np.ndarray | None
) -> Figure:
    """North is up. `metres` turns steps in the CRS into metres; with None they are pixels.

    `corners` are (blocks, 4, 2), and those of the first block are named.
    """
    corners = corners.reshape(-1, 2)
    to_page = np.eye(2) if metres is None else metres * [[1], [-1]]
    outline = (corners - corners[0]) @ to_page.T
    border = 0.06 * np.ptp(outline, axis=0).max()
    origin = outline.min(axis=0) - border
    outline -= origin
    shapes = shapely.transform(shapes, lambda points: (points - corners[0]) @ to_page.T - origin)
    width, height = outline.max(axis=0) + border
    sides = np.linalg.norm(outline[[1, 3]] - outline[0], axis=1)
    unit = "pixels" if metres is None else "m; north is up"
    extent = f"{sides[0]:,.1f} × {sides[1]:,.1f} {unit}" if len(outline) == 4 else "blocks"
    title = f"{len(ids):,} plots in {extent}"
    figure, (axes,) = _panels({title: (height, width)})
    _plots(axes, shapes[:1], facecolors=PALETTE[1], edgecolors=PALETTE[0])
    _plots(axes, shapes[1:], facecolors="#DCEBF5", edgecolors=PALETTE[0])
    _label(axes, shapes, ids)
    for number, corner in enumerate(outline[:4], 1):
        away = corner - outline[:4].mean(axis=0)
        x, y = corner + away / np.linalg.norm(away) * border * 0.5
        axes.text(x, y, f"corner {number}", ha="center", va="center", color=PALETTE[5], size=SMALL)
    return figure


def _panels(
    shapes: Mapping[str, Sequence[float]], *, bar: bool = False, ids: Sequence[str] = ()
) -> tuple[Figure, list[Axes]]:
    """Axes in the coordinates of images of these shapes, in the arrangement that is largest.

    With `ids`, the first has room for them in its margins.
    """
    gutter, strip = (gutter_for(ids), STRIP) if ids else (0, 0)
    usable = WIDTH - 2 * MARGIN - gutter
    aspect = float(
        np.clip(np.median([rows / columns for rows, columns in shapes.values()]), 0.05, 20)
    )

    def width_with(columns: int) -> float:
        rows = math.ceil(len(shapes) / columns)
        across = (usable - (columns - 1) * GAP) / columns
        return min(across, (TALLEST / rows - TITLE) / aspect)

    # Among arrangements whose panels are about as large, the one with the fewest rows wins.
    columns = max(range(1, len(shapes) + 1), key=lambda count: width_with(count) * count**0.3)
    width, rows = width_with(columns), math.ceil(len(shapes) / columns)
    pitch, down = (usable + GAP) / columns, width * aspect + TITLE
    height = rows * down + 2 * strip + MARGIN + (BAR if bar else 0)
    figure, panels = Figure(figsize=(WIDTH, height)), []
    for n, (title, (high, wide)) in enumerate(shapes.items()):
        row, column = divmod(n, columns)
        left = MARGIN + gutter + column * pitch + (pitch - GAP - width) / 2
        top = row * down + (2 * strip if row else 0)
        write(figure, left, top + TITLE - 0.07, shorten(title, int(pitch * 10)), weight="bold")
        scale = min(width / wide, width * aspect / high)
        axes = panel(figure, left, top + TITLE + (0 if row else strip), wide * scale, high * scale)
        axes.set(xlim=(0, wide), ylim=(high, 0))
        panels.append(axes)
    return figure, panels


def _image(axes: Axes, rgba: np.ndarray, shapes: np.ndarray, outline: str) -> None:
    rows, columns = rgba.shape[:2]
    axes.imshow(rgba, extent=(0, columns, rows, 0), aspect="auto", interpolation="none")
    left, top, right, bottom = shapely.bounds(shapes).T
    in_view = (right > 0) & (left < columns) & (bottom > 0) & (top < rows)
    if in_view.any():  # the fewer they are, the thicker their lines
        _plots(axes, shapes[in_view], facecolors="none", edgecolors=outline)


def _plots(axes: Axes, shapes: np.ndarray, facecolors: Any, edgecolors: str) -> None:
    parts, of_shape = shapely.get_parts(shapes, return_index=True)
    rings, of_part = shapely.get_rings(parts, return_index=True)
    points, of_ring = shapely.get_coordinates(rings, return_index=True)
    codes = np.where(np.diff(of_ring, prepend=-1), Path.MOVETO, Path.LINETO)
    # Plots that look alike are drawn many to a path, which is far quicker.
    together = 200 if isinstance(facecolors, str) else 1
    cuts = np.searchsorted(of_shape[of_part[of_ring]], np.arange(together, len(shapes), together))
    paths = PathCollection(
        list(map(Path, np.split(points, cuts), np.split(codes, cuts))),
        transform=axes.transData,
        facecolors=facecolors,
        edgecolors=edgecolors,
        linewidths=_line_width(len(shapes)),
        rasterized=len(cuts) > MOST_PATHS,
    )
    axes.add_collection(paths, autolim=False)


def _line_width(plots: int) -> float:
    if plots < 300:
        return 0.8
    return 0.45 if plots < 3000 else 0.15


def _label(axes: Axes, shapes: np.ndarray, ids: Sequence[str]) -> None:
    """As many ids as can be read, the first and the last before the others."""
    width, height = axes.get_xlim()[1], axes.get_ylim()[0]
    per_inch = width / (axes.get_position().width * WIDTH)
    bounds = shapely.bounds(shapes)
    centres = (bounds[:, :2] + bounds[:, 2:]) / 2
    visible = np.flatnonzero(((centres > 0) & (centres < (width, height))).all(axis=1))
    if len(visible) > MOST_IDS:
        visible = visible[np.linspace(0, len(visible) - 1, SOME_IDS).astype(int)]
    texts = {n: shorten(ids[n], 14) for n in np.roll(visible, 1).tolist()}
    widest = max((text_width(text, SMALL) for text in texts.values()), default=0)
    room, placed = np.array([widest + 0.04, 0.15]) * per_inch, list[int]()
    for n, text in texts.items():
        if not placed or (np.abs(centres[placed] - centres[n]) > room).any(axis=1).all():
            axes.text(centres[n, 0], centres[n, 1], text, size=SMALL, ha="center", va="center")
            placed.append(n)


def _colour_bar(figure: Figure, values: np.ndarray, tail: float, label: str) -> ScalarMappable:
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, [tail, 100 - tail]) if known.size else (0, 1)
    colours = ScalarMappable(Normalize(low, high), colormaps[SEQUENTIAL])
    axes = panel(figure, WIDTH / 2 - 2, figure.get_figheight() - BAR, 4, 0.14)
    axes.set_axis_on()
    figure.colorbar(colours, axes, orientation="horizontal", label=shorten(label, 70))
    return colours
