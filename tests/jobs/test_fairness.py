"""Order, not time: the gated work would never end, so what finishes was not behind it."""

from sqlalchemy import func, select

from cropline.store.schema import tasks
from tests.support.calls import journal_entries, status, submit, summary


def test_a_small_job_passes_a_long_sharded_one(http, tmp_path):
    long = submit(http, shards=2000, seconds=0.3, journal=tmp_path / "journal")
    before = len(journal_entries(tmp_path / "journal", 2))
    summary(http, submit(http, "echo"))
    summary(http, submit(http, shards=3))
    assert len(journal_entries(tmp_path / "journal")) - before < 200
    assert http.delete(f"/jobs/{long}").status_code == 200


def test_a_tenants_backlog_stays_off_the_queue_and_starves_nobody(service, http, gate, tmp_path):
    backlog = [
        submit(http, gate=gate, seconds=0.3, journal=tmp_path / "journal") for _ in range(60)
    ]
    other = service.http_with(service.new_tenant())
    journal_entries(tmp_path / "journal", 2)
    small = submit(other, journal=tmp_path / "journal", shards=1, words=["small"])
    with service.database.connect() as connection:
        queued = select(func.count()).where(tasks.c.state == "queued", tasks.c.job_id.in_(backlog))
        assert connection.scalar(queued) <= 4
    gate.touch()
    summary(other, small)
    started = status(other, small)["started"]
    listed = http.get("/jobs").json()["jobs"]
    assert sum(job.get("started", "9") < started for job in listed) <= 8
    for job in backlog:
        http.delete(f"/jobs/{job}")


def test_tasks_that_cannot_be_split_leave_a_slot_free(http, gate, tmp_path):
    long = [submit(http, long=True, gate=gate, journal=tmp_path / "journal") for _ in range(3)]
    journal_entries(tmp_path / "journal", 1)
    summary(http, submit(http, shards=3))
    assert len(journal_entries(tmp_path / "journal")) == 1
    gate.touch()
    assert [summary(http, job)["total"] for job in long] == [0, 0, 0]
