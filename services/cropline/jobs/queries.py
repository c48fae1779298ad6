"""Look jobs up by their ids."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection, bindparam, func, select, update

from cropline.jobs.problems import NoSuchJob
from cropline.store.database import NOW, Record
from cropline.store.schema import jobs

Status = Literal["accepted", "running", "successful", "failed", "dismissed"]
LIVE = ("accepted", "running")
IS_LIVE = (jobs.c.status == "accepted") | (jobs.c.status == "running")

# What a status document is made from; the inputs may be bulky, and polls leave them out.
STATUS_COLUMNS = jobs.c[
    "id",
    "tenant_id",
    "process_id",
    "status",
    "progress",
    "message",
    "labels",
    "title",
    "cancelled",
    "problem",
    "created",
    "updated",
    "started",
    "finished",
]
BY_ID = select(*STATUS_COLUMNS).where(jobs.c.id == bindparam("job"))
BY_IDS = select(*STATUS_COLUMNS).where(jobs.c.id.in_(bindparam("jobs", expanding=True)))


def get(connection: Connection, tenant_id: str, job_id: str, lock: bool = False) -> Record:
    job = connection.execute(BY_ID.with_for_update() if lock else BY_ID, {"job": job_id}).first()
    return owned(job, tenant_id, job_id)


def owned(job: Record | None, tenant_id: str, job_id: str) -> Record:
    """The job, if it is this tenant's. Another tenant's job is reported as missing."""
    if job is None or job.tenant_id != tenant_id:
        raise NoSuchJob(job_id)
    return job


def get_many(connection: Connection, job_ids: Sequence[str]) -> list[Record | None]:
    """In the order asked for, and of any tenant: pass each through `owned`."""
    found = {job.id: job for job in connection.execute(BY_IDS, {"jobs": job_ids})}
    return [found.get(job_id) for job_id in job_ids]


def rename(connection: Connection, tenant_id: str, job_id: str, title: str | None) -> Record:
    get(connection, tenant_id, job_id, lock=True)
    connection.execute(update(jobs).filter_by(id=job_id).values(title=title, updated=NOW))
    return get(connection, tenant_id, job_id)


def count_live(connection: Connection, tenant_id: str) -> int:
    query = select(func.count()).where(jobs.c.tenant_id == tenant_id, jobs.c.status.in_(LIVE))
    return connection.scalar(query) or 0
