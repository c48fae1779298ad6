"""Each field's season so far, with the features that a phenology model reads on every day."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.phenology_models import PhenologyMeta
from cropline.limits import check_limit
from cropline.methods.phenology.season_days import ANY_VARIETY
from cropline.methods.phenology.seasons import last_occurrence
from cropline.methods.phenology.series import consecutive_days, last_days
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import quoted
from cropline.processes.common.weather.building import Built, build_features
from cropline.processes.common.weather.records import WeatherRecords, read_records
from cropline.processes.common.weather.sites import ONLY_SITE, Places, named_in
from cropline.processes.predict.season_inputs import Season, SeasonInputs

ROLE = "fields"
LATE_WEATHER = np.timedelta64(10, "D")


@dataclass(frozen=True)
class FieldDays:
    ids: pl.Series  # of each field
    starts: np.ndarray
    lengths: np.ndarray  # the days of its season that have weather
    variety: np.ndarray
    fixed: dict[str, np.ndarray]
    records: list[WeatherRecords]
    field: np.ndarray  # for each day, its field's row; a field's days follow one another
    day: np.ndarray  # from its season's start
    built: Built
    warnings: list[Note]

    @property
    def dates(self) -> np.ndarray:
        return np.asarray(self.starts[self.field] + self.day)


def field_days(inputs: SeasonInputs, season: Season, table: PreparedTable) -> FieldDays:
    meta, recipe, fields = season.meta, season.recipe, table.frame
    ids = _ids(table, season.field_id)
    seen = dict(zip(meta.features, meta.ranges, strict=True))
    ranges = {column: seen[name] for name, column in season.fixed.items()}
    fixed = dict(
        zip(season.fixed, table.numbers(list(season.fixed.values()), ranges).T, strict=True)
    )
    for name, column in season.fixed.items():
        table.require_filled(column, np.isnan(fixed[name]))
    records = [
        read_records(source, recipe, Places(table, site), inputs.temperature_unit, season.fill_gaps)
        for source, site in zip(season.sources, season.sites, strict=True)
    ]
    _refuse_another_site_s_file(records[0], meta)
    ends = _ends(records, inputs.as_of, table.notes)
    starts = (
        table.dates([season.start]) if season.start else last_occurrence(recipe.doy_start, ends)
    )
    lengths = np.clip((ends - starts).astype(np.int64) + 1, 0, recipe.season_days)
    if not lengths.any():
        raise BadInput(
            f"Every field's season starts after the last day to predict, {ends.max()}. Check "
            "the starts, 'as_of', and how far the weather goes."
        )
    cells = lengths.sum() * (fields.width + sum(len(s.formulas) for s in season.sources))
    check_limit("max_table_cells", cells, "Cells in a table of every field on every day")
    field = np.repeat(np.arange(len(ids)), lengths)
    day = consecutive_days(np.zeros_like(lengths), lengths)
    firsts = starts[field]
    built = build_features(recipe, records, field, firsts, firsts + day, season.fill_gaps)
    variety = _varieties(table, season.variety, meta)
    warnings = [*table.notes, *built.warnings]
    if not season.start and "season_start" in fields.columns:
        warnings.append(
            f"The column 'season_start' is not used: this model sums from {recipe.season_start}."
        )
    if waiting := ids.filter(lengths == 0).to_list():
        warnings.append(f"Only forecast, since their seasons start later: {quoted(waiting)}.")
    return FieldDays(ids, starts, lengths, variety, fixed, records, field, day, built, warnings)


def _ids(table: PreparedTable, columns: list[str]) -> pl.Series:
    named = table.units(columns)
    table.require_filled(named.column, named.blank)
    ids = named.texts()
    if twice := ids.filter(ids.is_duplicated()).unique(maintain_order=True).to_list():
        raise BadInput(
            f"'{ROLE}' has {quoted(twice)} more than once in '{named.column}'. Give one row for "
            "each field, or name the columns that tell them apart in 'field_id'."
        )
    return ids


def _ends(records: list[WeatherRecords], as_of: date | None, notes: list[Note]) -> np.ndarray:
    """The last day to predict for each field."""
    names = records[0].sites.names
    if as_of is None:
        ends = np.min([_last_days(one) for one in records], axis=0)
    else:
        # Today's weather is not in yet.
        wanted, known = np.datetime64(as_of, "D"), _last_days(records[0])
        ends = np.where(wanted - known <= LATE_WEATHER, np.minimum(wanted, known), wanted)
    latest = ends.max() if as_of is None else np.datetime64(as_of, "D")
    if (behind := ends < latest - LATE_WEATHER * (as_of is None)).any():
        notes.append(
            f"The weather of {quoted(names.filter(behind).unique().sort().to_list())} ends before "
            f"{latest}, as early as {ends.min()}. Their stages are as of that day, in that season."
        )
    return np.asarray(ends)


def _last_days(records: WeatherRecords) -> np.ndarray:
    """The last day on which each field has every variable of a table."""
    ends = []
    for variable, series in records.series.items():
        ends.append(last := last_days(series, records.sites.numbers))
        if np.isnat(last).any():
            records.faults.refuse()
            empty = records.sites.names.filter(np.isnat(last)).unique().sort().to_list()
            raise BadInput(
                f"'{records.source.role}' has no '{variable}' at all for {quoted(empty)}."
            )
    return np.min(ends, axis=0)


def _refuse_another_site_s_file(weather: WeatherRecords, meta: PhenologyMeta) -> None:
    wanted = weather.sites.names.unique().sort().to_list()
    known = {*wanted, *(meta.dating.sites if meta.dating else ())} - {ONLY_SITE}
    named = named_in(weather.source.table.name, sorted(known)) if weather.sites.shared else None
    if named and (others := [site for site in wanted if site not in (named, ONLY_SITE)]):
        raise BadInput(
            f"By its name, '{weather.source.table.name}' is the weather of '{named}', but there "
            f"are fields at {quoted(others)}. Add their files, or rename this one if it serves "
            "them too."
        )


def _varieties(table: PreparedTable, column: str | None, meta: PhenologyMeta) -> np.ndarray:
    known = meta.dating.varieties if meta.dating else []
    if not (known and meta.dating):
        return np.full(table.frame.height, ANY_VARIETY)
    cure = "get the dates of the average variety, and their intervals are too narrow."
    if column is None:
        table.notes.append(f"'{ROLE}' has no column '{meta.dating.variety_column}', so all {cure}")
        return np.full(table.frame.height, ANY_VARIETY)
    given = table.labels_among(column, known).blanks_as("(blank)")
    numbers = {name: number for number, name in enumerate(known, 1)}
    if unknown := [name for name in given.names if name not in numbers]:
        table.notes.append(f"The model does not know {quoted(unknown)}. Those fields {cure}")
    return np.array([numbers.get(name, ANY_VARIETY) for name in given.names])[given.codes]
