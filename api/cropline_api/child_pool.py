"""The child processes that read uploads and convert downloads, so that the API itself never does.

Work waits only behind work of about its own size, and a call that is cancelled ends its child.
"""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from cropline.child_process import Child, memory_for
from cropline.errors import CroplineError
from cropline.limits import MB
from cropline_api.fair_slots import Slots

T = TypeVar("T")

PRELOADED = ("cropline.store.inspection", "cropline.formats.exports")
SMALL_BYTES, MEDIUM_BYTES = 2 * MB, 50 * MB
MOST_IDLE = 4
FIRST_CHILD_SECONDS = 2


class ChildPool:
    def __init__(self) -> None:
        self._small = Slots(total=8, per_tenant=2)
        self._medium = Slots(total=3, per_tenant=1)
        self._large = Slots(total=2, per_tenant=1)
        # Unpacking or joining a flight takes minutes, but little memory and processor.
        self._copying = Slots(total=4, per_tenant=2)
        all_slots = (self._small, self._medium, self._large, self._copying)
        self._threads = ThreadPoolExecutor(2 * sum(slots.total for slots in all_slots), "child")
        self._idle: asyncio.LifoQueue[Child] = asyncio.LifoQueue()
        self._starting: set[asyncio.Task[None]] = set()
        self._waiting = 0
        # Not at once, since the API and the worker are starting on the same cores.
        asyncio.get_running_loop().call_later(FIRST_CHILD_SECONDS, self._start_enough, 1)

    async def run(
        self,
        function: Callable[[], T],
        name: str,
        work: int,
        memory: int | None = None,
        only_copies: bool = False,
    ) -> T:
        """Call `function` in a child. It reads the file called `name`.

        `work` is that file's size in bytes, or the size of one that would take as long to read. It
        chooses the line to wait in, and the memory unless that is given. `only_copies` marks work
        that may take long but needs little memory.
        """
        slots = self._slots_for(work, only_copies)
        async with slots.take():
            child = await self._take(spare=0 if slots is self._small else 1)
            call = self._threads.submit(child.call, function, name, memory or memory_for(work))
            try:
                return await asyncio.wrap_future(call)
            except asyncio.CancelledError:
                # Waiting for its end keeps it from writing after the caller has cleaned up.
                await asyncio.wrap_future(self._threads.submit(child.stop))
                raise
            finally:
                self._put_back(child)

    def _slots_for(self, work: int, only_copies: bool) -> Slots:
        if work <= SMALL_BYTES:
            return self._small
        if only_copies and work > MEDIUM_BYTES:
            return self._copying
        return self._medium if work <= MEDIUM_BYTES else self._large

    async def _take(self, spare: int) -> Child:
        """Whichever is ready first: a new child, or one that ends its call."""
        self._waiting += 1
        try:
            self._start_enough(spare)
            child = await self._idle.get()
        finally:
            self._waiting -= 1
        return child if child.is_reusable else Child()

    def _put_back(self, child: Child) -> None:
        if child.is_reusable and self._idle.qsize() < MOST_IDLE:
            self._idle.put_nowait(child)
        else:
            self._threads.submit(child.stop)
            self._start_enough(spare=1)

    def _start_enough(self, spare: int) -> None:
        """Start children until there is one for each waiting call, and `spare` more."""
        for _ in range(self._waiting + spare - self._idle.qsize() - len(self._starting)):
            self._starting.add(asyncio.create_task(self._start()))

    async def _start(self) -> None:
        try:
            child = await self._new_ready_child()
        finally:
            self._starting.discard(asyncio.current_task())
        self._idle.put_nowait(child)

    async def _new_ready_child(self) -> Child:
        while True:
            try:
                child = Child(*PRELOADED)
            except OSError:  # out of memory or of file descriptors, for now
                await asyncio.sleep(1)
                continue
            with suppress(CroplineError):  # a failure is reported to the first real call
                first_call = self._threads.submit(child.call, os.getpid, "", memory_for(0))
                await asyncio.wrap_future(first_call)
            return child
