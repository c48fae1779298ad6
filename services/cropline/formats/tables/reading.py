"""The one table reader. A file's content, never its name, says what format it has."""

import math
import re
from collections.abc import Sequence
from functools import partial

import charset_normalizer
import numpy as np
import polars as pl

from cropline.child_process import run_capped
from cropline.errors import BadInput
from cropline.files import File
from cropline.formats import archives
from cropline.formats.tables.cells import ColumnReading, RawTable
from cropline.formats.tables.delimited import read_delimited
from cropline.formats.tables.json_tables import JSON_START, read_json
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.parquet import read_parquet
from cropline.formats.tables.schema import TableSchema, describe
from cropline.formats.tables.stored import TableFile
from cropline.formats.tables.summaries import leave_out_summaries
from cropline.formats.tables.values import read_values
from cropline.formats.tables.weather.recognising import service_file
from cropline.formats.tables.weather.service_file import ServiceFile
from cropline.formats.tables.workbook import read_workbook
from cropline.limits import check_limit
from cropline.methods.preparation.ids import id_keys
from cropline.phrases import first_warnings

LISTED_WARNINGS = 20
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
NOT_TABLES = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II[*+]\x00|MM\x00[*+]|RIFF....WEBP|BM....\0\0|....ftyp": (
        "a picture or a video"
    ),
    rb"%PDF-": "a PDF document",
    rb"\xd0\xcf\x11\xe0": "an old Excel file (.xls) or one with a password",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|BZh.1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a": "a compressed archive",
    rb"SQLite format 3": "a database or a GeoPackage",
    rb"(?i:(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table|svg|kml))": "a web page or XML",
}
LARGE_JSON_BYTES = 10_000_000
FORMATS = "Send the table as CSV, TSV, XLSX, Parquet or JSON."


def read_table(file: File, options: TableOptions) -> tuple[pl.DataFrame, TableSchema]:
    check_limit("max_dataset_bytes", file.size, f"Bytes in '{file.name}'")
    if _may_expand(file):
        return run_capped(partial(_read_table, file, options), file.name, file.size)
    return _read_table(file, options)


def _may_expand(file: File) -> bool:
    """Whether reading the file may take much memory before its size as a table is known."""
    if isinstance(file, TableFile):  # the caller's own frame
        return False
    start = file.head(10_000)
    is_packed = start.startswith((*archives.SIGNATURES, b"PAR1"))
    return is_packed or (file.size > LARGE_JSON_BYTES and bool(JSON_START.match(start)))


def _read_table(file: File, options: TableOptions) -> tuple[pl.DataFrame, TableSchema]:
    try:
        table, service = _raw_table(file.name, file.read(), options)
        "".join(table.names.values()).encode()  # raises for a lone surrogate, which JSON can spell
    except UnicodeEncodeError:
        raise BadInput(f"'{file.name}' has a \\u escape that is half of a character.") from None
    except BaseException as error:
        # Each Rust library has a class of its own for a panic, and none is an Exception.
        if type(error).__name__ != "PanicException":
            raise
        raise BadInput(f"'{file.name}' is damaged. Save it again.") from None
    if not table.columns or not len(table.columns[0]):
        has = "column names but no rows" if table.columns else "no rows"
        raise BadInput(f"'{file.name}' has {has}. Check that the data was saved with it.")

    if service:
        options = _with_service_options(options, service)
    readings = read_values(table, options)
    if summary_rows := leave_out_summaries(file.name, table, readings, options.summary_rows):
        readings = read_values(table, options)  # a cell such as "Mean" may have kept a column text
    frame = pl.DataFrame([r.values.alias(table.name_of(r.values)) for r in readings])
    if service:
        frame = _finished_by_service(frame, table, service)
    schema = _describe_as_read(frame, table, readings)
    schema.summary_rows = summary_rows
    return frame, schema


