import polars as pl
import pytest

from cropline.methods.preparation.no_data import without_likely_codes


@pytest.mark.parametrize(
    ("others", "odd", "kept"),
    [
        ([1010, 1011, 1012, 1013, 1012], 999, True),  # air pressure
        ([880, 890, 885, 900, 895], 999, True),
        ([3, 5, 7, 4, 6], 999, False),
        ([1010, 1011, 1012, 1013, 1012], -999, False),
    ],
)
def test_a_code_must_be_no_plausible_value(others, odd, kept):
    table, warnings = without_likely_codes(pl.DataFrame({"x": [*others, odd]}), ["x"])
    assert table["x"].to_list() == [*others, odd if kept else None]
    assert bool(warnings) != kept
