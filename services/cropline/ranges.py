"""A seekable stream over a source that is read by byte ranges, such as an object in S3."""

import io
from collections.abc import Callable
from typing import Any

# Each request costs as much time as some megabytes do, so they grow while reading is sequential.
LEAST_BYTES = 256 * 2**10
MOST_BYTES = 8 * 2**20
GROWTH = 4


class RangeReader(io.RawIOBase):
    """Reads `size` bytes through `fetch(start, end)`, and caches the last range."""

    def __init__(self, fetch: Callable[[int, int], memoryview], size: int) -> None:
        self._fetch, self._size = fetch, size
        self._position = 0
        self._cached, self._cached_from = memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        position = origins[whence] + offset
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
        """The next bytes. As from any raw stream, there may be fewer than `length`."""
        if self._position >= self._size:
            return memoryview(b"")
        if not 0 <= self._position - self._cached_from < len(self._cached):
            self._fill_cache(length)
        content = self._cached[self._position - self._cached_from :][:length]
        self._position += len(content)
        return content

    def _fill_cache(self, length: int) -> None:
        start, length = self._position, max(length, LEAST_BYTES)
        is_sequential = 0 <= start - self._cached_from < len(self._cached) + LEAST_BYTES
        if is_sequential:
            length = max(length, min(GROWTH * len(self._cached), MOST_BYTES))
        self._cached = self._fetch(start, min(start + length, self._size))
        self._cached_from = start
