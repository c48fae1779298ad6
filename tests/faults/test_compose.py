"""docker-compose.yml without Docker: its own commands and settings, as processes on loopback."""

import json
import os
import re
import secrets
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psycopg
import pytest

from cropline_cli.client import Client
from tests.conftest import need
from tests.support.calls import TRIAL
from tests.support.deployments import ROOT, clean_environment, kill
from tests.support.servers import (
    LOOPBACK,
    Postgres,
    free_port,
    missing_servers,
    program,
    wait_until,
)

SECRETS = {
    name: secrets.token_hex(16)
    for name in ("CROPLINE_API_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD", "S3_SECRET")
}
USERS_OF_SETTINGS = ("api", "worker", "migration", "database-tools", "object-tools")
# What an HTTP/2 client says first, and then an empty SETTINGS frame.
HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])


def compose_config(folder, dot_env=SECRETS, cropline_env=None, shell=None):
    """Runs `docker compose config` in a copy of the project that has the operator's files."""
    need(shutil.which("docker-compose"), "not installed: docker-compose")
    for file in ROOT.glob("docker-compose.*"):
        shutil.copy(file, folder)
    for name, variables in {".env": dot_env, "cropline.env": cropline_env}.items():
        if variables:
            (folder / name).write_text("".join(f"{k}={v}\n" for k, v in variables.items()))
    return subprocess.run(
        ["docker-compose", "--profile", "*", "config", "--format", "json"],
        cwd=folder,
        env={"PATH": os.environ["PATH"]} | (shell or {}),
        capture_output=True,
        text=True,
    )


def services_in(folder, **files):
    return json.loads(compose_config(folder, **files).stdout)["services"]


