"""Requests that arrive together share one database call. A lone request waits for nothing."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

LARGEST_BATCH = 200
# A batch that takes longer may be waiting for a lock, so the next one starts without it.
STALLED_SECONDS = 0.05


class Batcher(Generic[Item, Answer]):
    """Await it with one item. The items that gather meanwhile go to one call of `handle`.

    `handle` runs in a thread, and returns an answer or an exception for each item.
    """

    def __init__(self, handle: Callable[[list[Item]], Sequence[Answer | Exception]]) -> None:
        self._handle = handle
        self._waiting: list[tuple[Item, asyncio.Future[Answer]]] = []
        self._running: set[asyncio.Task[None]] = set()
        self._next_start: asyncio.Handle | None = None

    async def __call__(self, item: Item) -> Answer:
        loop = asyncio.get_running_loop()
        answer = loop.create_future()
        self._waiting.append((item, answer))
        if self._next_start is None:
            self._next_start = loop.call_soon(self._start_batch)
        return await answer

    def _start_batch(self) -> None:
        if self._next_start:
            self._next_start.cancel()
        batch, self._waiting = self._waiting[:LARGEST_BATCH], self._waiting[LARGEST_BATCH:]
        self._next_start = None
        if batch:
            self._next_start = asyncio.get_running_loop().call_later(
                STALLED_SECONDS, self._start_batch
            )
            task = asyncio.create_task(self._run_batch(batch))
            self._running.add(task)
            task.add_done_callback(self._running.discard)

    async def _run_batch(self, batch: list[tuple[Item, asyncio.Future[Answer]]]) -> None:
        results: Sequence[Answer | Exception]
        try:
            results = await asyncio.to_thread(self._handle, [item for item, _ in batch])
        except Exception as error:
            results = [error] * len(batch)
        for (_, answer), result in zip(batch, results, strict=True):
            if answer.cancelled():
                continue
            if isinstance(result, Exception):
                answer.set_exception(result)
            else:
                answer.set_result(result)
        self._start_batch()
