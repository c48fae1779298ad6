import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.cluster import hierarchy
from statsmodels.stats.meta_analysis import effectsize_smd
from statsmodels.stats.multitest import multipletests

import cropline
from cropline.errors import BadInput
from cropline.methods.structure.correlation import correlate, pair_table, pearson
from cropline.methods.structure.effects import adjust, rank_indicators
from cropline.methods.structure.factors import varimax
from cropline.methods.structure.linkage import agglomerate, trait_distances
from cropline.methods.structure.names import LINKAGES
from cropline.methods.texture.names import TRAITS
from cropline_cli.examples.canopy import write_example
from tests.support.reports import opens_briefly

NUMBERS = ["table", "correlations", "schedule", "indicators"]


def run(dataset, outputs=NUMBERS, **inputs):
    return cropline.run("trait-structure", dataset=dataset, outputs=outputs, **inputs)


def random_table(rows=20, columns="abcd", seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, len(columns)))
    return pl.DataFrame(dict(zip(columns, values.T, strict=True)))


@pytest.fixture(scope="module")
def mtcars(reference_data):
    canopy_data = reference_data / "canopy"
    reference = json.loads((canopy_data / "stats/mtcars_reference.json").read_text())
    return lambda **inputs: run(
        canopy_data / "stats/mtcars.csv", exclude=["car"], **inputs
    ), reference


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_correlations_equal_rs(mtcars, method):
    analyse, r = mtcars
    expected = np.array(r[method.replace("kendall", "kendall_tau_b")])[np.triu_indices(11, 1)]
    np.testing.assert_allclose(
        analyse(correlation=method)["correlations"]["r"], expected, atol=1e-12
    )


def test_adequacy_and_all_seven_schedules_equal_rs(mtcars):
    analyse, r = mtcars
    result = analyse()
    summary, table = result["summary"], result["table"]
    assert summary["kmo"] == pytest.approx(r["kmo"]) and summary["suitable"]
    assert summary["bartlett"] == pytest.approx(
        {"chi2": r["bartlett"]["chisq"], "df": 55, "p_value": r["bartlett"]["p.value"]},
        abs=0,
        rel=1e-6,
    )
    np.testing.assert_allclose(table["msa"], r["msa"])
    np.testing.assert_allclose(summary["eigenvalues"], r["eigenvalues"])
    for linkage in LINKAGES:
        expected = r["linkages"][linkage.replace("within", "within_by_definition")]
        schedule = result["schedule"].filter(linkage=linkage)
        assert schedule["cluster_1"].to_list() == expected["cluster1"]
        assert schedule["cluster_2"].to_list() == expected["cluster2"]
        np.testing.assert_allclose(schedule["coefficient"], expected["coefficient"])
        assert table[f"cluster_{linkage}"].to_list() == expected["membership_k3"]
    nearest = result["schedule"].filter(linkage="nearest")
    assert nearest["formed_1"].to_list() == [0, 1, 2, 0, 3, 0, 0, 0, 8, 9]
    assert nearest["next_stage"].to_list() == [2, 3, 5, 7, 10, 9, 8, 9, 10, 0]


@pytest.mark.parametrize("extraction", ["principal_axis", "pca"])
@pytest.mark.parametrize("rotation", ["varimax", "none"])
def test_loadings_equal_rs(mtcars, extraction, rotation):
    analyse, r = mtcars
    table, expected = (
        analyse(extraction=extraction, rotation=rotation)["table"],
        r[f"{extraction}_2"],
    )
    np.testing.assert_allclose(
        table.select("factor_1", "factor_2"),
        expected[rotation.replace("none", "unrotated")],
        atol=1e-6,
    )
    np.testing.assert_allclose(table["communality"], expected["communality"], atol=1e-6)


def test_p_values_and_bands():
    values = random_table().to_numpy().round(1)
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


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return write_example(tmp_path_factory.mktemp("canopy"), plants=8)


@pytest.mark.parametrize(("convention", "forced"), [("standard", "svarh"), ("legacy", "dvarh")])
def test_the_singular_table_of_23_traits(example, convention, forced):
    traits = cropline.run(
        "canopy-texture",
        images=example / "images",
        image_table=example / "image_table.csv",
        convention=convention,
        outputs=["table"],
    )["table"]
    result = run(traits, outputs=None if convention == "standard" else NUMBERS)
    summary, table = result["summary"], result["table"]
    assert tuple(table["trait"]) == TRAITS and {"corrp", "homom1", forced} <= set(
        summary["redundant"]
    )
    assert min(summary["eigenvalues"]) > 0 and summary["suitable"]
    assert table["factor_1"].is_null().equals(table["redundant"])
    assert result["schedule"]["coefficient"][:2].to_list() == [0, 0]
    contrast = result["indicators"].filter(trait="contr").row(0, named=True)
    assert contrast["n_control"] == 8 and contrast["lower"] > 0 and "contr" in summary["indicators"]


def test_missing_constant_and_too_few():
    table = random_table(6, "abcdefg").with_columns(same=0.1, empty=pl.lit(None, pl.Float64))
    table[0, "a"] = None
    summary = run(table, features="*", outputs=None)["summary"]
    assert (summary["n_rows"], summary["dropped_rows"], summary["constant"]) == (
        5,
        1,
        ["same", "empty"],
    )
    assert summary["kmo"] is None and "more rows (5) than traits (7)" in summary["warnings"][-1]
    with pytest.raises(BadInput, match="2 traits that vary"):
        run(table, features=["a", "same"])
    with pytest.raises(BadInput, match="'features'"):
        run(table)
    copies = run(table.with_columns(a=-2 * pl.col("b")), features="a,b", outputs=None)
    assert "linear copy" in copies["summary"]["warnings"][-1] and copies["table"][
        "cluster"
    ].to_list() == [1, 2]


