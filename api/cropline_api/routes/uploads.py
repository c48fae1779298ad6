"""Datasets and image sets."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Connection

from cropline.errors import BadInput, NotFound
from cropline.formats.exports import Export
from cropline.formats.tables.writing import TableFormat
from cropline.jobs.documents import timestamp
from cropline.store import catalogue, uploads
from cropline.store.catalogue import ORIGINAL
from cropline.store.database import Record
from cropline.store.incoming_upload import IncomingUpload
from cropline.store.schema import files
from cropline_api import bodies, downloads
from cropline_api.auth import Authenticated
from cropline_api.disconnects import unless_abandoned
from cropline_api.inspections import inspect_upload
from cropline_api.job_requests import new_title
from cropline_api.replies import json_reply, page_links, polled_reply
from cropline_api.routes.results import Rows
from cropline_api.schemas import (
    ANY_FILE,
    BINARY,
    PROBLEMS,
    RENAMING,
    DatasetList,
    ImageSetList,
    Upload,
)
from cropline_api.state import base_url, service_of
from cropline_api.table_options import OPTIONS, table_options

datasets = APIRouter(prefix="/datasets", tags=["Datasets"], responses=PROBLEMS)
images = APIRouter(prefix="/images", tags=["Images"], responses=PROBLEMS)

Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[str | None, Query(description="From the `next` link.")]


def _form(**parts: Any) -> dict[str, Any]:
    schema = {"type": "object", "properties": parts, "required": ["file"]}
    return {
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}
    }


MANY_FILES = _form(file={"type": "array", "items": BINARY})


@datasets.post(
    "", status_code=201, response_model=Upload, openapi_extra=_form(file=BINARY, **OPTIONS)
)
async def upload_dataset(request: Request, caller: Authenticated) -> Response:
    """A table (CSV, TSV, XLSX, Parquet or JSON), plot boundaries, or a model."""
    bodies.check_declared_size(request, 1)
    storage = service_of(request).backend.storage
    return await receive(request, IncomingUpload(storage, caller.tenant_id, None))


@images.post("", status_code=201, response_model=Upload, openapi_extra=MANY_FILES)
async def upload_images(request: Request, caller: Authenticated) -> Response:
    """Make an image set of PNG, JPEG and TIFF files, or ZIPs of them."""
    storage = service_of(request).backend.storage
    return await receive(request, IncomingUpload(storage, caller.tenant_id, "images"))


@images.post("/{upload_id}/files", status_code=201, response_model=Upload, openapi_extra=MANY_FILES)
async def add_images(request: Request, caller: Authenticated, upload_id: str) -> Response:
    """Add to a set. Jobs submitted before do not see the new files; a repeat changes nothing."""
    service = service_of(request)
    await service.read(uploads.get, caller.tenant_id, upload_id, "images")
    incoming = IncomingUpload(service.backend.storage, caller.tenant_id, "images", id=upload_id)
    return await receive(request, incoming, extends=True)


@datasets.get("", response_model=DatasetList)
async def list_datasets(
    request: Request, caller: Authenticated, limit: Limit = 100, cursor: Cursor = None
) -> Response:
    """Newest first."""
    return await _list(request, caller.tenant_id, "datasets", cursor, limit)


@images.get("", response_model=ImageSetList)
async def list_image_sets(
    request: Request, caller: Authenticated, limit: Limit = 100, cursor: Cursor = None
) -> Response:
    """Newest first."""
    return await _list(request, caller.tenant_id, "images", cursor, limit)


@datasets.get("/{upload_id}", response_model=Upload)
async def get_dataset(request: Request, caller: Authenticated, upload_id: str) -> Response:
    """How the file was read: for a table, its rows and typed columns."""
    upload, entries = await _find(
        request, caller.tenant_id, upload_id, "datasets", catalogue.of(upload_id, ORIGINAL)
    )
    return polled_reply(request, _described(request, upload, entries))


@images.get("/{upload_id}", response_model=Upload)
async def get_image_set(request: Request, caller: Authenticated, upload_id: str) -> Response:
    """The set, with the name, size and checksum of each file."""
    upload, entries = await _find(
        request, caller.tenant_id, upload_id, "images", catalogue.of(upload_id)
    )
    return polled_reply(request, _described(request, upload, entries))


@datasets.get("/{upload_id}/content", responses=ANY_FILE, response_class=Response)
async def download_dataset(
    request: Request,
    caller: Authenticated,
    upload_id: str,
    f: Annotated[TableFormat | None, Query(description="A table as it was understood.")] = None,
    limit: Rows = None,
    offset: Rows = None,
) -> Response:
    """The file as it was sent."""
    upload, (original, *parsed) = await _find(
        request, caller.tenant_id, upload_id, "datasets", catalogue.of(upload_id)
    )
    if not f:
        return await downloads.send_file(request, original.file)
    if not parsed or not original.info:
        raise BadInput(f"'{upload.name}' is not a table, so it comes only as it was sent.")
    shape = original.info["rows"], len(original.info["columns"])
    export = Export(parsed[0].file, *shape, f, offset or 0, limit)
    return await downloads.send_table(request, export, "table")


@images.get("/{upload_id}/content", responses=ANY_FILE, response_class=Response)
async def download_image_set(request: Request, caller: Authenticated, upload_id: str) -> Response:
    """All the files, as a ZIP."""
    _, entries = await _find(
        request, caller.tenant_id, upload_id, "images", catalogue.of(upload_id)
    )
    return await downloads.send_zip(request, "images", [entry.file for entry in entries])


@images.get("/{upload_id}/files/{name:path}", responses=ANY_FILE, response_class=Response)
async def download_image(
    request: Request, caller: Authenticated, upload_id: str, name: str
) -> Response:
    """One file, by its relative path."""
    query = catalogue.of(upload_id, ORIGINAL).where(files.c.name == name)
    _, entries = await _find(request, caller.tenant_id, upload_id, "images", query)
    if not entries:
        raise NotFound(f"The set has no file '{name}'. GET /images/{upload_id} lists its files.")
    return await downloads.send_file(request, entries[0].file)


@datasets.patch("/{upload_id}", response_model=Upload, openapi_extra=RENAMING)
async def rename_dataset(request: Request, caller: Authenticated, upload_id: str) -> Response:
    """Give it another title. Its file keeps its name."""
    return await _rename(request, caller.tenant_id, upload_id, "datasets")


@images.patch("/{upload_id}", response_model=Upload, openapi_extra=RENAMING)
async def rename_image_set(request: Request, caller: Authenticated, upload_id: str) -> Response:
    """Give it another title. Its files keep their names."""
    return await _rename(request, caller.tenant_id, upload_id, "images")


@datasets.delete("/{upload_id}", status_code=204)
async def delete_dataset(request: Request, caller: Authenticated, upload_id: str) -> None:
    """A 409 while an unfinished job needs it."""
    await service_of(request).write(
        uploads.remove_readings, caller.tenant_id, upload_id, "datasets"
    )


@images.delete("/{upload_id}", status_code=204)
async def delete_image_set(request: Request, caller: Authenticated, upload_id: str) -> None:
    """A 409 while an unfinished job needs it."""
    await service_of(request).write(uploads.remove_readings, caller.tenant_id, upload_id, "images")


async def receive(request: Request, incoming: IncomingUpload, extends: bool = False) -> Response:
    """Read, check and record the request's files. With `extends`, they join an image set."""

    def upload_for(name: str) -> IncomingUpload:
        if name != "file":
            raise BadInput(
                f"The file's part is called '{name}'; call it 'file': curl -F file=@FILE."
            )
        return incoming

    service = service_of(request)
    async with bodies.read_form(request, upload_for) as form:
        if not form.incoming_uploads:
            raise BadInput(
                "No part 'file' holds a file. With curl, put @ before it: -F file=@FILE."
            )
        await unless_abandoned(
            request, inspect_upload(service, incoming, table_options(form.texts))
        )
        if extends:
            await service.in_thread(uploads.restore_lost_files, service.backend.database, incoming)
        upload = await service.write(uploads.extend if extends else uploads.create, incoming)
    if extends:
        await service.in_thread(uploads.delete_duplicates, service.backend.database, incoming)
    document = _described(request, upload, incoming.entries)
    document["warnings"] += incoming.warnings
    return json_reply(document, 201, {"Location": document["links"][0]["href"]})


