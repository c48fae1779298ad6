"""Repairs what crashes and lost messages leave behind. Every worker runs it; it is idempotent."""

import time

from cropline.jobs import dispatch, leases, releases
from cropline.jobs.backend import Backend

TICK_SECONDS = 0.5


class Sweeper:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._connected_since = self._last_sweep = time.monotonic()

    def tick(self) -> None:
        grace = self._backend.settings.lease_seconds / 2
        releases.adopt_stranded_tasks(self._backend)
        dispatch.republish(self._backend)
        dispatch.refill_all(self._backend)
        now = time.monotonic()
        if now - self._last_sweep > grace:
            self._connected_since = now
        self._last_sweep = now
        # While the database was away nobody could renew, so live workers get time to do so now.
        if now - self._connected_since > grace:
            leases.expire(self._backend)
