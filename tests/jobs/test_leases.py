import pytest
from sqlalchemy import select, update

from cropline.store.database import NOW
from cropline.store.schema import jobs, tasks
from cropline.version import VERSION
from tests.support.calls import journal_entries, submit, summary
from tests.support.servers import wait_until

WEEK = 7 * 86_400
HOLDERS = {"asleep": tasks.c.worker, "switched off": f"elsewhere/gone/{VERSION}"}


@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_a_week_without_a_worker_is_not_computing_time(service, http, gate, tmp_path, holder):
    job = submit(http, shards=2, gate=gate, gated_from=0, journal=tmp_path / "journal")
    journal_entries(tmp_path / "journal", 2)
    running = (tasks.c.job_id == job, tasks.c.state == "running")
    # Each shard had run for an hour when its last lease ended, a week ago.
    week_ago = {"claimed": NOW - WEEK - 3600, "due": NOW - WEEK, "worker": holder}
    with service.database.connect() as connection:
        assert connection.execute(update(tasks).where(*running).values(week_ago)).rowcount == 2

    def is_still_lapsed():
        with service.database.connect() as connection:
            return connection.scalar(select(tasks.c.id).where(*running, tasks.c.due < NOW))

    wait_until(lambda: not is_still_lapsed())
    gate.touch()
    summary(http, job)
    with service.database.connect() as connection:
        assert 7199 < connection.scalar(select(jobs.c.spent).filter_by(id=job)) < 7500
