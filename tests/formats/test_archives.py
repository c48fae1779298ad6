"""The bound on a ZIP file's central directory."""

import tracemalloc

import pytest

from cropline.errors import TooLarge
from cropline.files import LocalFile, MemoryFile
from cropline.formats.archives import DIRECTORY_BYTES_PER_FILE, open_zip
from tests.faults.limits.oversized import long_listing, padded, zipped

MOST_FILES = 1000
DIRECTORY_BYTES = MOST_FILES * DIRECTORY_BYTES_PER_FILE


def test_a_long_directory_is_refused_before_it_is_read(set_limit, tmp_path):
    set_limit("max_files", MOST_FILES)
    path = tmp_path / "long.zip"
    path.write_bytes(long_listing(200_000))
    tracemalloc.start()
    try:
        with (
            pytest.raises(TooLarge, match=r"'long\.zip' lists far more than 1,000 files"),
            open_zip(LocalFile(path)),
        ):
            pass
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < DIRECTORY_BYTES < path.stat().st_size / 10


def test_members_may_be_larger_than_a_directory_may(set_limit):
    set_limit("max_files", MOST_FILES)
    content = padded(zipped({}), 2 * DIRECTORY_BYTES)
    with open_zip(MemoryFile("large.zip", content)) as archive:
        assert archive.read("padding") == bytes(2 * DIRECTORY_BYTES)
