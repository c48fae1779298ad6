"""Fetch the next files while this one is in use. A request to S3 outlasts the work on an image."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from cropline.files import File, MemoryFile

Item = TypeVar("Item")
Fetched = TypeVar("Fetched")

AHEAD = 8
LARGEST_BYTES = 16 * 2**20


def ahead(fetch: Callable[[Item], Fetched], items: Sequence[Item]) -> Iterator[Fetched]:
    """As `map`, with the next few calls already under way."""
    pool = ThreadPoolExecutor(AHEAD)
    try:
        coming = deque(pool.submit(fetch, item) for item in items[:AHEAD])
        for item in items[AHEAD:]:
            yield coming.popleft().result()
            coming.append(pool.submit(fetch, item))
        while coming:
            yield coming.popleft().result()
    finally:
        pool.shutdown(wait=False)  # an abandoned download may end this in the API's event loop


def at_hand(file: File, largest: int = LARGEST_BYTES) -> File:
    """In memory, unless it is on this machine or large."""
    if file.local_path() or file.size > largest:
        return file
    return MemoryFile(file.name, file.read())
