from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cropline
from cropline.errors import BadInput


def weather(first="2023-01-01", last="2024-12-31", site="A", **columns):
    days = pl.date_range(date.fromisoformat(first), date.fromisoformat(last), eager=True)
    return pl.DataFrame({"site": site, "date": days, **(columns or {"tmean": 10.0})})


def visits(*dates, site="A", **columns):
    return pl.DataFrame({"site": site, "date": list(map(date.fromisoformat, dates)), **columns})


def features(observations, daily, **inputs):
    return cropline.run("phenology-features", observations=observations, weather=daily, **inputs)


def changed(table, day, **values):
    on_the_day = pl.col("date") == date.fromisoformat(day)
    return table.with_columns(
        pl.when(on_the_day).then(value).otherwise(name).alias(name)
        for name, value in values.items()
    )


def without(table, first, last):
    ends = map(date.fromisoformat, (first, last))
    return table.filter(~pl.col("date").is_between(*ends))


def test_the_wheat_gets_its_published_degree_days(wheat):
    made = cropline.run("phenology-features", **wheat, fill_gaps=True)
    table = made["table"]
    assert table.height == 355
    np.testing.assert_allclose(table["gdd"], table["published_gdd_cum"], atol=1e-9)
    assert table["tmean"].equals(table["published_tmean"], check_names=False)
    assert table["doy"].to_list() == table["date"].dt.ordinal_day().to_list()
    assert table["site_season"].n_unique() == 4
    assert made["filled"].rows() == [
        ("Witzwil", "precip", date(2022, 3, day), 0.0) for day in (22, 23)
    ]
    assert made["summary"]["n_filled"] == 2


def test_the_wheat_s_missing_rain_is_named(wheat):
    with pytest.raises(BadInput, match="'precip' at site 'Witzwil' from 2022-03-22 to 2022-03-23"):
        cropline.run("phenology-features", **wheat)
    table = cropline.run("phenology-features", **wheat, variables=["tmean"])["table"]
    assert "precip" not in table.columns


@settings(max_examples=20)
@given(
    st.integers(0, 10**6), st.floats(-5, 15), st.sampled_from(["01-01", "07-01", "03-01", "sown"])
)
def test_sums_are_those_of_a_plain_loop(seed, base, season_start):
    rng = np.random.default_rng(seed)
    daily = pl.concat(
        weather(
            "2022-01-01", site=site, tmean=rng.normal(8, 9, 1096), rain=rng.exponential(2, 1096)
        )
        for site in (101, 7)
    )
    days = [date(2023, 1, 1) + timedelta(int(n)) for n in rng.integers(730, size=12)]
    sown = [
        day - timedelta(int(n)) for day, n in zip(days, rng.integers(300, size=12), strict=True)
    ]
    rated = pl.DataFrame({"site": rng.choice([" 101", "7.0"], 12), "date": days, "sown": sown})
    shuffled = daily.sample(fraction=1, shuffle=True, seed=seed)
    table = features(rated, shuffled, base_temperature=base, season_start=season_start)["table"]
    for row in table.iter_rows(named=True):
        start = row["sown"]
        if season_start != "sown":
            options = (date.fromisoformat(f"{year}-{season_start}") for year in (2022, 2023, 2024))
            start = max(day for day in options if day <= row["date"])
            assert row["doy"] == (row["date"] - start).days + 1
        own = daily.filter(pl.col("date").is_between(start, row["date"]), site=float(row["site"]))
        assert row["gdd"] == pytest.approx(sum(max(t - base, 0) for t in own["tmean"]))
        assert row["rain_cum"] == pytest.approx(own["rain"].sum())
        assert row["rain"] == own["rain"][-1]


