"""Each limit on files and job inputs, at its default, refuses before the memory is spent."""

import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import polars as pl
import pytest

from cropline.limits import GB, Limits
from tests.faults.limits import capped
from tests.faults.limits import oversized as make

# These concern requests and workers, and the tests of the service have them.
OF_THE_SERVICE = {
    *("upload_bytes", "json_bytes", "header_bytes", "queued_jobs", "requests_per_second"),
    *("job_seconds", "job_memory_bytes", "transfers", "storage_bytes"),
}
TILES = {"tiled": True, "blockxsize": 4096, "blockysize": 4096}
CORNERS = [[0, 0], [900, 0], [900, 900], [0, 900]]


def table(content):
    return "table-indices", {"dataset": content}


def model(content):
    return "predict", {"model": content, "dataset": b"a\n1\n"}


def images(file, process="canopy-texture"):
    return process, {"images": file}


def mosaic(file, plots=None):
    return "plot-traits", {"images": file, "plots": plots or make.geojson(1)}


def plots(path, content):
    return mosaic(make.tiff(path, 100), content)


def grid(rows, columns):
    return "plot-grid", {"corners": CORNERS, "crs": "pixels", "rows": rows, "columns": columns}


def analysis(process, rows, columns):
    return process, {"dataset": make.numbers(rows, columns), "features": ["t*"]}


def trial(plots, **design):
    plot = pl.int_range(plots)
    table = pl.select(plot=plot, genotype=plot % 7, y=plot % 11 / 3, **design)
    return "trial-analysis", {"dataset": table}


def search(features, size):
    sizes = {"exclude": ["t0"], "min_size": size, "max_size": size, "folds": "random"}
    return "feature-groups", {"dataset": make.numbers(60, features + 1), "target": "t0", **sizes}


def saved(path, content):
    path.write_bytes(content)
    return path


