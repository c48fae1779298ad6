"""What `cropline run` does: upload, submit, follow and save."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from cropline.errors import BadInput
from cropline.processes.typed_text import from_texts
from cropline_cli import flags
from cropline_cli.client import Client, file_kind, is_reference, takes_several
from cropline_cli.display import follow, print_table, progress_bar, warn
from cropline_cli.temporary import temporary_service


def run_process(process_id: str, words: list[str]) -> None:
    general = flags.general_parser().parse_known_args(words)[0]
    if general.help and not general.url:
        from cropline.processes.registry import find_process

        process = find_process(process_id)
        schemas = process.schema["properties"]
        flags.process_parser(process_id, process.description, schemas).print_help()
        return
    with Client(general.url, general.key) if general.url else temporary_service() as client:
        described = client.describe(process_id)
        schemas = {name: given["schema"] for name, given in described["inputs"].items()}
        parser = flags.process_parser(process_id, described["description"], schemas)
        if general.help:
            parser.print_help()
        else:
            _run(client, process_id, schemas, parser.parse_args(words))


def list_processes() -> None:
    from cropline.processes.registry import processes

    print("Usage: cropline run PROCESS [--INPUT VALUE ...] [--out FOLDER]")
    print("`cropline run PROCESS --help` lists a process's inputs.\n")
    print_table(["PROCESS", ""], ([p.id, p.title] for p in processes().values()))


def _run(client: Client, process_id: str, schemas: dict[str, Any], arguments: Namespace) -> None:
    options = flags.texts_of(vars(arguments), flags.TABLE_OPTION)
    inputs = {
        name: _file_input(client, name, texts, schemas[name])
        if file_kind(schemas[name])
        else from_texts(name, texts, schemas[name])
        for name, texts in flags.texts_of(vars(arguments), flags.INPUT).items()
    }
    outputs = [name for word in arguments.outputs for name in word.split(",")]
    job = client.submit(process_id, outputs=outputs, inputs=inputs, table_options=options)
    try:
        follow(job)
    except KeyboardInterrupt:
        if arguments.url:
            print(f"The job goes on. To stop it: cropline jobs cancel {job.id}")
        raise
    folder = arguments.out or Path("cropline-results") / f"{process_id}-{job.id[:12]}"
    saved = job.save(folder, arguments.table_format, arguments.figure_format)
    summary = job.summary
    print(*summary["findings"], sep="\n")
    warn(summary["warnings"])
    print(f"Saved {len(saved)} files in {folder}")
    if (report := folder / "report.html") in saved:
        print(f"Report: {report}")


def _file_input(
    client: Client, name: str, texts: list[str], schema: dict[str, Any]
) -> str | list[str]:
    """A path or an id. Images go up here, to show their progress; the client sends the rest."""
    kind = file_kind(schema)
    if len(texts) > 1 and kind != "images":
        if not takes_several(schema):
            raise BadInput(f"--{name} takes one file, and was given {len(texts)}.")
        return texts
    if kind != "images" or (len(texts) == 1 and is_reference(texts[0])):
        return texts[0]
    with progress_bar(f"upload {name}") as progress:
        upload = client.upload_images(*texts, progress=progress)
    warn(upload["warnings"])
    return str(upload["id"])
