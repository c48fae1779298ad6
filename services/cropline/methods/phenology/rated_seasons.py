"""Every day of the rated seasons: from the recipe's weather, or else from the table's rows."""

from collections.abc import Sequence

import numpy as np

from cropline.limits import check_limit
from cropline.methods.phenology.comparison import RatedSeasons
from cropline.methods.phenology.features import GDD, Formula
from cropline.methods.phenology.interpolated_days import between_ratings
from cropline.methods.phenology.rated_rows import RatedRows, RatingTimes
from cropline.methods.phenology.season_days import SeasonDays, held_over_gaps
from cropline.methods.phenology.stored_weather import DAYS_AFTER, StoredWeather
from cropline.methods.phenology.thermal_time import HeatSum

SAME_SUM = 0.5  # degree days; a spreadsheet may have rounded the table
NO_WEATHER = (
    "The recipe does not hold the daily weather of these rows, so thermal time keeps its base and "
    "start, and errors in days are approximate. Run 'phenology-features' on the whole table again, "
    "and give its recipe."
)


def rated_seasons(rows: RatedRows, weather: Sequence[StoredWeather]) -> RatedSeasons:
    samples, times, recipe = rows.samples, rows.times, rows.recipe
    assert times and recipe
    ratings, n_seasons = times.ratings, len(times.starts)
    n_days = int(ratings.day.max()) + DAYS_AFTER + 1
    cells = n_seasons * n_days * (len(samples.names) + 1)
    check_limit("max_table_cells", cells, "Features of every rated season on every day")
    columns = dict(zip(samples.names, samples.features.T, strict=True))
    columns[GDD] = held_over_gaps(rows.table.numbers([GDD])[samples.rows, 0])
    formulas = {name: formula for name, formula in recipe.formulas.items() if name in columns}
    fixed = {
        name: np.bincount(ratings.season, columns[name]) / np.bincount(ratings.season)
        for name in recipe.fixed_features(samples.names)
    }
    variety = np.zeros(n_seasons, np.int64)
    if times.varieties:
        variety = times.varieties.codes[times.first_rows] + 1

    def days_of(
        daily: dict[str, np.ndarray], formulas: dict[str, Formula], temperatures: list[str]
    ) -> SeasonDays:
        lengths = np.full(n_seasons, n_days)
        return SeasonDays.of(
            times.first_doy, n_days, variety, lengths, daily, formulas, fixed, temperatures
        )

    needed = {*recipe.heat_temperatures, *(formula.variable for formula in formulas.values())}
    daily = _stored_days(weather, rows, times, needed, n_days)
    days = days_of(daily, formulas, recipe.heat_temperatures) if daily.keys() >= needed else None
    fixed_sum = None
    if days is None or not _gives_same_sums(days, times, columns[GDD]):
        rows.table.notes.append(NO_WEATHER)
        daily = {
            name: between_ratings(columns[name], ratings, n_seasons, n_days, formula.summed)
            for name, formula in formulas.items()
        }
        daily["temperature"] = np.diff(daily[GDD], prepend=0) + recipe.base_temperature
        days = days_of(daily, {name: Formula(name) for name in formulas}, ["temperature"])
        fixed_sum = HeatSum(recipe.base_temperature, None)
    n_varieties = len(times.varieties.names) if times.varieties else 0
    return RatedSeasons(
        samples,
        ratings,
        days,
        recipe.rising_features,
        n_varieties,
        recipe.upper_temperature,
        fixed_sum,
    )


def _stored_days(
    weather: Sequence[StoredWeather],
    rows: RatedRows,
    times: RatingTimes,
    needed: set[str],
    n_days: int,
) -> dict[str, np.ndarray]:
    """Seasons x days of those `needed` variables that were stored for every rated season."""
    assert rows.sites
    lengths = np.zeros(len(times.starts), np.int64)
    np.maximum.at(lengths, times.ratings.season, times.ratings.day + 1)
    sites = satellite_sites = rows.sites.texts()
    if rows.satellite_site:
        satellite_sites = rows.table.labels(rows.satellite_site).texts().gather(rows.samples.rows)
    daily: dict[str, np.ndarray] = {}
    for stored, names in zip(weather, (sites, satellite_sites), strict=False):
        of_seasons = names.gather(times.first_rows).to_list()
        daily |= stored.daily(needed, of_seasons, times.starts, lengths, n_days)
    return daily


def _gives_same_sums(days: SeasonDays, times: RatingTimes, degree_days: np.ndarray) -> bool:
    """Whether the stored weather is what the table's degree days were summed from."""
    stored = days.features[GDD][times.ratings.season, times.ratings.day]
    return bool(np.mean(np.abs(stored - degree_days) <= SAME_SUM + 1e-5 * stored) > 0.95)
