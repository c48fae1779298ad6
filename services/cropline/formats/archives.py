"""ZIP archives from users: opened only when their unpacked size is within a limit."""

import copy
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from cropline.errors import BadInput, TooLarge
from cropline.files import File
from cropline.limits import check_limit, limits

SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
PIECE_BYTES = 4_000_000
LISTING_BYTES_PER_FILE = 500  # for its name, and those of hidden twins and folders


class Archive(zipfile.ZipFile):
    """Trusts no member to end at its listed size. A stream from `open` stops there by itself."""

    def read(self, name: str | zipfile.ZipInfo, pwd: bytes | None = None) -> bytes:
        # zipfile's own would unpack up to 2 GB before it cuts that to the listed size.
        member = name if isinstance(name, zipfile.ZipInfo) else self.getinfo(name)
        return b"".join(self._pieces(member, member.file_size + 1))

    def check_sizes(self) -> None:
        """Call this before another library, which may read on, is given the same bytes."""
        for member in self.infolist():
            for _ in self._pieces(member, PIECE_BYTES):
                pass

    def _pieces(self, member: zipfile.ZipInfo, size: int) -> Iterator[bytes]:
        longer = copy.copy(member)
        longer.file_size += 1
        with self.open(longer) as stream:
            while piece := stream.read(size):
                yield piece
            if stream.tell() != member.file_size:
                raise zipfile.BadZipFile(f"'{member.filename:.80}' has another size than is listed")


@contextmanager
def open_zip(file: File, limit: str = "max_dataset_bytes") -> Iterator[Archive]:
    """Damage met while reading a member is reported as bad input too."""
    try:
        with file.open() as stream, _listed(stream, file.name) as archive:
            members = archive.infolist()
            if any(member.header_offset < 0 for member in members):
                raise zipfile.BadZipFile("a member starts before the file")
            unpacked = sum(member.file_size for member in members)
            check_limit(limit, unpacked, f"Unpacked bytes of '{file.name}'")
            if any(member.flag_bits & 1 for member in members):
                raise BadInput(f"'{file.name}' has a password. Save it without one.")
            # Other methods have no bound on what one read may unpack.
            if any(
                m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members
            ):
                raise BadInput(f"'{file.name}' is not packed with Deflate. Save it as a plain ZIP.")
            yield archive
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        UnicodeDecodeError,
    ) as error:
        raise BadInput(
            f"'{file.name}' is a damaged ZIP archive ({error}). Send it again."
        ) from error


def _listed(stream: BinaryIO, name: str) -> Archive:
    # zipfile makes an object of every entry before any can be counted.
    closing = zipfile._EndRecData(stream)  # type: ignore[attr-defined]
    listing = closing[zipfile._ECD_SIZE] if closing else 0  # type: ignore[attr-defined]
    most = max(limits().max_files, 1000)
    if most * LISTING_BYTES_PER_FILE < listing < stream.seek(0, 2):
        raise TooLarge(
            f"'{name}' lists far more than {most:,} files. Send less at a time, or ask the "
            "operator to raise CROPLINE_MAX_FILES."
        )
    return Archive(stream)
