"""Pair the sites of ratings or fields with those of a weather table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, BadInput
from cropline.methods.phenology.weather.table import WeatherTable
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.labels import (
    Labels,
    count_pairs,
    count_within,
    match_labels,
    usual_spellings,
)
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import listed, quoted

ONLY_SITE = "site"  # its name, in a table that has no column of them


@dataclass(frozen=True)
class SitedTable:
    """Ratings or fields, and their column of sites if they have one."""

    table: PreparedTable
    column: str | None


@dataclass(frozen=True)
class SitePairing:
    """Which of a weather table's sites serves each rating or field."""

    weather: Labels  # of each row of the weather
    names: pl.Series  # of each rating or field
    numbers: np.ndarray  # of each rating or field, among the weather's sites
    shared: bool  # one record serves every site


def pair_sites(
    source: WeatherTable, weather: PreparedTable, dates: np.ndarray, sited: SitedTable
) -> SitePairing:
    """`weather` holds the rows of `source`, and `dates` are theirs."""
    table, column = sited.table, sited.column
    wanted = Labels.of(table.frame.get_column(column)).names if column else []
    sites = _weather_sites(weather, source.site, dates)
    if source.file:
        files = Labels.of(weather.frame[source.file])
        sites = _by_file_names(sites, files, wanted, dates, weather.notes)
    if column is None:
        if len(sites.names) > 1:
            raise BadInput(
                f"'{table.name}' needs a column '{source.site}' that says which site of "
                f"'{source.role}' each row belongs to: {quoted(sites.names)}."
            )
        names = sites.name_series.new_from_index(0, table.frame.height)
        return SitePairing(sites, names, np.zeros(len(names), np.int64), source.site is None)
    # A service names its station by a number, which the ratings are unlikely to use.
    lone_station = source.from_service and len(sites.names) == 1
    shared = bool(not source.site or (lone_station and not _matched(sites.names, wanted).any()))
    labels = table.labels(column) if shared else table.labels_among(column, sites.names)
    table.require_filled(column, labels.blank)
    names = labels.texts()
    if shared:
        if (count := len(labels.names)) > 1:
            weather.notes.append(
                f"'{source.role}' is the record of one place, so all {count:,} sites share it."
            )
        return SitePairing(sites, names, np.zeros(len(names), np.int64), True)
    numbers = names.replace_strict(sites.names, range(len(sites.names)), default=None)
    if numbers.null_count():
        unknown = names.filter(numbers.is_null()).unique(maintain_order=True).to_list()
        cure = " Name each file after its site." if source.file else ""
        raise BadInput(
            f"'{source.role}' has no rows for {quoted(unknown)}. Its column '{source.site}' has "
            f"{quoted(sites.names)}.{cure}"
        )
    return SitePairing(sites, names, numbers.to_numpy().astype(np.int64), False)


def _weather_sites(table: PreparedTable, column: str | None, dates: np.ndarray) -> Labels:
    if column is None:
        return Labels("", [ONLY_SITE], np.zeros(len(dates), np.int64))
    try:
        sites = table.labels(column)
    except AmbiguousInput:
        # Spellings that each have a record for the same days can only be different sites.
        sites = Labels.of(table.frame.get_column(column))
        merged = sites.renamed(usual_spellings(sites, ignore_case=True))
        days = _day_numbers(dates)
        if count_pairs(merged.codes, days) == count_pairs(sites.codes, days):
            raise
    table.require_filled(column, sites.blank)
    return sites


def _by_file_names(
    sites: Labels, files: Labels, wanted: list[str], dates: np.ndarray, notes: list[Note]
) -> Labels:
    """A file of one site belongs to the wanted site that its name holds, as in Hill_2023.csv."""
    if files.blank.any():
        return sites
    if not wanted:
        days = _day_numbers(dates)
        one_after_another = count_pairs(sites.codes, days) == len(np.unique(days))
        if one_after_another and sites.names == files.names:
            return Labels(sites.column, [ONLY_SITE], np.zeros(len(dates), np.int64))
        return sites
    unmatched = pl.Series(wanted).filter(~_matched(wanted, sites.names)).to_list()
    is_wanted = _matched(sites.names, wanted).to_numpy()
    first_rows = np.unique(files.codes, return_index=True)[1]
    has_one_site = count_within(files.codes, sites.codes) == 1
    free = has_one_site & ~is_wanted[sites.codes[first_rows]]
    named = [
        site_in_file_name(file, unmatched) if is_free else None
        for file, is_free in zip(files.names, free, strict=True)
    ]
    pairs = zip(files.names, named, strict=True)
    if guesses := [f"'{file}' as '{site}'" for file, site in pairs if site and site != file]:
        notes.append(f"By their names, weather files were read as sites: {listed(guesses)}.")
    by_file = pl.Series(named, dtype=pl.String).gather(files.codes)
    return Labels.of(by_file.fill_null(sites.texts()).alias(sites.column))


def site_in_file_name(file: str, sites: Sequence[str]) -> str | None:
    """The site whose words are in the file's name. The longest wins, so North 2 is not North."""

    def words(text: str) -> str:
        return " {} ".format(" ".join(re.findall(r"[^\W_]+", text.casefold())))

    found = [site for site in sites if words(site) in words(file)]
    longest = max(found, key=len, default=None)
    return longest if longest and all(words(s) in words(longest) for s in found) else None


def _matched(names: Sequence[str], known: Sequence[str]) -> pl.Series:
    return match_labels(pl.Series(names, dtype=pl.String), known).is_not_null()


def _day_numbers(dates: np.ndarray) -> np.ndarray:
    return np.asarray(dates.view(np.int64) - dates.view(np.int64).min())
