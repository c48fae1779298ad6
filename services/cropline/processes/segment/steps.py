from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cropline.formats.png import encode_png
from cropline.methods.plants.trays import Tray
from cropline.methods.segmentation.names import MethodName
from cropline.methods.segmentation.scores import score_methods
from cropline.processes.common.imaging import finder, pictures, trays
from cropline.processes.common.imaging.batch import Batch, ResultRow, for_each_image
from cropline.processes.common.imaging.image_loading import Flagged, LoadedImage, batch_items
from cropline.processes.common.imaging.regions import region_table, regions_of
from cropline.processes.common.imaging.scores import SCORES, add_scores, score_outputs
from cropline.processes.segment.declaration import SegmentInputs
from cropline.processes.steps import Context, Result, Step
from cropline.reports.content import Report

DETAILS = {
    "signal": pl.String,
    "floor": pl.Float64,
    "threshold": pl.Int64,
    "ground_mean": pl.Float64,
    "plant_mean": pl.Float64,
}
SCHEMA = {
    "method": pl.String,
    "cover": pl.Float64,
    **SCORES,
    "plant_pixels": pl.Int64,
    "rule": pl.String,
    **DETAILS,
}
METHOD = (
    "CfitK-means sets a signal's values below a floor to zero, and splits the rest in two by exact "
    "k-means. The method 'auto' applies it to grey images; on colour images a small neural network "
    "finds the plant, together with a colour rule before a bright backdrop, and the column 'rule' "
    "says which. IoU is the area that a mask shares with its reference, divided by the area that "
    "either covers."
)


def start(inputs: SegmentInputs, context: Context) -> Step:
    items = batch_items(inputs)
    shown = pictures.shown_images(len(items), compared=len(inputs.method) > 1)
    plant_finder = finder.PlantFinder.of(inputs)
    tray = trays.tray_of_batch(
        inputs, items, lambda image: plant_finder.find(image, inputs.method[0]).mask
    )
    return for_each_image(
        inputs,
        items,
        partial(_segment, inputs, plant_finder, tray, shown),
        partial(_finish, inputs),
        "Segmenting",
        seconds_per_megapixel=finder.seconds_per_megapixel(inputs.method) + 0.005,
        blanks=_blanks(inputs.method, tray),
        until=0.95,
    )


def _blanks(methods: Sequence[MethodName], tray: Tray | None) -> list[dict[str, Any]]:
    return [{"method": method} | pot for method in methods for pot in trays.blank_rows(tray)]


def _segment(
    inputs: SegmentInputs,
    plant_finder: finder.PlantFinder,
    tray: Tray | None,
    shown: frozenset[int],
    image: LoadedImage,
    context: Context,
) -> list[ResultRow]:
    reference, flags, rows = None, {}, list[ResultRow]()
    if inputs.reference_masks:
        try:
            reference = image.given_mask(inputs.invert_masks)
        except Flagged as problem:  # the image can still be segmented
            flags = problem.flags
    in_sample = image.item.index in shown
    for method in inputs.method:
        try:
            found = plant_finder.find(image, method)
        except Flagged as problem:
            method_rows = [
                ResultRow(values, problem.flags | flags) for values in _blanks([method], tray)
            ]
            mask, pots = None, []
        else:
            regions, mask = regions_of(image, found, tray), found.mask
            method_rows = [region.row for region in regions]
            pots = [region.pot for region in regions if region.pot]
            for row in method_rows:
                row.values |= {"method": method} | {name: getattr(found, name) for name in DETAILS}
                row.flags |= flags
                if reference is not None:
                    add_scores(row, mask, reference)
            _keep_files(inputs, method, image, mask, method_rows[0], context)
        if method == inputs.method[0]:
            pictures.add_pictures(inputs, image, mask, pots, method_rows, in_sample, context)
        elif rows[0].preview and mask is not None:
            method_rows[0].preview = pictures.preview(image, mask, context, pots)
        rows += method_rows
    if len(inputs.method) > 1 and rows[0].preview:
        jpeg = pictures.preview(image, reference, context)
        rows[0].extra = pictures.ReferencePreview(jpeg, has_mask=reference is not None)
    return rows


def _keep_files(
    inputs: SegmentInputs,
    method: MethodName,
    image: LoadedImage,
    mask: np.ndarray,
    row: ResultRow,
    context: Context,
) -> None:
    if method != inputs.method[0]:
        if context.wants("other_masks"):
            row.files["other_masks"] = pictures.keep_mask(image, mask, context, f"{method}/")
        return
    if context.wants("masks"):
        row.files["masks"] = pictures.keep_mask(image, mask, context)
    if inputs.save_masked and context.wants("masked_images"):
        pixels = image.photo.pixels
        masked = image.whole(pixels * (mask if pixels.ndim == 2 else mask[..., None]))
        row.files["masked_images"] = context.keep(f"{image.item.stem}.png", encode_png(masked))


def _finish(inputs: SegmentInputs, batch: Batch, context: Context) -> Result:
    table = region_table(batch, SCHEMA)
    # A score is the whole image's, and every pot of it repeats that.
    scored = table.filter(pot_row=1, pot_column=1) if inputs.pots else table
    scores = score_methods(scored)
    outputs = {
        **{n: batch.files(n) for n in ("masks", "overlays", "other_masks", "masked_images")},
        **score_outputs(scored, scores, context),
        "flagged": batch.flagged_table(),
        "gallery": pictures.gallery(batch, len(inputs.method)),
    }
    first = table.filter(pl.col("method") == inputs.method[0])
    summary: dict[str, Any] = batch.summary() | {
        "mean_cover": first["cover"].mean(),
        "rules": dict(first["rule"].drop_nulls().value_counts().sort("rule").iter_rows()),
        "scores": {row.pop("method"): row for row in scores.to_dicts()},
    }
    warnings = batch.warnings()
    if scores["n"].n_unique() > 1:
        warnings.append(
            "Some methods could not be used on every image; 'scores' counts the images."
        )
    findings = _findings(first, scores, summary["n_flagged"])
    report = Report(findings, ["flagged", "gallery", "iou_plot", "scores", "table"], [METHOD])
    return Result(summary, table, report, outputs, warnings)


def _findings(first: pl.DataFrame, scores: pl.DataFrame, flagged: int) -> list[str]:
    cover = first["cover"].drop_nulls().to_numpy()
    unit = "pots" if "pot_row" in first.columns else "images"
    if not cover.any():
        findings = ["No plant was found; the column 'reason' says why for each image."]
    elif first.height == 1:
        findings = [f"The plant covers {cover[0]:.1%} of the image."]
    else:
        findings = [
            f"A plant was found in {np.count_nonzero(cover):,} of {first.height:,} {unit}, with "
            f"a mean cover of {cover.mean():.1%}, from {cover.min():.1%} to {cover.max():.1%}."
        ]
    if scores.height:
        best, *others = scores.to_dicts()
        matches = "matches the reference masks best" if others else "matches the reference masks"
        finding = (
            f"The method '{best['method']}' {matches} with a mean overlap (IoU) of "
            f"{best['mean_iou']:.2f}"
        )
        if others:
            finding += f", against {others[0]['mean_iou']:.2f} for '{others[0]['method']}'"
        findings.append(f"{finding}.")
    care = f"Read the reason for the {flagged:,} flagged, and check" if flagged else "Check"
    return [
        *findings,
        f"{care} that the outlines follow the plants; if they do not, correct a few masks and "
        "use them in 'segmenter-model'.",
    ]
