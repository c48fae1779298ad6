"""Turn a resumable upload whose last byte has come into a dataset, or into images of a set.

The work goes on if the sender hangs up. If this process dies, another takes over once its lease
ends.
"""

import asyncio
from contextlib import suppress

from sqlalchemy import Connection

from cropline.errors import CroplineError, NotFound, Outage
from cropline.formats.image_sets import HEAD_BYTES
from cropline.jobs.problems import plain_problem, problem_of
from cropline.logs import log
from cropline.store import resumable, uploads
from cropline.store.database import Record
from cropline.store.incoming_upload import IncomingUpload
from cropline_api import tus
from cropline_api.fair_slots import current_tenant
from cropline_api.inspections import inspect_upload
from cropline_api.state import Service

RENEWALS_PER_LEASE = 4

_under_way: set[asyncio.Task[None]] = set()  # the event loop keeps only weak references to tasks


async def assemble(service: Service, upload_id: str | None = None) -> None:
    """Begin on this upload, or on all that no process is working on."""
    lease = service.backend.settings.lease_seconds
    for upload in await service.write(resumable.take_for_reading, lease, upload_id):
        task = asyncio.create_task(_under_lease(service, upload))
        _under_way.add(task)
        task.add_done_callback(_under_way.discard)


async def take_over_abandoned(service: Service) -> None:
    """Keep looking for uploads whose process has died."""
    while True:
        await asyncio.sleep(service.backend.settings.lease_seconds / RENEWALS_PER_LEASE)
        try:
            await assemble(service)
        except Exception as error:
            log.warning("could not look for resumable uploads: %r", error)


async def _under_lease(service: Service, upload: Record) -> None:
    """Finish the upload while renewing its lease, and stop if the lease is lost."""
    current_tenant.set(upload.tenant_id)
    lease = service.backend.settings.lease_seconds
    work = asyncio.create_task(_finish(service, upload))
    while True:
        done, _ = await asyncio.wait([work], timeout=lease / RENEWALS_PER_LEASE)
        if done:
            return
        with suppress(Outage):
            if not await service.read(resumable.renew, upload, lease):
                work.cancel()


async def _finish(service: Service, upload: Record) -> None:
    try:
        await _inspect_and_record(service, upload)
        return
    except Outage as error:
        log.warning("a resumable upload is put off: %s", error)
        return  # it is taken up again when the lease ends
    except CroplineError as error:
        problem = problem_of(error)
    except Exception:
        log.exception("a resumable upload failed", extra={"fields": {"upload_id": upload.id}})
        problem = plain_problem(500, f"A fault in Cropline. The log has it, under {upload.id}.")
    with suppress(Outage, NotFound):
        await service.write(resumable.end, upload, status="failed", problem=problem)


async def _inspect_and_record(service: Service, upload: Record) -> None:
    storage, options = service.backend.storage, tus.read_metadata(upload.metadata).options
    file = await service.read(resumable.whole_file, storage, upload)
    head = await service.in_thread(file.head, HEAD_BYTES)
    is_images = upload.collection == "images"
    incoming = IncomingUpload(
        storage, upload.tenant_id, "images" if is_images else None, id=upload.target or upload.id
    )
    try:
        await inspect_upload(service, incoming, options, [(file, head)])
        if upload.target:
            await service.in_thread(uploads.restore_lost_files, service.backend.database, incoming)
    except BaseException:
        with suppress(Outage):  # then they are collected later, as orphans
            await service.in_thread(incoming.abandon)
        raise
    try:
        await service.write(_record, upload, incoming)
    except Outage:
        raise  # a commit may have gone through unseen, and then its rows need these objects
    except CroplineError:
        await service.in_thread(incoming.abandon)
        raise
    if upload.target:
        await service.in_thread(uploads.delete_duplicates, service.backend.database, incoming)


def _record(connection: Connection, upload: Record, incoming: IncomingUpload) -> None:
    resumable.end(connection, upload, status="done", warnings=incoming.warnings)
    if upload.target:
        uploads.extend(connection, incoming)
    else:
        uploads.create(connection, incoming)
