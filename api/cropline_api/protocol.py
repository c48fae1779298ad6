"""uvicorn's HTTP protocol with a bound on headers, which it would gather without end."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from cropline.errors import TooLarge
from cropline.limits import check_limit


class BoundedProtocol(HttpToolsProtocol):
    _gathered = 0  # bytes since anything was last handed on

    def data_received(self, data: bytes) -> None:
        self._gathered += len(data)
        super().data_received(data)
        try:
            check_limit("max_header_bytes", self._gathered, "Bytes of headers so far")
        except TooLarge as error:
            self.send_400_response(str(error))

    def on_headers_complete(self) -> None:
        self._gathered = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._gathered = 0
        super().on_body(body)
