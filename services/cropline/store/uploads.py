"""Datasets and image sets: their rows, and who may see or delete them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from sqlalchemy import Connection, delete, func, insert, select, update

from cropline.errors import Conflict, NotFound, Outage
from cropline.files import File, chunks_of
from cropline.formats.image_sets import set_name, zip_or_folder
from cropline.limits import check_limit
from cropline.phrases import quoted
from cropline.prefetching import prefetch
from cropline.store import catalogue, layout, tenants
from cropline.store.catalogue import ORIGINAL
from cropline.store.database import NOW, Database, Record
from cropline.store.objects import CHUNK, Storage, StoredFile
from cropline.store.schema import files, job_sources, needs, uploads

if TYPE_CHECKING:  # it loads every reader, which a worker's parent has no use for
    from cropline.formats.tables.options import TableOptions
    from cropline.store.incoming_upload import IncomingUpload

Collection = Literal["datasets", "images"]
NOUNS = {"datasets": "dataset", "images": "image set", None: "upload"}


def create(connection: Connection, incoming: "IncomingUpload") -> Record:
    originals = [entry.file for entry in incoming.entries if entry.part == ORIGINAL]
    new = insert(uploads).values(
        id=incoming.id,
        tenant_id=incoming.tenant_id,
        collection="images" if incoming.kind == "images" else "datasets",
        kind=incoming.kind,
        name=incoming.name,
        title=_default_title(incoming),
        file_count=len(originals),
        size=sum(file.size for file in originals),
        created=NOW,
        updated=NOW,
    )
    catalogue.add(connection, incoming.id, incoming.entries)
    upload = connection.execute(new.returning(uploads)).one()
    tenants.require_room(connection, incoming.tenant_id)
    return upload


def extend(connection: Connection, incoming: "IncomingUpload") -> Record:
    """Add to an image set. A file that it holds already is passed over, so retries are safe."""
    upload = get(connection, incoming.tenant_id, incoming.id, "images", lock=True)
    held = _held_with_same_names(connection, incoming)
    new, clashes = [], []
    for entry in incoming.entries:
        if entry.file.name not in held:
            new.append(entry)
        elif entry.file.sha256 != held[entry.file.name].sha256:
            clashes.append(entry.file.name)
    if clashes:
        raise _name_taken(clashes)
    check_limit("max_files", upload.file_count + len(new), "Files in this image set")
    catalogue.add(connection, incoming.id, new, first=upload.file_count)
    grown = update(uploads).where(uploads.c.id == incoming.id).returning(uploads)
    size = upload.size + sum(entry.file.size for entry in new)
    grown = grown.values(file_count=upload.file_count + len(new), size=size, updated=NOW)
    upload = connection.execute(grown).one()
    if new:
        tenants.require_room(connection, incoming.tenant_id)
    return upload


def require_free_name(
    connection: Connection, tenant_id: str, set_id: str, name: str, size: int
) -> None:
    """Refuse, before it is sent, a file whose size shows that `extend` would refuse it."""
    get(connection, tenant_id, set_id, "images")
    other = catalogue.of(set_id, ORIGINAL).where(files.c.name == name, files.c.size != size)
    if connection.execute(other).first():
        raise _name_taken([name])


def restore_lost_files(database: Database, incoming: "IncomingUpload") -> None:
    """Restore each lost object of an image set from the same file, sent again."""

    def restore(duplicate: tuple[StoredFile, StoredFile]) -> None:
        sent, held = duplicate
        if not incoming.storage.has(held.key):
            # Under the same key, which running jobs may hold.
            incoming.storage.put(held.key, held.name, chunks_of(sent.open(), CHUNK))

    list(prefetch(restore, _duplicates(database, incoming)))


def delete_duplicates(database: Database, incoming: "IncomingUpload") -> None:
    """Delete the objects of the files that `extend` passed over, as the set held them already."""
    with suppress(Outage):  # then they are collected later, as orphans
        incoming.storage.delete([sent.key for sent, _ in _duplicates(database, incoming)])


def _duplicates(
    database: Database, incoming: "IncomingUpload"
) -> list[tuple[StoredFile, StoredFile]]:
    """Each sent file that the set already holds as another object, paired with that object."""
    with database.connect() as connection:
        held_by_name = _held_with_same_names(connection, incoming)
    pairs = ((entry.file, held_by_name.get(entry.file.name)) for entry in incoming.entries)
    return [
        (sent, held)
        for sent, held in pairs
        if isinstance(sent, StoredFile) and isinstance(held, StoredFile)
        if sent.sha256 == held.sha256 and sent.key != held.key
    ]


def _name_taken(names: list[str]) -> Conflict:
    return Conflict(
        f"The set already holds other content named {quoted(names)}. "
        "Send the new files under other names, or in a folder of their own."
    )


def _held_with_same_names(connection: Connection, incoming: "IncomingUpload") -> dict[str, File]:
    """The files of the set that have the names of those being added."""
    names, found = [entry.file.name for entry in incoming.entries], []
    for start in range(0, len(names), 1000):
        query = catalogue.of(incoming.id, ORIGINAL).where(files.c.name.in_(names[start:][:1000]))
        found += catalogue.find(connection, incoming.storage, query)
    return {entry.file.name: entry.file for entry in found}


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
        raise NotFound(
            f"There is no {noun} '{upload_id}'. Use the id that its upload returned. If this is "
            "it, the upload was deleted or has expired."
        )
    return row


def with_original(
    connection: Connection, storage: Storage, tenant_id: str, upload_id: str
) -> tuple[Record, catalogue.CatalogueEntry]:
    """The upload, and its first file as it was sent."""
    upload = get(connection, tenant_id, upload_id)
    for original in catalogue.find(connection, storage, catalogue.of(upload_id, ORIGINAL).limit(1)):
        return upload, original
    raise NotFound("The upload was deleted just now.")


def title_of(upload: Record) -> str:
    return upload.title or set_name(upload.name, upload.file_count)


def rename(connection: Connection, tenant_id: str, upload_id: str, title: str | None) -> Record:
    get(connection, tenant_id, upload_id, lock=True)
    renamed = update(uploads).filter_by(id=upload_id).values(title=title).returning(uploads)
    upload = connection.execute(renamed).one()
    users = update(job_sources).filter_by(source_id=upload_id)
    connection.execute(users.values(title=title_of(upload)))
    return upload


def replace(connection: Connection, tenant_id: str, old_id: str, new_id: str) -> None:
    """Put a new reading of a table in the place of the old one, in lists.

    A reading is the same file, read with other options. The old one stays, for the jobs and links
    that name it.
    """
    old = get(connection, tenant_id, old_id, lock=True)
    newest = old.replaced_by or old.id
    readings = (uploads.c.id == newest) | (uploads.c.replaced_by == newest)
    earlier = update(uploads).filter_by(tenant_id=tenant_id, collection="datasets").where(readings)
    connection.execute(earlier.values(replaced_by=new_id))
    if old.title:
        rename(connection, tenant_id, new_id, old.title)


def find_reading(
    connection: Connection, upload: Record, original: File, options: "TableOptions"
) -> str | None:
    """The id of a listed dataset that is the same file, read with these options."""
    alike = {"tenant_id": upload.tenant_id, "collection": "datasets", "name": upload.name}
    same_name = select(uploads.c.id).filter_by(**alike, replaced_by=None)
    query = select(files.c.owner_id, files.c.info).filter_by(part=ORIGINAL, sha256=original.sha256)
    wanted = options.model_dump(exclude_defaults=True)
    for owner_id, info in connection.execute(query.where(files.c.owner_id.in_(same_name))):
        had = info.get("options", {})
        # Naming the sheet that was chosen anyway gives the same reading.
        with_sheet = {"sheet": info.get("read_as", {}).get("sheet")} | had
        if wanted in (had, with_sheet):
            return str(owner_id)
    return None


def page(
    connection: Connection,
    tenant_id: str,
    collection: Collection,
    before: str | None,
    limit: int,
    search: str = "",
) -> Sequence[Record]:
    """Newest first, without the earlier readings of a table."""
    query = select(uploads).filter_by(tenant_id=tenant_id, collection=collection, replaced_by=None)
    names = uploads.c.name + " " + func.coalesce(uploads.c.title, "")
    query = query.where(*(names.icontains(word, autoescape=True) for word in search.split()[:8]))
    if before:
        query = query.where(uploads.c.id < before)
    return connection.execute(query.order_by(uploads.c.id.desc()).limit(limit)).all()


def remove(connection: Connection, tenant_id: str, upload_id: str, collection: Collection) -> None:
    get(connection, tenant_id, upload_id, collection, lock=True)
    refuse_if_needed(connection, upload_id)
    connection.execute(delete(uploads).where(uploads.c.id == upload_id))
    catalogue.remove(connection, upload_id)
    layout.discard(connection, tenant_id, "uploads", upload_id)


def remove_readings(
    connection: Connection, tenant_id: str, upload_id: str, collection: Collection
) -> None:
    """As `remove`, with the earlier readings of a table, which no list shows."""
    remove(connection, tenant_id, upload_id, collection)
    earlier = select(uploads.c.id).filter_by(
        tenant_id=tenant_id, collection=collection, replaced_by=upload_id
    )
    for reading_id in connection.scalars(earlier).all():
        remove(connection, tenant_id, reading_id, collection)


def _default_title(incoming: "IncomingUpload") -> str | None:
    """A title that tells one sheet of a workbook, or one camera's folder, from the next."""
    read_as = (incoming.entries[0].info or {}).get("read_as", {})
    if len(read_as.get("sheets", ())) > 1:
        return f"{incoming.name}, sheet {read_as['sheet']}"
    if incoming.kind != "images":
        return None
    return zip_or_folder(incoming.name, [entry.file.name for entry in incoming.entries])


def refuse_if_needed(connection: Connection, source_id: str) -> None:
    """Raise if an unfinished job reads this upload or job.

    Call it with the source's row locked, so that no job can come to need it meanwhile.
    """
    query = select(needs.c.job_id).where(needs.c.source_id == source_id)
    if job_ids := connection.scalars(query).all():
        raise Conflict(
            f"'{source_id}' is an input of unfinished jobs: {quoted(job_ids)}. "
            "Wait for them, or delete them first."
        )
