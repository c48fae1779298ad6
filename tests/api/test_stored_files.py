"""Parts of stored files, and files that the object store has lost."""

import random

import pytest

from tests.support.calls import (
    ended,
    image_parts,
    problem,
    submit,
    summary,
    upload,
    upload_images,
)
from tests.support.probe import PNG

IMAGE = PNG + random.Random(0).randbytes(5_000_000)


@pytest.fixture
def image(http):
    made = http.post("/images", files={"file": ("a.png", IMAGE)}).json()
    return f"/images/{made['id']}/files/a.png"


def test_any_range_gives_those_bytes(http, image):
    rng, size = random.Random(0), len(IMAGE)
    ranges = {"0-0": (0, 1), "-7": (size - 7, size), "4999999-": (4_999_999, size)}
    ranges |= {f"-{2 * size}": (0, size), f"9-{2 * size}": (9, size)}
    for start, end in (sorted(rng.sample(range(size), 2)) for _ in range(8)):
        ranges[f"{start}-{end - 1}"] = (start, end)
    for wanted, (start, end) in ranges.items():
        reply = http.get(image, headers={"Range": f"bytes={wanted}"})
        assert (reply.status_code, reply.content) == (206, IMAGE[start:end])
        assert reply.headers["content-range"] == f"bytes {start}-{end - 1}/{size}"


def test_ranges_that_cannot_be_given(http, image):
    whole = http.get(image)
    assert whole.headers["accept-ranges"] == "bytes"
    for wanted in (f"bytes={len(IMAGE)}-", "bytes=-0"):
        refusal = http.get(image, headers={"Range": wanted})
        problem(refusal, 416, f"{len(IMAGE):,} bytes")
        assert refusal.headers["content-range"] == f"bytes */{len(IMAGE)}"
    for wanted in ("bytes=5-1", "bytes=0-1,5-6", "rows=1-2"):
        assert http.get(image, headers={"Range": wanted}).content == IMAGE
    for tag, status in ((whole.headers["etag"], 206), ('"another"', 200)):
        reply = http.get(image, headers={"Range": "bytes=0-1", "If-Range": tag})
        assert reply.status_code == status


def test_datasets_and_outputs_take_ranges_too(http):
    job = submit(http)
    summary(http, job)
    for path, start in (
        (f"/datasets/{upload(http)}/content", b"plot"),
        (f"/jobs/{job}/results/table?f=parquet", b"PAR1"),
        (f"/jobs/{job}/results/figure", PNG[:4]),
    ):
        assert http.get(path, headers={"Range": "bytes=0-3"}).content == start


def test_a_lost_image_is_named_and_mended_by_sending_it_again(service, http):
    images = upload_images(http, "a.png", "b.png")
    before = summary(http, submit(http, images=images))["images"]
    service.storage.delete([max(key for key in service.stored_keys() if images in key)])
    for path in ("files/b.png", "content"):
        problem(http.get(f"/images/{images}/{path}"), 410, "'b.png'", "Send the same file again")
    # The probe takes a failed read for a damaged image, as a decoder would.
    assert "lost the file 'b.png'" in ended(http, submit(http, images=images))["message"]
    assert http.post(f"/images/{images}/files", files=image_parts("a.png", "b.png")).is_success
    assert summary(http, submit(http, images=images))["images"] == before
    assert sum(images in key for key in service.stored_keys()) == 2


def test_a_lost_table_or_output_is_named(service, http):
    dataset, job = upload(http), submit(http)
    summary(http, job)
    service.storage.delete([key for key in service.stored_keys() if dataset in key or job in key])
    for query in ("", "?f=csv"):
        problem(http.get(f"/datasets/{dataset}/content{query}"), 410, "'trial.csv'")
    assert "'trial.csv'" in ended(http, submit(http, dataset=dataset))["message"]
    problem(http.get(f"/jobs/{job}/results/files/shards/0.png"), 410, "0.png", "Run the job")
