"""A running task's progress on its way to the job's row, at most twice a second."""

import threading
import time
from contextlib import suppress

from cropline.errors import Outage
from cropline.jobs import claims
from cropline.jobs.backend import Backend


class Reporter:
    def __init__(self, backend: Backend, task: claims.Task, done: float) -> None:
        self.done = done
        self._backend, self._task = backend, task
        self._message = self._written = ""
        # Shards may each be shorter than the gap, so they report as soon as they begin.
        self._next = 0 if task.kind == "shard" else time.monotonic() + claims.PROGRESS_SECONDS
        self._timer: threading.Timer | None = None

    def __call__(self, fraction: float, message: str = "", /) -> None:
        self.done = max(self.done, min(float(fraction), 0.99))
        self._message = message or self._message
        if time.monotonic() >= self._next:
            owed = not self._write()
        else:
            owed = self._message != self._written
        if owed and not (self._timer and self._timer.is_alive()):
            # A long silence may follow, and the user should see how far the job got, and why.
            self._timer = threading.Timer(self._next - time.monotonic(), self._write_late)
            self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _write(self) -> bool:
        news = self._message if self._message != self._written else ""
        self._next, self._written = time.monotonic() + claims.PROGRESS_SECONDS, self._message
        with suppress(Outage):  # the work goes on, and its result waits for the database
            return claims.report(self._backend, self._task, self.done, news)
        return False

    def _write_late(self) -> None:
        with suppress(claims.Superseded):
            self._write()
