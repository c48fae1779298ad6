import math
from functools import partial
from typing import Any

import polars as pl

from cropline.methods.plants.names import EXTRACTOR_VERSION
from cropline.processes.common.imaging.batch import Batch, ResultRow
from cropline.processes.common.imaging.plants import mask_outputs
from cropline.processes.common.plants.inputs import PlantTraitsInputs
from cropline.processes.common.plants.measuring import measure, trait_tables
from cropline.processes.steps import Context, Result, Step
from cropline.reports.content import Report

DRAWN_PLANTS = 6
COUNTS = {
    **dict.fromkeys(("image", "dimension"), pl.String),
    **dict.fromkeys(("scale", "length"), pl.Int64),
    **dict.fromkeys(("count", "value", "r2"), pl.Float64),
}
METHOD = (
    "PW and PH_V are the width and height of the plant's bounding box, PH is its height with the "
    "leaves straightened, and SA is its area. PC1 to PC6 and f1 to f12 are the shares of small "
    "tiles by how full they are, and G_g is texture. DBCB, SFD and Sandbox are fractal dimensions "
    "of the mask; DBCG and RFD are those of its grey levels. All depend on resolution, so compare "
    "only images from one camera set-up."
)


def start(inputs: PlantTraitsInputs, context: Context) -> Step:
    keep_fractals = context.wants("fractal_counts", "fractal_lines", "report")
    return measure(inputs, partial(_finish, inputs), keep_fractals=keep_fractals)


def _finish(inputs: PlantTraitsInputs, batch: Batch, context: Context) -> Result:
    table, plants, warnings = trait_tables(inputs, batch)
    outputs = {"plants": plants, **mask_outputs(batch)}
    measured = [row for row in batch.rows if row.extra]
    if context.wants("fractal_counts"):
        outputs["fractal_counts"] = _counts(batch, measured)
    if measured and context.wants("fractal_lines", "report"):
        from cropline.reports.canopy.fractals import fractal_lines

        drawn = measured[:: math.ceil(len(measured) / DRAWN_PLANTS)]
        outputs["fractal_lines"] = fractal_lines({batch.label(row): row.extra for row in drawn})
    summary: dict[str, Any] = batch.summary() | {
        "n_measured": table["SA"].count(),
        "n_plants": None if plants is None else plants.height,
        "length_unit": "mm" if inputs.mm_per_pixel or inputs.card_spacing_mm else "px",
        "extractor_version": EXTRACTOR_VERSION,
    }
    findings = _findings(table, plants, summary["length_unit"], summary["n_flagged"])
    report = Report(findings, ["flagged", "gallery", "fractal_lines", "plants", "table"], [METHOD])
    return Result(summary, table, report, outputs, warnings)


def _counts(batch: Batch, rows: list[ResultRow]) -> pl.DataFrame:
    lines = [
        (batch.label(row), name, *point, fractal.value, fractal.r2)
        for row in rows
        for name, fractal in row.extra.items()
        for point in zip(fractal.scales, fractal.lengths, fractal.counts, strict=True)
    ]
    return pl.DataFrame(lines, COUNTS, orient="row")


def _findings(
    table: pl.DataFrame, plants: pl.DataFrame | None, unit: str, flagged: int
) -> list[str]:
    def span(trait: str) -> str:
        values = table[trait].drop_nulls().to_numpy()
        ends = (f"{end:,.{0 if end >= 100 else 1}f}" for end in (values.min(), values.max()))
        return " to ".join(dict.fromkeys(ends))

    if not (measured := table["SA"].count()):
        return ["No image gave traits. The column 'reason' says why for each."]
    unit_of_rows, extent = ("pots", "across") if "pot_row" in table.columns else ("images", "tall")
    views = "" if plants is None else f", which show {plants.height:,} plants"
    care = f"Read the reason for the {flagged:,} flagged first, and check" if flagged else "Check"
    return [
        f"A plant was measured in {measured:,} of {table.height:,} {unit_of_rows}{views}: "
        f"{span('PH_V')} {unit} {extent}, with an area of {span('SA')} {unit}².",
        f"{care} that the outlines below follow the plants. Then join the weights of some plants "
        f"to '{'table' if plants is None else 'plants'}' and use the result in 'growth-model'.",
    ]
