"""What one API process holds for all its requests."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection
from starlette.requests import HTTPConnection

from cropline.jobs import queries, submission
from cropline.jobs.backend import Backend
from cropline.settings import Settings
from cropline.store.database import Record
from cropline_api.batching import Batcher
from cropline_api.child_pool import ChildPool
from cropline_api.conversions import Conversions
from cropline_api.fair_slots import Slots
from cropline_api.key_cache import KeyCache
from cropline_api.quotas import Quotas
from cropline_api.watcher import Watcher
from cropline_worker.broker import Publisher

P = ParamSpec("P")
T = TypeVar("T")

THREADS = 48
THREADS_PER_TENANT = 8


class Service:
    def __init__(self, settings: Settings) -> None:
        self.publisher = Publisher(settings)
        self.backend = Backend.open(settings, self.publisher)
        self.key_cache = KeyCache(self.backend.database)
        self.quotas = Quotas(self.backend.database)
        self.accept = Batcher(partial(submission.accept, self.backend))
        self._find_job = Batcher(self._find_jobs)
        self.watcher = Watcher(self._find_job)
        self.children = ChildPool()
        self.conversions = Conversions(self.children)
        self._threads = ThreadPoolExecutor(THREADS, "slow")
        self._thread_slots = Slots(THREADS, THREADS_PER_TENANT)

    async def job(self, tenant_id: str, job_id: str) -> Record:
        return queries.owned(await self._find_job(job_id), tenant_id, job_id)

    def _find_jobs(self, job_ids: list[str]) -> list[Record | None]:
        with self.backend.database.connect() as connection:
            return queries.get_many(connection, job_ids)

    async def read(
        self, call: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `call` in a thread, with a connection on which each statement commits by itself."""
        return await asyncio.to_thread(lambda: self.read_here(call, *args, **kwargs))

    def read_here(
        self, call: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """As `read`, in the calling thread."""
        with self.backend.database.connect() as connection:
            return call(connection, *args, **kwargs)

    async def write(
        self, call: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `call` in a thread, inside one transaction."""

        def run() -> T:
            with self.backend.database.transaction() as connection:
                return call(connection, *args, **kwargs)

        return await asyncio.to_thread(run)

    async def in_thread(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run what may be slow, such as a call to the object store, without holding up polls."""
        async with self._thread_slots.take():
            return await asyncio.wrap_future(self._threads.submit(call, *args, **kwargs))


def service_of(request: HTTPConnection) -> Service:
    service: Service = request.app.state.service
    return service


def base_url(request: HTTPConnection) -> str:
    public = service_of(request).backend.settings.public_url
    return (public or f"{request.scope['scheme']}://{request.headers.get('host', '')}").rstrip("/")
