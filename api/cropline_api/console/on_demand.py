"""Routes that load the console at its first request, so that the API starts no slower for it."""

from functools import cached_property

from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from cropline_api.console_address import PREFIX


class _LazyConsole:
    @cached_property
    def _console(self) -> ASGIApp:
        from cropline_api.console.app import create_console

        return create_console()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._console(scope, receive, send)


def console_routes() -> list[Route]:
    console = _LazyConsole()
    return [Route(PREFIX, console), Route(PREFIX + "/{page:path}", console)]
