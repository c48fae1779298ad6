from collections.abc import Sequence

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.methods.indices.bands import Band
from cropline.methods.indices.catalogue import Index
from cropline.methods.indices.choosing import Units, by_reason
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
    scale, units, warnings = _judge_units(inputs, stored)
    indices, left_out = inputs.choose(units)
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
            "indices": _described(new, indices) if context.wants("indices", "report") else None
        },
        report=Report(findings, show=["indices", "table"]),
        warnings=[*table.notes, *warnings],
        resolved={"scale": scale, "formulas": {index.name: index.formula for index in indices}},
    )


def _described(columns: list[pl.Series], indices: Sequence[Index]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "column": [column.name for column in columns],
            "formula": [index.formula for index in indices],
            "n": [column.count() for column in columns],
            **{
                name: pl.Series([getattr(column, name)() for column in columns], dtype=pl.Float64)
                for name in ("min", "median", "max")
            },
        }
    )


def _judge_units(inputs: TableIndicesInputs, stored: np.ndarray) -> tuple[float, Units, list[str]]:
    """Band columns carry no unit, so their range is checked against the one that is assumed."""
    scale, known = inputs.scale or 1.0, stored[np.isfinite(stored)]
    if not known.size:
        raise BadInput("The band columns are empty.")
    if inputs.units == "reflectance":
        if (typical := np.median(known) * scale) <= 1.5:
            return scale, "reflectance", []
        cause = f"The bands' median is {typical:.4g}, which is not a reflectance from 0 to 1"
        if inputs.scale:
            return scale, "reflectance", [f"{cause}. Check 'scale'."]
        return scale, "unscaled", [f"{cause}, so only ratios are given. State 'scale' for more."]
    if 1.5 < (top := known.max() * scale) <= 256 or inputs.scale:
        return scale, "colour", []
    return (
        scale,
        "unscaled",
        [
            f"The bands reach {top:.4g}, so they are not colours from 0 to 255, and only ratios "
            "are given. State 'scale' for more: 255 for colours from 0 to 1, 1/257 for 16 bits."
        ],
    )
