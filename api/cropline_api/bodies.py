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
from cropline.store.intake import Intake
from cropline_api.state import service_of

Event: TypeAlias = MultipartSegment | bytes | None

SMALL_BODY_BYTES = 64_000


@dataclass
class Form:
    texts: dict[str, list[str]] = field(default_factory=dict)
    intakes: dict[str, Intake] = field(default_factory=dict)

    async def abandon(self, request: Request) -> None:
        with suppress(Outage):  # then they are collected later, as orphans
            for intake in self.intakes.values():
                await service_of(request).in_thread(intake.abandon)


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
    """Refuse, before it is sent, a form too large to be parameters and so many datasets."""
    files = int(request.headers.get("content-length", 0)) - limits().max_json_bytes
    check_limit("max_dataset_bytes", files / max(datasets, 1), "Bytes in one file, at the least")


@asynccontextmanager
async def read_form(
    request: Request, intake_for: Callable[[str], Intake | None]
) -> AsyncIterator[Form]:
    """Stream file parts to the object store, and remove them if the request is refused.

    `intake_for` takes a part's name, and gives None where a file is only a parameter's text.
    """
    if not is_multipart(request):
        raise HTTPException(415, "Send the file as multipart/form-data: curl -F file=@FILE.")
    form = Form()
    try:
        with _transfer(request):
            await _fill(form, request, intake_for)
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
    intake_for: Callable[[str], Intake | None],
) -> None:
    events, text_bytes = _events(request), 0
    async for part in events:
        assert isinstance(part, MultipartSegment)
        name = part.name or ""
        intake = part.filename and (form.intakes.get(name) or intake_for(name))
        if part.filename and intake:
            form.intakes[name] = intake
            await _store(intake, relative_name(part.filename), events)
            continue
        text, text_bytes = b"", text_bytes + len(name) + 40
        async for chunk in _content(events):
            text, text_bytes = text + chunk, text_bytes + len(chunk)
            check_limit("max_json_bytes", text_bytes, "Bytes of parameters")
        check_limit("max_json_bytes", text_bytes, "Bytes of parameters")
        if text or part.filename is None:  # a browser sends a file field left empty, too
            try:
                form.texts.setdefault(name, []).append(text.decode())
            except UnicodeDecodeError:
                cure = f"To send a file, give it a name: curl -F {name}=@FILE."
                raise BadInput(f"The part '{name}' is not UTF-8 text. {cure}") from None


async def _store(intake: Intake, name: str, events: AsyncIterator[Event]) -> None:
    limit = "max_upload_bytes" if intake.kind == "images" else "max_dataset_bytes"

    async def chunks() -> AsyncIterator[bytes]:
        size = 0
        async for chunk in _content(events):
            size += len(chunk)
            check_limit(limit, size, f"Bytes in '{name}' so far")
            yield chunk

    await intake.expect(name).add_stream(name, chunks())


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
    if caller := request.scope.get("caller"):
        return service_of(request).quotas.transfer(caller)
    if not _is_small(request):  # nobody's share would bound it
        raise HTTPException(413, "That is too long for a request without a key.")
    return nullcontext()


def _is_small(request: Request) -> bool:
    declared = int(request.headers.get("content-length", 0))
    return declared <= SMALL_BODY_BYTES and "transfer-encoding" not in request.headers
