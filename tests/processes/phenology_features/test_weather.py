"""Weather as it really comes: from services and loggers, in other units, and with faults."""

import re
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import cropline
from cropline.errors import AmbiguousInput, BadInput
from cropline.files import MemoryFile
from cropline.methods.phenology.weather.rain import is_rain
from tests.processes.phenology_features.test_features import changed, features, visits, weather
from tests.support.generated.seasons import Crop, climate, trained
from tests.support.generated.weather_files import DAYS, FILES, HIGH, LOW, RAIN

RATED = visits(str(DAYS[-1]))
GDD = ((LOW + HIGH) / 2).clip(0).sum()


def file(name, called="weather.txt"):
    return MemoryFile(called, FILES[name].encode())


def rain_sums(table):
    return table.select(pl.col("^(?i)(rain|pr|rsk|r1).*_cum$"))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_every_service_gives_the_same_sums(name, line_end):
    made = features(RATED, FILES[name].replace("\n", line_end).encode())
    assert made["table"]["gdd"].item() == pytest.approx(GDD)
    assert rain_sums(made["table"]).row(0) == pytest.approx((RAIN.sum(),))
    unwanted = "QN_|ATTRIBUTES|code|RSKF|HR|offset|itude|ITUDE|°F|inch"
    assert not [each for each in made["summary"]["features"] if re.search(unwanted, each)]


@pytest.mark.parametrize("name", [name for name in FILES if "44.5" in FILES[name]])
def test_a_service_s_latitude_gives_the_day_length(name):
    table = features(RATED, file(name), day_length=True)["table"]
    assert table["day_length"].item() == pytest.approx(15.1, abs=0.05)


@pytest.mark.parametrize("name", FILES)
def test_a_cut_or_garbled_file_is_refused(name):
    rng, text = np.random.default_rng(0), FILES[name][:1500]
    for cut in rng.integers(20, len(text), 12):
        for spoilt in (text[:cut], text[:cut] + text[cut + 9 :], f'{text[:cut]}"x{text[cut:]}'):
            with pytest.raises(BadInput):  # at the least, its days end too soon
                features(RATED, spoilt.encode())


def test_files_of_different_services_are_matched_to_sites_by_their_names():
    names = {"North": "dwd hourly", "North 2": "open-meteo json", "Süd": "ghcn dly", "x": "apsim"}
    files = [file(name, f"weather_{site.lower()}.csv") for site, name in names.items()]
    rated = visits(*[str(DAYS[-1])] * 4, site=list(names))
    table = features(rated, files, upper_temperature=30)["table"]
    assert table["gdd"].to_list() == pytest.approx([((LOW.clip(0) + HIGH.clip(0)) / 2).sum()] * 4)
    assert table["precip_cum"].to_list() == pytest.approx([RAIN.sum()] * 4)
    with pytest.raises(BadInput, match=r"no rows for 'West'.*Name each file after its site"):
        features(visits("2024-02-01", site="West"), files)


def test_files_may_each_hold_some_years_of_a_site():
    def years(site, first, last, tmean):
        rows = weather(f"{first}-01-01", f"{last}-12-31", tmean=tmean).drop("site")
        return MemoryFile(f"{site}_{first}.csv", rows.write_csv().encode())

    files = [years("A", 2022, 2022, 1.0), years("A", 2023, 2023, 2.0), years("B", 2022, 2023, 5.0)]
    rated = visits("2023-01-10", "2023-01-10", site=["A", "B"], sown=date(2022, 12, 22))
    assert features(rated, files)["table"]["gdd"].to_list() == [30, 100]
    assert features(rated[0].drop("site"), files[:2])["table"]["gdd"].to_list() == [30]
    again = MemoryFile("A_again.csv", files[1].read())
    assert features(rated, [*files, again])["table"]["gdd"].to_list() == [30, 100]


