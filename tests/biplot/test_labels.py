import polars as pl
import pytest

from cropline.methods.preparation.labels import one_spelling


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["dry.", "Dry", " Dry", "ＤＲＹ", " ", "wet"], ["Dry", "Dry", "Dry", "Dry", None, "wet"]),
        (["WW", "ww", "WW", "DS"], ["WW", "WW", "WW", "DS"]),
        (["Control", "control", "Control"], ["Control"] * 3),
        (["AA", "aa", "AA"], ["AA", "aa", "AA"]),
        (["NP", "Np", "nP", "np"], ["NP", "Np", "nP", "np"]),
        (["AA", "Aa", "aa", "AaBb", "aabb"], ["AA", "Aa", "aa", "AaBb", "aabb"]),
        ([1.0, 1.5, None], ["1", "1.5", None]),
    ],
)
def test_labels_get_one_spelling(typed, meant):
    found = one_spelling(pl.Series("^a$", typed))
    assert (found.name, found.to_list()) == ("^a$", meant)
