import polars as pl
import pytest

from cropline.errors import BadInput
from cropline.formats.tables.schema import describe
from cropline.processes.columns import find_columns

NAMES = ["Plot", "B", "b", "NDVI_median", "ExG_median", "yield [t/ha]", "a,b", "*"]
SCHEMA = describe(pl.DataFrame({name: [1] for name in NAMES}))


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ([" plot ", "PLOT"], ["Plot"]),
        (["b", " B"], ["b", "B"]),
        (["*_MEDIAN"], ["NDVI_median", "ExG_median"]),
        (["yield [*"], ["yield [t/ha]"]),
        (["exg_median..b"], ["b", "NDVI_median", "ExG_median"]),
        (["plot, b,"], ["Plot", "b"]),
        (["a,b", "*"], ["a,b", "*"]),
        (["*_median"] * 100_000, ["NDVI_median", "ExG_median"]),
    ],
    ids=range(8),
)
def test_names_patterns_and_ranges(given, found):
    assert find_columns(SCHEMA, given) == found


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["yield"], r"Column 'yield' is missing; found 'yield \[t/ha\]'"),
        (["*_mean"], "No column matches"),
        ([f"plot{' ' * n}..b" for n in range(201)], "over 200 patterns"),
    ],
    ids=range(3),
)
def test_what_matches_nothing_is_named(given, message):
    with pytest.raises(BadInput, match=message):
        find_columns(SCHEMA, given)
