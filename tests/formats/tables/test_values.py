"""Cells become numbers, dates or text, and doubt becomes a message."""

import re
import unicodedata
from datetime import date, datetime

import polars as pl
import pytest

from cropline.errors import BadInput
from cropline.methods.preparation.ids import RARE_CHARACTER, id_keys
from cropline.processes.columns import find_column


@pytest.fixture
def column(read):
    def column(cells, name="x", separator=";", **options):
        rows = "".join(f'{n}{separator}"{cell}"\n' for n, cell in enumerate(cells))
        frame, schema = read(f"n{separator}{name}\n{rows}", **options)
        return frame[name].to_list(), schema.columns[1], schema.warnings

    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2", "+3", ""], [1, -2, 3, None]),
        (["1.0", "2e3", ".5"], [1.0, 2000.0, 0.5]),
        (["1,5", "1,234", "2"], [1.5, 1.234, 2.0]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1.234,5", "2.000"], [1234.5, 2000.0]),
        (["1,234.5", "2,000"], [1234.5, 2000.0]),
        (["1,234,567", "2,000"], [1234567, 2000]),
        (["1\u00a0234,5", "2 000", "3\u202f000"], [1234.5, 2000.0, 3000.0]),
        (["1'234.5", "1’000"], [1234.5, 1000.0]),
        (["−2.5", "１２"], [-2.5, 12.0]),
        (["1", "NA", "n/a", "NaN", "-", ".", "#N/A", "NULL", " "], [1, *[None] * 8]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["2024-02-01", "NA"], [date(2024, 2, 1), None]),
        (["2024/2/1", "2024.03.04"], [date(2024, 2, 1), date(2024, 3, 4)]),
        (["01/02/2024", "31/01/2024"], [date(2024, 2, 1), date(2024, 1, 31)]),
        (["1/2/2024", "1/31/2024"], [date(2024, 1, 2), date(2024, 1, 31)]),
        (["01.02.2024"], [date(2024, 2, 1)]),
        (["1 Feb 2024", "01-FEB-24", "February 1, 2024", "01FEB2024"], [date(2024, 2, 1)] * 4),
        (["2024-02-01T10:30:00Z", "2024-02-01 10:30"], [datetime(2024, 2, 1, 10, 30)] * 2),
        (["1/31/2024 12:05 AM"], [datetime(2024, 1, 31, 0, 5)]),
        (["1/31/2024 1:05:09 PM"], [datetime(2024, 1, 31, 13, 5, 9)]),
    ],
)
def test_spellings(column, cells, values):
    found, _, warnings = column(cells)
    assert [(v, type(v)) for v in found] == [(v, type(v)) for v in values]
    assert not warnings


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", ["007", "010", "120"]),
        ("x", ["007", "008", "Check"]),
        ("x", ["12345678901234567", "12345678901234568"]),
        ("x", ["1" * 30, "1" * 29 + "2"]),
        ("x", ["None", "Low", "High"]),
        ("x", ["1-2-10", "1.2.11"]),
        ("x", ["1A", "2B", "3C"]),
        ("x", ["-", "+"]),
        ("plot", ["1.1", "1.10"]),
        ("sample_id", ["2E3", "2E4"]),
        ("genotype", ["101", "102", "Check"]),
    ],
)
def test_ids_and_words_stay_as_written(column, name, cells):
    found, schema, warnings = column(cells, name)
    assert (found, schema.meant_as, warnings) == (cells, None, [])


@pytest.mark.parametrize("cells", [["NA", "Low"], ["NA", "NA"], ["NA", "None"]])
def test_a_treatment_called_na_is_kept(column, cells):
    found, _, warnings = column(cells)
    assert found == cells
    assert "'missing'" in warnings[0]
    assert column(cells, missing="NA")[0] == [None if cell == "NA" else cell for cell in cells]


@pytest.mark.parametrize("stray", ["dead", "<0.5", "5 kg", "(2.5)", "2,5", "10²"])
def test_a_stray_cell_is_reported_by_row(read, stray):
    text = f"Trial\n\nplot;yield;n\n1;5.5;1\n\n2;{stray};1\n3;6.5;1\n"
    frame, schema = read(text)
    assert frame["yield"].to_list() == ["5.5", stray, "6.5"]
    assert schema.columns[1].meant_as == "number"
    assert f"'{stray}' in row 6 of the file (data row 2)" in schema.columns[1].problem
    assert any(schema.columns[1].problem in warning for warning in schema.warnings)
    with pytest.raises(BadInput, match="row 6 of the file"):
        find_column(schema, "Yield", numeric=True)
    assert read(text, missing=[stray])[0]["yield"].to_list() == [5.5, None, 6.5]


