"""A task's life in the database, from its claim to its result.

A claim raises the task's epoch, which serves as a fencing token: every later write names the epoch
and the holder, so it changes nothing once the task has been cancelled or given to another worker.
"""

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
# After a lease has ended, the machine may be asleep or off, so that time is not computing time.
LAPSED_SECONDS = case((tasks.c.due < NOW, NOW - tasks.c.due), else_=0)
TASK_SECONDS = NOW - tasks.c.claimed - LAPSED_SECONDS
_THIS_TASK_SECONDS = select(TASK_SECONDS).where(tasks.c.id == bindparam("task")).scalar_subquery()
LOCK_JOB = (
    select(jobs.c.id, jobs.c.step, jobs.c.remaining, _THIS_TASK_SECONDS.label("task_seconds"))
    .where(*_THIS_JOB)
    .with_for_update()
)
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
    """Take a queued task. None if its message came twice, or too late."""
    task = _take(backend, CLAIM, worker, task=task_id)
    if task and task.lane != "long":
        dispatch.try_refill(backend, task.tenant_id, task.lane)
    return task


def claim_next(backend: Backend, last: Task, worker: str) -> Task | None:
    """The task that is next in line in the last one's lane, without a trip through the broker."""
    return _take(backend, CLAIM_NEXT, worker, tenant=last.tenant_id, its_lane=last.lane)


def already_held(backend: Backend, worker: str) -> Task | None:
    """The task that this process holds, if its claim went through but the reply was lost."""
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


def write_progress(backend: Backend, task: Task, fraction: float, message: str) -> bool:
    """Write the job's progress, unless another shard has just done so. Says whether it did."""
    statement = update(jobs).where(*_THIS_JOB, IS_HELD.exists())
    if not message:
        statement = statement.where(jobs.c.updated < NOW - PROGRESS_SECONDS)
    # Shards report out of order, and the bar must never go back.
    progress = case((jobs.c.progress < fraction, fraction), else_=jobs.c.progress)
    statement = statement.values(progress=progress, message=message or jobs.c.message, updated=NOW)
    with backend.database.connect() as connection:
        values = {"job": task.job_id, **_fence(task)}
        written = bool(connection.execute(statement, values).rowcount)
        if not written and not connection.scalar(IS_HELD, values):
            raise Superseded
    return written


def finish_job(backend: Backend, task: Task, results: Sequence[CatalogueEntry]) -> None:
    with backend.database.transaction() as connection:
        # Marking the job locks its row, so `_holding` and its own lock are not needed.
        job = endings.mark_successful(connection, task.job_id)
        if job is None or not connection.execute(CLOSE, _fence(task)).rowcount:
            raise Superseded
        freed_others = endings.publish_results(connection, job, results)
    if freed_others:
        dispatch.try_refill(backend, task.tenant_id, "start")


def begin_round(
    backend: Backend, task: Task, payload: bytes, count: int, long: bool, message: str
) -> None:
    """Close the task, store the plan of the next round, and add its `count` shards."""
    lane: dispatch.Lane = "long" if long else "shard"
    with _holding(backend, task) as (connection, job):
        _drop_round(connection, task)
        connection.execute(
            insert(plans).values(job_id=task.job_id, version=VERSION, parcel=payload)
        )
        _update_job(
            connection, job, step=job.step + 1, remaining=count, message=message, updated=NOW
        )
        dispatch.add_tasks(
            connection, task.tenant_id, task.job_id, job.step + 1, "shard", lane, count
        )
    dispatch.try_refill(backend, task.tenant_id, lane)


def finish_shard(backend: Backend, task: Task, payload: bytes) -> None:
    """Keep a shard's result. The last one of a round adds the merge."""
    with _holding(backend, task, state="done", parcel=payload) as (connection, job):
        _update_job(connection, job, remaining=job.remaining - 1)
        if job.remaining == 1:
            dispatch.add_tasks(connection, task.tenant_id, task.job_id, job.step, "merge", "shard")
    if job.remaining == 1:
        dispatch.try_refill(backend, task.tenant_id, "shard")
    if task.lane == "long":
        dispatch.try_refill(backend, task.tenant_id, "long")


