"""Which rows a validation must hold out together, so that none is predicted by its own repeat."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cropline.errors import BadInput
from cropline.methods.preparation import repeats
from cropline.methods.preparation.complete_rows import CompleteRows
from cropline.methods.preparation.labels import Labels
from cropline.methods.preparation.likeness import TargetLikeness, alike_groups
from cropline.methods.preparation.repeats import FEWEST_UNITS, UnitCandidate
from cropline.methods.preparation.table import PreparedTable

BLANK_NAME = "(blank)"
FEWEST_USUAL = 3  # groups, for a column to be held out on the strength of its heading


@dataclass(frozen=True)
class UnitColumns:
    """The columns that may say which unit, such as a plot, each row is of.

    Attributes
    ----------
    named : Columns that together are known to name the unit.
    usual : Columns headed like a plot or a variety, the widest unit first.
    plants : Columns headed like a plant, whose numbers may start again in each plot.
    candidates : Any columns that may hold ids. Their values decide.
    """

    named: Sequence[str] = ()
    usual: Sequence[str] = ()
    plants: Sequence[str] = ()
    candidates: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return [*self.named, *self.usual, *self.plants, *self.candidates]


def validation_units(
    table: PreparedTable, samples: CompleteRows, target: str, columns: UnitColumns
) -> Labels | None:
    """Find the rows that must be held out together, so that none is predicted by its own repeat.

    Copies of one measurement always stay together, on top of the units that are named or headed.

    Parameters
    ----------
    table : The table that the samples came from.
    samples : Its complete rows, with a target.
    target : The name of the target's column.
    columns : Where to look for the units.

    Returns
    -------
    `Labels`, whose `codes` number each sample's unit. None if nothing names the units and nothing
    repeats.
    """
    assert samples.target is not None
    y, rows = samples.target, samples.rows
    candidates = find_candidates(table, columns.candidates, rows)
    # Across known units a feature may rightly settle the target, as the day does a stage.
    ids = [each for each in candidates if each.labels.column not in samples.features]
    if columns.named:
        named = named_units(table, columns.named, rows)
        copies = repeated_measurements(y, target, ids, named)
        if copies is None:
            return named
        if joined := _merge_linked(named, copies):
            return joined
        raise BadInput(
            f"'fold_group': rows with the same {copies.column} repeat one measurement of "
            f"'{target}' in different groups of '{named.column}', so they would predict each "
            "other. Leave 'fold_group' out, and those rows are held out together."
        )
    if usual := _first_repeating(_headed_units(table, columns.usual, rows)):
        # Plots 1 to 5 of each field have only their numbers in common.
        has_finer = any(each.is_id and len(each.labels.names) > len(usual.names) for each in ids)
        if has_finer and not TargetLikeness(y, ids).between_group_share(usual):
            alike = alike_groups(y, samples.values, ids)
            if alike and len(alike.names) > len(usual.names):
                usual = alike.by_first_rows()
        return _with_copies(usual, repeated_measurements(y, target, ids, usual))

    units = repeated_measurements(y, target, candidates)
    # Values may be equal by chance, so they say less about the units than ids do.
    if units is None or is_by_value(units, target):
        alike = alike_groups(y, samples.values, ids)
        headed = _first_repeating(_headed_units(table, columns.plants, rows))
        if wider := alike.by_first_rows() if alike else headed:
            units = _with_copies(wider, repeats.shared_values(y, target, wider))
    equal = repeats.equal_rows(samples.values)
    if equal and len(equal.names) >= FEWEST_UNITS:
        return (_merge_linked(units, equal) or units) if units else equal
    return units or next(_headed_units(table, [*columns.usual, *columns.plants], rows), None)


def copied_rows(
    table: PreparedTable, samples: CompleteRows, target: str, columns: UnitColumns
) -> Labels | None:
    """What must stay together even where the sender asks for shuffled rows.

    That is a measurement written in several rows, and not equal ratings made on one visit.
    """
    assert samples.target is not None
    copies = repeated_measurements(samples.target, target, repeating_ids(table, samples, columns))
    are_ratings = repeats.may_be_codes(np.unique(samples.target))
    return None if are_ratings and is_by_value(copies, target) else copies


def is_by_value(units: Labels | None, target: str) -> bool:
    """Whether only equal values of the target tie the rows, as they may by chance."""
    return units is not None and units.column == repeats.VALUE_OF + target


def find_candidates(
    table: PreparedTable, columns: Sequence[str], rows: np.ndarray
) -> list[UnitCandidate]:
    """By name, so that the order of a table's columns decides nothing."""
    names = sorted(columns, key=str.casefold)
    found = (UnitCandidate.of(table.frame.get_column(name), rows) for name in names)
    return [candidate for candidate in found if candidate]


