import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from cropline.errors import BadInput
from cropline.methods.preparation.folds import grouped_folds, shuffled_folds, splits


@given(st.integers(5, 200), st.integers(2, 5), st.integers(0, 2**32 - 1))
def test_shuffled_folds_are_scikit_learns(rows, count, seed):
    theirs = KFold(count, shuffle=True, random_state=seed).split(np.zeros(rows))
    for ours, expected in zip(splits(shuffled_folds(rows, count, seed)), theirs, strict=True):
        assert [part.tolist() for part in ours] == [part.tolist() for part in expected]


@given(st.lists(st.sampled_from("abcdefghij"), min_size=2).filter(lambda g: len(set(g)) > 1))
def test_groups_stay_whole_in_any_row_order(groups):
    folds = grouped_folds(pl.Series("^a$", groups), 5, 1)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(5, len(set(groups)))))
    assert grouped_folds(np.array(groups[::-1]), 5, 1).tolist() == folds[::-1].tolist()
    assert np.ptp(np.bincount(folds)) <= max(map(groups.count, groups))


def test_another_seed_gives_other_groups():
    groups = np.repeat(np.arange(20), np.arange(1, 21))
    with_first = [(f := grouped_folds(groups, 5, seed)) == f[0] for seed in (1, 2)]
    assert (with_first[0] != with_first[1]).any()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["a", "a"], "at least 2 different values in 'plant'"),
        (["a", "b", None], "1 rows have no value in 'plant'"),
        ([1.0, 2.0, np.nan], "1 rows have no value in 'plant'"),
    ],
)
def test_unusable_groups_are_refused(values, cause):
    with pytest.raises(BadInput, match=cause):
        grouped_folds(pl.Series("plant", values), 5, 0)
