import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from cropline.errors import BadInput
from cropline.methods.growth import classifier_training as training
from cropline.methods.growth.levels import fit_levels
from cropline.methods.growth.model import lognormal_mixture
from cropline.methods.growth.stage_comparison import stage_scores

REFERENCES = {
    "net": lambda: MLPClassifier(10, "tanh", solver="lbfgs", alpha=1, max_iter=300, random_state=0),
    "svm": lambda: SVC(kernel="poly", gamma="auto", coef0=1),
    "knn": lambda: KNeighborsClassifier(10, weights=lambda d: d**-2),
    "tree": lambda: DecisionTreeClassifier(max_leaf_nodes=21, random_state=0),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("stages", [[0, 1], [0, 1, 2, 3], [0, 2, 3]])
@pytest.mark.parametrize("name", REFERENCES)
def test_stored_numbers_predict_as_scikit_learn_does(name, stages):
    rng = np.random.default_rng(1)
    labels = rng.choice(stages, 150)
    rows, new = rng.normal(size=(150, 4)) + labels[:, None] / 2, rng.normal(1, 2, (1500, 4))
    features = training.fit_features(rows, "none", 0, 0)
    ours = training.train_classifier(name, features, rows, labels, 4, 0).probabilities(new)
    reference = REFERENCES[name]().fit(features(rows), labels)
    if name == "svm":
        np.testing.assert_array_equal(ours, np.eye(4)[reference.predict(features(new))])
    else:
        np.testing.assert_allclose(ours[:, stages], reference.predict_proba(features(new)), 0, 1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("count", [2, 3])
def test_levels_are_scikit_learns_mixture(count):
    z = np.sort(scale(np.random.default_rng(count).gamma(2, size=300)))
    slices = z.reshape(count, -1)
    expected = GaussianMixture(
        count,
        tol=1e-6,
        max_iter=500,
        reg_covar=1e-4,
        weights_init=[1 / count] * count,
        means_init=slices.mean(axis=1)[:, None],
        precisions_init=1 / slices.var(axis=1)[:, None, None],
    ).fit(z[:, None])
    ours = fit_levels(z, np.zeros(300, int), 1, count)
    np.testing.assert_allclose(ours.weights[0, :count], expected.weights_)
    np.testing.assert_allclose(ours.means[0, :count], expected.means_.ravel())
    np.testing.assert_allclose(ours.variances[0, :count], expected.covariances_.ravel())


def test_one_stage_in_training_is_always_predicted():
    rows = np.arange(10.0)[:, None]
    features = training.fit_features(rows, "none", 0, 0)
    fitted = training.train_classifier("svm", features, rows, np.ones(10, int), 3, 0)
    assert fitted.probabilities(rows[:1]).tolist() == [[0, 1, 0]]


def test_lle_is_scikit_learns_and_ignores_repeated_rows():
    rng = np.random.default_rng(2)
    rows, new = rng.normal(size=(250, 5)) * [3, 2, 1, 0.3, 0.1], rng.normal(size=(20, 5))
    lle = training.fit_lle(np.r_[rows, np.repeat(rows[:3], 20, axis=0)], 0)
    expected = LocallyLinearEmbedding(n_neighbors=12, eigen_solver="dense").fit(rows)
    signs = np.sign(expected.embedding_[np.abs(expected.embedding_).argmax(axis=0), [0, 1]])
    np.testing.assert_allclose(lle(new), expected.transform(new) * signs, atol=1e-6)
    assert training.count_graph_components(lle) == 1
    assert (
        training.count_graph_components(training.fit_lle(np.r_[rows[:20], rows[:20] + 100], 0)) == 2
    )


def test_lle_takes_a_constant_column_and_refuses_too_few_distinct_rows():
    rows = np.c_[np.arange(30.0), np.ones(30), np.arange(30.0) % 3]
    assert np.isfinite(training.fit_features(rows, "lle", 3, 0)(rows)).all()
    with pytest.raises(BadInput, match=r"more than 12 rows that differ.*found 12"):
        training.fit_lle(np.repeat(rows[:12], 5, axis=0), 0)


def test_a_reduction_keeps_the_other_traits_and_standardises_its_coordinates():
    rows = np.random.default_rng(3).gamma(2, size=(80, 6))
    expected = np.c_[scale(rows[:, :2]), scale(PCA(2).fit_transform(scale(rows[:, 2:])))]
    np.testing.assert_allclose(training.fit_features(rows, "pca", 4, 0)(rows), expected, atol=1e-9)


def test_scores_by_their_standard_definitions():
    scores = stage_scores(np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, 1, 1]))
    expected = [4 / 6, (1 + 0.5 + 0) / 3, (0.8 + 2 / 3 + 0) / 3, 4 / 6, (24 - 14) / (36 - 14)]
    assert list(scores.values()) == pytest.approx(expected)


@pytest.mark.parametrize("size", [1, 40])
def test_planted_levels_are_found(size):
    rng = np.random.default_rng(4)
    two = np.r_[rng.normal(1.8, 0.01, 50 * size), rng.normal(1.6, 0.02, 150 * size)]
    few = np.r_[rng.normal(1.5, 0.02, 60), rng.normal(3, 0.02, 9)]  # nine are too few for a level
    parts = [two, rng.normal(1.5, 0.05, 200), np.full(30, 1.7), few, [1.4]]
    stages = np.repeat(range(5), [len(part) for part in parts])
    levels = fit_levels(np.concatenate(parts), stages, 6)
    assert (levels.weights > 0).sum(axis=1).tolist() == [2, 1, 1, 1, 1, 1]
    np.testing.assert_allclose(levels.weights[0], [0.75, 0.25, 0], atol=1e-3)
    np.testing.assert_allclose(levels.means[0, :2], [1.6, 1.8], atol=0.005)
    np.testing.assert_allclose(np.sqrt(levels.variances[0, :2]), [0.02, 0.01], rtol=0.2)
    assert levels.assign(np.array([1.6, 1.8]), 0).tolist() == [0, 1]
    fixed = fit_levels(np.concatenate(parts[2:]), stages[stages > 1], 5, 2)
    assert (fixed.weights[2:] > 0).sum(axis=1).tolist() == [1, 2, 1]


def test_levels_on_barley_are_the_reference_groups(reference_data):
    barley = pl.read_csv(reference_data / "growth/barley.csv")
    stages = barley["experiment"].rank("dense").to_numpy().astype(int) - 1
    fill = barley["fill"].to_numpy()
    found = fit_levels(fill, stages, 3).assign(fill, stages) + 1
    assert found.tolist() == [int(group[-1]) for group in barley["group"]]


@given(st.integers(0, 10**6), st.integers(1, 6), st.sampled_from([0.01, 1, 30]))
def test_interval_ends_cut_off_their_tails(seed, stages, apart):
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.full(stages, 0.3), 40)
    means, spreads = rng.normal(0, apart, (40, stages)), rng.uniform(0.01, 0.5, (40, stages))
    found = lognormal_mixture(weights, means, spreads**2)
    parts = stats.lognorm(spreads, scale=np.exp(means))
    for end, share in ((found.lower, 0.025), (found.upper, 0.975)):
        np.testing.assert_allclose((weights * parts.cdf(end[:, None])).sum(axis=1), share, 0, 1e-9)
    np.testing.assert_allclose(found.mean, (weights * parts.mean()).sum(axis=1))
    assert lognormal_mixture(weights[:1], means[:1], spreads[:1] ** 2).lower == found.lower[0]
