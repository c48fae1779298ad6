"""Files as processes see them, wherever their bytes are."""

import hashlib
import io
import shutil
import weakref
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, BinaryIO

from cropline.ranges import RangeReader


class File(ABC):
    """A named file. It is cheap to pickle unless it is held in memory, so tasks can carry it."""

    name: str  # a relative path, extension included
    size: int
    sha256: str

    @abstractmethod
    def open(self) -> BinaryIO:
        """A seekable stream, which fetches only the ranges that are read."""

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def head(self, length: int) -> bytes:
        with self.open() as stream:
            return stream.read(length)

    def read_range(self, start: int, end: int) -> memoryview:
        with self.open() as stream:
            stream.seek(start)
            return memoryview(stream.read(end - start))

    def local_path(self) -> Path | None:
        """The file's path, if it is on this machine. The path need not have its extension."""
        return None


class LocalFile(File):
    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or path.name
        self.size = path.stat().st_size

    @cached_property
    def sha256(self) -> str:  # type: ignore[override]
        with self.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def open(self) -> BinaryIO:
        return self.path.open("rb")

    def local_path(self) -> Path:
        return self.path


class TemporaryCopy(LocalFile):
    """A stream copied to a temporary file, which is deleted with the last reference to this."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        with stream, NamedTemporaryFile(prefix="cropline-", delete=False) as copy:
            weakref.finalize(self, Path(copy.name).unlink, missing_ok=True)
            shutil.copyfileobj(stream, copy)
        super().__init__(Path(copy.name), name)


@dataclass
class MemoryFile(File):
    name: str
    content: bytes = field(repr=False)

    def __post_init__(self) -> None:
        self.size = len(self.content)

    @cached_property
    def sha256(self) -> str:  # type: ignore[override]
        return hashlib.sha256(self.content).hexdigest()

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content)


class JoinedFile(File):
    """Several files read as one, such as the segments of a resumable upload."""

    def __init__(self, name: str, pieces: Sequence[File]) -> None:
        self.name, self._pieces = name, pieces
        self._starts = [0, *accumulate(piece.size for piece in pieces)]
        self.size = self._starts[-1]

    @cached_property
    def sha256(self) -> str:  # type: ignore[override]
        return self.checksum("sha256")

    def open(self) -> BinaryIO:
        return io.BufferedReader(RangeReader(self._from_one_piece, self.size))

    def checksum(self, algorithm: str) -> str:
        digest = hashlib.new(algorithm, usedforsecurity=False)
        for chunk in chunks_of(self.open(), 2**20):
            digest.update(chunk)
        return digest.hexdigest()

    def _from_one_piece(self, start: int, end: int) -> memoryview:
        """The bytes from `start`, as far as `end` or the end of the piece that `start` is in."""
        index = bisect_right(self._starts, start) - 1
        piece, offset = self._pieces[index], self._starts[index]
        return piece.read_range(start - offset, min(end - offset, piece.size))


def set_checksum(files: Sequence[File]) -> str:
    """The SHA-256 of what `sha256sum` would print for the files."""
    listing = "".join(f"{file.sha256}  {file.name}\n" for file in files)
    return hashlib.sha256(listing.encode()).hexdigest()


def chunks_of(stream: IO[bytes], size: int) -> Iterator[bytes]:
    """The rest of a stream, which is closed at its end."""
    with stream:
        while chunk := stream.read(size):
            yield chunk
