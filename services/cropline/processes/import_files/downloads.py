"""Download files in pieces, so that a worker that dies loses one piece and no more."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from cropline.addresses import AddressGuard
from cropline.errors import BadInput, TooLarge, about_input
from cropline.files import File
from cropline.formats.image_sets import relative_name
from cropline.limits import check_limit
from cropline.prefetching import prefetch
from cropline.processes.import_files.declaration import ImportLink, masked
from cropline.processes.steps import Context
from cropline.progress import each, silent
from cropline.remote_files import RemoteFile, fetch, look_up, with_retries
from cropline.settings import Settings

PIECE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class DownloadPiece:
    link_number: int
    file: RemoteFile
    part: range | None  # None for all of a file that takes no ranges
    most_bytes: float  # its share of the storage quota

    @property
    def size(self) -> int:
        if self.part is not None:
            return len(self.part)
        return PIECE_BYTES if self.file.size is None else self.file.size


def describe(link: ImportLink) -> RemoteFile:
    """Ask the link's server for the file's name and size."""
    with about_input(masked(link.url)):
        file = look_up(link.url, _guard())
        if not (link.name or file.name):
            raise BadInput(
                "The link names no file. Use a link that ends in the file's name, or give the link "
                "a 'name' through the API."
            )
        if file.size == 0:
            raise BadInput("The file is empty.")
    file = replace(file, name=link.name or relative_name(file.name))
    check_limit("max_upload_bytes", file.size or 0, f"Bytes in '{file.name}'")
    return file


def pieces_of(files: list[RemoteFile], free_bytes: float) -> list[DownloadPiece]:
    """Split the files into pieces. Those of unknown size share what the quota leaves."""
    known = sum(file.size or 0 for file in files)
    require_room(known, free_bytes)
    spare = (free_bytes - known) / max(sum(file.size is None for file in files), 1)
    pieces = []
    for number, file in enumerate(files):
        if file.takes_ranges and file.size:
            whole = range(file.size)
            parts = (whole[start : start + PIECE_BYTES] for start in whole[::PIECE_BYTES])
            pieces += [DownloadPiece(number, file, part, len(part)) for part in parts]
        else:
            pieces.append(DownloadPiece(number, file, None, (file.size or 0) + spare))
    return pieces


def download(pieces: list[DownloadPiece], context: Context) -> list[tuple[int, File]]:
    """Download the pieces, and return each as a file with the number of its link."""
    # Small files spend their time in waiting for replies, so several are fetched at once.
    own = context if len(pieces) == 1 else replace(context, progress=silent)
    files = prefetch(partial(_download, context=own), pieces)
    return [(piece.link_number, next(files)) for piece, _ in each(pieces, context.progress)]


def require_room(size: int, free_bytes: float) -> None:
    if size > free_bytes:
        raise TooLarge(
            f"The import needs {size:,} bytes, and your storage quota leaves {free_bytes:,.0f}. "
            "Delete uploads or jobs, or ask the operator for more."
        )


def _download(piece: DownloadPiece, context: Context) -> File:
    def chunks() -> Iterator[bytes]:
        size = 0
        for chunk in fetch(piece.file, piece.part, _guard()):
            size += len(chunk)
            check_limit("max_upload_bytes", size, "Bytes so far")
            require_room(size, piece.most_bytes)
            context.progress(min(size / piece.size, 1))
            yield chunk

    def keep() -> File:
        return context.keep_for_later(piece.file.name, io.BufferedReader(_Stream(chunks())))

    with about_input(piece.file.name):
        return with_retries(keep)


def _guard() -> AddressGuard:
    return AddressGuard(Settings().import_networks, "CROPLINE_IMPORT_NETWORKS")


class _Stream(io.RawIOBase):
    """A readable stream over chunks of bytes."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        taken, self._rest = self._rest[: len(buffer)], self._rest[len(buffer) :]
        buffer[: len(taken)] = taken
        return len(taken)
