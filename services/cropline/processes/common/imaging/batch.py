"""Work through a batch of images in shards, and gather their rows into one table."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import polars as pl

from cropline.errors import BadInput
from cropline.files import File
from cropline.formats.image_headers import read_header
from cropline.phrases import quoted
from cropline.prefetching import prefetch
from cropline.processes.columns import rename_clashes
from cropline.processes.common.imaging.image_loading import (
    IS_MASK,
    BatchItem,
    Flagged,
    LoadedImage,
    load_image,
)
from cropline.processes.common.imaging.image_table import image_rows, take_rows
from cropline.processes.common.imaging.inputs import ReadingInputs
from cropline.processes.steps import Context, Round, Step

SHARD_SECONDS = 2.0
READING_SECONDS = 0.008  # for a megapixel
IMAGE_SECONDS = 0.002  # for any image, however small
FEW_SHARDS = 4
SHOWN_FLAGGED = 12  # images in the gallery

Schema = Mapping[str, Any]  # polars types by column


@dataclass
class ResultRow:
    """One row of the table. Columns with no value are null."""

    values: dict[str, Any] = field(default_factory=dict)
    flags: dict[str, str] = field(default_factory=dict)  # the reason, by a short code
    files: dict[str, File] = field(default_factory=dict)  # by output
    preview: bytes | None = None  # a small JPEG, for a figure
    extra: Any = None  # whatever else the last step needs; keep it small
    index: int = 0  # of the image in the batch; set by the shard


@dataclass(frozen=True)
class Batch:
    inputs: ReadingInputs
    rows: list[ResultRow]

    def name(self, row: ResultRow) -> str:
        assert self.inputs.images
        return self.inputs.images.files[row.index].name

    def label(self, row: ResultRow) -> str:
        """The image's name, with the pot's if it has several."""
        return f"{self.name(row)} {row.values.get('pot') or ''}".strip()

    def table(self, schema: Schema) -> pl.DataFrame:
        """`image`, the columns of `image_table`, those of `schema`, `flags` and `reason`."""
        rows = self.rows
        ours = [
            pl.Series("image", [self.name(row) for row in rows], pl.String),
            *(pl.Series(n, [row.values.get(n) for row in rows], t) for n, t in schema.items()),
            pl.Series("flags", [";".join(row.flags) or None for row in rows], pl.String),
            pl.Series("reason", [" ".join(row.flags.values()) or None for row in rows], pl.String),
        ]
        user_table, _ = self._image_table_rows()
        user_rows = take_rows(user_table, [row.index for row in rows])
        theirs = rename_clashes(user_rows, [column.name for column in ours])
        image, *measured = ours
        return pl.DataFrame([image, *theirs, *measured])

    def files(self, output: str) -> list[File] | None:
        return [row.files[output] for row in self.rows if output in row.files] or None

    def flagged(self) -> dict[str, dict[str, str]]:
        """The reasons by code and image."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for row in self.rows:
            for code, reason in row.flags.items():
                found[code].setdefault(self.name(row), reason)
        return found

    def flagged_table(self) -> pl.DataFrame | None:
        """A row for each image and flag, with the pots that have it."""
        found: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        for row in self.rows:
            for code, reason in row.flags.items():
                found[self.name(row), code, reason].append(row.values.get("pot") or "")
        if not found:
            return None
        rows = [(*key, ", ".join(dict.fromkeys(pots))) for key, pots in found.items()]
        table = pl.DataFrame(rows, ["image", "flag", "reason", "pots"], orient="row")
        return table if any(table["pots"]) else table.drop("pots")

    def summary(self) -> dict[str, Any]:
        flagged = self.flagged()
        return {
            "n_images": len({row.index for row in self.rows}),
            "n_flagged": len({name for names in flagged.values() for name in names}),
            "flags": {code: len(names) for code, names in flagged.items()},
        }

    def warnings(self) -> list[str]:
        """One for each kind of flag, and those of `image_table`."""
        lines = []
        for code, by_image in self.flagged().items():
            reasons = list(by_image.values())
            which = "For the first: " if len(set(reasons)) > 1 else ""
            lines.append(f"Flagged '{code}': {quoted(list(by_image))}. {which}{reasons[0]}")
        _, about_table = self._image_table_rows()
        return lines + about_table

    def _image_table_rows(self) -> tuple[pl.DataFrame, list[str]]:
        images, table = self.inputs.images, self.inputs.image_table
        return image_rows(images.files, table) if images and table else (pl.DataFrame(), [])


def for_each_image(
    inputs: ReadingInputs,
    items: Sequence[BatchItem],
    work: Callable[[LoadedImage, Context], list[ResultRow]],
    then: Callable[[Batch, Context], Step],
    message: str,
    *,
    seconds_per_megapixel: float = 0,
    blanks: Sequence[dict[str, Any]] = ({},),
    until: float = 0.9,
) -> Round[list[ResultRow]]:
    """Call `work` on every image. One that is unreadable or Flagged gets the rows `blanks`."""
    shards = _shards(items, READING_SECONDS + seconds_per_megapixel)
    tasks = [partial(_run_shard, inputs, shard, work, blanks) for shard in shards]
    return Round(tasks, partial(_gather, inputs, then), message, until)


def _run_shard(
    inputs: ReadingInputs,
    items: Sequence[BatchItem],
    work: Callable[[LoadedImage, Context], list[ResultRow]],
    blanks: Sequence[dict[str, Any]],
    context: Context,
) -> list[ResultRow]:
    rows, n_shown = [], 0
    for done, item in enumerate(prefetch(BatchItem.in_memory_if_small, items), 1):
        try:
            image = load_image(item, inputs)
            made = [replace(row, flags=row.flags | image.flags) for row in work(image, context)]
        except Flagged as problem:
            made = [ResultRow(dict(values), problem.flags) for values in blanks]
        if any(row.preview and row.flags for row in made):
            n_shown += 1
            if n_shown > SHOWN_FLAGGED:
                made = [replace(row, preview=None) for row in made]
        for row in made:
            row.index = item.index
        rows += made
        context.progress(done / len(items))
    return rows


def _gather(
    inputs: ReadingInputs,
    then: Callable[[Batch, Context], Step],
    parts: list[list[ResultRow]],
    context: Context,
) -> Step:
    rows = [row for part in parts for row in part]
    if all(IS_MASK in row.flags for row in rows):
        masks_input, _ = inputs.given_masks
        raise BadInput(
            "'images' holds masks, all black and white. Give the photographs as 'images', and "
            f"these as '{masks_input}'."
        )
    return then(Batch(inputs, rows), context)


def _shards(items: Sequence[BatchItem], seconds_per_megapixel: float) -> list[list[BatchItem]]:
    """Runs of images that take equal times, judged from one header and the files' sizes."""
    typical = sorted((item.file for item in items), key=lambda file: file.size)[len(items) // 2]
    try:
        header = read_header(typical)
        seconds = header.width * header.height / 1e6 * seconds_per_megapixel
    except BadInput:
        seconds = seconds_per_megapixel
    costs = [
        IMAGE_SECONDS + seconds * max(item.file.size / (typical.size + 1), 1) for item in items
    ]
    total = sum(costs)
    # A job of a few seconds is still worth sharing among a few workers.
    count = max(math.ceil(total / SHARD_SECONDS), min(FEW_SHARDS, int(total / SHARD_SECONDS * 8)))
    shards, spent = defaultdict(list), 0.0
    for item, cost in zip(items, costs, strict=True):
        shards[int((spent + cost / 2) / total * count)].append(item)
        spent += cost
    return list(shards.values())
