"""A worker: Celery's pool of children, and the threads that guard, sweep and call webhooks."""

import os
import threading
import time
import warnings
from functools import partial

from celery import signals
from celery.bootsteps import RUN
from celery.exceptions import SecurityWarning

from cropline import temporary_files
from cropline.errors import Outage
from cropline.jobs import housekeeping, leases
from cropline.logs import log, set_up_logs
from cropline_worker import activity, guard, resources, sweeper, tasks, webhooks
from cropline_worker.loops import repeat

SHARE_OF_MEMORY = 0.8  # the rest is for the worker's parent, its idle children and the system


def run_worker() -> None:
    """Work until SIGTERM or SIGINT, then drain. Call `prepare_numerics` before importing this."""
    settings, backend = tasks.settings, tasks.backend()
    set_up_logs(settings.log_level)
    # Celery warns of root because of pickled messages, which this app does not accept.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    worker = os.environ[tasks.WORKER_ID] = leases.new_worker_id()
    slots = settings.slots or max(2, resources.cores())
    memory = settings.worker_memory_bytes or int(SHARE_OF_MEMORY * resources.memory_bytes())
    activity.make_folder()
    task_guard = guard.Guard(backend, worker, slots, memory)
    repeat("guard", task_guard.tick, guard.TICK_SECONDS)
    repeat("sweeper", sweeper.Sweeper(backend).tick, sweeper.TICK_SECONDS)
    # Logs know the webhook sender as the courier.
    repeat("courier", webhooks.WebhookSender(backend).tick, webhooks.TICK_SECONDS)
    repeat("temporary files", temporary_files.remove_abandoned, 2)
    repeat("trash", partial(housekeeping.empty_trash, backend), 1)
    repeat("chores", partial(housekeeping.run_chores, backend), 2)

    log.info(
        "worker started", extra={"fields": {"worker": worker, "slots": slots, "memory": memory}}
    )
    consumer = tasks.app.Worker(
        hostname=worker,
        pool_cls="prefork",
        concurrency=slots,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    signalled = threading.Event()
    signals.worker_shutting_down.connect(lambda **_: signalled.set(), weak=False)

    def drain_when_stopped() -> None:
        # Celery also stops taking tasks after an error of its own. Leaving then gets us restarted.
        while not signalled.wait(0.5) and consumer.blueprint.state in (None, RUN):
            pass
        _drain(task_guard, settings.drain_seconds, exit_code=0 if signalled.is_set() else 1)

    draining = threading.Thread(target=drain_when_stopped, daemon=True)
    draining.start()
    consumer.start()
    draining.join()


def _drain(task_guard: guard.Guard, seconds: float, exit_code: int) -> None:
    """Give running tasks `seconds` to finish, hand back the rest, and exit.

    Celery by itself would wait for them without end.
    """
    log.info("draining")
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline and task_guard.is_busy():
            time.sleep(0.05)
        task_guard.hand_back()
    except Outage:
        log.warning("could not hand tasks back; their leases will lapse")
    finally:
        guard.kill_children()
        temporary_files.remove_abandoned()
        temporary_files.remove_own()
        os._exit(exit_code)
