"""An upload's or a task's files on their way into the object store.

Small ones are written while the next arrive: a flight of thousands would otherwise wait for the
disk, or for S3, once a file.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import chain
from typing import IO, Any, BinaryIO

from cropline.files import File, chunks_of
from cropline.store.objects import CHUNK, Storage, StoredFile

FILES_IN_FLIGHT = 8
HEAD_BYTES = 8  # enough to tell a format by

_writers = ThreadPoolExecutor(32, "writer")


class Arriving(File):
    """A file that is being written. Whatever needs more than its name waits for that."""

    def __init__(self, name: str, written: Future[StoredFile]) -> None:
        self.name, self.stored = name, written.result

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self.stored(), attribute)

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredFile, tuple(vars(self.stored()).values())

    def open(self) -> BinaryIO:
        return self.stored().open()


class Arrivals:
    def __init__(self, storage: Storage, new_key: Callable[[], str]) -> None:
        self._storage, self._new_key = storage, new_key
        self._keys: list[str] = []
        self._files: list[tuple[Future[StoredFile], bytes]] = []

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, name: str, stream: IO[bytes]) -> Arriving:
        start = stream.read(CHUNK)
        if len(start) == CHUNK:
            chunks = chain([start], chunks_of(stream, CHUNK))
            self._note(self._storage.put(self._key(), name, chunks), start)
        elif oldest := self._write_behind(name, start):
            oldest.result()
        return Arriving(name, self._files[-1][0])

    async def add_stream(self, name: str, chunks: AsyncIterator[bytes]) -> None:
        """As `add`, holding no thread while the sender is slow."""
        pieces, size = [], 0
        async for chunk in chunks:
            pieces.append(chunk)
            if (size := size + len(chunk)) >= CHUNK:
                start = b"".join(pieces)
                self._note(await self._storage.put_stream(self._key(), name, start, chunks), start)
                return
        if oldest := self._write_behind(name, b"".join(pieces)):
            await asyncio.wrap_future(oldest)

    def stored(self) -> list[tuple[StoredFile, bytes]]:
        """Every file, with its first bytes, once all are written."""
        return [(file.result(), head) for file, head in self._files]

    def remove(self) -> None:
        wait([file for file, _ in self._files])
        self._storage.delete(self._keys)

    def _key(self) -> str:
        self._keys.append(self._new_key())
        return self._keys[-1]

    def _note(self, file: StoredFile, start: bytes) -> None:
        self._files.append((Future(), start[:HEAD_BYTES]))
        self._files[-1][0].set_result(file)

    def _write_behind(self, name: str, content: bytes) -> Future[StoredFile] | None:
        """Gives the write to wait for before taking more, which bounds the memory in use."""
        written = _writers.submit(self._storage.put, self._key(), name, [content])
        self._files.append((written, content[:HEAD_BYTES]))
        return self._files[-FILES_IN_FLIGHT][0] if len(self._files) >= FILES_IN_FLIGHT else None
