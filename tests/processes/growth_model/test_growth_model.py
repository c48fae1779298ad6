import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from statsmodels.formula.api import mixedlm, ols

import cropline
from cropline.errors import BadInput
from cropline.formats.models import write_model
from cropline.methods.growth.names import MODELS
from cropline.processes.growth_model.declaration import GROWTH_MODEL

THREE = ["d1", "d2", "d3"]


def scores(made, name="rrmse"):
    return dict(made["table"].select("model", name).rows())


def warned(made, text):
    return any(text in warning for warning in made["summary"]["warnings"])


def test_barley(reference_data):
    made = cropline.run(
        "growth-model",
        dataset=reference_data / "growth/barley.csv",
        target="fresh_weight",
        stage="experiment",
        fold_group="fold",
        dimensions="fill",
        predictors=["area", "height", "width", "perimeter"],
        outputs=["table", "dimensions"],
    )
    rrmse = scores(made)
    assert list(rrmse) == list(MODELS)
    assert list(rrmse.values())[:3] == pytest.approx([0.162, 0.092, 0.091], abs=0.001)
    assert 0.12 < rrmse["mixed_predicted_stage"] == made["summary"]["rrmse"] <= 0.15
    assert min(scores(made, "coverage").values()) >= 0.9
    assert made["dimensions"]["aic"][0] == pytest.approx(-2058.470104, abs=1e-5)  # lme4's
    assert made["dimensions"]["icc"][0] == pytest.approx(0.904982, abs=1e-5)


def test_every_output_with_awkward_names(weighed_plants, grow):
    names = {"weight": "<script>$w$", "area": "*", "height": "^h$", "d1": "pc1", "d2": "维数"}
    table = weighed_plants.with_columns(
        pl.col("stage").replace({"young": "_=1+1", "old": "<b>$抽穗"}), fold="line"
    ).rename(names | {"line": "^l$", "stage": "^s$"})
    made = grow(
        table,
        target="<script>$w$",
        predictors=["*", "^h$"],
        dimensions=["pc1", "维数", "d3"],
        stage="^s$",
        fold_group="^l$",
        keep=["fold", "*", "^l$"],
        outputs=None,
    )
    assert made.keys() == GROWTH_MODEL.all_outputs.keys() - {"adjustments"}
    assert "<script>" not in made["report"] and "<b>$" not in made["report"]
    assert made["summary"]["stages"] == ["_=1+1", "middle", "<b>$抽穗"]  # by size
    assert made["predictions"]["fold_input"].equals(weighed_plants["line"])
    assert made["embedding"]["pc1_input"].equals(weighed_plants["d1"])
    assert made["classifiers"].height == 7 * 4 and made["classifiers"]["accuracy"].min() > 0.8
    same = made["classifiers"].filter(features="traits + all dimensions", classifier="net")
    right = made["confusion"].filter(pl.col("stage") == pl.col("predicted_stage"))["n"].sum()
    assert same["accuracy"].item() == made["summary"]["stage_scores"]["accuracy"] == right / 120
    assert_frame_equal(made["table"], grow(dimensions=THREE)["table"])
    assert cropline.run("predict", model=made["model"], dataset=table)["summary"]["warnings"] == []


def test_findings_give_the_error_then_the_stage_then_the_levels(grow):
    summary = grow(n_levels=2)["summary"]
    error, stage, levels = summary["findings"]
    assert f"weight is estimated with a typical error of {summary['rrmse']:.1%}" in error
    assert stage.startswith(
        f"The stage was recognised in {summary['stage_scores']['accuracy']:.0%}"
    )
    assert levels.startswith("The levels of d1 add little")
    _, advice = grow(stage=None, dimensions=[])["summary"]["findings"]
    assert advice == "Use this model in 'predict' for plants that were not weighed."


@pytest.mark.parametrize("reduction", ["none", "pca"])
def test_the_comparison_scores_the_models_own_classifier_as_if_it_trained_it(grow, reduction):
    def compared(classifier):
        options = {"dimensions": THREE, "reduction": reduction, "n_folds": 2}
        made = grow(**options, classifier=classifier, outputs=["classifiers"])
        return made["classifiers"]

    assert_frame_equal(compared("svm"), compared("tree"))


def test_a_fold_is_predicted_by_a_model_that_never_saw_it(weighed_plants, grow):
    choices = {"dimensions": THREE, "reduction": "lle", "n_predictors": 1, "n_levels": 2}
    predictions = grow(**choices, n_folds=2)["predictions"]
    held = predictions["fold"] == 1
    assert not set(weighed_plants.filter(held)["line"]) & set(weighed_plants.filter(~held)["line"])
    model = grow(weighed_plants.filter(~held), **choices, n_folds=2)["model"]
    for name, guess in (("mixed_true_stage", False), ("mixed_predicted_stage", True)):
        new = cropline.run(
            "predict", model=model, dataset=weighed_plants.filter(held), predict_stage=guess
        )
        np.testing.assert_allclose(new["table"]["prediction"], predictions.filter(held)[name])


