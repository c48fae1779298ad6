"""Generated seasons whose true dates are known. They share no code with the models."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter

import cropline

SUMS = {9: 120, 15: 260, 55: 480, 65: 700, 75: 950, 85: 1200}  # above 6 °C, from 1 February


def climate(rng, first_year, n_years, sites=("Hill",)):
    """Spells of a week, and warm and cold years that all sites share."""
    days = np.arange(f"{first_year}-01", f"{first_year + n_years}-01", dtype="datetime64[D]")
    summer = -np.cos(2 * np.pi * (np.arange(len(days)) - 15) / 365.25)

    def spells(memory, size):
        return size * lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=len(days)))

    shared = 11 + 9 * summer + spells(0.8, 2.6) + spells(0.99, 0.9)
    means = {site: shared + rng.normal(0, 0.8) + spells(0.5, 0.8) for site in sites}
    return pl.concat(
        pl.DataFrame({"site": s, "date": days, "tmin": (t - 5).round(1), "tmax": (t + 5).round(1)})
        for s, t in means.items()
    )


@dataclass
class Crop:
    weather: pl.DataFrame
    onsets: pl.DataFrame  # site, variety, date, bbch

    @classmethod
    def grown(cls, seed, n_years=15, sites=("Hill",), varieties=None, noise=2.5):
        """`varieties` are factors on the sums, and `noise` is in days."""
        rng = np.random.default_rng(seed)
        weather, rows = climate(rng, 2000, n_years, sites), []
        for (site, year), own in weather.group_by(
            "site", pl.col("date").dt.year(), maintain_order=True
        ):
            heat = ((own["tmin"] + own["tmax"]) / 2 - 6).clip(0).to_numpy()[31:].cumsum()
            for variety, factor in (varieties or {"Only": 1}).items():
                luck = rng.normal(0, noise * 0.7) + rng.normal(0, noise * 0.7, len(SUMS))
                days = np.searchsorted(heat, factor * np.array(list(SUMS.values()))) + luck.round()
                for code, day in zip(SUMS, np.sort(days), strict=True):
                    if day < 300:  # a late variety may not ripen in a cold year
                        rows.append((site, variety, date(year, 2, 1) + timedelta(day), code))
        return cls(weather, pl.DataFrame(rows, ["site", "variety", "date", "bbch"], orient="row"))

    def visits(self, seed, every=10):
        """What someone who comes by every so many days would write down."""
        rng, rows = np.random.default_rng(seed), []
        seasons = self.onsets.group_by(
            "site", "variety", pl.col("date").dt.year().alias("year"), maintain_order=True
        )
        for (site, variety, year), own in seasons:
            for day in range(rng.integers(60, 60 + every), 280, every):
                today = date(year, 1, 1) + timedelta(day)
                rows.append(
                    (site, variety, today, own.filter(pl.col("date") <= today)["bbch"].max() or 0)
                )
        return pl.DataFrame(rows, self.onsets.columns, orient="row")


def trained(
    ratings, weather, outputs=("model", "stage_errors", "comparison"), features=None, **inputs
):
    made = cropline.run(
        "phenology-features", observations=ratings, weather=weather, **features or {}
    )
    given = {"dataset": made["table"], "recipe": made["recipe"], "target": "bbch", "n_trees": 20}
    return cropline.run("phenology-model", outputs=outputs, **given | inputs)


def before(ratings, year):
    return ratings.filter(pl.col("date").dt.year() < year)


def dated(model, crop, as_of, **inputs):
    """The stage dates of every stand in the season of `as_of`, beside the true ones."""
    fields = crop.onsets.select("site", "variety").unique(maintain_order=True)
    made = cropline.run(
        "predict",
        model=model,
        weather=crop.weather,
        fields=fields,
        field_id=["site", "variety"],
        as_of=as_of,
        outputs=["stage_dates"],
        **inputs,
    )
    truth = crop.onsets.filter(pl.col("date").dt.year() == as_of.year)
    return (
        made["stage_dates"]
        .join(truth.rename({"date": "truth", "bbch": "stage"}), on=["site", "variety", "stage"])
        .with_columns(
            miss=(pl.col("date") - pl.col("truth")).dt.total_days(),
            covered=pl.col("truth").is_between("lower", pl.col("upper").fill_null(date.max)),
        )
    )
