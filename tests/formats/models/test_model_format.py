import io
import json
import random
import time
import zipfile

import numpy as np
import pytest

from cropline.errors import BadInput, TooLarge
from cropline.files import MemoryFile
from cropline.formats.models import StoredModel, read_model, write_model
from cropline.limits import limits
from cropline.methods.model_meta import Meta

MODEL = StoredModel(
    "example",
    {"name": "抽穗", "sizes": [1, 2.5]},
    {"a": np.arange(6.0).reshape(2, 3).T, "b": np.array([1, -2], ">i2"), "c": np.array(True)},
)
PACKED = write_model(MODEL)
with zipfile.ZipFile(io.BytesIO(PACKED)) as packed:
    MEMBERS = {name: packed.read(name) for name in packed.namelist()}


def read(content):
    return read_model(MemoryFile("m.zip", content))


def zipped(changes):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in (MEMBERS | changes).items():
            if member is not None:
                archive.writestr(name, member)
    return content.getvalue()


def manifest(**changes):
    return {"model.json": json.dumps(json.loads(MEMBERS["model.json"]) | changes)}


def saved(array):
    np.save(content := io.BytesIO(), array)
    return {"arrays/a.npy": content.getvalue()}


def header(text):
    return {"arrays/a.npy": b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode()}


def test_a_model_comes_back_whole_and_as_the_same_bytes():
    model = read(PACKED)
    assert (model.kind, model.meta) == (MODEL.kind, MODEL.meta)
    np.testing.assert_equal(model.arrays, MODEL.arrays)
    assert write_model(model) == PACKED
    np.testing.assert_equal(np.load(io.BytesIO(PACKED))["arrays/a"], MODEL.arrays["a"])


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"model.json": '{"version": 2, "all": "new"}'}, "format version 2.*Upgrade Cropline"),
        ({"model.json": None}, "not a Cropline model"),
        ({"model.json": "{"}, "no readable version"),
        ({"model.json": "[" * 100_000}, "no readable version"),
        (manifest(version="1"), "no readable version"),
        (manifest(version=0), "model.json.version"),
        (manifest(format="other"), "model.json.format"),
        (manifest(kind="../x"), "model.json.kind"),
        (manifest(meta={"x": float("nan")}), "not finite"),
        (manifest(arrays=["a"] * 1001), "at most 1000"),
        ({"arrays/a.npy": None}, "array 'a' is missing"),
        ({"arrays/a.npy": MEMBERS["arrays/a.npy"][:-1]}, "length does not match"),
        (saved(np.array([print], object)), "plain numbers"),
        (saved(np.array(["text"])), "plain numbers"),
        (saved(np.array([1.0, np.inf])), "array 'a': .* not finite"),
        (header("{'descr': '<f8', 'fortran_order': False, 'shape': (99999999999,)}"), "length"),
        (header("{'descr': '<f8', 'fortran_order': False, 'shape': (0, -1)}"), "array 'a'"),
        (header("{'descr': (), 'fortran_order': False, 'shape': ()}"), "array 'a'"),
        (header("{'descr': '<f8"), "array 'a'"),
        (header("-" * 9000 + "1"), "array 'a'"),
        (header("1" + "+1" * 4500), "array 'a'"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_with_the_reason(changes, reason):
    with pytest.raises(BadInput, match=reason):
        read(zipped(changes))


def test_a_cut_file_is_refused():
    for length in range(0, len(PACKED), 7):
        with pytest.raises(BadInput, match="damaged"):
            read(PACKED[:length])


def test_an_oversized_model_is_refused_before_it_is_unpacked():
    with pytest.raises(TooLarge, match=r"model\.json"):
        read(zipped(manifest(meta={"x": " " * 5_000_000})))
    content = bytearray(PACKED)
    size = content.rindex(b"PK\x01\x02") + 24  # the last member's, in the directory
    content[size : size + 4] = (limits().max_dataset_bytes + 1).to_bytes(4, "little")
    with pytest.raises(TooLarge, match="CROPLINE_MAX_DATASET_BYTES"):
        read(bytes(content))


@pytest.mark.filterwarnings("ignore")
def test_random_bytes_are_refused_or_harmless():
    rng, refused, end = random.Random(0), 0, time.process_time() + 2

    def spoiled(content):
        content = bytearray(content)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            letter = rng.choice([rng.randrange(256), 255, *b"0(,'-"])
            content[at : at + rng.choice([0, 1, 1, 1, 2])] = [letter]
        return bytes(content)

    while time.process_time() < end:
        name = rng.choice([*MEMBERS, None, None, None])  # inside a sound ZIP, or of the ZIP itself
        try:
            model = read(zipped({name: spoiled(MEMBERS[name])}) if name else spoiled(PACKED))
            assert name or write_model(model) == PACKED
        except BadInput:
            refused += 1
    assert refused > 100


def test_what_a_kind_asks_of_its_meta_and_arrays():
    class ExampleMeta(Meta):
        name: str
        sizes: list[int]

    model = read(PACKED)
    assert model.array("a", (None, 2), high=5).flags.c_contiguous
    assert model.array("b", (2,), np.int32).tolist() == [1, -2]
    for call, reason in [
        (lambda: model.checked_meta("growth", ExampleMeta), "a 'growth' model is needed"),
        (lambda: model.checked_meta("example", ExampleMeta), r"'m.zip' is damaged \(meta.sizes.1"),
        (lambda: model.array("a", (None, 3)), r"shape \(3, 2\), not \(any, 3\)"),
        (lambda: model.array("a", (3, 2), np.int64), "whole numbers"),
        (lambda: model.array("a", (3, 2), high=4), "cannot hold 5.0"),
        (lambda: model.array("b", (2,), np.uint8), "cannot hold -2"),
    ]:
        with pytest.raises(BadInput, match=reason):
            call()
