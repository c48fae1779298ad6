import json

import numpy as np
import polars as pl
import pytest

import cropline
from cropline.errors import BadInput
from cropline.methods.structure.names import LINKAGES
from cropline.methods.texture.names import TRAITS
from cropline_cli.examples.canopy import write_example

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
    summary = run(table, exclude=[])["summary"]
    ranking, structure, advice = summary["findings"]
    assert f"from '{levels[0]}' with" in ranking
    assert structure.startswith("The 4 traits fall into 3 clusters")
    assert advice == "No two traits correlate at +0.9 or more."
    assert summary["control"] == levels[0] and "as the control" not in str(summary["warnings"])


def test_finding_the_control():
    table = random_table(12).with_columns(treatment=pl.Series(["mild", "severe", "full"] * 4))
    assert "not ranked" in run(table, features="a..d")["summary"]["warnings"][0]
    with pytest.raises(BadInput, match="which is the 'control'"):
        run(table, features="a..d", treatment="treatment")
    with pytest.raises(BadInput, match="The 'control' is 'wet', but 'treatment' holds"):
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


def test_factors_that_ran_away_are_not_given_as_a_finding():
    # One factor would need a loading of sqrt(0.7 * 0.7 / 0.2) = 1.57 on the first trait.
    wanted = np.array([[1, 0.7, 0.7], [0.7, 1, 0.2], [0.7, 0.2, 1]])
    values = np.random.default_rng(0).multivariate_normal(np.zeros(3), wanted, 2000)
    findings = run(pl.DataFrame(values, list("abc")), exclude=[])["summary"]["findings"]
    assert findings[0].endswith("but the factor analysis found no sound solution.")


def test_row_numbers_with_no_heading_are_no_trait():
    text = random_table().with_row_index("numbers", 1).write_csv().replace("numbers", "")
    assert run(text.encode(), exclude=["d"])["table"]["trait"].to_list() == ["a", "b", "c"]
