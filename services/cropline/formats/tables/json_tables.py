"""Tables in JSON: records, columns, rows under a header, JSON lines, and BrAPI documents."""

import json
import re
from collections.abc import Iterable, Sequence, Sized
from itertools import chain
from typing import Any, TypeGuard

import polars as pl

from cropline.errors import BadInput
from cropline.formats.tables.cells import RawTable, check_density, named_table
from cropline.formats.tables.json_text import parse_json
from cropline.formats.tables.layout import table_in_grid
from cropline.formats.tables.numbers import ambiguous_texts
from cropline.formats.tables.options import TableOptions
from cropline.limits import check_size
from cropline.phrases import quoted_cell

Columns = list[Sequence[Any]]

# A CSV header may start with a bracket too, as in "[id],yield".
JSON_START = re.compile(
    rb"(?:\s*(?://|/\*|```)[^\n]{0,200}\n){0,9}"  # not JSON, but the parser says that best
    rb'\s*(?:\{\s*(?:["\'}]|$)|\[\s*(?:[\[\]{]|$|"[^"]*"\s*[,\]]|[-0-9.]+\s*,))'
)


def read_json(name: str, content: bytes, options: TableOptions) -> RawTable:
    document = parse_json(name, content.decode())
    warnings = _paging_warnings(document)
    headers, columns = _find_columns(name, _unwrapped(name, document))
    cells = [_as_text(column) for column in columns]
    if headers is None:
        grid = pl.DataFrame([column.alias(str(n)) for n, column in enumerate(cells)])
        table = table_in_grid(name, grid, options.header_row, {"format": "json"})
    else:
        table = named_table(cells, headers, {"format": "json"})
    table.warnings += warnings
    table.ambiguous_texts = ambiguous_texts(pl.Series([content]).cast(pl.String), '"', '"')
    return table


def _paging_warnings(document: Any) -> list[str]:
    try:
        pages = int(document["metadata"]["pagination"]["totalPages"])
    except (KeyError, TypeError, ValueError):
        return []
    if pages <= 1:
        return []
    return [f"This document is one page of {pages}; the others were not read."]


def _unwrapped(name: str, document: Any) -> Any:
    """The part that holds the table, out of any envelope."""
    if not isinstance(document, dict):
        return document
    if document.get("type") in ("FeatureCollection", "Feature"):
        raise BadInput(f"'{name}' is GeoJSON, not a table. Send it as plot boundaries.")
    if isinstance(document.get("result"), dict):
        return _unwrapped(name, document["result"])
    if _header_of(document) is not None:
        return document
    tables = [key for key, value in document.items() if _is_list_of(value, dict | list) and value]
    lists = [key for key, value in document.items() if isinstance(value, list)]
    for key in ("rows", "data"):
        if key in tables or (lists == [key] and not document[key]):
            return document[key]
    if len(tables) > 1 and tables == lists:
        raise BadInput(
            f"'{name}' holds several tables ({', '.join(map(quoted_cell, tables[:5]))}). Send one."
        )
    return document[tables[0]] if len(tables) == 1 and tables == lists else document


def _header_of(document: dict[str, Any]) -> tuple[list[str], list[Any]] | None:
    """The names and rows of a document that gives them apart, as BrAPI and pandas do."""
    rows = document.get("data", document.get("rows"))
    header = document.get("headerRow", document.get("columns"))
    if not _is_list_of(rows, list) or not _is_list_of(header, str):
        return None
    variables = document.get("observationVariables")
    traits = [
        str(trait.get("observationVariableName") or trait.get("observationVariableDbId") or "")
        for trait in (variables if _is_list_of(variables, dict) else [])
    ]
    return header + traits, rows


