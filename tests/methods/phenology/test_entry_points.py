"""From ratings to forecast dates by the entry points alone, as in a notebook."""

from datetime import date

from polars.testing import assert_frame_equal

import cropline
from cropline.methods.feature_groups.samples import training_samples
from cropline.methods.phenology.field_days import follow_fields
from cropline.methods.phenology.field_stages import predict_stages
from cropline.methods.phenology.fitting import fit_model
from cropline.methods.phenology.rated_rows import place_ratings
from cropline.methods.phenology.rating_features import rating_features
from cropline.methods.phenology.recipe import Recipe, TableColumns
from cropline.methods.phenology.stage_dates import stage_dates
from cropline.methods.phenology.validation import validate_methods
from cropline.methods.phenology.weather.table import WeatherTable
from cropline.methods.preparation.table import PreparedTable
from cropline.methods.preparation.validation_units import UnitColumns
from tests.support.generated.seasons import Crop, before

RECIPE = Recipe(
    site="site",
    season_start="01-01",
    start_column=None,
    doy_start="01-01",
    lead_days=0,
    season_days=366,
    base_temperature=0,
    weather=TableColumns(site="site", date="date", variables=["tmin", "tmax"]),
    tmean=None,
    tmin="tmin",
    tmax="tmax",
    satellite=None,
    sums=[],
    rain=[],
    sparse=[],
    max_sparse_gap=120,
    fill_gaps=False,
)


def test_the_entry_points_give_the_dates_that_the_processes_give():
    crop, today = Crop.grown(1, 8, noise=1), date(2007, 5, 1)
    onsets, fields = before(crop.onsets, 2007), crop.onsets.select("site").head(1)
    columns = {"tmin": "tmin", "tmax": "tmax"}
    weather = WeatherTable("weather", crop.weather, ["date"], columns, RECIPE.formulas, "site")

    rated = rating_features(
        PreparedTable("ratings", onsets), onsets["date"].to_numpy(), RECIPE, [weather]
    )
    table = PreparedTable("features", onsets.hstack(rated.frame()))
    samples = training_samples(table, ["doy", "gdd"], "bbch", UnitColumns(["site_season"]))
    rows = place_ratings(table, samples, "bbch", rated.recipe)
    model = fit_model(validate_methods(rows, rated.stored_weather(), n_trees=5))
    days = follow_fields(
        model.meta, PreparedTable("fields", fields), [weather], ["site"], ["site"], as_of=today
    )
    found = stage_dates(model, days, predict_stages(model, days))

    features = cropline.run("phenology-features", observations=onsets, weather=crop.weather)
    trained = cropline.run(
        "phenology-model",
        dataset=features["table"],
        recipe=features["recipe"],
        target="bbch",
        n_trees=5,
        outputs=["model"],
    )
    expected = cropline.run(
        "predict",
        model=trained["model"],
        weather=crop.weather,
        fields=fields,
        as_of=today,
        outputs=["stage_dates"],
    )["stage_dates"]
    assert set(found["forecast"]) == {False, True}
    assert_frame_equal(found.drop("row"), expected.drop("site"))
