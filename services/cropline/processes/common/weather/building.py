"""A recipe's features for any visits, with every gap either named or filled and counted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.phenology_models import Recipe
from cropline.methods.phenology.features import DAYS, DOY, Features, runs, visit_features
from cropline.methods.phenology.series import LONGEST_FILLED, LONGEST_HELD, site_and_date
from cropline.methods.preparation.adjustments import Adjustment, Note
from cropline.phrases import listed
from cropline.processes.common.weather.records import Records

LISTED_GAPS = 10
FILLED = {"site": pl.String, "variable": pl.String, "date": pl.Date, "value": pl.Float64}


@dataclass(frozen=True)
class Built:
    values: dict[str, np.ndarray]
    filled: pl.DataFrame
    warnings: list[Note]


def day_names(recipe: Recipe) -> list[str]:
    """The features that come from the date alone."""
    return [DOY, DAYS] if recipe.start_column else [DOY]


def rising_features(recipe: Recipe) -> list[str]:
    """Those that grow as the season goes on."""
    return [*day_names(recipe), *(n for n, formula in recipe.formulas.items() if formula.summed)]


def fixed_features(recipe: Recipe, features: Sequence[str]) -> list[str]:
    """Those that the recipe does not make, such as latitude."""
    made = {*day_names(recipe), *recipe.formulas}
    return [name for name in features if name not in made]


def build_features(
    recipe: Recipe,
    records: Sequence[Records],
    sites: Sequence[np.ndarray],
    starts: np.ndarray,
    dates: np.ndarray,
    fill_gaps: bool,
) -> Built:
    """`sites` holds, for each of `records`, the number of each visit's site in it."""
    days = {
        DOY: recipe.calendar.day_of_year(starts, dates),
        DAYS: (dates - starts).astype(np.int64),
    }
    found = [
        visit_features(one.series, one.source.formulas, numbers, starts, dates, fill_gaps)
        for one, numbers in zip(records, sites, strict=True)
    ]
    _refuse_gaps(recipe, records, found, fill_gaps)
    values = {name: column for features in found for name, column in features.values.items()}
    filled = [pl.DataFrame(schema=FILLED)]
    warnings = [note for one in records for note in one.notes]
    for one, features in zip(records, found, strict=True):
        for variable, (keys, guesses) in features.filled.items():
            if len(keys):
                site, date = site_and_date(keys)
                cells = [one.sites.gather(site), [variable] * len(keys), date, guesses]
                filled.append(pl.DataFrame(dict(zip(FILLED, cells, strict=True))))
                how = {"rain": "zero", "daily": "a straight line", "sparse": "the nearest value"}
                warnings.append(
                    f"Missing days of '{variable}' filled with {how[one.series[variable].kind]}: "
                    f"{len(keys):,}, the first at '{one.sites[int(site[0])]}' on {date[0]}."
                )
    ordered = {name: values[name] for name in recipe.formulas if name in values}
    return Built({n: days[n] for n in day_names(recipe)} | ordered, pl.concat(filled), warnings)


def _refuse_gaps(
    recipe: Recipe, records: Sequence[Records], found: Sequence[Features], fill_gaps: bool
) -> None:
    gaps, count, kinds = [], 0, set()
    for one, features in zip(records, found, strict=True):
        for variable, keys in features.missing.items():
            sites, dates = site_and_date(runs(keys))
            count += len(sites)
            for (site, _), (first, last) in zip(sites, dates[:LISTED_GAPS], strict=False):
                when = f"on {first}" if first == last else f"from {first} to {last}"
                where = f" at site '{one.sites[int(site)]}'" if one.source.site else ""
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
