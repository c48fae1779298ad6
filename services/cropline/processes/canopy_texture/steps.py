from functools import partial
from typing import Any

import polars as pl

from cropline.methods.texture.canopy import canopy_counts
from cropline.methods.texture.cooccurrence import levels_in_use
from cropline.methods.texture.names import TRAIT_TITLES, TRAITS
from cropline.methods.texture.traits import texture_traits
from cropline.processes.canopy_texture.declaration import CanopyTextureInputs
from cropline.processes.common.imaging.batch import Batch, ResultRow
from cropline.processes.common.imaging.plants import Plant, mask_outputs, measure_plants
from cropline.processes.common.imaging.regions import region_table
from cropline.processes.steps import Context, Result, Step
from cropline.reports.content import Report

MEASURES = ("cover", *TRAITS)
SCHEMA = {**dict.fromkeys(MEASURES, pl.Float64), "rule": pl.String}
FEWEST_LEVELS = 3
FEWEST_FOR_HISTOGRAMS = 5


def start(inputs: CanopyTextureInputs, context: Context) -> Step:
    return measure_plants(
        inputs,
        partial(_measure, inputs),
        partial(_finish, inputs),
        "Measuring texture",
        until=0.95,
        needs_photos=True,
    )


def _measure(inputs: CanopyTextureInputs, plant: Plant) -> ResultRow:
    counts = canopy_counts(
        plant.photo,
        plant.mask,
        levels=inputs.levels,
        grey_range=inputs.range,
        background=inputs.background,
        distance=inputs.distance,
        angles=inputs.angles,
    )
    used = levels_in_use(counts)
    if not used:
        return ResultRow(flags={"no_pairs": "No two plant pixels are 'distance' apart."})
    traits = texture_traits(
        counts, symmetric=inputs.symmetric, aggregate=inputs.aggregate, convention=inputs.convention
    )
    row = ResultRow(dict(zip(TRAITS, traits.tolist(), strict=True)))
    if used < min(FEWEST_LEVELS, inputs.levels):
        row.flags["few_levels"] = (
            f"The plant fills {used} of {inputs.levels} grey levels, too few to show texture. "
            "Raise 'levels', narrow 'range', or give 'full_scale' for 12-bit data."
        )
    return row


def _finish(inputs: CanopyTextureInputs, batch: Batch, context: Context) -> Result:
    table = region_table(batch, SCHEMA)
    measured = table.select(MEASURES).drop_nulls()
    traits = _trait_summary(measured)
    outputs = {"traits": traits, **mask_outputs(batch)}
    if measured.height >= FEWEST_FOR_HISTOGRAMS and context.wants("distributions", "report"):
        from cropline.reports.canopy.texture import distributions

        outputs["distributions"] = distributions(measured)
    summary: dict[str, Any] = batch.summary() | {
        "n_measured": measured.height,
        "mean_cover": table["cover"].mean(),
    }
    unit = "pot" if inputs.pots else "image"
    findings = _findings(measured, table.height, summary["n_flagged"], unit)
    shown = ["flagged", "gallery", "distributions", "traits", "table"]
    report = Report(findings, shown, [_method(inputs)])
    return Result(summary, table, report, outputs, batch.warnings())


def _trait_summary(measured: pl.DataFrame) -> pl.DataFrame:
    titles = {"cover": "Share of the frame that is plant", **TRAIT_TITLES}
    statistics = {
        "mean": measured.mean(),
        "std": measured.std(),
        "min": measured.min(),
        "median": measured.median(),
        "max": measured.max(),
    }
    numbers = [pl.Series(name, row.row(0), pl.Float64) for name, row in statistics.items()]
    return pl.DataFrame({"trait": list(titles), "meaning": list(titles.values())}).hstack(numbers)


def _findings(measured: pl.DataFrame, images: int, flagged: int, unit: str) -> list[str]:
    if not measured.height:
        return ["No image gave texture traits. The column 'reason' says why for each."]
    cover, contrast = measured["cover"].to_numpy(), measured["contr"].to_numpy()
    if images == 1:
        first = (
            f"The plant covers {cover[0]:.1%} of the image, with a contrast of {contrast[0]:.3g}."
        )
    else:
        first = (
            f"Texture was measured in {measured.height:,} of {images:,} {unit}s. The plant covers "
            f"{cover.min():.1%} to {cover.max():.1%} of the {unit}, and its contrast (higher is "
            f"rougher) runs from {contrast.min():.3g} to {contrast.max():.3g}."
        )
    care = f"Read the reason for the {flagged:,} flagged first, and check" if flagged else "Check"
    return [
        first,
        f"{care} that the outlines below follow the plants, then use the table in "
        "'trait-structure' to see which traits overlap and which respond to a treatment.",
    ]


def _method(inputs: CanopyTextureInputs) -> str:
    masks = "were given" if inputs.masks else f"come from the method '{inputs.method}'"
    pairs = (
        "both on the plant" if inputs.background == "exclude" else "with the ground set to black"
    )
    return (
        f"The masks {masks}. Grey values were cut into {inputs.levels} levels, and pairs of pixels "
        f"{inputs.distance} apart ({pairs}) were counted at {', '.join(map(str, inputs.angles))} "
        f"degrees. The traits follow the {inputs.convention} convention. They depend on lighting "
        "and resolution, so compare only images from one set-up."
    )