def test_the_fits_are_those_of_statsmodels(weighed_plants, grow):
    made = grow(n_levels=2, outputs=["predictions", "dimensions", "coefficients", "levels"])
    rows = made["predictions"]
    table = pd.DataFrame(
        weighed_plants.with_columns(rows["level"], rows["fold"]).to_dict(as_series=False)
    )
    formula = "np.log(weight) ~ np.log(area) + np.log(height) + np.log(d1)"
    groups = table["stage"] + table["level"].astype(str)
    mixed = mixedlm(formula, table, groups=groups).fit(method="bfgs", gtol=1e-8)
    np.testing.assert_allclose(made["coefficients"]["estimate"], mixed.fe_params, atol=1e-4)
    np.testing.assert_allclose(rows["residual_mixed"], mixed.resid, atol=1e-5)
    fit = made["dimensions"].row(0, named=True)
    assert fit["adjusted_r2_regression"] == pytest.approx(ols(formula, table).fit().rsquared_adj)
    assert fit["icc"] > 0.75 and fit["icc_reads"] == "strong" and fit["icc_given_stage"] < 0.2
    assert made["levels"]["n"].sum() == 120
    for name, extra in (("regression", ""), ("regression_stage", " + stage")):
        expected = (
            ols(formula + extra, table[table.fold != 1]).fit().predict(table[table.fold == 1])
        )
        np.testing.assert_allclose(rows.filter(fold=1)[name], np.exp(expected))


def test_the_choice_of_dimension_and_predictors(weighed_plants, grow):
    table = weighed_plants.rename({"d1": "Sandbox"}).with_columns(
        pl.col("weight") * pl.col("d2") ** 4
    )
    options = {"dimensions": ["Sandbox", "d2"], "predictors": ["d3", "area"], "n_predictors": 1}
    assert grow(table, **options)["summary"]["predictors"] == ["area", "Sandbox"]
    assert grow(table, **options, choose_dimension=True)["summary"]["predictors"] == ["area", "d2"]
    assert grow(predictors=["d1", "area"])["summary"]["predictors"] == ["d1", "area"]
    assert "weight" not in grow(predictors=["*eight"])["summary"]["predictors"]


def test_without_stages_or_levels_it_is_plain_regression(weighed_plants, grow):
    made = grow(stage=None, dimensions=[], outputs=None)
    assert warned(made, "plain regression") and made["summary"]["icc"] is None
    assert np.ptp(made["table"]["rrmse"].to_numpy()) < 1e-12 and "confusion" not in made
    table = cropline.run("predict", model=made["model"], dataset=weighed_plants)["table"]
    expected = ols(
        "np.log(weight) ~ np.log(area) + np.log(height)",
        pd.DataFrame(weighed_plants.to_dict(as_series=False)),
    ).fit()
    np.testing.assert_allclose(table["prediction"], np.exp(expected.fittedvalues))


def test_zero_group_variance_with_a_predictor_constant_within_stages(weighed_plants, grow):
    code = pl.col("stage").replace_strict({"young": 1.0, "middle": 3.0, "old": 2.0})
    noise = pl.col("d3") - pl.col("d3").mean().over("stage")
    table = weighed_plants.with_columns(age=code, weight=pl.col("area") * code * noise.exp())
    made = grow(table, predictors=["area", "age"], dimensions=[])
    assert made["summary"]["singular"] and warned(made, "singular")
    assert max(scores(made).values()) < 0.04


def test_a_stage_of_one_row_is_missing_from_its_fold(weighed_plants, grow, with_cell):
    made = grow(with_cell(weighed_plants, "stage", 5, "ripe"), n_levels=None, outputs=None)
    assert warned(made, "stage 'ripe' lie in one fold")
    row = made["predictions"].row(4, named=True)
    assert row["regression_stage"] == row["regression"]
    assert row["mixed_true_stage"] == pytest.approx(row["observed"], rel=0.4)


def test_repeated_dimensions_leave_lle_out_unless_it_was_asked_for(weighed_plants, grow):
    table = weighed_plants.with_columns(pl.col(THREE).gather(pl.int_range(120) % 10))
    made = grow(table, dimensions=THREE, outputs=["classifiers", "embedding_figure"])
    assert warned(made, "LLE was left out") and made["classifiers"].height == 6 * 4
    with pytest.raises(BadInput, match="LLE needs more than 12 rows"):
        grow(table, dimensions=THREE, reduction="lle")


def test_missing_values_count_only_in_used_columns(weighed_plants, grow, with_cell):
    holed = with_cell(with_cell(weighed_plants, "d3", 2, None), "area", 7, None)
    made = grow(with_cell(holed, "stage", 9, " "))
    assert made["summary"]["n_dropped"] == 2
    assert warned(made, "2 (rows 7, 9), in 'area' (1), 'stage' (1)")
    assert made["predictions"]["input_row"][:8].to_list() == [1, 2, 3, 4, 5, 6, 8, 10]


def test_a_file_as_people_save_it_gives_the_same_model(weighed_plants, grow, with_cell):
    typed = with_cell(weighed_plants, "stage", 1, " YOUNG ").rename({"d3": "Fläche (cm²)"})
    csv = typed.write_csv(line_terminator="\r").encode()
    assert write_model(grow(csv, label_case="ignore")["model"]) == write_model(grow()["model"])


