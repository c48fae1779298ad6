"""One tenant, within the limits, must not cost the API its memory or others their turn."""

import io
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import polars as pl
import psutil
import pytest

from cropline.formats.tables.writing import write_table
from tests.faults.limits import oversized
from tests.support.calls import TRIAL, problem, upload
from tests.support.deployments import Deployment
from tests.support.servers import LOOPBACK, wait_until

IDLE_SECONDS = 4
MB = 10**6
FORM = "Content-Type: multipart/form-data; boundary=x\r\nContent-Length: 5000\r\n"


@pytest.fixture(scope="module")
def service(tmp_path_factory, servers):
    with Deployment(tmp_path_factory.mktemp("greedy"), servers, idle_seconds=IDLE_SECONDS) as made:
        made.http.get(f"/datasets/{upload(made.http)}/content?f=csv")
        yield made


@pytest.fixture(scope="module")
def large_table():
    """Ten million cells."""
    values = np.random.default_rng(0).integers(10**5, size=(500_000, 20), dtype=np.int32)
    return write_table(pl.DataFrame(values), "parquet")


@contextmanager
def growing_by_under(service, megabytes):
    api, done = psutil.Process(service.api.pid), threading.Event()
    sizes = [api.memory_info().rss]

    def watch():
        while not done.wait(0.02):
            sizes.append(api.memory_info().rss)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        try:
            yield
        finally:
            done.set()
    assert len(sizes) > 10 and max(sizes) - sizes[0] < megabytes * MB


def start_request(service, key, line, headers=""):
    sender = socket.socket()
    sender.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    sender.settimeout(120)
    sender.connect((LOOPBACK, service.port))
    sender.sendall(
        f"{line} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n{headers}\r\n".encode()
    )
    return sender


def read_to_the_end(sender):
    received = 0
    with suppress(ConnectionResetError):
        while piece := sender.recv(MB):
            received += len(piece)
    return received


def busy_children(service):
    children = psutil.Process(service.api.pid).children()
    with suppress(psutil.NoSuchProcess):
        before = [child.cpu_times().user for child in children]
        time.sleep(0.3)
        return sum(c.cpu_times().user > then for c, then in zip(children, before, strict=True))
    return busy_children(service)


def converted_files(service):
    return list(service.folder.glob("*/cropline-temporary-*/" + "[0-9a-f]" * 16))


def test_large_uploads_are_read_outside_the_api(service):
    frame = pl.DataFrame(np.random.default_rng(0).random((100_000, 12)).round(6))
    files = [frame.write_json().encode(), *[write_table(frame.head(30_000), "xlsx")] * 3]
    tenants = [service.http_with(service.new_tenant()) for _ in files]
    with growing_by_under(service, 150), ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(upload, tenants, files))
    stored = tenants[0].get(f"/datasets/{ids[0]}/content?f=parquet").content
    assert pl.read_parquet(io.BytesIO(stored)).equals(frame)


def test_a_tiny_file_that_stands_for_gigabytes_ends_only_its_reader(service):
    far = oversized.workbook((1_048_576, 16_384))
    for _ in range(2):
        problem(
            service.http.post("/datasets", files={"file": ("far.xlsx", far)}), 413, "'far.xlsx'"
        )
        upload(service.http)


def test_downloads_that_nobody_reads_take_little_and_are_cut(service, large_table):
    key = service.new_tenant()
    path = f"/datasets/{upload(service.http_with(key), large_table)}/content?f=csv"
    with growing_by_under(service, 150), ExitStack() as stack:
        readers = [
            stack.enter_context(start_request(service, key, f"GET {path}")) for _ in range(30)
        ]
        assert {reader.recv(12) for reader in readers} == {b"HTTP/1.1 200"}
        assert len(converted_files(service)) == 1
        wait_until(lambda: not converted_files(service), what="the write timeout")
        assert read_to_the_end(readers[0]) < 20 * MB
    assert service.http_with(key).get(path).text.count("\n") == 500_001


def test_small_work_passes_exports_and_abandoned_ones_stop(service, large_table):
    with ExitStack() as stack:
        owners = [service.new_tenant() for _ in range(3)]
        ids = [upload(service.http_with(key), large_table) for key in owners]
        for key, dataset in zip(owners, ids, strict=True):
            for offset in range(3):
                line = f"GET /datasets/{dataset}/content?f=xlsx&offset={offset}"
                stack.enter_context(start_request(service, key, line))
        wait_until(lambda: len(converted_files(service)) == 2)
        for http in (service.http, service.http_with(owners[0])):
            assert http.get(f"/datasets/{upload(http)}/content?f=xlsx").content.startswith(b"PK")
        # None of the nine has ended, so the small ones did not wait for any.
        assert [file.stat().st_size for file in converted_files(service)] == [0, 0]
    wait_until(lambda: not converted_files(service) and not busy_children(service), 15)


def test_stalled_uploads_are_capped_and_time_out(service):
    key = service.new_tenant()
    with ExitStack() as stack:
        senders = [
            stack.enter_context(start_request(service, key, "POST /datasets", FORM))
            for _ in range(60)
        ]
        upload(service.http)
        statuses = [sender.recv(12)[-3:] for sender in senders]
    assert (statuses.count(b"408"), statuses.count(b"429")) == (50, 10)
    upload(service.http_with(key), TRIAL)


@pytest.mark.parametrize(
    "sent",
    [b"", b"GET /healthz HTTP/1.1\r\nHo", b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\nGET /heal"],
    ids=["nothing", "half a head", "half a second head"],
)
def test_a_connection_that_asks_for_nothing_is_closed(service, sent):
    with socket.create_connection((LOOPBACK, service.port), timeout=10 * IDLE_SECONDS) as sender:
        sender.sendall(sent)
        assert (read_to_the_end(sender) > 0) == (b"\r\n\r\n" in sent)


def test_a_long_wait_for_a_job_is_not_taken_for_idleness(service):
    job = service.client.submit("probe", seconds=IDLE_SECONDS + 2)
    reply = service.http.get(f"/jobs/{job.id}", headers={"Prefer": "wait=60"})
    assert reply.json()["status"] == "successful"
