"""The Celery app's configuration, and putting task ids on its queue."""

import os
import ssl
import threading
import time
from collections.abc import Sequence
from typing import Any

from celery import Celery
from kombu.transport import virtual

from cropline.jobs.backend import Backend
from cropline.logs import log
from cropline.settings import Settings
from cropline.store.database import Record
from cropline.version import VERSION
from cropline_worker import sqlite_transport

TASK = "cropline.run"
BACKOFF_SECONDS = 1.0  # after a failure, nothing is published for this long

# Lost messages are published again from the database, so the broker need not keep or restore
# unacknowledged ones. Trying to restore them to a Redis that has gone away crashes Celery.
virtual.QoS.restore_at_shutdown = False


def queue_of(release: str) -> str:
    return f"cropline{release}"


def celery_app(settings: Settings) -> Celery:
    # These outrank any configuration, and on a shared host they belong to another application.
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
        os.environ.pop(f"CELERY_{name}", None)
    os.environ.pop("CELERY_CONFIG_MODULE", None)
    app = Celery("cropline", set_as_current=False, fixups=[])
    app.conf.update(
        task_default_queue=queue_of(VERSION),
        task_acks_late=True,
        # Handing a killed task straight back would loop a poison job. Leases retry it, and count.
        task_reject_on_worker_lost=False,
        task_ignore_result=True,
        task_publish_retry=False,
        task_serializer="json",
        accept_content=["json"],
        worker_prefetch_multiplier=1,
        # numba, OpenMP, polars and obstore hang or abort in a child forked after their use.
        worker_pool_start_method="spawn",
        worker_proc_alive_timeout=120,
        worker_lost_wait=1,
        worker_disable_rate_limits=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    if settings.broker_url:
        # Remote control stays on: without it, a Redis restart leaves a busy worker deaf.
        app.conf.broker_url = settings.broker_url
        app.conf.broker_transport_options = {
            "ack_emulation": False,
            "socket_connect_timeout": 2,
            "socket_keepalive": True,
        }
        if settings.broker_url.startswith("rediss:"):  # kombu would accept any certificate
            app.conf.broker_use_ssl = {
                "ssl_cert_reqs": ssl.CERT_REQUIRED,
                "ssl_check_hostname": True,
            }
    else:
        app.conf.broker_url = sqlite_transport.broker_url(settings.broker_file)
        app.conf.worker_enable_remote_control = False
    return app


class Publisher:
    """Puts task ids on the broker. It never raises or waits long: the sweeper publishes again."""

    def __init__(self, settings: Settings) -> None:
        self._app = celery_app(settings)
        self._lock = threading.Lock()
        self._producer: Any = None
        self._backoff_until = 0.0

    def __call__(self, tasks: Sequence[Record]) -> None:
        if not tasks:
            return
        with self._lock:
            if time.monotonic() < self._backoff_until:
                return
            try:
                for task in tasks:
                    self._send(task.id, queue_of(task.release))
            except Exception as error:
                log.warning("could not publish: %s", error)
                self._producer, self._backoff_until = None, time.monotonic() + BACKOFF_SECONDS

    def check(self) -> None:
        """Raises if the broker cannot be reached."""
        with self._connect() as connection:
            connection.default_channel.queue_declare(queue_of(VERSION))

    def _send(self, task_id: str, queue: str) -> None:
        self._producer = self._producer or self._connect().Producer()
        # Celery's message protocol 2, without the many optional headers that send_task works out.
        self._producer.publish(
            ([task_id], {}, {}),
            routing_key=queue,
            serializer="json",
            headers={"task": TASK, "id": f"{task_id}@{time.time_ns()}", "ignore_result": True},
        )

    def _connect(self) -> Any:
        options = {"max_retries": 0, "socket_timeout": 2}
        return self._app.connection_for_write(transport_options=options)


def open_backend(settings: Settings) -> Backend:
    return Backend.open(settings, Publisher(settings))
