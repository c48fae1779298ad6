"""Download a file from a user's HTTPS link, through the address guard, resuming after breaks.

A link's query is often its password, so no message here quotes a link or a library's error.
"""

import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from email.message import Message
from typing import TypeVar

import httpx

from cropline.addresses import AddressGuard, parse_url, pinned_request, tls_context
from cropline.errors import BadInput

T = TypeVar("T")

MOST_REDIRECTS = 5
PAUSES_SECONDS = (0.2, 1, 2, 4, 8, 15)  # between tries that bring nothing new
TIMEOUT = httpx.Timeout(60, connect=10)
# A download that stays slower than this is given up, since it keeps a worker from other jobs.
LEAST_BYTES_PER_SECOND, GRACE_SECONDS = 10_000, 300
TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
CONTENT_RANGE = re.compile(r"bytes ([0-9]{1,18})-[0-9]+/([0-9]{1,18})")
REFUSALS = {
    **dict.fromkeys((400, 401, 403), "The link may have expired, or be cut short. Make a new one."),
    **dict.fromkeys((404, 410), "There is no such file."),
    412: "The file has changed since the import began. Import it again.",
    416: "The file is empty.",
}


class Interrupted(Exception):
    """Another try may succeed. The text says what happened."""


@dataclass(frozen=True)
class RemoteFile:
    link: str = field(repr=False)
    name: str  # as the server or the link gives it
    size: int | None
    takes_ranges: bool
    version: str | None  # its ETag, or else when it last changed


def look_up(link: str, guard: AddressGuard) -> RemoteFile:
    """Learn a file's name and size by a GET of its first byte: presigned links allow no HEAD."""

    def ask() -> RemoteFile:
        with _get(link, {"Range": "bytes=0-0"}, guard) as reply:
            size, name = _whole_size(reply), _name_in(reply) or name_in_link(link)
            if reply.headers.get("content-encoding", "identity") != "identity":
                # A bucket sends an object as it was stored, so size and ranges count packed bytes.
                return RemoteFile(link, name, None, False, None)
            return RemoteFile(link, name, size, reply.status_code == 206, _version_in(reply))

    return with_retries(ask)


def name_in_link(link: str) -> str:
    return httpx.URL(link).path.rstrip("/").rpartition("/")[2].partition(";")[0]


def fetch(file: RemoteFile, part: range | None, guard: AddressGuard) -> Iterator[bytes]:
    """Yield the bytes in the range `part`, resuming after each break. None is the whole file.

    A whole file cannot be resumed, since it may differ at each request, as a ZIP made on demand
    does. A break in it raises `Interrupted`, and the caller must begin again.
    """
    if part is None:
        with _get(file.link, {}, guard) as reply:
            yield from _body(reply)
        return
    position, pauses = part.start, iter(PAUSES_SECONDS)
    while position < part.stop:
        try:
            with _get(file.link, {"Range": f"bytes={position}-{part.stop - 1}"}, guard) as reply:
                _check_part(file, reply, position)
                for chunk in _body(reply):
                    yield chunk[: part.stop - position]
                    position, pauses = position + len(chunk), iter(PAUSES_SECONDS)
                    if position >= part.stop:
                        return
            raise Interrupted("its reply ended early")
        except Interrupted as cause:
            _pause(pauses, cause)


def with_retries(attempt: Callable[[], T]) -> T:
    pauses = iter(PAUSES_SECONDS)
    while True:
        try:
            return attempt()
        except Interrupted as cause:
            _pause(pauses, cause)


def _pause(pauses: Iterator[float], cause: Interrupted) -> None:
    if (seconds := next(pauses, None)) is None:
        raise BadInput(
            f"The server failed {len(PAUSES_SECONDS) + 1} times in a row, last as {cause}. Check "
            "the link, and import it again."
        ) from None
    time.sleep(seconds)


@contextmanager
def _get(link: str, headers: dict[str, str], guard: AddressGuard) -> Iterator[httpx.Response]:
    """Send a GET, and follow its redirects. Every host on the way must pass the guard."""
    url = httpx.URL(link)
    try:
        for _ in range(MOST_REDIRECTS + 1):
            with ExitStack() as stack:
                reply = _open(stack, url, headers | {"Accept-Encoding": "identity"}, guard)
                if not reply.has_redirect_location:
                    _check_status(reply.status_code)
                    yield reply
                    return
            if not (following := parse_url(str(url.join(reply.headers["location"])), ("https",))):
                raise BadInput("The link leads on to an address that is not HTTPS.")
            url = following
    except httpx.TimeoutException:
        raise Interrupted("it did not answer in time") from None
    except (httpx.HTTPError, httpx.InvalidURL):
        raise Interrupted("its reply broke off, or was malformed") from None
    raise BadInput(f"The link leads on more than {MOST_REDIRECTS} times.")


def _open(
    stack: ExitStack, url: httpx.URL, headers: dict[str, str], guard: AddressGuard
) -> httpx.Response:
    try:
        addresses = guard.permitted_addresses(url)
    except OSError:
        raise Interrupted(f"the name '{url.host}' was not found") from None
    # A client for each host, since connections are pooled by address and not by name.
    client = stack.enter_context(
        httpx.Client(verify=tls_context(), trust_env=False, timeout=TIMEOUT)
    )
    for address in addresses:
        try:
            return stack.enter_context(
                client.stream("GET", **pinned_request(url, address, headers))
            )
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if _is_untrusted(error):
                raise BadInput(f"The certificate of '{url.host}' cannot be trusted.") from None
    raise Interrupted(f"'{url.host}' took no connection")


def _is_untrusted(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _check_status(status: int) -> None:
    if status in TRANSIENT_STATUSES:
        raise Interrupted(f"it answered {status}")
    if status not in (200, 206):
        raise BadInput(f"The server answered {status}. {REFUSALS.get(status, 'Check the link.')}")


def _check_part(file: RemoteFile, reply: httpx.Response, position: int) -> None:
    """Raise unless the reply is from the same version of the file, and starts at `position`."""
    if (_version_in(reply), _whole_size(reply)) != (file.version, file.size):
        raise BadInput(REFUSALS[412])
    given = CONTENT_RANGE.fullmatch(reply.headers.get("content-range", ""))
    if (int(given[1]) if given else 0) != position:
        raise Interrupted("it sent another part than was asked for")


def _body(reply: httpx.Response) -> Iterator[bytes]:
    began = time.monotonic()
    for chunk in reply.iter_bytes():
        least_bytes = (time.monotonic() - began - GRACE_SECONDS) * LEAST_BYTES_PER_SECOND
        if reply.num_bytes_downloaded < least_bytes:
            raise BadInput(f"The server sends under {LEAST_BYTES_PER_SECOND:,} bytes a second.")
        yield chunk


def _whole_size(reply: httpx.Response) -> int | None:
    if reply.status_code == 206:
        given = CONTENT_RANGE.fullmatch(reply.headers.get("content-range", ""))
        return int(given[2]) if given else None
    return int(reply.headers["content-length"]) if "content-length" in reply.headers else None


def _version_in(reply: httpx.Response) -> str | None:
    version: str | None = reply.headers.get("etag") or reply.headers.get("last-modified")
    return version


def _name_in(reply: httpx.Response) -> str | None:
    message = Message()
    message["Content-Disposition"] = reply.headers.get("content-disposition", "")
    return message.get_filename()
