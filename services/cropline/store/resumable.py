"""Resumable uploads. What has arrived is kept as segments, so any API process can go on with it.

An upload is `receiving` until its last byte is in. It is then `reading`, by the one process that
holds its lease, and ends `done` or `failed`.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from cropline.errors import Conflict, NotFound
from cropline.files import JoinedFile
from cropline.limits import check_limit
from cropline.store import catalogue, layout, tenants
from cropline.store.catalogue import CatalogueEntry
from cropline.store.database import NOW, Record
from cropline.store.objects import Storage, StoredFile
from cropline.store.schema import new_id
from cropline.store.schema import resumable_uploads as table

SEGMENT = "segment"


def create(connection: Connection, tenant_id: str, lifetime: float, **described: Any) -> Record:
    fresh = {"received": 0, "segments": 0, "status": "receiving", "epoch": 0, "due": 0}
    new = insert(table).values(
        id=new_id(), tenant_id=tenant_id, expires=NOW + lifetime, **fresh, **described
    )
    upload = connection.execute(new.returning(table)).one()
    tenants.require_room(connection, tenant_id)
    return upload


def get(connection: Connection, tenant_id: str, upload_id: str, lock: bool = False) -> Record:
    query = select(table).filter_by(id=upload_id, tenant_id=tenant_id).where(table.c.expires > NOW)
    upload = connection.execute(query.with_for_update() if lock else query).first()
    if upload is None:
        raise NotFound(
            f"There is no resumable upload '{upload_id}'. It may have expired: begin a new one."
        )
    return upload


def unfinished(connection: Connection, tenant_id: str) -> Sequence[Record]:
    query = select(table).filter_by(tenant_id=tenant_id).where(table.c.expires > NOW)
    query = query.where(table.c.status.in_(("receiving", "reading")))
    return connection.execute(query.order_by(table.c.id.desc()).limit(1000)).all()


def require_offset(upload: Record, offset: int) -> None:
    if offset != upload.received:
        raise Conflict(
            f"The upload has {upload.received:,} bytes, not {offset:,}. Ask for its offset with "
            "HEAD, and go on from there."
        )


def add_segment(
    connection: Connection, before: Record, segment: StoredFile, lifetime: float
) -> Record:
    """Record a segment, unless another request has added to the upload since `before` was read."""
    upload = get(connection, before.tenant_id, before.id, lock=True)
    require_offset(upload, before.received)
    check_limit("max_files", upload.segments + 1, "Requests for one resumable upload")
    catalogue.add(connection, upload.id, [CatalogueEntry(SEGMENT, segment)], upload.segments)
    received = upload.received + segment.size
    grown = update(table).filter_by(id=upload.id).returning(table)
    return connection.execute(
        grown.values(
            received=received,
            segments=upload.segments + 1,
            status="reading" if received == upload.length else "receiving",
            expires=NOW + lifetime,
        )
    ).one()


def segment_name(upload: Record) -> str:
    """Files are listed by name, so this puts the segments in order."""
    return f"{upload.name}, from byte {upload.received:015}"


def whole_file(connection: Connection, storage: Storage, upload: Record) -> JoinedFile:
    entries = catalogue.find(connection, storage, catalogue.of(upload.id, SEGMENT))
    if sum(entry.file.size for entry in entries) != upload.length:
        raise NotFound("The upload was ended just now.")
    return JoinedFile(upload.name, [entry.file for entry in entries])


def take_for_reading(
    connection: Connection, lease_seconds: float, upload_id: str | None = None
) -> Sequence[Record]:
    """Take the lease of this upload, or of all that nobody is reading."""
    take = update(table).where(table.c.status == "reading", table.c.due < NOW)
    if upload_id:
        take = take.filter_by(id=upload_id)
    take = take.values(epoch=table.c.epoch + 1, due=NOW + lease_seconds)
    return connection.execute(take.returning(table)).all()


def renew(connection: Connection, upload: Record, lease_seconds: float) -> bool:
    """False if the upload was given up, or another process has taken it."""
    held = update(table).filter_by(id=upload.id, epoch=upload.epoch)
    return bool(connection.execute(held.values(due=NOW + lease_seconds)).rowcount)


def end(connection: Connection, upload: Record, **outcome: Any) -> None:
    """Record the outcome of the reading, if this process still holds the lease."""
    held = update(table).filter_by(id=upload.id, epoch=upload.epoch, status="reading")
    if not connection.execute(held.values(outcome)).rowcount:
        raise NotFound("The upload was ended just now.")
    _discard_segments(connection, upload)


def remove(connection: Connection, upload: Record) -> None:
    connection.execute(delete(table).filter_by(id=upload.id))
    _discard_segments(connection, upload)


def refuse_while_joining(connection: Connection, tenant_id: str, image_set: str) -> None:
    """Raise while a finished upload is still being added to the image set.

    A sender whose last request timed out may believe that the file is in the set already.
    """
    query = select(table.c.name).filter_by(tenant_id=tenant_id, target=image_set, status="reading")
    if name := connection.scalar(query.limit(1)):
        raise Conflict(
            f"'{name}' has arrived, and is still being added to the set. Try again soon."
        )


def _discard_segments(connection: Connection, upload: Record) -> None:
    catalogue.remove(connection, upload.id, SEGMENT)
    layout.discard(connection, upload.tenant_id, "scratch", upload.id)
