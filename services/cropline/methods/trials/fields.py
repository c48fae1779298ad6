"""A trial's rows as fields, each with its plots and a column for every trait and date."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cropline.errors import AmbiguousInput, BadInput, Choice, Question
from cropline.limits import check_limit
from cropline.methods.preparation.labels import BLANK, Labels, count_within, pair_codes
from cropline.methods.trials.layout import Layout
from cropline.phrases import listed_rows, quoted, quoted_cell

UNDATED = BLANK


class TraitColumn(NamedTuple):
    """One column of values to analyse."""

    trait: str
    date: int = UNDATED  # its place among the trial's dates
    curve_of: str | None = None  # for a curve's feature, the trait that the curve follows
    feature: str | None = None

    @property
    def measured_trait(self) -> str:
        """The table's own column that it comes from."""
        return self.curve_of or self.trait


@dataclass(frozen=True)
class Field:
    """One treatment in one environment."""

    environment: str | None
    treatment: str | None
    rows: np.ndarray  # for each plot, its first row in the table
    genotypes: np.ndarray  # for each of the layout's, its code in the whole trial
    layout: Layout
    trait_columns: list[TraitColumn]
    values: np.ndarray  # (plots, trait columns)

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (self.environment, self.treatment)))

    def dated(self) -> dict[str, list[int]]:
        """For each trait, its dated columns."""
        columns: dict[str, list[int]] = {}
        for number, trait_column in enumerate(self.trait_columns):
            if trait_column.date != UNDATED:
                columns.setdefault(trait_column.trait, []).append(number)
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
    columns: TrialColumns, traits: Sequence[str], values: np.ndarray, average_repeats: bool
) -> list[Field]:
    """`values` are (rows, traits). A trait that repeats on every date is one undated column."""
    sown = np.flatnonzero(~columns.genotypes.blank)
    keys = np.zeros(len(sown), np.int64)
    for part in filter(None, (columns.environments, columns.treatments)):
        keys = keys * len(part.names) + part.codes[sown]
    order = np.argsort(keys, kind="stable")
    parts = np.split(sown[order], np.flatnonzero(np.diff(keys[order])) + 1)
    found = [_field(columns, rows, values, average_repeats) for rows in parts]
    undated = _undated_traits([cube for _, _, cube in found])
    return [
        _with_trait_columns(field, dates, cube, traits, undated) for field, dates, cube in found
    ]


def _field(
    columns: TrialColumns, rows: np.ndarray, values: np.ndarray, average_repeats: bool
) -> tuple[Field, np.ndarray, np.ndarray]:
    """The field with no values yet, its dates, and its values as (plots, traits, dates)."""
    _, first, plots = np.unique(columns.plots.codes[rows], return_index=True, return_inverse=True)
    check_limit("max_trial_plots", len(first), "Plots in one field")
    on = columns.dates.codes[rows] if columns.dates else np.full(len(rows), UNDATED)
    dates, date_of = np.unique(on, return_inverse=True)
    cells = len(first) * len(dates) * values.shape[1]
    check_limit("max_table_cells", cells, "Plots times dates times traits in one field")
    for labels in (columns.genotypes, *columns.design.values()):
        _refuse_changes(columns.plots, labels, rows, rows[first][plots])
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
        raise _ask_about_repeats(columns, rows, places)
    cube[np.isinf(cube)] = np.nan
    environment, treatment = (
        part.names[part.codes[rows[0]]] if part else None
        for part in (columns.environments, columns.treatments)
    )
    genotypes, layout = _layout(columns, rows[first])
    field = Field(environment, treatment, rows[first], genotypes, layout, [], np.empty(0))
    return field, dates, cube.reshape(len(first), len(dates), -1).swapaxes(1, 2)


