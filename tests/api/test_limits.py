import socket

import pytest

from tests.support.calls import TRIAL, ended, execute, image_parts, problem, submit, summary, zipped
from tests.support.deployments import Deployment
from tests.support.probe import PNG
from tests.support.servers import LOOPBACK

ORIGIN = "https://dashboard.example"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    limits = {
        "max_upload_bytes": "2MB",
        "max_json_bytes": "10kB",
        "max_dataset_bytes": "100kB",
        "max_table_cells": 100,
        "max_unpacked_bytes": "1MB",
        "max_files": 3,
        "max_queued_jobs": 3,
        "max_requests_per_second": 20,
        "max_job_seconds": 4,
        "max_job_memory_bytes": "700MB",
    }
    folder = tmp_path_factory.mktemp("limits")
    with Deployment(
        folder, cors_origins=ORIGIN, public_url="https://api.example/v1/", **limits
    ) as made:
        yield made


def test_a_declared_size_past_the_limit_is_refused_before_the_body(service, key):
    with socket.create_connection((LOOPBACK, service.port), timeout=60) as sender:
        sender.sendall(
            f"POST /images HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n".encode()
            + b"Content-Length: 9000000000\r\nContent-Type: multipart/form-data; boundary=x\r\n\r\n"
        )
        reply = sender.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.1 413") and b"CROPLINE_MAX_UPLOAD_BYTES" in reply


def test_each_size_limit_names_itself(service, http):
    def post(path, name, content):
        return http.post(path, files={"file": (name, content)})

    problem(post("/images", "a.png", PNG + bytes(2_000_000)), 413, "MAX_UPLOAD_BYTES")
    problem(
        post("/images", "a.zip", zipped({"a.png": bytes(2_000_000)})), 413, "MAX_UNPACKED_BYTES"
    )
    problem(
        http.post("/images", files=image_parts(*(f"{n}.png" for n in range(4)))), 413, "MAX_FILES"
    )
    problem(post("/datasets", "a.csv", TRIAL * 3000), 413, "MAX_DATASET_BYTES")
    problem(post("/datasets", "a.csv", b"a,b\n" + b"1,2\n" * 60), 413, "MAX_TABLE_CELLS")
    problem(execute(http, words=["x" * 10_000]), 413, "MAX_JSON_BYTES")
    undeclared = iter([b'{"inputs": ', b" " * 20_000, b"{}}"])
    problem(http.post("/processes/echo/execution", content=undeclared), 413, "MAX_JSON_BYTES")
    parts = [("words", (None, "")) for _ in range(500)]
    problem(http.post("/processes/probe/execution", files=parts), 413, "MAX_JSON_BYTES")
    assert not {key for key in service.stored_keys() if "/uploads/" in key}


def test_a_full_queue_refuses_only_its_tenants_new_jobs(service, http, gate):
    jobs = [submit(http, gate=gate, headers={"Idempotency-Key": str(n)}) for n in range(3)]
    refusal = execute(http, "echo")
    problem(refusal, 429, "MAX_QUEUED_JOBS")
    assert refusal.headers["retry-after"] == "1"
    assert submit(http, gate=gate, headers={"Idempotency-Key": "0"}) == jobs[0]
    submit(service.http_with(service.new_tenant()), "echo")
    gate.touch()
    ended(http, jobs[0])
    submit(http, "echo")


def test_the_request_rate_is_limited_per_tenant(service, http):
    passed = next(n for n in range(5000) if http.get("/jobs/none").status_code == 429)
    assert passed >= 200
    assert service.http_with(service.new_tenant()).get("/jobs").status_code == 200


def test_jobs_past_their_time_or_memory_are_stopped(http):
    slow, greedy = submit(http, how="native", seconds=3600), submit(http, fault="hog")
    assert "MAX_JOB_SECONDS" in ended(http, slow)["message"]
    assert "MAX_JOB_MEMORY_BYTES" in ended(http, greedy)["message"]
    assert "MAX_JOB_SECONDS" in ended(http, submit(http, shards=100, seconds=0.5))["message"]
    assert summary(http, submit(http, "echo"))["message"] == "Hello"


def test_cors_admits_the_listed_origin_and_shows_it_the_headers(service, http):
    asking = {"Origin": ORIGIN, "Access-Control-Request-Method": "POST"}
    asking["Access-Control-Request-Headers"] = "authorization,prefer,idempotency-key"
    assert service.http_with(None).options("/processes/echo/execution", headers=asking).is_success
    for response in (
        execute(http, "echo", {"Origin": ORIGIN}),
        http.get("/jobs/x", headers={"Origin": ORIGIN}),
    ):
        assert response.headers["access-control-allow-origin"] == ORIGIN
        exposed = response.headers["access-control-expose-headers"].split(", ")
        assert {"Location", "ETag", "Retry-After"} <= set(exposed)
    other = http.get("/jobs", headers={"Origin": "https://other.example"})
    assert "access-control-allow-origin" not in other.headers


def test_links_use_the_public_address(http):
    assert execute(http, "echo").headers["location"].startswith("https://api.example/v1/jobs/")