async def _rename(
    request: Request, tenant_id: str, upload_id: str, collection: uploads.Collection
) -> Response:
    service = service_of(request)
    await service.read(uploads.get, tenant_id, upload_id, collection)
    upload = await service.write(uploads.rename, tenant_id, upload_id, await new_title(request))
    return json_reply(_brief(request, upload))


async def _list(
    request: Request, tenant_id: str, collection: uploads.Collection, cursor: str | None, limit: int
) -> Response:
    rows = await service_of(request).read(uploads.page, tenant_id, collection, cursor, limit + 1)
    links = page_links(request, rows[limit - 1].id if len(rows) > limit else None)
    return polled_reply(
        request, {collection: [_brief(request, row) for row in rows[:limit]], "links": links}
    )


async def _find(
    request: Request, tenant_id: str, upload_id: str, collection: uploads.Collection, query: Any
) -> tuple[Record, list[catalogue.CatalogueEntry]]:
    service = service_of(request)

    def read(connection: Connection) -> tuple[Record, list[catalogue.CatalogueEntry]]:
        # Files first: if the upload is still there afterwards, they were all of it.
        entries = catalogue.find(connection, service.backend.storage, query)
        return uploads.get(connection, tenant_id, upload_id, collection), entries

    return await service.read(read)


def _brief(request: Request, upload: Record) -> dict[str, Any]:
    href = f"{base_url(request)}/{upload.collection}/{upload.id}"
    return {
        "id": upload.id,
        "kind": upload.kind,
        "name": upload.name,
        "title": uploads.title_of(upload),
        "size": upload.size,
        "count": upload.file_count,
        "created": timestamp(upload.created),
        "links": [{"href": href, "rel": "self"}, {"href": f"{href}/content", "rel": "enclosure"}],
    }


def _described(
    request: Request, upload: Record, entries: list[catalogue.CatalogueEntry]
) -> dict[str, Any]:
    if upload.kind == "images":
        listed = [
            {"name": f.name, "size": f.size, "sha256": f.sha256, **(info or {})}
            for _, f, info in entries
        ]
        details: dict[str, Any] = {"files": listed}
    else:
        details = {"sha256": entries[0].file.sha256, **(entries[0].info or {})}
    brief = _brief(request, upload)
    return {**brief, "warnings": [], **details, **brief}
