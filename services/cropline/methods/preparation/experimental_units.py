"""Which rows of a trial are one replicate, so that more readings never count as more evidence."""

from collections.abc import Sequence

import numpy as np

from cropline.errors import AmbiguousInput, Cell, Choice, Question
from cropline.methods.preparation.complete_rows import CompleteRows
from cropline.methods.preparation.labels import Labels, count_pairs, count_within
from cropline.methods.preparation.likeness import alike_share, as_ranks, without_effects
from cropline.methods.preparation.repeats import repeats_enough
from cropline.methods.preparation.table import PreparedTable
from cropline.methods.preparation.validation_units import UnitColumns, find_candidates
from cropline.phrases import listed_rows

TESTED_TRAITS = 10


def experimental_units(
    table: PreparedTable,
    samples: CompleteRows,
    treatments: Labels,
    columns: UnitColumns,
    places: Sequence[str],
) -> Labels | None:
    """Each sample's replicate; None if every row is one. Equal ids in two treatments are two.

    Unless columns are named, the replicates are the plots if each treatment has several, and else
    the plants. `places` are columns such as the site, in which ids may start again.
    """
    rows = samples.rows
    ids = [
        each.labels
        for each in find_candidates(table, columns.candidates, rows)
        if each.is_id and not each.labels.blank.any()
    ]
    # Pots or cages, whatever they are called, each have one treatment.
    nested = [x for x in ids if x.lies_within(treatments) and _is_replicated(x, treatments)]
    if columns.named:
        units = table.units(columns.named).take(rows)
        wider = [
            x.column for x in nested if _crosses(units, x) and not units.lies_within(treatments)
        ]
        others = [name for name in dict.fromkeys([*places, *wider]) if name not in columns.named]
        return told_apart(table, units, others, rows, treatments)[0]

    plot, plant = (next(iter(names), None) for names in (columns.usual, columns.plants))
    plots = table.labels(plot).take(rows) if plot else None
    if plots and plots.blank.any() and (filled := [x for x in nested if x.column == plot]):
        table.notes.append(f"Each empty '{plot}' was taken to be the one above it.")
        return filled[0]
    has_sound_plots = plots and _is_replicated(plots, treatments) and not plots.blank.any()
    if plot and (has_sound_plots or not plant):
        column = plot
    elif plant:
        column = plant
    else:
        return _unheaded_units(table, samples, treatments, ids, nested)
    others = [name for name in places if name != column]
    units = told_apart(table, table.labels(column).take(rows), others, rows, treatments)[0]
    if units.blank.any():
        return units
    if units.lies_within(treatments):
        pots = [x for x in nested if len(x.names) < len(units.names) and units.lies_within(x)]
        return (
            units if column == plot else _container_units(table, samples, treatments, pots) or units
        )
    # The ids start again in each treatment, so they may do so in something smaller too.
    own = Labels.combined([treatments.blanks_as(""), units])
    for other in ids:
        if other.column in (*columns.usual, *columns.plants) or not _crosses(own, other):
            continue
        if any(other is each for each in nested):
            return other
        if not _is_same_unit_throughout(own, other, treatments, samples.values):
            raise _ask_if_ids_restart(table, rows, own, units, other)
    return units


def _container_units(
    table: PreparedTable, samples: CompleteRows, treatments: Labels, nested: Sequence[Labels]
) -> Labels | None:
    """The finest of the `nested` ids whose rows are alike, as the plants of one pot are."""
    for labels in sorted(filter(repeats_enough, nested), key=lambda x: -len(x.names)):
        if _are_alike(labels, [treatments.blanks_as("")], samples.values):
            table.notes.append(
                f"Each '{labels.column}' has one treatment and rows that are alike, so it counts "
                "as one replicate. If it is none, name the replicate in 'plant'."
            )
            return labels
    return None


def _unheaded_units(
    table: PreparedTable,
    samples: CompleteRows,
    treatments: Labels,
    ids: Sequence[Labels],
    nested: Sequence[Labels],
) -> Labels | None:
    """The replicates of a table in which no column is headed like a plot or a plant."""
    if found := _container_units(table, samples, treatments, nested):
        return found
    doubtful = list(filter(repeats_enough, nested))
    # Pots may be numbered from 1 in each treatment. A second id would be a trial's replicate.
    groups = treatments.blanks_as("")
    crossed = [x for x in ids if not (x.lies_within(groups) or groups.lies_within(x))]
    if len(crossed) == 1 and not doubtful:
        own = Labels.combined([groups, crossed[0]])
        if _are_alike(own, [groups, crossed[0]], samples.values):
            doubtful = crossed
    if doubtful:
        raise _ask_if_replicate(table, max(doubtful, key=lambda x: len(x.names)).column)
    return None


