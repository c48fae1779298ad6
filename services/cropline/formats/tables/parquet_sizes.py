"""The sizes that a Parquet file declares, which polars acts on but does not show.

Fields go by their numbers in parquet.thrift. Damage raises ValueError.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from cropline.formats.tables import thrift
from cropline.formats.tables.thrift import Long

MAGIC = b"PAR1"
MAX_FOOTER_BYTES = 50_000_000
INT32, DELTA_BINARY_PACKED, DELTA_BYTE_ARRAY = 1, 5, 7
# The two kinds of data page: where each has its header, and where that has the encoding.
DATA_HEADERS = {5: 2, 8: 4}
DICTIONARY_HEADER = 7

Struct = dict[int, Any]


@dataclass
class Prefixed:
    """The pages of a column chunk in which each value starts with part of the one before it."""

    column: Struct
    codec: int
    pages: list[tuple[Struct, slice]] = field(default_factory=list)


@dataclass
class Size:
    rows: int
    columns: int
    values: int = 0
    unpacked_bytes: int = 0  # without what `shared_bytes` gives
    prefixed: list[Prefixed] = field(default_factory=list)


def measure(content: bytes) -> Size:
    length = int.from_bytes(content[-8:-4], "little")
    if not content.endswith(MAGIC) or length > len(content) - 12:
        raise ValueError("its end is missing")
    if length > MAX_FOOTER_BYTES:
        raise ValueError("its footer is too long")
    with _reading_fields():
        footer = thrift.Reader(content, len(content) - 8 - length).struct()
        rows, schema, groups = footer[3], footer[2], footer[4]
        heights = [group[3] for group in groups]
        if min(heights, default=0) < 0 or sum(heights) != rows:
            raise ValueError("its row counts disagree")
        size, stored = Size(rows, len(schema) - 1), 0
        leaves = [node for node in schema[1:] if not node.get(5)]
        for group in groups:
            for column, chunk in zip(leaves, group[1], strict=True):
                start, packed = chunk[3].get(11) or chunk[3][9], chunk[3][7]
                end, stored = start + packed, stored + packed
                if not 0 <= start <= end <= len(content) or stored > len(content):
                    raise ValueError("a column lies outside the file")
                _add_pages(size, thrift.Reader(content, start), end, Prefixed(column, chunk[3][4]))
    return size


def _add_pages(size: Size, pages: thrift.Reader, end: int, prefixed: Prefixed) -> None:
    while pages.at < end:
        page = pages.struct()
        unpacked, packed = page[2], page[3]
        counts = [page[kind][1] for kind in (*DATA_HEADERS, DICTIONARY_HEADER) if kind in page]
        if len(counts) != 1 or min(unpacked, packed, *counts) < 0 or pages.at + packed > end:
            raise ValueError("a page has an impossible size")
        size.values += 0 if DICTIONARY_HEADER in page else counts[0]
        size.unpacked_bytes += max(unpacked, *counts) if DICTIONARY_HEADER in page else unpacked
        if any(page[k][at] == DELTA_BYTE_ARRAY for k, at in DATA_HEADERS.items() if k in page):
            prefixed.pages.append((page, slice(pages.at, pages.at + packed)))
        pages.at += packed
    if prefixed.pages:
        size.prefixed.append(prefixed)


def shared_bytes(content: bytes, chunk: Prefixed) -> int:
    """The sum of the prefixes, which is declared nowhere: 400 bytes can stand for gigabytes.

    Such a page starts with the prefixes' lengths, packed as a page of integers is. So the pages
    go into a file of their own that calls them integers, and polars unpacks only the lengths.
    """
    pages, count = [], 0
    with _reading_fields():
        for page, body in chunk.pages:
            [(kind, encoding)] = [(k, at) for k, at in DATA_HEADERS.items() if k in page]
            numbers = {n: v for n, v in page[kind].items() if 0 < n < 8 and isinstance(v, int)}
            header = {1: page[1], 2: page[2], 3: page[3]}
            header[kind] = numbers | {encoding: DELTA_BINARY_PACKED}
            pages += [thrift.encode(header), content[body]]
            count += page[kind][1]
        rows, length, start = Long(count), Long(sum(map(len, pages))), Long(len(MAGIC))
        described = {1: INT32, 2: [DELTA_BINARY_PACKED], 3: [b"n"], 4: chunk.codec}
        described |= {5: rows, 6: length, 7: length, 9: start}
        schema = [{4: b"root", 5: 1}, {1: INT32, 3: chunk.column[3], 4: b"n"}]
        groups = [{1: [{2: start, 3: described}], 2: length, 3: rows}]
        footer = thrift.encode({1: 1, 2: schema, 3: rows, 4: groups})
    file = b"".join([MAGIC, *pages, footer, len(footer).to_bytes(4, "little"), MAGIC])
    return int(pl.scan_parquet(file).select(pl.first().cast(pl.Int64).abs().sum()).collect().item())


@contextmanager
def _reading_fields() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError):  # a field is absent, or of another type
        raise ValueError("its footer cannot be read") from None
