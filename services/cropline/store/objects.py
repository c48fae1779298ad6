"""The object store: a local folder or S3."""

import asyncio
import hashlib
import io
import os
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from urllib.parse import urlsplit
from urllib.request import url2pathname

import obstore
from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from cropline.errors import LostFile, Outage
from cropline.files import File
from cropline.ranges import Ranges
from cropline.store import layout
from cropline.store.watchdog import PROBE_SECONDS, Watchdog

T = TypeVar("T")

CHUNK = 8 * 2**20  # S3 takes 10,000 parts, so objects reach 80 GB
PARTS_IN_FLIGHT = 3
# Brief, because jobs are retried from the database, and a request should get its 503 soon.
RETRIES: Any = {"max_retries": 3, "retry_timeout": timedelta(seconds=10)}
READINESS = "readiness"
FROZEN = "The object store does not answer. Try again shortly."
CURES_OF_LOSS = {
    "uploads": "Send the same file again: an image to its set, and a dataset as a new upload.",
    "results": "Run the job that made it again.",
    "scratch": "Begin the upload or the import again.",
}

# A call to S3 cannot be interrupted, so it has a thread of its own, which the caller can leave.
_calls = ThreadPoolExecutor(256, "storage")


class Storage:
    def __init__(self, url: str) -> None:
        self.url = url
        self.folder: Path | None = None
        # Failures are noted as well as raised, since a decoder may swallow the error of a read.
        self.outages = 0
        self.last_loss: LostFile | None = None
        self._store: ObjectStore
        if url.startswith("file:"):
            self.folder = Path(url2pathname(urlsplit(url).path))
            self._store = impatient = LocalStore(self.folder, mkdir=True)
        else:
            self._store = _remote(url, 120, RETRIES)
            impatient = _remote(url, PROBE_SECONDS, {"max_retries": 0})
        self._watchdog = Watchdog(partial(obstore.head, impatient, READINESS), FROZEN)

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self.url,)

    def put(self, key: str, name: str, chunks: Iterable[bytes]) -> "StoredFile":
        """Store a stream in constant memory. If it breaks off, nothing is stored."""
        tally = _Tally()
        rest = tally.counted(chunks)
        first, second = next(rest, b""), next(rest, b"")
        body = chain([first, second], rest) if second else first
        options: Any = {"chunk_size": CHUNK, "max_concurrency": PARTS_IN_FLIGHT}
        with self._reaching(tally):
            self._call(partial(obstore.put, self._store, key, body, **options))
            self._make_durable(key)
        return StoredFile(name, tally.size, tally.digest.hexdigest(), key, self)

    async def put_stream(self, key: str, name: str, chunks: AsyncIterator[bytes]) -> "StoredFile":
        """As `put`, holding no thread while the sender is slow."""
        tally, loop = _Tally(), asyncio.get_running_loop()
        body = tally.counted_as_they_come(chunks)
        try:
            async with asyncio.timeout(None) as patience:
                end_call = partial(loop.call_soon_threadsafe, _run_out, patience)
                with self._reaching(tally), self._watchdog.watching(end_call):
                    await obstore.put_async(
                        self._store, key, body, chunk_size=CHUNK, max_concurrency=PARTS_IN_FLIGHT
                    )
                    await asyncio.to_thread(self._make_durable, key)
        except TimeoutError:
            raise Outage(FROZEN) from None
        return StoredFile(name, tally.size, tally.digest.hexdigest(), key, self)

    def get_range(self, file: "StoredFile", start: int, end: int) -> memoryview:
        with self._reaching():
            try:
                read = partial(obstore.get_range, self._store, file.key, start=start, end=end)
                return memoryview(self._call(read))
            except FileNotFoundError:
                raise self.loss_of(file) from None

    def has(self, key: str) -> bool:
        with self._reaching(), suppress(FileNotFoundError):
            self._call(partial(obstore.head, self._store, key))
            return True
        return False

    def loss_of(self, file: "StoredFile") -> LostFile:
        cure = CURES_OF_LOSS[layout.area_of(file.key)]
        self.last_loss = LostFile(f"The object store has lost the file '{file.name}'. {cure}")
        return self.last_loss

    def list(self, prefix: str) -> Iterator[dict[str, float]]:
        """Batches of keys under a prefix, each with the time it was written."""
        with self._reaching():
            batches = iter(obstore.list(self._store, prefix, chunk_size=500))
            while batch := self._call(partial(next, batches, None)):
                yield {entry["path"]: entry["last_modified"].timestamp() for entry in batch}

    def delete(self, keys: Iterable[str]) -> None:
        with self._reaching():
            if self.folder:
                for path in (self.folder / key for key in keys):
                    path.unlink(missing_ok=True)
                    with suppress(OSError):  # it still holds others
                        path.parent.rmdir()
            elif keys := [*keys]:
                self._call(partial(obstore.delete, self._store, keys))

    def delete_prefix(self, prefix: str) -> None:
        for batch in self.list(prefix):
            self.delete(batch)
        self.delete_unfinished(prefix, 0)

    def delete_unfinished(self, prefix: str, age: float) -> None:
        """Remove what a killed writer left in a local folder, which listings do not show."""
        for path in (self.folder / prefix).rglob("*#*") if self.folder else ():
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - age:
                    path.unlink()

    def check(self) -> None:
        self.put(READINESS, READINESS, [b"ready"])

    def _call(self, call: Callable[[], T]) -> T:
        if self.folder:
            return call()
        given_up: Future[Any] = Future()
        with self._watchdog.watching(partial(given_up.set_result, None)):
            answer = _calls.submit(call)
            wait([answer, given_up], return_when=FIRST_COMPLETED)
        if not answer.done():
            raise Outage(FROZEN)
        return answer.result()

    def _make_durable(self, key: str) -> None:
        # A row is about to name this object, so it must outlast a power cut as the row will.
        for path in (self.folder / key, (self.folder / key).parent) if self.folder else ():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    @contextmanager
    def _reaching(self, source: "_Tally | None" = None) -> Iterator[None]:
        try:
            yield
        except Outage:
            self.outages += 1
            raise
        except (BaseError, OSError) as error:
            if source and source.failure:  # the store's client has wrapped it
                raise source.failure from None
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
        return io.BufferedReader(Ranges(self.read_range, self.size))

    def read_range(self, start: int, end: int) -> memoryview:
        # This may be called from inside a `put`, whose thread obstore cannot use a second time.
        if self.local_path():
            return super().read_range(start, end)
        return self.storage.get_range(self, start, end)

    def local_path(self) -> Path | None:
        path = self.storage.folder and self.storage.folder / self.key
        if path and not path.exists():
            raise self.storage.loss_of(self)
        return path