def test_a_model_takes_another_service_s_weather():
    crop = Crop.grown(0, 10)
    model = trained(crop.onsets, crop.weather, method="thermal-time")["model"]
    fields = pl.DataFrame({"field": ["North"], "site": "Hill"})
    found = [
        cropline.run(
            "predict", model=model, weather=file(name), fields=fields, outputs=["stage_dates"]
        )["stage_dates"].rows()
        for name in FILES
    ]
    assert found[0]
    assert all(each == found[0] for each in found)


def test_daymet_s_leap_years_are_made_whole():
    rows = [f"{year},{day},1.0,12.0,8.0\n" for year in (2024, 2025) for day in range(1, 366)]
    top = FILES["daymet"].partition("2024,1,")[0]
    made = features(visits("2025-01-02", sown=date(2024, 12, 30)), (top + "".join(rows)).encode())
    assert made["table"].select("gdd", "prcp (mm/day)_cum").row(0) == (40, 3)


def test_what_failed_noaa_s_checks_is_a_gap():
    failed = FILES["ghcn tenths"].replace('",,W","', '",I,W","', 1)
    with pytest.raises(BadInput, match=r"Days are missing.* on 2024-01-01"):
        features(RATED, failed.encode())


def in_fahrenheit(table):
    return table.with_columns((pl.col("tmin", "tmax") * 1.8 + 32).round())


@pytest.mark.parametrize("colder", [0, 8, 14, 25])  # from Tuscany to Alaska
def test_fahrenheit_is_never_taken_for_celsius(colder):
    for seed in range(8):
        celsius = climate(np.random.default_rng(seed), 2024, 1, "A")[:110]
        celsius = celsius.with_columns(pl.col("tmin", "tmax") - colder)
        expected = features(visits("2024-04-15"), celsius)["table"]["gdd"].item()
        with pytest.raises(AmbiguousInput, match="implausible as °C") as asked:
            features(visits("2024-04-15"), in_fahrenheit(celsius))
        answer = asked.value.question.choices[0].inputs
        assert answer == {"temperature_unit": "fahrenheit"}
        table = features(visits("2024-04-15"), in_fahrenheit(celsius), **answer)["table"]
        assert table["gdd"].item() == pytest.approx(expected, abs=6)


@pytest.mark.parametrize(("mean", "swing", "change"), [(27, 1, 1), (26, 9, 1.5), (-8, 25, 4)])
def test_hot_and_harsh_climates_are_celsius(mean, swing, change):
    days = np.arange(731)
    tmean = mean - swing * np.cos(days / 58.1) + np.random.default_rng(0).normal(0, change, 731)
    made = features(visits("2024-08-01"), weather(tmin=tmean - 7, tmax=tmean + 7))
    assert not made["summary"]["warnings"]


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("tmean (°F)", 50),
        ("Temp_F", 50),
        ("TAVG [degF]", 50),
        ("tmean (K)", 283.15),
        ("T2M (0.1 °C)", 100),
    ],
)
def test_a_unit_in_a_heading_is_believed(heading, value):
    made = features(visits("2023-01-03"), weather(**{heading: value}), temperature_unit="celsius")
    assert made["table"]["gdd"].item() == pytest.approx(30)


def test_a_model_trained_on_fahrenheit_takes_no_unit_for_granted():
    crop = Crop.grown(0, 10)
    unit = {"temperature_unit": "fahrenheit"}
    model = trained(crop.onsets, in_fahrenheit(crop.weather), features=unit)["model"]
    given = {"model": model, "fields": crop.onsets[:1, :2], "outputs": ["stage_dates"]}
    found = cropline.run("predict", weather=in_fahrenheit(crop.weather), **given)["stage_dates"]
    assert (found["date"] - crop.onsets["date"].tail(6)).abs().max() < timedelta(10)
    with pytest.raises(AmbiguousInput, match="training had temperatures in °F"):
        cropline.run("predict", weather=crop.weather, **given)


def logged(step="1h", first=datetime(2024, 3, 29)):
    times = pl.datetime_range(first, first + timedelta(5), step, closed="left", eager=True)
    return pl.DataFrame({"timestamp": times, "temperature": 10.0, "rain": 1.0})


