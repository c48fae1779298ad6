"""A trial's flight as mosaic software saves it, and the grid of its plots."""

import json
from functools import partial

import numpy as np
import rasterio
import shapely

from benchmarks.bench_drone import GREEN, plots_on, trial_on, write_mosaic
from benchmarks.case import Case, Rival
from benchmarks.peer_drone import careful_numpy
from benchmarks.peer_tiles import cut_with_libvips

# Pixels along a side, and rows and columns of plots.
FLIGHTS = {
    "small": (700, 6, 2),
    "usual": (2600, 24, 8),
    "other": (2900, 60, 30),
    "large": (8222, 80, 24),
}
GRIDS = {"small": (8, 6), "usual": (50, 40), "other": (4, 500), "large": (200, 100)}


def numpy_by_plot(image, plots, every):
    features = json.loads(plots.read_text())["features"][::every]
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    return careful_numpy(image, shapes, GREEN)


def decode(image):
    with rasterio.open(image) as mosaic:
        for top in range(0, mosaic.height, 512):
            mosaic.read(window=((top, top + 512), (0, mosaic.width)))


def write_flight(folder, size):
    side = FLIGHTS[size][0]
    layout = {"compress": "lzw", "predictor": 2, "blockxsize": 512, "blockysize": 512}
    if size == "other":
        layout = {"tiled": False}
    return write_mosaic(folder / "flight.tif", side, seed=11, leaf_size=3, **layout)


def _about_flight(size):
    return f"{FLIGHTS[size][0]:,}² pixels" + (" in strips" if size == "other" else "")


def plot_traits(folder, size):
    side, rows, columns = FLIGHTS[size]
    image = write_flight(folder, size)
    plots = folder / "plots.geojson"
    plots.write_bytes(plots_on(side, rows, columns, 0.9))
    every = 5 if size == "large" else 1
    return Case(
        f"{_about_flight(size)}, {rows * columns:,} plots",
        {"images": image, "plots": plots},
        Rival("NumPy by plot", partial(numpy_by_plot, image, plots, every), share=1 / every),
        Rival("decoding", partial(decode, image)),
    )


def shapely_grid(path, corners, crs, rows, columns, plot_width, plot_length):
    """Rectangles along the first side, as GeoJSON. Draws nothing."""
    first, along, opposite, across = np.array(corners)
    v, u = ((np.indices((rows, columns)).reshape(2, -1).T + 0.5) / (rows, columns)).T[..., None]
    centres = (1 - v) * (first + u * (along - first)) + v * (across + u * (opposite - across))
    x, y = (along - first) / np.linalg.norm(along - first)
    outline = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (plot_width / 2, plot_length / 2)
    shapes = shapely.polygons(centres[:, None] + outline @ [[x, y], [-y, x]])
    features = (
        f'{{"type":"Feature","properties":{{"plot":{n}}},"geometry":{geometry}}}'
        for n, geometry in enumerate(shapely.to_geojson(shapes), 1)
    )
    path.write_text(
        f'{{"type":"FeatureCollection","crs":"{crs}","features":[{",".join(features)}]}}'
    )


def plot_grid(folder, size):
    rows, columns = GRIDS[size]
    inputs = trial_on(300 * max(rows, columns), rows, columns)
    peer = Rival("Shapely", partial(shapely_grid, folder / "peer.geojson", **inputs))
    return Case(f"{rows} × {columns} plots", inputs, peer, compared=("table", "plots"))


def map_tiles(folder, size):
    image = write_flight(folder, size)
    peer = Rival("libvips", partial(cut_with_libvips, image, folder / "tiles"), "tiles")
    floor = Rival("decoding", partial(decode, image))
    return Case(_about_flight(size), {"images": image}, peer, floor, compared=("tiles",))


CASES = {"plot-traits": plot_traits, "plot-grid": plot_grid, "map-tiles": map_tiles}
