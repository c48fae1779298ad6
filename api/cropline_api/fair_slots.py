"""Slots that all tenants draw on, and of which no one tenant gets all."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

current_tenant: ContextVar[str] = ContextVar("current_tenant")


class Slots:
    """A semaphore of `total` slots, of which one tenant gets at most `per_tenant`.

    A tenant's backlog waits for its own semaphore first, so tenants take turns at the common one.
    """

    def __init__(self, total: int, per_tenant: int) -> None:
        self.total = total
        self._common = asyncio.Semaphore(total)
        self._own: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(per_tenant))

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._own[current_tenant.get()], self._common:
            yield