def test_a_southern_season_runs_across_new_year_and_the_leap_day():
    rated = visits("2023-07-01", "2023-12-31", "2024-03-01", "2024-06-30", "2024-07-01")
    table = features(rated, weather(), season_start="07-01")["table"]
    assert table["doy"].to_list() == [1, 184, 245, 366, 1]
    assert table["gdd"].to_list() == [10, 1840, 2450, 3660, 10]
    assert table["site_season"].to_list() == ["A_2023"] * 4 + ["A_2024"]


@pytest.mark.parametrize(
    ("sown", "rated", "expected"),
    [
        (["2023-10-15", "2023-11-20"], ["2023-12-01", "2024-03-01"], [-30, 61]),  # winter wheat
        (["2023-12-20", "2024-01-10"], ["2024-03-01", "2024-03-01"], [61, 61]),
        (["2023-04-10", "2023-05-20"], ["2023-12-31", "2024-01-02"], [365, 367]),
        (["2023-07-25", "2023-08-05"], ["2023-10-01", "2023-10-01"], [274, 274]),  # monsoon rice
    ],
)
def test_plots_sown_apart_count_days_alike(sown, rated, expected):
    sown = list(map(date.fromisoformat, sown))
    table = features(visits(*rated, sown=sown), weather(), season_start="sown")["table"]
    assert table["doy"].to_list() == expected
    assert table["site_season"].n_unique() == 1
    assert (
        table["days_since_start"].to_list()
        == (table["date"] - table["sown"]).dt.total_days().to_list()
    )


def test_the_mean_of_the_ends_stands_in_for_the_mean():
    rated = visits("2023-01-03")
    made = features(rated, weather(TMIN=-2.0, TMAX=14.0), base_temperature=5)
    assert made["table"].select("gdd", "TMIN").row(0) == (3, -2)
    made = features(
        rated, changed(weather(tmean=8.0, tmin=0.0, tmax=4.0), "2023-01-02", tmean=None)
    )
    assert made["table"]["gdd"].item() == 18
    assert "took (tmin + tmax) / 2: 1" in made["summary"]["warnings"][0]


def test_short_gaps_are_filled_on_request_and_long_ones_never():
    daily = changed(weather(tmean=0.0, rainfall=1.0), "2023-01-06", tmean=8.0)
    rated, gappy = visits("2023-01-06"), without(daily, "2023-01-03", "2023-01-05")
    made = features(rated, gappy, fill_gaps=True)
    assert made["table"].select("gdd", "rainfall_cum").row(0) == (2 + 4 + 6 + 8, 3)
    assert made["summary"]["n_filled"] == 6
    for first, last in (("2023-01-02", "2023-01-05"), ("2023-01-01", "2023-01-02")):
        with pytest.raises(BadInput, match=f"'tmean' at site 'A' from {first} to {last}"):
            features(rated, without(daily, first, last), fill_gaps=True)
    # A gap after the last rating is in no sum.
    assert features(visits("2023-01-02"), gappy)["table"]["rainfall_cum"].item() == 2


def test_a_gap_is_never_filled_from_another_site():
    daily = pl.concat([weather(last="2023-01-04"), weather("2023-01-06", site="B")])
    with pytest.raises(BadInput, match="at site 'A' on 2023-01-05"):
        features(visits("2023-01-05"), daily, fill_gaps=True)


def test_satellite_series_are_interpolated_before_summing():
    images = visits("2022-12-30", "2023-01-09", site="north", ndvi=[0.0, 1.0]).rename(
        {"site": "parcel"}
    )
    inputs = {"satellite": images, "satellite_site": "parcel"}
    table = features(visits("2023-01-04", parcel="north"), weather(), **inputs)["table"]
    assert table.select("ndvi", "ndvi_cum").row(0) == pytest.approx((0.5, 0.2 + 0.3 + 0.4 + 0.5))
    later = visits("2023-01-11", parcel="north")
    with pytest.raises(BadInput, match="'ndvi' at site 'north' from 2023-01-10 to 2023-01-11"):
        features(later, weather(), **inputs)
    assert features(later, weather(), **inputs, fill_gaps=True)["table"]["ndvi"].item() == 1
    with pytest.raises(BadInput, match="over up to 5 days"):
        features(visits("2023-01-04", parcel="north"), weather(), **inputs, max_sparse_gap=5)


