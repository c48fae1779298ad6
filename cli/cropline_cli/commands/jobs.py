"""`cropline jobs`: the jobs of a running service."""

import json
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from cropline_cli.commands.options import Key, Url

app = typer.Typer(help="List, show, save, cancel and delete a running service's jobs.")


@app.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, url: Url = None, key: Key = None) -> None:
    if context.invoked_subcommand is None:
        list_all(url=url, key=key)


@app.command("list")
def list_all(
    status: Annotated[str | None, typer.Option(help="Such as running, or failed.")] = None,
    label: Annotated[str | None, typer.Option()] = None,
    limit: Annotated[int, typer.Option(min=1)] = 20,
    url: Url = None,
    key: Key = None,
) -> None:
    """List jobs, newest first."""
    from cropline_cli.client import Client
    from cropline_cli.display import print_table

    filters = {name: value for name, value in {"status": status, "label": label}.items() if value}
    fields = ["jobID", "processID", "status", "progress", "created", "message"]
    jobs = islice(Client(url, key).jobs(**filters), limit)
    header = ["ID", "PROCESS", "STATUS", "%", "CREATED", "MESSAGE"]
    print_table(header, ([job.document[field] for field in fields] for job in jobs))


@app.command()
def show(job_id: str, url: Url = None, key: Key = None) -> None:
    """Print a job's status document."""
    from cropline_cli.client import Client

    print(json.dumps(Client(url, key).job(job_id).document, indent=2, ensure_ascii=False))


@app.command()
def save(
    job_id: str,
    out: Annotated[Path, typer.Option(help="The folder to write to.")],
    url: Url = None,
    key: Key = None,
) -> None:
    """Wait for a job, and save every output."""
    from cropline_cli.client import Client
    from cropline_cli.display import follow
    from cropline_cli.results_folder import check_writable, save_in

    check_writable(out)
    print(*save_in(out, follow(Client(url, key).job(job_id)).save), sep="\n")


@app.command()
def cancel(job_id: str, url: Url = None, key: Key = None) -> None:
    """Stop a job. One that has ended keeps its results."""
    from cropline_cli.client import Client

    job = Client(url, key).job(job_id)
    job.cancel()
    print("Cancelled." if job.document["status"] == "dismissed" else "It had ended already.")


@app.command()
def delete(job_id: str, url: Url = None, key: Key = None) -> None:
    """Stop a job, and remove its results."""
    from cropline_cli.client import Client

    Client(url, key).job(job_id).delete()
    print("Deleted.")
