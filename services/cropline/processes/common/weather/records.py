"""Weather and satellite tables, checked and read as a recipe says."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput, quoted
from cropline.formats.phenology_models import Recipe, Record
from cropline.methods.phenology.features import Formula
from cropline.methods.phenology.series import Kind, Series, site_days
from cropline.processes.common.weather.cells import dates_of, ids_in, numbered_ids, sites_of
from cropline.processes.common.weather.headings import (
    date_columns,
    needed_column,
    site_column,
    usual_column,
)
from cropline.processes.sources import TableInput

COLDEST, HOTTEST = -90, 60  # °C: beyond any air temperature on record
NO_VALUE = (-999, -999.9, -9999, -99999)  # as weather services write it
# These are codes too, unless the variable really goes that low, as an azimuth or a heat flux can.
LIKELY_NO_VALUE, USUAL_LOWEST = (-99, -99.9, -99.99), -50
NO_RAIN_VALUE = (999, 999.9, 999.99, 9999, 9999.9, 99999)  # which a pressure could be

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
    warnings: list[str]

    def site_ids(self, table: pl.DataFrame, column: str | None, role: str) -> pl.Series:
        """The site of each row of ratings or fields, which need not name a record's only one."""
        if column:
            # Typed in another case, a name is still that site's, unless case tells two apart.
            ids, lower = ids_in(table.get_column(column), role), self.sites.str.to_lowercase()
            known = lower.filter(lower.is_unique()), self.sites.filter(lower.is_unique())
            respelt = ids.str.to_lowercase().replace_strict(*known, default=None)
            return ids.zip_with(respelt.is_null(), respelt.cast(pl.String))
        if len(self.sites) > 1:
            raise BadInput(
                f"'{role}' needs a column '{self.source.site}' that says which site of "
                f"'{self.source.role}' each row belongs to: {quoted(self.sites.to_list())}."
            )
        return self.sites.new_from_index(0, table.height)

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
        if not recipe.tmean or all(usual_column(table.schema, name) for name in ends):
            variables |= dict.fromkeys(ends)
            if not usual_column(table.schema, recipe.tmean):
                del variables[recipe.temperature]
    return Source(
        role,
        table,
        site_column(table, role, record.site, recipe.site),
        date_columns(table, role, record.date),
        {name: needed_column(table, role, name, numeric=True) for name in variables},
        formulas,
    )


def read_records(source: Source, recipe: Recipe) -> Records:
    columns = [source.site, *source.date, *source.columns.values()]
    frame = source.table.load([name for name in columns if name])
    if not frame.height:
        raise BadInput(f"'{source.role}' has no rows.")
    sites, numbers = numbered_ids(sites_of(frame, source.site), source.role)
    dates = dates_of(frame, source.date, source.role)
    keys = site_days(numbers, dates)
    order = slice(None) if (keys[1:] > keys[:-1]).all() else np.argsort(keys, kind="stable")
    values = {
        name: frame.get_column(column).cast(pl.Float64).to_numpy()
        for name, column in source.columns.items()
    }
    for faulty, fault in [*_repeats(keys, order, source), *_faults(values, recipe)]:
        if faulty.any():
            row, count = int(faulty.argmax()), np.count_nonzero(faulty)
            others = f" (as do {count - 1:,} more)" if count > 1 else ""
            site = f"site '{sites[int(numbers[row])]}' on " if source.site else ""
            where = f"{site}{dates[row]}, in row {row + 1}{others}"
            raise BadInput(f"'{source.role}': {where}, has {fault}")
    warnings = _add_mean_temperature(values, recipe)
    keys = keys[order]
    series = {
        name: Series.of(
            keys, values[name][order], _kind(name, source, recipe), recipe.max_sparse_gap
        )
        for name in {formula.variable: None for formula in source.formulas.values()}
    }
    # A model of the date alone still needs to know how far the weather goes.
    any_row = {source.date[0]: Series(keys, np.zeros(len(keys)))}
    return Records(source, sites, series or any_row, warnings)


def _repeats(keys: np.ndarray, order: np.ndarray | slice, source: Source) -> Iterator[Fault]:
    if not isinstance(order, slice):
        repeated = np.zeros(len(keys), bool)
        repeated[order[1:]] = np.diff(keys[order]) == 0
        cure = "Give one row for each site and day; sum or average readings by day first."
        unnamed = "" if source.site else " If there are several sites, head their column 'site'."
        yield repeated, f"a second row. {cure}{unnamed}"


def _faults(values: Mapping[str, np.ndarray], recipe: Recipe) -> Iterator[Fault]:
    for name, cells in values.items():
        cure = "Empty such cells, or upload the table with that code as 'missing'."
        code = f"a code for no value in '{name}'. {cure}"
        if (cells < USUAL_LOWEST).any():
            likely = np.isin(cells, LIKELY_NO_VALUE)
            yield np.isin(cells, NO_VALUE) | (likely & ~(cells[~likely] < USUAL_LOWEST).any()), code
        if name in (recipe.tmean, recipe.tmin, recipe.tmax):
            fault = f"a '{name}' outside {COLDEST} to {HOTTEST}. Give temperatures in °C."
            yield (cells < COLDEST) | (cells > HOTTEST), fault
        if name in recipe.rain:
            yield cells < 0, f"a negative '{name}'. Correct or empty the cell."
            yield np.isin(cells, NO_RAIN_VALUE), code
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
