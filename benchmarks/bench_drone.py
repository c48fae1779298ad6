"""Plot traits.

Each mosaic goes from its file to the count, mean, exact median and standard deviation of every
index. NumPy is given the threshold for vegetation, which Cropline learns. Over HTTP, the time runs
from submission until the table has arrived, and NumPy's CPU time is halved, as if it used both
cores perfectly. Compressed floats are slow to decode, and both sides must do that once.

rasterstats needs 10 GB of memory here. `python -m benchmarks.bench_drone` measures our peak memory
on 25,300² pixels instead, which takes ten minutes and 2 GB of disk.
"""

import json
import resource
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
import rasterio
import shapely
from affine import Affine

import cropline
from benchmarks import peer_drone
from benchmarks.harness import Comparison, best_time, peer_python
from cropline.runtime import prepare_numerics
from tests.support.deployments import Deployment

CRS, PIXEL, LEFT, TOP = "EPSG:32615", 0.01, 500_000, 4_900_000
PATCH = 1024
STATISTICS = ("n", "mean", "median", "std")
INDICES = [name for name, _ in peer_drone.colour_indices(np.array([[10], [30], [20]], np.uint8))]
SPECTRAL = [name for name, _ in peer_drone.multispectral_indices(np.arange(1.0, 6)[:, None])]
BANDS = {"rgb": 3, "rgba": 4, "multispectral": 5}
# The peer gets a fixed threshold, while Cropline learns the soil and finds senescent plants too.
GREEN, GREEN_BY_NDVI = ("ExG", 55), ("NDVI", 0.5)
LZW = {"compress": "lzw", "predictor": 2}
# Pixels along a side, rows and columns of plots, their share of each side, and the file.
OVER_HTTP = {
    "7,000² RGB, 660 plots, 18 indices": (7000, 30, 22, 0.802, {"kind": "rgb"}),
    "the same in LZW strips": (7000, 30, 22, 0.802, {"kind": "rgb", "tiled": False, **LZW}),
    "9,000² RGBA in LZW tiles, 4,000 plots, 18 indices": (9000, 80, 50, 0.9, LZW),
    "4,500² five floats, 600 plots, 10 indices": (4500, 30, 20, 0.85, {"kind": "multispectral"}),
}


