"""A task's life in the database. A claim raises its epoch, which fences every later write."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Update, bindparam, case, delete, insert, select, update

from cropline.errors import CroplineError
from cropline.jobs import dispatch, endings, queries, webhook_outbox
from cropline.jobs.backend import Backend
from cropline.jobs.problems import JobCrashed, problem_of
from cropline.store.catalogue import CatalogueEntry
from cropline.store.database import NOW, Record
from cropline.store.schema import jobs, plans, tasks
from cropline.version import VERSION

TRIES = 3
LONGEST_PAUSE_SECONDS = 10
PROGRESS_SECONDS = 0.5

Task = Record


class Superseded(BaseException):
    """The task was cancelled or given to another worker. No step may catch this."""


_TAKE = (
    update(tasks)
    .values(state="running", epoch=tasks.c.epoch + 1, worker=bindparam("me"), claimed=NOW)
    .values(pid=bindparam("my_pid"), due=NOW + bindparam("lease"))
    .returning(tasks)
)
CLAIM = _TAKE.where(
    tasks.c.id == bindparam("task"), tasks.c.state == "queued", tasks.c.release == VERSION
)
CLAIM_NEXT = _TAKE.where(tasks.c.id == dispatch.NEXT_IN_LANE)
_THIS_JOB = (jobs.c.id == bindparam("job"), queries.IS_LIVE)
BEGIN_JOB = (
    update(jobs)
    .where(jobs.c.id == bindparam("job"), jobs.c.status == "accepted")
    .values(status="running", message="Running", started=NOW, updated=NOW)
    .returning(jobs)
)
LIVE_JOB = select(jobs).where(*_THIS_JOB)
LOCK_JOB = select(jobs.c.step, jobs.c.remaining).where(*_THIS_JOB).with_for_update()
_CLAIMED = (
    tasks.c.id == bindparam("task"),
    tasks.c.epoch == bindparam("its_epoch"),
    # A crash of the database can undo a claim, and another child then gets the same epoch.
    tasks.c.worker == bindparam("its_worker"),
    tasks.c.pid == bindparam("its_pid"),
)
_HELD = (*_CLAIMED, tasks.c.state == "running")
CLOSE = delete(tasks).where(*_HELD)
CHANGE = update(tasks).where(*_HELD)
IS_HELD = select(tasks.c.id).where(*_HELD)


def claim(backend: Backend, task_id: str, worker: str) -> Task | None:
    """None for a message that came twice, or too late."""
    task = _take(backend, CLAIM, worker, task=task_id)
    if task and task.lane != "long":
        dispatch.nudge(backend, task.tenant_id, task.lane)
    return task


def claim_next(backend: Backend, last: Task, worker: str) -> Task | None:
    """The task that is next in line in the last one's lane, without a trip through the broker."""
    return _take(backend, CLAIM_NEXT, worker, tenant=last.tenant_id, its_lane=last.lane)


def already_held(backend: Backend, worker: str) -> Task | None:
    """What a claim took whose reply was lost in an outage."""
    mine = select(tasks).filter_by(state="running", worker=worker, pid=os.getpid())
    with backend.database.connect() as connection:
        return connection.execute(mine).first()


def job_of(backend: Backend, task: Task) -> Record:
    """The task's job, marked as running."""
    values = {"job": task.job_id}
    with backend.database.connect() as connection:
        if task.kind == "start" and (job := connection.execute(BEGIN_JOB, values).first()):
            webhook_outbox.notify(connection, job)
        else:
            job = connection.execute(LIVE_JOB, values).first()
    if job is None:
        raise Superseded
    return job


def report(backend: Backend, task: Task, fraction: float, message: str) -> bool:
    """Write progress, unless another shard has just done so. Says whether it was written."""
    moved = update(jobs).where(*_THIS_JOB, IS_HELD.exists())
    if not message:
        moved = moved.where(jobs.c.updated < NOW - PROGRESS_SECONDS)
    moved = moved.values(**_progress(fraction), message=message or jobs.c.message, updated=NOW)
    with backend.database.connect() as connection:
        values = {"job": task.job_id, **_fence(task)}
        written = bool(connection.execute(moved, values).rowcount)
        if not written and not connection.scalar(IS_HELD, values):
            raise Superseded
    return written


def finish_job(backend: Backend, task: Task, results: Sequence[CatalogueEntry]) -> None:
    with backend.database.transaction() as connection:
        # Ending the job takes its lock, so this does without the one that `_holding` takes.
        job = endings.mark_successful(connection, task.job_id)
        if job is None or not connection.execute(CLOSE, _fence(task)).rowcount:
            raise Superseded
        freed_others = endings.publish_results(connection, job, results)
    if freed_others:
        dispatch.nudge(backend, task.tenant_id, "start")


