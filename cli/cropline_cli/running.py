"""What `cropline run` does: read the flags, run the job here or on a service, and save it."""

import signal
from argparse import Namespace
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any

from cropline.errors import BadInput
from cropline.processes.typed_text import from_texts
from cropline.runtime import prepare_numerics
from cropline_cli import flags
from cropline_cli.client import Client, file_kind, is_reference, takes_several
from cropline_cli.display import follow, print_table, progress_bar, warn
from cropline_cli.results_folder import check_writable, save_in

RESULTS = Path("cropline-results")


def run_process(process_id: str, words: list[str]) -> None:
    general = flags.general_parser().parse_known_args(words)[0]
    if not general.help:
        check_writable(general.out or RESULTS)
    # A pipeline's SIGTERM then clears away half-written files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if general.url:
        with Client(general.url, general.key) as client:
            _run_on_service(client, process_id, words, general.help)
    else:
        _run_here(process_id, words, general.help)


def list_processes() -> None:
    from cropline.processes.registry import processes

    print("Usage: cropline run PROCESS [--INPUT VALUE ...] [--out FOLDER]")
    print("`cropline run PROCESS --help` lists a process's inputs.\n")
    print_table(["PROCESS", ""], ([p.id, p.title] for p in processes().values()))


def _run_here(process_id: str, words: list[str], only_help: bool) -> None:
    prepare_numerics()  # before the imports below, so that the results are those of a service
    from cropline.formats.tables.options import TableOptions
    from cropline.processes.registry import find_process
    from cropline_cli import local_run
    from cropline_cli.deployment import load_settings

    load_settings()  # which names a limit that is set wrongly
    process = find_process(process_id)
    schemas = process.schema["properties"]
    parser = flags.process_parser(process_id, process.description, schemas)
    if only_help:
        parser.print_help()
        return
    arguments = parser.parse_args(words)
    option_schemas = TableOptions.model_json_schema()["properties"]
    options = {
        name: from_texts(name, texts, option_schemas[name.rpartition(".")[2]])
        for name, texts in flags.texts_of(vars(arguments), flags.TABLE_OPTION).items()
    }
    inputs = _inputs(arguments, schemas)
    name = f"{process_id}-{datetime.now():%Y%m%d-%H%M%S}-{token_hex(2)}"
    folder = arguments.out or RESULTS / name
    with local_run.outputs_of(process, inputs, options, _wanted(arguments)) as outputs:
        write = partial(local_run.save, process, outputs)
        saved = _save(write, folder, arguments, schemas)
    _print_result(outputs["summary"], folder, saved)


def _run_on_service(client: Client, process_id: str, words: list[str], only_help: bool) -> None:
    described = client.describe(process_id)
    schemas = {name: given["schema"] for name, given in described["inputs"].items()}
    parser = flags.process_parser(process_id, described["description"], schemas)
    if only_help:
        parser.print_help()
        return
    arguments = parser.parse_args(words)
    options = flags.texts_of(vars(arguments), flags.TABLE_OPTION)
    inputs = _inputs(arguments, schemas)
    for name, typed in inputs.items():
        if kind := file_kind(schemas[name]):
            inputs[name] = _file_input(client, name, typed, kind)
    job = client.submit(
        process_id, outputs=_wanted(arguments), inputs=inputs, table_options=options
    )
    try:
        follow(job)
    except KeyboardInterrupt:
        print(f"The job goes on. To stop it: cropline jobs cancel {job.id}")
        raise
    folder = arguments.out or RESULTS / f"{process_id}-{job.id[:12]}"
    saved = _save(job.save, folder, arguments, schemas)
    _print_result(job.summary, folder, saved)


def _inputs(arguments: Namespace, schemas: dict[str, Any]) -> dict[str, Any]:
    """The inputs' values. That of a file input is a list of paths or ids."""
    inputs = {}
    for name, texts in flags.texts_of(vars(arguments), flags.INPUT).items():
        kind = file_kind(schemas[name])
        if kind and kind != "images" and len(texts) > 1 and not takes_several(schemas[name]):
            raise BadInput(f"--{name} takes one file, and was given {len(texts)}.")
        inputs[name] = texts if kind else from_texts(name, texts, schemas[name])
    return inputs


def _wanted(arguments: Namespace) -> list[str]:
    return [name for word in arguments.outputs for name in word.split(",")]


def _file_input(client: Client, name: str, texts: list[str], kind: str) -> str | list[str]:
    """A path or an id. Images go up here, to show their progress; the client sends the rest."""
    if kind != "images":
        return texts[0] if len(texts) == 1 else texts
    if len(texts) == 1 and is_reference(texts[0]):
        return texts[0]
    with progress_bar(f"upload {name}") as progress:
        upload = client.upload_images(*texts, progress=progress)
    warn(upload["warnings"])
    return str(upload["id"])


def _save(
    write: Callable[..., list[Path]], folder: Path, arguments: Namespace, schemas: dict[str, Any]
) -> list[Path]:
    given = flags.texts_of(vars(arguments), flags.INPUT)
    paths = [Path(text) for name in given if file_kind(schemas[name]) for text in given[name]]
    write = partial(write, tables=arguments.table_format, figures=arguments.figure_format)
    return save_in(folder, write, paths)


def _print_result(summary: dict[str, Any], folder: Path, saved: list[Path]) -> None:
    print(*summary["findings"], sep="\n")
    warn(summary["warnings"])
    print(f"Saved {len(saved)} files in {folder}")
    if (report := folder / "report.html") in saved:
        print(f"Report: {report}")
