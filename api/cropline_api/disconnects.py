"""Stop the work for a request whose sender has hung up."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from fastapi import Request
from starlette.requests import ClientDisconnect

T = TypeVar("T")


async def unless_abandoned(request: Request, work: Awaitable[T]) -> T:
    """Await `work`, and cancel it if the sender hangs up.

    Listening for that consumes the request's body, so the body must be read already or not wanted.
    """
    working = asyncio.ensure_future(work)
    listening = asyncio.create_task(_hung_up(request))
    try:
        await asyncio.wait([working, listening], return_when=asyncio.FIRST_COMPLETED)
    finally:
        listening.cancel()
        if working.cancel():
            await asyncio.wait([working])
    if working.cancelled():
        raise ClientDisconnect
    return working.result()


async def _hung_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
