"""The first rows of a table, or the first files of a set of images."""

from dataclasses import dataclass
from functools import partial

from cropline.files import File
from cropline.formats.tables.stored import first_rows
from cropline.store import catalogue
from cropline_api.state import Service

ROWS = 10
COLUMNS = 300
FILES = 100


@dataclass(frozen=True)
class Preview:
    files: list[File]
    rows: list[tuple[str, ...]]

    @property
    def is_full(self) -> bool:
        return len(self.files) == FILES


async def preview_of(service: Service, owner_id: str, part: str, kind: str) -> Preview:
    query = catalogue.of(owner_id, part).limit(FILES)
    entries = await service.read(catalogue.find, service.backend.storage, query)
    files = [entry.file for entry in entries]
    if kind != "table" or not files:
        return Preview(files, [])
    read = partial(first_rows, files[0], ROWS, COLUMNS)
    rows = await service.children.run(read, files[0].name, files[0].size)
    return Preview(files, [tuple(map(_cell, row)) for row in rows])


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.9g}"  # enough digits to see that a number was read rightly
    return "" if value is None else str(value)
