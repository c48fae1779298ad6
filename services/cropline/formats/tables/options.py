"""What a sender can say about a table whose file alone is ambiguous."""

from typing import Literal

from charset_normalizer.constant import IANA_SUPPORTED
from charset_normalizer.utils import iana_name
from pydantic import BaseModel, ConfigDict, Field, field_validator

Mark = Literal[".", ","]
SummaryAnswer = Literal["drop", "keep", "none"]
DateOrder = Literal["dmy", "mdy", "ymd"]

# Names for the characters that a shell or `curl -F` would swallow.
CHARACTERS = {
    "comma": ",",
    "point": ".",
    "semicolon": ";",
    "space": " ",
    "tab": "\t",
    "\\t": "\t",
}


class TableOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    sheet: str | None = Field(default=None, description="The name or number (from 1) of a sheet.")
    header_row: int | None = Field(
        default=None,
        ge=0,
        le=10_000,
        description="The row of the file (from 1) that holds the column names; 0 if none does.",
    )
    separator: Literal[",", ";", "\t", "|", " "] | None = Field(
        default=None, description="Between cells: `comma`, `semicolon`, `tab`, `|` or `space`."
    )
    decimal: Mark | None = Field(
        default=None, description="The decimal mark, `point` or `comma`, which settles 1,234."
    )
    date_order: DateOrder | None = Field(
        default=None, description="The order of day, month and year, which settles 01/02/2024."
    )
    encoding: str | None = Field(
        default=None, max_length=40, description="The encoding of a text file, such as `cp1252`."
    )
    missing: list[str] = Field(
        default=[], max_length=100, description="Cells that mean no value, such as `-9999`."
    )
    text_columns: list[str] = Field(default=[], description="Columns to keep exactly as text.")
    number_columns: list[str] = Field(
        default=[], description="Columns that hold numbers although they look like ids (`007`)."
    )
    summary_rows: SummaryAnswer | None = Field(
        default=None,
        description="Settles rows that look like means or totals without proof: `drop` or `keep` "
        "them. `none` says that the table has no such rows, and keeps even the proven ones.",
    )

    @property
    def needs_text(self) -> bool:
        """Whether numbers must first be seen as they are written."""
        return bool(self.missing or self.text_columns)

    @field_validator("separator", "decimal", mode="before")
    @classmethod
    def _by_name(cls, value: object) -> object:
        if value == "":
            raise ValueError("it is empty; write the character's name, such as semicolon or comma")
        return CHARACTERS.get(value.lower(), value) if isinstance(value, str) else value

    @field_validator("missing", "text_columns", "number_columns", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str | int | float) else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        # Python's own codecs (punycode, unicode_escape) are not what any file is saved in.
        if name is not None and iana_name(name, strict=False) not in IANA_SUPPORTED:
            raise ValueError(f"'{name}' is not a known encoding; try utf-8, cp1252 or cp1250")
        return name
