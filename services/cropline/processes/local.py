"""Run a process in this interpreter, with no service: for notebooks and scripts."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from cropline.errors import BadInput, reading_table
from cropline.files import File, LocalFile, MemoryFile, TemporaryCopy, set_checksum
from cropline.formats.archives import SIGNATURES, open_zip
from cropline.formats.image_sets import (
    HEAD_BYTES,
    check_images,
    is_image_name,
    set_name,
    zip_or_folder,
    zipped_images,
)
from cropline.formats.local_files import named_images
from cropline.formats.models import StoredModel, write_model
from cropline.formats.tables.frames import as_polars
from cropline.formats.tables.options import TableOptions
from cropline.formats.tables.stored import TableFile
from cropline.formats.uploads import DatasetKind, inspect_dataset
from cropline.limits import check_limit
from cropline.phrases import quoted
from cropline.processes import steps
from cropline.processes.binding import bind, checked_options, choose_outputs
from cropline.processes.declaration import Model, Process
from cropline.processes.job_outputs import finish
from cropline.processes.registry import find_process
from cropline.processes.sources import Source, SourceKind
from cropline.processes.table_options import options_by_table, take_options
from cropline.progress import Progress, silent

Warn = Callable[[list[str]], None]


def run(
    process_id: str,
    /,
    *,
    outputs: Sequence[str] | None = None,
    progress: Progress = silent,
    table_options: TableOptions | Mapping[str, Any] | None = None,
    **inputs: Any,
) -> dict[str, Any]:
    """Run a process on one core, and return its outputs by name.

    A file input is a path or an earlier run's output; a table may be a polars or pandas frame, and
    images a folder, a ZIP, a pattern or a list of paths. `table_options` are for every table, or go
    under the name of one: `{"left": {"sheet": "Yield"}}`.
    """
    process = find_process(process_id)
    if isinstance(table_options, TableOptions):
        table_options = table_options.model_dump(exclude_defaults=True)
    bound = bind_local(process, inputs, table_options or {})
    context = steps.Context(progress, steps.keep_locally, choose_outputs(process, outputs))
    return finish(process, bound, steps.run_to_end(process, bound, context), context.outputs)


def bind_local(
    process: Process,
    inputs: dict[str, Any],
    table_options: Mapping[str, Any],
    warn: Warn | None = None,
) -> Model:
    """The checked inputs, with their files read from this machine.

    With `warn`, images are checked as an upload of them would be, and it gets the warnings.
    """
    tables = [name for name in process.table_inputs if inputs.get(name) is not None]
    options = options_by_table(take_options(inputs, table_options), tables)

    def resolve(name: str, value: Any, kind: SourceKind) -> Source:
        if kind == "images":
            return _image_source(name, value, warn)
        reading = process.file_inputs[name].reading | options[name] if name in options else {}
        return _dataset_source(name, value, kind, reading)

    return bind(process, inputs, resolve)


def _image_source(name: str, value: Any, warn: Warn | None) -> Source:
    given = _listed_files(value)
    files, skipped = _unpacked(given)
    files.sort(key=lambda file: file.name)
    check_limit("max_files", len(files), f"Images in '{name}'")
    if not files:
        raise BadInput(f"'{name}' holds no PNG, JPEG or TIFF image. Give any ZIPs one by one.")
    if twice := [n for n, count in Counter(f.name for f in files).items() if count > 1]:
        raise BadInput(
            f"'{name}' has two files named {quoted(twice)}. Give their folder instead, or if "
            "they come from ZIPs of one name, rename those by date."
        )
    if warn:
        warn(check_images([(file.name, file.head(HEAD_BYTES)) for file in files], skipped))
    first = given[0].name
    title = zip_or_folder(first, [file.name for file in files]) or set_name(first, len(files))
    return Source(first, set_checksum(files), files, {}, title=title)


def _dataset_source(name: str, value: Any, kind: DatasetKind, options: dict[str, Any]) -> Source:
    if isinstance(value, list | tuple):
        raise BadInput(f"'{name}' takes one file, and was given {len(value)}.")
    if hasattr(type(value), "columns"):
        value = TableFile(name, as_polars(value))
    elif isinstance(value, StoredModel):
        value = write_model(value)
    elif not isinstance(value, File | PathLike | str | bytes):
        raise BadInput(
            f"'{name}' is of type {type(value).__name__}. Give a path, or a polars or pandas frame."
        )
    file = MemoryFile(name, value) if isinstance(value, bytes) else _file(value)
    with reading_table(name):
        found = inspect_dataset(file, checked_options(options), kind)
    return Source(file.name, file.sha256, [found.parsed or file], found.info, original=file)


def _file(value: File | Path | str) -> File:
    return value if isinstance(value, File) else LocalFile(Path(value))


def _listed_files(value: Any) -> list[File]:
    """The files that a path, a folder, a pattern or a list of them stands for."""
    if not isinstance(value, File | Path | str):
        return [file for item in value for file in _listed_files(item)]
    if isinstance(value, File) or Path(value).is_file():
        return [_file(value)]
    if not Path(value).is_dir():
        return [LocalFile(path, name) for name, path in named_images([value]).items()]
    names = {path: path.relative_to(value).as_posix() for path in sorted(Path(value).rglob("*"))}
    return [
        LocalFile(path, name)
        for path, name in names.items()
        if is_image_name(name) and path.is_file()
    ]


def _unpacked(files: Sequence[File]) -> tuple[list[File], list[str]]:
    """The files, with each ZIP's images in its place; and the names of the ZIPs' other files."""
    images: list[File] = []
    skipped: list[str] = []
    for file in files:
        if file.head(4) not in SIGNATURES:
            images.append(file)
            continue
        with open_zip(file, "max_unpacked_bytes") as archive:
            members, others = zipped_images(archive, file.name)
            check_limit("max_files", len(members), f"Images in '{file.name}'")
            images += [TemporaryCopy(archive.open(member), name) for name, member in members]
            skipped += others
    return images, skipped
