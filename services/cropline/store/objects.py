"""The object store: a local folder or S3."""

import asyncio
import hashlib
import io
import os
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit
from urllib.request import url2pathname

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from cropline.errors import Outage
from cropline.files import File
from cropline.store.ranges import Ranges

CHUNK = 8 * 2**20  # S3 takes 10,000 parts, so objects reach 80 GB
PARTS_IN_FLIGHT = 3
# Brief, because jobs are retried from the database, and a request should get its 503 soon.
RETRIES: Any = {"max_retries": 3, "retry_timeout": timedelta(seconds=10)}


class Storage:
    def __init__(self, url: str) -> None:
        self.folder: Path | None = None
        self.outages = 0  # counted, since a decoder may swallow the error of a read
        self._store: ObjectStore
        if url.startswith("file:"):
            self.folder = Path(url2pathname(urlsplit(url).path))
            self._store = LocalStore(self.folder, mkdir=True)
        else:
            endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
            options: Any = {"allow_http": endpoint.startswith("http://"), "timeout": "120s"}
            self._store = from_url(url, retry_config=RETRIES, client_options=options)

    def put(self, key: str, name: str, chunks: Iterable[bytes]) -> "StoredFile":
        """Store a stream in constant memory. If it breaks off, nothing is stored."""
        tally, rest = _Tally(), iter(chunks)
        first, second = tally.add(next(rest, b"")), tally.add(next(rest, b""))
        body = chain([first, second], map(tally.add, rest)) if second else first
        with self._reaching():
            obstore.put(self._store, key, body, chunk_size=CHUNK, max_concurrency=PARTS_IN_FLIGHT)
            self._make_durable(key)
        return StoredFile(name, tally.size, tally.digest.hexdigest(), key, self)

    async def put_stream(
        self, key: str, name: str, start: bytes, chunks: AsyncIterator[bytes]
    ) -> "StoredFile":
        """As `put`, for `start` and then the rest as it arrives."""
        tally = _Tally()

        async def body() -> AsyncIterator[bytes]:
            yield tally.add(start)
            async for chunk in chunks:
                yield tally.add(chunk)

        with self._reaching():
            await obstore.put_async(
                self._store, key, body(), chunk_size=CHUNK, max_concurrency=PARTS_IN_FLIGHT
            )
            await asyncio.to_thread(self._make_durable, key)
        return StoredFile(name, tally.size, tally.digest.hexdigest(), key, self)

    def get_range(self, key: str, start: int, end: int) -> memoryview:
        # A lost object does not come back, so it must not be retried for ever.
        with self._reaching(lasting=(FileNotFoundError,)):
            return memoryview(obstore.get_range(self._store, key, start=start, end=end))

    def list(self, prefix: str) -> Iterator[dict[str, float]]:
        """Batches of keys under a prefix, each with the time it was written."""
        with self._reaching():
            for batch in obstore.list(self._store, prefix, chunk_size=500):
                yield {entry["path"]: entry["last_modified"].timestamp() for entry in batch}

    def delete(self, keys: Iterable[str]) -> None:
        with self._reaching():
            if self.folder:
                for path in (self.folder / key for key in keys):
                    path.unlink(missing_ok=True)
                    with suppress(OSError):  # it still holds others
                        path.parent.rmdir()
            elif keys := [*keys]:
                obstore.delete(self._store, keys)

    def delete_prefix(self, prefix: str) -> None:
        for batch in self.list(prefix):
            self.delete(batch)

    def delete_unfinished(self, prefix: str, age: float) -> None:
        """Remove what a killed writer left in a local folder, which listings do not show."""
        for path in (self.folder / prefix).rglob("*#*") if self.folder else ():
            if path.stat().st_mtime < time.time() - age:
                path.unlink(missing_ok=True)

    def check(self) -> None:
        self.put("readiness", "readiness", [b"ready"])

    def _make_durable(self, key: str) -> None:
        # A row is about to name this object, so it must outlast a power cut as the row will.
        for path in (self.folder / key, (self.folder / key).parent) if self.folder else ():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    @contextmanager
    def _reaching(self, lasting: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        try:
            yield
        except lasting:
            raise
        except (BaseError, OSError) as error:
            self.outages += 1
            full = "No space left" in str(error)
            state = "is full" if full else "cannot be used now"
            raise Outage(f"The object store {state}. Try again shortly.") from error


@dataclass
class StoredFile(File):
    name: str
    size: int
    sha256: str
    key: str
    storage: Storage

    def open(self) -> BinaryIO:
        if path := self.local_path():
            return path.open("rb")
        return io.BufferedReader(Ranges(partial(self.storage.get_range, self.key), self.size))

    def local_path(self) -> Path | None:
        return self.storage.folder and self.storage.folder / self.key


class _Tally:
    def __init__(self) -> None:
        self.size = 0
        self.digest = hashlib.sha256()

    def add(self, chunk: bytes) -> bytes:
        self.size += len(chunk)
        self.digest.update(chunk)
        return chunk
