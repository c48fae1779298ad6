"""What the reader of a weather service's format hands to the general table reader."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from cropline.formats.tables.options import DateOrder

NUMBER = r"(-?\d+(?:\.\d+)?)"


@dataclass
class ServiceFile:
    """A weather service's file as a plain table, with what its format says about it."""

    service: str
    table: str  # as delimited text
    missing: list[str] = field(default_factory=list)  # the service's codes for no data
    constants: dict[str, float | str] = field(default_factory=dict)  # such as the latitude
    in_celsius: bool = True  # False if only the headings or the values can tell
    date_order: DateOrder | None = None
    warnings: list[str] = field(default_factory=list)
    # Run on the typed table. They may add warnings.
    steps: list[Callable[[pl.DataFrame], pl.DataFrame]] = field(default_factory=list)

    def finished(self, frame: pl.DataFrame) -> pl.DataFrame:
        for step in self.steps:
            frame = step(frame)
        absent = (name for name in self.constants if name not in frame.columns)
        return frame.with_columns(pl.lit(self.constants[name]).alias(name) for name in absent)


def place_in(preamble: str) -> dict[str, float | str]:
    """The latitude and longitude, where lines above a table give them."""
    found = {
        name: re.search(rf"(?im)^[^!\n]*?\b{name}\s*[:=]?\s*{NUMBER}", preamble)
        for name in ("latitude", "longitude")
    }
    return {name: float(match[1]) for name, match in found.items() if match}


def blanked_above(text: str, position: int) -> str:
    """With empty lines in place of what precedes `position`, so that rows keep their numbers."""
    return "\n" * text.count("\n", 0, position) + text[position:]


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def has_numbers(frame: pl.DataFrame, name: str) -> bool:
    return name in frame.columns and frame.schema[name].is_numeric()
