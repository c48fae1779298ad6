"""The dates of stages: their errors, their intervals, and forecasts."""

from datetime import date, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cropline
from cropline.errors import AmbiguousInput, BadInput
from cropline.files import MemoryFile
from cropline.formats.models import StoredModel
from tests.formats.models.make_kept import KEPT
from tests.support.generated.seasons import SUMS, Crop, before, dated, trained

YEAR_ENDS = [date(year, 12, 31) for year in range(2012, 2016)]


@pytest.fixture(scope="module")
def crop():
    return Crop.grown(1, 16, noise=1)


@pytest.fixture(scope="module")
def model(crop):
    return trained(before(crop.onsets, 2012), crop.weather)["model"]


def misses(model, crop, days=YEAR_ENDS):
    return pl.concat(dated(model, crop, day) for day in days)["miss"]


@pytest.mark.parametrize(("method", "most"), [("auto", 1.5), ("forest", 8), ("mean-date", 14)])
@pytest.mark.parametrize("records", ["onsets", "visits"])
def test_stages_are_dated_without_bias_from_either_kind_of_record(crop, records, method, most):
    ratings = crop.onsets if records == "onsets" else crop.visits(0, every=7)
    made = trained(before(ratings, 2012), crop.weather, method=method)
    summary, found = made["summary"], misses(made["model"], crop)
    assert (summary["records"], summary["method"]) == (
        records,
        method.replace("auto", "thermal-time"),
    )
    assert len(found) == 4 * len(SUMS)
    assert found.abs().mean() < most
    assert summary["new_season"]["mae_days"] < most
    assert summary["new_site"] is None
    assert made["stage_errors"]["stage"].to_list() == list(SUMS)


def test_the_base_and_the_sums_are_found():
    crop = Crop.grown(2, 25, noise=0)
    found = trained(crop.onsets, crop.weather, ["thermal_sums"])["thermal_sums"]
    assert found["base_temperature"].to_list() == pytest.approx([6] * len(SUMS), abs=1)
    assert found["start_doy"].to_list() == pytest.approx([32] * len(SUMS), abs=11)
    assert found["degree_days"].to_list() == pytest.approx(list(SUMS.values()), rel=0.25)


@pytest.mark.parametrize("records", ["onsets", "visits"])
def test_varieties_get_their_own_dates(records):
    crop = Crop.grown(3, 16, "AB", {"Early": 0.85, "Mid": 1, "Late": 1.15}, noise=1)
    ratings = crop.onsets if records == "onsets" else crop.visits(0)
    model = trained(before(ratings, 2012), crop.weather)["model"]
    assert misses(model, crop).abs().mean() < 2
    fields = pl.DataFrame({"field": [1, 2, 3], "site": "A", "variety": ["EARLY", "New", "Late"]})
    made = cropline.run("predict", model=model, weather=crop.weather, fields=fields)
    early, new, late = made["stage_dates"].filter(stage=65)["date"]
    assert early < new < late
    assert "does not know 'New'" in " ".join(made["summary"]["warnings"])


def test_varieties_that_differ_by_chance_get_nearly_the_same_dates():
    crop = Crop.grown(4, 6, varieties=dict.fromkeys("abcdefgh", 1), noise=4)
    sums = trained(crop.onsets, crop.weather, ["thermal_sums"])["thermal_sums"]
    spread = sums.group_by("stage").agg(pl.col("degree_days").std())["degree_days"]
    assert spread.fill_null(0).mean() < 6  # half a day in May; their plain means spread 20


def test_a_new_site_is_told_from_a_new_season():
    crop = Crop.grown(5, 6, "ABCDEF", noise=1)
    delay = pl.col("site").replace_strict(dict(zip("ABCDEF", (0, 40, 10, 50, 20, 30), strict=True)))
    ratings = crop.onsets.with_columns(
        pl.col("date") + pl.duration(days=delay), lat=(delay * 4) % 70
    )
    summary = trained(
        ratings, crop.weather, features=None, method="forest", mandatory=["doy", "lat"]
    )["summary"]
    assert summary["new_site"]["mae_days"] > 2 * summary["new_season"]["mae_days"]


