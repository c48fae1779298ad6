"""The first rows of a table, or a page of a set of images."""

from dataclasses import dataclass
from functools import partial

from fastapi import Request, Response
from sqlalchemy import Connection, func, select

from cropline.errors import NotFound
from cropline.files import File
from cropline.formats import thumbnails
from cropline.formats.tables.stored import first_rows
from cropline.store import catalogue
from cropline.store.schema import files
from cropline_api.console import pages
from cropline_api.disconnects import unless_abandoned
from cropline_api.state import Service, service_of

ROWS = 10
COLUMNS = 300
FILES = 48
DAMAGED_NAMED = 200


@dataclass(frozen=True)
class Gallery:
    files: list[File]
    damaged: list[str]  # in the whole set
    total: int  # that match the search
    search: str
    page: int  # from 1

    @property
    def first(self) -> int:
        return (self.page - 1) * FILES + 1

    @property
    def has_more(self) -> bool:
        return self.page * FILES < self.total


async def rows_of(service: Service, owner_id: str, part: str) -> list[tuple[str, ...]]:
    query = catalogue.of(owner_id, part)
    for _, file, _ in await service.read(catalogue.find, service.backend.storage, query):
        read = partial(first_rows, file, ROWS, COLUMNS)
        rows = await service.children.run(read, file.name, file.size)
        return [tuple(map(_cell, row)) for row in rows]
    return []


async def gallery_of(request: Request, owner_id: str, part: str) -> Gallery:
    """The query's `page` and `find` choose the files."""
    service, search = service_of(request), request.query_params.get("find", "").strip()
    asked = request.query_params.get("page", "")
    page = max(int(asked), 1) if asked.isdecimal() and len(asked) < 7 else 1
    every = catalogue.of(owner_id, part)
    found = every.where(files.c.name.icontains(search, autoescape=True)) if search else every

    def read(connection: Connection) -> Gallery:
        total = connection.scalar(select(func.count()).select_from(found.order_by(None).subquery()))
        shown = found.offset((page - 1) * FILES).limit(FILES)
        entries = catalogue.find(connection, service.backend.storage, shown)
        noted = connection.execute(every.where(files.c.info.is_not(None)).limit(DAMAGED_NAMED))
        damaged = [row.name for row in noted if row.info.get("damaged")]
        return Gallery([entry.file for entry in entries], damaged, total or 0, search, page)

    return await service.read(read)


async def send_thumbnail(request: Request, owner_id: str, part: str, name: str) -> Response:
    """The caller has checked that the owner is the tenant's."""
    service, query = service_of(request), catalogue.of(owner_id, part).where(files.c.name == name)
    if not (entries := await service.read(catalogue.find, service.backend.storage, query)):
        raise NotFound(f"There is no image '{name}'.")
    file, content = entries[0].file, None
    if file.size <= thumbnails.LARGEST_BYTES:
        making = service.children.run(partial(thumbnails.thumbnail, file), name, file.size)
        content = await unless_abandoned(request, making)
    if content is None:
        return pages.redirect(request, "/static/no-thumbnail.svg")
    return Response(content, 200, {"Cache-Control": "private, max-age=86400"}, "image/jpeg")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.9g}"  # enough digits to see that a number was read rightly
    return "" if value is None else str(value)