def repeating_ids(
    table: PreparedTable, samples: CompleteRows, columns: UnitColumns
) -> list[UnitCandidate]:
    """The columns of ids that repeat among the samples, and are no features."""
    others = [name for name in columns.candidates if name not in samples.features]
    return [each for each in find_candidates(table, others, samples.rows) if each.is_id]


def named_units(table: PreparedTable, columns: Sequence[str], rows: np.ndarray) -> Labels:
    """The units that the input `fold_group` names, in those rows."""
    parts = [table.labels(column).take(rows) for column in columns]
    for part in parts:
        table.require_filled(part.column, part.blank, rows)
    units = Labels.combined(parts)
    if len(units.names) < 2:
        raise BadInput(
            f"'fold_group': every usable row has the same '{units.column}', so none can be held "
            "out. Choose another column, such as the date of each visit, or leave it out."
        )
    return units


def repeated_measurements(
    target: np.ndarray, name: str, candidates: Sequence[UnitCandidate], groups: Labels | None = None
) -> Labels | None:
    """The rows that hold copies of one measurement; with `groups`, only if they lie across them."""
    shared = repeats.shared_values(target, name, groups)
    n_values = len(np.unique(target))
    # A column with one label for each value may only spell the target out, as stage names do.
    constant = [
        labels
        for labels in repeats.constant_groups(target, candidates, groups)
        if len(labels.names) > n_values or shared
    ]
    if not constant:
        return shared
    return min(constant, key=lambda labels: len(labels.names)).blanks_as(BLANK_NAME).by_first_rows()


def _headed_units(
    table: PreparedTable, columns: Sequence[str], rows: np.ndarray
) -> Iterator[Labels]:
    for column in columns:
        labels = table.labels(column).take(rows)
        if 2 * labels.blank.sum() < len(rows) and len(labels.names) >= FEWEST_USUAL:
            yield labels.blanks_as(BLANK_NAME)  # the blank rows may be related too


def _first_repeating(units: Iterable[Labels]) -> Labels | None:
    return next(filter(repeats.repeats_enough, units), None)


def _with_copies(units: Labels, copies: Labels | None) -> Labels:
    """The units merged with the copies. If too few would be left, the copies, which leak more."""
    return units if copies is None else _merge_linked(units, copies) or copies


def _merge_linked(units: Labels, links: Labels) -> Labels | None:
    """The units, merged wherever `links` has rows of two. None if too few would be left."""
    lowest = units.codes
    while True:
        before = lowest
        for labels in (links, units):
            least = np.full(len(labels.names), len(units.names))
            np.minimum.at(least, labels.codes, lowest)
            lowest = least[labels.codes]
        if (lowest == before).all():
            break
        # Each unit also follows the one that it has joined, which shortens long chains.
        lowest = least[lowest]
    merged = replace(units, codes=lowest).take(slice(None))
    if len(merged.names) < min(FEWEST_UNITS, len(units.names)):
        return None
    if merged.sizes.max() > max(len(lowest) / 2, units.sizes.max()):
        return None
    return replace(merged, column=links.column) if len(merged.names) == len(links.names) else merged
