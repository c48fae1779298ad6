"""Coordinate reference systems: reading their names, moving between them, and true metres."""

import re
from functools import lru_cache

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from cropline.errors import BadInput

LONGITUDE_LATITUDE = "OGC:CRS84"
# Two names that may stand in place of a CRS: the image's pixels, and the image's own coordinates.
PIXELS, AS_IMAGE = "pixels", "image"

# PROJ takes any other text as a search, and would answer 'foo' with 'Amersfoort'.
DEFINITION = re.compile(r"\w+ ?:.*\w$|.*opengis\.net/def/crs/|[A-Z_]+ ?\[|\+?proj=", re.I)
OPENS_A_FILE = re.compile(r"\b(?:init|file|model|\w*grids)\s*=(?!@null\b)|PARAMETERFILE", re.I)


@lru_cache(maxsize=64)
def find_crs(text: str) -> CRS:
    """A code such as EPSG:32615, a URN, or a definition in WKT or PROJ's notation."""
    text = f"EPSG:{text.strip()}" if text.strip().isdigit() else text.strip()
    unknown = BadInput(
        f"'{text:.60}' is not a known coordinate system. Give a code such as 'EPSG:32615'."
    )
    if not DEFINITION.match(text):
        raise unknown
    try:
        crs = None if OPENS_A_FILE.search(text) else CRS(text).to_2d()
        if crs is None or OPENS_A_FILE.search(crs.to_wkt()):
            raise BadInput(
                f"The coordinate system '{text:.60}' refers to a file, which is not allowed. "
                "Save the data with an EPSG code."
            )
    except ProjError:
        raise unknown from None
    return crs


@lru_cache(maxsize=64)
def crs_name(text: str | None) -> str:
    if text is None or text in (PIXELS, AS_IMAGE):
        return text or "no coordinate system"
    code = find_crs(text).to_authority(min_confidence=90)
    return ":".join(code) if code else find_crs(text).name


def transform_points(points: np.ndarray, source: str, target: str) -> np.ndarray:
    """Points (x then y) in another CRS; infinite where that CRS cannot hold them."""
    transformer = _transformer(source, target)
    return points if transformer is None else np.column_stack(transformer.transform(*points.T))


@lru_cache(maxsize=64)
def _transformer(source: str, target: str) -> Transformer | None:
    if find_crs(source).equals(find_crs(target), ignore_axis_order=True):
        return None
    try:
        return Transformer.from_crs(find_crs(source), find_crs(target), always_xy=True)
    except ProjError:
        raise BadInput(
            f"Coordinates in {crs_name(source)} cannot be converted to {crs_name(target)}. "
            "Save both in one coordinate system."
        ) from None


def why_impossible(points: np.ndarray, crs: str) -> str | None:
    """Why these cannot be coordinates in the CRS, with the likely cause."""
    x, y = np.abs(points).max(axis=0)
    if not find_crs(crs).is_geographic or (x <= 360 and y <= 90):
        return None
    cause = (
        "They would fit with x and y swapped; longitude comes first."
        if x <= 90 and y <= 360
        else "They look like projected coordinates, such as UTM metres."
    )
    return (
        f"Coordinates of {describe_extent(points)} are impossible as longitude and latitude "
        f"({crs_name(crs)}). {cause}"
    )


def describe_extent(points: np.ndarray) -> str:
    (left, bottom), (right, top) = points.min(axis=0), points.max(axis=0)
    return f"x {left:.9g} to {right:.9g}, y {bottom:.9g} to {top:.9g}"


def to_metres(points: np.ndarray, crs: str) -> np.ndarray:
    """At each point, the 2 x 2 matrix that turns a small step into metres on the ground."""
    system = find_crs(crs)
    unit = system.axis_info[0].unit_conversion_factor
    on_the_map = np.broadcast_to(np.eye(2) * unit, (len(points), 2, 2))
    ellipsoid = system.get_geod()
    if ellipsoid is None:  # a site's own grid
        return on_the_map
    step = 1e-5 if system.is_geographic else 1 / unit
    start = transform_points(points, crs, LONGITUDE_LATITUDE)
    columns = []
    for direction in np.eye(2):
        end = transform_points(points + step * direction, crs, LONGITUDE_LATITUDE)
        bearing, _, distance = ellipsoid.inv(*start.T, *end.T)
        angle = np.radians(bearing)
        columns.append(np.column_stack([np.sin(angle), np.cos(angle)]) * distance[:, None] / step)
    measured = np.stack(columns, axis=-1)
    # UTM and national grids are true to 0.1%, and everyone measures in them as they are.
    true_to_scale = np.abs(np.linalg.norm(measured, axis=1) / unit - 1).max(axis=1) < 2e-3
    unmeasurable = ~np.isfinite(measured).all(axis=(1, 2))
    return np.where((true_to_scale | unmeasurable)[:, None, None], on_the_map, measured)
