"""Resumable uploads, by tus 1.0 with its extensions for creation, termination and expiry."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from sqlalchemy import Connection
from starlette.requests import ClientDisconnect

from cropline.errors import BadInput, Conflict, NotFound, Outage, TooLarge
from cropline.jobs.documents import timestamp
from cropline.limits import check_limit, limits
from cropline.store import resumable, uploads
from cropline.store.database import Record
from cropline.store.object_writer import Destination
from cropline_api import assembly, bodies, tus
from cropline_api.auth import Authenticated
from cropline_api.disconnects import unless_abandoned
from cropline_api.error_handlers import problem_response
from cropline_api.replies import json_reply, wait_seconds
from cropline_api.schemas import BINARY, PREFER, PROBLEMS, ResumableUpload, header
from cropline_api.state import Service, base_url, service_of

router = APIRouter(prefix="/uploads", tags=["Resumable uploads"], responses=PROBLEMS)

SEGMENT_BYTES = 64 * 2**20  # the most that is lost if the API is killed
VERSION = header("Tus-Resumable", f"`{tus.VERSION}`.")
CREATION = [
    VERSION,
    header("Upload-Length", "The file's size in bytes."),
    header("Upload-Metadata", "`filename`, and `collection`, `image_set` or table options."),
]
APPENDING = {
    "parameters": [VERSION, header("Upload-Offset", "The bytes that the upload has so far.")],
    "requestBody": {"content": {tus.CONTENT_TYPE: {"schema": BINARY}}},
}


@router.options("", status_code=204)
async def describe_tus() -> Response:
    """The version, extensions and largest size, as headers. No key is needed."""
    headers = {"Tus-Resumable": tus.VERSION, "Tus-Version": tus.VERSION}
    headers |= {"Tus-Extension": tus.EXTENSIONS, "Tus-Max-Size": f"{limits().max_upload_bytes:d}"}
    return Response(None, 204, headers)


@router.post(
    "", status_code=201, response_model=ResumableUpload, openapi_extra={"parameters": CREATION}
)
@router.post("/", include_in_schema=False)
async def begin_upload(request: Request, caller: Authenticated) -> Response:
    """Announce one file. It becomes a dataset or a new image set of this id, or joins a set."""
    tus.require_version(request)
    length, text = tus.number_in(request, "Upload-Length"), request.headers.get("upload-metadata")
    metadata = tus.read_metadata(text or "")
    _check_length(metadata, length)
    service = service_of(request)

    def create(connection: Connection) -> Record:
        if metadata.image_set:
            uploads.require_free_name(
                connection, caller.tenant_id, metadata.image_set, metadata.name, length
            )
        row = {"name": metadata.name, "collection": metadata.collection, "metadata": text}
        row |= {"target": metadata.image_set}
        return resumable.create(
            connection, caller.tenant_id, _lifetime(service), length=length, **row
        )

    upload = await service.write(create)
    location = {"Location": f"{base_url(request)}/uploads/{upload.id}"}
    return json_reply(_document(request, upload), 201, tus.progress_headers(upload) | location)


@router.get("", response_model=dict[str, list[ResumableUpload]])
async def list_unfinished_uploads(request: Request, caller: Authenticated) -> Response:
    """The newest thousand. They count towards the storage quota."""
    rows = await service_of(request).read(resumable.unfinished, caller.tenant_id)
    return json_reply({"uploads": [_document(request, upload) for upload in rows]})


@router.head("/{upload_id}", response_class=Response, openapi_extra={"parameters": [VERSION]})
async def get_offset(request: Request, caller: Authenticated, upload_id: str) -> Response:
    """`Upload-Offset` says where to go on."""
    tus.require_version(request)
    upload = await service_of(request).read(resumable.get, caller.tenant_id, upload_id)
    headers = {"Upload-Length": str(upload.length), "Upload-Metadata": upload.metadata}
    # A client would take a full offset for success.
    status = 410 if upload.status == "failed" else 200
    return Response(None, status, tus.progress_headers(upload) | headers)


@router.get("/{upload_id}", response_model=ResumableUpload, openapi_extra={"parameters": [PREFER]})
async def get_upload(request: Request, caller: Authenticated, upload_id: str) -> Response:
    """How far it is, and what became of it."""
    upload = await service_of(request).read(resumable.get, caller.tenant_id, upload_id)
    upload = await _wait_for_reading(request, upload, wait_seconds(request))
    return json_reply(_document(request, upload), 200, tus.progress_headers(upload))


@router.patch("/{upload_id}", status_code=204, openapi_extra=APPENDING)
async def append_to_upload(request: Request, caller: Authenticated, upload_id: str) -> Response:
    """Whatever arrives is kept. The last request is answered once the file has been checked."""
    tus.require_version(request)
    if request.headers.get("content-type") != tus.CONTENT_TYPE:
        raise HTTPException(415, f"Send the bytes with 'Content-Type: {tus.CONTENT_TYPE}'.")
    service, offset = service_of(request), tus.number_in(request, "Upload-Offset")
    upload = await service.read(resumable.get, caller.tenant_id, upload_id)
    resumable.require_offset(upload, offset)
    _check_end(upload, offset + int(request.headers.get("content-length", 0)))
    with service.quotas.transfer(caller):
        upload = await _append(request, upload)
    if upload.status == "reading":
        await assembly.assemble(service, upload.id)
        upload = await _wait_for_reading(request, upload, math.inf)
    if upload.status == "failed":
        return problem_response(upload.problem, {"Tus-Resumable": tus.VERSION})
    return Response(None, 204, tus.progress_headers(upload))


@router.delete("/{upload_id}", status_code=204, openapi_extra={"parameters": [VERSION]})
async def end_upload(request: Request, caller: Authenticated, upload_id: str) -> Response:
    """Give it up. A dataset or image that it has become stays."""
    tus.require_version(request)

    def remove(connection: Connection) -> None:
        upload = resumable.get(connection, caller.tenant_id, upload_id, lock=True)
        resumable.remove(connection, upload)

    await service_of(request).write(remove)
    return Response(None, 204, {"Tus-Resumable": tus.VERSION})


@router.post("/{upload_id}", include_in_schema=False)
async def override_method(request: Request, caller: Authenticated, upload_id: str) -> Response:
    """The protocol's way for clients that cannot send every method."""
    routes = {"HEAD": get_offset, "PATCH": append_to_upload, "DELETE": end_upload}
    if not (route := routes.get(request.headers.get("x-http-method-override", "").upper())):
        raise HTTPException(405)
    return await route(request, caller, upload_id)


