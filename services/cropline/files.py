"""Files as processes see them, wherever their bytes are."""

import hashlib
import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, BinaryIO


class File(ABC):
    """Named bytes. Cheap to pickle unless held in memory, so shards can carry them."""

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

    def local_path(self) -> Path | None:
        """Where the bytes lie on this machine, if they do. Its name says nothing of the format."""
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


def set_checksum(files: Sequence[File]) -> str:
    """The SHA-256 of what `sha256sum` would print for the files."""
    listing = "".join(f"{file.sha256}  {file.name}\n" for file in files)
    return hashlib.sha256(listing.encode()).hexdigest()


def chunks_of(stream: IO[bytes], size: int) -> Iterator[bytes]:
    """The rest of a stream, which is closed at its end."""
    with stream:
        while chunk := stream.read(size):
            yield chunk
