"""uvicorn's HTTP protocol, with the bounds that it lacks.

By itself it would gather headers without end, and wait for ever for a request to come or a reply to
be read. Middleware sees neither, so this extends a private class, and pyproject.toml caps uvicorn's
version.
"""

import asyncio
from functools import cache

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from cropline.errors import TooLarge
from cropline.limits import check_limit
from cropline.settings import Settings

CHECKS_PER_TIMEOUT = 10


@cache
def _seconds_between_checks() -> float:
    return Settings().idle_seconds / CHECKS_PER_TIMEOUT


class BoundedProtocol(HttpToolsProtocol):
    _gathered = 0  # bytes since the application was last given headers or body
    _unsent = 0  # bytes that the client had yet to take, at the last check
    _idle_checks = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._next_check = self.loop.call_later(_seconds_between_checks(), self._check_idle)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._gathered += len(data)
        super().data_received(data)
        try:
            check_limit("max_header_bytes", self._gathered, "Bytes of headers so far")
        except TooLarge as error:
            self.send_400_response(str(error))

    def on_headers_complete(self) -> None:
        self._gathered = self._idle_checks = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._gathered = 0
        super().on_body(body)

    def resume_writing(self) -> None:
        self._idle_checks = 0
        super().resume_writing()

    def _check_idle(self) -> None:
        """Abort an idle connection. The application times a request, but not an unread reply."""
        unsent = self.transport.get_write_buffer_size()
        if unsent:
            is_idle = unsent == self._unsent
        else:
            is_idle = self.cycle is None or self.cycle.response_complete
        self._unsent = unsent
        self._idle_checks = self._idle_checks + 1 if is_idle else 0
        if self._idle_checks > CHECKS_PER_TIMEOUT:
            self.transport.abort()
        else:
            self._next_check = self.loop.call_later(_seconds_between_checks(), self._check_idle)
