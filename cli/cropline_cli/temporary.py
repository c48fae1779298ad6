"""An embedded service for the length of one command."""

import math
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from cropline_cli.client import Client

OUTSIDE_SERVICES = (
    "CROPLINE_DATABASE_URL",
    "CROPLINE_BROKER_URL",
    "CROPLINE_STORAGE_URL",
    "CROPLINE_PUBLIC_URL",
)


@contextmanager
def temporary_service() -> Iterator[Client]:
    key = secrets.token_urlsafe(32)
    environment = {
        name: value for name, value in os.environ.items() if name not in OUTSIDE_SERVICES
    }
    environment |= {"CROPLINE_API_KEY": key, "CROPLINE_DRAIN_SECONDS": "0"}
    with tempfile.TemporaryDirectory(prefix="cropline-") as folder:
        # Requests wait in the socket's backlog until the service is up, so nothing has to poll.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url, descriptor = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
            service = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "cropline_cli",
                    "serve",
                    f"--data-dir={folder}",
                    f"--socket={descriptor}",
                ],
                env=environment,
                stdin=subprocess.PIPE,
                pass_fds=[descriptor],
            )
        # Nothing outlives this service, so there would be nothing to resume.
        with service, Client(url, key, patience=0, resumable_bytes=math.inf) as client:
            try:
                yield client
            finally:
                service.terminate()
