"""Servers that freeze, turn read-only or forget, where test_production.py has them stop."""

import signal
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import psutil
import psycopg
import pytest
from sqlalchemy import update

from cropline.store.schema import tasks
from tests.conftest import need
from tests.support.calls import execute, journal_entries, problem, submit, summary, upload_images
from tests.support.deployments import Deployment
from tests.support.probe import PNG
from tests.support.servers import (
    Servers,
    family,
    is_running,
    missing_servers,
    signal_all,
    wait_until,
)

PATIENCE = 20  # seconds: only tells an answer from a hang, which would last for minutes


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    need(not missing_servers(), f"not installed: {', '.join(missing_servers())}")
    with Servers() as servers, Deployment(tmp_path_factory.mktemp("silent"), servers) as made:
        made.job = submit(made.http, "echo")
        summary(made.http, made.job)
        made.http.timeout = PATIENCE
        yield made


@contextmanager
def frozen(server):
    processes = family(server.process.pid)
    signal_all(processes, signal.SIGSTOP)
    try:
        yield
    finally:
        signal_all(processes, signal.SIGCONT)


def recovers(service):
    wait_until(lambda: service.http.get("/readyz").is_success)
    summary(service.http_with(service.key), submit(service.http, shards=2))


def test_a_frozen_object_store_stops_only_what_needs_it(service):
    http = service.http
    image = f"/images/{upload_images(http, 'a.png')}/files/a.png"
    with frozen(service.servers.s3), ThreadPoolExecutor(26) as pool:
        waiting = [pool.submit(http.get, image) for _ in range(24)]
        for size in (10, 20_000_000):
            waiting.append(
                pool.submit(http.post, "/images", files={"file": ("a.png", PNG + bytes(size))})
            )
        wait(waiting, timeout=0.5)
        assert http.get(f"/jobs/{service.job}").is_success
        assert "cropline_database_up 1" in http.get("/metrics").text
        assert not any(request.done() for request in waiting[:24])  # so those two did not queue
        problem(http.get("/readyz"), 503, "Not usable: storage.")
        for request in waiting:
            problem(request.result(), 503, "object store")
    recovers(service)
    assert http.get(image).is_success


def test_a_frozen_database_gives_a_503(service):
    http = service.http
    with frozen(service.servers.postgres), ThreadPoolExecutor(40) as pool:
        waiting = [pool.submit(http.get, "/jobs") for _ in range(40)]
        problem(http.get("/readyz"), 503, "Not usable: database.")
        for reply in (*(request.result() for request in waiting), execute(http, "echo")):
            problem(reply, 503, "database")
        assert "cropline_database_up 0" in http.get("/metrics").text
    recovers(service)


def test_a_wait_for_a_lock_is_not_taken_for_a_freeze(service):
    with ThreadPoolExecutor(1) as pool:
        with psycopg.connect(service.environment["CROPLINE_DATABASE_URL"]) as rival:
            rival.execute("LOCK TABLE uploads")
            listing = pool.submit(service.http.get, "/datasets")
            assert not wait([listing], timeout=5).done
        assert listing.result().is_success


def test_a_read_only_database_gives_a_503_until_it_is_writable(service):
    name = service.environment["CROPLINE_DATABASE_URL"].rpartition("/")[2]
    with psycopg.connect(service.servers.postgres.url(), autocommit=True) as operator:
        # As after a failover: sessions that begin now stay read-only for as long as they last.
        operator.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        operator.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name]
        )
        try:
            wait_until(lambda: service.http.get(f"/jobs/{service.job}").is_success)
            problem(execute(service.http, "echo"), 503, "database")
            problem(service.http.get("/readyz"), 503, "Not usable: database.")
            assert service.http.get(f"/jobs/{service.job}").is_success
        finally:
            operator.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
    recovers(service)


def test_a_claim_that_the_database_forgets_leaves_one_holder(service, tmp_path):
    journal = tmp_path / "journal"
    job = submit(service.http, how="native", seconds=3600, long=True, journal=journal)
    first = psutil.Process(journal_entries(journal, 1)[0][1])
    # What a crash does to a claim that had not reached the disk.
    with service.database.transaction() as connection:
        forgotten = {"state": "queued", "epoch": 0, "worker": None, "pid": None, "due": 0}
        connection.execute(update(tasks).filter_by(job_id=job).values(forgotten))
    second = psutil.Process(journal_entries(journal, 2)[1][1])
    wait_until(lambda: not is_running(first))
    assert is_running(second)
    service.http.delete(f"/jobs/{job}")
    wait_until(lambda: not is_running(second))
