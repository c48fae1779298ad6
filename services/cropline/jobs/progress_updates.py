"""Write a running task's progress to its job's row, at most twice a second."""

import threading
import time
from contextlib import suppress

from cropline.errors import Outage
from cropline.jobs import claims
from cropline.jobs.backend import Backend


class ProgressWriter:
    """The `Progress` of a task. An update that comes too soon is written by a timer."""

    def __init__(self, backend: Backend, task: claims.Task, done: float) -> None:
        self.done = done
        self._backend, self._task = backend, task
        self._message = self._written_message = ""
        # A shard may be over before the interval is, so it reports as soon as it begins.
        self._next_write = 0 if task.kind == "shard" else time.monotonic() + claims.PROGRESS_SECONDS
        self._timer: threading.Timer | None = None

    def __call__(self, fraction: float, message: str = "", /) -> None:
        self.done = max(self.done, min(float(fraction), 0.99))
        self._message = message or self._message
        if time.monotonic() >= self._next_write:
            is_pending = not self._write()
        else:
            is_pending = self._message != self._written_message
        if is_pending and not (self._timer and self._timer.is_alive()):
            # A long silence may follow, and the user should see how far the job got, and why.
            self._timer = threading.Timer(self._next_write - time.monotonic(), self._write_late)
            self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _write(self) -> bool:
        new_message = self._message if self._message != self._written_message else ""
        self._next_write, self._written_message = (
            time.monotonic() + claims.PROGRESS_SECONDS,
            self._message,
        )
        with suppress(Outage):  # the work goes on, and its result waits for the database
            return claims.write_progress(self._backend, self._task, self.done, new_message)
        return False

    def _write_late(self) -> None:
        with suppress(claims.Superseded):
            self._write()
