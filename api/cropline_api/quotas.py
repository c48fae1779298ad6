"""Each tenant's share: its request rate, its open transfers, and its unfinished jobs."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from cropline.errors import TooBusy
from cropline.jobs import queries
from cropline.limits import setting_of
from cropline.store import tenants
from cropline.store.database import Database
from cropline.store.keys import Caller

BURST_SECONDS = 10
RECOUNT_SECONDS = 1.0


class Quotas:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._empty_at: dict[str, float] = {}
        self._live_jobs: dict[str, tuple[float, int]] = {}  # when counted; that count plus new jobs
        self._locks: dict[str, threading.Lock] = {}
        self._transfers: Counter[str] = Counter()

    def admit_request(self, caller: Caller) -> None:
        """A leaky bucket: each request adds 1/rate seconds, and it holds `BURST_SECONDS`."""
        tenant_id, rate = caller.tenant_id, caller.limits.max_requests_per_second
        now = time.monotonic()
        empty_at = max(self._empty_at.get(tenant_id, now), now) + 1 / rate
        if empty_at > now + BURST_SECONDS:
            raise TooBusy(
                f"Over {rate} requests a second. Poll many jobs in one call (GET /jobs?id=…), or "
                "ask the operator to raise "
                f"{setting_of('max_requests_per_second', caller.limits)}."
            )
        self._empty_at[tenant_id] = empty_at

    @contextmanager
    def transfer(self, caller: Caller) -> Iterator[None]:
        """Count an upload or a large download while it is open, since it holds memory."""
        if self._transfers[caller.tenant_id] >= (limit := caller.limits.max_transfers):
            raise TooBusy(
                f"You have {limit} uploads and large downloads open, which is the limit. Finish "
                "some, or ask the operator to raise "
                f"{setting_of('max_transfers', caller.limits)}."
            )
        self._transfers[caller.tenant_id] += 1
        try:
            yield
        finally:
            self._transfers[caller.tenant_id] -= 1

    def admit_job(self, caller: Caller, reserve: bool = True) -> None:
        """Raise if the tenant has no room for a job. With `reserve`, count one more.

        Counting takes as long as the backlog is, so the database is asked only now and then.
        """
        tenant_id, limit, now = caller.tenant_id, caller.limits.max_queued_jobs, time.monotonic()
        tenants.require_room_for_a_job(self._database, tenant_id)
        with self._locks.setdefault(tenant_id, threading.Lock()):
            counted_at, live = self._live_jobs.get(tenant_id, (0.0, limit))
            if live >= limit or now - counted_at > RECOUNT_SECONDS:
                with self._database.connect() as connection:
                    counted_at, live = now, queries.count_live(connection, tenant_id)
            if live >= limit:
                raise TooBusy(
                    f"You have {live:,} unfinished jobs, and the limit is {limit:,}. Wait for some "
                    "to end, or ask the operator to raise "
                    f"{setting_of('max_queued_jobs', caller.limits)}."
                )
            if reserve:
                live += 1
            self._live_jobs[tenant_id] = (counted_at, live)
