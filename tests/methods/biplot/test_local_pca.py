import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale

from cropline.methods.biplot.clusters import number_by_size
from cropline.methods.biplot.correlations import cosines, pearson, target_correlations
from cropline.methods.biplot.embedding import rotate_to_square
from cropline.methods.biplot.local_pca import align, biplot
from cropline.methods.biplot.scaling import minmax
from cropline.methods.biplot.settings import BiplotSettings

SEEDS = st.integers(0, 10**6)


def sample(seed, rows=40, features=6):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, features)) @ random.normal(size=(features, features))
    return minmax(values), random.normal(size=(rows, 2)) + values[:, :2]


@given(SEEDS, st.sampled_from([(40, 6), (5, 30)]))
def test_components_are_scikit_learns(seed, shape):
    values, _ = sample(seed, *shape)
    values = values[1:]
    ours = biplot(values, None, BiplotSettings(relevance="abs_sum"))
    theirs = PCA(2, svd_solver="full")
    scores = theirs.fit_transform(minmax_scale(values, (-1, 1)))
    np.testing.assert_allclose(ours.scores, scores, atol=1e-9)
    np.testing.assert_allclose(ours.explained, theirs.explained_variance_ratio_)
    loadings = theirs.components_.T * theirs.singular_values_**0.5
    np.testing.assert_allclose(ours.arrows, loadings, atol=1e-9)
    np.testing.assert_allclose(ours.relevance, abs(loadings).sum(axis=1))


def test_without_cluster_scaling_a_narrow_feature_stays_minor():
    values, points = sample(0)
    values[:, 0] *= 0.001
    plain, scaled = (biplot(values, points, BiplotSettings(way)) for way in ("none", "minmax"))
    assert abs(plain.components[0]).max() < 0.01 < 0.1 < abs(scaled.components[0]).max()


@given(SEEDS)
def test_alignments_are_the_optima(seed):
    scores, offsets = np.random.default_rng(seed).normal(size=(2, 30, 2))
    turn = align(scores, offsets, "orthogonal")
    np.testing.assert_allclose(turn @ turn.T, np.eye(2), atol=1e-9)
    # At a maximum of the trace, this product is symmetric and has no negative eigenvalue.
    product = (scores @ turn).T @ offsets
    np.testing.assert_allclose(product, product.T, atol=1e-9)
    assert np.linalg.eigvalsh(product).min() >= 0
    size = minimize(lambda g: ((g * scores @ turn - offsets) ** 2).sum(), 1.0).x
    np.testing.assert_allclose(align(scores, offsets, "similarity"), size * turn, atol=1e-5)
    residual = scores @ align(scores, offsets, "affine") - offsets
    np.testing.assert_allclose(scores.T @ residual, 0, atol=1e-9)


@given(SEEDS, st.floats(0, 6.3), st.sampled_from([1, -1]))
def test_arrows_turn_and_mirror_with_the_map_but_never_shift(seed, angle, mirror):
    values, points = sample(seed)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) * [1, mirror]
    before, after = (biplot(values, xy, BiplotSettings()) for xy in (points, points @ turn + 5))
    np.testing.assert_allclose(after.arrows, before.arrows @ turn, atol=1e-9)
    assert after.fit == pytest.approx(before.fit)


def test_in_a_plane_the_cosines_at_power_one_are_pearsons():
    random = np.random.default_rng(0)
    points = random.normal(size=(50, 2))
    values = points @ random.normal(size=(2, 6))
    expected, settings = np.corrcoef(values.T), BiplotSettings(loading_power=1)
    np.testing.assert_allclose(pearson(values), expected)
    np.testing.assert_allclose(cosines(biplot(values, points, settings).arrows), expected)
    sets = {(0, 0): np.arange(50), (0, 1): np.arange(2)}
    found = target_correlations(values[:, :5], values[:, 5], points, sets, settings)
    np.testing.assert_allclose([found[0, 0].pearson, found[0, 0].biplot], [expected[5, :5]] * 2)
    assert np.isnan([found[0, 1].pearson, found[0, 1].biplot]).all()


def test_what_is_undefined_has_no_value():
    values, points = sample(0)
    assert biplot(values[:2], points[:2], BiplotSettings()) is None
    assert biplot(np.outer(values[:, 0], [1, 2, 3]), points, BiplotSettings()) is None
    values[:, 0] = np.where(values[:, 0] > 0, 0.3, 0.1 + 0.2)  # equal but for rounding
    for matrix in (pearson(values), cosines(biplot(values, points, BiplotSettings()).arrows)):
        assert np.isnan(matrix[0]).all()
        assert np.isfinite(matrix[1:, 1:]).all()


@given(SEEDS)
def test_scaling_a_turned_map_keeps_its_shape(seed):
    points = np.random.default_rng(seed).normal(size=(20, 2)) * [5, 1]
    stretch = pdist(minmax(rotate_to_square(points))) / pdist(points)
    np.testing.assert_allclose(stretch, stretch[0])


def test_clusters_are_numbered_by_size_then_by_first_row():
    assert number_by_size(np.array([7, 2, 5, 5, 5, 2, 7])).tolist() == [2, 3, 1, 1, 1, 3, 2]


@pytest.mark.parametrize(
    ("alignment", "fits"),
    [("similarity", [0.855, 0.647, 0.516, 0.690]), ("affine", [0.897, 0.762, 0.598, 0.794])],
)
def test_fits_on_the_reference_map(reference_data, alignment, fits):
    folder = reference_data / "forage"
    table = pl.read_csv(
        folder / "forage_grasses_PhenotypingData.csv", separator=";", infer_schema_length=None
    )
    values = minmax(table.drop_nulls()[:, 5:42].to_numpy())
    reference = pl.read_csv(folder / "forage_reference_embedding.csv")
    points, settings = reference["z1", "z2"].to_numpy(), BiplotSettings(alignment=alignment)
    members = [(reference["cluster"] == number).to_numpy() for number in (1, 2, 3, 4)]
    found = [biplot(values[rows], points[rows], settings).fit for rows in members]
    assert found == pytest.approx(fits, abs=0.0006)
