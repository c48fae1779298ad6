from collections.abc import Sequence

import polars as pl

from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import Index
from cropline.methods.indices.choosing import by_reason
from cropline.methods.indices.columns import judge_units
from cropline.methods.indices.program import compile_formulas
from cropline.phrases import counted, quoted
from cropline.processes.common.answers import open_table
from cropline.processes.steps import Context, Result
from cropline.processes.table_indices.declaration import TableIndicesInputs
from cropline.reports.content import Report


def start(inputs: TableIndicesInputs, context: Context) -> Result:
    assert inputs.bands
    table = open_table(inputs, "dataset")
    frame, stored = table.frame, table.numbers(list(inputs.bands.values())).T
    scale = inputs.scale or 1.0
    units, warnings = judge_units(inputs.bands, stored, inputs.scale)
    indices, left_out = inputs.new_columns(units)
    bands = tuple(Band(role, scale) for role in inputs.bands)
    values = compile_formulas(tuple(i.formula for i in indices), bands, inputs.variant).run(stored)
    new = [
        pl.Series(index.name + inputs.suffix, row, nan_to_null=True)
        for index, row in zip(indices, values, strict=True)
    ]
    gaps = [column.name for column in new if column.null_count()]
    findings = [
        f"The table gained {counted(len(new), 'index', 'indices')} for its "
        f"{counted(frame.height, 'row')}.",
        f"Where a band is missing or a denominator is 0, cells are empty in {quoted(gaps)}."
        if gaps
        else "No new cell is empty.",
    ]
    return Result(
        summary={
            "n_rows": frame.height,
            "columns": [column.name for column in new],
            "bands": inputs.bands,
            "not_computed": by_reason(left_out),
        },
        table=frame.hstack(new),
        outputs={
            "indices": _index_table(new, indices) if context.wants("indices", "report") else None
        },
        report=Report(findings, show=["indices", "table"]),
        warnings=[*table.notes, *warnings],
        resolved={"scale": scale, "formulas": {index.name: index.formula for index in indices}},
    )


def _index_table(columns: list[pl.Series], indices: Sequence[Index]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "column": [column.name for column in columns],
            "formula": [index.formula for index in indices],
            "n": [column.count() for column in columns],
            "min": pl.Series([column.min() for column in columns], dtype=pl.Float64),
            "median": pl.Series([column.median() for column in columns], dtype=pl.Float64),
            "max": pl.Series([column.max() for column in columns], dtype=pl.Float64),
        }
    )
