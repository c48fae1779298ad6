"""Biomass.

The plain version of the plant traits is our own, with a colour threshold where `plant-traits` runs
a net. `predict` has two file inputs to look up and read, which `echo` has not.
"""

import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import polars as pl
from skimage import filters, io, morphology
from statsmodels.regression.mixed_linear_model import MixedLM

import cropline
from benchmarks.harness import Comparison, cpu_time
from benchmarks.plain_plant_traits import plain_traits
from cropline.methods.growth.mixed import fit_mixed
from cropline.methods.plants.fractals import fractal_dimensions
from cropline.methods.plants.shape import shape_traits
from cropline.methods.plants.silhouette import Silhouette
from cropline.version import VERSION
from cropline_cli.examples import growth as example
from tests.formats.models.make_kept import KEPT
from tests.support.deployments import Deployment

PLAIN = "NumPy and scikit-image"


def compare(quick: bool) -> Iterator[Comparison]:
    for rows, groups in [(1500, 9)] if quick else [(1500, 9), (150_000, 9), (150_000, 1000)]:
        yield _mixed_model(rows, groups)
    for zoom, count in [(1, 12)] if quick else [(1, 60), (5.5, 9)]:
        yield from _plant_traits(zoom, count)
    yield _one_row(30 if quick else 200)


def _mixed_model(rows: int, groups: int) -> Comparison:
    rng = np.random.default_rng(rows)
    x, codes = rng.normal(size=(rows, 7)), rng.integers(groups, size=rows)
    y = x @ rng.normal(size=7) + rng.normal(size=groups)[codes] + rng.normal(size=rows)

    def ours():
        fit = fit_mixed(x, y, codes)
        return fit.equation.coefficients, fit.log_likelihood, fit.p_values

    def theirs():
        with warnings.catch_warnings(action="ignore"):
            fit = MixedLM(y, np.c_[np.ones(rows), x], codes).fit()
        return fit.fe_params, fit.llf, fit.pvalues

    for mine, other in zip(ours()[:2], theirs()[:2], strict=True):
        np.testing.assert_allclose(mine, other, atol=1e-3)
    work = f"Mixed model by REML, {rows:,} rows, 7 predictors, {groups:,} groups"
    return Comparison(work, "statsmodels", cpu_time(ours, 7), cpu_time(theirs), "CPU-s", 10)


def _plant_traits(zoom: float, count: int) -> Iterator[Comparison]:
    rng, stages = np.random.default_rng(1), list(example.STAGES)
    pictures = [example.photograph(example.grow(stages[i % 3], rng), 0, zoom) for i in range(count)]
    size = f"{count} images of {pictures[0].shape[1]} × {pictures[0].shape[0]}"
    pairs = [(p[..., 0] < 200, cv2.cvtColor(p, cv2.COLOR_BGR2GRAY)) for p in pictures]

    def measure(mask, grey):
        plant = Silhouette.cut(mask, grey)
        return shape_traits(plant) | {n: d.value for n, d in fractal_dimensions(plant).items()}

    for name, due in plain_traits(*pairs[0]).items():
        np.testing.assert_allclose(measure(*pairs[0])[name], due, atol=1e-9, err_msg=name)
    ours = cpu_time(lambda: [measure(*pair) for pair in pairs])
    theirs = cpu_time(lambda: [plain_traits(*pair) for pair in pairs], 2)
    yield Comparison(f"Plant traits from masks in memory, {size}", PLAIN, ours, theirs, "CPU-s", 3)

    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index:03}.png") for index in range(count)]
        for path, picture in zip(paths, pictures, strict=True):
            cv2.imwrite(str(path), picture)

        def job():
            return cropline.run("plant-traits", images=folder, outputs=["table"])["table"]

        def script():
            return [_plain_pipeline(path) for path in paths]

        for name in ("SA", "PH", "Sandbox", "RFD"):
            np.testing.assert_allclose(job()[name][0], _plain_pipeline(paths[0])[name], rtol=0.02)
        work = f"`plant-traits` from PNG files, segmentation included, {size}"
        yield Comparison(work, PLAIN, cpu_time(job), cpu_time(script, 2), "CPU-s", 3)


def _one_row(calls: int) -> Comparison:
    """Median waits for an HTTP call that returns when its job is done, taken in turn."""
    kept = KEPT / VERSION / "growth-net"
    row = pl.read_csv(kept / "dataset.csv")[0]  # with its stage empty, so the classifier runs
    waits: dict[str, list[float]] = {"predict": [], "echo": []}
    with tempfile.TemporaryDirectory() as folder, Deployment(folder) as service:
        model, dataset = (service.client.upload_dataset(x)["id"] for x in (kept / "model.zip", row))
        inputs = {"predict": {"model": model, "dataset": dataset}, "echo": {}}
        for process in [*waits] * calls:
            start = time.perf_counter()
            reply = service.http.post(
                f"/processes/{process}/execution",
                json={"inputs": inputs[process]},
                headers={"Prefer": "wait=60"},
            )
            waits[process].append(time.perf_counter() - start)
            assert reply.json()["status"] == "successful", reply.text
    ours, theirs = (1000 * float(np.median(times)) for times in waits.values())
    return Comparison("`predict` for one row, over HTTP", "Cropline's `echo`", ours, theirs, "ms")


def _plain_pipeline(path: Path) -> dict[str, float | None]:
    """With the cheapest sound segmentation: Otsu's threshold on excess green."""
    rgb = io.imread(path)
    excess = 2 * rgb[..., 1].astype(np.int16) - rgb[..., 0] - rgb[..., 2]
    mask = morphology.remove_small_objects(
        excess > filters.threshold_otsu(excess), max_size=49, connectivity=2
    )
    return plain_traits(mask, np.round(rgb @ [0.299, 0.587, 0.114]))
