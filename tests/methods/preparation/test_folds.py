import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from cropline.errors import BadInput
from cropline.methods.preparation.folds import crossed_splits, grouped_folds, shuffled_folds, splits


@given(st.integers(5, 200), st.integers(2, 5), st.integers(0, 2**32 - 1))
def test_shuffled_folds_are_scikit_learns(rows, count, seed):
    theirs = KFold(count, shuffle=True, random_state=seed).split(np.zeros(rows))
    for ours, expected in zip(splits(shuffled_folds(rows, count, seed)), theirs, strict=True):
        assert [part.tolist() for part in ours] == [part.tolist() for part in expected]


@given(st.lists(st.sampled_from("abcdefghij"), min_size=2).filter(lambda g: len(set(g)) > 1))
def test_groups_stay_whole_in_any_row_order(groups):
    folds = grouped_folds(np.array(groups), 5, 1)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(5, len(set(groups)))))
    assert grouped_folds(np.array(groups[::-1]), 5, 1).tolist() == folds[::-1].tolist()
    assert np.ptp(np.bincount(folds)) <= max(map(groups.count, groups))


def test_another_seed_gives_other_groups():
    groups = np.repeat(np.arange(20), np.arange(1, 21))
    with_first = [(f := grouped_folds(groups, 5, seed)) == f[0] for seed in (1, 2)]
    assert (with_first[0] != with_first[1]).any()


def test_one_group_is_refused():
    with pytest.raises(BadInput, match="at least 2 groups"):
        grouped_folds(np.zeros(4), 5, 0)


@given(st.integers(5, 400), st.integers(2, 9), st.integers(0, 99))
def test_crossed_splits_share_neither_a_unit_nor_a_time(n_units, n_times, seed):
    units, times = np.indices((n_units, n_times)).reshape(2, -1)
    folds = crossed_splits(grouped_folds(units, 5, seed), grouped_folds(times, 5, seed))
    tested = []
    for training, held_out in (split for fold in folds for split in fold):
        assert not set(units[training]) & set(units[held_out])
        assert not set(times[training]) & set(times[held_out])
        tested += held_out.tolist()
    assert len(set(tested)) == len(tested) >= min(len(units), 950)
