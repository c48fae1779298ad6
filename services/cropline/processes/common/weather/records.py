"""Weather and satellite tables, checked and read as a recipe says."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, BadInput
from cropline.formats.phenology_models import Recipe, Record
from cropline.methods.phenology.features import Formula
from cropline.methods.phenology.series import Kind, Series, site_days
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.answers import Answers
from cropline.methods.preparation.labels import Labels, count_pairs, usual_spellings
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import listed_rows, quoted
from cropline.processes.common.headings import named_column, needed_column
from cropline.processes.common.weather.headings import (
    date_columns,
    site_column,
)
from cropline.processes.sources import TableInput

COLDEST, HOTTEST = -90, 60  # °C: beyond any air temperature on record
ONLY_SITE = "site"  # its name, in a table that has no column of them

Fault = tuple[np.ndarray, str]  # the rows that have it, and what to say


@dataclass(frozen=True)
class Source:
    """One table, and which of its columns holds what."""

    role: str  # "weather" or "satellite"
    table: TableInput
    site: str | None  # None where one record serves every site
    date: list[str]
    columns: dict[str, str]  # the recipe's names, and the table's
    formulas: dict[str, Formula]


@dataclass(frozen=True)
class Records:
    source: Source
    sites: pl.Series  # in the order of their numbers
    series: dict[str, Series]
    notes: list[Note]

    def site_ids(self, table: PreparedTable, column: str | None) -> pl.Series:
        """The site of each row of ratings or fields, which need not name a record's only one."""
        if column:
            known = self.sites.to_list()
            sites = table.labels_among(column, known) if self.source.site else table.labels(column)
            table.require_filled(column, sites.blank)
            return sites.texts()
        if len(self.sites) > 1:
            raise BadInput(
                f"'{table.name}' needs a column '{self.source.site}' that says which site of "
                f"'{self.source.role}' each row belongs to: {quoted(self.sites.to_list())}."
            )
        return self.sites.new_from_index(0, table.frame.height)

    def numbers(self, sites: pl.Series) -> np.ndarray:
        if self.source.site is None:
            return np.zeros(len(sites), np.int64)
        numbers = sites.replace_strict(self.sites, range(len(self.sites)), default=None)
        if numbers.null_count():
            unknown = sites.filter(numbers.is_null()).unique(maintain_order=True).to_list()
            raise BadInput(
                f"'{self.source.role}' has no rows for {quoted(unknown)}. Its column "
                f"'{self.source.site}' has {quoted(self.sites.to_list())}."
            )
        return numbers.to_numpy().astype(np.int64)


def find_sources(
    recipe: Recipe, weather: TableInput, satellite: TableInput | None, features: Collection[str]
) -> list[Source]:
    """The tables that these features need, the weather always among them. Loads no rows."""
    formulas = {name: formula for name, formula in recipe.formulas.items() if name in features}
    seen = recipe.satellite.variables if recipe.satellite else []
    from_space = {name: formula for name, formula in formulas.items() if formula.variable in seen}
    others = {name: formula for name, formula in formulas.items() if name not in from_space}
    sources = [_source("weather", weather, recipe.weather, recipe, others)]
    if from_space and recipe.satellite:
        if satellite is None:
            raise BadInput(f"Give 'satellite' too, for {quoted(list(from_space))}.")
        sources.append(_source("satellite", satellite, recipe.satellite, recipe, from_space))
    return sources


def _source(
    role: str, table: TableInput, record: Record, recipe: Recipe, formulas: dict[str, Formula]
) -> Source:
    variables = dict.fromkeys(formula.variable for formula in formulas.values())
    if recipe.temperature in variables and recipe.tmin and recipe.tmax:
        ends = [recipe.tmin, recipe.tmax]
        if not recipe.tmean or all(named_column(table.schema, name) for name in ends):
            variables |= dict.fromkeys(ends)
            if not named_column(table.schema, recipe.tmean):
                del variables[recipe.temperature]
    return Source(
        role,
        table,
        site_column(table, role, record.site, recipe.site),
        date_columns(table, role, record.date),
        {name: needed_column(table, role, name, numeric=True) for name in variables},
        formulas,
    )