def test_a_sparse_column_of_the_weather_is_interpolated_too():
    daily = weather(last="2023-01-05", tmean=1.0, evi=[1.0, None, None, None, 5.0])
    assert features(visits("2023-01-03"), daily, sparse=["evi"])["table"]["evi_cum"].item() == 6


def test_dates_may_be_times_or_digits_and_names_anything():
    rated = pl.DataFrame({"^a$": ["A"], "*": [datetime(2023, 1, 3, 14, 30)], "gdd": ["mine"]})
    daily = weather(**{"^t$": 10.0, "<b>": 1.0, "year": 2023}).with_columns(
        pl.col("date").dt.strftime("%Y%m%d").cast(int)
    )
    made = features(rated, daily, site="^a$", date="*", tmean="^t$")
    assert made["table"].row(0, named=True) == {
        "^a$": "A",
        "*": datetime(2023, 1, 3, 14, 30),
        "gdd_input": "mine",
        "site_season": "A_2023",
        "doy": 3,
        "gdd": 30,
        "^t$": 10,
        "<b>": 1,
        "<b>_cum": 3,
        "recipe": "sums from 01-01 of ^t$ above 0",
    }
    assert "<b>" not in made["report"] and "&lt;b&gt;" in made["report"]


DAILY = weather(tmean=5.0, tmin=1.0, tmax=9.0, precip=0.0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weather": pl.concat([DAILY, DAILY[40]])}, "'A' on 2023-02-10, in row 732, has a second"),
        ({"weather": changed(DAILY, "2023-01-02", tmin=9.5)}, "2023-01-02.*'tmin' above 'tmax'"),
        (
            {"weather": changed(DAILY, "2023-01-02", tmean=278.0)},
            "2023-01-02.*'tmean' outside -90 to 60",
        ),
        ({"weather": changed(DAILY, "2023-01-02", precip=-999.0)}, "-999 in 'precip'"),
        ({"weather": changed(DAILY, "2023-01-02", precip=-1.0)}, "negative 'precip'"),
        (
            {"weather": changed(DAILY, "2023-01-02", precip=np.inf)},
            "'precip' at site 'A' on 2023-01-02",
        ),
        ({"weather": DAILY.drop("tmean", "tmax")}, "need the weather's 'tmean'"),
        ({"weather": changed(DAILY, "2023-01-02", precip=999.9)}, "'precip' has 999.9"),
        ({"weather": pl.concat([DAILY, DAILY]).drop("site")}, "head their column 'site'"),
        ({"weather": DAILY.drop("date")}, "'weather': Column 'date' is missing"),
        ({"observations": visits("2023-03-01", sowing="early")}, "'sowing' seems to be.*01-01"),
        (
            {"observations": pl.DataFrame({"year": [2023], "month": 2, "day": 29})},
            "make no date.* in row 1",
        ),
        ({"observations": pl.DataFrame({"year": [23], "doy": 2})}, "year needs four digits"),
        ({"weather": DAILY.with_columns(precip_cum=1.0)}, "would be called 'precip_cum'"),
        ({"observations": visits("2023-03-01", site="B")}, "no rows for 'B'.* has 'A'"),
        ({"observations": visits("2023-03-01", "2023-03-02", site=["A", None])}, "empty in row 2"),
        ({"observations": visits("2025-03-01")}, "from 2025-01-01 to 2025-03-01"),
        ({"observations": pl.DataFrame({"site": "A", "date": [120]})}, "holds no date"),
        ({"season_start": "02-29"}, "that every year has"),
        ({"season_start": "2023-01-01"}, "write 1 July as 07-01"),
        ({"season_start": "sowing"}, "Column 'sowing' is missing"),
        ({"season_start": "late"}, "the date is before 'late' in row 1"),
        ({"season_start": "early"}, "over two years after 'early'"),
        ({"sums": ["snow"]}, "'sums' must be among the variables"),
    ],
)
def test_bad_input_is_named(change, message):
    rated = visits("2023-03-01", late=date(2023, 3, 2), early=date(2013, 1, 1))
    with pytest.raises(BadInput, match=message):
        cropline.run("phenology-features", **{"observations": rated, "weather": DAILY} | change)


