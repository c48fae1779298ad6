"""Fetch the next files while one is in use: a request to S3 can take longer than the work."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from cropline.files import File, MemoryFile

Item = TypeVar("Item")
Fetched = TypeVar("Fetched")

AHEAD = 8
LARGEST_BYTES = 16 * 2**20


def prefetch(fetch: Callable[[Item], Fetched], items: Sequence[Item]) -> Iterator[Fetched]:
    """Like `map`, but the next few calls already run in threads."""
    pool = ThreadPoolExecutor(AHEAD)
    try:
        coming = deque(pool.submit(fetch, item) for item in items[:AHEAD])
        for item in items[AHEAD:]:
            yield coming.popleft().result()
            coming.append(pool.submit(fetch, item))
        while coming:
            yield coming.popleft().result()
    finally:
        # Without waiting: when a download is abandoned, this may run in the API's event loop.
        pool.shutdown(wait=False)


def in_memory_if_small(file: File, largest: int = LARGEST_BYTES) -> File:
    """The file read into memory, unless it is on this machine or larger than `largest`."""
    if file.local_path() or file.size > largest:
        return file
    return MemoryFile(file.name, file.read())
