"""Long tables to wide, and back."""

import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cropline
from cropline.errors import AmbiguousInput, BadInput

FIELD_BOOK = b"""plot_id,seed_name,trait,value,timestamp,person,location,number
P01,Ada,height,31,2025-06-10 09:00:00.000-05:00,Kim,39.1234; -96.5678,1
P01,Ada,awns,long,2025-06-10 09:01:00.000-05:00,Kim,39.1235; -96.5679,1
P02,Bea,height,35.5,2025-06-11 09:00:00.000-05:00,Lee,39.1236; -96.5671,1
P02,Bea,flowering,2025-06-08,2025-06-11 09:02:00.000-05:00,Lee,39.1236; -96.5672,1
"""
AGAIN = b"P01,Ada,height,52,2025-06-24 09:00:00.000-05:00,Kim,39.1234; -96.5678,2\n"


def reshape(dataset, **inputs):
    return cropline.run("reshape-table", dataset=dataset, **inputs)


def test_a_field_book_export_gets_a_typed_column_for_each_trait():
    found = reshape(FIELD_BOOK)
    assert found["table"]["plot_id", "seed_name", "height", "awns", "flowering"].rows() == [
        ("P01", "Ada", 31, "long", None),
        ("P02", "Bea", 35.5, None, datetime.date(2025, 6, 8)),
    ]
    assert not any("'value'" in warning for warning in found["summary"]["warnings"])


def test_repeated_observations_are_a_question():
    with pytest.raises(AmbiguousInput, match="2 values for 'height'") as asked:
        reshape(FIELD_BOOK + AGAIN)
    found = [reshape(FIELD_BOOK + AGAIN, **c.inputs)["table"] for c in asked.value.question.choices]
    assert [table["height"][0] for table in found] == [31, 41.5, 52, 31]
    by_day = found[0].drop_nulls("height").select("plot_id", pl.col("date").dt.day(), "height")
    assert by_day.rows() == [("P01", 10, 31), ("P02", 10, 35.5), ("P01", 24, 52)]


def test_a_code_for_no_data_is_not_averaged():
    table = b"plot,trait,value\n1,h,30\n1,h,-9999\n1,h,34\n2,h,28\n"
    assert reshape(table, repeats="mean")["table"]["h"].to_list() == [32, 28]


def test_a_site_called_location_keeps_its_plots_apart():
    table = b"location,plot,trait,value,timestamp\nAmes,1,h,3,2025-06-10\nBoone,1,h,5,2025-06-10\n"
    assert reshape(table)["table"]["location", "h"].rows() == [("Ames", 3), ("Boone", 5)]


@pytest.mark.parametrize("seed", range(6))
def test_wide_and_back_loses_nothing(seed):
    rng = np.random.default_rng(seed)
    days = sorted(rng.choice(200, 4, replace=False).tolist())
    dates = [datetime.date(2025, 1, 1) + datetime.timedelta(day) for day in days]
    when = {"date": dates} if seed % 2 else {"day": days}
    plots = pl.DataFrame({"plot": ["007", "7", "^a$", "*"], "yield": rng.normal(size=4)})
    long = plots.join(pl.DataFrame(when), how="cross").with_columns(
        pl.Series("a b_c", np.where(rng.random(16) < 0.3, np.nan, rng.normal(size=16))).fill_nan(
            None
        ),
        pl.Series("heat", [1.5, None, None, None] * 4) + pl.int_range(16),
        pl.Series("flags", rng.choice(["partial", "overlaps"], 16)),
    )
    wide = reshape(long)["table"]
    assert wide.height == 4 and "yield" in wide.columns
    assert_frame_equal(reshape(wide, to="long")["table"], long, check_column_order=False)


def test_traits_are_stacked_and_spread_again():
    wide = pl.DataFrame({"plot": [1, 2], "rep": [1, 1], "height": [3.5, None], "spad": [40.0, 42]})
    long = reshape(wide, to="long")["table"]
    assert long.rows()[:2] == [(1, 1, "height", 3.5), (1, 1, "spad", 40)]
    assert_frame_equal(reshape(long)["table"], wide)


def test_any_column_can_name_the_new_ones():
    table = b"genotype,treatment,y\nA,dry,1\nA,wet,2\nB,wet,4\n"
    assert reshape(table, names="treatment")["table"].to_dicts()[1] == {
        "genotype": "B",
        "y_dry": None,
        "y_wet": 4,
    }
    with pytest.raises(BadInput, match="Give 'names'"):
        reshape(table)
