"""Waiting for jobs to change: one loop serves every long poll and event stream."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from cropline.errors import Outage
from cropline.jobs import queries
from cropline.store.database import Record

# The gap between polls is a share of the youngest wait, so it adds little to any job's time.
SHARE_OF_WAIT = 0.03
SHORTEST_GAP = 0.004
LONGEST_GAP = 0.1
GAP_PER_WAIT = 5e-5  # a poll for many jobs costs more, so it is made less often


@dataclass(eq=False)
class _Wait:
    job: Record
    since: float
    changed: asyncio.Future[Record] = field(default_factory=asyncio.Future)

    def end(self, job: Record) -> None:
        if not self.changed.done():
            self.changed.set_result(job)


class Watcher:
    def __init__(self, find: Callable[[str], Awaitable[Record | None]]) -> None:
        self.closing = False  # once set, every wait ends, so that the process can stop
        self._find = find
        self._waits: set[_Wait] = set()
        self._joined = asyncio.Event()
        self._polling: asyncio.Task[None] | None = None

    async def until_ended(self, job: Record, seconds: float) -> Record:
        since = time.monotonic()
        while job.status in queries.LIVE and not self.closing:
            if (left := since + seconds - time.monotonic()) <= 0:
                break
            job = await self.next_change(job, left, since)
        return job

    async def next_change(self, job: Record, seconds: float, since: float) -> Record:
        """The job once it differs, or as it was if the time runs out."""
        wait = _Wait(job, since)
        self._waits.add(wait)
        self._joined.set()
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            await asyncio.wait([wait.changed], timeout=seconds)
            return wait.changed.result() if wait.changed.done() else job
        finally:
            self._waits.discard(wait)

    async def _poll(self) -> None:
        while self._waits:
            await self._pause()
            waits = list(self._waits)
            # A wait outlasts an outage: the job is not lost, and the answer is only later.
            with suppress(Outage):
                found = await asyncio.gather(*(self._find(wait.job.id) for wait in waits))
                for wait, job in zip(waits, found, strict=True):
                    if job and job != wait.job:
                        wait.end(job)
            if self.closing:
                for wait in waits:
                    wait.end(wait.job)

    async def _pause(self) -> None:
        """Sleep until the next poll is due. A new wait cuts that short."""
        waited = time.monotonic() - max(wait.since for wait in self._waits)
        self._joined.clear()
        await asyncio.sleep(SHORTEST_GAP + len(self._waits) * GAP_PER_WAIT)
        with suppress(TimeoutError):
            gap = min(waited * SHARE_OF_WAIT, LONGEST_GAP) - SHORTEST_GAP
            await asyncio.wait_for(self._joined.wait(), gap)
