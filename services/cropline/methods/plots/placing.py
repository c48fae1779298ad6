"""Plot boundaries, and bringing them onto an image's grid. The image is never resampled."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
import shapely

from cropline.errors import BadInput
from cropline.methods.plots.coordinates import (
    AS_IMAGE,
    LONGITUDE_LATITUDE,
    PIXELS,
    crs_name,
    describe_extent,
    to_metres,
    transform_points,
    why_impossible,
)
from cropline.methods.plots.rasters import PixelGrid


@dataclass(frozen=True)
class Plots:
    """Plot boundaries as they were given, with their fields."""

    shapes: np.ndarray  # polygons and multipolygons; None for anything else
    attributes: pl.DataFrame
    crs: str | None
    crs_assumed: bool = False  # the file names none, and its format implies longitude and latitude


@dataclass(frozen=True)
class PlacedPlots:
    """The plots on one image, after trimming."""

    shapes: np.ndarray  # valid and in pixels, possibly empty
    windows: np.ndarray  # (plots, 4): the part of the image that each may cover
    area_m2: np.ndarray  # NaN without a CRS
    pixel_size_m: float
    flags: dict[str, np.ndarray]


def crs_problem(plots: Plots) -> str | None:
    """What is wrong with the plots' CRS, whatever the image."""
    if plots.crs is None:
        return (
            "The plots have no coordinate system. Name it in 'plots_crs', such as 'EPSG:32615', "
            "or save the file with one (in a shapefile, the .prj)."
        )
    if plots.crs in (PIXELS, AS_IMAGE):
        return None
    if cause := why_impossible(shapely.get_coordinates(plots.shapes), plots.crs):
        return (
            f"The plots cannot be placed. {cause} Mend the file, or name their CRS in 'plots_crs'."
        )
    return None


def place(
    plots: Plots, grid: PixelGrid, buffers: tuple[float, float] = (0, 0), image: str = "the image"
) -> PlacedPlots:
    """Convert the plots to an image's pixels, repair and trim them, and flag those with faults.

    `buffers` are trimmed along and across each plot, in metres, or in pixels if the image has no
    CRS. If no plot touches the image, the `BadInput` says what would make them fit.
    """
    shapes = _on_the_map(plots, grid, image)
    if not _touch(shapes, grid):
        raise BadInput(_explain_miss(plots, shapes, grid, image))
    shapes, repaired = _repair(shapes)
    usable = ~shapely.is_empty(shapes)
    area_m2, pixel_size = np.full(len(shapes), np.nan), np.nan
    if grid.crs:
        centres = shapely.get_coordinates(shapely.centroid(shapes[usable]))
        metres = to_metres(centres, grid.crs)
        if any(buffers):
            shapes[usable] = _shrink(shapes[usable], centres, metres, buffers)
        area_m2[usable] = shapely.area(shapes[usable]) * np.abs(np.linalg.det(metres))
        at_image = to_metres(grid.corners().mean(axis=0)[None], grid.crs)[0]
        pixel_size = float(abs(np.linalg.det(at_image) * grid.transform.determinant) ** 0.5)
    elif any(buffers):
        if max(buffers) < 1:
            raise BadInput(
                f"The buffers look like metres, but {image} has no coordinate system. Give them "
                "in its pixels."
            )
        centres = shapely.get_coordinates(shapely.centroid(shapes[usable]))
        inverse = ~grid.transform
        pixels = np.tile([[inverse.a, inverse.b], [inverse.d, inverse.e]], (len(centres), 1, 1))
        shapes[usable] = _shrink(shapes[usable], centres, pixels, buffers)
    shapes = shapely.transform(shapes, lambda points: _snap(grid.to_pixels(points)))
    flags = {
        "overlaps": _overlapping(shapes),
        "empty_after_buffer": usable & shapely.is_empty(shapes),
        "repaired": repaired & usable,
        "bad_geometry": ~usable,
    }
    shapes = shapely.orient_polygons(shapes)
    return PlacedPlots(shapes, _windows(shapes, grid), area_m2, pixel_size, flags)


def shifted(placed: PlacedPlots, grid: PixelGrid, pixels: np.ndarray) -> PlacedPlots:
    """The same outlines, moved by so many columns and rows."""
    shapes = shapely.transform(placed.shapes, lambda points: _snap(points + pixels))
    return replace(placed, shapes=shapes, windows=_windows(shapes, grid))


def _windows(shapes: np.ndarray, grid: PixelGrid) -> np.ndarray:
    """Each shape's top, left, bottom and right, as whole pixels within the image."""
    corners = np.nan_to_num(shapely.bounds(shapes))[:, [1, 0, 3, 2]]
    return np.clip(np.ceil(corners - 0.5), 0, [grid.height, grid.width] * 2).astype(np.int64)


def _on_the_map(plots: Plots, grid: PixelGrid, image: str) -> np.ndarray:
    if plots.crs == PIXELS:
        return shapely.transform(plots.shapes, lambda p: np.column_stack(grid.transform @ (*p.T,)))
    if plots.crs == AS_IMAGE or (grid.crs is None and plots.crs_assumed):
        return plots.shapes.copy()
    if problem := crs_problem(plots):
        raise BadInput(problem + _what_would_fit(plots, grid))
    if grid.crs is None or plots.crs is None:
        raise BadInput(
            f"The plots are in {crs_name(plots.crs)}, but {image} has no coordinate system. Use "
            "a georeferenced mosaic, or draw the plots in pixels and set plots_crs=pixels."
        )
    return shapely.transform(
        plots.shapes, partial(transform_points, source=plots.crs, target=grid.crs)
    )


