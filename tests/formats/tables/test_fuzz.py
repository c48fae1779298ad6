"""Damaged files and formulas give a result or a refusal. FUZZ=100 tries 100 times as many."""

import csv
import io
import json
import os
import random
import re
import zipfile
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

import cropline
from cropline.errors import BadInput
from cropline.files import MemoryFile
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.reading import read_table
from cropline.formats.tables.schema import TableSchema
from cropline.formats.tables.writing import write_table
from cropline.methods.indices.formulas import FUNCTIONS

ROUNDS = 100 * int(os.environ.get("FUZZ", "1"))
FRAME = pl.DataFrame(
    {
        "plot": ["007", "008", "009"],
        "genotype": ["Blé", None, "a, b"],
        "yield": [5.5, 1.234, 1 / 3],
        "n": [1, None, 3],
        "ok": [True, False, None],
        "date": [date(2024, 1, 31), None, date(2024, 2, 1)],
        "at": [datetime(2024, 1, 31, 9, 30)] * 3,
    }
)
TEXTS = [
    FRAME.write_csv(),
    "Trial 4\n\nplot;date;yield\n;;t/ha\n1;31.01.24;1.234,5\n2;1.2.2024;NA\nMean;;1234,5\nLSD;;2\n",
    'a\tb\tc\n1 Feb 2024\t"1,234"\t1/31/2024 1:05 PM\nMarch 3, 24\t−2.5\t2024-02-01T00:30+01:00\n',
    "sep=|\nyield|date\n1e3|24/01/31\n\nSown in May, 2024\n",
]
DOCUMENTS = [
    FRAME.write_json(),
    FRAME.write_ndjson(),
    json.dumps({"a": {"0": 1.5, "1": 2}, "b": {"0": "x", "1": {"c": [1]}}}),
    json.dumps([["plot", "yield"], [1, 2.5], ["Total", 2.5]]),
    json.dumps({"metadata": {"pagination": {"totalPages": 2}}, "result": {"data": [{"a": {}}]}}),
    json.dumps({"headerRow": ["a"], "observationVariables": [{}], "data": [["1", "2"]]}),
]
PIECES = [
    *(bytes([byte]) for byte in b'\0\xff\n\r\t ,;."\\-:/[]{}<>=09eA'),
    *(b"99999999999999999999", b"1e999", b"-1", b"null", b"true", b"[]", b"{}", b"Total", b"^a$"),
    *(text.encode() for text in ("²", "٣", "İ", "\xa0", "\u2028", "0000", "24:60", "\\ud800")),
]
OPTIONS = [
    *[{}] * 6,
    *({"header_row": 0}, {"header_row": 2}, {"separator": " "}, {"decimal": ","}),
    *({"date_order": "ymd"}, {"missing": ["1", "NA"]}, {"text_columns": ["date"]}),
]


def spoiled(content, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(content) + 1)
        if rng.random() < 0.5 and (words := list(re.finditer(rb"\w+", content))):
            at, end = rng.choice(words).span()
        else:
            end = at + rng.choice([0, 1, 1, 8])
        other = rng.randrange(len(content) + 1)
        piece = rng.choice([rng.choice(PIECES), rng.choice(PIECES), b"", content[other:][:12]])
        content = content[:at] + piece + content[end:]
    return content


def overwritten(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 3])):
        at = rng.randrange(len(content))
        content[at] = rng.choice([rng.randrange(256), 0, 127, 255, content[at] ^ 2])
    return bytes(content)


def spoiled_workbook(content, rng):
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        parts = {name: old.read(name) for name in old.namelist() if "theme" not in name}
    sheet = "xl/worksheets/sheet1.xml"
    name = rng.choice([sheet, rng.choice([name for name in parts if name.startswith("xl/")])])
    parts[name] = spoiled(parts[name], rng)
    with zipfile.ZipFile(result := io.BytesIO(), "w") as new:
        for name, part in parts.items():
            new.writestr(name, part)
    return result.getvalue()


def workbooks():
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        FRAME.write_excel(book, sheet)
        sheet.merge_range("H2:H3", "merged")
        sheet.write_formula("H4", "=1/0", None, "#DIV/0!")
    return [content.getvalue(), write_table(FRAME, "xlsx")]


def parquet_files():
    FRAME.write_parquet(plain := io.BytesIO(), compression="uncompressed")
    prefixed = Path(__file__).parent / "files" / "prefixes_v1.parquet"
    return [plain.getvalue(), write_table(FRAME, "parquet"), prefixed.read_bytes()]


KINDS = {
    "text": (lambda: [text.encode() for text in TEXTS], spoiled),
    "json": (lambda: [text.encode() for text in DOCUMENTS], spoiled),
    "sheet": (workbooks, spoiled_workbook),
    "zip": (workbooks, overwritten),
    "parquet": (parquet_files, overwritten),
}


def read_or_refuse(content, options):
    try:
        frame, schema = read_table(MemoryFile("sent.dat", content), TableOptions(**options))
    except BadInput as error:
        names = ["'sent.dat'", "'sent.dat, sheet ", *(f"'{option}' names" for option in options)]
        assert any(name in str(error) for name in names), "it names neither the file nor an option"
        return False
    assert frame.height == schema.rows
    assert frame.columns == [column.name for column in schema.columns]
    assert TableSchema.model_validate_json(schema.model_dump_json()) == schema
    written = io.StringIO(write_table(frame, "csv").decode("utf-8-sig"), newline="")
    assert len(list(csv.reader(written))) == 1 + frame.height
    return True


@pytest.mark.parametrize("kind", KINDS)
def test_damaged_files(kind):
    originals, spoil = KINDS[kind][0](), KINDS[kind][1]
    outcomes = set()
    for rng in map(random.Random, range(ROUNDS)):
        outcomes.add(read_or_refuse(spoil(rng.choice(originals), rng), rng.choice(OPTIONS)))
    assert outcomes == {True, False}


def formula(rng, depth=0):
    if depth > 4 or rng.random() < 0.25:
        return rng.choice(["R", "G", "b", "ExG", "a_star", "NIR", "Ta", "0", "2", ".5", "1e308"])
    if rng.random() < 0.6:
        return f"({formula(rng, depth + 1)}{rng.choice('+-*/^')}-{formula(rng, depth + 1)})"
    name = rng.choice(list(FUNCTIONS))
    return f"{name}({','.join(formula(rng, depth + 1) for _ in FUNCTIONS[name][0].split(','))})"


def compute_or_refuse(text):
    table = b"R,G,B\n0,0,0\n255,3,\n90,140,60\n"
    inputs = {"dataset": table, "indices": [], "formulas": {"mine": text}}
    try:
        values = cropline.run("table-indices", outputs=["table"], **inputs)["table"]["mine"]
    except BadInput as error:
        assert "formula" in str(error) or "mine" in str(error)
        return False
    assert values.is_finite().all()
    return True


def test_damaged_formulas():
    outcomes = set()
    for rng in map(random.Random, range(ROUNDS)):
        text = formula(rng)
        damaged = spoiled(text.encode(), rng).decode(errors="replace")
        outcomes.add(compute_or_refuse(rng.choice([text, damaged])))
    assert outcomes == {True, False}
