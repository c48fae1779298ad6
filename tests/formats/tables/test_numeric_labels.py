"""Typing keeps different labels different, and still gives numbers to a job that needs them."""

from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cropline

DOTTED = st.builds("{}.{}".format, st.integers(0, 3), st.sampled_from([0, 1, 2, 10, 20, 100]))


def with_column(cells, name="x"):
    return f"n;{name};y\n" + "".join(f"{n};{cell};{n}.05\n" for n, cell in enumerate(cells))


@given(st.lists(DOTTED, min_size=1, max_size=80), st.sampled_from(["x", "family", "parcelle"]))
def test_different_ids_stay_different(read, cells, name):
    assert read(with_column(cells, name))[0][name].n_unique() == len(set(cells))


def test_a_collision_far_down_is_found(read):
    cells = [f"{n}.{n % 9 + 1}" for n in range(5000)] + ["7.80"]
    assert read(with_column(cells))[0]["x"].to_list() == cells


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", ["2E3", "2000", "20E2"]),
        ("x", ["1,1", "1,10"]),
        ("x", ["None", "50", "100"] * 3),
        ("x", ["2019-3-12", "2019-3-2", "2019-11-1"]),
        ("x", ["2019-11-12", "2019-3-2"]),
        ("line", ["2019-03-12", "2019-03-02"]),
        ("Cross", ["12-10-15", "12-11-16"]),
    ],
)
def test_labels_stay_as_written(read, name, cells):
    frame, schema = read(with_column(cells, name))
    assert (frame[name].to_list(), schema.warnings) == (cells, [])


@pytest.mark.parametrize(
    ("name", "cells", "options", "values"),
    [
        ("x", ["5.5", "5.50", "6.05"], {}, [5.5, 5.5, 6.05]),
        ("x", ["5", "5.0", "6.1"], {}, [5, 5, 6.1]),
        ("x", ["1.1", "1.10"], {"number_columns": "x"}, [1.1, 1.1]),
        ("x", ["None", "51.2", "49.7", "50.3"], {}, [None, 51.2, 49.7, 50.3]),
        ("x", ["13.09%", "7 %", "0", "NA"], {}, [13.09, 7, 0, None]),
        ("x", ["13,5%", "-2%", "12"], {}, [13.5, -2, 12]),
        ("Sowing date", ["2019-3-12"], {}, [date(2019, 3, 12)]),
        ("x", ["2019-3-12"], {"date_order": "ymd"}, [date(2019, 3, 12)]),
    ],
)
def test_measurements_and_dates_are_still_typed(read, name, cells, options, values):
    assert read(with_column(cells, name), **options)[0][name].to_list() == values


def test_a_share_beside_percentages_is_not_guessed(read):
    assert read(with_column(["13%", "14%", "0.12"]))[1].columns[1].meant_as == "number"


def test_such_labels_are_numbers_where_a_job_needs_numbers():
    typed = ["5.5", "5.50", "6.1", "4.2", "7.3"]
    joined = cropline.run(
        "join-tables", left=with_column(typed).encode(), right=pl.DataFrame({"n": range(5)}), on="n"
    )["table"]
    assert joined["x"].to_list() == typed
    made = [
        cropline.run("trait-structure", dataset=table, exclude="n", outputs=["correlations"])
        for table in (with_column(typed).encode(), joined, joined.cast({"x": pl.Float64}))
    ]
    assert len({each["correlations"]["r"].item() for each in made}) == 1
