"""A stored table, written out in the format that a download asks for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cropline.files import File
from cropline.formats import exchange
from cropline.formats.tables.stored import scan_stored
from cropline.formats.tables.writing import TableFormat, table_pieces

ExportFormat = Literal[TableFormat, "brapi", "geojson"]

# The work of writing one cell, as the bytes of CSV that are read in the same time.
WORK_PER_CELL = {"parquet": 2, "csv": 4, "json": 6, "brapi": 20, "geojson": 20, "xlsx": 200}


@dataclass(frozen=True)
class Export:
    table: File  # Parquet
    rows: int
    columns: int
    format: ExportFormat
    offset: int = 0
    limit: int | None = None
    boundaries: File | None = None  # for GeoJSON

    @property
    def identity(self) -> str:
        """A text that changes whenever the content does, for ETags and for sharing a conversion."""
        boundaries = self.boundaries.sha256 if self.boundaries else ""
        return f"{self.table.sha256} {self.format} {self.offset} {self.limit} {boundaries}"

    @property
    def is_as_stored(self) -> bool:
        return (self.format, self.offset, self.limit) == ("parquet", 0, None)

    @property
    def work(self) -> int:
        """How much work the export is, as the bytes of CSV that take as long to read."""
        rows = len(range(self.rows)[self.offset :][: self.limit])
        return max(self.table.size, rows * self.columns * WORK_PER_CELL[self.format])

    def write(self, path: Path) -> None:
        table = scan_stored(self.table).slice(self.offset, self.limit).collect()
        with path.open("wb") as stream:
            if self.format == "brapi":
                stream.write(exchange.write_brapi(table, self.rows, self.offset, self.limit))
            elif self.format == "geojson":
                assert self.boundaries
                stream.write(exchange.write_on_map(table, self.boundaries.read()))
            else:
                stream.writelines(table_pieces(table, self.format))
