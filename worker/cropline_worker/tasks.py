"""The Celery app as each of a worker's processes imports it, with its one generic task."""

import gc
import logging
import os
import signal
from collections.abc import Callable
from functools import cache
from typing import Any

from celery import shared_task, signals

from cropline import temporary_files
from cropline.jobs.backend import Backend
from cropline.logs import set_up_logs
from cropline.runtime import claim_interpreter, collect_less_often
from cropline.settings import Settings
from cropline_worker import activity
from cropline_worker.broker import TASK, celery_app, open_backend

WORKER_ID = "CROPLINE_WORKER_ID"  # how the parent tells its children whose leases they hold

settings = Settings()
app = celery_app(settings)
app.conf.imports = [__name__]


@cache
def backend() -> Backend:
    return open_backend(settings)


@cache
def _runner() -> Callable[..., None]:
    # Only children need the processes, and the parent starts them sooner without.
    from cropline.jobs.runner import run_task

    return run_task


@shared_task(name=TASK)
def run(task_id: str) -> None:
    # A SIGTERM to the whole group must leave the drain to the parent. The pool resets handlers
    # after a child has started, so this cannot be done sooner.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    _runner()(backend(), task_id, os.environ[WORKER_ID], activity.running)


@signals.setup_logging.connect
def _set_up_logs(**_: Any) -> None:
    set_up_logs(settings.log_level)
    for handler in logging.getLogger().handlers:
        handler.addFilter(_is_worth_logging)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Drop Celery's report of each killed child. The guard logs the unexpected deaths."""
    message = record.getMessage()
    return "WorkerLostError" not in message and "exited with 'signal 9" not in message


@signals.worker_process_init.connect
def _get_ready(**_: Any) -> None:
    claim_interpreter()
    collect_less_often()
    temporary_files.own_folder()
    backend()
    _runner()
    gc.freeze()  # what imports made is never garbage, so collections need not walk it