def begin_round(
    backend: Backend, task: Task, parcel: bytes, count: int, long: bool, message: str
) -> None:
    lane: dispatch.Lane = "long" if long else "shard"
    with _holding(backend, task) as (connection, job):
        _forget_round(connection, task)
        connection.execute(insert(plans).values(job_id=task.job_id, version=VERSION, parcel=parcel))
        _move_job(
            connection, task, step=job.step + 1, remaining=count, message=message, updated=NOW
        )
        dispatch.add_tasks(
            connection, task.tenant_id, task.job_id, job.step + 1, "shard", lane, count
        )
    dispatch.nudge(backend, task.tenant_id, lane)


def finish_shard(backend: Backend, task: Task, parcel: bytes) -> None:
    """Keep a shard's result. The last one of a round adds the merge."""
    with _holding(backend, task, state="done", parcel=parcel) as (connection, job):
        _move_job(connection, task, remaining=job.remaining - 1)
        if job.remaining == 1:
            dispatch.add_tasks(connection, task.tenant_id, task.job_id, job.step, "merge", "shard")
    if job.remaining == 1:
        dispatch.nudge(backend, task.tenant_id, "shard")
    if task.lane == "long":
        dispatch.nudge(backend, task.tenant_id, "long")


def start_over(backend: Backend, task: Task) -> None:
    with _holding(backend, task) as (connection, job):
        _forget_round(connection, task)
        _move_job(connection, task, step=job.step + 1, progress=0)
        dispatch.add_starts(connection, [(task.tenant_id, task.job_id)], job.step + 1)
    dispatch.nudge(backend, task.tenant_id, "start")


def fail_job(
    backend: Backend, task: Task, error: CroplineError, still_running: bool = False
) -> None:
    """For what no second try would mend. A task left `still_running` gets its process killed."""
    changes = {"state": "cancelled"} if still_running else {}
    with _holding(backend, task, **changes) as (connection, _):
        endings.fail(connection, task.job_id, problem_of(error))


def retry(backend: Backend, task: Task, cause: str) -> None:
    """Count a breakdown, and fail the job if it was the last try."""
    if task.failures + 1 < TRIES:
        release(backend, task, f"Trying again, as {cause}", failures=task.failures + 1)
        return
    error = JobCrashed(
        f"The job broke down {TRIES} times, last as {cause}. The workers' logs have the details, "
        f"under the job id {task.job_id}."
    )
    fail_job(backend, task, error)


def release(backend: Backend, task: Task, message: str, **changes: Any) -> None:
    """Hand the task back. An outage or a drain does not use up a try."""
    # The pause grows, so that tasks which cannot run yet leave room for those that can.
    changes |= {"state": "waiting", "due": NOW + min(task.epoch / 2, LONGEST_PAUSE_SECONDS)}
    if task.lane != "start":
        changes["turn"] = task.turn + 1
    with _holding(backend, task, **changes) as (connection, _):
        # Its time counts, so that a job which can never fit on the disk ends in the end.
        _move_job(connection, task, message=message, updated=NOW)


def forget(connection: Connection, task: Task) -> bool:
    """Remove a cancelled task's row, and say whether it was still there."""
    gone = delete(tasks).where(*_CLAIMED, tasks.c.state == "cancelled")
    return bool(connection.execute(gone, _fence(task)).rowcount)


@contextmanager
def _holding(backend: Backend, task: Task, **changes: Any) -> Iterator[tuple[Connection, Record]]:
    """A transaction that changes or else closes the task, if this epoch still holds it."""
    with backend.database.transaction() as connection:
        job = connection.execute(LOCK_JOB, {"job": task.job_id}).first()
        statement = CHANGE.values(changes) if changes else CLOSE
        if job is None or not connection.execute(statement, _fence(task)).rowcount:
            raise Superseded
        yield connection, job


def _take(backend: Backend, statement: Update, worker: str, **values: Any) -> Task | None:
    values |= {"me": worker, "my_pid": os.getpid(), "lease": backend.settings.lease_seconds}
    with backend.database.connect() as connection:
        return connection.execute(statement, values).first()


def _fence(task: Task) -> dict[str, Any]:
    return {
        "task": task.id,
        "its_epoch": task.epoch,
        "its_worker": task.worker,
        "its_pid": task.pid,
    }


def _progress(fraction: float) -> dict[str, Any]:
    # Shards report out of order, and the bar must never go back.
    return {"progress": case((jobs.c.progress < fraction, fraction), else_=jobs.c.progress)}


def _move_job(connection: Connection, task: Task, **changes: Any) -> None:
    spent = jobs.c.spent + (NOW - task.claimed)
    connection.execute(update(jobs).filter_by(id=task.job_id).values(**changes, spent=spent))


def _forget_round(connection: Connection, task: Task) -> None:
    if task.kind != "start":
        endings.drop_tasks(connection, task.job_id)
        connection.execute(delete(plans).filter_by(job_id=task.job_id))
