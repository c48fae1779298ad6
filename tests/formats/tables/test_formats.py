"""XLSX, JSON and Parquet, and the limits on each format."""

import contextlib
import io
import json
import re
import zipfile
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from cropline.errors import BadInput, TooLarge

ROWS = [["plot", "yield"], ["007", 5.5], ["008", None]]
TABLE = {"plot": ["007", "008"], "yield": [5.5, None]}
RECORDS = [{"plot": "007", "yield": 5.5}, {"plot": "008"}]


def edited(content, part, edit):
    result = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if part in name else old.read(name))
    return result.getvalue()


def parquet(frame):
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


def test_workbook_cells_keep_their_values(read, workbook):
    header = ["third", "tiny", "id", "day", "moment", "clock", "ok", "word"]
    row = [1 / 3, 1e-12, "12345678901234567890", date(2024, 2, 1), datetime(2024, 2, 1, 10, 30)]
    frame, _ = read(workbook(data=[header, [*row, time(9, 5), True, "NA"]]))
    assert frame.rows() == [(*row, "09:05:00", True, "NA")]


def test_workbook_layout_and_row_numbers(read, workbook):
    rows = [[], [None, "Trial"], [], [None, "plot", "yield", "n"], [None, 1, 5.5, 1], []]
    frame, schema = read(workbook(data=[*rows, [None, 2, "dead", 1]]))
    assert frame.columns == ["plot", "yield", "n"]
    assert "'dead' in row 7 of the file" in schema.columns[1].problem


def test_stored_numbers_are_not_taken_for_thousands(read, workbook):
    content = workbook(data=[["a", "b"], [1.234, 1.234], [2, "2,5"]])
    frame, schema = read(content, decimal=",")
    assert frame["a"].to_list() == [1.234, 2]
    assert schema.columns[1].meant_as == "number"


def test_numbers_typed_as_text_follow_the_rules_of_text(read, workbook):
    rows = [["stored", "typed", "proof"], [1.234, "12.000", "1.234,5"]]
    for content in (workbook(data=rows), json.dumps(rows)):
        assert read(content)[0].rows() == [(1.234, 12000, 1234.5)]
        assert read(content, decimal=",")[0].rows() == [(1.234, 12000, 1234.5)]


def test_choice_of_sheet(read, workbook):
    content = workbook(Cover=[["Notes"], ["Sown in May"]], Yield=ROWS, Other=[["a", "b"], [1, 2]])
    frame, schema = read(content)
    assert frame.to_dict(as_series=False) == TABLE
    assert schema.read_as["sheets"] == ["Cover", "Yield", "Other"]
    assert "'Other'" in schema.warnings[0]
    for sheet in (" other", "3", 3):
        assert read(content, sheet=sheet)[0].rows() == [(1, 2)]
    with pytest.raises(BadInput, match=r"no sheet 'Yeild'.*'Yield'"):
        read(content, sheet="Yeild")


def test_errors_and_uncalculated_formulas_are_reported(read, workbook):
    frame, schema = read(workbook(data=[["a", "b"], [1, "#DIV/0!"], [2, "=A3*2"], [3, 4]]))
    assert frame["b"].to_list() == [None, None, 4]
    assert [re.findall(r"'(\w+)'", warning) for warning in schema.warnings] == [["B2"], ["B3"]]


def test_cells_merged_downwards_are_filled(read, workbook):
    rows = [["genotype", "n"], ["A", 1], [None, 2], [None, 3]]
    content = workbook(lambda book: book["data"].merge_cells("A2:A3"), data=rows)
    assert read(content)[0]["genotype"].to_list() == ["A", "A", None]


def test_a_workbook_without_cell_addresses(read, workbook):
    content = edited(workbook(data=ROWS), "sheet1", lambda xml: re.sub(rb' r="\w+"', b"", xml))
    assert read(content)[0].to_dict(as_series=False) == TABLE