@pytest.mark.parametrize("records", ["onsets", "visits"])
def test_intervals_cover_about_as_often_as_they_claim(records):
    found = []
    for seed in range(6):
        crop = Crop.grown(20 + seed, 16)
        ratings = crop.onsets if records == "onsets" else crop.visits(seed)
        model = trained(before(ratings, 2012), crop.weather, ["model"], n_trees=5)["model"]
        for year in range(2012, 2016):
            found += [dated(model, crop, date(year, month, 15)) for month in (3, 6, 11)]
    shares = pl.concat(found).group_by("forecast").agg(pl.col("covered").mean())["covered"]
    assert len(shares) == 2
    assert shares.is_between(0.9, 0.99).all()


def test_a_forecast_is_the_median_of_the_earlier_years(crop, model):
    today = date(2015, 4, 20)
    found = dated(model, crop, today).filter("forecast")
    so_far = crop.weather.filter(pl.col("date") <= today)
    years = []
    for back in range(1, 16):
        shift = timedelta(round(365.2425 * back))
        later = crop.weather.with_columns(pl.col("date") + shift).filter(pl.col("date") > today)
        years.append(
            dated(model, Crop(pl.concat([so_far, later]), crop.onsets), date(2015, 12, 31))
        )
    medians = (
        pl.concat(years).group_by("stage").agg(pl.col("date").cast(int).median()).sort("stage")
    )
    assert found["date"].cast(int).to_list() == medians["date"].tail(found.height).to_list()
    assert found["n_years"].to_list() == [15] * found.height
    assert (found["date"] > today).all()
    # What came after that day has no part in it.
    assert_frame_equal(dated(model, Crop(so_far, crop.onsets), today).filter("forecast"), found)
    assert not dated(model, crop, today, forecast=False)["forecast"].any()


def test_without_earlier_years_nothing_is_forecast(crop, model):
    weather = crop.weather.filter(pl.col("date").is_between(date(2015, 1, 1), date(2015, 6, 1)))
    made = cropline.run("predict", model=model, weather=weather, fields=crop.onsets[:1, :2])
    assert not made["stage_dates"]["forecast"].any()
    assert "Add earlier years" in made["summary"]["warnings"][0]
    days, first = made["table"], made["stage_dates"]["date"][0]
    assert days.filter(pl.col("stage").is_null())["date"].max() == first - timedelta(1)


def test_one_stage_alone_is_enough(crop):
    made = trained(before(crop.onsets, 2012).filter(bbch=65), crop.weather, None)
    assert made["summary"]["beats_mean"] is None
    assert misses(made["model"], crop).abs().max() <= 4


@pytest.mark.parametrize("encoding", ["raw", "ordinal"])
@pytest.mark.parametrize("method", ["forest", "thermal-time"])
@pytest.mark.parametrize(
    "labels", [[7, 61, 11, 69, 87, 81], ["swell", "bloom", "leaf", "set", "ripe", "harvest"]]
)
def test_stages_follow_their_dates_whatever_they_are_called(crop, labels, method, encoding):
    renamed = Crop(
        crop.weather, crop.onsets.with_columns(pl.col("bbch").replace_strict(list(SUMS), labels))
    )
    ratings = before(renamed.onsets, 2012)
    model = trained(ratings, crop.weather, ["model"], method=method, target_encoding=encoding)[
        "model"
    ]
    found = dated(model, renamed, YEAR_ENDS[0])
    assert found["stage"].to_list() == labels
    assert found["miss"].abs().max() < 12
    rows = cropline.run("phenology-features", observations=ratings, weather=crop.weather)["table"]
    assert (
        cropline.run("predict", model=model, dataset=rows)["table"]["stage"].to_list()
        == rows["bbch"].to_list()
    )


def test_ratings_that_could_be_either_kind_are_a_question(crop):
    some = crop.onsets.sample(fraction=0.5, seed=0)
    with pytest.raises(AmbiguousInput, match="records=onsets or records=visits"):
        trained(some, crop.weather)
    assert trained(some, crop.weather, records="onsets")["summary"]["new_season"]["mae_days"] < 2


