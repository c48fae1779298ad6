"""Converted tables, kept on disk while they are being sent. Equal downloads share one."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cropline import temporary_files
from cropline.errors import TooBusy
from cropline.files import LocalFile
from cropline.formats.exports import Export
from cropline.limits import GB, limits
from cropline_api.child_pool import ChildPool
from cropline_api.fair_slots import current_tenant

DISK_BYTES_PER_TENANT = 4 * GB


@dataclass
class _Conversion:
    path: Path
    task: asyncio.Task[LocalFile]
    users: int = 0


class Conversions:
    def __init__(self, children: ChildPool) -> None:
        self._children = children
        self._folder = temporary_files.own_folder()
        self._open: dict[tuple[str, str], _Conversion] = {}
        self._sizes: dict[Path, tuple[str, int]] = {}  # each finished file's tenant and size

    @asynccontextmanager
    async def of(self, export: Export, name: str) -> AsyncIterator[Awaitable[LocalFile]]:
        """Yield an awaitable of the converted file.

        When its last user leaves, the file is deleted, or its conversion is stopped.
        """
        key = (current_tenant.get(), export.identity)
        if key not in self._open:
            path = self._folder / secrets.token_hex(8)
            self._open[key] = _Conversion(path, asyncio.create_task(self._make(export, name, path)))
        conversion = self._open[key]
        conversion.users += 1
        try:
            yield asyncio.shield(conversion.task)
        finally:
            conversion.users -= 1
            if not conversion.users:
                del self._open[key]
                conversion.task.cancel()
                conversion.task.add_done_callback(lambda _: self._delete(conversion.path))

    async def _make(self, export: Export, name: str, path: Path) -> LocalFile:
        memory = limits().max_reading_memory_bytes
        await self._children.run(partial(export.write, path), name, export.work, memory)
        file, tenant_id = LocalFile(path, name), current_tenant.get()
        held = sum(size for owner, size in self._sizes.values() if owner == tenant_id)
        if held > DISK_BYTES_PER_TENANT:
            raise TooBusy(f"You are downloading {held:,} bytes of tables. Finish those first.")
        self._sizes[path] = (tenant_id, file.size)
        return file

    def _delete(self, path: Path) -> None:
        self._sizes.pop(path, None)
        path.unlink(missing_ok=True)