def test_the_default_start_never_cuts_a_season_in_two():
    southern = visits("2023-11-10", "2023-12-10", "2024-01-15", "2024-02-20")
    with pytest.raises(BadInput, match=r"from 2023-12-10 to 2024-01-15.*Give 'season_start'"):
        features(southern, weather())
    meant = features(southern, weather(), season_start="01-01")["table"]
    assert meant["doy"].to_list() == [314, 344, 15, 51]
    all_year = visits(*(f"{y}-{m:02}-15" for y in (2023, 2024) for m in range(1, 13)))
    northern = visits(*(f"{y}-{m:02}-15" for y in (2023, 2024) for m in range(3, 12)))
    two_sites = southern.with_columns(site=pl.Series(list("AABB")))
    for rated in (all_year, northern, two_sites):
        table = features(rated, pl.concat([weather(), weather(site="B")]))["table"]
        assert table["doy"].to_list() == rated["date"].dt.ordinal_day().to_list()


def test_a_winter_crop_rated_in_autumn_needs_its_start():
    rated = visits("2023-11-10", "2024-03-20", "2024-05-01", "2024-06-01", "2024-07-10")
    with pytest.raises(BadInput, match=r"from 2023-11-10 to 2024-03-20.*Give 'season_start'"):
        features(rated, weather())
    harvested_late = visits(*(f"{y}-{m:02}-15" for y in (2023, 2024) for m in (3, 5, 7, 11)))
    assert features(harvested_late, weather())["table"]["site_season"].n_unique() == 2


def test_a_southern_site_needs_its_start():
    summer = np.cos(2 * np.pi * (np.arange(731) - 20) / 365)
    daily = pl.concat([weather(tmean=12 - 6 * summer), weather(site="B", tmean=15 + 6 * summer)])
    with pytest.raises(BadInput, match=r"midsummer at 'B'.*Give 'season_start'"):
        features(visits("2023-10-01", "2023-10-01", site=["A", "B"]), daily)
    assert features(visits("2023-10-01"), daily)["table"]["doy"].item() == 274


@pytest.mark.parametrize("name", ["season_start", "Sowing date", "sown", "planting_date"])
def test_sums_start_at_sowing_if_the_table_has_it(name):
    rated = visits("2024-01-10", **{name: date(2023, 12, 22)})
    made = features(rated, weather())
    assert made["table"].select("gdd", "doy").row(0) == (200, 10)
    assert made["provenance"]["parameters"]["season_start"] == name
    assert features(rated, weather(), season_start="01-01")["table"]["gdd"].item() == 100


def test_a_single_site_needs_no_name():
    rated, daily = visits("2023-01-03", "2023-01-05"), weather()
    for tables in ((rated.drop("site"), daily), (rated, daily.drop("site"))):
        assert features(*tables)["table"].select("site_season", "gdd").rows() == [
            ("A_2023", 30),
            ("A_2023", 50),
        ]
    made = features(rated.with_columns(site=pl.Series(["A", "B"])), daily.drop("site"))
    assert "all 2 sites share it" in made["summary"]["warnings"][0]
    with pytest.raises(BadInput, match=r"needs a column 'site'.*'A', 'B'"):
        features(rated.drop("site"), pl.concat([daily, weather(site="B")]))


DAY = pl.col("date").dt


