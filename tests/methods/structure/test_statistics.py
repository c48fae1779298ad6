"""Correlations, linkages, rotations and effects, against the libraries and their definitions."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.cluster import hierarchy
from statsmodels.stats.meta_analysis import effectsize_smd

from cropline.methods.structure.correlation import correlate, pair_table, pearson
from cropline.methods.structure.effects import rank_indicators
from cropline.methods.structure.factors import varimax
from cropline.methods.structure.linkage import agglomerate, trait_distances


def test_p_values_and_bands():
    values = np.random.default_rng(0).normal(size=(20, 4)).round(1)
    for method, test in [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]:
        assert correlate(values, method)[1][0, 2] == pytest.approx(
            test(values[:, 0], values[:, 2])[1]
        )
    r = np.array([[1, -0.01, 0, 0.5], [0, 1, 0.9, 0.89], [0, 0, 1, 1], [0, 0, 0, 1]])
    assert pair_table(list("abcd"), r, r)["band"].to_list() == [
        "negative",
        "low",
        "medium",
        "high",
        "medium",
        "high",
    ]


@given(st.integers(0, 9999), st.integers(2, 14))
def test_linkages_equal_scipys(seed, count):
    values = np.random.default_rng(seed).normal(size=(9, count))
    distances, points = trait_distances(pearson(values), 9), stats.zscore(values, ddof=1).T
    for ours, theirs in {
        "nearest": "single",
        "furthest": "complete",
        "centroid": "centroid",
        "median": "median",
        "ward": "ward",
    }.items():
        heights = hierarchy.linkage(points, theirs)[:, 2] ** 2
        expected = heights.cumsum() / 2 if ours == "ward" else heights
        np.testing.assert_allclose(agglomerate(distances, ours).coefficients, expected, 1e-8)


@given(st.integers(0, 9999), st.sampled_from(["within", "nearest", "furthest"]))
def test_ties_go_to_the_lowest_pair(seed, linkage):
    half = np.triu(np.random.default_rng(seed).integers(0, 4, (8, 8)), 1)
    distances, clusters, merges = half + half.T, {k: [k] for k in range(8)}, []

    def criterion(pair):
        a, b = (clusters[k] for k in pair)
        if linkage == "within":
            return np.mean([distances[p] for p in combinations(a + b, 2)])
        return (np.min if linkage == "nearest" else np.max)(distances[np.ix_(a, b)])

    while len(clusters) > 1:
        merges.append(min(combinations(clusters, 2), key=criterion))
        clusters[merges[-1][0]] += clusters.pop(merges[-1][1])
    assert agglomerate(distances, linkage).merges == merges


@pytest.mark.parametrize("count", [2, 3, 5])
def test_no_pair_of_rotated_factors_can_be_turned_further(count):
    symmetric = np.array([[0.7, 0.5], [0.7, 0.5], [0.7, -0.5], [0.7, -0.5]])  # a stationary start
    for loadings in (np.random.default_rng(count).normal(0, 0.4, (15, count)), symmetric):
        turned = varimax(loadings)
        np.testing.assert_allclose(turned @ turned.T, loadings @ loadings.T, atol=1e-9)
        unit = turned / np.linalg.norm(turned, axis=1, keepdims=True)
        for x, y in combinations(unit.T, 2):
            z = (x + 1j * y) ** 2
            assert abs(np.angle((z**2).sum() - z.sum() ** 2 / len(z))) / 4 < 1e-6


def test_effects_equal_the_libraries():
    rng = np.random.default_rng(0)
    control, dry = rng.normal(0, 1, (9, 3)), rng.normal([0, -6, 1], 2, (14, 3))
    table = rank_indicators(list("abc"), control, {"dry": dry})
    assert table["trait"][0] == "b" and table["rank"].to_list() == [1, 2, 3]
    table, welch = table.sort("trait"), stats.ttest_ind(dry, control, equal_var=False)
    g = effectsize_smd(
        dry.mean(0), dry.std(0, ddof=1), 14, control.mean(0), control.std(0, ddof=1), 9
    )[0]
    np.testing.assert_allclose(table["effect_size"], g, 1e-3)
    np.testing.assert_allclose(table["p_value"], welch.pvalue)
    np.testing.assert_allclose(table["difference_lower"], welch.confidence_interval().low)


def test_p_values_are_corrected_over_all_treatments_and_traits():
    rng = np.random.default_rng(1)
    control, *groups = rng.normal([[[0]], [[1]], [[2]]], 1, (3, 8, 5))
    treated = dict(zip(["mild", "severe"], groups, strict=True))
    holm, fdr = (rank_indicators(list("abcde"), control, treated, way) for way in ("holm", "fdr"))
    holm = holm.sort("p_value")
    expected = np.maximum.accumulate(holm["p_value"].to_numpy() * np.arange(10, 0, -1))
    np.testing.assert_allclose(holm["p_adjusted"], expected.clip(max=1))
    np.testing.assert_allclose(fdr["p_adjusted"], stats.false_discovery_control(fdr["p_value"]))


def test_a_trait_that_is_constant_in_each_group_differs_surely_or_not_at_all():
    control, dry = np.tile([1.0, 5.0], (4, 1)), np.tile([3.0, 5.0], (3, 1))
    table = rank_indicators(["step", "level"], control, {"dry": dry})
    found = table.select("effect_size", "p_value", "difference_lower", "difference_upper")
    assert found.rows() == [(np.inf, 0, 2, 2), (0, 1, 0, 0)]


@pytest.mark.parametrize(("n", "shift", "spread"), [(5, 0, 1), (10, 2, 1), (30, 1, 3)])
def test_intervals_cover_the_true_effect(n, shift, spread):
    rng = np.random.default_rng(n)
    dry = {"dry": rng.normal(shift, spread, (n, 4000))}
    table = rank_indicators([str(k) for k in range(4000)], rng.normal(0, 1, (n, 4000)), dry)
    true = shift / np.sqrt((1 + spread**2) / 2)
    assert 0.94 < ((table["lower"] < true) & (table["upper"] > true)).mean() < 0.99
