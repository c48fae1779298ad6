import csv
import io
import json
from datetime import date, datetime

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from cropline.errors import BadInput
from cropline.formats.tables.writing import write_table

FORMATS = ["csv", "json", "parquet", "xlsx"]
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "{=1}", "<r><f>1</f></r>", "'=1"]


@pytest.mark.parametrize("table_format", FORMATS)
def test_round_trip(read, table_format):
    frame = pl.DataFrame(
        {
            "=head": ["=1+1", "'=1", "-", "<r>&</r>"],
            "*": ["007", "008", None, "12345678901234567890"],
            "^a$": [0.1 + 0.2, -1e-300, None, 1e22],
            "^t$": ["=a", "b", None, "c"],
            "n": [-1, 0, None, 10**14],
            "N": [True, False, None, True],
            "day": [date(2024, 2, 29), date(1890, 5, 1), None, date(1900, 3, 1)],
            "moment": [datetime(2024, 2, 1, 10, 30, 59), None, None, datetime(2024, 2, 1)],
            "品種": ['a "b", c;d', "two\nlines", "NA", "bell\x07 _x0041_ é"],
            "empty": pl.Series([None] * 4, dtype=pl.Float64),
        }
    )
    assert_frame_equal(read(write_table(frame, table_format))[0], frame, check_exact=True)


@pytest.mark.parametrize("table_format", FORMATS)
@given(
    rows=st.lists(
        st.tuples(st.text("ab=+-@',;\"\n<&é ", max_size=8), st.floats(-1e14, 1e14)),
        min_size=1,
        max_size=5,
    )
)
def test_any_text_and_number_come_back(read, table_format, rows):
    rows = [(f"{text}z".strip(), number) for text, number in rows]
    frame = pl.DataFrame(rows, schema=["text", "number"], orient="row")
    assert read(write_table(frame, table_format))[0].rows() == rows


@pytest.mark.parametrize("table_format", FORMATS)
@pytest.mark.parametrize("shape", [(3, 1200), (80_000, 2)])
def test_wide_and_long_tables_come_back(read, table_format, shape):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=shape))
    assert read(write_table(frame, table_format))[0].equals(frame)


def test_one_column_with_separators_comes_back(read):
    frame = pl.DataFrame({"features": ["a;b", "c;d", "e;f"]})
    assert_frame_equal(read(write_table(frame, "csv"))[0], frame)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_csv_holds_no_formula(dtype):
    frame = pl.DataFrame({"=a": pl.Series([*FORMULAS, "-5"], dtype=dtype), "n": -2.5})
    header, *rows = csv.reader(io.StringIO(write_table(frame, "csv").decode()))
    assert header == ["'=a", "n"]
    assert not any(text.lstrip().startswith(tuple("=+-@")) for text, _ in rows[:-1])
    assert [text.removeprefix("'") for text, _ in rows[:-1]] == FORMULAS
    assert rows[-1] == ["-5", "-2.5"]


def test_xlsx_holds_no_formula_and_keeps_types():
    frame = pl.DataFrame({"=a": FORMULAS, "n": -2.5, "day": date(2024, 2, 1), "id": 2**60})
    sheet = openpyxl.load_workbook(io.BytesIO(write_table(frame, "xlsx"))).active
    assert [(c.value, c.data_type) for c in sheet["A"]] == [(t, "s") for t in ["=a", *FORMULAS]]
    assert [c.value for c in sheet[2]][1:] == [-2.5, datetime(2024, 2, 1), str(2**60)]


def test_undefined_numbers_are_empty():
    frame = pl.DataFrame({"a": [float("nan"), float("inf")], "b": 1})
    assert json.loads(write_table(frame, "json")) == {"rows": [{"a": None, "b": 1}] * 2}
    assert write_table(frame, "csv") == b"a,b\n,1\n,1\n"
    assert openpyxl.load_workbook(io.BytesIO(write_table(frame, "xlsx"))).active["A2"].value is None


def test_a_table_without_rows_keeps_its_header():
    frame = pl.DataFrame(schema={"a": pl.String, "b": pl.Float64})
    assert write_table(frame, "csv") == b"a,b\n"
    assert write_table(frame, "json") == b'{"rows":[]}'
    sheet = openpyxl.load_workbook(io.BytesIO(write_table(frame, "xlsx"))).active
    assert list(sheet.values) == [("a", "b")]


def test_what_a_sheet_cannot_hold_is_refused_not_cut():
    for cells in (pl.int_range(1_048_576, eager=True), ["x" * 40_000]):
        with pytest.raises(BadInput, match="CSV or Parquet"):
            write_table(pl.DataFrame({"a": cells}), "xlsx")


@pytest.mark.parametrize("table_format", ["csv", "json"])
def test_pieces_join_to_the_same_file(table_format, monkeypatch):
    frame = pl.DataFrame(
        {"plot": ["a", "=b", None, "c", "é"], "yield": [1.5, None, 3, 4, 5]}, strict=False
    )
    whole = write_table(frame, table_format)
    monkeypatch.setattr("cropline.formats.tables.writing.CELLS_PER_PIECE", 4)
    assert write_table(frame, table_format) == whole
    assert whole.startswith(b"\xef\xbb\xbf") == (table_format == "csv")
