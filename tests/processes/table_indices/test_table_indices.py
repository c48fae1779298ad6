"""Indices from the band columns of a table."""

import polars as pl
import pytest

import cropline
from cropline.errors import BadInput


def table_indices(columns, **inputs):
    return cropline.run("table-indices", dataset=pl.DataFrame(columns), **inputs)


def test_a_table_gains_columns_and_loses_nothing():
    columns = {"*": ["=1+1", None], "^r$": [0.1, None], "n": [0.5, 0.4]}
    found = table_indices(
        columns, bands={"red": "^r$", "nir": "N"}, indices="ndvi, SAVI", formulas={"DVI": "NIR - R"}
    )
    assert found["table"].columns == [*columns, "NDVI", "SAVI", "DVI"]
    assert found["table"].row(0) == pytest.approx(("=1+1", 0.1, 0.5, 2 / 3, 0.6 / 1.1, 0.4))
    assert found["table"].row(1)[3:] == (None, None, None)
    assert found["provenance"]["parameters"]["formulas"]["DVI"] == "NIR - R"


def test_a_column_is_never_overwritten():
    columns = {"R": [1], "G": [20], "B": [3], "b": [9], "ExG": ["mine"]}
    with pytest.raises(BadInput, match=r"already has 'ExG'.*suffix"):
        table_indices(columns)
    assert table_indices(columns, indices="ExG", suffix="2")["table"].row(0)[-2:] == ("mine", 36)


def test_bands_of_an_unknown_scale_give_only_ratios():
    counts, shares = {"red": [1000], "nir": [5000]}, {"R": [0.2], "G": [0.4], "B": [0.1]}
    assert table_indices(counts)["summary"]["columns"] == ["NDVI", "SR"]
    assert table_indices(counts, scale="1/10000")["table"]["SAVI"][0] == pytest.approx(0.6 / 1.1)
    with pytest.raises(BadInput, match=r"a_star cannot be computed.*scale"):
        table_indices(shares, indices="a*")
    assert table_indices(shares, scale=255)["table"]["V"][0] == pytest.approx(102)


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"indices": ["NDVI"]}, "needs the nir band"),
        ({"indices": ["ExGG"]}, "did you mean"),
        ({"indices": ["GA"]}, "needs images"),
        ({"formulas": {"exg": "G"}}, "already names an index"),
        ({"formulas": {"one": "1"}}, "uses no band"),
        ({"bands": {"red": "name"}}, "must hold numbers"),
        ({"bands": {"red": "rouge"}}, "'rouge' is missing"),
    ],
)
def test_tables_that_are_refused(inputs, cause):
    with pytest.raises(BadInput, match=cause):
        table_indices({"name": ["a"], "R": [1], "G": [20], "B": [3]}, **inputs)


def test_the_findings_count_the_new_columns_and_name_those_with_gaps():
    found = table_indices({"R": [10, 0], "G": [20, 0], "B": [5, 0]}, indices="GCC,ExG")
    assert found["summary"]["findings"] == [
        "The table gained 2 indices for its 2 rows.",
        "Where a band is missing or a denominator is 0, cells are empty in 'GCC'.",
    ]
