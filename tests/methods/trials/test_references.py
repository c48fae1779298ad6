"""Against SpATS, lme4, metafor, pracma and LMMsolver, on real trials."""

import json

import numpy as np
import polars as pl
import pytest

import cropline
from cropline.methods.trials.names import FEATURES
from tests.support.generated.trials import analyse, one, warned

CASES = [
    *("serpentine", "serpentine_blocks", "serpentine_rowcol", "oats", "nebraska"),
    *("nebraska_blocks", "unreplicated", "unreplicated_checks", "drought_watered"),
    *("drought_rainfed", "sites_S1", "sites_S2", "sites_S3", "sites_S4", "potato_cover_42"),
    *("potato_cover_56", "potato_GLI_76", "potato_GLI_100", "potato_day_to_level"),
]


@pytest.fixture(scope="module")
def folder(reference_data):
    return reference_data / "trials"


def read(path):
    return pl.read_csv(path, schema_overrides={"genotype": pl.String}, infer_schema_length=None)


def assert_close(ours, theirs, on, columns, **tolerance):
    both = theirs.join(ours, on=on, suffix="_ours")
    assert both.height == theirs.height > 0
    for name in columns:
        expected, found = (both[n].cast(float).to_numpy() for n in (name, f"{name}_ours"))
        assert found == pytest.approx(expected, nan_ok=True, **tolerance), name


def test_every_case_is_tried(folder):
    assert {*json.loads((folder / "golden/fits.json").read_text())} == {*CASES, "sites_stage_two"}


@pytest.mark.parametrize("name", CASES)
def test_a_fit_agrees_with_r(folder, name):
    case = json.loads((folder / "golden/fits.json").read_text())[name]
    table, trait, where = read(folder / case["file"]), case["trait"], case.get("where", {})
    inputs = {term: term for term in case["fixed"] + case["random"] if term != "checks"}
    inputs |= {"checks": ["check"] if "checks" in case["fixed"] else None, "traits": [trait]}
    if "curve" in where:
        inputs["traits"], trait = ["cover"], f"cover_{trait}"
    elif where:
        table = table.filter(**where)
    found = analyse(table, model="spatial" if case["spatial"] else "blocks", **inputs)
    found = {n: found[n].filter(trait=trait) for n in ("traits", "table", "plots", "components")}

    fit, scale = one(found["traits"]), {"abs": 5e-4 * found["plots"]["value"].std()}
    assert (fit["n"], fit["genotypes"]) == (case["n"], case["genotypes"])
    assert fit["deviance"] == pytest.approx(case["genotype_random"]["deviance"], abs=1e-5)
    assert fit["heritability"] == pytest.approx(case["heritability"], abs=1e-4)
    assert ("variances_held" in (fit["flags"] or "")) == case.get("variances_held", False)
    for which in {"genotype_random", "genotype_fixed"} & case.keys():
        for term, variance in case[which]["variance"].items():
            ours = one(found["components"], fit=which, term=term)
            dimension = case[which].get("effective_dimension", {}).get(term)
            if dimension is not None:
                assert ours["effective_dimension"] == pytest.approx(dimension, abs=0.01)
            if dimension is None or dimension > 0.5:
                share = 1e-3 if term == "residual" else 0.01
                assert ours["variance"] == pytest.approx(variance, rel=share)
    genotypes = read(folder / "golden/genotypes.csv").filter(case=name)
    has_blues = "sed" in case
    assert_close(found["table"], genotypes, "genotype", ["blup", "blue"][: 1 + has_blues], **scale)
    errors = ["blup_se", "blue_se"][: 1 + has_blues]
    assert_close(found["table"], genotypes, "genotype", errors, rel=1e-3)
    assert not has_blues or fit["sed"] == pytest.approx(case["sed"], rel=1e-3)
    if case["spatial"]:
        plots = pl.read_csv(folder / "golden/plots.csv").filter(case=name)
        assert_close(found["plots"], plots, "plot", ["trend", "fitted"], **scale)
        if plots["studentised"].count():
            assert_close(found["plots"], plots, "plot", ["studentised"], abs=1e-3)


