"""Every day of each field's season, with the features that a phenology model reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.limits import check_limit
from cropline.methods.phenology.seasons import last_occurrence
from cropline.methods.phenology.series import last_days
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.table import PreparedTable
from cropline.phrases import quoted
from cropline.processes.common.weather.building import Built, build_features
from cropline.processes.common.weather.records import Records, read_records
from cropline.processes.predict.season_inputs import Season

ROLE = "fields"


@dataclass(frozen=True)
class FieldDays:
    ids: pl.Series  # of each field
    field: np.ndarray  # for each day, its field's row; a field's days follow one another
    dates: np.ndarray
    built: Built
    fixed: dict[str, np.ndarray]
    warnings: list[Note]


def field_days(
    season: Season,
    table: PreparedTable,
    as_of: date | None,
    fill_gaps: bool,
    seen: Mapping[str, Sequence[float]],
) -> FieldDays:
    """`seen` holds the training range of each of the model's features."""
    recipe, fields, named = season.recipe, table.frame, table.units(season.field_id)
    table.require_filled(named.column, named.blank)
    ids = named.texts()
    if twice := ids.filter(ids.is_duplicated()).unique(maintain_order=True).to_list():
        raise BadInput(
            f"'{ROLE}' has {quoted(twice)} more than once in '{named.column}'. Give one row for "
            "each field, or name the columns that tell them apart in 'field_id'."
        )
    ranges = {column: seen[name] for name, column in season.fixed.items()}
    fixed = dict(
        zip(season.fixed, table.numbers(list(season.fixed.values()), ranges).T, strict=True)
    )
    for name, column in season.fixed.items():
        table.require_filled(column, np.isnan(fixed[name]))
    records = [read_records(source, recipe, table.answers) for source in season.sources]
    sites = [
        one.numbers(one.site_ids(table, name))
        for one, name in zip(records, season.sites, strict=True)
    ]
    ends = _ends(records, sites) if as_of is None else np.full(len(ids), as_of, "datetime64[D]")
    if season.start:
        starts = table.dates([season.start])
    else:
        starts = last_occurrence(recipe.doy_start, ends)
    lengths = np.clip((ends - starts).astype(np.int64) + 1, 0, recipe.season_days)
    if not lengths.any():
        raise BadInput(
            f"Every field's season starts after the last day to predict, {ends.max()}. Check "
            "the starts, 'as_of', and how far the weather goes."
        )
    cells = lengths.sum() * (fields.width + sum(len(s.formulas) for s in season.sources))
    check_limit("max_table_cells", cells, "Cells in a table of every field on every day")
    field = np.repeat(np.arange(len(ids)), lengths)
    dates = starts[field] + (np.arange(len(field)) - (lengths.cumsum() - lengths)[field])
    numbers = [site[field] for site in sites]
    built = build_features(recipe, records, numbers, starts[field], dates, fill_gaps)
    warnings = [*table.notes, *built.warnings]
    if not season.start and "season_start" in fields.columns:
        warnings.append(
            f"The column 'season_start' is not used: this model sums from {recipe.season_start}."
        )
    if waiting := ids.filter(lengths == 0).to_list():
        warnings.append(f"Not predicted, since their seasons start later: {quoted(waiting)}.")
    return FieldDays(ids, field, dates, built, {n: v[field] for n, v in fixed.items()}, warnings)


def _ends(records: list[Records], sites: list[np.ndarray]) -> np.ndarray:
    """The last day on which each field has everything that the model reads."""
    ends = []
    for one, numbers in zip(records, sites, strict=True):
        for variable, series in one.series.items():
            ends.append(last := last_days(series, numbers))
            if np.isnat(last).any():
                empty = one.sites.gather(np.unique(numbers[np.isnat(last)])).to_list()
                raise BadInput(
                    f"'{one.source.role}' has no '{variable}' at all for {quoted(empty)}."
                )
    return np.min(ends, axis=0)