class Project:
    """The services as processes, with free ports for their own and folders for their volumes."""

    def __init__(self, folder, backup, stack):
        self.folder, self.stack = folder, stack
        self.volume, self.temporary = folder / "objects", folder / "tmp"
        self.working_dirs = {"/objects": self.volume, "/backup": backup}
        self.volume.mkdir()
        self.temporary.mkdir()
        self.postgres = Postgres()
        stack.callback(self.postgres.remove)
        self.ports = {"5432": self.postgres.port} | {
            port: free_port() for port in ("8000", "6379", "8333", "8888")
        }
        self.grpc_ports = {part: free_port() for part in ("master", "volume", "filer", "s3")}
        text = compose_config(folder).stdout.replace("0.0.0.0", LOOPBACK)
        text = re.sub(r'(?<=[="])/data(?=["/])', str(self.volume), text)
        text = re.sub(r"(?<=[/@])(postgres|redis|s3)(?=:\d)", LOOPBACK, text)
        text = re.sub(
            rf'(?<=[:="])({"|".join(self.ports)})(?=["/])',
            lambda port: str(self.ports[port[0]]),
            text,
        )
        self.services = json.loads(text)["services"]

    def options(self, name):
        service = self.services[name]
        folders = [Path(sys.executable).parent, Path(program("initdb")).parent, os.environ["PATH"]]
        variables = {
            "PATH": os.pathsep.join(map(str, folders)),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        if name == "s3":
            variables["TMPDIR"] = str(self.temporary)
        return {
            "env": clean_environment() | service.get("environment", {}) | variables,
            "cwd": self.working_dirs.get(service.get("working_dir"), self.folder),
        }

    def start(self, name, *more, **streams):
        service = self.services[name]
        command = (service.get("entrypoint") or []) + (service.get("command") or [])
        process = subprocess.Popen([*command, *more], **self.options(name), **streams)
        self.stack.callback(kill, process)
        return process

    def wait_for_health(self, *names):
        for name in names:
            check = self.services[name]["healthcheck"]["test"][1:]
            wait_until(lambda check=check, name=name: self._succeeds(name, check), what=name)

    def _succeeds(self, name, command):
        return not subprocess.run(command, **self.options(name), capture_output=True).returncode

    def start_servers(self):
        for name in self.services["s3"].get("depends_on", ()):
            assert self.start(name).wait() == 0
        self.start(
            "s3",
            f"-filer.port={self.ports['8888']}",
            f"-master.port={free_port()}",
            f"-volume.port={free_port()}",
            "-filer.localSocket=filer.sock",
            "-s3.localSocket=s3.sock",
            *(f"-{part}.port.grpc={port}" for part, port in self.grpc_ports.items()),
        )
        self.start("redis", "--bind", LOOPBACK)
        # The Postgres image's own entry point makes the database; this does so in its place.
        with psycopg.connect(self.postgres.start().wait().url(), autocommit=True) as connection:
            connection.execute("CREATE DATABASE cropline")

    def wait_for_servers(self):
        self.wait_for_health("postgres", "redis", "s3")
        wait_until(lambda: self.start("bucket").wait() == 0)  # as `restart: on-failure` does

    def start_cropline(self, *names):
        assert self.start("migration").wait() == 0
        processes = [self.start(name) for name in names]
        self.wait_for_health(*names)
        return processes

    def client(self):
        return Client(f"http://{LOOPBACK}:{self.ports['8000']}", SECRETS["CROPLINE_API_KEY"])

    def follow_manual(self, heading):
        """Runs the `docker compose run` commands under a heading, and returns their services."""
        section = (ROOT / "docs/docker.md").read_text("utf-8").split(f"\n## {heading}\n")[1]
        commands = re.findall(
            r"^docker compose run (?:--\S+ )*(\S+) '([^']*)'", section.split("\n## ")[0], re.M
        )
        for name, script in commands:
            assert self.start(name, script).wait() == 0
        return [name for name, _ in commands]


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    """One for Cropline and an empty one to restore into, started together since S3 is slow to."""
    need(not missing_servers(), f"not installed: {', '.join(missing_servers())}")
    need(shutil.which("chattr") and shutil.which("openssl"), "not installed: e2fsprogs, openssl")
    backup = tmp_path_factory.mktemp("backup")
    with ExitStack() as stack:
        both = [Project(tmp_path_factory.mktemp("compose"), backup, stack) for _ in range(2)]
        (both[0].volume / "from-an-earlier-release").touch()
        for project in both:
            project.start_servers()
        for project in both:
            project.wait_for_servers()
        yield both


@pytest.fixture(scope="module")
def running(projects):
    project = projects[0]
    processes = project.start_cropline("api", "worker")
    (project.folder / "trial.csv").write_bytes(TRIAL)
    yield project
    for process in processes:
        process.terminate()
    assert [process.wait(60) for process in processes] == [0, 0]


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(tmp_path, name):
    others = {other: value for other, value in SECRETS.items() if other != name}
    refused = compose_config(tmp_path, dot_env=others)
    assert refused.returncode and name in refused.stderr


def test_only_the_api_is_published_and_lasting_services_are_checked(tmp_path):
    services = services_in(tmp_path)
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    for name, service in services.items():
        assert ("healthcheck" in service) == (service.get("restart") == "unless-stopped"), name


def test_cropline_env_wins_over_every_default(tmp_path):
    defaults = services_in(tmp_path)["api"]["environment"]
    assert defaults["CROPLINE_API_KEY"] == SECRETS["CROPLINE_API_KEY"]
    own = dict.fromkeys([*defaults, "CROPLINE_SLOTS"], "own")
    services = services_in(tmp_path, cropline_env=own)
    for name in USERS_OF_SETTINGS:
        assert own.items() <= services[name]["environment"].items(), name
    assert "own" not in services["s3"]["environment"].values()


def test_the_shells_own_settings_stay_out(tmp_path):
    plain = services_in(tmp_path)
    shell = {name: "own" for name in plain["api"]["environment"] if name not in SECRETS}
    assert services_in(tmp_path, shell=shell) == plain


def test_every_services_log_is_rotated(tmp_path):
    for name, service in services_in(tmp_path).items():
        assert service.get("logging", {}).get("options", {}).keys() >= {"max-size", "max-file"}, (
            name
        )


def test_the_composed_commands_make_a_working_service(running):
    with running.client() as client:
        trial = client.upload_dataset(running.folder / "trial.csv")
        assert client.run("join-tables", left=trial, right=trial, on="plot").table().height == 3
    assert httpx.get(f"http://{LOOPBACK}:{running.ports['8333']}/cropline/made").status_code == 403
    assert not (running.folder / "cropline-data").exists()


def test_the_object_store_keeps_no_log_files_of_its_own(running):
    assert not list(running.temporary.glob("weed.*"))


def answers_grpc(port, tls=None):
    with ExitStack() as stack:
        connection = stack.enter_context(socket.create_connection((LOOPBACK, port), timeout=10))
        with suppress(ConnectionError, ssl.SSLError):
            if tls:
                connection = stack.enter_context(tls.wrap_socket(connection))
            connection.sendall(HTTP2_GREETING)
            return connection.recv(9)[3:4] == b"\x04"  # the server's own SETTINGS frame
    return False


def test_the_gateways_grpc_port_refuses_callers_without_its_key(running):
    port = running.grpc_ports["s3"]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    tls.set_alpn_protocols(["h2"])
    assert not answers_grpc(port)
    assert not answers_grpc(port, tls)
    tls.load_cert_chain(running.volume / "grpc.pem")
    assert answers_grpc(port, tls)
    assert (running.volume / "grpc.pem").stat().st_mode & 0o077 == 0


def is_synchronous(path):
    listed = subprocess.run(["lsattr", "-d", "-l", path], capture_output=True, text=True)
    return "Synchronous_Updates" in listed.stdout


def test_objects_their_index_and_their_names_are_written_synchronously(running, tmp_path):
    subprocess.run(["chattr", "+S", tmp_path], capture_output=True)
    (tmp_path / "probe").touch()
    need(is_synchronous(tmp_path / "probe"), "the temporary folder is not on ext4 or XFS")
    for pattern in ("cropline_*.dat", "cropline_*.idx", "filerldb2/*/*.log", "from-an-earlier-*"):
        files = list(running.volume.glob(pattern))
        assert files and all(map(is_synchronous, files)), pattern


def test_a_volume_that_cannot_be_synchronous_is_used_with_a_warning(tmp_path):
    (tmp_path / "chattr").symlink_to(shutil.which("false"))
    setup = services_in(tmp_path)["s3-setup"]
    done = subprocess.run(
        setup["entrypoint"] + setup["command"],
        cwd=tmp_path,
        env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "WARNING: a power cut" in done.stderr
    assert (tmp_path / "grpc.pem").exists()


def test_the_manuals_backup_restores_into_an_empty_project(running, projects):
    need(shutil.which("rclone"), "not installed: rclone")
    with running.client() as client:
        trial = client.upload_dataset(running.folder / "trial.csv")
        job = client.run("join-tables", left=trial, right=trial, on="plot")
        table = job.table()
    assert running.follow_manual("Backup") == ["database-tools", "object-tools"]
    restored = projects[1]
    assert restored.follow_manual("Restore") == ["object-tools", "database-tools"]
    restored.start_cropline("api")
    with restored.client() as client:
        assert client.job(job.id).table().equals(table)
