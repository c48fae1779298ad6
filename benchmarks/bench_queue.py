"""The queue.

These rows set the queue beside what it promises: scaling, prompt starts and cancels, and quick
listings in a long history. Postgres, Redis, SeaweedFS and the workers all share the same cores.
"""

import statistics
import tempfile
import time
from datetime import datetime
from pathlib import Path

import psutil
from sqlalchemy import text

from benchmarks.harness import Comparison, best_time
from benchmarks.load import request, send
from cropline.store import keys
from tests.support.calls import ended, journal_entries, submit
from tests.support.deployments import Deployment
from tests.support.servers import Servers, is_running, wait_until

PROMISE = "the promised limit"
# Rare values are the hard case: without an index, the whole history is read to find them.
FILL = """
WITH RECURSIVE series(n) AS (SELECT :first + 0 UNION ALL SELECT n + 1 FROM series WHERE n < :last)
INSERT INTO jobs (id, tenant_id, process_id, status, progress, message, inputs, outputs, labels,
                  created, updated, spent, step, remaining, trimmed)
SELECT '00' || (10000000 + n), :tenant,
       CASE WHEN n % 5 = 0 AND n < 1000 THEN 'rare' ELSE 'echo' END,
       CASE WHEN n % 7 = 0 AND n < 1000 THEN 'failed' ELSE 'successful' END,
       1, 'Done', '{}', '[]', '[]', n, n, 0, 0, 0, false
FROM series"""
LABEL = """
INSERT INTO labels SELECT tenant_id, 'all', id FROM jobs WHERE created BETWEEN :first AND :last"""
LISTINGS = [
    "",
    "status=failed",
    "status=failed,running",
    "processID=rare",
    "processID=rare,none",
    "label=all",
    "label=none",
    "label=all&status=failed",
    "processID=echo&status=failed",
    "updated_since=1970-01-01T00:05:00Z",
    "updated_since=1970-01-01T00:05:00Z&status=running",
    "cursor=0010000500",
    "id=" + ",".join(f"00{10000000 + n}" for n in range(1, 101)),
]


def compare(quick: bool):
    with Servers() as servers:
        with (
            tempfile.TemporaryDirectory() as folder,
            Deployment(folder, servers, slots=1) as service,
        ):
            yield from scaling(service, 4 if quick else 12)
            yield from promptness(service, Path(folder))
        for name, on in (("Postgres", servers), ("SQLite", None)):
            with tempfile.TemporaryDirectory() as folder, Deployment(folder, on) as service:
                yield history(service, name, 100_000 if quick else 1_000_000)


def scaling(service, shards):
    def run(count, seconds):
        return service.client.run("probe", shards=count, seconds=seconds, how="compute")

    run(2, 0)
    one = best_time(lambda: run(shards, 2), 1)
    service.start_worker()
    wait_until(lambda: service.http.get("/readyz").json()["worker_slots"] == 2)
    run(8, 0.5)
    two = best_time(lambda: run(shards, 2), 1)
    yield Comparison(f"{shards} shards of 2 s on two workers", "one worker", two, one, "s", 1.7)


def promptness(service, folder):
    http = service.http

    def worst_start():
        waits = []
        for pause in (0.1, 0.7, 1.3):
            time.sleep(pause)
            job = ended(http, submit(http, "echo"))
            waits.append(
                datetime.fromisoformat(job["started"]) - datetime.fromisoformat(job["created"])
            )
        return max(waits).total_seconds()

    long = submit(http, shards=1000, seconds=2, how="compute")
    yield Comparison("Start of a small job behind a long one", PROMISE, worst_start(), 5, "s", 1)
    http.delete(f"/jobs/{long}")

    job = submit(http, how="native", seconds=3600, journal=folder / "journal")
    child = psutil.Process(journal_entries(folder / "journal", 1)[0][1])
    freed = best_time(
        lambda: (http.delete(f"/jobs/{job}"), wait_until(lambda: not is_running(child))), 1
    )
    yield Comparison("Cancel inside native code, to a free core", PROMISE, freed, 2, "s", 1)

    other = {"Authorization": f"Bearer {service.new_tenant()}"}
    body = {"inputs": {"seconds": 2, "how": "compute"}}
    send(service.port, request("POST", "/processes/probe/execution", other, body), 1000, 4)
    work = "Start behind another tenant's 1,000 jobs of 2 s"
    yield Comparison(work, PROMISE, worst_start(), 5, "s", 1)


def history(service, name, size):
    tenant = keys.caller_with_hash(service.database, keys.hash_key(service.key)).tenant_id
    key = {"Authorization": f"Bearer {service.key}"}
    slowest = []
    for first, last in ((1, 1000), (1001, size)):
        with service.database.transaction() as connection:
            connection.execute(text(FILL), {"first": first, "last": last, "tenant": tenant})
            connection.execute(text(LABEL), {"first": first, "last": last})
            if name == "Postgres":
                connection.execute(text("ANALYZE"))  # as autovacuum would have, along the way
        times = {q: send(service.port, request("GET", f"/jobs?{q}", key), 15, 1) for q in LISTINGS}
        slowest.append(
            max((statistics.median(each) * 1000, query) for query, each in times.items())
        )
    work = f"Slowest of {len(LISTINGS)} listings at {size:,} jobs, {name} ({slowest[1][1][:40]})"
    return Comparison(work, "the slowest at 1,000 jobs", slowest[1][0], slowest[0][0], "ms", 0.5)