def test_a_stray_cell_far_down_is_found(column):
    _, schema, _ = column(["1.5"] * 20_000 + ["dead"])
    assert "data row 20001" in schema.problem


@pytest.mark.parametrize("failed", ["#DIV/0!", "inf", "None"])
def test_failed_values_are_missing_with_a_warning(column, failed):
    found, _, warnings = column(["1.5", failed])
    assert found == [1.5, None]
    assert f"'{failed}' in row 3" in warnings[0]


@pytest.mark.parametrize(
    ("cells", "option", "answers"),
    [
        (["12", "1,234"], "decimal", {"comma": 1.234, "point": 1234}),
        (["12", "1.234"], "decimal", {",": 1234, ".": 1.234}),
        (["", "01/02/2024"], "date_order", {"dmy": date(2024, 2, 1), "mdy": date(2024, 1, 2)}),
    ],
)
def test_doubt_is_never_guessed(column, cells, option, answers):
    found, schema, warnings = column(cells)
    assert found[1] == cells[1]
    assert f"'{cells[1]}' in row 3" in schema.problem
    assert f"{option}=" in warnings[0]
    for choice, answer in answers.items():
        assert column(cells, **{option: choice})[0][1] == answer


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("a;b\n1,234;5,5\n", (1.234, 5.5)),
        ("a;b\n1.234;5.5\n", (1.234, 5.5)),
        ("a;b\n1.234;1.000,5\n", (1234, 1000.5)),
        ("a;b\n1.234;5,5\n", ("1.234", 5.5)),
        ("a,b\n1.234,5\n", (1.234, 5)),
        ('a,b\n"1,234",5.5\n', ("1,234", 5.5)),
        ("a,b\n01/02/2024,30/06/2024\n", (date(2024, 2, 1), date(2024, 6, 30))),
    ],
)
def test_other_columns_settle_only_what_they_prove(read, text, row):
    assert read(text)[0].row(0) == row


def test_impossible_and_mixed_dates_are_reported(column):
    assert "'2023-02-29' in row 3" in column(["2023-02-28", "2023-02-29"])[1].problem
    assert column(["31/01/2024", "01/31/2024"])[1].meant_as == "date"


def test_what_dates_lose_is_said(column):
    found, _, warnings = column(["2024-02-01T00:30:00+01:00"])
    assert found == [datetime(2024, 2, 1, 0, 30)]
    assert "offset" in warnings[0]
    assert "read as 2024-01-31" in column(["31/01/24"])[2][0]
    assert column(["24/01/31"], date_order="ymd")[0] == [date(2024, 1, 31)]


def test_a_short_year_that_may_come_first_is_not_guessed(column):
    season = ["24.05.30", "24.06.13"]
    assert "date_order=ymd" in column(season)[1].problem
    assert column(season, date_order="ymd")[0] == [date(2024, 5, 30), date(2024, 6, 13)]
    assert column(["30.05.24", "13.06.24"])[0] == [date(2024, 5, 30), date(2024, 6, 13)]


def test_day_numbers_of_a_spreadsheet_are_pointed_out(column):
    assert "45323" in column(["45323", "45366"], "Date")[2][0]
    assert column(["130709"], "Date")[2] == []


def test_column_options(column):
    assert column(["1.50", "2"], text_columns=" X")[0] == ["1.50", "2"]
    assert column(["001", "365"], number_columns="x")[0] == [1, 365]
    assert column(["-9999,0", "2,5"], missing=[-9999])[0] == [None, 2.5]
    with pytest.raises(BadInput, match="'text_columns' names 'y'"):
        column(["1"], text_columns=["y"])


@pytest.mark.parametrize("ids", [[101, None], [101.0, float("nan")], [" 101", " "], ["101.0", ""]])
def test_id_keys(ids):
    assert id_keys(pl.Series("^a$", ids)).to_list() == ["101", None]


def test_distinct_ids_keep_distinct_keys():
    ids = ["7", "007", "1.1", "1.10", "a", "A"]
    assert id_keys(pl.Series(ids)).to_list() == ids


def test_text_that_is_not_tidied_needs_no_tidying():
    letters = "".join(map(chr, range(0x21, 0xD800)))
    common = re.sub(RARE_CHARACTER, "", letters)
    assert unicodedata.is_normalized("NFC", common)
    assert not any(letter.isspace() or unicodedata.combining(letter) for letter in common)
