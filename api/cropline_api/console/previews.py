"""A page of a table's rows, or of a set of images."""

from dataclasses import dataclass, replace
from functools import partial

from fastapi import Request, Response
from sqlalchemy import Connection, func, select

from cropline.errors import NotFound
from cropline.files import File
from cropline.formats import thumbnails
from cropline.formats.tables.paging import read_page
from cropline.store import catalogue
from cropline.store.schema import files
from cropline_api.console import pages
from cropline_api.disconnects import unless_abandoned
from cropline_api.state import Service, service_of

FIRST_ROWS = 10
ROWS = 100
COLUMNS = 300
FILES = 48
DAMAGED_NAMED = 200


@dataclass(frozen=True)
class Paging:
    """Where a page lies among the rows or files that match a search."""

    search: str
    page: int  # from 1
    size: int
    total: int = 0

    @classmethod
    def asked_in(cls, request: Request, size: int) -> "Paging":
        """By the query's `find` and `page`."""
        asked = request.query_params.get("page", "")
        page = max(int(asked), 1) if asked.isdecimal() and len(asked) < 7 else 1
        return cls(request.query_params.get("find", "").strip()[:200], page, size)

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.size

    @property
    def has_more(self) -> bool:
        return self.page * self.size < self.total

    @property
    def is_needed(self) -> bool:
        return self.has_more or self.page > 1 or bool(self.search)


@dataclass(frozen=True)
class Gallery:
    files: list[File]
    damaged: list[str]  # in the whole set
    paging: Paging


async def first_rows(service: Service, owner_id: str, part: str) -> list[tuple[str, ...]]:
    rows, _ = await page_of_rows(service, owner_id, part, Paging("", 1, FIRST_ROWS))
    return rows


async def page_of_rows(
    service: Service, owner_id: str, part: str, paging: Paging
) -> tuple[list[tuple[str, ...]], Paging]:
    query = catalogue.of(owner_id, part)
    for _, file, _ in await service.read(catalogue.find, service.backend.storage, query):
        read = partial(read_page, file, paging.offset, paging.size, COLUMNS, paging.search)
        page = await service.children.run(read, file.name, file.size)
        return [tuple(map(_cell, row)) for row in page.rows], replace(paging, total=page.total)
    return [], paging


async def gallery_of(request: Request, owner_id: str, part: str) -> Gallery:
    service, paging = service_of(request), Paging.asked_in(request, FILES)
    every = catalogue.of(owner_id, part)
    found = every.where(files.c.name.icontains(paging.search, autoescape=True))

    def read(connection: Connection) -> Gallery:
        total = connection.scalar(select(func.count()).select_from(found.order_by(None).subquery()))
        shown = found.offset(paging.offset).limit(FILES)
        entries = catalogue.find(connection, service.backend.storage, shown)
        noted = connection.execute(every.where(files.c.info.is_not(None)).limit(DAMAGED_NAMED))
        damaged = [row.name for row in noted if row.info.get("damaged")]
        return Gallery(
            [entry.file for entry in entries], damaged, replace(paging, total=total or 0)
        )

    return await service.read(read)


async def send_thumbnail(request: Request, owner_id: str, part: str, name: str) -> Response:
    """The caller has checked that the owner is the tenant's."""
    service, query = service_of(request), catalogue.of(owner_id, part).where(files.c.name == name)
    if not (entries := await service.read(catalogue.find, service.backend.storage, query)):
        raise NotFound(f"There is no image '{name}'.")
    file = entries[0].file
    if file.size > thumbnails.LARGEST_BYTES:
        return pages.redirect(request, "/static/no-thumbnail.svg")
    making = service.children.run(partial(thumbnails.thumbnail, file), name, file.size)
    if (content := await unless_abandoned(request, making)) is None:
        # A sound TIFF may have bands that are no colours. Every sound PNG or JPEG can be shown.
        is_tiff = name.lower().endswith((".tif", ".tiff"))
        return pages.redirect(request, f"/static/{'no-thumbnail' if is_tiff else 'unreadable'}.svg")
    return Response(content, 200, {"Cache-Control": "private, max-age=86400"}, "image/jpeg")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.9g}"  # enough digits to see that a number was read rightly
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)
