"""A trial's rows as fields, each with its plots and a column for every trait and date."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.limits import check_limit
from cropline.methods.preparation.labels import BLANK, Labels
from cropline.methods.trials.layout import Layout
from cropline.phrases import listed_rows, quoted, shown

UNDATED = BLANK


class TraitColumn(NamedTuple):
    """One column of values to analyse."""

    trait: str
    date: int = UNDATED  # its place among the trial's dates
    curve_of: str | None = None  # for a curve's feature, the trait that the curve follows
    feature: str | None = None


@dataclass(frozen=True)
class Field:
    """One treatment in one environment."""

    environment: str | None
    treatment: str | None
    rows: np.ndarray  # for each plot, its first row in the table
    genotypes: np.ndarray  # for each of the layout's, its code in the whole trial
    layout: Layout
    series: list[TraitColumn]
    values: np.ndarray  # (plots, series)

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (self.environment, self.treatment)))

    def dated(self) -> dict[str, list[int]]:
        """For each trait, its dated columns."""
        columns: dict[str, list[int]] = {}
        for number, series in enumerate(self.series):
            if series.date != UNDATED:
                columns.setdefault(series.trait, []).append(number)
        return columns


@dataclass(frozen=True)
class TrialColumns:
    """The columns of a trial's table. Rows with no genotype are left out of its fields."""

    plots: Labels
    genotypes: Labels
    dates: Labels | None
    environments: Labels | None
    treatments: Labels | None
    design: dict[str, Labels]  # any of rep, block, row and column
    positions: dict[str, np.ndarray]  # row and column, as numbers
    checks: Sequence[int]  # codes of genotypes


def split_fields(
    records: TrialColumns, traits: Sequence[str], values: np.ndarray, average_repeats: bool
) -> list[Field]:
    """`values` are (rows, traits). A trait that repeats on every date is one undated column."""
    sown = np.flatnonzero(~records.genotypes.blank)
    keys = np.zeros(len(sown), np.int64)
    for part in filter(None, (records.environments, records.treatments)):
        keys = keys * len(part.names) + part.codes[sown]
    order = np.argsort(keys, kind="stable")
    parts = np.split(sown[order], np.flatnonzero(np.diff(keys[order])) + 1)
    found = [_field(records, rows, values, average_repeats) for rows in parts]
    undated = _never_change([cube for _, _, cube in found])
    return [_with_series(field, dates, cube, traits, undated) for field, dates, cube in found]


def _field(
    records: TrialColumns, rows: np.ndarray, values: np.ndarray, average_repeats: bool
) -> tuple[Field, np.ndarray, np.ndarray]:
    """The field with no values yet, its dates, and its values as (plots, traits, dates)."""
    _, first, plots = np.unique(records.plots.codes[rows], return_index=True, return_inverse=True)
    check_limit("max_trial_plots", len(first), "Plots in one field")
    on = records.dates.codes[rows] if records.dates else np.full(len(rows), UNDATED)
    dates, date_of = np.unique(on, return_inverse=True)
    cells = len(first) * len(dates) * values.shape[1]
    check_limit("max_table_cells", cells, "Plots times dates times traits in one field")
    for labels in (records.genotypes, *records.design.values()):
        _refuse_changes(records.plots, labels, rows, rows[first][plots])
    places = plots * len(dates) + date_of
    cube = np.full((len(first) * len(dates), values.shape[1]), np.nan)
    if len(np.unique(places)) == len(places):
        cube[places] = values[rows]
    elif average_repeats:
        for trait, column in zip(cube.T, values.T, strict=True):
            known = np.isfinite(column[rows])
            counts = np.bincount(places[known], minlength=len(cube))
            totals = np.bincount(places[known], column[rows][known], len(cube))
            np.divide(totals, counts, out=trait, where=counts > 0)
    else:
        raise _ask_about_repeats(records, rows, places)
    cube[np.isinf(cube)] = np.nan
    environment, treatment = (
        part.names[part.codes[rows[0]]] if part else None
        for part in (records.environments, records.treatments)
    )
    genotypes, layout = _layout(records, rows[first])
    field = Field(environment, treatment, rows[first], genotypes, layout, [], np.empty(0))
    return field, dates, cube.reshape(len(first), len(dates), -1).swapaxes(1, 2)


