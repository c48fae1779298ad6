"""What is known about a table without loading it, and how column names are matched."""

from functools import cache
from typing import Literal

import polars as pl
from pydantic import BaseModel, Field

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


class TableSchema(BaseModel):
    rows: int
    columns: list[ColumnSchema]
    warnings: list[str] = []
    read_as: dict[str, str | int | list[str]] = Field(
        default={}, description="How the file was understood: format, sheet, separator and so on."
    )


def name_key(name: str) -> str:
    """Two column names are the same when their keys are."""
    return name.strip().casefold()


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
    columns = [
        ColumnSchema(name=cells.name, type=column_type(cells.dtype), missing=cells.null_count())
        for cells in frame.get_columns()
    ]
    return TableSchema(rows=frame.height, columns=columns)
