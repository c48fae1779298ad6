"""Canopy texture.

Each image goes from its file to 23 traits. The peers use scikit-image for the texture, and find the
plant by its colour alone, where `auto` runs a net on field images. The net takes about 100 ms a
megapixel, and a quarter of that or less where leaves are wide enough to reduce the picture.

Beside the decoder stands the whole process, with checksums and the table. With `colour`, the time
beyond decoding goes to each pixel's class, the pair counts, the search for a card and the checksum.
Over HTTP, the upload is sent from the same two cores.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
import polars as pl
import psutil

import cropline
from benchmarks.cases.canopy import decode, decode_all, field, linked
from benchmarks.harness import Comparison, best_time, peer_python
from cropline.files import LocalFile
from cropline.formats.images import encode_jpeg, read_image
from cropline.formats.png import encode_png
from cropline.methods.segmentation.photo import Photo
from cropline.methods.segmentation.segment import segment
from cropline.methods.texture.canopy import canopy_counts
from cropline.methods.texture.names import TRAITS
from cropline.methods.texture.traits import texture_traits
from cropline_cli.examples.canopy import fluorescence
from tests.support.deployments import Deployment

HERE = Path(__file__).parent
PAPER_SHAPE = (1038, 1388)
PAPER_IMAGES = 1188
SLOTS = 2
COMPARED = [TRAITS.index(name) for name in ("autoc", "entro", "homom", "savgh")]


def compare(quick: bool):
    with tempfile.TemporaryDirectory(prefix="cropline-bench-") as scratch:
        yield from single_images(Path(scratch), quick)
        yield from batch(Path(scratch), 120 if quick else PAPER_IMAGES)


def single_images(folder: Path, quick: bool):
    rng = np.random.default_rng(1)
    images = {
        "fluorescence 1388 x 1038.png": encode_png(fluorescence(rng, 0, PAPER_SHAPE)[0]),
        "field 1388 x 1038.png": encode_png(field(rng, PAPER_SHAPE)[0]),
        "field 1388 x 1038.jpg": encode_jpeg(field(rng, PAPER_SHAPE)[0]),
    }
    if not quick:
        images["fluorescence 348 x 260.png"] = encode_png(fluorescence(rng)[0])
        images["field 4000 x 3000.jpg"] = encode_jpeg(field(rng, (3000, 4000))[0])
    data = Path(os.environ.get("CROPLINE_REFERENCE_DATA", HERE.parents[1] / "shared" / "data"))
    if (real := data / "canopy/images/fluor_top_fmax.png").exists():
        images = {"real fluorescence 1388 x 1038.png": real.read_bytes(), **images}
    paths = [folder / name for name in images]
    for path in paths:
        path.write_bytes(images[path.name])
    peers = {
        "scikit-learn KMeans with scikit-image": (run_peer(sys.executable, "kmeans", paths), 10, 1),
        "PlantCV with scikit-image": (run_peer(peer_python("canopy"), "plantcv", paths), 2, 2),
    }
    for index, path in enumerate(paths):
        label = f"{path.stem} {path.suffix[1:].upper()}"
        for method in ("auto", "colour") if "field" in path.name else ("auto",):
            cover, traits = from_file(path, method)
            ours = cpu_time(partial(from_file, path, method)) * 1000
            by_net = method == "auto" and "field" in path.name
            for peer, (results, target, target_of_net) in peers.items():
                theirs = results[index]
                # The recipes' masks differ from ours along the edges of leaves.
                np.testing.assert_allclose(cover, theirs["cover"], 0.05)
                np.testing.assert_allclose(
                    traits[COMPARED], np.take(theirs["traits"], COMPARED), 0.05
                )
                aim = target_of_net if by_net else target if "1388" in path.name else None
                work = f"File to 23 traits by {method}: {label}"
                yield Comparison(work, peer, ours, theirs["seconds"] * 1000, "CPU-ms", aim)
        # The whole process, checksums and table included, on twenty copies.
        copies = linked(folder / f"copies{index}", [path], 20)
        ours = cpu_time(partial(texture, copies, method), 3) / len(copies) * 1000
        decoders = partial(cv2.imread, flags=cv2.IMREAD_UNCHANGED), decode
        decoding = min(cpu_time(partial(decode_all, copies, each), 3) for each in decoders)
        decoding *= 1000 / len(copies)
        work = f"canopy-texture by {method}, each image: {label}"
        yield Comparison(
            work, "the quickest decoder alone", ours, decoding, "CPU-ms", round(1 / 1.5, 2)
        )


def batch(folder: Path, count: int):
    rng, sources = np.random.default_rng(2), [folder / f"source{k}.png" for k in range(6)]
    for path in sources:
        path.write_bytes(encode_png(fluorescence(rng, rng.random(), PAPER_SHAPE)[0]))
    paths = linked(folder / "batch", sources, count)
    halves = [paths[: count // SLOTS], paths[count // SLOTS :]]

    with ProcessPoolExecutor(SLOTS, get_context("spawn")) as pool:
        list(pool.map(texture, [paths[:40]] * SLOTS))
        parts, library = measured(lambda: list(pool.map(texture, halves)))
    with Deployment(folder, slots=SLOTS) as service:
        run = partial(service.client.run, "canopy-texture", outputs=["table"])
        run(images=paths[:120])  # the workers load their libraries
        upload, sending = measured(lambda: service.client.upload_images(*paths))
        table, job = measured(lambda: run(images=upload).table())
        _, with_report = measured(lambda: run(images=upload, outputs=[]).read("report"))
    assert table.equals(pl.concat(parts))
    costs = {"job": job, "job with report": with_report, "upload and job": sending + job}
    for name, cost in costs.items():
        for unit, ours, theirs in zip(("s", "CPU-s"), cost, library, strict=True):
            work = f"{count:,} images over HTTP: {name}"
            yield Comparison(
                work, "the library on two cores", ours, theirs, unit, round(1 / 1.5, 2)
            )


def from_file(path, method):
    photo = Photo.of(read_image(LocalFile(path)).pixels)
    mask = segment(photo, method).mask
    return np.count_nonzero(mask) / mask.size, texture_traits(canopy_counts(photo, mask))


def texture(paths, method="auto"):
    return cropline.run("canopy-texture", images=paths, method=method, outputs=["table"])["table"]


def cpu_time(call, repeats=5):
    return best_time(call, repeats, time.process_time)


def measured(call):
    """The result, and the seconds on the clock and of CPU, here and in every child process."""

    def clocks():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return np.array([time.perf_counter(), sum(sum(p.cpu_times()[:2]) for p in family)])

    start = clocks()
    return call(), clocks() - start


def run_peer(python, recipe, paths):
    command = [python, "-P", HERE / "peer_canopy.py", recipe, *paths]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
