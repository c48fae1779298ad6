"""Write the files of an upload or a task to the object store.

Small files are written in the background while the next arrive: a flight of thousands would
otherwise wait for the disk, or for S3, once a file.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import IO, Any, BinaryIO

from cropline.files import File, chunks_of
from cropline.formats.image_sets import HEAD_BYTES
from cropline.store import layout
from cropline.store.objects import CHUNK, Storage, StoredFile
from cropline.store.schema import new_id

FILES_IN_FLIGHT = 8

_threads = ThreadPoolExecutor(32, "writer")


@dataclass(frozen=True)
class Destination:
    """Where one request or one try at a task writes.

    No key is written twice, so a stale worker cannot overwrite its successor's files.
    """

    storage: Storage
    tenant_id: str
    area: layout.Area
    owner_id: str
    writer_id: str = field(default_factory=new_id)

    def new_key(self) -> str:
        return f"{self._prefix}{self.writer_id}-{new_id()}"

    def delete_written(self) -> None:
        """Delete what was written through this destination. The owner's other files stay."""
        own = self._prefix + self.writer_id
        for batch in self.storage.list(self._prefix):
            self.storage.delete(key for key in batch if key.startswith(own))

    @property
    def _prefix(self) -> str:
        return layout.prefix(self.tenant_id, self.area, self.owner_id)


class PendingFile(File):
    """A file that is being written. Using anything but its name waits for the write to end."""

    def __init__(self, name: str, written: Future[StoredFile]) -> None:
        self.name, self.stored = name, written.result

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self.stored(), attribute)

    def __reduce__(self) -> tuple[Any, ...]:
        # It is unpickled as the `StoredFile` that it becomes.
        return StoredFile, tuple(vars(self.stored()).values())

    def open(self) -> BinaryIO:
        return self.stored().open()

    def read_range(self, start: int, end: int) -> memoryview:
        return self.stored().read_range(start, end)


class ObjectWriter:
    def __init__(self, destination: Destination) -> None:
        self._storage, self._new_key = destination.storage, destination.new_key
        self._files: list[tuple[Future[StoredFile], bytes]] = []

    def __len__(self) -> int:
        return len(self._files)

    def add(self, name: str, stream: IO[bytes]) -> PendingFile:
        """Write a large file now, and a small one in the background."""
        start = stream.read(CHUNK)
        if len(start) == CHUNK:
            stored = self._storage.put(
                self._new_key(), name, chain([start], chunks_of(stream, CHUNK))
            )
            return PendingFile(name, self._add_written(stored, start))
        written = self._write_in_background(name, start)
        if oldest := self._oldest_in_flight():
            oldest.result()
        return PendingFile(name, written)

    async def add_stream(self, name: str, chunks: AsyncIterator[bytes]) -> None:
        """As `add`, holding no thread while the sender is slow."""
        pieces: deque[bytes] = deque()
        size = 0

        async def from_the_start() -> AsyncIterator[bytes]:
            while pieces:
                yield pieces.popleft()
            async for chunk in chunks:
                yield chunk

        async for chunk in chunks:
            pieces.append(chunk)
            size += len(chunk)
            if size >= CHUNK:
                head = b"".join(islice(pieces, HEAD_BYTES))[:HEAD_BYTES]
                stored = await self._storage.put_stream(self._new_key(), name, from_the_start())
                self._add_written(stored, head)
                return
        self._write_in_background(name, b"".join(pieces))
        if oldest := self._oldest_in_flight():
            await asyncio.wrap_future(oldest)

    def stored(self) -> list[tuple[StoredFile, bytes]]:
        """Every file, with its first bytes, once all are written."""
        return [(file.result(), head) for file, head in self._files]

    def wait(self) -> None:
        """Wait until every write has succeeded or failed."""
        wait([file for file, _ in self._files])

    def _add_written(self, file: StoredFile, start: bytes) -> Future[StoredFile]:
        written: Future[StoredFile] = Future()
        written.set_result(file)
        self._files.append((written, start[:HEAD_BYTES]))
        return written

    def _write_in_background(self, name: str, content: bytes) -> Future[StoredFile]:
        written = _threads.submit(self._storage.put, self._new_key(), name, [content])
        self._files.append((written, content[:HEAD_BYTES]))
        return written

    def _oldest_in_flight(self) -> Future[StoredFile] | None:
        """The write to wait for before taking more, which bounds the memory in use."""
        if len(self._files) < FILES_IN_FLIGHT:
            return None
        written, _ = self._files[-FILES_IN_FLIGHT]
        return written
