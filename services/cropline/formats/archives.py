"""ZIP archives from users: opened only when their unpacked size is within a limit."""

import copy
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO, cast

from cropline.errors import BadInput, TooLarge
from cropline.files import File
from cropline.limits import check_limit, limits

SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
PIECE_BYTES = 4_000_000
ENCRYPTED_FLAG = 1
# With any other method, one read may unpack any amount.
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# A file's share of the central directory, with the entries of its folder and macOS's metadata.
DIRECTORY_BYTES_PER_FILE = 500


class Archive(zipfile.ZipFile):
    """A ZIP file that never unpacks more of a member than the size that is listed for it.

    A stream from `open` already stops there.
    """

    def read(self, name: str | zipfile.ZipInfo, pwd: bytes | None = None) -> bytes:
        # ZipFile.read would unpack up to 2 GB, and only then cut that to the listed size.
        member = name if isinstance(name, zipfile.ZipInfo) else self.getinfo(name)
        return b"".join(self._pieces(member, member.file_size + 1))

    def check_sizes(self) -> None:
        """Raise if a member's size is not the listed one.

        Call this before giving the same bytes to another library, which may read past that size.
        """
        for member in self.infolist():
            for _ in self._pieces(member, PIECE_BYTES):
                pass

    def _pieces(self, member: zipfile.ZipInfo, size: int) -> Iterator[bytes]:
        longer = copy.copy(member)  # asking for one byte more shows whether the member goes on
        longer.file_size += 1
        with self.open(longer) as stream:
            while piece := stream.read(size):
                yield piece
            if stream.tell() != member.file_size:
                raise zipfile.BadZipFile(f"'{member.filename:.80}' has another size than is listed")


@contextmanager
def open_zip(file: File, limit: str = "max_dataset_bytes") -> Iterator[Archive]:
    """Open an archive whose unpacked size is within the limit of this name.

    Damage that is met later, while reading a member, is also raised as `BadInput`.
    """
    try:
        with file.open() as stream, _open_archive(stream, file.name) as archive:
            members = archive.infolist()
            if any(member.header_offset < 0 for member in members):
                raise zipfile.BadZipFile("a member starts before the file")
            unpacked = sum(member.file_size for member in members)
            check_limit(limit, unpacked, f"Unpacked bytes of '{file.name}'")
            if any(member.flag_bits & ENCRYPTED_FLAG for member in members):
                raise BadInput(f"'{file.name}' has a password. Save it without one.")
            if any(member.compress_type not in BOUNDED_METHODS for member in members):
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


def _open_archive(stream: BinaryIO, name: str) -> Archive:
    """Open the archive, unless its central directory is too large to load.

    zipfile makes an object of every entry before any can be counted, so millions of entries would
    take gigabytes. It has to read them first, though, and the stream can refuse that.
    """
    most_files = max(limits().max_files, 1000)
    refusal = TooLarge(
        f"'{name}' lists far more than {most_files:,} files. Send less at a time, or ask the "
        "operator to raise CROPLINE_MAX_FILES."
    )
    limited = _LimitedStream(stream, most_files * DIRECTORY_BYTES_PER_FILE, refusal)
    archive = Archive(cast(IO[bytes], limited))
    limited.bytes_left = math.inf  # the members have a limit of their own
    return archive


class _LimitedStream:
    """A stream that raises `error` when it is asked for more than `bytes_left` in all."""

    def __init__(self, stream: BinaryIO, bytes_left: float, error: Exception) -> None:
        self._stream, self.bytes_left, self._error = stream, bytes_left, error
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable

    def read(self, size: int = -1) -> bytes:
        # zipfile reads without a size only in the last 64 KiB, to find the directory.
        self.bytes_left -= max(size, 0)
        if self.bytes_left < 0:
            raise self._error
        return self._stream.read(size)
