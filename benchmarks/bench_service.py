"""The service.

Postgres, Redis, SeaweedFS, the worker and the load client all share the same cores. Keys are
checked and requests logged. pygeoapi runs its hello-world on the same Postgres under gunicorn, and
each side gets the better of two set-ups.

An `echo` job is claimed by another process, and stores a table, a report and its provenance, where
pygeoapi runs a thread inside its web server. About three quarters of our cost is the worker and its
statements, none of which stands out.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import psycopg

from benchmarks.harness import Comparison, best_time
from benchmarks.load import request, send
from benchmarks.peer_service import pygeoapi
from cropline_cli.temporary import temporary_service
from tests.support.deployments import Deployment, kill
from tests.support.probe import PNG
from tests.support.servers import Servers, wait_until

PEER = "pygeoapi on Postgres"
CONNECTIONS = 16
IMPORTS = (
    "import alembic.command, uvicorn, cropline_api.app, cropline_worker.main, cropline.jobs.runner"
)


def compare(quick: bool):
    yield start_up()
    count = 300 if quick else 1500
    with Servers() as servers, tempfile.TemporaryDirectory() as folder:
        theirs = []
        for threads in (1, 4):  # each side gets the better of two set-ups
            database = servers.postgres.new_database()
            with pygeoapi(Path(folder), database, threads) as port:
                asking = {"Prefer": "respond-async"}
                submit = request(
                    "POST", "/processes/hello-world/execution", asking, {"inputs": {"name": "a"}}
                )
                theirs.append(rates(port, database, submit, {}, "identifier", count))
        with Deployment(folder, servers, max_requests_per_second=10**6) as service:
            key = {"Authorization": f"Bearer {service.key}"}
            submit = request("POST", "/processes/echo/execution", key, {"inputs": {"message": "a"}})
            yield from during_an_upload(service, key, 2**28 if quick else 2**31)
            database, ours = service.environment["CROPLINE_DATABASE_URL"], []
            for processes in (1, 2):
                kill(service.api)
                service.start_api(f"--processes={processes}")
                ours.append(rates(service.port, database, submit, key, "id", count))
    works = {"jobs/s": "Trivial jobs, submitted to done", "polls/s": "Polls, over 500 jobs"}
    for index, (unit, work) in enumerate(works.items()):
        best = (max(each[index] for each in side) for side in (ours, theirs))
        yield Comparison(work, PEER, *best, unit, 2)


def start_up():
    def first_result():
        began = time.perf_counter()
        with temporary_service() as client:
            client.run("echo").results()
            return time.perf_counter() - began

    ours = min(first_result() for _ in range(5))
    imports = best_time(lambda: subprocess.run([sys.executable, "-c", IMPORTS], check=True), 5)
    work = "`cropline serve` on a new folder, to the first `echo` result"
    return Comparison(work, "its imports, in one process", ours, imports, "s", 0.8)


def rates(port, database_url, submit, headers, id_column, count):
    """Jobs and polls a second: the best of three runs, which also warms the server."""
    with psycopg.connect(database_url, autocommit=True) as database:

        def done():
            return database.execute(
                "SELECT count(*) FROM jobs WHERE status = 'successful'"
            ).fetchone()[0]

        def run_jobs():
            goal = done() + count
            send(port, submit, count, CONNECTIONS)
            wait_until(lambda: done() == goal)

        jobs = count / best_time(run_jobs)
        job_ids = database.execute(f"SELECT {id_column} FROM jobs LIMIT 500").fetchall()
    headers = headers | {"Accept": "application/json"}
    poll = [request("GET", f"/jobs/{job_id}", headers) for (job_id,) in job_ids]
    return jobs, 3 * count / best_time(lambda: send(port, poll, 3 * count, CONNECTIONS))


def during_an_upload(service, key, size):
    file = service.folder / "mosaic.png"
    with file.open("wb") as sparse:
        sparse.write(PNG)
        sparse.truncate(size)
    poll = request("GET", f"/jobs/{service.client.run('echo').id}", key)
    idle = send(service.port, poll, 1000, 1)
    api = psutil.Process(service.api.pid)
    before = peak = api.memory_info().rss
    header = f"Authorization: {key['Authorization']}"
    curl = subprocess.Popen(
        ["curl", "-sf", "-o/dev/null", "-H", header, f"-Ffile=@{file}", f"{service.url}/images"]
    )
    busy = []
    while curl.poll() is None:
        busy += send(service.port, poll, 10, 1)
        peak = max(peak, api.memory_info().rss)
        time.sleep(0.02)
    assert curl.returncode == 0
    upload = f"during a {size / 2**30:g} GiB upload to S3"
    for name, index in (("Median", 49), ("99th percentile", 98)):
        ours, base = (statistics.quantiles(times, n=100)[index] * 1000 for times in (busy, idle))
        yield Comparison(f"{name} poll {upload}", "the same when idle", ours, base, "ms")
    yield Comparison(f"API memory {upload}", "the same when idle", peak / 1e6, before / 1e6, "MB")
