"""The commands that run the service, whole or in parts."""

import os
import signal
import socket
import sys
import threading
from typing import Annotated

import typer

from cropline.runtime import prepare_numerics
from cropline_cli.commands.options import DataDir

Host = Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")]
Port = Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")]


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    data_dir: DataDir = None,
    inherited: Annotated[int | None, typer.Option("--socket", hidden=True)] = None,
) -> None:
    """Run the whole service here, with no other server."""
    from cropline_cli import deployment, embedded

    deployment.load_settings(data_dir)
    if inherited is None:
        embedded.serve(deployment.listen(host, port))
    else:
        _end_with_parent(signal.SIGTERM)
        embedded.serve(socket.socket(fileno=inherited), quiet=True)


def api(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    processes: Annotated[int, typer.Option(min=1, help="API processes sharing the port.")] = 1,
    data_dir: DataDir = None,
) -> None:
    """Run the HTTP API alone."""
    from cropline_cli import deployment, web_server

    settings = deployment.load_settings(data_dir)
    deployment.see_to_first_key(settings, deployment.open_database(settings))
    web_server.run_api(settings, deployment.listen(host, port), processes)


def worker(
    data_dir: DataDir = None,
    check: Annotated[bool, typer.Option("--check", help="Only ask if one is alive here.")] = False,
    supervised: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run one worker. Start as many as you like."""
    prepare_numerics()
    # Until Celery takes over the signals there is nothing to drain, and no call for a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from cropline_cli import deployment

    settings = deployment.load_settings(data_dir)
    if check:
        from cropline.jobs.leases import require_worker_here

        require_worker_here(deployment.open_database(settings))
        return
    from cropline_worker.main import run_worker

    if supervised:
        os.read(sys.stdin.fileno(), 1)  # `serve` says when the database is ready
        _end_with_parent(signal.SIGKILL)
    else:
        deployment.open_database(settings)
    run_worker()


def migrate(data_dir: DataDir = None) -> None:
    """Bring the database to this release's schema."""
    from cropline_cli import deployment

    deployment.open_database(deployment.load_settings(data_dir))
    print("The database is up to date.")


def _end_with_parent(number: int) -> None:
    """The parent holds our standard input, which closes however it dies."""

    def wait() -> None:
        while os.read(sys.stdin.fileno(), 1):
            pass
        os.kill(os.getpid(), number)

    threading.Thread(target=wait, daemon=True).start()