def _find_columns(name: str, table: Any) -> tuple[list[str] | None, Columns]:
    """The names and the columns. A list of rows has no names, as its header is yet to be found."""
    if _is_list_of(table, dict):
        return _from_records(name, table)
    if _is_list_of(table, list):
        width = max(map(len, table))
        _check_span(name, table, width)
        return None, _transposed(table, width)
    if isinstance(table, dict) and table:
        if header_and_rows := _header_of(table):
            return _from_rows(name, *header_and_rows)
        members = list(table.values())
        if _is_list_of(members, list):
            return _from_lists(name, table)
        if _is_list_of(members, dict):
            return _from_objects(name, table)
        if not any(isinstance(member, list) for member in members):
            return _from_records(name, [table])  # JSON lines with one line
    raise BadInput(
        f"'{name}' is JSON, but not a table. Send a list of records, such as "
        '[{"plot": 1, "yield": 5.2}], or {"rows": [...]}, or an object of equally long lists.'
    )


def _from_rows(name: str, headers: list[str], rows: list[Any]) -> tuple[list[str], Columns]:
    check_size(name, len(rows), len(headers))
    for number, row in enumerate(rows, 1):
        if len(row) != len(headers):
            raise BadInput(
                f"Row {number} of '{name}' has {len(row)} values for {len(headers)} "
                "columns. Give each row one value, or null, for each column."
            )
    return headers, _transposed(rows, len(headers))


def _from_lists(name: str, table: dict[str, Any]) -> tuple[list[str], Columns]:
    """An object with a list for each column."""
    columns = list(table.values())
    height = len(columns[0])
    check_size(name, height, len(columns))
    for key, column in table.items():
        if len(column) != height:
            raise BadInput(
                f"Column {quoted_cell(key)} of '{name}' has {len(column)} values, and the "
                f"first has {height}. Give every column as many."
            )
    return list(table), columns


def _from_objects(name: str, table: dict[str, Any]) -> tuple[list[str], Columns]:
    """An object of named records, or of columns keyed by row number, as pandas writes them."""
    members = list(table.values())
    keys = dict.fromkeys(chain.from_iterable(members))
    if not all(key.isdigit() for key in keys):
        headers, columns = _from_records(name, members)
        return ["", *headers], [list(table), *columns]
    check_size(name, len(keys), len(members))
    check_density(name, len(keys), len(members), sum(map(len, members)))
    return list(table), [[column.get(key) for key in keys] for column in members]


def _from_records(name: str, records: list[dict[str, Any]]) -> tuple[list[str], Columns]:
    """A list of objects. An object inside a record gives columns such as "soil.ph"."""
    keys: dict[str, Any] = {}
    for record in records:
        keys.update(record)
    _check_span(name, records, len(keys))
    headers: list[str] = []
    columns: Columns = []
    rows = ([*map(record.get, keys)] for record in records)
    for key, column in zip(keys, _transposed(rows, len(keys)), strict=True):
        first = next((cell for cell in column if cell is not None), None)
        if isinstance(first, dict) and _is_list_of(column, dict | None):
            inner_headers, inner = _from_records(name, [cell or {} for cell in column])
            headers += [f"{key}.{header}" for header in inner_headers]
            columns += inner
        else:
            headers.append(key)
            columns.append(column)
        check_size(name, len(records), len(columns))
    return headers, columns


def _check_span(name: str, rows: Sequence[Sized], width: int) -> None:
    check_size(name, len(rows), width)
    check_density(name, len(rows), width, sum(map(len, rows)))


def _transposed(rows: Iterable[list[Any]], width: int) -> Columns:
    cells: list[Any] = []
    for row in rows:
        cells += row
        cells += [None] * (width - len(row))
    return [cells[n::width] for n in range(width)]


def _is_list_of(value: Any, kind: Any) -> TypeGuard[list[Any]]:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _as_text(column: Sequence[Any]) -> pl.Series:
    if not set(map(type, column)) <= {str, type(None)}:
        column = [
            cell if isinstance(cell, str | None) else json.dumps(cell, ensure_ascii=False)
            for cell in column
        ]
    return pl.Series(values=column, dtype=pl.String)