def has_finite_coordinates(shapes: np.ndarray) -> np.ndarray:
    """Which shapes exist, and have coordinates that could be places."""
    points, owner = shapely.get_coordinates(shapes, return_index=True)
    sound = ~shapely.is_missing(shapes)
    sound[owner[~(np.abs(points) < 1e12).all(axis=1)]] = False
    return sound


def _touch(shapes: np.ndarray, grid: PixelGrid) -> bool:
    boxes = shapely.envelope(shapes[has_finite_coordinates(shapes)])
    return bool(shapely.intersects(shapely.polygons(grid.corners()), boxes).any())


def _explain_miss(plots: Plots, on_the_map: np.ndarray, grid: PixelGrid, image: str) -> str:
    given = shapely.get_coordinates(plots.shapes)
    converted = shapely.get_coordinates(on_the_map[has_finite_coordinates(on_the_map)])
    same = not len(converted) or np.array_equal(given, converted)
    system = crs_name(plots.crs if grid.crs else PIXELS)
    return (
        f"No plot touches {image}. The plots cover {describe_extent(given)} ({system})"
        + ("" if same else f", which in the image's coordinates is {describe_extent(converted)}")
        + f"; the image covers {describe_extent(grid.corners())} ({crs_name(grid.crs)})."
        + _what_would_fit(plots, grid)
    )


def _what_would_fit(plots: Plots, grid: PixelGrid) -> str:
    def fits(crs: str | None, *, swapped: bool = False) -> bool:
        def convert(points: np.ndarray) -> np.ndarray:
            points = points[:, ::-1] if swapped else points
            if crs and grid.crs and crs not in (PIXELS, AS_IMAGE):
                return transform_points(points, crs, grid.crs)
            return points

        return _touch(shapely.transform(plots.shapes, convert), grid)

    if fits(None):
        return f" They would fit in the image's CRS: set 'plots_crs' to '{AS_IMAGE}'."
    if fits(plots.crs, swapped=True):
        return " They would fit the image with x and y swapped."
    if fits(LONGITUDE_LATITUDE):
        return " They would fit as longitude and latitude: set 'plots_crs' to 'EPSG:4326'."
    return " Neither swapping x and y nor assuming the image's CRS would make them fit."


def _repair(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shapes = np.where(has_finite_coordinates(shapes), shapes, shapely.Polygon())
    invalid = ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    return shapes, invalid


def _shrink(
    shapes: np.ndarray, centres: np.ndarray, metres: np.ndarray, buffers: tuple[float, float]
) -> np.ndarray:
    """Trim the shapes. For each, `metres` turns a step from its centre into the buffers' unit."""
    points, owner = shapely.get_coordinates(shapes, return_index=True)
    ground = np.einsum("nij,nj->ni", metres[owner], points - centres[owner])
    shrunk = shapely.set_coordinates(shapes.copy(), ground)
    along, across = buffers
    if along != across:
        # The larger buffer's excess is trimmed by moving the plot that far both ways, and keeping
        # only what all three positions share.
        lengthways = _lengthways(shrunk)
        sideways = lengthways[:, ::-1] * (1, -1)
        step = (lengthways if along > across else sideways) * abs(along - across)
        moves = [shapely.set_coordinates(shapes.copy(), ground + s * step[owner]) for s in (1, -1)]
        shrunk = shapely.intersection(shrunk, shapely.intersection(*moves))
    shrunk = shapely.buffer(shrunk, -min(buffers), join_style="mitre")
    ground, owner = shapely.get_coordinates(shrunk, return_index=True)
    points = np.einsum("nij,nj->ni", np.linalg.inv(metres)[owner], ground) + centres[owner]
    return shapely.set_coordinates(shrunk, points)


def _lengthways(shapes: np.ndarray) -> np.ndarray:
    """For each shape, a step of 1 along the longer side of the least rectangle around it."""
    corners = shapely.get_coordinates(shapely.oriented_envelope(shapes)).reshape(-1, 5, 2)
    sides = corners[:, 1:3] - corners[:, :2]
    lengths = np.linalg.norm(sides, axis=2)
    # A square plot's length is taken to run north and south, whichever corner it starts at.
    square = np.isclose(lengths[:, 0], lengths[:, 1], rtol=0.01)
    longer = np.where(square, np.abs(sides[..., 1]).argmax(axis=1), lengths.argmax(axis=1))
    chosen = np.arange(len(shapes)), longer
    return sides[chosen] / lengths[chosen][:, None]


def _snap(pixels: np.ndarray) -> np.ndarray:
    # An edge drawn through pixel centres must stay on them, whatever the rounding on the way.
    halves = np.round(pixels * 2) / 2
    return np.where(np.abs(pixels - halves) < 1e-6, halves, pixels)


def _overlapping(shapes: np.ndarray) -> np.ndarray:
    # Neighbours that share an edge cross it by rounding, so each gives up a sliver.
    inner = shapely.buffer(shapes, -0.02, join_style="bevel")
    tree, flagged = shapely.STRtree(inner), np.zeros(len(shapes), bool)
    for start in range(0, len(shapes), 64):
        # Flagged plots are not asked about, or a heap of equal ones would take quadratic time.
        asked = start + np.flatnonzero(~flagged[start : start + 64])
        first, second = tree.query(inner[asked], predicate="intersects")
        others = asked[first] != second
        flagged[asked[first][others]] = flagged[second[others]] = True
    return flagged
