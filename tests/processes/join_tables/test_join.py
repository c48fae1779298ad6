from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest

import cropline
from cropline.errors import BadInput


def join(left, right, **inputs):
    left, right = (pl.DataFrame(t) if isinstance(t, dict) else t for t in (left, right))
    return cropline.run("join-tables", left=left, right=right, **inputs)


def may(*days):
    return [date(2024, 5, day) for day in days]


@pytest.fixture(scope="module")
def lamberton(reference_data):
    return reference_data / "drone" / "lamberton"


@pytest.fixture(scope="module")
def flights(reference_data):
    """Greenness of 47 plots on four days, with text ids as the boundary file has them."""
    golden = pl.read_csv(reference_data / "drone" / "golden" / "lamberton.csv")
    return golden.filter(mask="none", index="GCC").select(
        date=pl.col("image").cast(pl.String).str.to_date("%Y%m%d"),
        plot=pl.col("plot").cast(pl.String),
        n_valid="n_valid",
        gcc="median",
    )


def test_lamberton_flights_take_their_field_notes(flights, lamberton):
    field = lamberton / "field_table.csv"
    result = join(flights, field, left_on="plot", right_on="mnplot")
    table = result["table"]
    peer = pd.DataFrame(flights.to_dict(as_series=False)).merge(
        pd.read_csv(field, dtype={"MNPlot": str}), how="left", left_on="plot", right_on="MNPlot"
    )
    assert table.select(flights.columns).equals(flights)
    assert table["gcc"].count() == 160
    for name in ("Test", "Entry", "RepNo", "Mat_Date_Ground"):
        assert table[name].to_list() == peer[name].tolist()
    assert result["summary"]["unmatched_left"] == []


def test_lamberton_missing_code(flights, lamberton):
    field = lamberton / "field_table.csv"
    result = join(flights, field, left_on="plot", right_on="MNPlot", missing_values=-5)
    assert result["summary"]["missing_values"] == {"right": {"Mat_Date_Ground": 16}}
    assert result["table"]["Mat_Date_Ground"].null_count() == 4 * 16


def test_notes_from_another_trial_fail_with_ids_from_both(flights, lamberton):
    # Six plots beyond the edge of the mosaics are in these notes.
    for traits in (flights, flights.drop_nulls()):
        with pytest.raises(BadInput, match=r"No row matches.*'111001'.*'48002'"):
            join(traits, lamberton / "ground_notes.csv", left_on="plot", right_on="MNPlot")


def test_lamberton_nearest_scoring_day(flights):
    notes = b"Plot;Date;score\n111001;13.08.2018;1\n111001;17.08.2018;2\n111001;04.09.2018;3\n"
    table = join(flights, notes, on="plot", max_days=6)["table"].filter(plot="111001")
    assert table.select("score", "days_apart").rows() == [(1, -2), (3, 6), (3, -1), (None, None)]


@pytest.mark.parametrize(
    ("how", "rows"),
    [
        ("left", [("102", 1, 20), ("101", 2, None), (None, 3, None)]),
        ("inner", [("102", 1, 20)]),
        ("right", [("102", 1, 20), ("103", None, 30), (None, None, 40)]),
        (
            "full",
            [
                ("102", 1, 20),
                ("101", 2, None),
                (None, 3, None),
                ("103", None, 30),
                (None, None, 40),
            ],
        ),
    ],
)
def test_whose_rows_are_kept(how, rows):
    left = {"plot": ["102", "101", None], "a": [1, 2, 3]}
    result = join(left, {"PLOT": [102.0, 103.0, None], "b": [20, 30, 40]}, on="plot", how=how)
    assert result["table"].rows() == rows
    assert result["summary"]["unmatched_left"] == ["101", "(blank)"]
    assert result["summary"]["unmatched_right"] == ["103", "(blank)"]
    assert result["unmatched"].row(2) == ("right", "103", 1)


def test_repeated_keys_are_refused_only_where_they_would_multiply_rows():
    right = {"plot": ["1", "border", "2", "border", " 2"], "b": range(5)}
    assert join({"plot": [1, 1]}, right, on="plot")["table"]["b"].to_list() == [0, 0]
    with pytest.raises(BadInput, match=r"multiply rows.*'2'.*rows 3 and 5"):
        join({"plot": [1, 2]}, right, on="plot")