def test_visits_around_the_key_stages_are_no_onsets_and_leave_their_beginning_unseen(crop):
    middles = crop.onsets.filter(pl.col("bbch").is_in([9, 55, 85]))
    ratings = pl.concat(
        middles.with_columns(pl.col("date") + timedelta(days)) for days in (0, 7, 14)
    )
    made = trained(before(ratings, 2012), crop.weather, None)
    assert made["summary"]["records"] == "visits"
    assert "Hardly any visit fell near the beginning of" in made["report"]
    assert made["stage_errors"].filter(stage=85)["mae"].item() > 5
    assert pl.concat(dated(made["model"], crop, day) for day in YEAR_ENDS)["covered"].mean() > 0.8


def test_today_may_be_a_little_past_the_weather(crop, model):
    so_far = Crop(crop.weather.filter(pl.col("date") <= date(2015, 5, 1)), crop.onsets)
    assert_frame_equal(dated(model, so_far, date(2015, 5, 3)), dated(model, crop, date(2015, 5, 1)))


def test_a_field_that_is_yet_to_be_sown_is_forecast(crop):
    sown = crop.onsets.with_columns(sown=pl.date(pl.col("date").dt.year(), 2, 1))
    model = trained(sown, crop.weather)["model"]
    fields = pl.DataFrame({"field": [1, 2], "sown": [date(2015, 1, 5), date(2015, 2, 1)]})
    made = cropline.run(
        "predict", model=model, weather=crop.weather, fields=fields, as_of="2015-01-20"
    )
    assert made["stage_dates"].filter(field=2)["forecast"].to_list() == [True] * len(SUMS)


def test_weather_of_another_site_or_climate_is_not_passed_over(crop, model):
    alone = crop.weather.drop("site")
    fields = pl.DataFrame({"site": ["Hill", "Vale"]})
    with pytest.raises(BadInput, match="weather of 'Hill', but there are fields at 'Vale'"):
        cropline.run(
            "predict",
            model=model,
            fields=fields,
            weather=MemoryFile("Hill.csv", alone.write_csv().encode()),
        )
    made = cropline.run(
        "predict",
        model=model,
        fields=fields,
        weather=alone.with_columns(pl.col("tmin", "tmax") + 7),
    )
    assert made["stage_dates"]["outside_range"][-1]
    assert "all 2 sites share it" in made["summary"]["warnings"][0]


def test_a_slip_in_a_date_is_named(crop):
    ratings = crop.onsets.with_columns(
        crop.onsets["date"].scatter(3, crop.onsets["date"][3] + timedelta(31))
    )
    assert "predicted date: row 4." in trained(ratings, crop.weather)["summary"]["warnings"][0]


def test_a_recipe_without_its_weather_still_dates_onsets_rightly(crop):
    made = cropline.run(
        "phenology-features",
        observations=before(crop.onsets, 2012),
        weather=crop.weather,
        base_temperature=5,
    )
    as_released = StoredModel(made["recipe"].kind, made["recipe"].meta | {"kept": []})
    other_weather = made["table"].with_columns(pl.col("gdd") + 2)
    for dataset, recipe in ((made["table"], as_released), (other_weather, made["recipe"])):
        model = cropline.run("phenology-model", dataset=dataset, recipe=recipe, target="bbch")
        assert "approximate" in model["summary"]["warnings"][0]
        assert misses(model["model"], crop).abs().mean() < 3
    with pytest.raises(BadInput, match="'thermal-time' needs 'recipe'"):
        cropline.run("phenology-model", dataset=made["table"], target="bbch", method="thermal-time")


def test_a_model_of_the_first_release_claims_no_interval():
    folder = KEPT / "0.1.0" / "phenology-weather"
    files = {name: folder / f"{name}.csv" for name in ("weather", "fields")}
    made = cropline.run("predict", model=folder / "model.zip", **files)
    assert made["stage_dates"].height
    assert any("its dates have no intervals" in text for text in made["summary"]["warnings"])
    assert made["stage_dates"]["lower"].is_null().all()
    assert date(2022, 1, 1) not in made["stage_dates"]["date"]


def test_the_blueberry_is_dated_as_well_as_by_pyphenology(reference_data):
    ratings, weather = (
        reference_data / "phenology" / f"vaccinium_{n}.csv" for n in ("obs", "temperature")
    )
    summary = trained(ratings, weather, target="phenophase")["summary"]
    assert (summary["records"], summary["method"]) == ("onsets", "thermal-time")
    assert summary["new_season"]["mae_days"] < 3.34  # the benchmark compares them on the same folds
