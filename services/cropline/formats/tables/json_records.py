"""JSON as a program writes it: a list of flat records, all with the same keys and types.

polars reads such a list several times faster than Python builds its objects. But it converts or
drops in silence what does not fit, so every value that it gives is checked against the file.
"""

import json
import re
from typing import Any

import numpy as np
import polars as pl

from cropline.formats.tables.cells import RawTable, named_table
from cropline.formats.tables.numbers import POINT_DOUBT
from cropline.formats.tables.numeric_labels import ID_NAME
from cropline.formats.tables.scanning import count_byte, find_byte
from cropline.limits import limits

SAMPLE_BYTES = 5000
OPENING = re.compile(rb'[ \t\r\n]*(\{\s*"(?:rows|data)"\s*:\s*)?(?=\[\s*\{)')
CLOSING = re.compile(rb"\s*\}\s*")
SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
# The kind of a value shows in its first byte. 0 is null, and 4 is what no cell can hold.
KINDS = np.full(256, 4, np.uint8)
KINDS[list(b'n"tf-0123456789')] = [0, 1, 2, 2, *[3] * 11]
KIND_OF = {pl.String(): 1, pl.Boolean(): 2, pl.Int64(): 3, pl.Float64(): 3}


def read_even_records(content: bytes) -> RawTable | None:
    """None for any other document, and wherever a value must be judged by how it is written."""
    if not (listing := _list_in(content)) or not (sample := _first_records(listing)):
        return None
    schema = {key: _dtype({type(record.get(key)) for record in sample}) for key in sample[0]}
    starts = _value_starts(listing)
    height = count_byte(listing, ord("{"))
    too_large = len(starts) > limits().max_table_cells or len(schema) > limits().max_table_columns
    if too_large or len(starts) != height * len(schema):
        return None
    try:
        frame = pl.read_json(listing, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    table = named_table(frame.get_columns(), frame.columns, {"format": "json"})
    if (frame.height, len(table.columns)) != (height, len(schema)):
        return None
    if not _is_faithful(table.columns, listing, starts.reshape(height, -1)):
        return None
    for cells in table.columns:
        if cells.dtype == pl.Float64 and ID_NAME.fullmatch(table.name_of(cells)):
            return None
        if cells.dtype == pl.String and cells.str.contains(f"^ *{POINT_DOUBT} *$").any():
            return None
    table.typed_doubts = []
    return table


def _list_in(content: bytes) -> bytes | None:
    if not (opening := OPENING.match(content)):
        return None
    if not opening[1]:
        return content[opening.end() :]
    end = content.rfind(b"]") + 1
    return content[opening.end() : end] if CLOSING.fullmatch(content, end) else None


def _first_records(listing: bytes) -> list[dict[str, Any]]:
    end = listing.find(b"}", SAMPLE_BYTES, 1000 * SAMPLE_BYTES) + 1
    try:
        sample = json.loads(listing[:end] + b"]" if end else listing[: 2 * SAMPLE_BYTES])
    except ValueError:
        return []
    return sample if all(record and isinstance(record, dict) for record in sample) else []


def _dtype(types: set[type]) -> pl.DataType:
    if float in types:
        return pl.Float64()
    return pl.Int64() if int in types else pl.Boolean() if bool in types else pl.String()


def _value_starts(listing: bytes) -> np.ndarray:
    data = np.frombuffer(listing, np.uint8)
    ends = [at[data.take(at - 1) == ord('"')] for at in find_byte(listing, ord(":"))]
    starts = np.concatenate(ends) + 1
    starts += data.take(starts, mode="clip") == ord(" ")
    return starts


def _is_faithful(columns: list[pl.Series], listing: bytes, starts: np.ndarray) -> bool:
    """Whether the columns hold what is written at `starts`, which has a row for each record."""
    data = np.frombuffer(listing, np.uint8)
    written = KINDS.take(data.take(starts, mode="clip"))
    filled = pl.DataFrame(columns).select(pl.all().is_not_null()).to_numpy()
    if (written != filled * np.array([KIND_OF[cells.dtype] for cells in columns], np.uint8)).any():
        return False
    for n, cells in enumerate(columns):
        if cells.dtype == pl.Int64:
            # Anything after the digits was cut off. More than 15 of them make an id.
            digits = cells.drop_nulls().cast(pl.String).str.len_bytes().to_numpy()
            after = data.take(starts[filled[:, n], n] + digits, mode="clip").tobytes()
            if digits.max(initial=0) > 15 or after.translate(None, b",} \r\n"):
                return False
    quotes = count_byte(listing, ord('"'))
    if b"\\" in listing:
        if SURROGATE.search(listing):
            return False
        quotes -= listing.replace(b"\\\\", b"").count(b'\\"')
    # So there is no other key.
    return bool(quotes == 2 * (written.size + np.count_nonzero(written == 1)))