def test_a_no_break_space_inside_an_id_is_a_space():
    table = join({"plot": ["Süd 4"]}, {"plot": ["Süd\u00a04"], "b": [7]}, on="plot")["table"]
    assert table.rows() == [("Süd 4", 7)]


def test_dates_are_a_key_when_both_tables_have_them():
    left = {"plot": 1, "date": may(1, 8)}
    for days in (may(8, 1), [20240508, 20240501], [datetime(2024, 5, d, 9) for d in (8, 1)]):
        table = join(left, {"plot": 1, "date": days, "b": [8, 1]}, on="plot", how="full")["table"]
        assert table.rows() == [(1, *may(1), 1), (1, *may(8), 8)]
    harvest = {"plot": [1], "date": may(30), "b": [5]}
    with pytest.raises(BadInput, match=r"dates do not.*match_dates=false"):
        join(left, harvest, on="plot")
    table = join(left, harvest, on="plot", match_dates=False)["table"]
    assert table.select("date_right", "b").rows() == [(*may(30), 5)] * 2


def test_nearest_dates_under_other_names_and_without_ids():
    weather = {"day": [20240502, 20240520], "rain": [3, 4]}
    result = join(
        {"flown": may(1)}, weather, left_on="flown", right_on="day", max_days=2, how="full"
    )
    assert result["table"].rows() == [(*may(1), 20240502, 3, 1), (*may(20), 20240520, 4, None)]


def test_codes_leave_keys_and_the_other_table_alone():
    right = b"plot,score,height\n-5,-5,dead\n2,3,1.5\n3,4,2.5\n"
    inputs = {"on": "plot", "missing_values": ["-5", "dead"]}
    result = join({"plot": [-5, 2], "exg": [-5.0, 1.0]}, right, **inputs)
    assert result["table"].rows() == [(-5, -5.0, None, None), (2, 1.0, 3, 1.5)]
    assert any("missing_in=both" in warning for warning in result["summary"]["warnings"])
    both = join({"plot": [2], "exg": [-5.0]}, right, missing_in="both", **inputs)
    assert both["table"]["exg"].to_list() == [None]


def test_no_column_is_lost_whatever_its_name():
    left = {"^a$": [1], "*": ["<script>"], "x": [1], "x_right": [2]}
    result = join(left, {"^a$": [1, 2], "*": "=1", "x": 3}, on="^a$", how="full", missing_values=9)
    assert result["table"].columns == [*left, "*_right", "x_right_right"]
    assert result["table"].row(0) == (1, "<script>", 1, 2, "=1", 3)
    assert "<script>" not in result["report"]


def test_near_misses_are_pointed_out():
    with pytest.raises(BadInput, match="'P007' and 'p7' differ only"):
        join({"plot": ["P007"]}, {"plot": ["p7"]}, on="plot")


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({}, "Name the id columns"),
        ({"on": "plot", "left_on": "plot"}, "Name the id columns"),
        ({"on": "a"}, "second table: Column 'a' is missing"),
        ({"left_on": ["plot", "a"], "right_on": "plot"}, "names 2 columns"),
        ({"on": "plot", "max_days": 3, "match_dates": False}, "needs a date"),
        ({"on": "plot"}, "'01/02/2024' in row 2.*date_order"),
        ({"left_on": "date", "right_on": "plot"}, "matched as a date, but has '1' in row 1"),
    ],
)
def test_refusals(inputs, cause):
    with pytest.raises(BadInput, match=cause):
        join({"plot": [1], "a": [2], "date": may(1)}, b"plot,date\n1,01/02/2024\n", **inputs)


def test_names_that_differ_only_in_case_are_told_apart():
    left, right = b"plot,yield\n1,5\n", b"PLOT,Yield,YIELD_right\n1,6,7\n"
    table = cropline.run("join-tables", left=left, right=right, on="plot")["table"]
    assert table.to_dicts() == [{"plot": 1, "yield": 5, "Yield_right_right": 6, "YIELD_right": 7}]
