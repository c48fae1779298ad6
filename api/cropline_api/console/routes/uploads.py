"""Uploads: sending them, seeing how they were read, and having them read another way."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from cropline.errors import BadInput, Conflict, NotFound
from cropline.files import JoinedFile
from cropline.formats.tables.options import TableOptions
from cropline.processes.plot_grid.declaration import PLOT_GRID
from cropline.store import catalogue, uploads
from cropline.store.catalogue import ORIGINAL, PARSED
from cropline.store.database import Record
from cropline.store.intake import Intake
from cropline.store.objects import Storage
from cropline_api import bodies
from cropline_api.console import pages
from cropline_api.console.controls import Entries, controls_for, entries_for, texts_of
from cropline_api.console.forms import ProcessForm, uses_of
from cropline_api.console.mosaics import usual_mosaic
from cropline_api.console.posts import read_entries
from cropline_api.console.previews import preview_of
from cropline_api.console.sessions import User
from cropline_api.inspections import inspect_upload
from cropline_api.routes import uploads as api
from cropline_api.state import Service, service_of
from cropline_api.table_options import OPTIONS, table_options

router = APIRouter(prefix="/data")

PER_PAGE = 50
READING = controls_for({"properties": OPTIONS}, {}, {})


@router.get("")
async def list_uploads(request: Request, caller: User, before: str | None = None) -> Response:
    def read(connection: Connection) -> list[Record]:
        rows = [
            *uploads.page(connection, caller.tenant_id, "datasets", before, PER_PAGE + 1),
            *uploads.page(connection, caller.tenant_id, "images", before, PER_PAGE + 1),
        ]
        return sorted(rows, key=lambda row: row.id, reverse=True)

    rows = await service_of(request).read(read)
    older = rows[PER_PAGE - 1].id if len(rows) > PER_PAGE else None
    return await pages.page(
        request, "uploads.html", uploads=rows[:PER_PAGE], older=older, reading=READING
    )


@router.post("/datasets")
async def upload_dataset(request: Request, caller: User) -> Response:
    return await api.upload_dataset(request, caller)


@router.post("/weather")
async def upload_weather(request: Request, caller: User) -> Response:
    """One table, or several that become one."""
    bodies.check_declared_size(request, 1)
    storage = service_of(request).backend.storage
    return await api.receive(request, Intake(storage, caller.tenant_id, "table", True))


@router.post("/images")
async def upload_images(request: Request, caller: User) -> Response:
    return await api.upload_images(request, caller)


@router.post("/images/{upload_id}/files")
async def add_images(request: Request, caller: User, upload_id: str) -> Response:
    return await api.add_images(request, caller, upload_id)


@router.get("/datasets/{upload_id}")
async def describe_dataset(request: Request, caller: User, upload_id: str) -> Response:
    return await api.get_dataset(request, caller, upload_id)


@router.get("/images/{upload_id}")
async def describe_image_set(request: Request, caller: User, upload_id: str) -> Response:
    return await api.get_image_set(request, caller, upload_id)


@router.get("/{upload_id}")
async def show_upload(request: Request, caller: User, upload_id: str) -> Response:
    """In a set of images, the query's `image` names the file to show on the map."""
    return await _upload_page(request, caller.tenant_id, upload_id)


@router.post("/{upload_id}")
async def read_again(request: Request, caller: User, upload_id: str) -> Response:
    service, entries = service_of(request), await read_entries(request)
    try:
        options = table_options(texts_of(READING.values(), entries))
        new_id = await _replace(service, caller.tenant_id, upload_id, options)
    except (BadInput, Conflict) as error:
        return await _upload_page(request, caller.tenant_id, upload_id, entries, str(error))
    return pages.redirect(request, f"/data/{new_id}")


@router.get("/{upload_id}/content")
async def download(request: Request, caller: User, upload_id: str) -> Response:
    upload = await service_of(request).read(uploads.get, caller.tenant_id, upload_id)
    if upload.kind == "images":
        return await api.download_image_set(request, caller, upload_id)
    return await api.download_dataset(request, caller, upload_id)


@router.post("/{upload_id}/delete")
async def delete_upload(request: Request, caller: User, upload_id: str) -> Response:
    service = service_of(request)
    upload = await service.read(uploads.get, caller.tenant_id, upload_id)
    await service.write(uploads.remove, caller.tenant_id, upload_id, upload.collection)
    return pages.redirect(request, "/data")


async def _upload_page(
    request: Request,
    tenant_id: str,
    upload_id: str,
    entries: Entries | None = None,
    error: str | None = None,
) -> Response:
    service = service_of(request)
    upload, original = await service.read(_find, service.backend.storage, tenant_id, upload_id)
    info, part = original.info or {}, PARSED if upload.kind == "table" else ORIGINAL
    mosaic = request.query_params.get("image") if upload.kind == "images" else None
    mosaic = mosaic or await service.in_thread(usual_mosaic, service.backend, tenant_id, upload)
    grid_form = ProcessForm(PLOT_GRID, {})
    if mosaic:
        await service.in_thread(grid_form.look_up, service.backend, tenant_id)
    return await pages.page(
        request,
        "upload.html",
        422 if error else 200,
        upload=upload,
        info=info,
        mosaic=mosaic,
        grid_form=grid_form,
        preview=await preview_of(service, upload_id, part, upload.kind),
        uses=await service.in_thread(uses_of, upload.kind),
        reading=READING,
        entries=entries or entries_for(READING, info.get("options", {})),
        error=error,
    )


def _find(
    connection: Connection, storage: Storage, tenant_id: str, upload_id: str
) -> tuple[Record, catalogue.Entry]:
    upload = uploads.get(connection, tenant_id, upload_id)
    for original in catalogue.find(connection, storage, catalogue.of(upload_id, ORIGINAL).limit(1)):
        return upload, original
    raise NotFound("The upload was deleted just now.")


async def _replace(service: Service, tenant_id: str, upload_id: str, options: TableOptions) -> str:
    """The same file under a new id, since an id must always mean the same values."""
    storage = service.backend.storage
    file = (await service.read(_find, storage, tenant_id, upload_id))[1].file
    intake = Intake(storage, tenant_id, "table")

    def swap(connection: Connection) -> None:
        uploads.remove(connection, tenant_id, upload_id, "datasets")
        uploads.create(connection, intake)

    try:
        await inspect_upload(service, intake, options, [(JoinedFile(file.name, [file]), b"")])
        await service.write(swap)
    except (BadInput, Conflict, NotFound):
        await service.in_thread(intake.abandon)
        raise
    return intake.id
