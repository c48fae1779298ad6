"""Cropline as real processes, started by its own commands."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import httpx

from cropline.store import keys
from cropline.store.database import Database
from cropline.store.objects import Storage
from cropline_cli.client import Client
from tests.support.servers import LOOPBACK, family, free_port, signal_all, wait_until

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "cropline_cli"]


def clean_environment():
    """Without any real deployment's settings or cloud credentials."""
    kept = ("CROPLINE_CACHE_DIR", "CROPLINE_REFERENCE_DATA")
    return {
        k: v for k, v in os.environ.items() if k in kept or not k.startswith(("CROPLINE_", "AWS_"))
    }


class Deployment:
    """Embedded, or on the given `servers`. Keywords are settings: `lease_seconds=2`."""

    def __init__(self, folder, servers=None, **settings):
        self.folder, self.servers = Path(folder), servers
        self.key = uuid.uuid4().hex
        self.port = free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.processes = []
        settings = {
            "api_key": self.key,
            "slots": 2,
            "extra_processes": "tests.support.probe:PROBE",
        } | settings
        self.environment = {
            **clean_environment(),
            **(
                servers.environment()
                if servers
                else {"CROPLINE_DATA_DIR": str(self.folder / "data")}
            ),
            **{f"CROPLINE_{name.upper()}": str(value) for name, value in settings.items()},
            "PYTHONPATH": str(ROOT),
        }
        self.client = Client(self.url, self.key)
        self.http = self.http_with(self.key)

    def __enter__(self):
        try:
            if self.servers:
                self.start_worker()
            self.start_api()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self.processes:
            kill(process)
        self.client.close()
        self.http.close()

    def start_api(self, *arguments, port=None):
        """For an embedded deployment, the whole service."""
        port = port or self.port
        self.api = self.spawn("api" if self.servers else "serve", f"--port={port}", *arguments)

        def answers():
            assert self.api.poll() is None, self.log_text()
            with suppress(httpx.TransportError):
                return self.http.get(f"http://{LOOPBACK}:{port}/healthz").is_success
            return False

        wait_until(answers, what="the API")
        return self.api

    def start_worker(self):
        self.worker = self.spawn("worker")
        return self.worker

    def spawn(self, *arguments, temporary=None):
        # Each has a folder of its own, so nothing works only because a disk is shared.
        own = str(temporary or tempfile.mkdtemp(dir=self.folder))
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                [*COMMAND, *arguments],
                env=self.environment | {"TMPDIR": own},
                cwd=own,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        self.processes.append(process)
        return process

    def command(self, *arguments):
        return subprocess.run(
            [*COMMAND, *map(str, arguments)],
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )

    def http_with(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=300, verify=False, trust_env=False
        )

    def new_tenant(self):
        """A new tenant's key."""
        return keys.create_key(self.database, f"farm-{uuid.uuid4().hex[:8]}")[1]

    @cached_property
    def database(self):
        embedded = f"sqlite:///{self.folder}/data/cropline.db"
        return Database(self.environment.get("CROPLINE_DATABASE_URL", embedded))

    @cached_property
    def storage(self):
        embedded = (self.folder / "data" / "objects").as_uri()
        with patch.dict(os.environ, self.environment, clear=True):
            return Storage(self.environment.get("CROPLINE_STORAGE_URL", embedded))

    def stored_keys(self):
        return {key for batch in self.storage.list("") for key in batch} - {"readiness"}

    def log_text(self):
        return (self.folder / "log").read_text()

    def log_lines(self):
        return [json.loads(line) for line in self.log_text().splitlines() if line.startswith("{")]


def kill(process):
    """`kill -9` of a process that we started, and of all below it."""
    if process.poll() is None:
        signal_all(family(process.pid), signal.SIGKILL)
        process.wait()
