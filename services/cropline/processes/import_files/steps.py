"""Ask about each link, download the pieces, then check and unpack each file.

The rounds are `long`: a slow server may hold up imports, but never takes every worker's slot.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import polars as pl
from pydantic import ByteSize

from cropline.errors import AmbiguousInput, BadInput
from cropline.files import File, JoinedFile
from cropline.formats.image_sets import check_images
from cropline.formats.tables.options import TableOptions
from cropline.formats.uploads import InspectedDataset, inspect_dataset
from cropline.limits import check_limit
from cropline.phrases import counted, quoted, with_and
from cropline.prefetching import prefetch
from cropline.processes.import_files import downloads
from cropline.processes.import_files.contents import Contents, unpack
from cropline.processes.import_files.declaration import ImportFilesInputs, ImportLink, masked
from cropline.processes.steps import Context, Result, Round, Step
from cropline.progress import each
from cropline.remote_files import RemoteFile
from cropline.reports.content import Report

T = TypeVar("T")

FILES_PER_TASK = 50


def start(inputs: ImportFilesInputs, context: Context) -> Step:
    tasks = [partial(_describe, links) for links in _batches(inputs.links, size_of=lambda _: 0)]
    return Round(tasks, partial(_download, inputs), "Asking for the files", until=0.02, long=True)


def _describe(links: list[ImportLink], context: Context) -> list[RemoteFile]:
    return list(prefetch(downloads.describe, links))


def _download(inputs: ImportFilesInputs, parts: list[list[RemoteFile]], context: Context) -> Step:
    files = list(chain.from_iterable(parts))
    names = [file.name for file in files]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise BadInput(
            f"Several links lead to a file named {quoted(twice)}. Import them separately, or "
            f"through the API give each link a 'name' of its own, such as 2025-06-12/{twice[0]}."
        )
    pieces = downloads.pieces_of(files, context.free_bytes())
    tasks = [partial(downloads.download, some) for some in _batches(pieces, lambda p: p.size)]
    return Round(tasks, partial(_check, inputs, names), "Downloading", until=0.75, long=True)


def _check(
    inputs: ImportFilesInputs, names: list[str], parts: list[list[tuple[int, File]]], _: Context
) -> Step:
    pieces: list[list[File]] = [[] for _ in names]
    for number, piece in chain.from_iterable(parts):
        pieces[number].append(piece)
    files = zip(map(JoinedFile, names, pieces), inputs.links, strict=True)
    tasks = [partial(_unpack, some) for some in _batches(files, lambda pair: pair[0].size)]
    return Round(tasks, partial(_finish, inputs), "Checking and unpacking", until=0.98, long=True)


def _unpack(files: list[tuple[JoinedFile, ImportLink]], context: Context) -> list[Contents]:
    return [
        unpack(file, link, replace(context, progress=progress))
        for (file, link), progress in each(files, context.progress)
    ]


def _finish(inputs: ImportFilesInputs, parts: list[list[Contents]], context: Context) -> Result:
    fetched = list(zip(chain.from_iterable(parts), inputs.links, strict=True))
    images = [image for contents, _ in fetched for image in contents.images]
    check_limit("max_files", len(images), "Images in this import")
    downloads.require_room(sum(file.size for file, _ in images), context.free_bytes())
    skipped = [name for contents, _ in fetched for name in contents.skipped]
    warnings = check_images([(file.name, head) for file, head in images], skipped) if images else []
    datasets = [
        (contents.file, _inspected(contents.file, link))
        for contents, link in fetched
        if not contents.images
    ]
    for file, found in datasets:
        warnings += [f"'{file.name}': {text}" for text in found.info.get("warnings", ())]
    kinds = {file.name: found.kind for file, found in datasets}
    outputs = _dataset_outputs(datasets)
    outputs["images"] = sorted((file for file, _ in images), key=lambda file: file.name) or None
    table = pl.DataFrame(
        {
            "file": contents.file.name,
            "kind": "images" if contents.images else kinds[contents.file.name],
            "images": len(contents.images),
            "bytes": contents.file.size,
            "sha256": contents.sha256,
            "source": masked(link.url),
        }
        for contents, link in fetched
    )
    summary = {"files": table.height, "bytes": table["bytes"].sum(), "images": len(images)}
    report = Report([_finding(table, outputs)], ["table"])
    return Result(summary, table, report, outputs, warnings)


def _inspected(file: File, link: ImportLink) -> InspectedDataset:
    try:
        return inspect_dataset(file, link.table_options or TableOptions())
    except AmbiguousInput as error:  # its choices suit only a file that is sent with a request
        raise BadInput(f"{error} Give the option in that link's 'table_options'.") from None


def _dataset_outputs(datasets: list[tuple[JoinedFile, InspectedDataset]]) -> dict[str, Any]:
    cure = "Upload the file instead."
    if models := [file.name for file, found in datasets if found.kind == "model"]:
        raise BadInput(f"{quoted(models)} is a model, which cannot be imported. {cure}")
    tables = {file.name: found.parsed.frame for file, found in datasets if found.parsed}
    if len(tables) > 1:
        raise BadInput(
            f"An import takes one table, and got {quoted([*tables])}. Import each alone."
        )
    outputs: dict[str, Any] = {"dataset": next(iter(tables.values()), None), "plots": None}
    if boundaries := [file for file, found in datasets if found.kind == "plots"]:
        from cropline.formats.plots.reading import as_one_geojson  # loads the geo libraries

        outputs["plots"] = as_one_geojson(boundaries, cure)
    return outputs


def _finding(table: pl.DataFrame, outputs: dict[str, Any]) -> str:
    held = [counted(len(outputs["images"]), "image")] if outputs["images"] else []
    if outputs["plots"]:
        held.append("plot boundaries")
    if outputs["dataset"] is not None:
        held.append(f"a table of {counted(outputs['dataset'].height, 'row')}")
    size = ByteSize(int(table["bytes"].sum())).human_readable(decimal=True, separator=" ")
    return f"Fetched {counted(table.height, 'file')} of {size}, with {with_and(held)}."


def _batches(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Group the items into tasks, each of few enough files and bytes."""
    batch: list[T] = []
    size = 0
    for item in items:
        if batch and (len(batch) == FILES_PER_TASK or size + size_of(item) > downloads.PIECE_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += size_of(item)
    yield batch
