import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.tree import DecisionTreeRegressor

from cropline.methods.biplot import forest
from cropline.methods.biplot.regression import GRID, FoldScore, GridValidation, Setting, score_fold
from cropline.methods.preparation.folds import shuffled_folds, splits


def problem(seed, rows=400, decimals=2):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (rows, 5)).round(decimals)  # rounded, so that values tie
    return x, 3 * x[:, 0] * x[:, 1] + 2 * x[:, 2] + random.normal(0, 0.3, rows) + 100


@given(st.integers(0, 10**6), st.integers(2, 300), st.sampled_from([1, 3, 200]), st.integers(0, 2))
def test_a_tree_is_scikit_learns(seed, rows, depth, decimals):
    x, y = problem(seed, rows, decimals)
    counts = np.bincount(np.random.default_rng(seed).integers(rows, size=rows), minlength=rows)
    ours = forest.grow_tree(x, forest.sort_keys(x), y, counts, depth, np.arange(5))
    theirs = DecisionTreeRegressor(max_depth=depth).fit(x, y, sample_weight=counts)
    drawn = x[counts > 0]  # elsewhere, two features that split equally well may disagree
    np.testing.assert_allclose(forest.as_stored([ours]).predict(drawn)[:, 0], theirs.predict(drawn))
    assert len(ours.mean) == theirs.tree_.node_count


def test_thresholds_and_importances_are_scikit_learns():
    (x, y), new = problem(0, 2000), problem(1, decimals=8)[0]
    ours = forest.grow_tree(x, forest.sort_keys(x), y, np.ones(2000, int), 3, np.arange(5))
    theirs = DecisionTreeRegressor(max_depth=3, random_state=0).fit(x, y)
    np.testing.assert_allclose(forest.as_stored([ours]).predict(new)[:, 0], theirs.predict(new))
    np.testing.assert_allclose(forest.importances([ours]), theirs.feature_importances_, atol=1e-9)


def test_a_forest_scores_as_scikit_learns_does():
    (x, y), (new, truth) = problem(0), problem(1)
    ours = list(forest.grow_forest(x, y, 200, 200, 0))
    theirs = RandomForestRegressor(200, random_state=0).fit(x, y)
    score = r2_score(truth, forest.as_stored(ours).predict(new)[:, 0])
    assert score == pytest.approx(theirs.score(new, truth), abs=0.015)
    np.testing.assert_allclose(forest.importances(ours), theirs.feature_importances_, atol=0.015)


def test_the_shared_forest_equals_each_forest_grown_alone():
    (x, y), new = problem(0), problem(1)[0]
    grid = forest.grid_predictions(forest.grow_forest(x, y, 10, 200, 7), new, (5, 10), (3, 200))
    for by_depth, size in zip(grid, (5, 10), strict=True):
        for shared, depth in zip(by_depth, (3, 200), strict=True):
            alone = forest.as_stored(list(forest.grow_forest(x, y, size, depth, 7)))
            np.testing.assert_allclose(shared, alone.predict(new)[:, 0])


def test_equal_features_share_their_importance():
    x, y = problem(0)
    shares = forest.importances(list(forest.grow_forest(x[:, [2, 2]], y, 200, 5, 0)))
    assert shares == pytest.approx([0.5, 0.5], abs=0.1)


def test_rows_per_tree_are_bounded(monkeypatch):
    monkeypatch.setattr(forest, "MAX_TREE_ROWS", 50)
    [tree] = forest.grow_forest(*problem(0), 1, 200, 0)
    assert 50 < len(tree.mean) < 100


@pytest.mark.parametrize("intercept", [True, False])
def test_linear_scores_are_scikit_learns(intercept):
    x, y = problem(0, 100)
    x = np.c_[x, x[:, 0] - x[:, 1]]
    folds = shuffled_folds(100, 5, 3)
    ours = GridValidation([score_fold(x, y, [split], [k]) for k, split in enumerate(splits(folds))])
    splitter = KFold(5, shuffle=True, random_state=3)
    theirs = cross_val_score(LinearRegression(fit_intercept=intercept), x, y, cv=splitter)
    setting = Setting("linear", intercept=intercept)
    assert (ours.mean(setting), ours.std(setting)) == pytest.approx((theirs.mean(), theirs.std()))


def test_ties_go_to_the_simplest_and_folds_without_spread_are_not_averaged():
    def fold(errors, spread):
        return FoldScore(errors, spread, np.arange(2), np.zeros((len(GRID), 2)), np.zeros(2))

    errors = np.ones(len(GRID))
    simplest = Setting("forest", trees=5, max_depth=5)
    mixed = GridValidation([fold(errors, 4.0), fold(errors, np.nan)])
    assert (mixed.best("forest"), mixed.mean(simplest)) == (simplest, 0.75)
    assert GridValidation([fold(np.arange(len(GRID), 0, -1), np.nan)]).best() == GRID[-1]