@pytest.mark.parametrize(("step", "readings"), [("10m", 144), ("1h", 24), ("3h", 8)])
def test_a_logger_s_readings_become_days(step, readings):
    rated = visits("2024-04-02", sown=date(2024, 3, 29))
    table = features(rated, logged(step).sample(fraction=1, shuffle=True, seed=0))["table"]
    assert table.select("gdd", "rain_cum").row(0) == (50, 5 * readings)
    night = pl.col("timestamp").is_between(datetime(2024, 4, 1, 3), datetime(2024, 4, 1, 3, 59))
    with pytest.raises(BadInput, match="'temperature' on 2024-04-01"):
        features(rated, logged(step).filter(~night))
    filled = features(rated, logged(step).filter(~night), fill_gaps=True)["table"]
    assert filled.select("gdd", "rain_cum").row(0) == (50, logged(step).filter(~night).height)


def test_a_logger_may_change_its_step():
    log = logged().filter(
        (pl.col("timestamp").dt.month() == 4) | (pl.col("timestamp").dt.hour() % 3 == 1)
    )
    assert features(visits("2024-04-02", sown=date(2024, 3, 29)), log)["table"]["gdd"].item() == 50


def test_a_stuck_sensor_is_a_fault():
    daily = climate(np.random.default_rng(0), 2024, 1, "A")
    in_may = pl.col("date").dt.month() == 5
    stuck = daily.with_columns(
        pl.when(in_may).then(0.0).otherwise(n).alias(n) for n in ("tmin", "tmax")
    )
    with pytest.raises(BadInput, match=r"on 2024-05-01.*stuck sensor"):
        features(visits("2024-06-10"), stuck)


@pytest.mark.parametrize("other", ["apsim", "dwd hourly", "open-meteo json"])
def test_each_file_keeps_the_unit_that_it_states(other):
    plain = pl.DataFrame({"date": DAYS, "tmin": LOW, "tmax": HIGH})
    files = [MemoryFile("A.csv", in_fahrenheit(plain).write_csv().encode()), file(other, "B.txt")]
    rated = visits(*[str(DAYS[-1])] * 2, site=["A", "B"])
    table = features(rated, files, temperature_unit="fahrenheit")["table"]
    assert table["gdd"].to_list() == pytest.approx([GDD, GDD])
    files[1] = MemoryFile("B.csv", plain.write_csv().encode())
    with pytest.raises(BadInput, match="at 'B' are implausibly cold"):
        features(rated, files, temperature_unit="fahrenheit")


def test_a_change_of_the_clocks_is_no_gap_and_no_repeat():
    spring = logged().filter(pl.col("timestamp") != datetime(2024, 3, 31, 2))
    assert features(visits("2024-04-02", sown=date(2024, 3, 29)), spring)["table"]["gdd"][0] == 50
    autumn, rated = (
        logged(first=datetime(2024, 10, 25)),
        visits("2024-10-29", sown=date(2024, 10, 25)),
    )
    assert features(rated, pl.concat([autumn, autumn[50]]))["table"]["gdd"][0] == 50
    with pytest.raises(BadInput, match=r"2024-10-26.*second row"):
        features(rated, pl.concat([autumn, autumn[26]]))


FAULTS = [{"tmin": 9.5}, {"tmax": 278.0}, {"precip": -1.0}, {"precip": 999.9}, {"precip": "3..5"}]


@pytest.mark.parametrize("fault", [*FAULTS, None])
def test_a_fault_stops_the_job_only_if_its_day_is_used(fault):
    daily = weather(tmin=1.0, tmax=9.0, precip=0.5)
    daily = (
        changed(daily, "2023-06-01", **{k: pl.lit(v) for k, v in fault.items()})
        if fault
        else pl.concat([daily, daily[151]])
    )
    content = daily.write_csv().encode()
    made = features(visits("2023-05-31", "2024-01-02"), content)
    assert made["table"].select("gdd", "precip_cum").rows() == [(755, 75.5), (10, 1)]
    assert "not used: site 'A' on 2023-06-01" in made["summary"]["warnings"][-1]
    with pytest.raises(BadInput, match=r"row (152|732)"):
        features(visits("2023-06-02"), content, fill_gaps=True)


