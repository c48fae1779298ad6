"""The compiled extra trees, against scikit-learn's."""

import os
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.ensemble import ExtraTreesRegressor

from cropline.methods.feature_groups.scoring import Scorer
from cropline.methods.feature_groups.subsets import PAD, SubsetSpace, joined_names, members_of
from cropline.methods.preparation.folds import shuffled_folds, splits

TREES = 30


def regression(rows=150, columns=20, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)).round(1)  # with ties
    y = x @ (2 * 0.75 ** np.arange(columns)) + x[:, 0] * x[:, 1] + rng.normal(0, 0.3, rows)
    return x, y.round(), shuffled_folds(rows, 3, seed)


def scorer_of(x, y, folds, **settings):
    return Scorer.of(x[:, :0], x, y, folds, **settings)


def sklearn_errors(x, y, folds, subsets, seed):
    errors = []
    for subset in subsets:
        for train, test in splits(folds):
            forest = ExtraTreesRegressor(TREES, random_state=seed + len(errors))
            found = forest.fit(x[train][:, subset], y[train]).predict(x[test][:, subset])
            errors.append(np.sqrt(np.mean((found - y[test]) ** 2)))
    return np.reshape(errors, (len(subsets), -1))


@pytest.mark.parametrize("sizes", [(2, 8), (9, 18)], ids=["narrow", "wide"])
def test_scores_agree_with_scikit_learn(sizes):
    x, y, folds = regression()
    rng = np.random.default_rng(1)
    subsets = [
        np.sort(rng.choice(20, rng.integers(sizes[0], sizes[1] + 1), False)) for _ in range(20)
    ]
    theirs, again = (sklearn_errors(x, y, folds, subsets, seed) for seed in (0, 1000))
    ours = scorer_of(x, y, folds, n_trees=TREES).fold_errors(members_of(subsets))
    spread = np.std(again - theirs)
    assert abs(np.mean(ours - (theirs + again) / 2)) < 3 * spread / np.sqrt(ours.size)
    assert np.std(ours - theirs) < 1.5 * spread
    assert spearmanr(ours.mean(axis=1), theirs.mean(axis=1)).statistic >= 0.97


@pytest.mark.parametrize("columns", [3, 11])
def test_many_trees_converge_on_scikit_learn_s_predictions(columns):
    """Few rows and few values, so that tied splits and constant features decide the answer."""
    rng = np.random.default_rng(columns)
    x, y = rng.integers(3, size=(34, columns)).astype(float), rng.integers(3, size=34).astype(float)
    held = np.arange(34) >= 14
    x[held] = rng.uniform(-0.5, 2.5, (20, columns))
    forest = ExtraTreesRegressor(1500, random_state=0).fit(x[~held], y[~held])
    each = np.array([tree.predict(x[held]) for tree in forest.estimators_])
    ours = scorer_of(x, y, np.where(held, 0, -1), n_trees=50_000).predictions()[held]
    assert (np.abs(ours - each.mean(axis=0)) < 4 * each.std(axis=0) / np.sqrt(1500) + 0.005).all()


@given(st.integers(2, 60), st.integers(0, 18), st.integers(1, 5), st.integers(0, 10**6))
def test_a_twin_of_a_training_row_gets_the_mean_of_its_like(rows, columns, values, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(values, size=(rows, columns)).astype(float), rng.normal(size=rows)
    folds = np.repeat([-1, 0], rows)
    found = scorer_of(np.r_[x, x], np.r_[y, y + 9], folds, n_trees=3, seed=seed).predictions()
    expected = [y[(x == row).all(axis=1)].mean() for row in x]
    np.testing.assert_allclose(found[rows:], expected, atol=1e-4)


def test_a_score_depends_on_nothing_else_that_is_scored():
    x, y, folds = regression()
    space, scorer = SubsetSpace(20, 3, 9), scorer_of(x, y, folds, n_trees=5)
    members = space.members(space.sample(20, 0))
    together = scorer.scores(members)
    alone = [scorer.scores(subset[subset != PAD][None]).item() for subset in members]
    assert together.tolist() == alone
    assert (scorer.refolded(folds, 1).scores(members) != together).all()


def test_offsets_and_units_cost_no_precision():
    x, y, folds = regression(columns=4)
    x, every = (10 * x).round(), members_of([range(4)])
    plain = scorer_of(x, y, folds).scores(every)
    assert scorer_of(x + 1e12, y + 1e12, folds).scores(every) == plain
    assert scorer_of(x * 2.0**-200, y * 2.0**80, folds).scores(every) == plain * 2.0**80


def test_a_processor_without_wide_vectors_gives_the_same_bits(tmp_path):
    code = (
        "from tests.methods.feature_groups.test_scorer import *;"
        "print(scorer_of(*regression()).fold_errors(members_of([range(5), range(12)])).tolist())"
    )
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    root = Path(__file__).parents[3]
    run = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | generic,
        cwd=root,
        capture_output=True,
        text=True,
    )
    here = scorer_of(*regression()).fold_errors(members_of([range(5), range(12)]))
    assert run.stdout.strip() == str(here.tolist()), run.stderr


@given(st.integers(2, 9), st.integers(1, 9), st.integers(0, 8))
def test_subsets_are_numbered_by_size_and_then_names(n, least, more):
    space = SubsetSpace(n, min(least, n), min(least + more, n))
    names = list("abcdefghi"[:n])
    expected = [";".join(subset) for size in space.sizes for subset in combinations(names, size)]
    assert joined_names(space.members(np.arange(space.total)), names).to_list() == expected


def test_the_paper_s_space_and_a_wide_one():
    assert SubsetSpace(27, 3, 7).total == 1_285_245
    wide = SubsetSpace(500, 2, 3)
    assert wide.members(np.array([0, wide.total - 1])).tolist() == [[0, 1, PAD], [497, 498, 499]]
