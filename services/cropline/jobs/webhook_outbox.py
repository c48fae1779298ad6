"""Webhook calls yet to be made. Each is a row, committed with the change that it announces."""

import json
from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select, update

from cropline.jobs.documents import results_document, status_document
from cropline.store.database import NOW, Database, Record
from cropline.store.schema import deliveries, new_id
from cropline.store.tenants import webhook_secrets

ADDRESS_FOR = {
    "running": "inProgressUri",
    "successful": "successUri",
    "failed": "failedUri",
    "dismissed": "failedUri",
}
RETRY_SECONDS = (1, 5, 30, 120, 600, 1800, 7200, 18_000, 36_000, 36_000)
ATTEMPT_SECONDS = 60  # after this, a sender is taken for dead and another tries


def notify(connection: Connection, job: Record) -> None:
    """Queue a call about the job's present status, if its subscriber has an address for that."""
    url = (job.subscriber or {}).get(ADDRESS_FOR[job.status])
    if not url:
        return
    base_url = job.subscriber["base_url"]
    body = status_document(job, base_url)
    if job.status == "successful":
        body["results"] = results_document(connection, job.id, lambda path: base_url + path)
    row = {"id": new_id(), "tenant_id": job.tenant_id, "job_id": job.id, "url": url}
    connection.execute(insert(deliveries).values(**row, body=json.dumps(body), attempts=0, due=NOW))


def take_due(database: Database, busy_tenants: Sequence[str]) -> tuple[Record, list[str]] | None:
    """Reserve the oldest due call that is not a busy tenant's. Returns it with its secrets."""
    is_due = deliveries.c.due <= NOW
    oldest = select(deliveries.c.id).where(is_due, deliveries.c.tenant_id.not_in(busy_tenants))
    with database.connect() as connection:
        while found := connection.scalar(oldest.order_by(deliveries.c.due).limit(1)):
            reserve = update(deliveries).where(deliveries.c.id == found, is_due)
            reserve = reserve.values(due=NOW + ATTEMPT_SECONDS, attempts=deliveries.c.attempts + 1)
            if delivery := connection.execute(reserve.returning(deliveries)).first():
                return delivery, webhook_secrets(connection, delivery.tenant_id)
    return None


def settle(database: Database, delivery: Record, finished: bool) -> None:
    """Delete the call if it is finished or has had its last attempt; else schedule the next."""
    this = deliveries.c.id == delivery.id
    with database.connect() as connection:
        if finished or delivery.attempts > len(RETRY_SECONDS):
            connection.execute(delete(deliveries).where(this))
        else:
            due = NOW + RETRY_SECONDS[delivery.attempts - 1]
            connection.execute(update(deliveries).where(this).values(due=due))