def _describe_as_read(
    frame: pl.DataFrame, table: RawTable, readings: list[ColumnReading]
) -> TableSchema:
    """The frame's schema, with the problems and the warnings from reading it."""
    schema, warnings = describe(frame), table.warnings
    by_name = {table.name_of(reading.values): reading for reading in readings}
    for column in schema.columns:
        reading = by_name.get(column.name) or ColumnReading(frame[column.name])
        column.meant_as, column.problem = reading.meant_as, reading.problem
        column.question = reading.question
        if column.also_numbers and table.read_as["format"] != "parquet":
            column.also_numbers = reading.mostly_numbers  # and not text by the sender's wish
        if reading.meant_as:
            warnings.append(f"Column '{column.name}' was kept as text. {reading.problem}")
        warnings += reading.warnings
    schema.warnings = first_warnings(warnings, LISTED_WARNINGS)
    schema.read_as = table.read_as
    return schema


def _with_service_options(options: TableOptions, service: ServiceFile) -> TableOptions:
    missing, date_order = options.missing + service.missing, service.date_order
    return options.model_copy(
        update={"missing": missing, "date_order": options.date_order or date_order}
    )


def _finished_by_service(frame: pl.DataFrame, table: RawTable, file: ServiceFile) -> pl.DataFrame:
    frame = file.finished(frame)
    table.warnings += file.warnings
    table.read_as["service"] = file.service
    if file.in_celsius:
        table.read_as["temperature_unit"] = "celsius"
    return frame


def read_cells(file: File, options: TableOptions) -> np.ndarray:
    """Every cell of a sheet that `read_table` has accepted, as it was typed."""
    whole = options.model_copy(update={"header_row": 0})
    table, _ = _raw_table(file.name, file.read(), whole)
    return as_cells(table.columns)


def as_cells(columns: Sequence[pl.Series]) -> np.ndarray:
    texts = [id_keys(column).fill_null("").to_list() for column in columns]
    return np.array(texts, object).T


def _raw_table(
    name: str, content: bytes, options: TableOptions
) -> tuple[RawTable, ServiceFile | None]:
    """The file's cells, and the weather service's format that it is in, if any."""
    if content.startswith(archives.SIGNATURES):
        return read_workbook(name, content, options), None
    # A CSV file may start with a column of light readings called PAR1.
    if content.startswith(b"PAR1") and (content.endswith(b"\0PAR1") or content[4:5] == b"\x15"):
        return read_parquet(name, content), None
    for signature, kind in NOT_TABLES.items():
        if re.match(signature, content[:200], re.DOTALL):
            raise BadInput(f"'{name}' is {kind}, not a table that can be read. {FORMATS}")

    content, encoding = _as_utf8(name, content, options.encoding)
    service = service_file(name, content) if options.header_row is None else None
    if service:
        table = read_delimited(
            name, service.table.encode(), _with_service_options(options, service)
        )
    else:
        reader = read_json if JSON_START.match(content[:10_000]) else read_delimited
        table = reader(name, content, options)
    table.read_as["encoding"] = encoding
    if not options.encoding and not encoding.startswith("utf"):
        table.warnings.append(
            "The file is not Unicode, and was read as Western European (Windows-1252). If letters "
            "look wrong, set the option 'encoding' (such as cp1250 or cp1251), or save it as UTF-8."
        )
    return table, service


def _as_utf8(name: str, content: bytes, stated: str | None) -> tuple[bytes, str]:
    """The text, and the encoding that it came in."""
    # A one-character sample leaves the choice to what decodes. Letter statistics mislead on
    # tables, which have few letters: they take "Cañada" for Polish, and "éé" in UTF-8 for Korean.
    text = charset_normalizer.from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=[stated] if stated else ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if text is None:
        expected = f"{stated} text" if stated else "text in UTF-8, UTF-16 or Windows-1252"
        raise BadInput(
            f"'{name}' is not {expected}. If it is text, "
            f"name its 'encoding' (such as cp1250 or utf-16-le). {FORMATS}"
        )
    return str(text).lstrip("\ufeff").encode(), text.encoding
