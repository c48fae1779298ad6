"""The rows that say which files an upload or a job's output has."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, insert, select

from cropline.files import File, MemoryFile
from cropline.store.database import Query
from cropline.store.objects import Storage, StoredFile
from cropline.store.schema import files

# The parts of an upload.
ORIGINAL = "original"
PARSED = "parsed"

# RETURNING makes SQLAlchemy send many rows as one statement.
ADD = insert(files).returning(files.c.position)


class CatalogueEntry(NamedTuple):
    """One file of an upload or a job."""

    part: str  # the name of a job's output, or a part of an upload
    file: File
    info: dict[str, Any] | None = None  # what is known without opening it, such as its columns


def add(
    connection: Connection, owner_id: str, entries: Sequence[CatalogueEntry], first: int = 0
) -> None:
    """Record the files, with positions from `first`. One that is not stored is kept in its row."""
    rows = [
        {
            "owner_id": owner_id,
            "part": part,
            "name": file.name,
            "position": position,
            "size": file.size,
            "sha256": file.sha256,
            "key": file.key if isinstance(file, StoredFile) else None,
            "content": None if isinstance(file, StoredFile) else file.read(),
            "info": info or None,
        }
        for position, (part, file, info) in enumerate(entries, first)
    ]
    if rows:
        connection.execute(ADD, rows)


def of(owner_id: str, *parts: str) -> Query:
    """A query for the files of an upload or a job, to narrow if need be and give to `find`."""
    query = select(files).where(files.c.owner_id == owner_id).order_by(files.c.part, files.c.name)
    return query.where(files.c.part.in_(parts)) if parts else query


def find(connection: Connection, storage: Storage, query: Query) -> list[CatalogueEntry]:
    entries = []
    for row in connection.execute(query):
        file: File
        if row.key:
            file = StoredFile(row.name, row.size, row.sha256, row.key, storage)
        else:
            file = MemoryFile(row.name, row.content)
        entries.append(CatalogueEntry(row.part, file, row.info))
    return entries


def remove(connection: Connection, owner_id: str, *parts: str) -> None:
    own = delete(files).where(files.c.owner_id == owner_id)
    connection.execute(own.where(files.c.part.in_(parts)) if parts else own)
