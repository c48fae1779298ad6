"""Warnings about what a trial's tables hold that the analysis does not use."""

import re
from collections.abc import Iterator

import numpy as np

from cropline.methods.preparation.labels import is_function_of
from cropline.methods.trials.fields import Field, TrialColumns
from cropline.phrases import counted, listed_rows, quoted
from cropline.processes.common.trial_headings import is_trait_heading
from cropline.processes.trial_analysis.field_book import JoinedTables
from cropline.processes.trial_analysis.inputs import TrialInputs
from cropline.processes.trial_analysis.roles import Roles

FILLERS = re.compile(r"(fill(er)?|border|guard|buffer|blank|empty|discard)[\W_\d]*", re.IGNORECASE)


def reading_notes(
    inputs: TrialInputs,
    roles: Roles,
    tables: JoinedTables,
    columns: TrialColumns,
    fields: list[Field],
) -> Iterator[str]:
    genotypes = columns.genotypes
    if len(unsown := np.flatnonzero(genotypes.blank)):
        why = " or being in 'exclude_genotypes'" if inputs.exclude_genotypes else ""
        yield (
            f"Left out for having no '{genotypes.column}'{why}: {counted(len(unsown), 'row')} "
            f"({listed_rows(unsown)})."
        )
    if fillers := list(filter(FILLERS.fullmatch, genotypes.names)):
        yield f"{quoted(fillers)} counted as a genotype. To leave it out, give 'exclude_genotypes'."
    if roles.unused_design:
        yield (
            f"The model leaves out {quoted(roles.unused_design)}, since you named other parts of "
            "the design. Name them too, or name none."
        )
    if not columns.design:
        yield (
            "No rep, block, row or column was found, so nothing was corrected for the field. If "
            "the trial has them, name their columns."
        )
    if any(field.layout.positions_restart for field in fields):
        yield (
            f"Rows and columns start again in each '{roles.design['rep']}', so they were fitted "
            "within it. For a trend over the field and its map, number them over the whole field."
        )
    unread = [
        column.name
        for column in roles.schema.columns
        if inputs.traits is None
        and column.name in roles.spare
        and not column.holds_numbers
        and is_trait_heading(column.name)
        and not is_function_of(tables.labels_as_typed(column.name).codes, genotypes.codes)
    ]
    if unread:
        yield (
            f"Not analysed, since they are not numbers: {quoted(unread)}. Write dates as numbers "
            "of days, and name words such as 'dead' in the table option 'missing'."
        )
