"""A recipe's features for any visits, with every gap either named or filled and counted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.phenology_recipes import Recipe
from cropline.methods.phenology.features import (
    CHILL,
    DAYS,
    DOY,
    FeatureValues,
    runs,
    visit_features,
)
from cropline.methods.phenology.series import LONGEST_FILLED, LONGEST_HELD, site_and_date
from cropline.methods.preparation.adjustments import Adjustment, Note
from cropline.phrases import listed, quoted
from cropline.processes.common.weather.records import WeatherRecords

LISTED_GAPS = 10
FILLED = {"site": pl.String, "variable": pl.String, "date": pl.Date, "value": pl.Float64}


@dataclass(frozen=True)
class Built:
    values: dict[str, np.ndarray]
    filled: pl.DataFrame
    warnings: list[Note]
    dropped: list[str]  # variables that were left out for their gaps


def day_names(recipe: Recipe) -> list[str]:
    """The features that come from the date alone."""
    return [DOY, DAYS] if recipe.start_column else [DOY]


def rising_features(recipe: Recipe) -> list[str]:
    """Those that grow as the season goes on."""
    sums = [name for name, formula in recipe.formulas.items() if formula.summed]
    return [*day_names(recipe), *(name for name in sums if name != CHILL)]  # warmth undoes chill


def fixed_features(recipe: Recipe, features: Sequence[str]) -> list[str]:
    """Those that the recipe does not make, such as latitude."""
    made = {*day_names(recipe), *recipe.formulas}
    return [name for name in features if name not in made]


def build_features(
    recipe: Recipe,
    records: Sequence[WeatherRecords],
    rows: np.ndarray | slice,
    starts: np.ndarray,
    dates: np.ndarray,
    fill_gaps: bool,
    optional: Collection[str] = (),
) -> Built:
    """`rows` are the dates' ratings or fields. An `optional` variable with gaps is left out."""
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
    values = {name: column for features in found for name, column in features.values.items()}
    filled = [pl.DataFrame(schema=FILLED)]
    warnings = [note for one in records for note in (*one.notes, *one.faults.warnings())]
    for one, features in zip(records, found, strict=True):
        for variable, (keys, guesses) in features.filled.items():
            if len(keys):
                site, date = site_and_date(keys)
                names = one.sites.weather.name_series.gather(site)
                cells = [names, [variable] * len(keys), date, guesses]
                filled.append(pl.DataFrame(dict(zip(FILLED, cells, strict=True))))
                how = {"rain": "zero", "daily": "a straight line", "sparse": "the nearest value"}
                warnings.append(
                    f"Missing days of '{variable}' filled with {how[one.series[variable].kind]}: "
                    f"{len(keys):,}, the first at '{names[0]}' on {date[0]}."
                )
    if dropped:
        warnings.append(
            f"Left out for missing days: {quoted(dropped)}. 'fill_gaps' fills up to "
            f"{LONGEST_FILLED} in a row."
        )
    made = (name for name, formula in recipe.formulas.items() if formula.variable not in dropped)
    ordered = {name: values[name] for name in made if name in values}
    return Built(
        {n: days[n] for n in day_names(recipe)} | ordered, pl.concat(filled), warnings, dropped
    )


def _refuse_gaps(
    recipe: Recipe,
    records: Sequence[WeatherRecords],
    found: Sequence[FeatureValues],
    fill_gaps: bool,
) -> None:
    gaps, count, kinds = [], 0, set()
    for one, features in zip(records, found, strict=True):
        for variable, keys in features.missing.items():
            sites, dates = site_and_date(runs(keys))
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
        "Sums need every day from the "
        f"season's start ('season_start' of 'phenology-features', here {start}). Add those days, "
        f"or do without the variable. {' '.join(dict.fromkeys(cures))}"
    )