@pytest.mark.parametrize(
    "columns",
    [
        {"YEAR": DAY.year(), "DOY": DAY.ordinal_day(), "T2M_MIN": "tmin", "T2M_MAX": "tmax"},
        {"YEAR": DAY.year(), "MO": DAY.month(), "DY": DAY.day(), "T2M": "tmean"},
        {"time": "date", "temperature_2m_mean (°C)": "tmean"},
        {"STATION": "site", "DATE": "date", "TAVG": "tmean"},
        {"year": DAY.year(), "yday": DAY.ordinal_day(), "tmin (deg c)": "tmin", "Max temp": "tmax"},
    ],
)
def test_weather_is_read_as_services_head_it(columns):
    mean = np.random.default_rng(0).uniform(1, 20, 731)
    daily = weather(tmean=mean, tmin=mean - 2, tmax=mean + 2).select(**columns)
    table = features(visits("2024-03-01"), daily)["table"]
    assert table["gdd"].item() == pytest.approx(mean[365 : 365 + 61].sum())
    assert not [name for name in table.columns if name.endswith("_cum")]


def test_the_blueberry_s_days_of_the_year(reference_data):
    paths = [reference_data / "phenology" / f"vaccinium_{n}.csv" for n in ("obs", "temperature")]
    table, daily = features(*paths)["table"], pl.read_csv(paths[1])
    assert table["doy"].equals(table["doy_input"], check_names=False)
    for year, day, gdd in table.select("year", "doy", "gdd").iter_rows():
        own = daily.filter(pl.col("doy").is_between(1, day), year=year)
        assert gdd == pytest.approx(own["temperature"].clip(0).sum())


def test_weather_that_begins_at_sowing_points_to_the_season_s_start():
    with pytest.raises(BadInput, match=r"from 2023-01-01 to 2023-04-09.*'season_start'.*01-01"):
        features(visits("2023-06-01"), weather("2023-04-10"))


@pytest.mark.parametrize("code", [-99.0, -99.9])
def test_a_short_code_for_no_value_is_never_summed(code):
    daily = changed(weather(tmean=5.0, flux=12.0), "2023-01-02", flux=code)
    with pytest.raises(BadInput, match=f"Days are missing.*no data: {code:g} in 'flux'"):
        features(visits("2023-01-03"), daily)
    real = features(visits("2023-01-03"), changed(daily, "2023-01-03", flux=-80.0))["table"]
    assert real["flux_cum"].item() == pytest.approx(12 + code - 80)


def test_a_station_s_number_is_no_weather():
    daily = weather(tmean=5.0, station_id=7, STATION=7, id=7, humid=60.0)
    made = features(visits("2023-01-03"), daily)
    assert made["summary"]["features"] == ["doy", "gdd", "tmean", "humid", "humid_cum"]


@pytest.mark.parametrize("column", [{"planting_date": date(2005, 3, 1)}, {"planted": 2005}])
def test_an_orchard_s_planting_is_no_season_start(column):
    made = features(visits("2023-01-10", **column), weather())
    assert made["table"]["gdd"].to_list() == [100]


def test_a_site_in_another_case_is_that_site_unless_case_tells_two_apart():
    warmth = {"Changins": 10.0, "ab": 5.0, "AB": 7.0}
    daily = pl.concat(weather(site=site, tmean=tmean) for site, tmean in warmth.items())
    days = ["2023-01-10"] * 4
    table = features(visits(*days, site=["CHANGINS", "Changins", "ab", "AB"]), daily)["table"]
    assert table["gdd"].to_list() == [100, 100, 50, 70]
    assert table["site_season"].to_list() == ["Changins_2023"] * 2 + ["ab_2023", "AB_2023"]
    with pytest.raises(BadInput, match="no rows for 'Ab'"):
        features(visits(days[0], site="Ab"), daily)
    only_twins = daily.filter(pl.col("tmean") < 9)
    assert features(visits(days[0], site="ab"), only_twins)["table"]["gdd"].to_list() == [50]
