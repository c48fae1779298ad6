"""join-tables and table-indices, beside pandas."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.case import Case, Maker, Rival, Size
from benchmarks.peer_drone import colour_indices

FLIGHTS, MAX_DAYS = 12, 3


def join(folder: Path, size: Size) -> Case:
    """Weekly flights, and notes from a German spreadsheet that were taken up to two days later."""
    plots = {"small": 40, "usual": 10_000, "other": 800, "large": 100_000}[size]
    width = 450 if size == "other" else 36
    rng = np.random.default_rng(71)
    rows = plots * FLIGHTS
    names = pl.Series([f"K24-{n:05}" for n in range(plots)])
    flown = np.datetime64("2025-04-07") + np.repeat(np.arange(FLIGHTS), plots) * np.timedelta64(
        7, "D"
    )
    keys = pl.DataFrame({"plot": names.gather(np.tile(np.arange(plots), FLIGHTS)), "date": flown})
    traits = keys.with_columns(
        n_valid=rng.integers(9_000, 12_000, rows),
        **{f"index_{n}": rng.normal(0.4, 0.2, rows).round(6) for n in range(width)},
    )
    notes = keys.with_columns(
        date=flown + rng.integers(0, 3, rows).astype("timedelta64[D]"),
        bbch=rng.integers(10, 90, rows),
        height_cm=rng.gamma(9, 8, rows).round(1),
        remark=rng.choice(["", "lodged", "Gelbrost", "Lücke"], rows, p=[0.85, 0.05, 0.05, 0.05]),
    ).sample(fraction=0.8, shuffle=True, seed=71)
    left, right = folder / "traits.csv", folder / "notes.csv"
    traits.write_csv(left)
    notes.write_csv(
        right, separator=";", decimal_comma=True, date_format="%d.%m.%Y", quote_style="never"
    )
    return Case(
        f"{rows:,} × {traits.width} and {notes.height:,} × {notes.width}",
        {"left": left, "right": right, "on": ["plot"], "max_days": MAX_DAYS},
        peer=Rival("pandas.merge_asof", partial(join_with_pandas, left, right)),
        floor=Rival("polars.read_csv of the left file", partial(pl.read_csv, left)),
    )


def join_with_pandas(left: Path, right: Path) -> pd.DataFrame:
    traits = pd.read_csv(left, parse_dates=["date"])
    notes = pd.read_csv(right, sep=";", decimal=",", parse_dates=["date"], date_format="%d.%m.%Y")
    return pd.merge_asof(
        traits.sort_values("date"),
        notes.sort_values("date"),
        on="date",
        by="plot",
        direction="nearest",
        tolerance=pd.Timedelta(days=MAX_DAYS),
    )


def indices(folder: Path, size: Size) -> Case:
    """The median colour of single plants, as R's write.csv saves it."""
    rows = {"small": 300, "usual": 200_000, "other": 20_000, "large": 2_000_000}[size]
    rng = np.random.default_rng(72)
    colours = rng.normal((95, 130, 60), 18, (rows, 3)).clip(1, 255).astype(np.int64)
    plants = pl.DataFrame(
        {
            "plant": np.arange(rows) + 1,
            "genotype": "BL" + pl.Series(rng.integers(100, 900, rows)).cast(pl.String),
            "area_mm2": rng.gamma(6, 900, rows).round(1),
            **dict(zip(("red", "green", "blue"), colours.T, strict=True)),
        }
    )
    if size == "other":
        plants = plants.with_columns(**{f"t{n}": rng.normal(size=rows).round(3) for n in range(54)})
    dataset = folder / "plants.csv"
    plants.write_csv(dataset, quote_style="non_numeric")
    return Case(
        f"{rows:,} × {plants.width}",
        {"dataset": dataset},
        peer=Rival("pandas and NumPy", partial(indices_with_pandas, dataset)),
        floor=Rival("polars.read_csv", partial(pl.read_csv, dataset)),
    )


@np.errstate(all="ignore")
def indices_with_pandas(dataset: Path) -> pd.DataFrame:
    plants = pd.read_csv(dataset)
    colours = plants[["red", "green", "blue"]].to_numpy().T
    return pd.concat([plants, pd.DataFrame(dict(colour_indices(colours)))], axis=1)


CASES: dict[str, Maker] = {"join-tables": join, "table-indices": indices}