def read_records(source: Source, recipe: Recipe, answers: Answers) -> Records:
    columns = [source.site, *source.date, *source.columns.values()]
    table = PreparedTable(source.role, source.table.load([n for n in columns if n]), answers)
    if not table.frame.height:
        raise BadInput(f"'{source.role}' has no rows.")
    dates = table.dates(source.date)
    labels = _sites(table, source.site, dates)
    sites, numbers = labels.name_series, labels.codes
    keys = site_days(numbers, dates)
    order = slice(None) if (keys[1:] > keys[:-1]).all() else np.argsort(keys, kind="stable")
    values = dict(zip(source.columns, table.numbers(list(source.columns.values())).T, strict=True))
    for faulty, fault in [*_repeats(keys, order, source), *_faults(values, recipe)]:
        if faulty.any():
            row = int(faulty.argmax())
            site = f"site '{sites[int(numbers[row])]}' on " if source.site else ""
            where = f"{site}{dates[row]}, in {listed_rows(np.flatnonzero(faulty))}"
            raise BadInput(f"'{source.role}': {where}, has {fault}")
    table.notes += _add_mean_temperature(values, recipe)
    keys = keys[order]
    series = {
        name: Series.of(
            keys, values[name][order], _kind(name, source, recipe), recipe.max_sparse_gap
        )
        for name in {formula.variable: None for formula in source.formulas.values()}
    }
    # A model of the date alone still needs to know how far the weather goes.
    any_row = {source.date[0]: Series(keys, np.zeros(len(keys)))}
    return Records(source, sites, series or any_row, table.notes)


def _sites(table: PreparedTable, column: str | None, dates: np.ndarray) -> Labels:
    if column is None:
        return Labels("", [ONLY_SITE], np.zeros(len(dates), np.int64))
    try:
        sites = table.labels(column)
    except AmbiguousInput:
        # Spellings that each have a record for the same days can only be different sites.
        sites = Labels.of(table.frame.get_column(column))
        merged = sites.renamed(usual_spellings(sites, ignore_case=True))
        days = dates.view(np.int64) - dates.view(np.int64).min()
        if count_pairs(merged.codes, days) == count_pairs(sites.codes, days):
            raise
    table.require_filled(column, sites.blank)
    return sites


def _repeats(keys: np.ndarray, order: np.ndarray | slice, source: Source) -> Iterator[Fault]:
    if not isinstance(order, slice):
        repeated = np.zeros(len(keys), bool)
        repeated[order[1:]] = np.diff(keys[order]) == 0
        cure = "Give one row for each site and day; sum or average readings by day first."
        unnamed = "" if source.site else " If there are several sites, head their column 'site'."
        yield repeated, f"a second row. {cure}{unnamed}"


def _faults(values: Mapping[str, np.ndarray], recipe: Recipe) -> Iterator[Fault]:
    for name, cells in values.items():
        if name in (recipe.tmean, recipe.tmin, recipe.tmax):
            fault = f"a '{name}' outside {COLDEST} to {HOTTEST}. Give temperatures in °C."
            yield (cells < COLDEST) | (cells > HOTTEST), fault
        if name in recipe.rain:
            yield cells < 0, f"a negative '{name}'. Correct or empty the cell."
    if recipe.tmin and recipe.tmax and {recipe.tmin, recipe.tmax} <= values.keys():
        fault = f"'{recipe.tmin}' above '{recipe.tmax}'. Correct or empty the cells."
        yield values[recipe.tmin] > values[recipe.tmax], fault


def _add_mean_temperature(values: dict[str, np.ndarray], recipe: Recipe) -> list[str]:
    if recipe.tmin not in values or recipe.tmax not in values:
        return []
    middle = (values[recipe.tmin] + values[recipe.tmax]) / 2
    mean = values.get(recipe.temperature)
    values[recipe.temperature] = middle if mean is None else np.where(np.isnan(mean), middle, mean)
    count = np.count_nonzero(~np.isnan(middle if mean is None else middle[np.isnan(mean)]))
    if not (count and recipe.tmean):
        return []
    return [
        f"Days with no '{recipe.tmean}', which took ({recipe.tmin} + {recipe.tmax}) / 2: {count:,}."
    ]


def _kind(variable: str, source: Source, recipe: Recipe) -> Kind:
    if source.role == "satellite" or variable in recipe.sparse:
        return "sparse"
    return "rain" if variable in recipe.rain else "daily"
