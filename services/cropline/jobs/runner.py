"""What a worker's child does with a task id: claim it, try it, and record how that went."""

import errno
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import TypeVar

from cropline.errors import CroplineError, NoSuchProcess, Outage, TooLarge
from cropline.jobs import claims, payloads
from cropline.jobs.attempt import Attempt, Outcome
from cropline.jobs.backend import Backend
from cropline.logs import log, log_fields

T = TypeVar("T")

# A trip through the broker costs more than a very short task does. So for this long after a
# message, a child takes the same tenant's next tasks straight from the database.
TURN_SECONDS = 0.1


# Tells the worker's guard which task this process is running.
Announce = Callable[[claims.Task], AbstractContextManager[None]]


def run_task(backend: Backend, task_id: str, worker: str, announce: Announce) -> None:
    turn_ends = time.monotonic() + TURN_SECONDS
    task = _claimed(backend, worker, partial(claims.claim, backend, task_id, worker))
    while task:
        _run(backend, task, announce)
        if task.lane == "long" or time.monotonic() > turn_ends:
            return
        task = _claimed(backend, worker, partial(claims.claim_next, backend, task, worker))


def _claimed(
    backend: Backend, worker: str, claim: Callable[[], claims.Task | None]
) -> claims.Task | None:
    """The task that `claim` takes, also if an outage swallows the reply."""
    try:
        return claim()
    except Outage:
        # If the claim did not go through, the sweeper publishes the task again.
        return _retry_through_outages(partial(claims.already_held, backend, worker))


def _run(backend: Backend, task: claims.Task, announce: Announce) -> None:
    log_fields.set({"job_id": task.job_id, "task_id": task.id})
    began = time.monotonic()
    try:
        with announce(task):
            outcome = _try(backend, task)
        _retry_through_outages(outcome)
    except claims.Superseded:
        log.info("task cancelled, or taken over")
        _retry_through_outages(partial(_delete_cancelled, backend, task))
    except Exception as error:
        # A live process's lease is renewed for ever, so the task must not be left as it is.
        log.exception("could not record the task")
        _retry_through_outages(partial(claims.retry, backend, task, _cause(error)))
    else:
        log.info("task ended", extra={"fields": {"seconds": round(time.monotonic() - began, 4)}})


def _try(backend: Backend, task: claims.Task) -> Outcome:
    """Run the task's step, and turn its result or its error into what must be recorded."""
    outages_before = backend.storage.outages
    backend.storage.last_loss = None
    try_later = partial(
        claims.hand_back, backend, task, "Waiting for the database or the object store"
    )
    try:
        attempt = Attempt(backend, task)
        log_fields.set({**(log_fields.get() or {}), "request_id": attempt.job.request_id})
        outcome = attempt.run()
    except Outage:
        log.warning("task put off by an outage", exc_info=True)
        return try_later
    except payloads.Lost:
        log.warning("starting over, as what earlier steps stored cannot be used")
        return partial(claims.start_over, backend, task)
    except NoSuchProcess:
        return partial(
            claims.hand_back, backend, task, "Waiting for a worker that has this process"
        )
    except CroplineError as error:
        outcome = partial(claims.fail_job, backend, task, error)
    except MemoryError:
        refusal = TooLarge("The job ran out of memory. Send less at a time, or use larger workers.")
        outcome = partial(claims.fail_job, backend, task, refusal)
    except claims.Superseded:
        raise
    except BaseException as error:  # a panic in polars or obstore is no Exception
        log.exception("task crashed")
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            return partial(claims.hand_back, backend, task, "Waiting for space on a worker's disk")
        outcome = partial(claims.retry, backend, task, _cause(error))
    # A decoder may have taken a failed read for a damaged file, so nothing it said can be trusted.
    if lost := backend.storage.last_loss:
        return partial(claims.fail_job, backend, task, lost)
    return try_later if backend.storage.outages > outages_before else outcome


def _cause(error: BaseException) -> str:
    # The text may hold paths and queries, so only the logs get it.
    return f"it raised {type(error).__name__}"


def _delete_cancelled(backend: Backend, task: claims.Task) -> None:
    with backend.database.connect() as connection:
        claims.delete_cancelled(connection, task)


def _retry_through_outages(call: Callable[[], T]) -> T:
    delay = 0.1
    while True:
        try:
            return call()
        except Outage as error:
            log.warning("waiting for the database: %s", error.__cause__ or error)
            time.sleep(delay)
            delay = min(delay * 2, 2)
