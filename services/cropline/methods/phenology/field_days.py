"""Each field's season so far, with the features that a phenology model reads on every day."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.choices import checks_choices
from cropline.methods.phenology.model import PhenologyMeta
from cropline.methods.phenology.recipe import Recipe
from cropline.methods.phenology.season_days import ANY_VARIETY
from cropline.methods.phenology.seasons import last_occurrence
from cropline.methods.phenology.series import consecutive_days, last_days
from cropline.methods.phenology.units import Unit
from cropline.methods.phenology.weather.records import WeatherRecords, read_records
from cropline.methods.phenology.weather.sites import ONLY_SITE, SitedTable, site_in_file_name
from cropline.methods.phenology.weather.table import WeatherTable
from cropline.methods.phenology.weather_features import WeatherFeatures, build_features
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import quoted

LATE_WEATHER = np.timedelta64(10, "D")


@dataclass(frozen=True)
class FieldDays:
    recipe: Recipe
    records: list[WeatherRecords]
    # For each field:
    ids: pl.Series
    starts: np.ndarray
    lengths: np.ndarray  # the days of its season that have weather
    variety: np.ndarray
    fixed: dict[str, np.ndarray]  # the features that no weather gives
    # For each day of each field, one field after another:
    field: np.ndarray  # its field's row
    day: np.ndarray  # counted from its season's start
    features: WeatherFeatures
    warnings: list[Note]

    @property
    def dates(self) -> np.ndarray:
        return np.asarray(self.starts[self.field] + self.day)


@checks_choices
def follow_fields(
    meta: PhenologyMeta,
    fields: PreparedTable,
    tables: Sequence[WeatherTable],
    field_id: Sequence[str],
    sites: Sequence[str | None],
    *,
    start: str | None = None,
    variety: str | None = None,
    fixed: Mapping[str, str] | None = None,
    as_of: date | None = None,
    temperature_unit: Unit | None = None,
    fill_gaps: bool = False,
) -> FieldDays:
    """Each field's features on every day, from its season's start to the last day to predict.

    Parameters
    ----------
    meta : The `meta` of a model that was trained with a recipe.
    fields : A row for each field.
    tables : The weather, and then the satellite's table if the model reads one. Earlier years of
        weather give the forecasts.
    field_id : The columns that name a field.
    sites : For each of `tables`, the column that pairs the fields with it. None if it has one site.
    start : The column of season starts, if the recipe has no common one.
    variety : The column of varieties.
    fixed : The column of each feature that no weather gives, by the model's name for it.
    as_of : The last day to predict. By default the last day that has weather.
    temperature_unit : The unit of temperatures whose headings state none, if it is known.
    fill_gaps : Whether short gaps in the weather are filled. Otherwise a gap is an error.

    Returns
    -------
    A `FieldDays`, for `predict_stages`.
    """
    recipe = meta.recipe
    if recipe is None:
        raise ValueError("the model was trained without a recipe")
    ids = _ids(fields, field_id)
    fixed_values = _fixed_features(fields, fixed or {}, meta)
    records = [
        read_records(table, recipe, SitedTable(fields, site), temperature_unit, fill_gaps)
        for table, site in zip(tables, sites, strict=True)
    ]
    _refuse_file_of_other_site(records[0], meta)
    ends = _ends(records, as_of, fields.notes)
    starts = fields.dates([start]) if start else last_occurrence(recipe.doy_start, ends)
    lengths = np.clip((ends - starts).astype(np.int64) + 1, 0, recipe.season_days)
    if not lengths.any():
        raise BadInput(
            f"Every field's season starts after the last day to predict, {ends.max()}. Check "
            "the starts, 'as_of', and how far the weather goes."
        )
    cells = lengths.sum() * (fields.frame.width + sum(len(table.formulas) for table in tables))
    check_limit("max_table_cells", cells, "Cells in a table of every field on every day")

    field = np.repeat(np.arange(len(ids)), lengths)
    day = consecutive_days(np.zeros_like(lengths), lengths)
    firsts = starts[field]
    features = build_features(recipe, records, field, firsts, firsts + day, fill_gaps)
    varieties = _varieties(fields, variety, meta)
    warnings = [*fields.notes, *features.warnings]
    if not start and "season_start" in fields.frame.columns:
        warnings.append(
            f"The column 'season_start' is not used: this model sums from {recipe.season_start}."
        )
    if waiting := ids.filter(lengths == 0).to_list():
        warnings.append(f"Only forecast, since their seasons start later: {quoted(waiting)}.")
    return FieldDays(
        recipe,
        records,
        ids,
        starts,
        lengths,
        varieties,
        fixed_values,
        field,
        day,
        features,
        warnings,
    )


def _fixed_features(
    table: PreparedTable, columns: Mapping[str, str], meta: PhenologyMeta
) -> dict[str, np.ndarray]:
    trained = dict(zip(meta.features, meta.ranges, strict=True))
    ranges = {column: trained[name] for name, column in columns.items()}
    values = dict(zip(columns, table.numbers(list(columns.values()), ranges).T, strict=True))
    for name, column in columns.items():
        table.require_filled(column, np.isnan(values[name]))
    return values


def _ids(table: PreparedTable, columns: Sequence[str]) -> pl.Series:
    named = table.units(columns)
    table.require_filled(named.column, named.blank)
    ids = named.texts()
    if twice := ids.filter(ids.is_duplicated()).unique(maintain_order=True).to_list():
        raise BadInput(
            f"'{table.name}' has {quoted(twice)} more than once in '{named.column}'. Give one "
            "row for each field, or name the columns that tell them apart in 'field_id'."
        )
    return ids


def _ends(records: list[WeatherRecords], as_of: date | None, notes: list[Note]) -> np.ndarray:
    """The last day to predict for each field."""
    names = records[0].sites.names
    if as_of is None:
        ends = np.min([_last_days(one) for one in records], axis=0)
        latest = ends.max()
        behind = ends < latest - LATE_WEATHER
    else:
        # The last few days' weather may not have arrived yet.
        latest, known = np.datetime64(as_of, "D"), _last_days(records[0])
        ends = np.where(latest - known <= LATE_WEATHER, np.minimum(latest, known), latest)
        behind = ends < latest
    if behind.any():
        notes.append(
            f"The weather of {quoted(names.filter(behind).unique().sort().to_list())} ends before "
            f"{latest}, as early as {ends.min()}. Their stages are as of that day, in that season."
        )
    return np.asarray(ends)


def _last_days(records: WeatherRecords) -> np.ndarray:
    """The last day on which each field has every variable of a table."""
    ends = []
    for variable, series in records.series.items():
        last = last_days(series, records.sites.numbers)
        ends.append(last)
        if np.isnat(last).any():
            records.faults.refuse()
            empty = records.sites.names.filter(np.isnat(last)).unique().sort().to_list()
            raise BadInput(
                f"'{records.source.role}' has no '{variable}' at all for {quoted(empty)}."
            )
    return np.min(ends, axis=0)


def _refuse_file_of_other_site(weather: WeatherRecords, meta: PhenologyMeta) -> None:
    wanted = weather.sites.names.unique().sort().to_list()
    known = {*wanted, *(meta.dating.sites if meta.dating else ())} - {ONLY_SITE}
    named = site_in_file_name(weather.source.name, sorted(known)) if weather.sites.shared else None
    if named and (others := [site for site in wanted if site not in (named, ONLY_SITE)]):
        raise BadInput(
            f"By its name, '{weather.source.name}' is the weather of '{named}', but there "
            f"are fields at {quoted(others)}. Add their files, or rename this one if it serves "
            "them too."
        )


def _varieties(table: PreparedTable, column: str | None, meta: PhenologyMeta) -> np.ndarray:
    known = meta.dating.varieties if meta.dating else []
    if not (known and meta.dating):
        return np.full(table.frame.height, ANY_VARIETY)
    cure = "get the dates of the average variety, and their intervals are too narrow."
    if column is None:
        table.notes.append(
            f"'{table.name}' has no column '{meta.dating.variety_column}', so all {cure}"
        )
        return np.full(table.frame.height, ANY_VARIETY)
    given = table.labels_among(column, known).blanks_as("(blank)")
    numbers = {name: number for number, name in enumerate(known, 1)}
    if unknown := [name for name in given.names if name not in numbers]:
        table.notes.append(f"The model does not know {quoted(unknown)}. Those fields {cure}")
    return np.array([numbers.get(name, ANY_VARIETY) for name in given.names])[given.codes]