@pytest.mark.parametrize("cell", [-9999, 999, float("inf"), float("nan")])
def test_a_cell_that_is_no_measurement_counts_as_empty(cell):
    table = random_table()
    found = run(
        table.with_columns(table["b"].clone().scatter(0, cell)),
        features="*",
        suspect_values="missing",
    )
    assert found["correlations"].equals(run(table[1:], features="*")["correlations"])


def test_rounding_does_not_make_two_traits_unsuitable():
    for rows in range(20, 30):
        table = random_table(rows).with_columns(b=pl.col("a") + pl.col("b") / 2)
        assert run(table, features="a,b")["summary"]["suitable"]


def test_opposite_traits_are_far_apart_unless_absolute():
    table = random_table().with_columns(d=-pl.col("a"))
    for absolute in (False, True):
        clusters = run(table, features="*", absolute=absolute)["table"]["cluster"]
        assert (clusters[0] == clusters[3]) == absolute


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
    p_values = rng.random(30).round(2) ** 3
    for ours, theirs in [("holm", "holm"), ("fdr", "fdr_bh")]:
        np.testing.assert_allclose(
            adjust(p_values, ours), multipletests(p_values, method=theirs)[1]
        )


@pytest.mark.parametrize(("n", "shift", "spread"), [(5, 0, 1), (10, 2, 1), (30, 1, 3)])
def test_intervals_cover_the_true_effect(n, shift, spread):
    rng = np.random.default_rng(n)
    dry = {"dry": rng.normal(shift, spread, (n, 4000))}
    table = rank_indicators([str(k) for k in range(4000)], rng.normal(0, 1, (n, 4000)), dry)
    true = shift / np.sqrt((1 + spread**2) / 2)
    assert 0.94 < ((table["lower"] < true) & (table["upper"] > true)).mean() < 0.99


def test_repeated_images_count_as_one_plant():
    plants = random_table(10).with_columns(
        plant=pl.row_index(), treatment=pl.Series(["Drought", "Control"] * 5)
    )
    repeated = pl.concat(
        [plants, plants.with_columns(pl.col("treatment").str.to_lowercase() + ". "), plants[:3]]
    )
    once, often = (
        run(table, exclude=[], label_case="ignore")["indicators"] for table in (plants, repeated)
    )
    assert once["treatment"][0] == "Drought" and often["n_control"][0] == 5
    np.testing.assert_allclose(often.drop("treatment", "trait"), once.drop("treatment", "trait"))
    numbered = run(plants.with_columns(pl.col("plant") // 2), exclude=[])
    assert numbered["indicators"].equals(once) and "several treatments" in str(numbered["summary"])


@pytest.mark.parametrize("heading", ["plant_id", "Plant ID", "Plot"])
def test_a_plant_id_also_marks_repeated_images(heading):
    plants = random_table(10).with_columns(
        pl.row_index().alias(heading), treatment=pl.Series(["drought", "control"] * 5)
    )
    found = run(pl.concat([plants] * 3), exclude=[])
    assert found["indicators"]["n_control"][0] == 5 and found["summary"]["n_traits"] == 4


@pytest.mark.parametrize(
    "levels",
    [
        ("normal", "drought"),
        ("wet", "dry"),
        ("full", "Deficit irrigation"),
        ("no drought", "drought"),
        ("control", "Irrigated", "drought"),
    ],
)
def test_a_stress_is_never_taken_as_the_control(levels):
    table = random_table(12).with_columns(treatment=pl.Series((levels * 6)[:12]))
    summary = (result := run(table, exclude=[]))["summary"]
    assert opens_briefly(result)
    assert summary["control"] == levels[0] and "as the control" not in str(summary["warnings"])


def test_finding_the_control():
    table = random_table(12).with_columns(treatment=pl.Series(["mild", "severe", "full"] * 4))
    assert "not ranked" in run(table, features="a..d")["summary"]["warnings"][0]
    with pytest.raises(BadInput, match="which is the 'control'"):
        run(table, features="a..d", treatment="treatment")
    with pytest.raises(BadInput, match="'wet'"):
        run(table, features="a..d", control="wet")
    ranked = run(table, features="a..d", control="FULL", outputs=None)["indicators"]
    assert ranked["treatment"].to_list() == ["mild"] * 4 + ["severe"] * 4
    coded = run(table.with_columns(treatment=pl.Series([100, 40] * 6)), exclude=[], control=100)
    assert coded["summary"]["control"] == "100" and coded["summary"]["n_traits"] == 4


def test_odd_names_and_a_trait_that_separates_perfectly():
    names = ["*", "^a$", "trait", "<script>$x$ 小麦"]
    table = random_table(12, names).hstack(
        [
            pl.Series("step", [0, 1] * 6),
            pl.Series("^t$", ["ck", "<b>$"] * 6),
            pl.Series("^p$", range(12)),
        ]
    )
    result = run(table, exclude=[], treatment="^t$", plant="^p$", outputs=None)
    assert result["table"]["trait"].to_list() == [*names, "step"]
    assert result["indicators"].select("trait", "effect_size", "p_adjusted").row(0) == (
        "step",
        None,
        0,
    )
    assert "<script>" not in result["report"] and "<b>" not in result["report"]
