"""Leases: which workers are alive, which tasks they hold, and taking tasks back from dead ones."""

import socket
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import bindparam, delete, select, update

from cropline.errors import Outage
from cropline.jobs import claims, dispatch
from cropline.jobs.backend import Backend
from cropline.logs import log
from cropline.store.database import NOW, Database, upsert
from cropline.store.schema import jobs, new_id, tasks, tenants, workers
from cropline.version import VERSION

BUSY = (tasks.c.state == "running") | (tasks.c.state == "cancelled")
HELD = (
    select(tasks, (jobs.c.spent + claims.TASK_SECONDS).label("job_seconds"), tenants.c.limits)
    .join(jobs, jobs.c.id == tasks.c.job_id)
    .join(tenants, tenants.c.id == tasks.c.tenant_id)
    .where(BUSY, tasks.c.worker == bindparam("me"))
)


def new_worker_id() -> str:
    return f"{socket.gethostname()}/{new_id()}/{VERSION}"


def require_worker_here(database: Database) -> None:
    """Raise unless a worker on this host is alive. This is a worker's health check."""
    here = workers.c.id.startswith(f"{socket.gethostname()}/", autoescape=True)
    with database.connect() as connection:
        if not connection.scalar(select(workers.c.id).where(here, workers.c.due > NOW)):
            raise Outage("No worker on this host has renewed its lease.")


def held_by(backend: Backend, worker: str) -> Sequence[claims.Task]:
    """The worker's tasks, each with its job's computing time so far and its tenant's limits."""
    with backend.database.connect() as connection:
        return connection.execute(HELD, {"me": worker}).all()


def renew(backend: Backend, worker: str, slots: int) -> None:
    """Extend the leases of the worker and of its tasks."""
    due = NOW + backend.settings.lease_seconds
    its_tasks = dispatch.update_skipping_locked(BUSY, tasks.c.worker == worker)
    # Moving the claim forward keeps a lapse out of the task's running time for good.
    claimed = tasks.c.claimed + claims.LAPSED_SECONDS
    with backend.database.connect() as connection:
        connection.execute(its_tasks.values(due=due, claimed=claimed))
        alive = upsert(connection, workers).values(id=worker, slots=slots, due=due, release=VERSION)
        connection.execute(alive.on_conflict_do_update(index_elements=["id"], set_={"due": due}))


def sign_off(backend: Backend, worker: str) -> None:
    with backend.database.connect() as connection:
        connection.execute(delete(workers).where(workers.c.id == worker))


def expire(backend: Backend) -> None:
    """Take back the tasks of silent workers. It counts as a try: the task may have killed them."""
    with backend.database.connect() as connection:
        connection.execute(delete(workers).where(workers.c.due < NOW))
        connection.execute(delete(tasks).where(tasks.c.state == "cancelled", tasks.c.due < NOW))
        lapsed = select(tasks).where(tasks.c.state == "running", tasks.c.due < NOW)
        expired = connection.execute(lapsed).all()
    for task in expired:
        log.warning("lease expired", extra={"fields": {"job_id": task.job_id, "task_id": task.id}})
        with suppress(claims.Superseded):
            claims.retry(backend, task, "its worker stopped answering")


def reset(database: Database) -> None:
    """Put everything back in line. For an embedded service, which starts with no worker left."""
    with database.transaction() as connection:
        connection.execute(delete(workers))
        connection.execute(delete(tasks).where(tasks.c.state == "cancelled"))
        under_way = tasks.c.state.in_(("queued", "running"))
        connection.execute(update(tasks).where(under_way).values(state="waiting", due=0))
