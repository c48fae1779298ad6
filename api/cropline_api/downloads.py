"""Files as replies, streamed in constant memory."""

import asyncio
import io
import mimetypes
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from cropline.fetching import ahead, at_hand
from cropline.files import File, chunks_of, set_checksum
from cropline_api.replies import unchanged, validators

CHUNK = 2**20
TYPES = {
    "csv": "text/csv",
    "json": "application/json",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "graphml": "application/graphml+xml",
    "geojson": "application/geo+json",
}
# Whatever a file holds, a browser that opens it runs nothing and fetches nothing.
INERT = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def file_headers(name: str, identity: str, inline: bool = False) -> dict[str, str]:
    """`identity` is any text that changes when the content does."""
    encoded = quote(name.rpartition("/")[2], safe="")
    disposition = "inline" if inline else "attachment"
    named = f"filename*=UTF-8''{encoded}" if "%" in encoded else f'filename="{encoded}"'
    return validators(identity.encode()) | {
        "Content-Disposition": f"{disposition}; {named}",
        "Content-Security-Policy": INERT,
    }


def media_type(name: str) -> str:
    known = TYPES.get(name.rpartition(".")[2].lower()) or mimetypes.guess_type(f"/{name}")[0]
    return known or "application/octet-stream"


async def send_file(request: Request, file: File, inline: bool = False) -> Response:
    headers = file_headers(file.name, file.sha256, inline)
    if cached := unchanged(request, headers):
        return cached
    return await stream(chunks(file), headers | {"Content-Length": str(file.size)}, file.name)


async def send_zip(request: Request, name: str, files: Sequence[File]) -> Response:
    headers = file_headers(f"{name}.zip", set_checksum(files))
    return unchanged(request, headers) or await stream(_zipped(files), headers, f"{name}.zip")


async def stream(pieces: Iterator[bytes], headers: dict[str, str], name: str) -> Response:
    def begin() -> bytes:
        start = b""
        while len(start) <= CHUNK and (piece := next(pieces, None)) is not None:
            start += piece
        return start

    # Reading begins before the status is sent, so that an outage is still a 503.
    start = await asyncio.to_thread(begin)
    if len(start) <= CHUNK:
        return Response(start, 200, headers, media_type(name))
    return StreamingResponse(chain([start], pieces), 200, headers, media_type(name))


def chunks(file: File) -> Iterator[bytes]:
    yield from chunks_of(file.open(), CHUNK)


class _Sink(io.RawIOBase):
    """Cannot seek, which makes zipfile write in one pass."""

    def __init__(self) -> None:
        self.pending = bytearray()

    def write(self, content: Any) -> int:
        self.pending += content
        return len(content)


def _zipped(files: Sequence[File]) -> Iterator[bytes]:
    sink = _Sink()
    # Images are compressed already.
    with zipfile.ZipFile(sink, "w") as archive:
        for file in ahead(partial(at_hand, largest=CHUNK), files):
            member = zipfile.ZipInfo(file.name)
            member.file_size = file.size
            with archive.open(member, "w") as packed:
                for chunk in chunks(file):
                    packed.write(chunk)
                    if len(sink.pending) >= CHUNK:
                        yield bytes(sink.pending)
                        sink.pending.clear()
    yield bytes(sink.pending)
