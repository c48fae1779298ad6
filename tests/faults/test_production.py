"""Faults under load, on servers of this module's own. Every accepted job must end right, once."""

import hashlib
import io
import os
import signal
import threading
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from sqlalchemy import func, select

from cropline.store.schema import needs, plans, tasks
from cropline_cli.client import Client
from tests.conftest import need
from tests.support.calls import (
    execute,
    image_parts,
    journal_entries,
    problem,
    status,
    submit,
    summary,
    upload_images,
)
from tests.support.deployments import Deployment, kill
from tests.support.probe import PNG, expected_total
from tests.support.servers import (
    Servers,
    family,
    free_port,
    is_running,
    missing_servers,
    signal_all,
    wait_until,
)

LEASE = 4


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    need(not missing_servers(), f"not installed: {', '.join(missing_servers())}")
    folder = tmp_path_factory.mktemp("faults")
    with (
        Servers() as servers,
        Deployment(folder, servers, lease_seconds=LEASE, drain_seconds=3, log_level="info") as made,
    ):
        made.workers = [made.worker, made.start_worker()]
        made.images = upload_images(made.http, "a.png")
        wait_until(lambda: made.http.get("/readyz").json()["worker_slots"] == 4)
        yield made


@pytest.fixture(autouse=True)
def load(service, request):
    """Submits jobs all through the test, as a client that retries would, then checks each."""
    accepted, stop, label = [], threading.Event(), request.node.name

    def keep_submitting():
        with Client(service.url, service.key) as client:
            while not stop.is_set():
                shards = 1 + len(accepted) % 4
                job = client.submit(
                    "probe",
                    images=service.images,
                    shards=shards,
                    rounds=2,
                    seconds=0.05,
                    labels=[label],
                )
                accepted.append((job.id, shards))
                stop.wait(0.6)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(keep_submitting)
        wait_until(lambda: accepted or running.done())
        yield
        stop.set()
        running.result()
    image = {"a.png": hashlib.sha256(PNG + b"a.png").hexdigest()}
    for job_id, shards in accepted:
        job = service.client.job(job_id).wait(200)
        assert (job.summary["total"], job.summary["images"]) == (expected_total(shards, 2), image)
        assert len(zipfile.ZipFile(io.BytesIO(job.read("files"))).namelist()) == shards
    assert sorted(job.id for job in service.client.jobs(label=label)) == [
        job for job, _ in accepted
    ]
    for table in (tasks, plans, needs):
        wait_until(
            lambda t=table: not scalar(service, select(func.count()).select_from(t)),
            what=table.name,
        )


@pytest.fixture
def held(service, tmp_path):
    """A job with one shard held inside a worker, until `release` gives the job's summary."""
    gate, journal = tmp_path / "gate", tmp_path / "journal"
    job = submit(
        service.http, images=service.images, shards=3, gate=gate, gated_from=2, journal=journal
    )

    def pid():
        return [pid for number, pid in journal_entries(journal) if number == 2][-1]

    def worker():
        return next(
            w for w in service.workers if pid() in [process.pid for process in family(w.pid)]
        )

    def release():
        gate.touch()
        result = service.client.job(job).wait(200).summary
        assert result["total"] == expected_total(3) and "damaged" not in result["images"].values()

    def starts():
        return Counter(number for number, _ in journal_entries(journal))[2]

    def failures():
        return scalar(service, select(tasks.c.failures).filter_by(job_id=job, number=2))

    wait_until(
        lambda: (
            scalar(
                service, select(func.count()).where(tasks.c.job_id == job, tasks.c.state == "done")
            )
            == 2
        )
    )
    wait_until(starts)
    yield SimpleNamespace(**locals())
    gate.touch()


def scalar(service, query):
    service.database.engine.dispose()  # the server may have been restarted
    with service.database.connect() as connection:
        return connection.scalar(query)


def replace(service, worker):
    service.workers[service.workers.index(worker)] = service.start_worker()


def assert_outage(service, response, dependency):
    problem(response, 503)
    assert response.headers["retry-after"]
    problem(service.http.get("/readyz"), 503, f"Not usable: {dependency}.")
    assert service.http.get("/healthz").is_success


def test_a_killed_child(held):
    os.kill(held.pid(), signal.SIGKILL)
    wait_until(lambda: held.starts() == 2)
    assert held.failures() == 1
    held.release()


def test_a_killed_worker(service, held):
    worker = held.worker()
    kill(worker)
    replace(service, worker)
    wait_until(lambda: held.starts() == 2)
    held.release()


def test_a_killed_api(service, held):
    other_port = free_port()
    first, second = service.api, service.start_api(port=other_port)
    kill(first)
    with Client(f"http://127.0.0.1:{other_port}", service.key) as client:
        assert client.job(held.job).document["status"] == "running"
    kill(second)
    service.start_api()
    held.release()


def test_a_frozen_then_thawed_worker_changes_nothing(service, held):
    frozen = family(held.worker().pid)
    signal_all(frozen, signal.SIGSTOP)
    try:
        wait_until(lambda: held.starts() == 2)
        held.release()
        before = status(service.http, held.job), service.client.job(held.job).read("files")
    finally:
        signal_all(frozen, signal.SIGCONT)
    wait_until(
        lambda: any(
            line.get("job_id") == held.job and "taken over" in line["message"]
            for line in service.log_lines()
        )
    )
    assert (status(service.http, held.job), service.client.job(held.job).read("files")) == before


def test_a_drain_hands_tasks_back_without_using_a_try(service, held):
    worker = held.worker()
    processes = family(worker.pid)
    worker.terminate()
    assert worker.wait(60) == 0
    wait_until(lambda: not any(map(is_running, processes)))
    replace(service, worker)
    wait_until(lambda: held.starts() == 2)
    assert held.failures() == 0
    held.release()


def test_a_drain_lets_a_short_task_finish(service, held):
    worker = held.worker()
    worker.terminate()
    time.sleep(0.5)
    held.release()
    assert (worker.wait(60), held.starts()) == (0, 1)
    replace(service, worker)


def test_redis_flushed_then_restarted(service, held):
    redis = service.servers.redis
    redis.client().flushall()
    summary(service.http, submit(service.http, shards=5))
    redis.stop()
    meanwhile = submit(service.http, shards=5)
    ready = service.http.get("/readyz")
    assert ready.status_code == 200 and ready.json()["status"] == "degraded"
    assert ready.json()["checks"] == {"database": "ok", "broker": "failing", "storage": "ok"}
    redis.start().wait()
    assert summary(service.http, meanwhile)["total"] == expected_total(5)
    held.release()
    assert held.starts() == 1


def test_postgres_down_for_longer_than_a_lease(service, held):
    service.servers.postgres.stop()
    assert_outage(service, execute(service.http, "echo"), "database")
    time.sleep(LEASE + 1)
    service.servers.postgres.start().wait()
    time.sleep(LEASE)
    assert (held.starts(), held.failures()) == (1, 0)
    held.release()


def test_the_object_store_down_for_many_tries(service, held):
    service.servers.s3.stop()
    assert_outage(service, service.http.post("/images", files=image_parts("a.png")), "storage")
    assert_outage(service, service.http.get(f"/images/{service.images}/content"), "storage")
    # This one writes nothing, and takes a failed read for a damaged image.
    reader = submit(service.http, images=service.images, envelope={"outputs": ["table"]})
    held.gate.touch()
    try:
        wait_until(lambda: held.starts() > 3)
        assert held.failures() == 0
    finally:
        service.servers.s3.start().wait()
    held.release()
    assert "damaged" not in summary(service.http, reader)["images"].values()
