"""Uploads: sending them, seeing how they were read, and having them read another way."""

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from cropline.errors import BadInput, Conflict
from cropline.jobs import listing
from cropline.processes.plot_grid.declaration import PLOT_GRID
from cropline.store import uploads
from cropline.store.catalogue import ORIGINAL, PARSED
from cropline.store.database import Record
from cropline.store.incoming_upload import IncomingUpload
from cropline_api import bodies, downloads
from cropline_api.console import pages, previews, rereading
from cropline_api.console.controls import Entries, entries_for, reading_controls, texts_of
from cropline_api.console.forms import ProcessForm
from cropline_api.console.job_inputs import data_names
from cropline_api.console.mosaics import usual_mosaic
from cropline_api.console.next_steps import steps_from_upload
from cropline_api.console.posted_forms import answer_in, read_entries, title_in
from cropline_api.console.sessions import User
from cropline_api.replies import json_reply
from cropline_api.routes import uploads as api
from cropline_api.state import service_of
from cropline_api.table_options import table_options

router = APIRouter(prefix="/data")

PER_PAGE = 50
JOBS_LISTED = 10


@router.get("")
async def list_uploads(
    request: Request, caller: User, before: str | None = None, search: str = ""
) -> Response:
    def read(connection: Connection) -> list[Record]:
        rows = [
            *uploads.page(connection, caller.tenant_id, "datasets", before, PER_PAGE + 1, search),
            *uploads.page(connection, caller.tenant_id, "images", before, PER_PAGE + 1, search),
        ]
        return sorted(rows, key=lambda row: row.id, reverse=True)

    rows = await service_of(request).read(read)
    return await pages.page(
        request,
        "uploads.html",
        uploads=rows[:PER_PAGE],
        older=rows[PER_PAGE - 1].id if len(rows) > PER_PAGE else None,
        reading=reading_controls(),
    )


@router.post("/datasets")
async def upload_dataset(request: Request, caller: User) -> Response:
    return await api.upload_dataset(request, caller)


@router.post("/weather")
async def upload_weather(request: Request, caller: User) -> Response:
    """One table, or several that become one."""
    bodies.check_declared_size(request, 1)
    storage = service_of(request).backend.storage
    return await api.receive(request, IncomingUpload(storage, caller.tenant_id, "table", True))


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
    """With the form's options, or with one more from a button. A script gets the new id."""
    service, entries = service_of(request), await read_entries(request)
    is_script = "text/html" not in request.headers.get("accept", "")
    try:
        if answer := answer_in(entries):
            new_id = await rereading.with_more_options(service, caller.tenant_id, upload_id, answer)
        else:
            options = table_options(texts_of(reading_controls().values(), entries))
            new_id = await rereading.read_again(service, caller.tenant_id, upload_id, options)
    except (BadInput, Conflict) as error:
        if is_script:
            raise
        return await _upload_page(request, caller.tenant_id, upload_id, entries, str(error))
    return json_reply({"id": new_id}) if is_script else pages.redirect(request, f"/data/{new_id}")


@router.get("/{upload_id}/content")
async def download(request: Request, caller: User, upload_id: str) -> Response:
    upload = await service_of(request).read(uploads.get, caller.tenant_id, upload_id)
    if upload.kind != "images":
        return await api.download_dataset(request, caller, upload_id)
    response = await api.download_image_set(request, caller, upload_id)
    return downloads.renamed(response, uploads.title_of(upload))


@router.get("/{upload_id}/files/{name:path}")
async def download_image(request: Request, caller: User, upload_id: str, name: str) -> Response:
    return await api.download_image(request, caller, upload_id, name)


@router.get("/{upload_id}/thumbnails/{name:path}")
async def show_thumbnail(request: Request, caller: User, upload_id: str, name: str) -> Response:
    await service_of(request).read(uploads.get, caller.tenant_id, upload_id, "images")
    return await previews.send_thumbnail(request, upload_id, ORIGINAL, name)


@router.post("/{upload_id}/title")
async def rename_upload(request: Request, caller: User, upload_id: str) -> Response:
    title = title_in(await read_entries(request))
    await service_of(request).write(uploads.rename, caller.tenant_id, upload_id, title)
    return pages.redirect(request, f"/data/{upload_id}")


@router.post("/{upload_id}/delete")
async def delete_upload(request: Request, caller: User, upload_id: str) -> Response:
    service = service_of(request)
    upload = await service.read(uploads.get, caller.tenant_id, upload_id)
    await service.write(uploads.remove_readings, caller.tenant_id, upload_id, upload.collection)
    return pages.redirect(request, "/data")


async def _upload_page(
    request: Request,
    tenant_id: str,
    upload_id: str,
    entries: Entries | None = None,
    error: str | None = None,
) -> Response:
    service = service_of(request)
    storage = service.backend.storage
    upload, original = await service.read(uploads.with_original, storage, tenant_id, upload_id)
    is_images = upload.kind == "images"
    info = {} if is_images else original.info or {}
    mosaic = request.query_params.get("image") if is_images else None
    mosaic = mosaic or await service.in_thread(usual_mosaic, service.backend, tenant_id, upload)
    grid_form = ProcessForm(PLOT_GRID, {})
    if mosaic:
        await service.in_thread(grid_form.look_up, service.backend, tenant_id)
    wanted = listing.JobFilter(source_id=upload_id, without_deleted=True)
    jobs, more_jobs = await service.read(listing.page, tenant_id, wanted, None, JOBS_LISTED)
    reading = reading_controls(info.get("read_as", {}).get("sheets", ()))
    return await pages.page(
        request,
        "upload.html",
        422 if error else 200,
        upload=upload,
        info=info,
        mosaic=mosaic,
        grid_form=grid_form,
        rows=await previews.first_rows(service, upload_id, PARSED)
        if upload.kind == "table"
        else [],
        gallery=await previews.gallery_of(request, upload_id, ORIGINAL) if is_images else None,
        steps=steps_from_upload(upload_id, upload.kind, {"mosaic": mosaic} if is_images else info),
        jobs=jobs,
        more_jobs=more_jobs,
        data=await service.read(data_names, [job.id for job in jobs]),
        reading=reading,
        entries=entries or entries_for(reading, info.get("options", {})),
        error=error,
    )