def require_all(files: Iterable[File]) -> None:
    """Raise if any of one owner's files is lost. One listing does for a thousand."""
    stored = [file for file in files if isinstance(file, StoredFile)]
    if stored:
        storage, prefix = stored[0].storage, stored[0].key.rpartition("/")[0]
        keys = {key for batch in storage.list(prefix) for key in batch}
        if lost := next((file for file in stored if file.key not in keys), None):
            raise storage.loss_of(lost)


class _Tally:
    """The size and checksum of what is written, and why it broke off if it did."""

    def __init__(self) -> None:
        self.size = 0
        self.digest = hashlib.sha256()
        self.failure: BaseException | None = None

    def counted(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        with self._noting_failure():
            yield from map(self._add, chunks)

    async def counted_as_they_come(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        with self._noting_failure():
            async for chunk in chunks:
                yield self._add(chunk)

    def _add(self, chunk: bytes) -> bytes:
        self.size += len(chunk)
        self.digest.update(chunk)
        return chunk

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except GeneratorExit:
            raise
        except BaseException as error:
            self.failure = error
            raise


def _run_out(patience: asyncio.Timeout) -> None:
    with suppress(RuntimeError):  # the call has ended meanwhile
        patience.reschedule(0)


def _remote(url: str, timeout_seconds: int, retries: Any) -> Any:
    endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
    options: Any = {"allow_http": endpoint.startswith("http://"), "timeout": f"{timeout_seconds}s"}
    return from_url(url, retry_config=retries, client_options=options)


@cache
def _opened(url: str) -> Storage:
    """One for each process that is sent stored files."""
    return Storage(url)
