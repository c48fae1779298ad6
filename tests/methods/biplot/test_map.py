import numba
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cropline import runtime
from cropline.methods.biplot import embedding, neighbours
from cropline.methods.biplot.lazy_kernels import compiling_on_first_use
from cropline.methods.biplot.scaling import minmax
from cropline_cli.examples.trial import trial_table


def trial(varieties):
    return minmax(trial_table(varieties, seed=5)[:, 5:-1].to_numpy())


def nearest(rows, count):
    return cdist(rows, rows).argsort()[:, 1:count]


def shared(true, found):
    return (true[:, :, None] == found[:, None]).any(axis=2).mean()


@pytest.mark.parametrize(("rows", "features", "count"), [(10, 2, 9), (129, 300, 5), (700, 6, 200)])
def test_neighbours_in_a_short_table_are_exact(rows, features, count):
    values = np.random.default_rng(rows).normal(1000, 0.01, (rows, features))
    indices, distances = neighbours.nearest_rows(values, count)
    true = cdist(values, values)
    np.testing.assert_array_equal(indices, true.argsort()[:, :count])
    np.testing.assert_allclose(distances, np.sort(true)[:, :count], rtol=1e-6)


def test_nearly_all_neighbours_are_found_among_a_few_candidates(monkeypatch):
    monkeypatch.setattr(neighbours, "CANDIDATES", 600)
    rows = trial(80)
    indices, _ = neighbours.nearest_rows(rows, 20)
    assert (indices[:, 0] == np.arange(len(rows))).all()
    assert shared(nearest(rows, 20), indices[:, 1:]) > 0.99


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("min_dist", [0.0, 0.75])
def test_the_map_keeps_as_many_neighbours_as_umap_learns(min_dist):
    rows = trial(20)
    ours = embedding.embed(rows, min_dist=min_dist)
    count = ours.n_neighbors
    peer = embedding._umap().UMAP(
        count, min_dist=min_dist, random_state=0, n_jobs=1, compatibility_layout=True
    )
    kept, due = (
        shared(nearest(rows, count), nearest(points, count))
        for points in (ours.points, peer.fit_transform(rows))
    )
    assert kept > due - 0.01


def test_many_separate_groups_stay_apart():
    random, group = np.random.default_rng(0), np.arange(360) % 12
    points = embedding.embed(minmax(np.eye(12)[group] + random.normal(0, 0.01, (360, 12)))).points
    assert (group[nearest(points, 6)] == group[:, None]).all()


def test_a_lazy_kernel_gets_its_declared_signature_on_first_use():
    with compiling_on_first_use():
        whole, inner = (numba.njit("i4(f8)")(lambda x: x / 2) for _ in range(2))
    assert not whole.signatures
    assert whole(7) == numba.njit(lambda x: inner(x))(7) == 3
    assert whole.signatures == inner.signatures == [(numba.float64,)]
    assert numba.njit("i4(f8)")(lambda x: x).signatures


def test_numba_is_left_alone_in_someone_elses_interpreter(monkeypatch):
    monkeypatch.setattr(runtime, "_is_own_interpreter", False)
    njit = numba.njit
    with compiling_on_first_use():
        assert numba.njit is njit
