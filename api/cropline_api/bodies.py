"""Request bodies, read as they arrive and within their limits."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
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


@dataclass
class Form:
    texts: dict[str, list[str]] = field(default_factory=dict)
    intakes: dict[str, Intake] = field(default_factory=dict)

    async def abandon(self, request: Request) -> None:
        with suppress(Outage):  # then they are collected later, as orphans
            for intake in self.intakes.values():
                await service_of(request).heavy(intake.abandon)


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


async def read_json(request: Request) -> Any:
    body = b"".join([chunk async for chunk in _within(request, "max_json_bytes")])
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
    size = 0
    broke: Exception | None = None

    async def chunks() -> AsyncIterator[bytes]:
        nonlocal size, broke
        try:
            async for chunk in _content(events):
                size += len(chunk)
                check_limit(limit, size, f"Bytes in '{name}' so far")
                yield chunk
        except Exception as error:
            broke = error
            raise

    try:
        await intake.expect(name).add_stream(name, chunks())
    except Exception:
        if broke:  # the store's client may have wrapped the sender's failure
            raise broke from None
        raise


async def _content(events: AsyncIterator[Event]) -> AsyncIterator[bytes]:
    while isinstance(chunk := await anext(events), bytes | bytearray):
        yield bytes(chunk)


async def _events(request: Request) -> AsyncIterator[Event]:
    boundary = parse_options_header(request.headers["content-type"])[1].get("boundary", "")
    try:
        with PushMultipartParser(boundary) as parser:
            async for chunk in _within(request, "max_upload_bytes"):
                for event in parser.parse(chunk) if chunk else ():
                    yield event
    except MultipartError as error:
        raise HTTPException(400, f"The multipart body is malformed: {error}.") from None


async def _within(request: Request, limit: str) -> AsyncIterator[bytes]:
    check_limit(limit, int(request.headers.get("content-length", 0)), "Bytes in the request")
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        check_limit(limit, size, "Bytes in the request so far")
        yield chunk