def test_a_zero_is_refused_by_row_and_column_unless_unlogged(weighed_plants, grow, with_cell):
    table = with_cell(with_cell(weighed_plants, "area", 2, None), "height", 8, 0)
    with pytest.raises(BadInput, match=r"'height' is 0 in row 8 .*'unlogged'"):
        grow(table)
    assert grow(table, unlogged=["height"])["summary"]["n_rows"] == 119


def test_shares_that_sum_to_one_are_named(weighed_plants, grow):
    table = weighed_plants.with_columns(a=pl.col("d2") / 4, b=pl.col("d3") / 4)
    table = table.with_columns(c=1 - pl.col("a") - pl.col("b"))
    with pytest.raises(BadInput, match="'c' follows exactly from 'a', 'b'"):
        grow(table, predictors=["area", "a", "b", "c"], unlogged=["a", "b", "c"])


@pytest.mark.parametrize("others", [[], ["area"]])
def test_a_predictor_that_varies_in_one_fold_only_is_left_out_of_that_fold(
    weighed_plants, grow, others
):
    table = weighed_plants.with_columns(lodged=1.0 + (pl.col("line") == 4))
    options = {"dimensions": [], "stage_features": ["area"]}
    made = grow(table, predictors=[*others, "lodged"], **options)
    assert made["summary"]["predictors"] == [*others, "lodged"]
    rows = made["predictions"]
    held = rows["fold"] == rows["fold"][24]
    x, y = np.log(table.select(pl.Series("e", [np.e] * 120), *others)), np.log(table["weight"])
    expected = x[held] @ np.linalg.lstsq(x[~held], y.filter(~held))[0]
    np.testing.assert_allclose(rows.filter(held)["regression"], np.exp(expected))


def test_a_constant_dimension_that_is_only_compared_does_not_stop_the_job(weighed_plants, grow):
    made = grow(weighed_plants.with_columns(d2=2.0), dimensions=THREE, dimension="d1", outputs=None)
    plain = grow(dimensions=[])["dimensions"]["aic"].item()
    assert made["dimensions"].filter(dimension="d2")["aic"].item() == pytest.approx(plain)


def test_a_code_for_no_data_drops_its_row(weighed_plants, grow, with_cell):
    made = grow(
        with_cell(with_cell(weighed_plants, "weight", 3, -9999), "d1", 5, 999),
        suspect_values="missing",
    )
    assert made["summary"]["n_dropped"] == 2 and warned(made, "codes for no data")


def test_rows_of_one_plant_share_a_fold_without_being_asked(weighed_plants, grow):
    made = grow(weighed_plants.rename({"line": "Genotype"}), fold_group=None, keep=["Genotype"])
    assert made["summary"]["fold_group"] == "Genotype"
    assert made["predictions"].n_unique(["Genotype", "fold"]) == 20
    assert warned(grow(weighed_plants.drop("line"), fold_group=None), "rows were shuffled")


def test_a_blank_genotype_does_not_split_the_others(weighed_plants, grow, with_cell):
    table = with_cell(weighed_plants, "line", 4, None).rename({"line": "genotype"})
    made = grow(table.with_row_index("plant"), fold_group=None, keep=["genotype"])
    assert made["summary"]["fold_group"] == "genotype"
    assert made["predictions"].n_unique(["genotype", "fold"]) == 21


def test_the_values_behind_the_level_figure_are_an_output(weighed_plants, grow):
    assert grow()["predictions"]["dimension_value"].to_list() == weighed_plants["d1"].to_list()


def test_a_copy_of_the_target_is_no_predictor(weighed_plants, grow):
    with pytest.raises(BadInput, match="'height' is identical to the target 'weight'"):
        grow(weighed_plants.with_columns(height="weight"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"predictors": None}, "lacks 'PH_V'.*'predictors'"),
        ({"predictors": ["stage"]}, "'stage' must hold numbers"),
        ({"predictors": ["weight"]}, "other than the target"),
        ({"stage": "area"}, "120 different stages"),
        ({"dimension": "weight"}, "must be different columns"),
        ({"reduction": "pca"}, "more than 2 dimensions"),
        ({"unlogged": ["weight"]}, "always logged"),
        ({"dimension": "d1", "choose_dimension": True}, "not both"),
    ],
)
def test_wrong_inputs(grow, changes, message):
    with pytest.raises(BadInput, match=message):
        grow(**changes)


def test_tables_that_cannot_be_validated(weighed_plants, grow, with_cell):
    with pytest.raises(BadInput, match="5 rows are too few"):
        grow(weighed_plants.head(5), fold_group=None)
    with pytest.raises(BadInput, match="fold of row 1 held out, 6 rows remain"):
        grow(weighed_plants.head(12).with_columns(line=pl.int_range(12) % 2), seed=1)
    with pytest.raises(BadInput, match="'line' is empty in row 4"):
        grow(with_cell(weighed_plants, "line", 4, None))
    with pytest.raises(BadInput, match="They are in 'd1'"):
        grow(weighed_plants.with_columns(d1=pl.lit(None, pl.Float64)))
