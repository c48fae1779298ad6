"""The guard renews a worker's leases, and stops the children whose tasks must not go on.

It is a thread in the worker's parent. In a child it would starve while native code holds the GIL.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from cropline.errors import TooLarge
from cropline.jobs import claims, leases
from cropline.jobs.backend import Backend
from cropline.limits import check_limit
from cropline.logs import log
from cropline.store.tenants import with_own_limits
from cropline_worker import activity

TICK_SECONDS = 0.25
RENEWALS_PER_LEASE = 6


class Guard:
    def __init__(self, backend: Backend, worker: str, slots: int, memory: int) -> None:
        self._memory = memory
        self._backend, self._worker, self._slots = backend, worker, slots
        self._renew_at = 0.0
        self._lock = threading.Lock()

    def tick(self) -> None:
        if time.monotonic() >= self._renew_at:
            leases.renew(self._backend, self._worker, self._slots)
            gap = self._backend.settings.lease_seconds / RENEWALS_PER_LEASE
            self._renew_at = time.monotonic() + gap
        running = activity.read()  # before the query, so that it cannot be newer than the rows
        held = leases.held_by(self._backend, self._worker)
        for task in held:
            with self._lock, suppress(claims.Superseded):
                self._inspect(task)
        with self._lock, suppress(claims.Superseded):
            _stop_those_without_a_claim(running, held)
            self._keep_within_memory(held)

    def is_busy(self) -> bool:
        return bool(leases.held_by(self._backend, self._worker))

    def hand_back(self) -> None:
        """Stop every task without using one of its tries. The guard does nothing after this."""
        self._lock.acquire()  # never released, which blocks every later check
        kill_children()
        for task in leases.held_by(self._backend, self._worker):
            with suppress(claims.Superseded):
                claims.hand_back(self._backend, task, "Waiting for another worker")
        leases.sign_off(self._backend, self._worker)

    def _inspect(self, task: claims.Task) -> None:
        """Act on a task that is cancelled, has lost its process, or is past its job's limits."""
        fields = _log_fields(task.id)
        child = _child(task.pid)
        if task.state == "cancelled":
            # Before taking new work the child removes this row itself, which must wait for this
            # transaction: so the kill cannot hit another job's task.
            with self._backend.database.transaction() as connection:
                if claims.delete_cancelled(connection, task) and child:
                    log.info("stopping a cancelled task", extra=fields)
                    _kill(task.pid)
        elif child is None:
            log.warning("a task's process died", extra=fields)
            claims.retry(self._backend, task, "its process died (killed, or out of memory)")
        else:
            try:
                own = with_own_limits(task.limits)
                check_limit("max_job_seconds", task.job_seconds, "Seconds of computing", own)
                check_limit("max_job_memory_bytes", _memory_of(task), "Bytes of memory", own)
            except TooLarge as error:
                claims.fail_job(self._backend, task, error, still_running=True)

    def _keep_within_memory(self, held: Sequence[claims.Task]) -> None:
        """If the tasks take too much memory, fail one that can never fit, or else put one off."""
        used = {task.id: _memory_of(task) for task in held}
        if sum(used.values()) <= self._memory:
            return
        if any(task.state == "cancelled" for task in held):
            return  # its memory is about to be freed
        by_memory = sorted(held, key=lambda task: used[task.id], reverse=True)
        largest = by_memory[0]
        if used[largest.id] > self._memory:
            error = TooLarge(
                f"The job needs more than the {self._memory:,} bytes of memory that a worker has. "
                "Send less at a time, or ask the operator for larger workers."
            )
            claims.fail_job(self._backend, largest, error, still_running=True)
            return
        # The older of the two largest goes on, so that every task gets to its end in turn.
        younger = max(by_memory[:2], key=lambda task: task.claimed)
        log.warning("putting off a task for lack of memory", extra=_log_fields(younger.id))
        if activity.read().get(younger.pid) == activity.claim_of(younger):
            _kill(younger.pid)
            claims.hand_back(self._backend, younger, "Waiting for memory on a worker")


def kill_children() -> None:
    children = psutil.Process().children(recursive=True)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    psutil.wait_procs(children, timeout=1)


def _stop_those_without_a_claim(running: dict[int, str], held: Sequence[claims.Task]) -> None:
    claimed = {(task.pid, activity.claim_of(task)) for task in held}
    for pid, claim in running.items() - claimed:
        if _child(pid) is None:
            activity.forget(pid)
        elif activity.read().get(pid) == claim:  # else it has ended the task since
            log.info("stopping a task that was taken over", extra=_log_fields(claim.split()[0]))
            _kill(pid)


def _log_fields(task_id: str) -> dict[str, object]:
    return {"fields": {"job_id": task_id.partition(".")[0], "task_id": task_id}}


def _memory_of(task: claims.Task) -> int:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(task.pid).memory_info().rss
    return 0


def _kill(pid: int) -> None:
    if child := _child(pid):
        with suppress(psutil.NoSuchProcess):
            child.kill()


def _child(pid: int) -> psutil.Process | None:
    """The process of this id, if it is a living child of ours."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        if process.ppid() == psutil.Process().pid and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None