@pytest.mark.parametrize("quote", [b'"', b"'"])
def test_a_far_cell_is_refused_but_far_formatting_is_not(read, workbook, quote):
    def far(edit):
        return edited(workbook(edit, data=ROWS), "sheet1", lambda xml: xml.replace(b'"', quote))

    with pytest.raises(TooLarge, match=r"stray cells.*MAX_TABLE_CELLS"):
        read(far(lambda book: book["data"].cell(1_000_000, 16_000, 1)))
    styled = far(lambda book: setattr(book["data"].cell(1_000_000, 16_000), "number_format", "0.0"))
    assert read(styled)[0].height == 2


def test_tiny_files_may_not_span_huge_empty_tables(read, workbook):
    for content in (
        workbook(lambda book: book["data"].cell(500_000, 25, 1), data=ROWS),
        "a," * 5000 + "\n1" * 19_000,
        json.dumps([{f"key{n}": 1} for n in range(9000)]),
    ):
        with pytest.raises(TooLarge, match="over 99% of that is empty"):
            read(content)


def test_the_caller_outlives_a_workbook_that_would_abort_its_reader(read, workbook):
    with pytest.raises(TooLarge, match="Delete any stray cells"):
        read(workbook(lambda book: book["data"].cell(1_000_000, 90, 1), data=ROWS))
    assert read(workbook(data=ROWS))[0].to_dict(as_series=False) == TABLE


def test_small_workbooks_that_unpack_to_a_lot(read, workbook, set_limit):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet().write_column(0, 0, ["x" * 30_000] * 1000)
    claim = edited(
        content.getvalue(),
        "sharedStrings",
        lambda xml: xml.replace(b'uniqueCount="1"', b'uniqueCount="999999999999"'),
    )
    with pytest.raises(TooLarge, match="far more than a sound file"):
        read(claim)
    set_limit("max_dataset_bytes", 1_000_000)
    with pytest.raises(TooLarge, match="Bytes of text"):
        read(content.getvalue())
    with pytest.raises(TooLarge, match="Unpacked bytes"):
        read(edited(workbook(data=ROWS), "sheet1", lambda xml: xml + b" " * 2_000_000))


def test_damaged_and_foreign_files(read, workbook):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("trial.csv", "a\n1\n")
    for content, cause in [
        (workbook(data=ROWS)[:-200], "damaged ZIP"),
        (edited(workbook(data=ROWS), "sheet1", lambda xml: xml[:-150]), "damaged workbook"),
        (workbook(data=[]), "is empty"),
        (workbook(data=ROWS[:1]), "no rows"),
        (archive.getvalue(), "a ZIP archive, not a table"),
        (parquet(pl.DataFrame(TABLE))[:-20], "damaged Parquet"),
        (parquet(pl.DataFrame(TABLE).clear()), "no rows"),
        (parquet(pl.DataFrame({"a": [[1]]})), "'a' .* holds List"),
        (parquet(pl.select(a=pl.lit(3_000_000).cast(pl.Date))), "'a' of 'trial' has dates past"),
    ]:
        with pytest.raises(BadInput, match=cause):
            read(content)


BRAPI = {
    "metadata": {"pagination": {"totalPages": 1}},
    "result": {
        "headerRow": ["plot"],
        "observationVariables": [
            {"observationVariableDbId": "9", "observationVariableName": "yield"}
        ],
        "data": [["007", "5.5"], ["008", ""]],
    },
}


@pytest.mark.parametrize(
    "text",
    [
        *map(json.dumps, [RECORDS, {"rows": RECORDS}, {"n": 2, "plots": RECORDS}, TABLE, ROWS]),
        json.dumps(BRAPI, indent=2),
        json.dumps({"result": {"data": RECORDS}}),
        json.dumps([RECORDS[0], {"plot": "008", "yield": float("nan")}]),
        "\n".join(map(json.dumps, RECORDS)),
        *(pd.DataFrame(TABLE).to_json(orient=orient) for orient in ("columns", "split")),
    ],
)
def test_json_shapes(read, text):
    assert read(text)[0].to_dict(as_series=False) == TABLE
    assert read(text.encode("utf-16"))[0].to_dict(as_series=False) == TABLE


