"""Datasets and image sets: their rows, and who may see or delete them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from sqlalchemy import Connection, delete, insert, select, update

from cropline.errors import Conflict, NotFound
from cropline.limits import check_limit
from cropline.phrases import quoted
from cropline.store import catalogue, layout
from cropline.store.catalogue import ORIGINAL
from cropline.store.database import NOW, Record
from cropline.store.schema import files, needs, uploads

if TYPE_CHECKING:  # it loads every reader, which a worker's parent has no use for
    from cropline.store.intake import Intake

Collection = Literal["datasets", "images"]
NOUNS = {"datasets": "dataset", "images": "image set", None: "upload"}


def create(connection: Connection, intake: "Intake") -> Record:
    originals = [entry.file for entry in intake.entries if entry.part == ORIGINAL]
    new = insert(uploads).values(
        id=intake.id,
        tenant_id=intake.tenant_id,
        collection="images" if intake.kind == "images" else "datasets",
        kind=intake.kind,
        name=intake.name,
        file_count=len(originals),
        size=sum(file.size for file in originals),
        created=NOW,
        updated=NOW,
    )
    catalogue.add(connection, intake.id, intake.entries)
    return connection.execute(new.returning(uploads)).one()


def extend(connection: Connection, intake: "Intake") -> Record:
    """Add to an image set. A file that it holds already is passed over, so retries are safe."""
    upload = get(connection, intake.tenant_id, intake.id, "images", lock=True)
    held: dict[str, str] = {}
    names = [entry.file.name for entry in intake.entries]
    for start in range(0, len(names), 1000):
        query = catalogue.of(intake.id, ORIGINAL).where(files.c.name.in_(names[start:][:1000]))
        held.update({row.name: row.sha256 for row in connection.execute(query)})
    new = [entry for entry in intake.entries if entry.file.name not in held]
    if clashes := [f.name for _, f, _ in intake.entries if held.get(f.name, f.sha256) != f.sha256]:
        raise Conflict(
            f"The set already holds other content named {quoted(clashes)}. "
            "Send the new files under other names, or in a folder of their own."
        )
    check_limit("max_files", upload.file_count + len(new), "Files in this image set")
    catalogue.add(connection, intake.id, new, first=upload.file_count)
    grown = update(uploads).where(uploads.c.id == intake.id).returning(uploads)
    size = upload.size + sum(entry.file.size for entry in new)
    return connection.execute(
        grown.values(file_count=upload.file_count + len(new), size=size, updated=NOW)
    ).one()


def get(
    connection: Connection,
    tenant_id: str,
    upload_id: str,
    collection: Collection | None = None,
    lock: bool = False,
) -> Record:
    query = select(uploads).where(uploads.c.id == upload_id, uploads.c.tenant_id == tenant_id)
    row = connection.execute(query.with_for_update() if lock else query).first()
    if row is None or collection not in (None, row.collection):
        noun = NOUNS[collection]
        raise NotFound(f"There is no {noun} '{upload_id}'. Use the id that its upload returned.")
    return row


def page(
    connection: Connection, tenant_id: str, collection: Collection, before: str | None, limit: int
) -> Sequence[Record]:
    """Newest first."""
    query = select(uploads).filter_by(tenant_id=tenant_id, collection=collection)
    if before:
        query = query.where(uploads.c.id < before)
    return connection.execute(query.order_by(uploads.c.id.desc()).limit(limit)).all()


def remove(connection: Connection, tenant_id: str, upload_id: str, collection: Collection) -> None:
    get(connection, tenant_id, upload_id, collection, lock=True)
    refuse_if_needed(connection, upload_id)
    connection.execute(delete(uploads).where(uploads.c.id == upload_id))
    catalogue.remove(connection, upload_id)
    layout.discard(connection, tenant_id, "uploads", upload_id)


def refuse_if_needed(connection: Connection, source_id: str) -> None:
    """Call with the source's row locked, so that no job can come to need it meanwhile."""
    query = select(needs.c.job_id).where(needs.c.source_id == source_id)
    if job_ids := connection.scalars(query).all():
        raise Conflict(
            f"'{source_id}' is an input of unfinished jobs: {quoted(job_ids)}. "
            "Wait for them, or delete them first."
        )
