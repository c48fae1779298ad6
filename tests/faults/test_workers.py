"""Workers of two releases, short of memory, or killed."""

import pytest
from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError

from cropline.jobs import claims
from cropline.jobs.backend import Backend
from cropline.settings import Settings
from cropline.store.schema import tasks, workers
from tests.support.calls import ended, journal_entries, status, submit, summary
from tests.support.deployments import Deployment, kill
from tests.support.probe import expected_total
from tests.support.servers import family, wait_until


def as_release(service, release, **settings):
    """Whatever is started from now on takes itself for this release."""
    folder = service.folder / release
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(
        f"import cropline.version\ncropline.version.VERSION = {release!r}\n"
    )
    service.environment["PYTHONPATH"] = f"{folder}:{service.environment['PYTHONPATH']}"
    service.environment |= {f"CROPLINE_{name.upper()}": text for name, text in settings.items()}


def releases_up(service):
    with service.database.connect() as connection:
        return set(connection.scalars(select(workers.c.release)))


def pids_of(worker):
    return {process.pid for process in family(worker.pid)}


def test_a_rolling_upgrade_finishes_every_job(tmp_path, servers):
    service = Deployment(tmp_path, servers, drain_seconds=0)
    as_release(service, "0.9.0")
    with service:
        http, old, journal, gate = service.http, service.worker, tmp_path / "j", tmp_path / "gate"
        as_release(service, "0.10.0")
        new = service.start_worker()
        wait_until(lambda: releases_up(service) == {"0.9.0", "0.10.0"})
        both_up = submit(http, shards=6, rounds=2, seconds=0.1, journal=journal)
        assert summary(http, both_up)["total"] == expected_total(6, 2)
        assert len(journal_entries(journal)) == 12

        caught = submit(http, shards=3, gate=gate, gated_from=2, journal=journal)
        journal_entries(journal, 15)
        kill(service.api)
        service.start_api()
        summary(http, submit(http, shards=4, journal=tmp_path / "later"))
        assert {pid for _, pid in journal_entries(tmp_path / "later")} <= pids_of(new)
        old.terminate()
        old.wait()
        gate.touch()
        assert summary(http, caught)["total"] == expected_total(3)


def test_a_job_waits_for_a_worker_that_can_run_it(tmp_path, servers):
    service = Deployment(tmp_path, servers, extra_processes="")
    with service:
        wait_until(lambda: releases_up(service))
        as_release(service, "99.0.0", extra_processes="tests.support.probe:PROBE")
        kill(service.api)
        service.start_api()
        job = submit(service.http, shards=2)
        reply = service.http.get(f"/jobs/{job}", headers={"Prefer": "wait=3"})
        assert reply.json()["status"] == "accepted"
        # The claim of a worker that knows nothing of releases, as those of 0.1.0.
        with pytest.raises(IntegrityError), service.database.connect() as connection:
            connection.execute(update(tasks).values(state="running", worker="host/1"))
        service.start_worker()
        assert summary(service.http, job)["total"] == expected_total(2)


@pytest.fixture(scope="module")
def service(tmp_path_factory, servers):
    folder = tmp_path_factory.mktemp("workers")
    with Deployment(folder, servers, worker_memory_bytes="850MB", log_level="info") as made:
        yield made


def test_tasks_that_do_not_fit_together_take_turns(service):
    http = service.http
    jobs = [submit(http, hold_megabytes=400, seconds=3) for _ in range(2)]
    assert [summary(http, job)["total"] for job in jobs] == [0, 0]
    assert "lack of memory" in service.log_text()
    assert "850,000,000 bytes of memory" in ended(http, submit(http, fault="hog"))["message"]


def test_of_two_holders_of_one_epoch_only_the_recorded_one_writes(service, tmp_path):
    job = submit(service.http, gate=tmp_path / "gate", journal=tmp_path / "journal")
    journal_entries(tmp_path / "journal", 1)
    twin = select(*(c for c in tasks.c if c.name != "pid"), (tasks.c.pid + 1).label("pid"))
    with service.database.connect() as connection:
        rival = connection.execute(twin.filter_by(job_id=job)).one()
    with pytest.raises(claims.Superseded):
        claims.finish_job(Backend(Settings(), service.database, service.storage, print), rival, [])
    assert status(service.http, job)["status"] == "running"
    (tmp_path / "gate").touch()
    summary(service.http, job)


def test_a_cancel_prints_no_traceback(service, tmp_path):
    job = submit(service.http, how="native", seconds=3600, journal=tmp_path / "journal")
    journal_entries(tmp_path / "journal", 1)
    service.http.delete(f"/jobs/{job}")
    wait_until(lambda: not list(service.folder.rglob("left-by-probe-*")))
    summary(service.http, submit(service.http, shards=4, seconds=1))  # Celery reports a loss late
    assert "Traceback" not in service.log_text()
    assert not [line for line in service.log_lines() if line["level"] == "error"]


def test_a_killed_workers_folders_are_removed_by_the_next(service):
    [activity] = service.folder.rglob("activity")
    shared = activity.parent.parent
    kill(service.worker)
    left = list(shared.glob("cropline-temporary-*"))
    service.spawn("worker", temporary=shared)
    wait_until(lambda: not any(folder.exists() for folder in left))
