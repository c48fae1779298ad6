"""The limits on requests at their defaults, with the API's memory capped far below the input."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from benchmarks.load import request, send
from tests.support.calls import execute, problem, upload
from tests.support.deployments import Deployment
from tests.support.servers import LOOPBACK

ECHO, JOIN = "/processes/echo/execution", "/processes/join-tables/execution"
HEADROOM = 600 * 10**6  # threads' stacks count too
FORM = "Content-Type: multipart/form-data; boundary=x\r\n"
CHUNKED = "Transfer-Encoding: chunked\r\n\r\n"
PART = '--x\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
MEGABYTE = "a" * 10**6


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("capped")) as made:
        upload(made.http)  # so that the libraries' threads have started
        api = psutil.Process(made.api.pid)
        api.rlimit(psutil.RLIMIT_DATA, (api.memory_info().data + HEADROOM,) * 2)
        yield made


def chunk(text):
    return f"{len(text):x}\r\n{text}\r\n"


@pytest.mark.parametrize(
    ("path", "start", "endless", "most_megabytes", "limit"),
    [
        ("/images", FORM + "Content-Length: 20000000001\r\n\r\n", "", 0, "UPLOAD"),
        ("/datasets", FORM + "Content-Length: 1100000000\r\n\r\n", "", 0, "DATASET"),
        (JOIN, FORM + "Content-Length: 2100000000\r\n\r\n", "", 0, "DATASET"),
        ("/datasets", FORM + CHUNKED + chunk(PART), chunk(MEGABYTE), 1050, "DATASET"),
        (ECHO, CHUNKED, chunk(MEGABYTE), 50, "JSON"),
        (ECHO, "Note: ", MEGABYTE, 50, "HEADER"),
        (ECHO, "", "a: b\r\n" * 160_000, 50, "HEADER"),
        (ECHO, CHUNKED + "0\r\nTrailer: ", MEGABYTE, 50, "HEADER"),
    ],
    ids=["images", "dataset", "two", "streamed", "json", "header", "headers", "trailer"],
)
def test_the_refusal_comes_before_the_rest_is_sent(
    service, key, path, start, endless, most_megabytes, limit
):
    with socket.create_connection((LOOPBACK, service.port), timeout=120) as sender:

        def feed():
            head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
            with suppress(OSError):
                sender.sendall((head + start).encode())
                for _ in range(most_megabytes):
                    sender.sendall(endless.encode())

        reply = b""
        with ThreadPoolExecutor() as pool, suppress(ConnectionResetError):
            pool.submit(feed)
            while piece := sender.recv(4096):
                reply += piece
    assert f"CROPLINE_MAX_{limit}_BYTES".encode() in reply
    assert service.http.get("/readyz").is_success


def test_json_nested_past_reason_is_refused(http):
    problem(http.post(ECHO, content=b"[" * 3_000_000), 400, "recursion")


def test_a_full_queue_is_refused(service, key, http, gate):
    first = execute(http, gate=str(gate)).json()["jobID"]
    # These wait for the first, so no worker has to.
    waiting = {"inputs": {"dataset": {"href": f"/jobs/{first}/results/table"}}}
    headers = {"Authorization": f"Bearer {key}"}
    send(service.port, request("POST", "/processes/probe/execution", headers, waiting), 9999, 16)
    # Those on their way to the database are missed by a recount, so a few more may get in.
    replies = [http.post("/processes/probe/execution", json=waiting) for _ in range(17)]
    problem(replies[-1], 429, "limit is 10,000", "MAX_QUEUED_JOBS")
