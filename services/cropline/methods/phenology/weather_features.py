"""A recipe's features for any visits, with every gap either named or filled and counted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.phenology.features import (
    DAYS,
    DOY,
    FeatureValues,
    day_ranges,
    visit_features,
)
from cropline.methods.phenology.recipe import Recipe
from cropline.methods.phenology.series import LONGEST_FILLED, LONGEST_HELD, site_and_date
from cropline.methods.phenology.weather.records import WeatherRecords
from cropline.methods.preparation.adjustments import Adjustment, Note
from cropline.phrases import listed, quoted

LISTED_GAPS = 10
FILLED_WITH = {"rain": "zero", "daily": "a straight line", "sparse": "the nearest value"}
FILLED_SCHEMA = {"site": pl.String, "variable": pl.String, "date": pl.Date, "value": pl.Float64}


@dataclass(frozen=True)
class WeatherFeatures:
    values: dict[str, np.ndarray]  # of each feature, on each date
    filled: pl.DataFrame  # a row for each value that filled a gap
    warnings: list[Note]
    dropped: list[str]  # variables that were left out for their gaps


def build_features(
    recipe: Recipe,
    records: Sequence[WeatherRecords],
    rows: np.ndarray | slice,
    starts: np.ndarray,
    dates: np.ndarray,
    fill_gaps: bool,
    optional: Collection[str] = (),
) -> WeatherFeatures:
    """The features on `dates`, summed from `starts`.

    `rows` gives each date's rating or field. An `optional` variable with gaps is left out.
    """
    days = {
        DOY: recipe.calendar.day_of_year(starts, dates),
        DAYS: (dates - starts).astype(np.int64),
    }
    found = [
        visit_features(
            one.series, one.source.formulas, one.sites.numbers[rows], starts, dates, fill_gaps
        )
        for one in records
    ]
    dropped = [name for name in optional if len(found[0].missing[name])]
    for name in dropped:
        del found[0].missing[name], found[0].filled[name]
    for one, features in zip(records, found, strict=True):
        filled_days = [keys for keys, _ in features.filled.values()]
        one.faults.refuse([*features.missing.values(), *filled_days])
    _refuse_gaps(recipe, records, found, fill_gaps)

    filled, fill_warnings = _filled_days(records, found)
    warnings = [note for one in records for note in (*one.notes, *one.faults.warnings())]
    warnings += fill_warnings
    if dropped:
        warnings.append(
            f"Left out for missing days: {quoted(dropped)}. 'fill_gaps' fills up to "
            f"{LONGEST_FILLED} in a row."
        )
    from_records = {name: column for features in found for name, column in features.values.items()}
    values = {name: days[name] for name in recipe.date_features}
    for name, formula in recipe.formulas.items():
        if name in from_records and formula.variable not in dropped:
            values[name] = from_records[name]
    return WeatherFeatures(values, filled, warnings, dropped)


def _filled_days(
    records: Sequence[WeatherRecords], found: Sequence[FeatureValues]
) -> tuple[pl.DataFrame, list[str]]:
    """The table of filled values, and a warning for each variable that has any."""
    frames, warnings = [pl.DataFrame(schema=FILLED_SCHEMA)], []
    for one, features in zip(records, found, strict=True):
        for variable, (keys, values) in features.filled.items():
            if not len(keys):
                continue
            site, date = site_and_date(keys)
            names = one.sites.weather.name_series.gather(site)
            frames.append(
                pl.DataFrame(
                    {
                        "site": names,
                        "variable": [variable] * len(keys),
                        "date": date,
                        "value": values,
                    }
                )
            )
            how = FILLED_WITH[one.series[variable].kind]
            warnings.append(
                f"Missing days of '{variable}' filled with {how}: {len(keys):,}, the first at "
                f"'{names[0]}' on {date[0]}."
            )
    return pl.concat(frames), warnings


def _refuse_gaps(
    recipe: Recipe,
    records: Sequence[WeatherRecords],
    found: Sequence[FeatureValues],
    fill_gaps: bool,
) -> None:
    gaps, count, kinds = [], 0, set()
    for one, features in zip(records, found, strict=True):
        for variable, keys in features.missing.items():
            sites, dates = site_and_date(day_ranges(keys))
            count += len(sites)
            for (site, _), (first, last) in zip(sites, dates[:LISTED_GAPS], strict=False):
                when = f"on {first}" if first == last else f"from {first} to {last}"
                where = f" at site '{one.sites.weather.names[site]}'" if one.source.site else ""
                gaps.append(f"'{variable}'{where} {when}")
                kinds.add(one.series[variable].kind)
    if not gaps:
        return
    cures = []
    if kinds - {"sparse"}:
        cures.append(
            f"'fill_gaps' fills up to {LONGEST_FILLED} days in a row between two recorded days"
            + (" and no more." if fill_gaps else " (rain with zero).")
        )
    if any(one.from_logger for one in records) and not fill_gaps:
        cures.append("It also takes a logger's days that lack up to a quarter of their readings.")
    if "sparse" in kinds:
        cures.append(
            f"A sparse series is interpolated over up to {recipe.max_sparse_gap} days; 'fill_gaps' "
            f"extends it by up to {LONGEST_HELD} days at each end."
        )
    cures += [
        note.message
        for one in records
        for note in one.notes
        if isinstance(note, Adjustment) and note.change == "no_data_code"
    ]
    start = recipe.season_start or f"the column '{recipe.start_column}'"
    raise BadInput(
        f"Days are missing: {listed(gaps, LISTED_GAPS, total=count, joint='; ')}. "
        "Sums need every day from the season's start ('season_start' of 'phenology-features', "
        f"here {start}). Add those days, or do without the variable. "
        f"{' '.join(dict.fromkeys(cures))}"
    )
