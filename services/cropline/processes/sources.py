"""File inputs: named by a reference in a request, bound to files before the steps see them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from pydantic_core import core_schema

from cropline.files import File, set_checksum
from cropline.formats.models import StoredModel, read_model
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.reading import as_cells, read_cells
from cropline.formats.tables.schema import ColumnSchema, TableSchema
from cropline.formats.tables.stored import TableFile, scan_stored
from cropline.formats.tables.weather.stacking import joint_name, stack_weather
from cropline.limits import check_limit

SourceKind = Literal["table", "plots", "model", "images"]


@dataclass(frozen=True)
class Source:
    """An upload, or a finished job's output."""

    name: str
    sha256: str
    files: Sequence[File]
    info: dict[str, Any]  # what is known without opening it, such as a table's schema
    job_id: str | None = None
    original: File | None = None  # of a table, as it was sent
    title: str = ""  # what people know it by, if that is not its name


class FileInput:
    """The base of the inputs that are files. A step reads them through a subclass."""

    kind: ClassVar[SourceKind]
    reading: ClassVar[dict[str, Any]] = {}  # table options for a file that is sent as this input
    takes_several: ClassVar[bool] = False

    def __init__(self, source: Source | None) -> None:
        self._source = source

    @property
    def ready(self) -> bool:
        """False at submission, for the output of a job that has yet to finish."""
        return self._source is not None

    @property
    def source(self) -> Source:
        assert self._source is not None, "the job that makes this input has not finished"
        return self._source

    @property
    def name(self) -> str:
        return self.source.name

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.is_instance_schema(cls)

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: object) -> dict[str, Any]:
        link = {"type": "string", "examples": ["/jobs/ID/results/OUTPUT"]}
        forms: list[dict[str, Any]] = [
            {"type": "string", "description": "The id of an upload."},
            {"type": "object", "properties": {"href": link}, "required": ["href"]},
        ]
        if cls.takes_several:
            forms = [*forms, {"type": "array", "items": {"oneOf": forms}, "minItems": 1}]
        reading = {"x-cropline-reading": cls.reading} if cls.reading else {}
        return {"x-cropline-input": cls.kind, **reading, "oneOf": forms}

    @classmethod
    def joined(cls, sources: Sequence[Source]) -> Source:
        """Several files as one input. They are checked together once they are read."""
        files = [file for source in sources for file in source.files]
        return Source(", ".join(each.name for each in sources), set_checksum(files), files, {})


class TableInput(FileInput):
    kind = "table"

    @cached_property
    def schema(self) -> TableSchema:
        return TableSchema.model_validate(self.source.info)

    def load(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        frame = scan_stored(self.source.files[0])
        if columns is not None:
            # A selector takes names literally; pl.col reads "*" and "^a$" as patterns.
            frame = frame.select(pl.selectors.by_name(dict.fromkeys(columns)))
        return frame.collect()

    def column(self, name: str) -> ColumnSchema:
        return next(column for column in self.schema.columns if column.name == name)


class SheetInput(TableInput):
    """A grid of cells whose positions matter, such as a field map. No row is a header."""

    reading: ClassVar[dict[str, Any]] = {"header_row": 0}

    def cells(self) -> np.ndarray:
        """Every cell as trimmed text, headings too."""
        original, options = self.source.original, self.source.info.get("options", {})
        if original and self.schema.read_as.get("format") not in ("parquet", "json"):
            return read_cells(original, TableOptions.model_validate(options))
        return as_cells(self.load().get_columns())


class WeatherInput(TableInput):
    """One table, or several files that each hold a site or some years."""

    takes_several = True

    @classmethod
    def joined(cls, sources: Sequence[Source]) -> Source:
        tables = [TableInput(source) for source in sources]
        name = joint_name([table.name for table in tables])
        cells = sum(table.schema.rows * len(table.schema.columns) for table in tables)
        check_limit("max_table_cells", cells, f"Cells (rows times columns) in '{name}'")
        frame, schema = stack_weather([(each.name, each.load(), each.schema) for each in tables])
        checksum = set_checksum([source.original or source.files[0] for source in sources])
        return Source(name, checksum, [TableFile("table.parquet", frame)], schema.model_dump())


class PlotsInput(FileInput):
    kind = "plots"
    takes_several = True

    @property
    def files(self) -> Sequence[File]:
        return self.source.files


class ModelInput(FileInput):
    kind = "model"

    @property
    def model_kind(self) -> str:
        return str(self.source.info["model"]["kind"])

    @property
    def described(self) -> StoredModel:
        """The model's kind and unchecked meta, which are known without opening its file."""
        return StoredModel(self.model_kind, dict(self.source.info["model"]["meta"]), name=self.name)

    def load(self) -> StoredModel:
        return read_model(self.source.files[0])


class ImagesInput(FileInput):
    kind = "images"

    @property
    def files(self) -> Sequence[File]:
        """In the order of their names, which are unique."""
        return self.source.files
