"""Plot grids and map tiles.

These are jobs through HTTP, on a mosaic in strips with no overviews, which takes 3 GB of disk.
Memory is that of one process which runs all of a job's tasks. libvips uses both cores, and like us
it spends most of its time decoding the mosaic and encoding JPEG.
"""

import json
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import cv2
import numpy as np
import shapely

import cropline
from benchmarks import interfaces
from benchmarks.bench_drone import LEFT, PIXEL, TOP, plots_on, trial_on, write_mosaic
from benchmarks.case import Rival
from benchmarks.harness import Comparison, best_time
from benchmarks.peer_tiles import cut_with_libvips
from tests.support.deployments import Deployment
from tests.support.generated.field_grids import roughly, shapes_of

FILL = 0.75


def sown_mosaic(path, side, rows, columns):
    """Gives the true plots."""
    plots = shapes_of(plots_on(side, rows, columns, FILL))
    rings = (shapely.get_coordinates(plots) - (LEFT, TOP)) / (PIXEL, -PIXEL)
    sown = np.zeros((side, side), np.uint8)
    cv2.fillPoly(sown, list(np.rint(rings - 0.5).astype(np.int32).reshape(-1, 5, 2)), (1,))
    write_mosaic(path, side, seed=side, sown=sown, tiled=False)
    return plots


def megabytes_of(process_id, inputs):
    cropline.run(process_id, **inputs)
    return getrusage(RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def peak_memory(process_id, **inputs):
    """Of all of a job's tasks in one fresh process."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as fresh:
        return fresh.submit(megabytes_of, process_id, inputs).result()


def fit(service, image, images, true_plots, side, rows, columns):
    trial = trial_on(side, rows, columns, FILL)
    trial["corners"] = roughly(trial["corners"], (rows, columns), seed=side)
    run, work = service.client.run, f"{side:,}² pixels, {rows * columns:,} plots"
    job = run("plot-grid", images=images, **trial)
    centres = shapely.get_coordinates(shapely.centroid(true_plots))
    errors = np.abs(job.table().select("x", "y").to_numpy() - centres)
    assert (errors < 0.1 * np.array([trial["plot_width"], trial["plot_length"]])).all()
    plots = {"href": f"/jobs/{job.id}/results/plots"}
    ours = best_time(partial(run, "plot-grid", images=images, **trial), 2)
    traits = best_time(partial(run, "plot-traits", images=images, plots=plots), 2)
    yield Comparison(f"the fit, {work}", "plot-traits", ours, traits, "s", 1)
    peak = peak_memory("plot-grid", images=image, **trial)
    yield Comparison("its memory", "the aim", peak, 1000, "MB", 1)


def tiles(service, image, images, side):
    prepare = partial(service.client.run, "map-tiles", images=images)
    job = prepare()
    peer = Rival("libvips", partial(cut_with_libvips, image, image.with_name("tiles")), "tiles")
    ours, theirs = best_time(prepare, 2), interfaces.of_rival(peer, 2).warm
    yield Comparison(f"map tiles, {side:,}² pixels", peer.name, ours, theirs, "s", 2)
    yield Comparison("its memory", "the aim", peak_memory("map-tiles", images=image), 1000, "MB", 1)
    mosaic, seconds = json.loads(service.http.get(f"/jobs/{job.id}/tiles").text), []
    for x, y in np.random.default_rng(0).integers(side // mosaic["tile_size"], size=(300, 2)):
        began = time.perf_counter()
        reply = service.http.get(mosaic["tiles"][0].format(z=mosaic["max_zoom"], x=x, y=y))
        seconds.append(time.perf_counter() - began)
        assert reply.status_code == 200
    slow = 1000 * np.quantile(seconds, 0.95)
    yield Comparison("a tile, 95th percentile", "a frame at 60 Hz", slow, 1000 / 60, "ms", 1)


def compare(quick):
    for side, rows, columns in [(3000, 20, 8), *([] if quick else [(25_000, 125, 80)])]:
        with tempfile.TemporaryDirectory() as name, Deployment(name, extra_processes="") as service:
            image = Path(name, "mosaic.tif")
            true_plots = sown_mosaic(image, side, rows, columns)
            images = service.client.reference(image, "images")
            yield from fit(service, image, images, true_plots, side, rows, columns)
            yield from tiles(service, image, images, side)
