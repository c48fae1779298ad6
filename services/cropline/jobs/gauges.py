"""The state of the queue in numbers, read from the database so that they cover every worker."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from cropline.jobs import queries
from cropline.jobs.dispatch import SLOTS
from cropline.store.database import NOW, Query
from cropline.store.schema import deliveries, jobs, tasks, tenants

RECENT_SECONDS = 300


class Gauge(NamedTuple):
    name: str
    help: str
    labels: list[str]
    rows: Sequence[Any]  # the labels' values, then the number


def worker_slots(connection: Connection) -> int:
    return connection.scalar(select(SLOTS)) or 0


def read(connection: Connection) -> list[Gauge]:
    def gauge(name: str, help_text: str, query: Query) -> Gauge:
        labels = list(query.selected_columns.keys())[:-1]
        return Gauge(name, help_text, labels, connection.execute(query).all())

    # Naming the tenants lets the indexes, which all begin with one, be used.
    of_any_tenant = jobs.c.tenant_id.in_(select(tenants.c.id))
    kinds = (jobs.c.process_id.label("process"), jobs.c.status)
    counts = select(*kinds, func.count()).where(of_any_tenant).group_by(*kinds)
    recent = jobs.c.updated > NOW - RECENT_SECONDS
    # A job that waits for another does not wait for a worker, and is updated when it begins to.
    ready = (jobs.c.status == "accepted", jobs.c.remaining == 0)
    waiting = select(NOW - func.min(jobs.c.updated)).where(of_any_tenant, *ready)
    return [
        gauge("jobs_live", "Unfinished jobs.", counts.where(jobs.c.status.in_(queries.LIVE))),
        gauge(
            "jobs_ended",
            "Jobs ended in the last 5 minutes.",
            counts.where(recent, ~queries.IS_LIVE),
        ),
        gauge(
            "oldest_waiting_job_seconds", "The longest that a job now waits for a worker.", waiting
        ),
        gauge(
            "tasks",
            "Tasks of live jobs.",
            select(tasks.c.state, func.count()).group_by(tasks.c.state),
        ),
        gauge("worker_slots", "Tasks that the live workers can run at once.", select(SLOTS)),
        gauge(
            "webhooks_owed",
            "Calls not yet delivered.",
            select(func.count()).select_from(deliveries),
        ),
    ]
