import numpy as np
import pytest
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier

from cropline.methods.trees import Trees, from_sklearn_boosting, from_sklearn_forest

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4)).round(1)
Y = X[:, 0] * X[:, 1] + RNG.normal(size=300)
CLASSES = np.digitize(Y, [-1, 1])
NEW = (RNG.normal(size=(3000, 4)) * 20).round() / 20  # half of the values lie on a threshold


@pytest.fixture(scope="module")
def forest():
    return from_sklearn_forest(ensemble.RandomForestRegressor(3, random_state=0).fit(X, Y))


@pytest.mark.parametrize("kind", [ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor])
def test_forests_predict_as_scikit_learn_does(kind):
    model = kind(10, random_state=0).fit(X, Y)
    trees = Trees.from_arrays(from_sklearn_forest(model).to_arrays(), 4)
    np.testing.assert_allclose(trees.predict(NEW)[:, 0], model.predict(NEW), atol=1e-12)


@pytest.mark.parametrize("count", [0, 1, 2, 70_000])
def test_any_number_of_rows_is_predicted_alike(forest, count):
    picks = np.random.default_rng(count).integers(len(NEW), size=count)
    np.testing.assert_array_equal(forest.predict(NEW[picks]), forest.predict(NEW)[picks])


def test_classifiers_give_probabilities_and_logits():
    tree = DecisionTreeClassifier(max_depth=4).fit(X, CLASSES)
    np.testing.assert_allclose(from_sklearn_forest(tree).predict(NEW), tree.predict_proba(NEW))
    boosted = ensemble.HistGradientBoostingClassifier(max_iter=5).fit(X, CLASSES)
    logits = from_sklearn_boosting(boosted).predict(NEW)
    np.testing.assert_allclose(logits, boosted.decision_function(NEW))


def test_a_missing_feature_gives_no_prediction(forest):
    predicted = forest.predict(np.array([[0, 0, 0, np.nan], [0, 0, 0, 0]]))
    assert np.isnan(predicted[:, 0]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("children", 0, "backwards"),
        ("children", 10**6, "out of its tree"),
        ("feature", 4, "does not have"),
        ("feature", -2, "does not have"),
        ("sizes", 1, "do not add up"),
        ("threshold", np.nan, "finite"),
        ("value", np.inf, "finite"),
    ],
)
def test_damaged_values_are_refused(forest, name, value, cause):
    arrays = {key: array.copy() for key, array in forest.to_arrays().items()}
    arrays[f"trees_{name}"].flat[0] = value
    with pytest.raises(ValueError, match=cause):
        Trees.from_arrays(arrays, 4)


@pytest.mark.parametrize("name", ["sizes", "feature", "threshold", "children", "value", "base"])
def test_missing_or_misshapen_arrays_are_refused(forest, name):
    arrays = forest.to_arrays()
    whole = arrays.pop(key := f"trees_{name}")
    for damage in [{}, {key: whole[:-1]}, {key: whole[None]}, {key: whole > 0}]:
        with pytest.raises(ValueError, match=r"is missing|wrong shape|must hold|do not add up"):
            Trees.from_arrays(arrays | damage, 4)
