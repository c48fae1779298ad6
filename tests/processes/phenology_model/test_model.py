"""`phenology-model`, and `predict` with it."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.ensemble import ExtraTreesRegressor

import cropline
from cropline.errors import BadInput
from cropline_cli.examples.phenology import CAUSES, STAGES


def train(features, names, outputs=("model", "table", "predictions"), **inputs):
    given = {"dataset": features["table"], "recipe": features["recipe"], "target": "bbch"}
    return cropline.run("phenology-model", features=names, outputs=outputs, **given | inputs)


def predict(model, **inputs):
    return cropline.run("predict", model=model, outputs=["table", "stage_dates"], **inputs)


@pytest.fixture(scope="module")
def wheat_features(wheat):
    return cropline.run("phenology-features", **wheat, fill_gaps=True, outputs=["table", "recipe"])


@pytest.fixture(scope="module")
def season(wheat, wheat_features):
    """The inputs of `predict` for the wheat parcels."""
    fields = (
        wheat_features["table"].select("site", "parcel", "season_start").unique().sort("parcel")
    )
    model = train(wheat_features, ["gdd", "precip_cum", "tmean"], method="forest")["model"]
    return {"model": model, "weather": wheat["weather"], "fields": fields}


@pytest.fixture(scope="module")
def grove_model(grove_features):
    return train(grove_features, [*CAUSES, "ndvi_cum"], target_encoding="ordinal")["model"]


def test_the_wheat_s_error_at_new_sites(wheat_features):
    made = train(wheat_features, ["gdd"])
    summary = made["summary"]
    assert (summary["features"], summary["n_folds"]) == (["doy", "gdd"], 4)
    assert summary["rmse"] == pytest.approx(3.7, abs=0.15)
    squared = (pl.col("prediction") - pl.col("observed")) ** 2
    by_fold = made["predictions"].group_by("fold").agg(rmse=squared.mean().sqrt()).sort("fold")
    np.testing.assert_allclose(made["table"]["rmse"], by_fold["rmse"])
    # Shuffled rows hide most of it.
    assert train(wheat_features, ["gdd"], folds="random")["summary"]["rmse"] < 2


def test_the_stored_forest_is_scikit_learn_s(grove_features):
    table, names = grove_features["table"], ["doy", "gdd", "lat"]
    model = train(grove_features, names, n_trees=30, seed=5, recipe=None)["model"]
    new = table.with_columns(pl.col("gdd") + 50).with_columns(table["lat"].scatter(0, None))
    found = predict(model, dataset=new)["table"]
    forest = ExtraTreesRegressor(30, random_state=5).fit(table[names].to_numpy(), table["bbch"])
    np.testing.assert_allclose(found["prediction"][1:], forest.predict(new[names][1:].to_numpy()))
    assert found.select("prediction", "stage", "flags").row(0) == (None, None, "missing_value")
    assert set(found["stage"][1:]) <= set(STAGES)


def test_an_ordinal_model_answers_in_codes(grove_model, grove_table):
    found = predict(grove_model, dataset=grove_table)["table"]
    assert found["stage"].to_list() == grove_table["bbch"].to_list()
    np.testing.assert_allclose(found["prediction"], grove_table["bbch"])


def test_a_code_for_no_rating_is_no_stage(grove_features):
    table = grove_features["table"]
    coded = table.with_columns(table["bbch"].scatter(0, -999))
    made, without = (
        train(grove_features, ["gdd"], dataset=t, n_trees=5) for t in (coded, table[1:])
    )
    assert_frame_equal(made["table"], without["table"])
    assert "-999 in 'bbch'" in made["summary"]["warnings"][0]


def test_a_daily_stage_for_each_parcel(season, wheat_features):
    made = predict(**season)
    days, rated = made["table"], wheat_features["table"]
    for field in days.partition_by("parcel"):
        assert (
            field["date"].to_list()
            == pl.date_range(field["season_start"][0], date(2022, 8, 1), eager=True).to_list()
        )
        assert field["stage"].is_sorted()
        assert not field["prediction"].is_sorted()
    assert days["parcel"].n_unique() == 7
    assert set(days["stage"]) <= set(rated["bbch"])
    autumn = days.filter(pl.col("date") < date(2021, 12, 1))
    assert autumn["outside_range"].all()
    assert set(autumn["stage"]) == {13}
    # The weather gives the very features that training had.
    both = predict(season["model"], dataset=rated)["table"].join(days, on=["parcel", "date"])
    assert both.height == 355
    assert both["prediction"].equals(both["prediction_right"], check_names=False)
    assert not both["outside_range_right"].any()
    firsts = days.group_by("parcel", "stage", maintain_order=True).agg(pl.col("date").min())
    # No visit saw the first stage begin, and a stage that is passed in a day still has its date.
    reached = made["stage_dates"].unique(["parcel", "date"], keep="last", maintain_order=True)
    assert_frame_equal(reached[firsts.columns], firsts.filter(pl.col("stage") > 13))


def test_later_weather_changes_no_earlier_day(season):
    whole, early = predict(**season)["table"], predict(**season, as_of="2022-05-10")["table"]
    assert_frame_equal(early, whole.filter(pl.col("date") <= date(2022, 5, 10)))
    made = predict(**season, as_of="2021-10-20")
    assert "'Bramenwies', 'Fluegenrain', 'Hohrueti'" in made["summary"]["warnings"][0]


def test_a_common_start_satellite_series_and_fixed_features(grove_model, groves, grove_table):
    files = {name: groves[name] for name in ("weather", "satellite", "fields")}
    latest = predict(grove_model, **files)["table"]
    assert (latest["date"].min(), latest["date"].max()) == (date(2023, 1, 1), date(2023, 12, 31))
    days = predict(grove_model, **files, as_of="2022-12-31")["table"]
    both = grove_table.join(days, on=["site", "date"])
    assert both.height == 200
    np.testing.assert_allclose(both["prediction"], both["bbch"])
    with pytest.raises(BadInput, match="Give 'satellite' too, for 'ndvi_cum'"):
        predict(grove_model, **files | {"satellite": None})
    with pytest.raises(
        BadInput, match=r"does not give the model's 'lat', 'slope'.*'slope' is missing"
    ):
        predict(grove_model, **files | {"fields": groves["fields"].drop("slope")})


def test_only_what_the_model_reads_is_needed(grove_features, groves):
    fields = pl.DataFrame({"^id$": ["<b>"], "site": "generated01", "stage": "mine", "doy": 1})
    for names, columns in ((["gdd"], ["tmin", "tmax"]), (["gdd"], ["tmean"]), (["doy"], [])):
        weather = groves["weather"].select("site", "date", *columns)
        model = train(grove_features, names, n_trees=5, method="forest")["model"]
        made = cropline.run(
            "predict",
            model=model,
            weather=weather,
            fields=fields,
            outputs=["table"] if columns else None,
        )
        table = made["table"]
        assert (table.height, table.columns[0], table["stage_input"][0]) == (365, "^id$", "mine")
        assert table["stage"][-1] > 80
    assert "<b>" not in made["report"] and "&lt;b&gt;" in made["report"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda f: {"fields": f.drop("season_start")},
            "own season start.*'season_start' is missing",
        ),
        (
            lambda f: {"fields": f.with_columns(f["season_start"].scatter(1, None))},
            "'season_start' is empty in row 2",
        ),
        (lambda f: {"fields": f.with_columns(site=pl.lit("Bern"))}, "no rows for 'Bern'"),
        (lambda f: {"fields": f.drop("parcel")}, "more than once in 'site'"),
        (lambda f: {"fields": None}, "Give 'fields'"),
        (lambda f: {"as_of": "2022-08-20"}, "from 2022-08-02 to 2022-08-20"),
        (lambda f: {"as_of": "2021-01-01"}, "starts after the last day"),
        (lambda f: {"fill_gaps": False}, "'precip' at site 'Witzwil'"),
        (lambda f: {"weather": None, "dataset": f}, "'fields' would need 'weather'"),
    ],
)
def test_bad_fields_are_named(season, change, message):
    with pytest.raises(BadInput, match=message):
        predict(**season | change(season["fields"]))


@pytest.mark.parametrize("change", [{"base_temperature": 5}, {"season_start": "10-01"}])
def test_features_made_another_way_are_refused(wheat, wheat_features, season, tmp_path, change):
    other = cropline.run("phenology-features", **wheat | change, fill_gaps=True)
    other["table"].filter(pl.col("bbch") > 20).write_csv(edited := tmp_path / "edited.csv")
    with pytest.raises(BadInput, match=r"different phenology-features jobs.*above 0"):
        train(wheat_features, ["gdd"], dataset=edited)
    assert not train(other, ["gdd"], dataset=edited, n_trees=2)["summary"]["warnings"]
    with pytest.raises(BadInput, match="model was trained on sums from season_start"):
        predict(season["model"], dataset=edited)


def test_one_site_is_predicted_without_its_name(season):
    own = season["fields"].filter(site="Witzwil")
    weather = pl.read_csv(season["weather"]).filter(site="Witzwil").drop("site")
    fields = own.select("parcel", sowing_date="season_start")
    unnamed = predict(season["model"], weather=weather, fields=fields)["table"]
    assert unnamed["prediction"].equals(predict(**season | {"fields": own})["table"]["prediction"])


def test_several_columns_name_a_field(season):
    fields = season["fields"].with_columns(no=pl.int_range(pl.len()).over("site")).drop("parcel")
    found = predict(**season | {"fields": fields}, field_id=["site", "no"])["table"]
    assert found.columns[:2] == ["site", "no"]
    assert found["prediction"].equals(predict(**season)["table"]["prediction"])


def test_a_model_and_a_recipe_are_not_mistaken_for_each_other(season, wheat_features):
    with pytest.raises(BadInput, match="a 'phenology-recipe' model is needed"):
        train(wheat_features, ["gdd"], recipe=season["model"])
    with pytest.raises(BadInput, match="is a 'phenology-recipe' model"):
        predict(**season | {"model": wheat_features["recipe"]})
    without = train(wheat_features, ["gdd"], recipe=None, n_trees=2)["model"]
    with pytest.raises(BadInput, match="Train it again with the 'recipe'"):
        predict(**season | {"model": without})
