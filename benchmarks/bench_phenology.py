"""Weather and stage dates.

The blueberry (`vaccinium`) and aspen data come with pyPhenology. Blueberry was in view while the
methods were designed, and aspen was not. pyPhenology fits thermal time alone, where our time covers
three methods, from CSV to scores.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import cropline
from benchmarks.harness import Comparison, best_time
from benchmarks.thermal_time import thermal_time_comparisons
from cropline_cli.examples import phenology as example


def compare(quick: bool) -> Iterator[Comparison]:
    for groves in [25] if quick else [25, 1000]:
        yield weather_features(groves)
    if not quick:
        yield from thermal_time_comparisons()


def weather_features(groves: int) -> Comparison:
    tables = example.example_tables(groves, years=3)
    with tempfile.TemporaryDirectory() as folder:
        files = {name: Path(folder, f"{name}.csv") for name in ("observations", "weather")}
        for name, path in files.items():
            tables[name].write_csv(path)

        def ours() -> pl.DataFrame:
            return cropline.run("phenology-features", **files, sums=["precip"])["table"]

        def theirs() -> pd.DataFrame:
            visits, daily = (pd.read_csv(path, parse_dates=["date"]) for path in files.values())
            daily = daily.sort_values(["site", "date"]).assign(gdd=lambda d: d["tmean"].clip(0))
            seasons = daily.groupby(["site", daily["date"].dt.year])
            daily[["gdd", "precip_cum"]] = seasons[["gdd", "precip"]].cumsum()
            return visits.merge(daily, on=["site", "date"], how="left")

        np.testing.assert_allclose(
            ours()["gdd", "precip_cum"], theirs()[["gdd", "precip_cum"]], atol=1e-9
        )
        times = (best_time(call, 3, time.process_time) for call in (ours, theirs))
        work = f"`phenology-features` from CSV, {tables['weather'].height:,} days of weather"
        return Comparison(work, "pandas, with no checks", *times, "CPU-s", 2)
