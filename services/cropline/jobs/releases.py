"""Which release runs a task, while workers of several are up.

A task goes only to workers of its own release: an earlier one may lack its process, and no other
can read what the job's earlier steps stored. Once those workers are gone, others adopt the task.
"""

import re

from sqlalchemy import select

from cropline.jobs import dispatch
from cropline.jobs.backend import Backend
from cropline.store.database import NOW
from cropline.store.schema import jobs, tasks, workers
from cropline.version import VERSION

# How long a job of a later release waits for a worker of its own, before a rollback is assumed.
LEASES_BEFORE_ROLLBACK = 20


def adopt_stranded_tasks(backend: Backend) -> None:
    """Move to this release the tasks whose own release has no worker left.

    A job that is adopted between two of its rounds starts over.
    """
    stranded = (
        tasks.c.state.in_(("waiting", "queued")),
        tasks.c.release != VERSION,
        tasks.c.release.not_in(select(workers.c.release)),
    )
    accepted_by = select(jobs.c.release).where(jobs.c.id == tasks.c.job_id, *stranded).distinct()
    with backend.database.connect() as connection:
        if not (releases := connection.scalars(accepted_by).all()):
            return
        earlier = [
            release
            for release in releases
            if _version_numbers(release) <= _version_numbers(VERSION)
        ]
        rollback_seconds = LEASES_BEFORE_ROLLBACK * backend.settings.lease_seconds
        may_adopt = select(jobs.c.id).where(
            jobs.c.id == tasks.c.job_id,
            jobs.c.release.in_(earlier) | (jobs.c.updated < NOW - rollback_seconds),
        )
        adopt = dispatch.update_skipping_locked(*stranded, may_adopt.exists())
        connection.execute(adopt.values(release=VERSION, state="waiting", due=0))


def _version_numbers(release: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", release)]
