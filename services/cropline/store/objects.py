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
from cropline.ranges import RangeReader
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

# A call to S3 cannot be interrupted, so it runs in a thread, which the caller can stop waiting for.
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
            self._store = probe_store = LocalStore(self.folder, mkdir=True)
        else:
            self._store = _remote_store(url, 120, RETRIES)
            probe_store = _remote_store(url, PROBE_SECONDS, {"max_retries": 0})
        self._watchdog = Watchdog(partial(obstore.head, probe_store, READINESS), FROZEN)

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self.url,)

    def put(self, key: str, name: str, chunks: Iterable[bytes]) -> "StoredFile":
        """Store a stream in constant memory. If it breaks off, nothing is stored."""
        meter = _StreamMeter()
        rest = meter.measure(chunks)
        first, second = next(rest, b""), next(rest, b"")
        # Plain bytes go in one request, where an iterator would begin a multipart upload.
        body = chain([first, second], rest) if second else first
        options: Any = {"chunk_size": CHUNK, "max_concurrency": PARTS_IN_FLIGHT}
        with self._errors_as_outages(meter):
            self._call(partial(obstore.put, self._store, key, body, **options))
            self._make_durable(key)
        return StoredFile(name, meter.size, meter.digest.hexdigest(), key, self)

    async def put_stream(self, key: str, name: str, chunks: AsyncIterator[bytes]) -> "StoredFile":
        """As `put`, holding no thread while the sender is slow."""
        meter, loop = _StreamMeter(), asyncio.get_running_loop()
        body = meter.measure_async(chunks)
        try:
            async with asyncio.timeout(None) as deadline:
                end_call = partial(loop.call_soon_threadsafe, _expire_now, deadline)
                with self._errors_as_outages(meter), self._watchdog.watching(end_call):
                    await obstore.put_async(
                        self._store, key, body, chunk_size=CHUNK, max_concurrency=PARTS_IN_FLIGHT
                    )
                    await asyncio.to_thread(self._make_durable, key)
        except TimeoutError:
            raise Outage(FROZEN) from None
        return StoredFile(name, meter.size, meter.digest.hexdigest(), key, self)

    def get_range(self, file: "StoredFile", start: int, end: int) -> memoryview:
        with self._errors_as_outages():
            try:
                read = partial(obstore.get_range, self._store, file.key, start=start, end=end)
                return memoryview(self._call(read))
            except FileNotFoundError:
                raise self.loss_of(file) from None

    def has(self, key: str) -> bool:
        with self._errors_as_outages(), suppress(FileNotFoundError):
            self._call(partial(obstore.head, self._store, key))
            return True
        return False

    def loss_of(self, file: "StoredFile") -> LostFile:
        """The error to raise for a file that is gone. It is also kept as `last_loss`."""
        cure = CURES_OF_LOSS[layout.area_of(file.key)]
        self.last_loss = LostFile(f"The object store has lost the file '{file.name}'. {cure}")
        return self.last_loss

    def list(self, prefix: str) -> Iterator[dict[str, float]]:
        """Batches of keys under a prefix, each with the time it was written."""
        with self._errors_as_outages():
            batches = iter(obstore.list(self._store, prefix, chunk_size=500))
            while batch := self._call(partial(next, batches, None)):
                yield {entry["path"]: entry["last_modified"].timestamp() for entry in batch}

    def delete(self, keys: Iterable[str]) -> None:
        with self._errors_as_outages():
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
        if not self.folder:
            return
        for path in (self.folder / prefix).rglob("*#*"):  # obstore writes to NAME#1, then renames
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - age:
                    path.unlink()

    def check(self) -> None:
        self.put(READINESS, READINESS, [b"ready"])

    def _call(self, call: Callable[[], T]) -> T:
        """Make a call to the store, and give it up if the watchdog finds the store frozen."""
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
        if not self.folder:
            return
        file = self.folder / key
        for path in (file, file.parent):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    @contextmanager
    def _errors_as_outages(self, source: "_StreamMeter | None" = None) -> Iterator[None]:
        """Count the store's failures and raise them as `Outage`, but not those of `source`."""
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
        return io.BufferedReader(RangeReader(self.read_range, self.size))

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
    """Raise if any of these files, which have one owner, is lost. It takes one listing."""
    stored = [file for file in files if isinstance(file, StoredFile)]
    if stored:
        storage, prefix = stored[0].storage, stored[0].key.rpartition("/")[0]
        keys = {key for batch in storage.list(prefix) for key in batch}
        if lost := next((file for file in stored if file.key not in keys), None):
            raise storage.loss_of(lost)


class _StreamMeter:
    """The size and checksum of what is written, and why it broke off if it did."""

    def __init__(self) -> None:
        self.size = 0
        self.digest = hashlib.sha256()
        self.failure: BaseException | None = None

    def measure(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        with self._noting_failure():
            yield from map(self._add, chunks)

    async def measure_async(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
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


def _expire_now(deadline: asyncio.Timeout) -> None:
    with suppress(RuntimeError):  # the call has ended meanwhile
        deadline.reschedule(0)


def _remote_store(url: str, timeout_seconds: int, retries: Any) -> Any:
    endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
    options: Any = {"allow_http": endpoint.startswith("http://"), "timeout": f"{timeout_seconds}s"}
    return from_url(url, retry_config=retries, client_options=options)


@cache
def _opened(url: str) -> Storage:
    """Open a store once in each process that unpickles stored files."""
    return Storage(url)
