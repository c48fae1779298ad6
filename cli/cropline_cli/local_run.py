"""`cropline run` with no service: the job runs in this process, helped by the other cores."""

import json
import shutil
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from cropline import temporary_files
from cropline.errors import AmbiguousInput, CroplineError
from cropline.files import File, LocalFile, TemporaryCopy
from cropline.formats.local_files import named_images, opened
from cropline.formats.tables.writing import TableFormat, table_pieces
from cropline.processes import local, steps
from cropline.processes.binding import choose_outputs
from cropline.processes.declaration import Model, Process
from cropline.processes.job_outputs import artifacts, finish
from cropline_cli.display import progress_bar, warn
from cropline_cli.job import JobFailed
from cropline_cli.spare_cores import SpareCores
from cropline_worker.resources import cores


@contextmanager
def outputs_of(
    process: Process,
    inputs: Mapping[str, Any],
    table_options: Mapping[str, Any],
    wanted: Sequence[str],
) -> Iterator[dict[str, Any]]:
    """Run the job. A file input is a list of paths. The outputs' files last until exit."""
    folder = temporary_files.own_folder()
    try:
        with_files = {
            name: _files(given, process.file_inputs[name].kind)
            if name in process.file_inputs
            else given
            for name, given in inputs.items()
        }
        bound = local.bind_local(process, with_files, table_options, warn)
        yield _run(process, bound, choose_outputs(process, wanted), folder)
    finally:
        temporary_files.remove_abandoned()  # those of the children, which were killed
        temporary_files.remove_own()


def _files(given: list[str], kind: str) -> File | list[File]:
    if kind == "images":
        return [LocalFile(path, name) for name, path in named_images(given).items()]
    files: list[File] = []
    for path in map(Path, given):
        with opened(path) as stream:  # which names the cause if it cannot be read
            # A pipe has no size, and can be read only once.
            files.append(LocalFile(path) if path.is_file() else TemporaryCopy(stream, path.name))
    return files[0] if len(files) == 1 else files


def _run(process: Process, inputs: Model, wanted: list[str], folder: Path) -> dict[str, Any]:
    keep = partial(_keep_in, folder)
    spare_cores = SpareCores(cores() - 1, folder, [process.steps, "cropline.reports.figures"])
    with progress_bar(process.id) as progress, closing(spare_cores):
        context = steps.Context(progress, keep, wanted, keep_for_later=keep)
        try:
            result = steps.run_to_end(process, inputs, context, spare_cores.run)
        except AmbiguousInput:
            raise
        except CroplineError as error:
            raise JobFailed(str(error)) from None
        return finish(process, inputs, result, wanted)


def _keep_in(folder: Path, name: str, content: steps.Content) -> File:
    with steps.as_stream(content) as stream, NamedTemporaryFile(dir=folder, delete=False) as copy:
        shutil.copyfileobj(stream, copy)
    return LocalFile(Path(copy.name), name)


def save(
    process: Process, outputs: dict[str, Any], folder: Path, tables: TableFormat, figures: str
) -> list[Path]:
    """Write each output as the file that a service would send for it."""
    saved = []
    for name, value in outputs.items():
        match process.all_outputs[name].kind:
            case "table":
                path = folder / f"{name}.{tables}"
                with path.open("wb") as stream:
                    stream.writelines(table_pieces(value, tables))
            case "figure":
                path = folder / f"{name}.{figures}"
                path.write_bytes(value.png if figures == "png" else value.svg)
            case "images":
                path = folder / f"{name}.zip"
                _write_zip(path, value)
            case kind:
                (artifact,) = artifacts(process, {name: value})
                path, content = folder / artifact.file.name, artifact.file.read()
                if kind == "value":
                    content = json.dumps(json.loads(content), indent=2, ensure_ascii=False).encode()
                path.write_bytes(content)
        saved.append(path)
    return saved


def _write_zip(path: Path, files: Sequence[File]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for file in files:
            member = zipfile.ZipInfo(file.name)
            member.file_size = file.size  # so that zipfile knows whether it needs ZIP64
            with file.open() as stream, archive.open(member, "w") as packed:
                shutil.copyfileobj(stream, packed)