def _layout(records: TrialColumns, rows: np.ndarray) -> tuple[np.ndarray, Layout]:
    """From one row for each plot."""
    genotypes, codes = np.unique(records.genotypes.codes[rows], return_inverse=True)
    design = {}
    for role, labels in records.design.items():
        if (blank := labels.blank[rows]).all():  # one site may have no blocks
            continue
        if blank.any():
            raise BadInput(
                f"Column '{labels.column}' is empty in {listed_rows(np.sort(rows[blank]))}. Fill "
                "it in, or empty the genotype too, which leaves the plot out."
            )
        design[role] = records.positions.get(role, labels.codes)[rows]
    if "row" in design and "column" in design:
        _refuse_shared_places(records, rows, design["row"] + 1j * design["column"])
    checks = tuple(np.flatnonzero(np.isin(genotypes, records.checks)).tolist())
    reps, blocks, down, across = map(design.get, ("rep", "block", "row", "column"))
    return genotypes, Layout(codes, reps, blocks, down, across, checks)


def _label(labels: Labels, row: int) -> str:
    return "nothing" if labels.blank[row] else shown(labels.names[labels.codes[row]])


def _refuse_changes(plots: Labels, labels: Labels, rows: np.ndarray, firsts: np.ndarray) -> None:
    if len(changed := np.flatnonzero(labels.codes[rows] != labels.codes[firsts])):
        one, other = int(firsts[changed[0]]), int(rows[changed[0]])
        raise BadInput(
            f"Plot {_label(plots, one)} has {_label(labels, one)} and {_label(labels, other)} in "
            f"'{labels.column}' ({listed_rows([one, other])}). Correct that; or if plot numbers "
            "start again, name the sites in 'environment', or give 'plot' the rep's column too."
        )


def _repeated(values: np.ndarray) -> np.ndarray:
    """The places of the first value that occurs more than once, if any does."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    twice = np.flatnonzero(counts[which] > 1)
    return twice[which[twice] == which[twice[:1]]] if len(twice) else twice


def _refuse_shared_places(records: TrialColumns, rows: np.ndarray, places: np.ndarray) -> None:
    if len(shared := _repeated(places)):
        names = [records.plots.names[code] for code in records.plots.codes[rows[shared]]]
        place = places[shared[0]]
        raise BadInput(
            f"The plots {quoted(names)} share row {place.real:g} and column {place.imag:g}. Give "
            "positions in the whole field, or name the fields in 'environment' or 'treatment'. To "
            "do without positions, name only 'rep' or 'block'."
        )


def _ask_about_repeats(records: TrialColumns, rows: np.ndarray, places: np.ndarray) -> BadInput:
    repeats = rows[_repeated(places)]
    when = f" on {_label(records.dates, repeats[0])}" if records.dates else ""
    other = "" if records.dates else " If they are different days, name their column in 'date'."
    return AmbiguousInput(
        f"Plot {_label(records.plots, repeats[0])} occurs {len(repeats)} times{when} "
        f"({listed_rows(repeats)}). If those are samples of one plot, such as plants or images, "
        f"set repeats=mean.{other}",
        Question("repeats", [Choice("Average each plot's rows", {"repeats": "mean"})]),
    )


def _never_change(cubes: Sequence[np.ndarray]) -> np.ndarray:
    """The traits of which most plots have one value several times, and none has two values."""
    changes = repeating = filled = np.zeros(cubes[0].shape[1], int)
    for cube in cubes:
        counts = np.isfinite(cube).sum(axis=2)
        changes = changes + (np.fmax.reduce(cube, axis=2) > np.fmin.reduce(cube, axis=2)).sum(
            axis=0
        )
        repeating, filled = repeating + (counts > 1).sum(axis=0), filled + (counts > 0).sum(axis=0)
    return np.asarray((changes == 0) & (2 * repeating >= filled))


def _with_series(
    field: Field, dates: np.ndarray, cube: np.ndarray, traits: Sequence[str], undated: np.ndarray
) -> Field:
    series, columns, filled = [], [], np.isfinite(cube).any(axis=0)
    for number, trait in enumerate(traits):
        if undated[number] or not filled[number].any():
            series.append(TraitColumn(trait))
            columns.append(np.fmax.reduce(cube[:, number], axis=1))
            continue
        for place in np.flatnonzero(filled[number]):
            series.append(TraitColumn(trait, int(dates[place])))
            columns.append(cube[:, number, place])
    return replace(field, series=series, values=np.array(columns).T)
