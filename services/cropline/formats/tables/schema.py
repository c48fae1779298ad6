"""What is known about a table without loading it, and how column names are matched."""

from functools import cache
from typing import Literal

import polars as pl
from pydantic import BaseModel, Field

from cropline.errors import AmbiguousInput, BadInput, Question
from cropline.formats.tables.numeric_labels import is_also_numbers

ColumnType = Literal["integer", "number", "text", "boolean", "date", "datetime"]


class ColumnSchema(BaseModel):
    name: str
    type: ColumnType
    missing: int = Field(description="Empty cells.")
    meant_as: Literal["number", "date"] | None = Field(
        default=None, description="What most cells are, in a column that had to be kept as text."
    )
    problem: str | None = Field(
        default=None, description="Why it was kept as text, with the rows and the cure."
    )
    question: Question | None = Field(
        default=None, description="The table option that settles `problem`, with its choices."
    )
    also_numbers: bool = Field(
        default=False,
        description="Text such as 1.1 and 1.10, or None and 50, which is read as numbers only "
        "where a job needs numbers.",
    )

    @property
    def holds_numbers(self) -> bool:
        return self.type in ("integer", "number") or self.also_numbers

    @property
    def holds_dates(self) -> bool:
        return self.type in ("date", "datetime")

    def refusal(self, message: str) -> BadInput:
        """The error for a job that cannot use the column, with its question if it has one."""
        return AmbiguousInput(message, self.question) if self.question else BadInput(message)


class TableSchema(BaseModel):
    rows: int
    columns: list[ColumnSchema]
    warnings: list[str] = []
    summary_rows: list[int] = Field(
        default=[], description="The rows of the file that were left out for summing up others."
    )
    read_as: dict[str, str | int | list[str]] = Field(
        default={}, description="How the file was understood: format, sheet, separator and so on."
    )


@cache
def column_type(dtype: pl.DataType) -> ColumnType:
    if dtype.is_integer():
        return "integer"
    if dtype.is_numeric():
        return "number"
    if dtype == pl.Boolean:
        return "boolean"
    if dtype == pl.Date:
        return "date"
    return "datetime" if dtype == pl.Datetime else "text"


def describe(frame: pl.DataFrame) -> TableSchema:
    """The schema of a frame, from its columns alone."""
    columns = [
        ColumnSchema(
            name=cells.name,
            type=column_type(cells.dtype),
            missing=cells.null_count(),
            also_numbers=is_also_numbers(cells),
        )
        for cells in frame.get_columns()
    ]
    return TableSchema(rows=frame.height, columns=columns)
