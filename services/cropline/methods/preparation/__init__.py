"""From a table as it was typed to the rows that an analysis can use, by one set of rules.

Wrap a polars frame in a `PreparedTable`, with `Answers` for any cells that can be read in two ways,
and take its `complete_rows`. To validate a model, find the rows that repeat one another with
`validation_units`, deal them into folds with `make_folds`, and compare the held-out predictions
with the plain mean by `held_out_skill`.
"""

ENTRY_POINTS = (
    "table.PreparedTable",
    "answers.Answers",
    "complete_rows.complete_rows",
    "validation_units.UnitColumns",
    "validation_units.validation_units",
    "folds.make_folds",
    "skill.held_out_skill",
)