async def _append(request: Request, upload: Record) -> Record:
    """Store the request's body in segments, and return the upload as it then is."""
    service, body = service_of(request), bodies.chunks_within(request, "max_upload_bytes")
    storage, stalled = service.backend.storage, list[HTTPException]()

    async def next_chunk() -> bytes:
        """Empty at the end, also if the request has broken off: what came before is kept."""
        try:
            return await anext(body, b"")
        except HTTPException as timeout:
            stalled.append(timeout)
        except ClientDisconnect:
            pass
        return b""

    async def segment_from(chunk: bytes, before: Record) -> AsyncIterator[bytes]:
        size = 0
        while chunk:
            size += len(chunk)
            _check_end(before, before.received + size)
            yield chunk
            chunk = await next_chunk() if size < SEGMENT_BYTES else b""

    while first := await next_chunk():
        key = Destination(storage, upload.tenant_id, "scratch", upload.id).new_key()
        name = resumable.segment_name(upload)
        segment = await storage.put_stream(key, name, segment_from(first, upload))
        try:
            upload = await service.write(resumable.add_segment, upload, segment, _lifetime(service))
        except (Conflict, NotFound, TooLarge):
            await service.in_thread(storage.delete, [key])
            raise
    if stalled:
        raise stalled[0]
    return upload


async def _wait_for_reading(request: Request, upload: Record, seconds: float) -> Record:
    """The upload once its file has been checked, or as it is after `seconds`."""
    service, began = service_of(request), time.monotonic()
    while upload.status == "reading" and (waited := time.monotonic() - began) < seconds:
        await unless_abandoned(request, asyncio.sleep(min(0.01 + waited / 20, 0.5)))
        with suppress(Outage):
            upload = await service.read(resumable.get, upload.tenant_id, upload.id)
        if service.watcher.closing and upload.status == "reading":
            raise Outage("The file has arrived, and will be checked by another API process.")
    return upload


def _check_length(metadata: tus.Metadata, length: int) -> None:
    if not length:
        raise BadInput(f"'{metadata.name}' is empty. Check that the file was saved.")
    check_limit("max_upload_bytes", length, f"Bytes in '{metadata.name}'")
    if metadata.collection == "datasets":
        check_limit("max_dataset_bytes", length, f"Bytes in the dataset '{metadata.name}'")


def _check_end(upload: Record, end: int) -> None:
    if end > upload.length:
        raise TooLarge(f"That is more than the {upload.length:,} bytes of Upload-Length.")


def _lifetime(service: Service) -> float:
    return service.backend.settings.resumable_hours * 3600


def _document(request: Request, upload: Record) -> dict[str, Any]:
    base = base_url(request)
    document = {
        "id": upload.id,
        "name": upload.name,
        "status": upload.status,
        "size": upload.length,
        "received": upload.received,
        "expires": timestamp(upload.expires),
        "warnings": upload.warnings or [],
        "links": [{"href": f"{base}/uploads/{upload.id}", "rel": "self"}],
    }
    if upload.status == "done":
        document["upload"] = made = upload.target or upload.id
        document["links"].append({"href": f"{base}/{upload.collection}/{made}", "rel": "upload"})
    if upload.problem:
        document["problem"] = upload.problem
    return document
