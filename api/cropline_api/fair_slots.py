"""Slots that all tenants draw on, and of which no one tenant gets all."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

current_tenant: ContextVar[str] = ContextVar("current_tenant")


class Slots:
    """A tenant's backlog waits outside the common line, so tenants take turns in it."""

    def __init__(self, total: int, per_tenant: int) -> None:
        self.total = total
        self._common = asyncio.Semaphore(total)
        self._own: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(per_tenant))

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        async with self._own[current_tenant.get()], self._common:
            yield
