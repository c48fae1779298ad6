"""Reading from and writing to an object store that is slow to answer."""

import io
import pickle
import random
import threading
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropline import ranges
from cropline.errors import Outage
from cropline.jobs import payloads
from cropline.prefetching import AHEAD, prefetch
from cropline.store.object_writer import ObjectWriter
from cropline.store.objects import Storage, StoredFile

CONTENT = random.Random(0).randbytes(30_000_000)


def stream(requests):
    def fetch(start, end):
        requests.append(end - start)
        return memoryview(CONTENT)[start:end]

    return io.BufferedReader(ranges.RangeReader(fetch, len(CONTENT)))


@given(st.lists(st.tuples(st.integers(-400_000, 9_000_000), st.integers(-1, 3_000_000))))
def test_any_seeks_and_reads_give_the_files_bytes(steps):
    ours, plain = stream([]), io.BytesIO(CONTENT)
    for jump, length in steps:
        position = max(plain.tell() + jump, 0) % (len(CONTENT) + 10)
        assert ours.seek(position) == plain.seek(position)
        assert ours.read(length) == plain.read(length)


def test_reading_straight_on_takes_few_requests_and_jumping_about_few_bytes():
    onwards, whole, scattered = [], [], []
    with stream(onwards) as file:
        while file.read(50_000):
            pass
    assert len(onwards) == 6 and sum(onwards) == len(CONTENT)
    assert stream(whole).read() == CONTENT and whole == [len(CONTENT)]
    with stream(scattered) as file:
        for position in range(0, len(CONTENT), 3_000_000):
            file.seek(position)
            file.read(50_000)
    assert scattered == [ranges.LEAST_BYTES] * 10


def test_calls_overlap_keep_their_order_and_stay_only_a_little_ahead():
    together, begun = threading.Barrier(AHEAD, timeout=60), []

    def fetch(number):
        begun.append(number)
        if number < AHEAD:
            together.wait()
        return number

    for expected, number in zip(range(50), prefetch(fetch, range(50)), strict=True):
        assert number == expected and max(begun) < number + AHEAD


def test_a_file_still_being_written_is_handed_on_only_once_it_is_stored(tmp_path):
    storage, keys = Storage(tmp_path.as_uri()), iter(["a", "a/inside_a_file"])
    destination = SimpleNamespace(storage=storage, new_key=lambda: next(keys))
    writer = ObjectWriter(destination)
    payload = payloads.pack(writer.add("x.png", io.BytesIO(b"mask")), destination)
    file = payloads.unpack(payload, storage)
    assert type(file) is StoredFile and (file.name, file.size, file.read()) == ("x.png", 4, b"mask")
    with pytest.raises(Outage):
        pickle.dumps(writer.add("y.png", io.BytesIO(b"lost")))
