"""Rows from a table or from images, through any kind of model, to one flagged table."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from cropline.formats.tables.schema import TableSchema, describe
from cropline.methods.preparation.adjustments import Note
from cropline.methods.preparation.table import PreparedTable
from cropline.processes.columns import rename_clashes
from cropline.processes.common.answers import answers_of
from cropline.processes.common.plants import extractor
from cropline.processes.common.plants.inputs import PlantTraitsInputs
from cropline.processes.common.verdicts import stored_without_skill
from cropline.processes.predict.declaration import PredictInputs, find_features
from cropline.processes.predict.flags import flag_columns, flag_warnings, value_flags
from cropline.processes.predict.kinds import ModelNeeds, kind_of, loaded
from cropline.processes.steps import Context, Result, Step
from cropline.reports.content import Report

if TYPE_CHECKING:
    from cropline.processes.common.imaging.batch import Batch

EARLIER_FLAGS = ("flags", "reason")


def start(inputs: PredictInputs, context: Context) -> Step:
    if inputs.weather:
        from cropline.processes.predict.seasons import predict_seasons

        return predict_seasons(inputs, context)
    if inputs.dataset is None:
        from cropline.processes.common.plants.measuring import measure  # numba and OpenCV

        loaded(inputs.model)  # a damaged model is refused before any image is read
        measuring, warnings = inputs.measuring()
        return measure(
            measuring, partial(_from_images, inputs, measuring, warnings), keep_fractals=False
        )
    table, warnings = inputs.dataset.load(), []
    if trained := inputs.needs.extractor:
        for other in extractor.extractors_in(table):
            warnings += extractor.compare_extractors(trained, other, "The table's traits")
    return _predict(inputs, table, inputs.dataset.schema, warnings)


def _from_images(
    inputs: PredictInputs,
    measuring: PlantTraitsInputs,
    warnings: Sequence[Note],
    batch: "Batch",
    context: Context,
) -> Result:
    from cropline.processes.common.imaging.plants import mask_outputs
    from cropline.processes.common.plants.measuring import trait_tables

    images, plants, more = trait_tables(measuring, batch)
    table = images if plants is None else plants
    earlier = [table.drop_in_place(name) for name in EARLIER_FLAGS]
    result = _predict(inputs, table, describe(table), [*warnings, *more], earlier)
    resolved = measuring.model_dump(include={"mm_per_pixel", *extractor.SETTINGS})
    return replace(result, outputs=mask_outputs(batch), resolved=resolved)


def _predict(
    inputs: PredictInputs,
    table: pl.DataFrame,
    schema: TableSchema,
    warnings: Sequence[Note],
    earlier: Sequence[pl.Series] = (),
) -> Result:
    needs = inputs.needs
    names = find_features(needs.features, schema)
    given = PreparedTable("dataset" if inputs.dataset else "image_table", table, answers_of(inputs))
    values = inputs.values(given, names)
    with np.errstate(all="ignore"):  # absurd values give an empty, flagged prediction
        model = loaded(inputs.model)
        predicted = kind_of(inputs.model).predict(model, given, values, inputs.known_stages)
    estimates = predicted.columns[0].to_numpy()
    answered = np.isfinite(estimates)
    flags, outside = value_flags(needs.features, values, predicted.used, answered)
    flags += [flag for flag in predicted.flags if flag.rows.any()]
    row_numbers = pl.Series("input_row", np.arange(1, table.height + 1))
    ours = [
        *predicted.columns,
        pl.Series("outside_range", outside),
        *flag_columns(flags, table.height, earlier),
    ]
    theirs = rename_clashes(table, [column.name for column in (row_numbers, *ours)])
    # A table's first column usually names the row, and so stays in front.
    leading = 0 if table.columns[0] in names else 1
    if inputs.pots and "pot" in table.columns:
        leading = table.columns.index("pot") + 1
    summary = {
        "model": inputs.model.model_kind,
        "target": needs.target,
        "unit": needs.unit,
        "n_rows": table.height,
        "n_predicted": int(answered.sum()),
        "n_outside_range": int(outside.sum()),
        **predicted.summary,
    }
    findings = _findings(needs, estimates[answered], summary)
    if predicted.beats_mean is False:
        findings = [stored_without_skill(needs.target), *findings[:2]]
    return Result(
        summary,
        pl.DataFrame([row_numbers, *theirs[:leading], *ours, *theirs[leading:]]),
        Report(findings, ["flagged", "table", "gallery"], [predicted.method]),
        warnings=[*warnings, *given.notes, *flag_warnings(flags)],
    )


def _findings(needs: ModelNeeds, estimates: np.ndarray, summary: dict[str, Any]) -> list[str]:
    if not estimates.size:
        return ["No row could be predicted. The column 'reason' says why for each."]
    ends = dict.fromkeys(f"{end:.4g}" for end in (estimates.min(), estimates.max()))
    estimate = f"The estimate of {needs.target} is {' to '.join(ends)} {needs.unit or ''}".rstrip()
    if summary["n_rows"] > 1:
        estimate += f", in {estimates.size:,} of {summary['n_rows']:,} rows"
    findings = [f"{estimate}."]
    if rrmse := summary.get("validation_rrmse"):
        findings.append(f"On held-out plants, this model's typical error was {rrmse:.1%}.")
    if outside := summary["n_outside_range"]:
        findings.append(
            f"Rows with a value beyond any in training ({outside:,} here) are marked "
            "as outside the range, and their error may be much larger."
        )
    else:
        findings.append("No value lies outside the range that the model was trained on.")
    return findings