def _layout(columns: TrialColumns, rows: np.ndarray) -> tuple[np.ndarray, Layout]:
    """The field's genotype codes and its layout. `rows` holds one row of each plot."""
    genotypes, codes = np.unique(columns.genotypes.codes[rows], return_inverse=True)
    design = {}
    for role, labels in columns.design.items():
        if (blank := labels.blank[rows]).all():  # one site may have no blocks
            continue
        if blank.any():
            raise BadInput(
                f"Column '{labels.column}' is empty in {listed_rows(np.sort(rows[blank]))}. Fill "
                "it in, or empty the genotype too, which leaves the plot out."
            )
        design[role] = columns.positions.get(role, labels.codes)[rows]
    restart = False
    if "row" in design and "column" in design:
        places = np.unique(design["row"] + 1j * design["column"], return_inverse=True)[1]
        restart = "rep" in design and _restart_in_each_rep(places, design["rep"], codes)
        if len(shared := _repeated(pair_codes(places, design["rep"]) if restart else places)):
            raise _shared_place(columns, rows[shared])
    checks = tuple(np.flatnonzero(np.isin(genotypes, columns.checks)).tolist())
    reps, blocks, down, across = map(design.get, ("rep", "block", "row", "column"))
    return genotypes, Layout(codes, reps, blocks, down, across, checks, restart)


def _restart_in_each_rep(places: np.ndarray, reps: np.ndarray, genotypes: np.ndarray) -> bool:
    """Whether most places are used again in another rep, for another genotype.

    With the same genotype there, the reps could be samples of one plot.
    """
    is_reused = (count_within(places, reps) > 1) & (count_within(places, genotypes) > 1)
    return bool(is_reused.mean() > 0.5)


def _label(labels: Labels, row: int) -> str:
    return "nothing" if labels.blank[row] else quoted_cell(labels.names[labels.codes[row]])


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


def _shared_place(columns: TrialColumns, rows: np.ndarray) -> BadInput:
    names = [columns.plots.names[code] for code in columns.plots.codes[rows]]
    plots = quoted(names) if columns.plots.column else f"in {listed_rows(np.sort(rows))}"
    row, column = (columns.positions[axis][rows[0]] for axis in ("row", "column"))
    return BadInput(
        f"The plots {plots} share row {row:g} and column {column:g}. Give positions in the whole "
        "field, or name the fields in 'environment' or 'treatment'. To do without positions, name "
        "only 'rep' or 'block'."
    )


def _ask_about_repeats(columns: TrialColumns, rows: np.ndarray, places: np.ndarray) -> BadInput:
    repeats = rows[_repeated(places)]
    when = f" on {_label(columns.dates, repeats[0])}" if columns.dates else ""
    other = "" if columns.dates else " If they are different days, name their column in 'date'."
    return AmbiguousInput(
        f"Plot {_label(columns.plots, repeats[0])} occurs {len(repeats)} times{when} "
        f"({listed_rows(repeats)}). If those are samples of one plot, such as plants or images, "
        f"set repeats=mean.{other}",
        Question("repeats", [Choice("Average each plot's rows", {"repeats": "mean"})]),
    )


def _undated_traits(cubes: Sequence[np.ndarray]) -> np.ndarray:
    """Whether each trait only repeats from date to date, as a joined yield does.

    Most of its plots then have one value several times, and none has two different values.
    """
    changing, repeating, filled = np.zeros((3, cubes[0].shape[1]), int)
    for cube in cubes:
        counts = np.isfinite(cube).sum(axis=2)
        changing += (np.fmax.reduce(cube, axis=2) > np.fmin.reduce(cube, axis=2)).sum(axis=0)
        repeating += (counts > 1).sum(axis=0)
        filled += (counts > 0).sum(axis=0)
    return np.asarray((changing == 0) & (2 * repeating >= filled))


def _with_trait_columns(
    field: Field, dates: np.ndarray, cube: np.ndarray, traits: Sequence[str], undated: np.ndarray
) -> Field:
    trait_columns, values, filled = [], [], np.isfinite(cube).any(axis=0)
    for number, trait in enumerate(traits):
        if undated[number] or not filled[number].any():
            trait_columns.append(TraitColumn(trait))
            values.append(np.fmax.reduce(cube[:, number], axis=1))
            continue
        for place in np.flatnonzero(filled[number]):
            trait_columns.append(TraitColumn(trait, int(dates[place])))
            values.append(cube[:, number, place])
    return replace(field, trait_columns=trait_columns, values=np.array(values).T)