@pytest.mark.parametrize("name", ["Aussaat", "established", "d0"])
@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y%m%d"])
def test_earlier_dates_are_a_question_whatever_they_are_called(name, spelling):
    rated = visits("2023-06-10", "2023-06-20", **{name: f"{date(2023, 6, 1):{spelling}}"})
    rated = rated.write_csv().encode()
    with pytest.raises(AmbiguousInput, match=f"dates in '{name}'") as asked:
        features(rated, weather())
    sums = [
        features(rated, weather(), **each.inputs)["table"]["gdd"][0]
        for each in asked.value.question.choices
    ]
    assert sums == [100, 1610]


def test_later_or_far_earlier_dates_are_no_question():
    rated = visits("2023-01-10", harvest=date(2023, 9, 1), grafted=date(2010, 3, 1))
    assert features(rated, weather())["table"]["gdd"].item() == 100


def test_rain_is_known_by_its_values():
    rng = np.random.default_rng(0)
    rain = rng.exponential(5, 731) * (rng.random(731) < 0.4)
    columns = {
        "neerslag": rain,
        "sun": rng.normal(5, 5, 731).clip(0, 13),
        "rain_total": rain.cumsum(),
    }
    columns["snow_depth"] = (30 * np.cos(np.arange(731) / 58) + rng.normal(0, 2, 731)).clip(0)
    made = features(visits("2023-03-01"), weather(tmean=5.0, **columns))
    assert made["provenance"]["parameters"]["rain"] == ["neerslag"]
    assert not is_rain(rng.integers(2, size=400) * 1.0, False)


def test_quality_flags_are_no_features():
    flags = dict.fromkeys(["tmean_flag", "QC", "Rain quality", "QN_4", "QRR", "Status"], 1)
    made = features(visits("2023-01-03"), weather(tmean=5.0, RR=0.0, **flags))
    assert made["summary"]["features"] == ["doy", "gdd", "tmean", "RR", "RR_cum"]


def test_the_86_50_method():
    # The worked days of any maize guide: 80/55 gives 17.5 °F-days, 90/72 gives 29, 68/41 gives 9.
    daily = weather(last="2023-01-03", **{"tmax (°F)": [80, 90, 68], "tmin (°F)": [55, 72, 41]})
    limits = {"base_temperature": 10, "upper_temperature": 30}
    assert 1.8 * features(visits("2023-01-03"), daily, **limits)["table"]["gdd"][
        0
    ] == pytest.approx(55.5)
    by_mean = features(visits("2023-01-03"), daily, **limits, cutoff="mean")["table"]
    assert 1.8 * by_mean["gdd"][0] == pytest.approx(17.5 + 31 + 4.5)
    assert features(visits("2023-01-03"), weather(tmean=33.0), **limits)["table"]["gdd"][0] == 60


def test_chilling_needs_the_extremes():
    table = features(visits("2023-01-10"), weather(tmin=2.0, tmax=6.0), chilling="hours")["table"]
    assert table["chill"].item() == pytest.approx(240)
    with pytest.raises(BadInput, match="'chill' cannot be made from daily means"):
        features(visits("2023-01-10"), weather(), chilling="utah")


def test_day_length_needs_a_latitude():
    with pytest.raises(BadInput, match="needs the latitude of 'A'"):
        features(visits("2023-01-10"), weather(), day_length=True)


def test_a_forest_reads_chilling_and_day_length_from_new_weather():
    crop = Crop.grown(0, 8)
    ratings, added = (
        crop.visits(0).with_columns(lat=48.0),
        {"chilling": "utah", "day_length": True, "upper_temperature": 25},
    )
    model = trained(
        ratings, crop.weather, features=added, method="forest", mandatory=["chill", "day_length"]
    )["model"]
    days = cropline.run(
        "predict", model=model, weather=crop.weather, fields=ratings[:1].drop("date")
    )["table"]
    both = days.join(ratings, on="date")
    assert both["stage"].to_list() == both["bbch_right"].to_list()