@pytest.mark.parametrize(
    ("case", "file", "trait", "days"),
    [
        ("potato_cover", "potato_flights", "cover", None),
        ("potato_GLI", "potato_flights", "GLI", None),
        ("potato_cover_4_flights", "potato_flights", "cover", [36, 42, 56, 76]),
        ("maize_leaf_area", "maize_leaf_area", "leaf_area", None),
    ],
)
def test_curve_features_agree_with_r(folder, case, file, trait, days):
    table = read(folder / f"{file}.csv").drop("treatment", "row", "column", strict=False)
    table = table.filter(pl.col("day").is_in(days)) if days else table
    ours = analyse(table, traits=[trait])["curves"]
    theirs = pl.read_csv(folder / "golden/curves.csv", infer_schema_length=None).filter(case=case)
    assert_close(ours, theirs, "plot", ["n_dates", *FEATURES], rel=1e-4, abs=1e-9)
    assert set(ours["method"]) == set(theirs["method"])


def test_means_over_sites_agree_with_metafor(folder):
    across = analyse(folder / "maize_sites.csv", rep="rep", block="block")["across"]
    assert_close(
        across, read(folder / "golden/across_sites.csv"), "genotype", ["mean", "se"], rel=1e-4
    )
    best = one(across)
    assert (best["genotype"], best["rank"], best["environments"]) == ("G02", 1, 4)
    assert best["interaction_variance"] == pytest.approx(0.117963755, rel=1e-3)
    assert best["heritability"] == pytest.approx(0.2093549737, abs=1e-4)


def test_two_treatments_are_two_fields_with_indices_and_outliers(folder):
    found = analyse(folder / "maize_drought.csv", traits=["yield"])
    theirs = read(folder / "golden/tolerance.csv")
    assert_close(found["tolerance"], theirs, "genotype", theirs.columns[1:], abs=5e-4)
    best = one(found["tolerance"])
    assert (best["genotype"], best["treatment"], round(best["SI"], 4)) == (
        "Lo1087",
        "rainfed",
        0.0727,
    )
    outliers = found["plots"].filter("outlier").sort("plot")
    assert outliers["plot"].to_list() == ["P0138", "P0935", "P1178"]
    assert outliers["studentised"][0] == pytest.approx(-5.71, abs=0.005)
    assert warned(found, "only 7%")


def test_the_spatial_model_finds_buckskin(folder):
    plain = analyse(folder / "wheat_nebraska.csv", model="blocks", rep="rep")
    assert plain["traits"].select("genotype_variance", "heritability", "flags").row(0) == (
        *(0, 0, "no_genetic_variance"),
    )
    assert set(plain["table"]["rank"]) == {1}
    spatial = analyse(folder / "wheat_nebraska.csv")
    assert one(spatial["traits"])["heritability"] == pytest.approx(0.40, abs=0.005)
    places = [
        found["table"].sort("blue", descending=True)["genotype"].index_of("Buckskin") + 1
        for found in (plain, spatial)
    ]
    assert places == [28, 1] and "Buckskin" in spatial["summary"]["findings"][0]


def test_oats_get_18_blocks_and_no_row_term(folder):
    found = analyse(folder / "oats_alpha.csv")
    assert one(found["traits"])["model"] == "blocks"
    assert set(found["components"]["term"]) == {"block", "genotype", "residual"}
    nested = read(folder / "oats_alpha.csv").with_columns(block=pl.concat_str("rep", "block"))
    assert nested["block"].n_unique() == 18
    assert analyse(nested)["traits"]["deviance"][0] == pytest.approx(found["traits"]["deviance"][0])


def test_the_potato_trials_weak_traits_are_flagged(folder):
    found = analyse(folder / "potato_flights.csv", traits=["cover"])
    traits = found["traits"]
    assert one(traits, date=0)["flags"] == "constant"
    late = one(traits, date=76)
    assert late["heritability"] == pytest.approx(0.998, abs=1e-3)
    assert {"saturated", "few_replicates"} <= set(late["flags"].split(";"))
    assert "'cover' on day 56 is 0.91" in found["summary"]["findings"][1]
    assert found["curves"]["senescence_onset"].null_count() == 196
    assert one(traits, trait="cover_senescence_onset")["flags"] == "empty"
    assert np.isfinite(one(traits, trait="cover_day_to_level")["heritability"])


def test_real_flights_with_no_replicate_give_curves_and_raw_means(reference_data):
    field = reference_data / "drone/lamberton"
    inputs = {"plots": field / "plots.geojson", "plot_id": "MN_Plot__", "date_from_name": True}
    flights = cropline.run("plot-traits", images=field, indices=[], outputs=["table"], **inputs)
    imaged = flights["table"].filter(pl.col("valid_fraction") > 0.9)
    found = analyse(imaged, genotype=["Test__", "Entry__"], traits=["cover"])
    assert found["curves"]["auc"].count() == 40 and found["table"]["blup"].count() == 0
    assert "no genotype has two plots" in found["summary"]["findings"][0]
