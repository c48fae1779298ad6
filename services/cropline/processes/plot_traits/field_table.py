"""What was recorded on the ground, for each flight and plot."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cropline.errors import AmbiguousInput, BadInput
from cropline.formats.tables.schema import describe
from cropline.methods.joining.keys import Join
from cropline.methods.joining.matching import RowMatch, match_rows
from cropline.methods.joining.result import join_warnings, joined_table, unmatched_keys
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.common.answers import answers_of, open_table
from cropline.processes.common.joining import join_side, key_pairs
from cropline.processes.plot_traits.inputs import PlotTraitsInputs

WHERE = "In joining the plots (first) to 'field_table' (second):"


@dataclass(frozen=True)
class FieldData:
    """The ground measurements. Each has a row for every flight and plot."""

    columns: pl.DataFrame  # of the field table
    trait: np.ndarray | None
    groups: pl.Series | None
    notes: list[Note]


def match_field_table(inputs: PlotTraitsInputs, keys: pl.DataFrame) -> RowMatch | None:
    """Match `field_table` to the `date` and `plot` of `keys`, as `join-tables` would."""
    if not inputs.field_table or not inputs.field_plot:
        return None
    keys = keys.select("date", "plot")
    ours, theirs = describe(keys), inputs.field_table.schema
    left = join_side("left", keys, ours)
    right = join_side("right", inputs.field_table.load(), theirs)
    try:
        join = Join(key_pairs(ours, theirs, [("plot", inputs.field_plot)]))
        return match_rows(left, right, join, answers_of(inputs))
    except BadInput as error:
        cure = (
            ""
            if isinstance(error, AmbiguousInput)
            else " The process 'join-tables' has more options."
        )
        error.args = (f"{WHERE} {error}{cure}",)
        raise


def read_field_data(
    inputs: PlotTraitsInputs, keys: pl.DataFrame, fields: pl.DataFrame
) -> FieldData:
    """`keys` has a row for each flight and plot, and `fields` has the plots' own attributes."""
    columns, notes = pl.DataFrame(), list[Note]()
    own_rows = pl.Series(np.arange(keys.height) % max(fields.height, 1))
    sources = [(PreparedTable("plots", fields, answers_of(inputs)), own_rows)]
    if match := match_field_table(inputs, keys):
        table, renamed = joined_table(match)
        added = table.get_columns()[len(match.left.columns) :]
        columns = pl.DataFrame([column for column in added if column.name != inputs.field_plot])
        warnings = join_warnings(match, unmatched_keys(match), renamed)
        notes += [f"{WHERE} {note}" if isinstance(note, str) else note for note in warnings]
        sources.insert(0, (open_table(inputs, "field_table"), match.partners))
    trait = groups = None
    for source, rows in sources:
        if trait is None and inputs.field_trait in source.frame.columns:
            trait = pl.Series(source.numbers([inputs.field_trait])[:, 0]).gather(rows).to_numpy()
        if groups is None and inputs.group in source.frame.columns:
            groups = source.labels(inputs.group).texts().gather(rows)
        notes += source.notes
    return FieldData(columns, trait, groups, notes)
