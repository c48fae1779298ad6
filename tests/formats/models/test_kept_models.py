"""Models from every release still give their answers, and no damage gets past as a crash."""

import copy
import random
import time
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cropline.errors import BadInput
from cropline.files import LocalFile
from cropline.formats.models import StoredModel, read_model
from cropline.methods.segmentation.names import CURVE_KIND, SEGMENTER_KIND
from cropline.processes.predict.kinds import KINDS
from cropline.version import VERSION
from tests.formats.models.make_kept import KEPT, run_kept

FOLDERS = sorted(KEPT.glob("*/*"))
CURRENT = sorted(KEPT.glob(f"{VERSION}/*"))
ODD_VALUES = [None, -1, 0, 10**30, 1e308, "", "x", [], {}, [[]], [0], ["x"], {"x": 1}, True]
FUZZ_SECONDS = 0.7


def each(folders):
    return pytest.mark.parametrize("folder", folders, ids=lambda f: f"{f.parent.name}/{f.name}")


def model_in(folder):
    return read_model(LocalFile(folder / "model.zip"))


@each(FOLDERS)
def test_a_kept_model_gives_its_answers(folder):
    expected = pl.read_csv(folder / "expected.csv", try_parse_dates=True, infer_schema_length=None)
    found = run_kept(folder).select(expected.columns)
    assert_frame_equal(found, expected, check_dtypes=False, rel_tol=1e-7)


def test_a_regression_that_stored_no_errors_claims_no_interval():
    assert "lower" not in run_kept(KEPT / "0.1.0" / "regression-linear").columns
    assert "lower" in run_kept(KEPT / "0.2.0" / "regression-linear").columns


def test_this_release_keeps_every_kind():
    kept = {model_in(folder).kind for folder in CURRENT}
    assert kept >= {*KINDS, CURVE_KIND, SEGMENTER_KIND}, (
        "run: python -m tests.formats.models.make_kept"
    )


@each(CURRENT)
def test_every_array_is_checked(folder):
    model = model_in(folder)
    for name, array in model.arrays.items():
        holed = array.astype(float)
        holed.flat[0] = np.nan
        others = {key: value for key, value in model.arrays.items() if key != name}
        for change in ({}, {name: holed}, {name: array[:-1]}, {name: array[..., None]}):
            with pytest.raises(BadInput, match="is damaged"):
                run_kept(folder, StoredModel(model.kind, model.meta, others | change))


@each(CURRENT)
def test_an_unknown_field_is_refused(folder):
    model = model_in(folder)
    with pytest.raises(BadInput, match=r"meta\.later is unknown to this release"):
        run_kept(folder, StoredModel(model.kind, model.meta | {"later": 1}, model.arrays))


def test_a_tree_that_loops_is_refused():
    folder = KEPT / VERSION / "growth-tree"
    model = model_in(folder)
    model.arrays["voter_children"][0] = 0
    with pytest.raises(BadInput, match="leads backwards"):
        run_kept(folder, model)


def test_a_feature_with_no_name_is_a_missing_column():
    folder = KEPT / VERSION / "phenology-weather"
    model = model_in(folder)
    model.meta["features"][-1] = ""
    with pytest.raises(BadInput, match="Column '' is missing"):
        run_kept(folder, model)


def spoil_meta(node, rng):
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if node[key] and isinstance(node[key], dict | list) and rng.random() < 0.7:
        spoil_meta(node[key], rng)
    elif rng.random() < 0.2:
        del node[key]
    else:
        node[key] = rng.choice(ODD_VALUES)


def spoil_array(arrays, rng):
    name = rng.choice(sorted(arrays))
    array = arrays[name] = arrays[name].astype(rng.choice([float, float, np.int64, np.uint8, bool]))
    values = [0, 1] + [-1, 10**6, 2**40] * (array.itemsize == 8)
    values += [1e308, -1e308, 1e-308] * (array.dtype == float)
    array.flat[rng.choice([slice(None), rng.randrange(array.size)])] = rng.choice(values)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@each(CURRENT)
def test_random_damage_is_refused_or_harmless(folder):
    model, rng = model_in(folder), random.Random(folder.name)
    run_kept(folder)
    end = time.process_time() + FUZZ_SECONDS
    while time.process_time() < end:
        meta, arrays = copy.deepcopy(model.meta), dict(model.arrays)
        if arrays and rng.random() < 0.5:
            spoil_array(arrays, rng)
        else:
            spoil_meta(meta, rng)
        with suppress(BadInput):
            assert run_kept(folder, StoredModel(model.kind, meta, arrays)).height
