"""Three rounds: sample pixels, train for each fold and on all images, score held-out images."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from cropline.errors import BadInput
from cropline.formats.segmenter_models import store_segmenter
from cropline.methods.segmentation import training
from cropline.methods.segmentation.learned import Segmenter
from cropline.methods.segmentation.names import MethodName
from cropline.methods.segmentation.scores import score_methods
from cropline.methods.segmentation.segment import segment
from cropline.processes.common.imaging import finder, pictures
from cropline.processes.common.imaging.batch import Batch, ResultRow, for_each_image
from cropline.processes.common.imaging.image_loading import (
    Flagged,
    LoadedImage,
    batch_items,
    flagged_as,
)
from cropline.processes.common.imaging.scores import SCORES, add_scores, score_outputs
from cropline.processes.segmenter_model.declaration import SegmenterModelInputs
from cropline.processes.steps import Context, Result, Round, Step
from cropline.reports.content import Report

METHODS: tuple[MethodName, ...] = ("model", "auto")
SCHEMA = {"method": pl.String, "fold": pl.Int64, "cover": pl.Float64, **SCORES}
CLEAR_GAIN = 0.01  # in mean IoU
METHOD = (
    "A small neural network classifies each pixel from its colour and from the shapes around it at "
    "several scales. It learns from the images and from copies in other light and at other scales. "
    "Whole images are held out in turn for the scores; the saved model learns from all of them."
)

HeldOutModels = dict[
    int, tuple[int, Segmenter]
]  # by image: its fold, and the model that never saw it


def start(inputs: SegmenterModelInputs, context: Context) -> Step:
    items = batch_items(inputs)
    pairs = sum(item.mask is not None for item in items)
    return for_each_image(
        inputs,
        items,
        partial(_sample, inputs, pairs),
        partial(_train, inputs),
        "Sampling pixels",
        seconds_per_megapixel=0.1 * training.views_of_each(pairs),
        blanks=[{"method": method} for method in METHODS],
        until=0.3,
    )


def _sample(
    inputs: SegmenterModelInputs, pairs: int, image: LoadedImage, context: Context
) -> list[ResultRow]:
    reference = image.given_mask(inputs.invert_masks)
    rng = np.random.default_rng([inputs.seed, image.item.index])
    return [ResultRow(extra=training.sample_pixels(image.photo, reference, pairs, rng))]


def _train(inputs: SegmenterModelInputs, batch: Batch, context: Context) -> Step:
    examples = {row.index: row.extra for row in batch.rows if row.extra}
    if not examples:
        raise BadInput(f"No image and mask can be learnt from. {' '.join(batch.warnings())}")
    training.require_both_classes(list(examples.values()))
    folds: dict[int, int] = {}  # by image; a single image cannot be held out
    if len(examples) > 1:
        folds = dict(zip(examples, inputs.folds_of(list(examples)).tolist(), strict=True))
    tasks = []
    for fold in sorted(set(folds.values())):
        others = [examples[index] for index in examples if folds[index] != fold]
        tasks.append(partial(_fit, others, inputs.seed))
    tasks.append(partial(_fit, list(examples.values()), inputs.seed))  # the model that is stored
    unused = replace(batch, rows=[row for row in batch.rows if not row.extra])
    then = partial(_validate, inputs, unused, list(examples), folds)
    return Round(tasks, then, "Training", until=0.8)


def _fit(examples: list[training.TrainingPixels], seed: int, context: Context) -> Segmenter | None:
    # A fold may hold the only image that has a plant.
    return training.train(examples, seed) if training.has_both_classes(examples) else None


def _validate(
    inputs: SegmenterModelInputs,
    unused: Batch,
    used: list[int],
    folds: dict[int, int],
    models: list[Segmenter | None],
    context: Context,
) -> Step:
    held_out = {i: (fold + 1, model) for i, fold in folds.items() if (model := models[fold])}
    items, final = batch_items(inputs), models[-1]
    assert final
    shown = {used[i] for i in pictures.shown_images(len(used), compared=True)}
    return for_each_image(
        inputs,
        [items[index] for index in used],
        partial(_score, inputs, held_out, shown),
        partial(_finish, unused, final),
        "Scoring held-out images",
        seconds_per_megapixel=finder.seconds_per_megapixel(METHODS),
        until=0.95,
    )


def _score(
    inputs: SegmenterModelInputs,
    held_out: HeldOutModels,
    shown: set[int],
    image: LoadedImage,
    context: Context,
) -> list[ResultRow]:
    reference, index, rows = image.given_mask(inputs.invert_masks), image.item.index, []
    try:
        if index not in held_out:
            raise Flagged(
                "not_validated", "No other image shows both plant and ground to learn from."
            )
        fold, model = held_out[index]
        with flagged_as("not_validated"):
            results = [segment(image.photo, method, model=model) for method in METHODS]
    except Flagged as problem:
        return [ResultRow({"method": method}, problem.flags) for method in METHODS]
    for method, found in zip(METHODS, results, strict=True):
        row = ResultRow(finder.mask_row(image, found).values | {"method": method, "fold": fold})
        add_scores(row, found.mask, reference)
        row.preview = pictures.preview(image, found.mask, context) if index in shown else None
        rows.append(row)
    if index in shown:
        jpeg = pictures.preview(image, reference, context)
        rows[0].extra = pictures.ReferencePreview(jpeg, has_mask=True)
    return rows


def _finish(unused: Batch, model: Segmenter, scored: Batch, context: Context) -> Result:
    batch = replace(scored, rows=sorted(scored.rows + unused.rows, key=lambda row: row.index))
    table = batch.table(SCHEMA)
    scores = score_methods(table)
    means = dict(zip(scores["method"], scores["mean_iou"], strict=True))
    validation = {"iou": means.get("model"), "auto_iou": means.get("auto")}
    pairs = len(scored.rows) // len(METHODS)
    outputs = {
        **score_outputs(table, scores, context),
        "gallery": pictures.gallery(batch, len(METHODS)),
        "model": store_segmenter(model, validation),
    }
    report = Report(_findings(pairs, means), ["gallery", "iou_plot", "scores", "table"], [METHOD])
    summary = batch.summary() | {"n_pairs": pairs, **validation}
    return Result(summary, table, report, outputs, batch.warnings())


def _findings(pairs: int, means: dict[str, float]) -> list[str]:
    if not means:
        return ["The model was trained, but could not be tested. Add images and masks to score it."]
    advice = (
        "Use it in 'segment', 'canopy-texture' or 'plant-traits' for images like these."
        if means["model"] > means["auto"] + CLEAR_GAIN
        else "That is no clear gain: keep the default, or add masks of the images where it fails."
    )
    return [
        f"The model learnt from {pairs:,} images. On images that it had not seen, its mean "
        f"overlap with the correct masks (IoU) is {means['model']:.2f}, against "
        f"{means['auto']:.2f} for the default method.",
        advice,
    ]