def _ask_if_replicate(table: PreparedTable, column: str) -> AmbiguousInput:
    choices = [
        Choice(f"The rows of one '{column}' and treatment are one replicate", {"plant": [column]}),
        Choice("Every row is a replicate", {"replicates": "rows"}),
    ]
    return AmbiguousInput(
        f"'{table.name}': several rows have the same treatment and '{column}'. If they are "
        f"readings of one pot or plot, they count once: name '{column}' in 'plant'. If each row "
        "had the treatment on its own, set replicates=rows.",
        Question("plant", choices, table=table.name),
    )


def told_apart(
    table: PreparedTable,
    units: Labels,
    places: Sequence[str],
    rows: np.ndarray | slice = slice(None),
    within: Labels | None = None,
) -> tuple[Labels, list[str]]:
    """Split the units whose ids start again in each of `places`, as plant 1 does in each plot.

    Returns the units, and the places that split them. Ids are compared only `within` those groups.
    """
    used = []
    for name in places:
        place = table.labels(name).take(rows)
        own = Labels.combined([within, units]) if within else units
        known = ~(own.blank | place.blank)
        if known.any() and not own.take(known).lies_within(place.take(known)):
            table.notes.append(
                f"The ids in '{units.column}' start again in each '{name}', so those of different "
                f"ones were kept apart."
            )
            units = Labels.combined([place.blanks_as(""), units])
            used.append(name)
    return units, used


def _is_replicated(units: Labels, treatments: Labels) -> bool:
    known = ~(units.blank | treatments.blank)
    counts = count_within(treatments.codes[known], units.codes[known])
    return bool(known.any() and counts[counts > 0].min() > 1)


def _crosses(one: Labels, other: Labels) -> bool:
    """Whether most groups of each have rows in several of the other's."""
    return count_pairs(one.codes, other.codes) > 1.5 * max(len(one.names), len(other.names))


def _is_same_unit_throughout(
    units: Labels, other: Labels, treatments: Labels, values: np.ndarray
) -> bool:
    """Whether an id's rows are alike in every `other`, as one plant's are from day to day."""
    occasions = Labels.combined([treatments.blanks_as(""), other])
    return _are_alike(units, [occasions], values)


def _are_alike(units: Labels, effects: Sequence[Labels], values: np.ndarray) -> bool:
    """Whether a unit's rows are alike in some trait, beyond what `effects` explain."""
    ranks = map(as_ranks, values.T[:TESTED_TRAITS])
    return any(alike_share(without_effects(trait, effects), units) for trait in ranks)


def _ask_if_ids_restart(
    table: PreparedTable, rows: np.ndarray, own: Labels, units: Labels, other: Labels
) -> AmbiguousInput:
    parts, wider = units.column.split(" + "), other.column
    first = np.flatnonzero(own.codes == own.codes[rows.argmin()])
    cells = [
        Cell(wider, int(rows[k]) + 1, other.names[other.codes[k]])
        for k in first[np.argsort(rows[first])][:5]
    ]
    name = units.column
    choices = [
        Choice(f"Each '{wider}' is one replicate of a treatment", {"plant": [wider]}),
        Choice(f"Each '{name}' of each '{wider}' is a replicate", {"plant": [wider, *parts]}),
        Choice(f"It is the same '{name}' in every '{wider}'", {"plant": parts}),
    ]
    return AmbiguousInput(
        f"'{table.name}': {listed_rows(cell.row - 1 for cell in cells)} have the same treatment "
        f"and '{name}', but differ in '{wider}', so the ids may start again in each. Name the "
        f"replicate in 'plant': '{wider}', or '{wider}' and '{name}' together, or '{name}' if it "
        "is the same one throughout. The first is the safest, if the treatment was given to all "
        f"plants of a '{wider}' at once.",
        Question("plant", choices, cells, table.name),
    )
