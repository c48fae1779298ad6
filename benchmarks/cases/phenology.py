"""Generated maize trials: each site is sown on its own day each year, and rated eight times."""

import pickle
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import GroupKFold, cross_val_score

import cropline
from benchmarks.case import Case, Maker, Rival, Size
from cropline.formats.models import write_model

FIRST_YEAR, VISITS, BASE = 2015, 8, 8
VARIABLES = ["tmin", "tmax", "rain", "radiation", "humidity"]
SUMS = ["gdd", "rain_cum", "radiation_cum", "humidity_cum"]
FEATURES = ["doy", "gdd", "rain_cum", "lat"]
CANDIDATES = [*VARIABLES, *SUMS, "lat"]
STAGES = np.array([9, 12, 14, 16, 18, 32, 34, 51, 59, 65, 71, 75, 83, 87])


def trials(sites: int, years: int, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The ratings and the weather."""
    rng = np.random.default_rng(seed)
    days = np.arange(f"{FIRST_YEAR}-01", f"{FIRST_YEAR + years}-01", dtype="datetime64[D]")
    names, lat = pl.Series([f"Farm {k}" for k in range(sites)]), rng.uniform(44, 52, sites)
    shape, summer = (sites, len(days)), -np.cos(2 * np.pi * (np.arange(len(days)) - 20) / 365.25)
    mean = 35 - lat[:, None] / 2 + 10 * summer + rng.normal(0, 3, shape)
    values = [
        mean - rng.uniform(2, 7, shape),
        mean + rng.uniform(2, 7, shape),
        rng.exponential(6, shape) * (rng.random(shape) < 0.3),
        (13 + 10 * summer) * rng.uniform(0.4, 1.3, shape),
        rng.uniform(45, 98, shape),
    ]
    weather = {"site": names.gather(np.arange(sites).repeat(len(days)))}
    weather["date"] = np.tile(days, sites)
    weather |= {name: v.ravel().round(1) for name, v in zip(VARIABLES, values, strict=True)}
    site = np.arange(sites).repeat(years * VISITS)
    sown = (365 * np.arange(years) + rng.integers(100, 135, (sites, years))).repeat(VISITS)
    day = sown + rng.integers(10, 150, len(site))
    heat, rain = (mean - BASE).clip(0).cumsum(axis=1), values[2].cumsum(axis=1)
    heat, rain = (total[site, day] - total[site, sown] for total in (heat, rain))
    step = heat / 130 - rain / 250 + (lat[site] - 48) / 6 + rng.normal(0, 0.5, len(site))
    ratings = {"site": names.gather(site), "lat": lat[site].round(3), "sown": days[sown]}
    ratings |= {"date": days[day], "bbch": STAGES.take(step.round().astype(int), mode="clip")}
    return pl.DataFrame(ratings), pl.DataFrame(weather)


def saved(folder: Path, **tables: pl.DataFrame) -> dict[str, Path]:
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    return {name: folder / f"{name}.csv" for name in tables}


def featured(sites: int, years: int, seed: int) -> dict:
    ratings, weather = trials(sites, years, seed)
    season = {"season_start": "sown", "base_temperature": BASE, "outputs": ["table", "recipe"]}
    return cropline.run("phenology-features", observations=ratings, weather=weather, **season)


def features_case(folder: Path, size: Size) -> Case:
    shapes = {"small": (4, 2), "usual": (100, 8), "other": (900, 1), "large": (1000, 8)}
    sites, years = shapes[size]
    ratings, weather = trials(sites, years, 11)
    files = saved(folder, observations=ratings, weather=weather)
    return Case(
        f"{sites:,} sites, {weather.height:,} days",
        files | {"season_start": "sown", "base_temperature": BASE},
        Rival("pandas, with no checks", partial(pandas_features, *files.values())),
        Rival("polars reading the weather", partial(pl.read_csv, files["weather"])),
    )


def groups_case(folder: Path, size: Size) -> Case:
    shapes = {"small": (4, 6), "usual": (12, 9), "other": (60, 7), "large": (120, 9)}
    sites, width = shapes[size]
    names = CANDIDATES[-width:]
    table = featured(sites, 3, 12)["table"].select("site_season", "bbch", "doy", *names)
    files = saved(folder, dataset=table)
    subsets = [subset for k in range(3, 8) for subset in combinations(names, k)]
    some = subsets[len(subsets) // 6 :: len(subsets) // 3]
    peer = partial(sklearn_search, files["dataset"], some)
    return Case(
        f"{len(subsets):,} subsets, {table.height:,} rows",
        files | {"target": "bbch", "features": names},
        Rival("scikit-learn, the scores alone", peer, share=len(some) / len(subsets)),
    )


def model_case(folder: Path, size: Size) -> Case:
    shapes = {"small": (4, 5), "usual": (60, 5), "other": (150, 2), "large": (600, 5)}
    sites, years = shapes[size]
    made = featured(sites, years, 13)
    files = saved(folder, dataset=made["table"]) | {"recipe": folder / "recipe.zip"}
    files["recipe"].write_bytes(write_model(made["recipe"]))
    # The peer's six forests of 24,000 rows would take half a minute.
    share = 0.2 if size == "large" else 1
    peer = partial(sklearn_model, files["dataset"], round(100 * share))
    return Case(
        f"{made['table'].height:,} ratings in {years} seasons",
        files | {"target": "bbch", "features": FEATURES},
        Rival("scikit-learn", peer, share=share),
        compared=("table", "model"),
    )


def predict_case(folder: Path, size: Size) -> Case:
    made = featured(100 if size == "other" else 20, 5, 14)  # more ratings make deeper trees
    training = {
        "dataset": made["table"],
        "recipe": made["recipe"],
        "features": FEATURES,
        "method": "forest",
    }
    model = cropline.run("phenology-model", **training, target="bbch", outputs=["model"])["model"]
    (folder / "model.zip").write_bytes(write_model(model))
    forest = ExtraTreesRegressor().fit(made["table"][FEATURES].to_numpy(), made["table"]["bbch"])
    (folder / "forest.pickle").write_bytes(pickle.dumps(forest))
    ratings, weather = trials({"small": 3, "usual": 400, "other": 100, "large": 4000}[size], 1, 15)
    fields = ratings.select("site", "lat", "sown").unique(maintain_order=True)
    files = saved(folder, fields=fields, weather=weather)
    peer = partial(sklearn_season, *files.values(), folder / "forest.pickle")
    return Case(
        f"{fields.height:,} fields by day, from {made['table'].height:,} ratings",
        files | {"model": folder / "model.zip"},
        Rival("pandas and scikit-learn", peer),
    )


def pandas_weather(path: Path) -> pd.DataFrame:
    daily = pd.read_csv(path, parse_dates=["date"]).sort_values(["site", "date"])
    return daily.assign(heat=((daily["tmin"] + daily["tmax"]) / 2 - BASE).clip(0))


def pandas_features(observations: Path, weather: Path) -> pd.DataFrame:
    visits, daily = pd.read_csv(observations, parse_dates=["date", "sown"]), pandas_weather(weather)
    summed = ["heat", *VARIABLES[2:]]
    daily[SUMS] = daily.groupby("site")[summed].cumsum()
    table = visits.merge(daily, how="left")
    first = visits[["site"]].assign(date=visits["sown"]).merge(daily, how="left")
    table[SUMS] -= first[SUMS].to_numpy() - first[summed].to_numpy()
    return table.assign(doy=table["date"].dt.dayofyear)


def sklearn_score(table: pd.DataFrame, names: list[str], trees: int = 100) -> float:
    rows = table[names].to_numpy(), table["bbch"].to_numpy()
    folds = {"cv": GroupKFold(), "groups": table["site_season"]}
    forest = ExtraTreesRegressor(trees)
    return -cross_val_score(forest, *rows, scoring="neg_root_mean_squared_error", **folds).mean()


def sklearn_search(dataset: Path, subsets: list[tuple[str, ...]]) -> list[float]:
    table = pd.read_csv(dataset)
    return [sklearn_score(table, ["doy", *subset]) for subset in subsets]


def sklearn_model(dataset: Path, trees: int) -> tuple[float, ExtraTreesRegressor]:
    table = pd.read_csv(dataset)
    forest = ExtraTreesRegressor(trees).fit(table[FEATURES], table["bbch"])
    return sklearn_score(table, FEATURES, trees), forest


def sklearn_season(fields: Path, weather: Path, forest: Path) -> pd.DataFrame:
    days = pandas_weather(weather).merge(pd.read_csv(fields, parse_dates=["sown"]))
    days = days[days["date"] >= days["sown"]].assign(doy=lambda d: d["date"].dt.dayofyear)
    days[SUMS[:2]] = days.groupby("site")[["heat", "rain"]].cumsum()
    days["prediction"] = pickle.loads(forest.read_bytes()).predict(days[FEATURES].to_numpy())
    return days.assign(highest=days.groupby("site")["prediction"].cummax())


CASES: dict[str, Maker] = {
    "phenology-features": features_case,
    "feature-groups": groups_case,
    "phenology-model": model_case,
    "predict": predict_case,
}
