"""Files as replies, streamed in constant memory."""

import io
import mimetypes
import re
import zipfile
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any
from urllib.parse import quote

from fastapi import HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from cropline.files import File, set_checksum
from cropline.formats.exports import Export
from cropline.prefetching import in_memory_if_small, prefetch
from cropline.store.objects import require_all
from cropline_api.disconnects import unless_abandoned
from cropline_api.replies import unchanged, validators
from cropline_api.state import service_of

CHUNK = 2**20
TYPES = {
    "csv": "text/csv",
    "json": "application/json",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "graphml": "application/graphml+xml",
    "geojson": "application/geo+json",
}
# A Content-Security-Policy under which a browser runs nothing and fetches nothing for a file.
INERT = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
ONE_RANGE = re.compile(r"bytes=\s*(?:([0-9]{1,30})-([0-9]{0,30})|-([0-9]{1,30}))", re.IGNORECASE)


def file_headers(name: str, identity: str, inline: bool = False) -> dict[str, str]:
    """A download's headers. `identity` is any text that changes when the content does."""
    return validators(identity.encode()) | {
        "Content-Disposition": _disposition("inline" if inline else "attachment", name),
        "Content-Security-Policy": INERT,
    }


def renamed(response: Response, stem: str) -> Response:
    """The download under another name, with the extensions that it had."""
    disposition, _, named = response.headers["Content-Disposition"].partition(";")
    extensions = named.strip('"').partition(".")[2]
    stem = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "-", stem).strip(". ")
    response.headers["Content-Disposition"] = _disposition(disposition, f"{stem}.{extensions}")
    return response


def _disposition(kind: str, name: str) -> str:
    encoded = quote(name.rpartition("/")[2], safe="")
    return (
        f"{kind}; filename*=UTF-8''{encoded}" if "%" in encoded else f'{kind}; filename="{encoded}"'
    )


def media_type(name: str) -> str:
    known = TYPES.get(name.rpartition(".")[2].lower()) or mimetypes.guess_type(f"/{name}")[0]
    return known or "application/octet-stream"


async def send_file(
    request: Request, file: File, inline: bool = False, name: str | None = None
) -> Response:
    name = name or file.name
    headers = file_headers(name, file.sha256, inline) | {"Accept-Ranges": "bytes"}
    if cached := unchanged(request, headers):
        return cached
    wanted = _wanted_range(request, file.size, headers["ETag"])
    if wanted is None:
        wanted = range(file.size)
    else:
        headers["Content-Range"] = f"bytes {wanted.start}-{wanted.stop - 1}/{file.size}"
    headers["Content-Length"] = str(len(wanted))
    return await _stream(request, _chunks(file, wanted), headers, name)


async def send_zip(request: Request, name: str, files: Sequence[File]) -> Response:
    headers = file_headers(f"{name}.zip", set_checksum(files))
    return unchanged(request, headers) or await _stream(
        request, _zipped(files), headers, f"{name}.zip"
    )


async def send_table(request: Request, export: Export, stem: str) -> Response:
    name = f"{stem}.brapi.json" if export.format == "brapi" else f"{stem}.{export.format}"
    if export.is_as_stored:
        return await send_file(request, export.table, name=name)
    headers = file_headers(name, export.identity)
    if cached := unchanged(request, headers):
        return cached
    async with AsyncExitStack() as held:
        coming = await held.enter_async_context(service_of(request).conversions.of(export, name))
        file = await unless_abandoned(request, coming)
        headers["Content-Length"] = str(file.size)
        return await _stream(request, _chunks(file, range(file.size)), headers, name, held)


def _wanted_range(request: Request, size: int, tag: str) -> range | None:
    """None for the whole file, which is also the answer to several ranges or a malformed one."""
    found = ONE_RANGE.fullmatch(request.headers.get("range", ""))
    if not found or request.headers.get("if-range", tag) != tag:
        return None
    first, last, from_the_end = found.groups()
    if last and int(last) < int(first):
        return None
    if from_the_end:
        wanted = range(max(size - int(from_the_end), 0), size)
    else:
        wanted = range(int(first), min(int(last) + 1, size) if last else size)
    if not wanted:
        detail = f"The range lies outside the file, which has {size:,} bytes."
        raise HTTPException(416, detail, {"Content-Range": f"bytes */{size}"})
    return wanted


class _StreamedReply(StreamingResponse):
    """A streamed reply that closes `held` as soon as it ends, however that happens."""

    held: AsyncExitStack

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self.held:
            await super().__call__(scope, receive, send)


async def _stream(
    request: Request,
    pieces: Iterator[bytes],
    headers: dict[str, str],
    name: str,
    held: AsyncExitStack | None = None,
) -> Response:
    """Send the pieces: at once if they are short, or else streamed, taking over what is `held`."""
    service, status = service_of(request), 206 if "Content-Range" in headers else 200
    # Reading begins before the status is sent, so that an outage is still a 503.
    start = await service.in_thread(_read_start, pieces)
    if len(start) <= CHUNK:
        return Response(start, status, headers, media_type(name))

    async def content(piece: bytes | None) -> AsyncIterator[bytes]:
        while piece is not None:
            yield piece
            piece = await service.in_thread(lambda: next(pieces, None))

    held = held or AsyncExitStack()
    held.enter_context(service.quotas.transfer(request.scope["caller"]))
    reply = _StreamedReply(content(start), status, headers, media_type(name))
    reply.held = held.pop_all()
    return reply


def _read_start(pieces: Iterator[bytes]) -> bytes:
    start = b""
    while len(start) <= CHUNK and (piece := next(pieces, None)) is not None:
        start += piece
    return start


def _chunks(file: File, wanted: range) -> Iterator[bytes]:
    # A request to S3 takes as long as some megabytes do.
    step = CHUNK if file.local_path() else 2 * CHUNK
    for start in wanted[::step]:
        yield bytes(file.read_range(start, min(start + step, wanted.stop)))


class _Sink(io.RawIOBase):
    """Collects what is written. It cannot seek, which makes zipfile write in one pass."""

    def __init__(self) -> None:
        self.pending = bytearray()

    def write(self, content: Any) -> int:
        self.pending += content
        return len(content)


def _zipped(files: Sequence[File]) -> Iterator[bytes]:
    require_all(files)  # once the reply has begun, a lost file could only cut it off
    sink = _Sink()
    # Images are compressed already.
    with zipfile.ZipFile(sink, "w") as archive:
        for file in prefetch(partial(in_memory_if_small, largest=CHUNK), files):
            member = zipfile.ZipInfo(file.name)
            member.file_size = file.size
            with archive.open(member, "w") as packed:
                for chunk in _chunks(file, range(file.size)):
                    packed.write(chunk)
                    if len(sink.pending) >= CHUNK:
                        yield bytes(sink.pending)
                        sink.pending.clear()
    yield bytes(sink.pending)