def test_json_values(read):
    frame, _ = read(
        '[{"id": 12345678901234567890123, "soil": {"ph": 6.5}, "ok": true, "t": "[[["}]'
    )
    assert frame.to_dicts() == [
        {"id": "12345678901234567890123", "soil.ph": 6.5, "ok": True, "t": "[[["}
    ]
    assert "'dead' in row 2" in read('{"a": [1, "dead", 2]}')[1].columns[0].problem
    paged = BRAPI | {"metadata": {"pagination": {"totalPages": 3}}}
    assert "one page of 3" in read(json.dumps(paged))[1].warnings[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[]", "no rows"),
        ('// export\n[{"a": 1}]', "not valid JSON at line 1.*// export"),
        ('{"rows": []}', "no rows"),
        ('[{"a": 1},\n{"a": ', "not valid JSON at line 2"),
        ('[{"a": 1, "a": 2}]', "key 'a' twice"),
        ('{"a": [1, 2], "b": [1]}', "'b' .* has 1 values"),
        ("[1, 2, 3]", "not a table"),
        ('{"type": "FeatureCollection", "features": []}', "GeoJSON"),
        ('[{"a": "\\ud800"}]', "half of a character"),
        ('[{"\\ud800": 1}]', "half of a character"),
        pytest.param("[" * 100_000, "Nesting", id="deep"),
    ],
)
def test_json_refusals(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


@given(st.integers(0, 10_000), st.integers(0, 255))
def test_a_changed_byte_in_parquet_is_read_or_refused(read, position, byte):
    content = bytearray(parquet(pl.DataFrame(TABLE)))
    content[position % len(content)] = byte
    with contextlib.suppress(BadInput):
        assert read(bytes(content))[0].height == 2


def test_parquet_types(read):
    stored = pl.DataFrame(
        [
            pl.Series("small", [1], pl.UInt8),
            pl.Series("huge", [2**63], pl.UInt64),
            pl.Series("exact", [Decimal("1.5")]),
            pl.Series("nan", [float("nan")], pl.Float32),
            pl.Series("class", ["101"], pl.Categorical),
            pl.Series("day", ["2024-02-01"]),
            pl.Series("local", [datetime(2024, 2, 1)]).dt.replace_time_zone("Europe/Berlin"),
        ]
    )
    assert read(parquet(stored))[0].rows() == [
        (1, str(2**63), 1.5, None, "101", date(2024, 2, 1), datetime(2024, 2, 1))
    ]


def test_small_parquet_files_that_unpack_to_a_lot(read, set_limit):
    set_limit("max_dataset_bytes", 1_000_000)
    long = "x" * 10_000
    for cells in ([long] * 1000, [f"{long}{n}" for n in range(1000)]):
        content = parquet(pl.DataFrame({"a": cells}))
        assert len(content) < 100_000
        with pytest.raises(TooLarge, match=r"(?i)bytes of"):
            read(content)


@pytest.mark.parametrize(("limit", "amount"), [("max_table_cells", 99), ("max_table_columns", 9)])
def test_limits_hold_in_every_format(read, workbook, set_limit, limit, amount):
    frame = pl.DataFrame({f"c{n}": range(10) for n in range(10)})
    sparse = json.dumps([{name: 1} for name in frame.columns])
    files = [frame.write_csv(), frame.write_json(), sparse, parquet(frame)]
    files += [workbook(data=[frame.columns, *frame.rows()]), frame.write_csv() + '5" pot']
    set_limit(limit, amount)
    for content in files:
        with pytest.raises(TooLarge, match=limit.upper()):
            read(content)


@pytest.mark.parametrize("name", ["prefixes_v1", "prefixes_v2"])
def test_shared_prefixes_in_parquet_count_in_full(read, set_limit, name):
    """pyarrow wrote 1,000 equal strings of 10,000 bytes as DELTA_BYTE_ARRAY, in each page kind."""
    content = (Path(__file__).parent / "files" / f"{name}.parquet").read_bytes()
    assert read(content)[0]["a"].drop_nulls().to_list() == ["x" * 10_000] * 1000
    set_limit("max_dataset_bytes", 9_000_000)
    with pytest.raises(TooLarge, match="Bytes of text in 'trial': 10,000,000,"):
        read(content)
