"""Tables that Cropline keeps for itself, as Parquet."""

from functools import cached_property

import polars as pl

from cropline.files import File, MemoryFile
from cropline.formats.tables.writing import write_table


class TableFile(MemoryFile):
    """A table that becomes Parquet only if its bytes are asked for."""

    def __init__(self, name: str, frame: pl.DataFrame) -> None:
        self.name = name
        self.frame = frame

    @cached_property
    def content(self) -> bytes:  # type: ignore[override]
        return write_table(self.frame, "parquet")

    @cached_property
    def size(self) -> int:  # type: ignore[override]
        return len(self.content)


def scan_stored(file: File) -> pl.LazyFrame:
    """From a local store, only the rows and columns that are asked for are read."""
    if isinstance(file, TableFile):
        return file.frame.lazy()
    return pl.scan_parquet(file.local_path() or file.read(), glob=False)
