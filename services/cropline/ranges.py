"""A standard stream over ranged reads."""

import io
from collections.abc import Callable
from typing import Any

# A request takes as long as some megabytes do, so a reader that goes straight on gets more.
LEAST_BYTES, MOST_BYTES, GROWTH = 256 * 2**10, 8 * 2**20, 4


class Ranges(io.RawIOBase):
    def __init__(self, fetch: Callable[[int, int], memoryview], size: int) -> None:
        self._fetch, self._size = fetch, size
        self._position = 0
        self._held, self._held_from = memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("cannot seek before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        content = self._take(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._take(self._size), b""))

    def _take(self, length: int) -> memoryview:
        """Perhaps less than was asked for, as from any raw stream."""
        start, held = self._position, len(self._held)
        if start >= self._size:
            return memoryview(b"")
        if not 0 <= start - self._held_from < held:
            onwards = 0 <= start - self._held_from < held + LEAST_BYTES
            length_ahead = min(GROWTH * held * onwards, MOST_BYTES)
            end = min(start + max(length, length_ahead, LEAST_BYTES), self._size)
            self._held, self._held_from = self._fetch(start, end), start
        content = self._held[start - self._held_from :][:length]
        self._position += len(content)
        return content