# By limit: what is sent, and a function from a free path to the process and its inputs.
CASES = {
    "dataset_bytes": {
        "a table, by a byte": lambda p: table(make.hollow(p, GB + 1)),
        "a table, by far": lambda p: table(make.hollow(p, 19 * GB)),
        "a model": lambda p: model(make.hollow(p, GB + 1)),
        "boundaries": lambda p: plots(p, make.hollow(p.with_name("plots"), GB + 1)),
        "an unpacked sheet": lambda p: table(make.swollen(make.workbook(), make.SHEET, GB)),
        "an unpacked array": lambda p: model(make.swollen(make.model(), "arrays/a.npy", 9 * GB)),
        "an unpacked KMZ": lambda p: plots(p, make.swollen(make.zipped({}), "doc.kml", GB + 1)),
        "a workbook's repeated text": lambda p: table(make.repeated_text_workbook(32_000, 32_000)),
        "Parquet's repeated text": lambda p: table(
            make.parquet(a=pl.repeat("x" * 100_000, 10_001, dtype=pl.Categorical))
        ),
        # 1,200 equal strings of a million bytes, which pyarrow wrote as DELTA_BYTE_ARRAY.
        "Parquet's shared prefixes": lambda p: table(
            Path(__file__).with_name("shared_prefixes.parquet")
        ),
    },
    "table_cells": {
        "CSV": lambda p: table(make.numbers(0, 10_000) + (b"," * 9999 + b"\n") * 10_001),
        "CSV of short rows": lambda p: table(make.numbers(0, 1000) + b"1\n" * 5_000_000),
        "XLSX": lambda p: table(make.workbook((1_000_000, 101))),
        "XLSX, to the last cell": lambda p: table(make.workbook((1_048_576, 16_384))),
        "JSON": lambda p: table(json.dumps([{n: 1} for n in range(10_001)]).encode()),
        "Parquet": lambda p: table(make.parquet(a=pl.repeat(True, 100_000_001))),
    },
    "table_columns": {
        "CSV": lambda p: table(make.numbers(1, 20_001)),
        "CSV, by far": lambda p: table(b"a," * 20_000_000),
        "CSV of quoted names": lambda p: table(b'"a",' * 1_500_000 + b"\n1"),
        "CSV, far down": lambda p: table(b"a,b\n" + b"1,2\n" * 99 + b"1," * 3_000_000),
        "JSON": lambda p: table(json.dumps([dict.fromkeys(range(200_000), 1)]).encode()),
        "Parquet": lambda p: table(make.parquet(**{f"t{n}": 1 for n in range(20_001)})),
    },
    "json_depth": {
        "by one": lambda p: table(b"[" * 65 + b"]" * 65),
        "by far": lambda p: table(b'[{"a": 1}, ' + b'{"a":' * 2_000_000),
    },
    "reading_memory_bytes": {
        "a large workbook with a far cell": lambda p: table(
            make.padded(make.workbook((1_048_576, 16_384)), 8_000_000)
        ),
    },
    "unpacked_bytes": {
        "images": lambda p: images(saved(p, make.swollen(make.zipped({}), "a.png", 40 * GB + 1))),
    },
    "files": {
        "by one": lambda p: images(saved(p, make.long_listing(100_001))),
        "by far": lambda p: images(saved(p, make.long_listing(3_000_000))),
    },
    "image_pixels": {
        "PNG": lambda p: images(saved(p, make.png(15_812))),
        "JPEG": lambda p: images(saved(p, make.jpeg(65_000)), "segment"),
        "TIFF": lambda p: images(make.tiff(p, 200_000, **TILES), "plant-traits"),
        "a frame with plots": lambda p: mosaic(saved(p, make.jpeg(15_812))),
    },
    "raster_pixels": {
        "just": lambda p: mosaic(make.tiff(p, 316_228, **TILES)),
        "by far": lambda p: mosaic(make.tiff(p, 2_000_000, **TILES)),
    },
    "raster_block_bytes": {
        "a strip": lambda p: mosaic(make.tiff(p, 20_000, blockysize=5001)),
        "a tile": lambda p: mosaic(
            make.tiff(p, 50_000, tiled=True, blockxsize=16_384, blockysize=16_384)
        ),
    },
    "plots": {
        "a grid": lambda p: grid(1000, 501),
        "a grid, by far": lambda p: grid(100_000, 100_000),
        "GeoJSON": lambda p: plots(p, make.geojson(500_001)),
        "KMZ": lambda p: plots(p, make.zipped({"doc.kml": make.kml(500_001)})),
    },
    "traits": {
        "by one": lambda p: analysis("trait-structure", 9, 2501),
    },
    "biplot_rows": {
        "by one": lambda p: analysis("local-biplot", 500_001, 3),
    },
    "biplot_features": {
        "by one": lambda p: analysis("local-biplot", 30, 2501),
    },
    "trial_plots": {"by one": lambda p: trial(50_001)},
    "trial_effects": {"by one": lambda p: trial(5002, block=pl.int_range(5002) // 2)},
    "subsets": {
        "just": lambda p: search(42, 7),
        "by far": lambda p: search(300, 15),
    },
}
# A listing that understates a member is damaged, so the message is not a limit's.
UNDERSTATED = {
    "sheet": lambda p: table(make.swollen(make.workbook(), make.SHEET, 3 * GB, admit=False)),
    "styles": lambda p: table(make.swollen(make.workbook(), "xl/styles.xml", 3 * GB, admit=False)),
    "array": lambda p: model(make.swollen(make.model(), "arrays/a.npy", 3 * GB, admit=False)),
    "KMZ": lambda p: plots(
        p, make.swollen(make.zipped({"doc.kml": make.kml(1)}), "doc.kml", 3 * GB, admit=False)
    ),
}


@pytest.fixture(scope="module")
def refusal():
    """Runs a job in the capped child, which is started again if a job ends it."""
    assert not [name for name in os.environ if name.startswith("CROPLINE_MAX_")]
    pools = []

    def refusal(process, inputs):
        if not pools:
            spawn = multiprocessing.get_context("spawn")
            pools.append(ProcessPoolExecutor(1, spawn, capped.prepare))
        try:
            return pools[0].submit(capped.refusal, process, inputs).result()
        except BrokenProcessPool:
            pools.pop().shutdown()
            pytest.fail("the job ran out of memory or time")

    yield refusal
    for pool in pools:
        pool.shutdown()


def test_every_limit_has_a_case():
    assert {f"max_{name}" for name in {*CASES, *OF_THE_SERVICE}} == set(Limits.model_fields)


@pytest.mark.parametrize(("limit", "case"), [(n, case) for n in CASES for case in CASES[n]])
def test_input_past_a_limit_is_refused(refusal, tmp_path, limit, case):
    assert f"CROPLINE_MAX_{limit.upper()}" in refusal(*CASES[limit][case](tmp_path / "sent.tif"))


@pytest.mark.parametrize("case", UNDERSTATED)
def test_a_zip_that_understates_its_size_is_refused(refusal, tmp_path, case):
    assert "damaged ZIP" in refusal(*UNDERSTATED[case](tmp_path / "sent.tif"))