def start_over(backend: Backend, task: Task) -> None:
    """Drop the job's rounds so far, and queue its first task again."""
    with _holding(backend, task) as (connection, job):
        _drop_round(connection, task)
        _update_job(connection, job, step=job.step + 1, progress=0)
        dispatch.add_starts(connection, [(task.tenant_id, task.job_id)], job.step + 1)
    dispatch.try_refill(backend, task.tenant_id, "start")


def fail_job(
    backend: Backend, task: Task, error: CroplineError, still_running: bool = False
) -> None:
    """Fail the job, without another try.

    With `still_running`, the task's row is kept as cancelled, so that the guard kills its process.
    """
    changes = {"state": "cancelled"} if still_running else {}
    with _holding(backend, task, **changes) as (connection, _):
        endings.fail(connection, task.job_id, problem_of(error))


def retry(backend: Backend, task: Task, cause: str) -> None:
    """Count a crash and queue the task again, or fail the job if that was its last try."""
    if task.failures + 1 < TRIES:
        hand_back(backend, task, f"Trying again, as {cause}", failures=task.failures + 1)
        return
    error = JobCrashed(
        f"The job broke down {TRIES} times, last as {cause}. The workers' logs have the details, "
        f"under the job id {task.job_id}."
    )
    fail_job(backend, task, error)


def hand_back(backend: Backend, task: Task, message: str, **changes: Any) -> None:
    """Put the task back in line. By itself this does not use up one of its tries."""
    # The pause grows, so that tasks which cannot run yet leave room for those that can.
    changes |= {"state": "waiting", "due": NOW + min(task.epoch / 2, LONGEST_PAUSE_SECONDS)}
    if task.lane != "start":
        changes["turn"] = task.turn + 1
    with _holding(backend, task, **changes) as (connection, job):
        # The time spent counts, so that a job that can never run reaches its time limit.
        _update_job(connection, job, message=message, updated=NOW)


def delete_cancelled(connection: Connection, task: Task) -> bool:
    """Remove a cancelled task's row, and say whether it was still there."""
    gone = delete(tasks).where(*_CLAIMED, tasks.c.state == "cancelled")
    return bool(connection.execute(gone, _fence(task)).rowcount)


@contextmanager
def _holding(backend: Backend, task: Task, **changes: Any) -> Iterator[tuple[Connection, Record]]:
    """A transaction in which the job is locked, and this claim is known to hold the task.

    It makes the `changes` to the task's row, or deletes the row if there are none. It raises
    `Superseded` if the job has ended or the task has another holder.
    """
    with backend.database.transaction() as connection:
        job = connection.execute(LOCK_JOB, {"job": task.job_id, "task": task.id}).first()
        statement = CHANGE.values(changes) if changes else CLOSE
        if job is None or not connection.execute(statement, _fence(task)).rowcount:
            raise Superseded
        yield connection, job


def _take(backend: Backend, statement: Update, worker: str, **values: Any) -> Task | None:
    values |= {"me": worker, "my_pid": os.getpid(), "lease": backend.settings.lease_seconds}
    with backend.database.connect() as connection:
        return connection.execute(statement, values).first()


def _fence(task: Task) -> dict[str, Any]:
    """The parameters that restrict a statement to this claim of the task."""
    return {
        "task": task.id,
        "its_epoch": task.epoch,
        "its_worker": task.worker,
        "its_pid": task.pid,
    }


def _update_job(connection: Connection, job: Record, **changes: Any) -> None:
    """Change the job that `_holding` gave, and add its task's running time to the job's."""
    spent = jobs.c.spent + job.task_seconds
    connection.execute(update(jobs).filter_by(id=job.id).values(**changes, spent=spent))


def _drop_round(connection: Connection, task: Task) -> None:
    if task.kind != "start":
        endings.drop_tasks(connection, task.job_id)
        connection.execute(delete(plans).filter_by(job_id=task.job_id))
