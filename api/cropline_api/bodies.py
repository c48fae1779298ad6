"""Request bodies, read as they arrive and within their limits."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from fastapi import HTTPException, Request
from multipart import MultipartError, MultipartSegment, PushMultipartParser, parse_options_header
from pydantic_core import from_json

from cropline.errors import BadInput, Outage
from cropline.formats.image_sets import relative_name
from cropline.limits import check_limit, limits
from cropline.store.incoming_upload import IncomingUpload
from cropline_api.state import service_of

# From the multipart parser: a part's headers, then chunks of its content, then None at its end.
Event: TypeAlias = MultipartSegment | bytes | None

SMALL_BODY_BYTES = 64_000
PART_OVERHEAD_BYTES = 40  # so that a great many empty parts also reach the limit


@dataclass
class Form:
    """A multipart body by the names of its parts: their texts, and their files."""

    texts: dict[str, list[str]] = field(default_factory=dict)
    incoming_uploads: dict[str, IncomingUpload] = field(default_factory=dict)

    async def abandon(self, request: Request) -> None:
        with suppress(Outage):  # then they are collected later, as orphans
            for incoming in self.incoming_uploads.values():
                await service_of(request).in_thread(incoming.abandon)


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def read_body(request: Request) -> bytes:
    with nullcontext() if _is_small(request) else _transfer(request):
        return b"".join([chunk async for chunk in chunks_within(request, "max_json_bytes")])


async def read_json(request: Request) -> Any:
    body = await read_body(request)
    try:
        return from_json(body or b"{}", allow_inf_nan=False)
    except ValueError as error:
        raise HTTPException(400, f"The body is not valid JSON: {error}.") from None


def check_declared_size(request: Request, datasets: int) -> None:
    """Refuse early a form whose Content-Length is too large for so many datasets."""
    files = int(request.headers.get("content-length", 0)) - limits().max_json_bytes
    check_limit("max_dataset_bytes", files / max(datasets, 1), "Bytes in one file, at the least")


@asynccontextmanager
async def read_form(
    request: Request, upload_for: Callable[[str], IncomingUpload | None]
) -> AsyncIterator[Form]:
    """Stream file parts to the object store, and remove them if the request is refused.

    `upload_for` takes a part's name, and gives None where a file is only a parameter's text.
    """
    if not is_multipart(request):
        raise HTTPException(415, "Send the file as multipart/form-data: curl -F file=@FILE.")
    form = Form()
    try:
        with _transfer(request):
            await _fill(form, request, upload_for)
    except BaseException:
        await form.abandon(request)
        raise
    try:
        yield form
    except Outage:
        raise  # a commit may have gone through unseen, and then its rows need these objects
    except Exception:
        await form.abandon(request)
        raise


async def _fill(
    form: Form,
    request: Request,
    upload_for: Callable[[str], IncomingUpload | None],
) -> None:
    events, text_bytes = _events(request), 0
    async for part in events:
        assert isinstance(part, MultipartSegment)
        name = part.name or ""
        if part.filename and (incoming := form.incoming_uploads.get(name) or upload_for(name)):
            form.incoming_uploads[name] = incoming
            await _store(incoming, relative_name(part.filename), events)
            continue
        text = b""
        text_bytes += len(name) + PART_OVERHEAD_BYTES
        async for chunk in _content(events):
            text += chunk
            text_bytes += len(chunk)
            check_limit("max_json_bytes", text_bytes, "Bytes of parameters")
        check_limit("max_json_bytes", text_bytes, "Bytes of parameters")
        if text or part.filename is None:  # a browser sends a file field left empty, too
            try:
                form.texts.setdefault(name, []).append(text.decode())
            except UnicodeDecodeError:
                cure = f"To send a file, give it a name: curl -F {name}=@FILE."
                raise BadInput(f"The part '{name}' is not UTF-8 text. {cure}") from None


async def _store(incoming: IncomingUpload, name: str, events: AsyncIterator[Event]) -> None:
    limit = "max_upload_bytes" if incoming.kind == "images" else "max_dataset_bytes"

    async def chunks() -> AsyncIterator[bytes]:
        size = 0
        async for chunk in _content(events):
            size += len(chunk)
            check_limit(limit, size, f"Bytes in '{name}' so far")
            yield chunk

    await incoming.expect(name).add_stream(name, chunks())


async def _content(events: AsyncIterator[Event]) -> AsyncIterator[bytes]:
    while isinstance(chunk := await anext(events), bytes | bytearray):
        yield bytes(chunk)


async def _events(request: Request) -> AsyncIterator[Event]:
    boundary = parse_options_header(request.headers["content-type"])[1].get("boundary", "")
    try:
        with PushMultipartParser(boundary) as parser:
            async for chunk in chunks_within(request, "max_upload_bytes"):
                for event in parser.parse(chunk):
                    yield event
    except MultipartError as error:
        raise HTTPException(400, f"The multipart body is malformed: {error}.") from None


async def chunks_within(request: Request, limit: str) -> AsyncIterator[bytes]:
    """The body's chunks, within the limit of this name, and with a timeout for each."""
    check_limit(limit, int(request.headers.get("content-length", 0)), "Bytes in the request")
    seconds, chunks = service_of(request).backend.settings.idle_seconds, request.stream()
    size = 0
    while True:
        try:
            async with asyncio.timeout(seconds):
                chunk = await anext(chunks, b"")
        except TimeoutError:
            detail = f"No more of the request came for {seconds:g} seconds."
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        if not chunk:
            return
        size += len(chunk)
        check_limit(limit, size, "Bytes in the request so far")
        yield chunk


def _transfer(request: Request) -> AbstractContextManager[None]:
    """Count the request among its tenant's open transfers."""
    if caller := request.scope.get("caller"):
        return service_of(request).quotas.transfer(caller)
    if not _is_small(request):  # no tenant's limit would bound such requests
        raise HTTPException(413, "That is too long for a request without a key.")
    return nullcontext()


def _is_small(request: Request) -> bool:
    declared = int(request.headers.get("content-length", 0))
    return declared <= SMALL_BODY_BYTES and "transfer-encoding" not in request.headers
