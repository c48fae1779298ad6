"""Small rasters and boundary files for tests."""

import json
import warnings

import numpy as np
import rasterio
import shapely
from affine import Affine
from pyproj import Transformer

import cropline

UTM = "EPSG:32615"
LEFT, TOP = 500_000.0, 4_900_000.0
LEAF, SOIL = (60, 140, 50), (150, 120, 100)


def write_raster(path, bands, *, pixel=1.0, left=LEFT, top=TOP, crs=UTM, tags=None, **profile):
    """`tags` sets attributes of the open file, such as descriptions or colorinterp."""
    bands = bands[None] if bands.ndim == 2 else bands
    count, height, width = bands.shape
    if crs:
        profile = {"crs": crs, "transform": Affine(pixel, 0, left, 0, -pixel, top)} | profile
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.open(
            path, "w", "GTiff", width, height, count, dtype=bands.dtype, **profile
        ) as out,
    ):
        for name, value in (tags or {}).items():
            setattr(out, name, value)
        out.write(bands)
    return path


def colours(*columns, rows=10, each=10):
    """An RGB image of vertical stripes."""
    stripes = np.repeat(np.array(columns, np.uint8).T[:, None], each, axis=2)
    return np.repeat(stripes, rows, axis=1)


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def box(left, top, right, bottom):
    """In metres from the rasters' top left corner."""
    return shapely.box(LEFT + left, TOP - bottom, LEFT + right, TOP - top)


def geojson(shapes, crs=UTM, **fields):
    """`shapes` maps each plot's id to its boundary."""
    features = [
        {
            "type": "Feature",
            "properties": {"plot": plot, **{name: values[n] for name, values in fields.items()}},
            "geometry": shape and shape.__geo_interface__,
        }
        for n, (plot, shape) in enumerate(shapes.items())
    ]
    named = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    return json.dumps({"type": "FeatureCollection", **named, "features": features}).encode()


def traits(images, plots=None, outputs=("table",), **inputs):
    plots = geojson(plots) if isinstance(plots, dict) else plots
    return cropline.run("plot-traits", images=images, plots=plots, outputs=outputs, **inputs)


def rows(images, plots=None, **inputs):
    return traits(images, plots, **inputs)["table"].to_dicts()


def in_crs(shapes, crs):
    """Boundaries by id, converted from UTM."""
    convert = Transformer.from_crs(UTM, crs, always_xy=True).transform
    return {plot: shapely.transform(s, convert, interleaved=False) for plot, s in shapes.items()}
