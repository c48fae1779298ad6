"""The ways that a job ends. Each runs inside its caller's transaction."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, case, delete, null, select, update

from cropline.jobs import dispatch, queries, webhook_outbox
from cropline.store import catalogue, layout, uploads
from cropline.store.database import NOW, Record
from cropline.store.schema import jobs, needs, plans, tasks

END = (
    update(jobs)
    .where(jobs.c.id == bindparam("job"), queries.IS_LIVE)
    .values(updated=NOW, finished=NOW, secret_inputs=null())
    .returning(*queries.STATUS_COLUMNS, jobs.c.subscriber, jobs.c.step)
)
# The jobs that need this one, and this one itself if it needs anything.
LINKS = select(needs.c.job_id).where(
    (needs.c.source_id == bindparam("job")) | (needs.c.job_id == bindparam("job"))
)


def mark_successful(connection: Connection, job_id: str) -> Record | None:
    values = {"job": job_id, "status": "successful", "progress": 1, "message": "Done"}
    return connection.execute(END, values).first()


def publish_results(
    connection: Connection, job: Record, results: Sequence[catalogue.CatalogueEntry]
) -> bool:
    """Record the results, and start the jobs that waited only for them. Says whether any waited."""
    catalogue.add(connection, job.id, results)
    waiting = _clean_up(connection, job)
    for waiting_id in waiting:
        left = jobs.c.remaining - 1
        message = case((left == 0, "Waiting for a worker"), else_=jobs.c.message)
        one_less = update(jobs).where(jobs.c.id == waiting_id, jobs.c.status == "accepted")
        one_less = one_less.values(remaining=left, message=message, updated=NOW)
        other = connection.execute(one_less.returning(jobs.c.remaining, jobs.c.release)).first()
        if other and other.remaining == 0:
            dispatch.add_starts(connection, [(job.tenant_id, waiting_id)], release=other.release)
    return bool(waiting)


def fail(connection: Connection, job_id: str, problem: dict[str, Any]) -> None:
    """Fail a job, and with it every job that waits for it."""
    # Only the job that asked a question can take its answer.
    passed_on = {key: value for key, value in problem.items() if key != "question"}
    passed_on["detail"] = (
        f"Job '{job_id}', whose output this job needs, failed: {problem['detail']}"
    )
    pending = [(job_id, problem)]
    while pending:
        failing, cause = pending.pop()
        values = {"job": failing, "status": "failed", "message": cause["detail"], "problem": cause}
        if job := connection.execute(END, values).first():
            _stop(connection, job)
            for waiting_id in _clean_up(connection, job):
                pending.append((waiting_id, passed_on))


def cancel(connection: Connection, tenant_id: str, job_id: str) -> Record:
    """Stop the job if it is live. One that has ended is left as it is."""
    if queries.get(connection, tenant_id, job_id, lock=True).status in queries.LIVE:
        uploads.refuse_if_needed(connection, job_id)
        _end_early(connection, job_id, message="Cancelled", cancelled=True)
    return queries.get(connection, tenant_id, job_id)


def dismiss(connection: Connection, tenant_id: str, job_id: str) -> Record:
    """Stop the job if it is live, and remove its results."""
    job = queries.get(connection, tenant_id, job_id, lock=True)
    if job.status == "dismissed" and not job.cancelled:
        return job
    uploads.refuse_if_needed(connection, job_id)
    values = {"message": "Deleted, with its results", "cancelled": False}
    if job.status in queries.LIVE:
        _end_early(connection, job_id, **values)
    else:
        this = update(jobs).filter_by(id=job_id)
        connection.execute(this.values(**values, status="dismissed", updated=NOW))
        catalogue.remove(connection, job_id)
        layout.discard(connection, tenant_id, "results", job_id)
    return queries.get(connection, tenant_id, job_id)


def drop_tasks(connection: Connection, job_id: str) -> None:
    # A running task's row stays until its worker has seen it and killed the process.
    own = tasks.c.job_id == job_id
    busy = tasks.c.state.in_(("running", "cancelled"))
    connection.execute(delete(tasks).where(own, ~busy))
    connection.execute(update(tasks).where(own).values(state="cancelled"))


def _end_early(connection: Connection, job_id: str, **values: Any) -> None:
    job = connection.execute(END, {"job": job_id, "status": "dismissed", **values}).one()
    _stop(connection, job)
    _clean_up(connection, job)


def _stop(connection: Connection, job: Record) -> None:
    drop_tasks(connection, job.id)
    layout.discard(connection, job.tenant_id, "results", job.id)


def _clean_up(connection: Connection, job: Record) -> list[str]:
    """Free what an ended job held, and queue its webhook. Returns the jobs that wait for it."""
    if job.step:
        connection.execute(delete(plans).where(plans.c.job_id == job.id))
        connection.execute(delete(tasks).where(tasks.c.job_id == job.id, tasks.c.state == "done"))
        layout.discard(connection, job.tenant_id, "scratch", job.id)
    linked = set(connection.scalars(LINKS, {"job": job.id}))
    if job.id in linked:
        connection.execute(delete(needs).where(needs.c.job_id == job.id))
    webhook_outbox.notify(connection, job)
    return sorted(linked - {job.id})