def write_mosaic(path, side, seed=0, leaf_size=5, kind="rgba", sown=None, **layout):
    """Leaves on soil, with light that varies across the field. By default in Deflate tiles.

    With the mask `sown`, the ground outside it is bare.
    """
    rng = np.random.default_rng(seed)

    def blotches(size):
        blurred = cv2.GaussianBlur(rng.normal(size=(PATCH, PATCH)), (0, 0), size)
        return blurred / blurred.std()

    leaf = np.clip(blotches(leaf_size) * 2 + 1, 0, 1)
    soil = np.reshape([150, 125, 100], (3, 1, 1))
    colours = np.multiply.outer([70, 125, 50], leaf) + soil * (1 - leaf)
    shade, noise = 1 + 0.2 * blotches(1.5), [4 * blotches(1) for _ in range(3)]
    patch, bare = (
        np.tile((ground * shade + noise).astype(np.float32), (1, 1, side // PATCH + 2))
        for ground in (colours, soil)
    )
    profile = {"crs": CRS, "transform": Affine(PIXEL, 0, LEFT, 0, -PIXEL, TOP), "dtype": "uint8"}
    profile |= {"tiled": True, "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer"} | layout
    if kind == "multispectral":
        profile |= {"dtype": "float32", "nodata": -10000}
    with rasterio.open(path, "w", "GTiff", side, side, BANDS[kind], **profile) as mosaic:
        for top in range(0, side, 256):
            rows, shift = min(256, side - top), rng.integers(PATCH)
            light = 1 + 0.1 * np.sin(np.arange(side) / 700 + rng.normal(0, 0.5, (3, 1, 1)))
            bands = np.full((4, rows, side), 255, np.uint8)
            part = np.s_[:, top % PATCH : top % PATCH + rows, shift : shift + side]
            strip = patch[part]
            if sown is not None:
                strip = np.where(sown[top : top + rows], strip, bare[part])
            bands[:3] = np.clip(strip * light.astype(np.float32), 1, 255)
            if kind == "multispectral":
                bands = as_reflectance(strip * light.astype(np.float32))
            mosaic.write(bands[: BANDS[kind]], window=((top, top + rows), (0, side)))
    return path


def as_reflectance(colours):
    red, green, blue = (colours.clip(5) / 300) ** 2
    nir = 0.27 + 0.3 * (colours[1] / colours[0].clip(5) - 0.83).clip(-0.1, 1)
    return np.array([blue, green, red, (red + nir) / 2, nir], np.float32)


def trial_on(side, rows, columns, fill=0.83):
    """`plot-grid`'s inputs for a trial that is turned a little, so that no plot is a window."""
    corners = np.array([[0.03, 0.01], [0.99, 0.03], [0.97, 0.99], [0.01, 0.97]]) * side * PIXEL
    span = 0.96 * side * PIXEL * fill
    return {
        "corners": (corners * [1, -1] + [LEFT + 1e-3 / 7, TOP - 1e-3 / 3]).tolist(),
        "crs": CRS,
        "rows": rows,
        "columns": columns,
        "plot_width": span / columns,
        "plot_length": span / rows,
    }


def plots_on(*trial):
    return cropline.run("plot-grid", outputs=["plots"], **trial_on(*trial))["plots"]


def timed(call):
    start = time.process_time()
    return call(), time.process_time() - start


def assert_same(table, theirs, indices=INDICES):
    selections = ("all", "vegetation")[: theirs.shape[2]]
    names = [
        f"{i}_{s}_{statistic}" for i in indices for s in selections for statistic in STATISTICS
    ]
    ours = table.select(names).to_numpy().reshape(theirs.shape)
    np.testing.assert_array_equal(ours[..., 0], theirs[..., 0])
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-9)


def speed(folder, side, rows, columns, *, tiled=True, main=False):
    image = write_mosaic(folder / "mosaic.tif", side, tiled=tiled)
    plots = plots_on(side, rows, columns)
    shapes = [shapely.geometry.shape(plot["geometry"]) for plot in json.loads(plots)["features"]]
    layout = "tiled" if tiled else "striped"
    work = f"plot-traits, {side:,}² {layout}, {len(shapes):,} plots, 35 indices"
    run = partial(cropline.run, "plot-traits", images=image, plots=plots, indices=INDICES)
    numpy, target = "NumPy by plot", 5 if main else None

    plain, ours = timed(partial(run, vegetation="none", outputs=["table"]))
    if main:
        (folder / "plots.geojson").write_bytes(plots)
        files = [image, folder / "plots.geojson", folder / "peer.npy"]
        theirs = float(subprocess.check_output([peer_python("drone"), peer_drone.__file__, *files]))
        assert_same(plain["table"], np.load(files[-1]))
        yield Comparison(f"{work}, all pixels", "rasterstats", ours, theirs, "CPU-s", 30)
    found, theirs = timed(partial(peer_drone.careful_numpy, image, shapes))
    assert_same(plain["table"], found)
    yield Comparison(f"{work}, all pixels", numpy, ours, theirs, "CPU-s", target)

    ours = timed(partial(run, outputs=["table"]))[1]
    found, theirs = timed(partial(peer_drone.careful_numpy, image, shapes, GREEN))
    assert_same(run(vegetation="{} > {}".format(*GREEN), outputs=["table"])["table"], found)
    yield Comparison(f"{work}, and vegetation", numpy, ours, theirs, "CPU-s", target)
    if main:
        ours = timed(run)[1]
        yield Comparison(
            f"{work}, and vegetation, figures, report", numpy, ours, theirs, "CPU-s", 5
        )


def over_http(folder, service, work):
    """From submission until the table has arrived, beside NumPy as if it used both cores fully."""
    side, rows, columns, fill, layout = OVER_HTTP[work]
    image = write_mosaic(folder / "flight.tif", side, seed=side, leaf_size=4, **layout)
    plots = plots_on(side, rows, columns, fill)
    (folder / "plots.geojson").write_bytes(plots)
    shapes = [shapely.geometry.shape(plot["geometry"]) for plot in json.loads(plots)["features"]]
    spectral = layout.get("kind") == "multispectral"
    indices, green = (SPECTRAL, GREEN_BY_NDVI) if spectral else (INDICES[:18], GREEN)
    inputs = {"indices": indices, "bands": "micasense" if spectral else None}
    began = time.perf_counter()
    inputs["images"] = service.client.reference(image, "images")
    upload = time.perf_counter() - began
    inputs["plots"] = service.client.reference(folder / "plots.geojson", "plots")

    def run(outputs=("table",), **more):
        return service.client.run("plot-traits", outputs=outputs, inputs=inputs | more).table()

    found, theirs = timed(partial(peer_drone.careful_numpy, image, shapes, green, len(indices)))
    assert_same(run(vegetation="{} > {}".format(*green)), found, indices)
    ours, peer = best_time(run, 4), "NumPy by plot, over two cores"
    yield Comparison(f"over HTTP, {work}", peer, ours, theirs / 2, "s", 5)
    if work == next(iter(OVER_HTTP)):
        drawn = best_time(partial(run, ()))
        yield Comparison("the same, with figures and the report", peer, drawn, theirs / 2, "s")
        yield Comparison("the table, with the upload", peer, ours + upload, theirs / 2, "s")


def peak_and_time(image, plots):
    _, seconds = timed(partial(cropline.run, "plot-traits", images=image, plots=plots))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6, seconds


def peak_memory(image, side, rows, columns):
    """Of a job with default settings, run from start to report in one fresh process."""
    plots = plots_on(side, rows, columns, 0.83 if rows > 1 else 1)
    with ProcessPoolExecutor(1, get_context("forkserver")) as fresh:
        peak, seconds = fresh.submit(peak_and_time, image, plots).result()
    return f"{side:,}², {rows * columns:,} plots: {peak:.0f} MB, {seconds:.0f} CPU-s"


def compare(quick):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = write_mosaic(folder / "small.tif", 300)
        cropline.run("plot-traits", images=small, plots=plots_on(300, 2, 2))  # loads the libraries
        yield from speed(folder, 1500, 8, 5)
        if not quick:
            yield from speed(folder, 8000, 40, 25, main=True)
            yield from speed(folder, 3000, 100, 50, tiled=False)
            with Deployment(tempfile.mkdtemp(dir=folder), extra_processes="") as service:
                for work in OVER_HTTP:
                    yield from over_http(folder, service, work)


if __name__ == "__main__":
    prepare_numerics()
    for tiled in (True, False):
        with tempfile.TemporaryDirectory() as name:
            mosaic = write_mosaic(Path(name, "mosaic.tif"), 25_300, tiled=tiled)
            for layout in ((125, 80), (1, 1)):
                print("tiled" if tiled else "striped", peak_memory(mosaic, 25_300, *layout))
